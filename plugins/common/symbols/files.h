/* Opening the files that a trace names, and telling whether they have changed. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define BUILD_ID_MAX 20
#define VDSO_PATH "[vdso]"

/* File times, and the times at which processes start, lag by up to this much. */
#define CLOCK_TICK (10 * G_TIME_SPAN_MILLISECOND)

/* Microseconds since 1970, as from g_get_real_time. */
int64_t file_time(struct timespec time);
/* As open(2) for reading, but refuses devices and pipes, which may block or act when opened. */
int open_regular(const char *path, int flags);
/* Sets the error from an errno, and returns false. */
bool refuse_open(GError **error, const char *path, int code);

/* What shows that a file has been written to. */
struct file_stamp {
    uint64_t inode;
    uint64_t size;
    int64_t modified; /* File times. Programs can set this one, */
    int64_t changed;  /* but not this, which a rename or a chmod moves too. */
    bool is_deleted;
};

/* All zeros for -1. */
struct file_stamp file_stamp(int fd);
bool file_has_same_contents(struct file_stamp one, struct file_stamp other);
/* Whether the file was already as it is at this file time. */
bool file_predates(struct file_stamp stamp, int64_t time);
/* The generation tells apart files that reuse an inode; it is 0 if unknown. */
bool file_is_inode(int fd, uint64_t inode, uint64_t generation);

/* A new string: the path of a mapping, without the kernel's " (deleted)". */
char *mapped_path(const char *path);
bool mapped_path_is_deleted(const char *path);
/* False for "[vdso]", "//anon" and the like. */
bool mapped_path_is_file(const char *path);

/* A new string in hexadecimal; NULL if the id is empty or all zeros. */
char *build_id_text(const uint8_t *id, size_t size);
/* A new path to a file that perf keeps under ~/.debug for a build id: "elf", "debug"... */
char *build_id_cache_path(const char *build_id, const char *leaf);
