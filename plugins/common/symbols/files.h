/* Opening the files that a trace names. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* Microseconds since 1970, as from g_get_real_time. */
int64_t file_time(struct timespec time);
/* As open(2) for reading, but refuses devices and pipes, which may block or act when opened. */
int open_regular(const char *path, int flags);
/* A new string in hexadecimal; NULL if the id is empty or all zeros. */
char *build_id_text(const uint8_t *id, size_t size);
/* A new path to a file that perf keeps under ~/.debug for a build id: "elf", "debug"... */
char *build_id_cache_path(const char *build_id, const char *leaf);
