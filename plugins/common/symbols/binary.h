/* An ELF file and its debug information, wherever that is kept. Needs libdw.
 *
 * Addresses are the file's own, as `nm` prints them. Each part is read when first needed. What is
 * returned lives as long as the binary, which only one thread may use at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/symbols/arch.h"

struct binary;

/* `symfs` is a further root under which to look for debug files, or NULL. */
struct binary *binary_open(const char *path, const char *symfs, GError **error);
void binary_free(struct binary *binary);
typedef struct binary Binary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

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
/* NULL unless all of them are in the file. */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, uint64_t size);

/* A new list of the strings in the dynamic section that have this tag, such as DT_NEEDED. */
GStrv binary_dynamic_strings(const struct binary *binary, int64_t tag);
/* The dynamic loader that a program asks for, or NULL. */
const char *binary_interpreter(const struct binary *binary);
bool binary_has_section(const struct binary *binary, const char *name);
/* A new list of the symbols that it leaves to the loader to find. */
GPtrArray *binary_imports(const struct binary *binary);
/* The symbol whose address the loader writes to this place, or NULL. */
const char *binary_import_at(const struct binary *binary, uint64_t slot);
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
};

/* Sorted by address. */
const struct function *binary_functions(struct binary *binary, size_t *count);
/* The one that covers an address, never an alias; or NULL. */
const struct function *binary_function_at(struct binary *binary, uint64_t address);

/* A new string: the symbol demangled, with no version or clone suffix. C++ names have their
 * parameter list only on request. */
char *symbol_name(const char *symbol, bool with_parameters);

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
