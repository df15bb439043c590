/* An ELF file and its debug information, wherever that is kept. Needs libdw.
 *
 * Addresses are the file's own, as `nm` prints them. Each part is read into memory when first
 * needed, so a binary keeps its files open. What is returned lives as long as the binary, which
 * only one thread may use at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/symbols/arch.h"
#include "common/symbols/names.h"

struct binary;

/* `symfs` is a further root under which to look for debug files, or NULL. */
struct binary *binary_open(const char *path, const char *symfs, GError **error);
void binary_free(struct binary *binary);
typedef struct binary Binary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

/* Whether one of its files has been written to since it was opened. If so, trust no answer that was
 * given since this was last false. */
bool binary_has_changed(const struct binary *binary);

const char *binary_path(const struct binary *binary);
/* NULL for a processor that has no table. */
const struct arch *binary_arch(const struct binary *binary);
/* In hexadecimal; NULL if it has none. */
const char *binary_build_id(const struct binary *binary);
/* Whether it names only the functions that it exports. */
bool binary_is_stripped(struct binary *binary);

/* Between addresses and offsets in the file, which is what uprobes take. False if not loaded. */
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset);
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
/* NULL unless all of them are in the file. Each call makes a copy. */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, uint64_t size);
/* Copies up to `size` bytes, as far as their segment goes, and returns how many. It keeps nothing.
 */
size_t binary_read(const struct binary *binary, uint64_t address, void *buffer, size_t size);

/* A new list of the strings in the dynamic section that have this tag, such as DT_NEEDED. */
GStrv binary_dynamic_strings(const struct binary *binary, int64_t tag);
bool binary_has_section(const struct binary *binary, const char *name);
/* The address of an exported function or variable, or 0. A final `*` stands for any ending. */
uint64_t binary_find_export(const struct binary *binary, const char *name);

struct section {
    const uint8_t *bytes; /* As in the file, where they may be compressed. */
    size_t size;
    uint64_t address;
};

/* All zeros if there is none. */
struct section binary_section(const struct binary *binary, const char *name);
/* False unless just one variable, exported or not, has that name. */
bool binary_variable(struct binary *binary, const char *name, uint64_t *address);
/* The symbol whose address the loader writes to this place, or NULL. */
const char *binary_import_at(const struct binary *binary, uint64_t slot);
/* That to which the code here jumps, if it starts like a stub of the procedure linkage table. */
const char *binary_stub_import(const struct binary *binary, uint64_t address);
/* The function that a stub stands for, given any address in it; or NULL. */
const char *binary_stub_target(struct binary *binary, uint64_t address);
/* Whether the code here is known to have something of its own on the stack. */
bool binary_has_frame(struct binary *binary, uint64_t address);

/* ---- Functions ------------------------------------------------------------------------------- */

struct function {
    const char *symbol; /* Mangled, and perhaps with a version or a suffix such as ".part.0". */
    uint64_t address;
    uint64_t size;
    bool alias;    /* An earlier one has the same address and a better name. */
    bool indirect; /* An IFUNC: the code here only chooses the implementation. */
    bool cold;     /* A piece split off another function: jumped to, never called. */
    bool unsized;  /* `size` is a guess: the distance to whatever comes next. */
    bool exported;
    bool is_go;
};

/* Sorted by address. */
const struct function *binary_functions(struct binary *binary, size_t *count);
/* From now on, the functions include those that have unwind tables but no symbol. Each has its
 * address for a name. Earlier results go stale. */
void binary_include_unnamed(struct binary *binary);
/* The one that covers an address, never an alias; or NULL. */
const struct function *binary_function_at(struct binary *binary, uint64_t address);

/* As symbol_name, but it leaves Go's names alone. */
char *function_name(const struct function *function, bool with_parameters);

/* ---- Debug information ----------------------------------------------------------------------- */

/* False if the place is unknown. In inlined code, it is the innermost one. */
bool binary_source_line(struct binary *binary, uint64_t address, const char **file, unsigned *line);

/* An argument or a result. */
struct parameter {
    const char *name; /* NULL if it has none. */
    uint8_t size;     /* In bytes; 0 if it is no integer or pointer, or cannot be found on entry. */
    bool is_signed;
    bool is_pointer;
    bool is_string; /* A pointer to const char. */
    bool is_size;   /* A size_t. */
    bool is_float;
    bool is_constant; /* This copy of the function was made for one value, which is not passed. */
    int64_t constant;
    bool on_stack;
    uint16_t place; /* A register's DWARF number or, on the stack, bytes above the entry's sp. */
};

#define SIGNATURE_MAX_PARAMETERS 16

struct signature {
    struct parameter parameters[SIGNATURE_MAX_PARAMETERS];
    unsigned n_parameters;
    bool variadic;
    struct parameter result; /* Its size is 0 for void. */
};

/* False if there is no debug information for the function. */
bool binary_signature(struct binary *binary, const struct function *function,
                      struct signature *signature);
