/* The files that probes go into, and how to tell that one has been replaced or overwritten. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/symbols/process.h"

/* All zero if there is no such file. Times are in nanoseconds since 1970. */
struct file_version {
    uint64_t device, inode;
    int64_t born; /* On overlayfs, only this shows that a file has been copied up. */
    int64_t modified, changed;
    uint64_t size;
    uint32_t n_links;
};

struct file_version file_version_at(const char *path);
struct file_version file_version_of(int fd);
bool file_is_same(const struct file_version *one, const struct file_version *other);
/* Renaming, linking and removing a file leave it unchanged. */
bool file_is_unchanged(const struct file_version *one, const struct file_version *other);

/* A file as it was before it was read. Counted. */
struct probed_file {
    char *path;   /* Where it was read. */
    char *origin; /* Where a new release of it would appear. */
    char *stem;   /* Its name less any version, which a new release would share. */
    struct file_version version;
    int pin; /* If not -1, a descriptor of its own that `path` leads through. */
};

struct probed_file *probed_file_new(const char *path, const char *origin);
/* The file behind a mapping, also one in a container, or that has been removed. */
struct probed_file *probed_file_of_mapping(int32_t pid, const struct pav_mapping *mapping);
/* The file that `fd` has open, wherever it moves, under the names of `like`. NULL on failure. */
struct probed_file *probed_file_pin(const struct probed_file *like, int fd);
struct probed_file *probed_file_ref(struct probed_file *file);
void probed_file_unref(struct probed_file *file);
typedef struct probed_file ProbedFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbedFile, probed_file_unref)
/* A new list that owns a reference to each of its files. */
GPtrArray *probed_files_new(void);

/* A new string: "libz" for "/lib/libz.so.1.2". */
char *file_stem(const char *path);
/* Whether any process runs code from the inode. `*user`, the last one found, is tried first. */
bool file_is_running(uint64_t inode, int32_t *user);
