/* What the files behind binary.h share. */
#pragma once

#include <elfutils/libdw.h>

#include "common/symbols/binary.h"
#include "common/symbols/elf-file.h"
#include "common/symbols/scope.h"

struct binary {
    char *path;
    char *symfs;
    char *build_id;
    const struct arch *arch;
    struct elf_file file;
    Elf *elf;         /* That of `file`. */
    void *memory;     /* What `elf` reads, if that is no file. */
    GArray *segments; /* The GElf_Phdr of each part that is loaded. */

    /* The rest is filled in when first needed. */
    bool has_looked_for_debug_file;
    char *debug_path;
    struct elf_file debug_file;
    struct elf_file shared_file; /* From dwz. */
    GBytes *mini_debug_info;
    Elf *mini_debug_elf;
    GArray *functions;
    GStringChunk *addresses; /* The names of those that have no symbol. */
    bool stripped;
    bool has_looked_for_eh_frame;
    Dwarf_CFI *eh_frame;
    struct debug *debug;
    bool has_looked_for_go;
    struct go_binary *go;
    GStringChunk *texts;
};

/* binary.c */
struct binary *binary_open_vdso(void);
/* Borrows `fd`. */
struct binary *binary_open_fd(int fd, const char *path, const char *symfs, GError **error);
/* A copy that lives as long as the binary. */
const char *binary_keep_text(struct binary *binary, const char *text);

/* cfi.c */
/* NULL if there is none. */
Dwarf_CFI *cfi_eh_frame(struct binary *binary);

/* debug-file.c */
/* The file that the binary's symbols and DWARF were moved to, or NULL. */
Elf *debug_file(struct binary *binary);
/* The symbols that the binary holds compressed, in .gnu_debugdata; or NULL. */
Elf *debug_file_embedded(struct binary *binary);
/* Opens `shared_file`: the DWARF that dwz found common to several binaries, if `own`, whose
 * `sections` these are, refers to such a file. */
bool debug_file_open_shared(struct binary *binary, Elf *own, const GArray *sections);
/* These open a .dwp file, and a .dwo file. The caller checks that they are of this build. */
struct elf_file debug_file_open_package(struct binary *binary);
struct elf_file debug_file_open_unit(struct binary *binary, const char *folder, const char *name);

/* debug.c */
void debug_free(struct debug *debug);
/* Before any other use: loads only what stacks need, and nothing if that takes more bytes than the
 * limit. Returns its size. */
uint64_t debug_load_for_stacks(struct binary *binary, uint64_t limit);
/* NULL if there is none. */
Dwarf *debug_dwarf(struct binary *binary);
/* The unit itself or, for a skeleton, the split unit if that can be found. */
Dwarf_Die debug_full_unit(struct binary *binary, Dwarf_Die *unit);
bool debug_function(struct binary *binary, uint64_t address, Dwarf_Die *function);
/* Appends a struct scope for each function inlined at the address, innermost first, then one for
 * the function that holds them. */
void debug_scopes(struct binary *binary, uint64_t address, GArray *scopes);
