/* One version of one file, however many processes map it. */
#pragma once

#include <pavcore/stacks.h>

#include <glib.h>
#include <stdatomic.h>

#include "common/symbols/files.h"
#include "stacks/space.h"

struct resolver;

struct module {
    /* These never change once it is in a space. */
    char *path;
    char *name;
    char *build_id; /* NULL if the mapping had none. */
    bool is_file;   /* Rather than anonymous memory. A memfd counts if it holds a binary. */
    uint64_t inode;
    uint64_t generation;
    int32_t pid;       /* Who mapped it first, */
    int64_t mapped_at; /* and when, as a file time. */
    bool is_stamped;   /* The file was seen while it was still as it had been then. */
    bool is_doubtful;  /* Unless it was written just after that: file times cannot tell. */
    struct file_stamp stamp;

    _Atomic size_t n_regions; /* In all spaces. Stacks hold their spaces, and so their modules. */
    /* Or -1. Any thread may fill it in, but only the one that follows the mappings closes it. */
    _Atomic int fd;

    /* That thread's own. */
    char *key;
    int64_t last_needed; /* When a running process was last seen to map it. */
    bool is_deleted;     /* As of the last trim. */
    size_t n_providers_tried;
    uint32_t providers; /* A bit for each of those whose marker it exports. */

    /* Guarded by the naming lock. */
    enum { MODULE_UNREAD, MODULE_LOADED, MODULE_NOT_FOUND, MODULE_UNUSABLE } state;
    struct image *image; /* NULL until it is first tried. */
    const char *problem; /* Why names are missing, if it is a file at all; one of the */
    GStringChunk *notes; /* texts that stacks may point to. */
    GHashTable *tried;   /* The pids through which it was not found. */
    uint64_t last_walk;  /* The number of the last walk through it. */
};

struct module *module_new(int32_t pid, const struct pav_mapping *mapping, int64_t mapped_at);
void module_free(struct module *module);
/* Takes over a descriptor of its file. Returns whether it had none. */
bool module_keep_fd(struct module *module, int fd);

/* A region of a process as the mapping that it came from. It borrows the path. */
struct pav_mapping region_mapping(const struct region *region);

/* Call these with the naming lock held. */

/* Finds, checks and reads the file of a region of a process when first needed. NULL if it fails. */
struct image *module_image(const struct region *region, int32_t pid, struct resolver *resolver);
/* The bytes of disk and of memory that module_close would let go of. */
uint64_t module_weight(const struct module *module);
/* Lets go of the file and its contents. Frames that were named stay good. */
void module_close(struct module *module);
