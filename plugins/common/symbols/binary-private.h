/* What the files behind binary.h share. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "common/symbols/binary.h"

struct binary {
    char *path;
    char *symfs;
    char *build_id;
    const struct arch *arch;
    Elf *elf;
    void *memory;     /* What `elf` reads, if that is no file. */
    GArray *segments; /* The GElf_Phdr of each part that is loaded. */

    /* The rest is filled in when first needed. */
    bool has_looked_for_debug_file;
    char *debug_path;
    Elf *debug_elf;
    GArray *functions;
    bool stripped;
    Dwarf_CFI *eh_frame;
    struct debug *debug;
};

/* binary.c */
struct binary *binary_open_vdso(void);
/* It keeps no descriptor. */
Elf *elf_open(const char *path, GError **error);
char *elf_build_id(Elf *elf);
Elf_Scn *elf_section_of_type(Elf *elf, unsigned type, GElf_Shdr *header);

/* debug-file.c */
/* The file that the binary's symbols and DWARF were moved to, or NULL. */
Elf *debug_file(struct binary *binary);
/* Opens the file of DWARF that dwz found common to several binaries, if this DWARF has one. */
Elf *debug_file_open_shared(const struct binary *binary, Dwarf *dwarf);

/* inflate.c */
/* As dwarf_begin_elf. Adds to `buffers` what must be freed once the result has been ended. */
Dwarf *inflate_dwarf(Elf *elf, GPtrArray *buffers);

/* debug.c */
struct scope {
    const char *symbol; /* Any of these may be unknown. */
    const char *file;
    unsigned line;
};

void debug_free(struct debug *debug);
/* NULL if there is none. */
Dwarf *debug_dwarf(struct binary *binary);
bool debug_function(struct binary *binary, uint64_t address, Dwarf_Die *function);
/* Appends a struct scope for each function inlined at the address, innermost first, then one for
 * the function that holds them. */
void debug_scopes(struct binary *binary, uint64_t address, GArray *scopes);
