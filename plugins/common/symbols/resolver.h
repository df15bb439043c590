/* The half of struct symbols that names addresses. It reads files, so it has a lock of its own,
 * which the thread that follows the mappings never waits for. */
#pragma once

#include <glib.h>

#include "common/symbols/space.h"
#include "common/symbols/symbols.h"
#include "common/symbols/walks.h"

struct resolver {
    GMutex lock; /* Guards all of this, and the loaded part of each module. */
    char *symfs;
    bool live;
    int64_t recorded; /* When the recording was last written, as a file time; 0 if unknown. */
    bool other_host;
    bool other_kernel;
    const struct arch *arch;
    GHashTable *build_ids; /* Path to the id that the recording gives for it. */
    struct kernel *kernel; /* Has a lock of its own. */
    GHashTable *jit_maps;  /* Pid to struct jit_map. */
    struct draft draft;
    struct walks *walks; /* Has a lock of its own. */
};

/* One file, however many processes map it. */
struct module {
    char *path;
    char *name;
    char *build_id; /* NULL if the mapping had none. */
    uint64_t inode;
    uint64_t generation;
    int64_t first_seen; /* As a file time. */
    /* Where it was first seen, which reaches it in a container or after it was deleted. */
    int32_t pid;
    uint64_t start;
    uint64_t end;

    bool loaded;
    struct image *image; /* NULL if it cannot be used, */
    char *problem;       /* and why, unless it is no file at all. */
};

struct module *module_new(int32_t pid, const struct mapping *mapping);
void module_free(struct module *module);
/* Finds and checks the file on first use. Call it with the lock held. */
struct image *module_image(struct module *module, const struct resolver *resolver);

/* Copies the capture and takes references to the spaces, unless its walk is known or made now. */
struct pav_stack *stack_new(struct resolver *resolver, const struct scene *scene);
