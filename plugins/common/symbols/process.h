/* What /proc says of a running process, even once its main thread has exited. */
#pragma once

#include <pavcore/stacks.h>

#include <glib.h>
#include <stdbool.h>

/* The number under which /proc has the process's maps, root, exe and map_files: `pid` or, once the
 * main thread has exited, another thread's id. `pid` too if no thread is left. */
int32_t process_live_thread(int32_t pid);
/* Microseconds since boot, which unlike file times never jump. */
int64_t uptime_now(void);
/* The file time at which that was 0. */
int64_t boot_time(void);
/* An uptime, rounded down to a clock tick; 0 if there is no such process. */
int64_t process_start_time(int32_t pid);
/* The pid that the process sees itself as having; 0 if there is no such process. */
int32_t process_inner_pid(int32_t pid);

/* Copies all of the bytes out of its memory, and returns 0; or else a negated errno. */
int process_read_memory(int32_t pid, uint64_t address, void *buffer, size_t size);
/* Whether any of its threads is left. */
bool process_is_running(int32_t pid);

typedef void (*mapping_visitor)(void *context, const struct pav_mapping *mapping);
/* Visits its executable mappings. */
void process_each_mapping(int32_t pid, mapping_visitor visit, void *context);
/* Likewise, with the mappings of any kind that touch each; or NULL. */
typedef void (*neighbours_visitor)(void *context, const struct pav_mapping *mapping,
                                   const struct pav_mapping *before,
                                   const struct pav_mapping *after);
void process_each_mapping_with_neighbours(int32_t pid, neighbours_visitor visit, void *context);
/* A new set of the inodes whose code it maps, as pointers; NULL if that cannot be read. */
GHashTable *process_mapped_inodes(int32_t pid);
/* Where its vDSO is, which moves with each exec; 0 if that cannot be read. */
uint64_t process_vdso_address(int32_t pid);

/* Opens the file with the mapping's inode, be it in a container or deleted. Returns -1 on failure.
 * The contents may have changed since it was mapped. */
int process_open_mapped_file(int32_t pid, const struct pav_mapping *mapping, GError **error);
/* Where the start of that file is in the process; 0 if it no longer has the mapping. */
uint64_t process_find_file_start(int32_t pid, const struct pav_mapping *mapping);
