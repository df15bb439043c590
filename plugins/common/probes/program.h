/* The binaries that make up the target: its executable, then its libraries in the loader's order.
 */
#pragma once

#include <pavcore/plugin.h>

#include "common/probes/file.h"
#include "common/probes/usdt-notes.h"
#include "common/symbols/binary.h"

struct part {
    char *name;   /* "libc.so.6" */
    char *soname; /* The name that it was asked for by; may be NULL. */
    struct probed_file *file;
    struct binary *binary;
    GPtrArray *function_names; /* Demangled, one for each function; NULL until first needed. */
    GArray *usdt_sites;        /* Likewise; use part_usdt_sites. */
    guint search_order;        /* Among the modules of a running process. */
};

struct program {
    GPtrArray *parts;
    guint n_linked;   /* Any further parts were named by a rule, and may never be loaded. */
    bool has_unnamed; /* Its binaries list the functions that have no symbol, too. */
    GError *error;    /* Why there are no parts. */
};

/* Reads files, and runs nothing. */
struct program *program_new(const struct pav_run *run);
struct program *program_of_process(int32_t pid);
/* Of struct probed_file, the executable first. */
struct program *program_of_files(const GPtrArray *files);
/* The same files, with the functions that only their unwind tables tell of. */
struct program *program_with_unnamed(const struct program *program);
void program_free(struct program *program);

/* A new array of the parts that a rule's MODULE means: a path, a file name with or without its
 * ".so..." ending, or a glob; NULL means all that are linked. What the target does not link is
 * looked for as the loader or the shell would. If there are none, it returns NULL with an error,
 * which may advise the `spelling` of an event with a path. */
GPtrArray *program_parts(struct program *program, const char *module, const char *spelling,
                         GError **error);

/* Its struct usdt_site. */
const GArray *part_usdt_sites(struct part *part);
