/* Gives notice before a probed file is written.
 *
 * The kernel knows a probe by inode and offset, and would put it into whatever is there next. So
 * each file has a read lease, which holds up a writer's open() until the probes are out. Where no
 * lease is to be had, the guard can only act at once after the first write. */
#pragma once

#include "common/probes/file.h"

struct guard;

struct guarded_file {
    int fd;
    struct file_version version;
    int refusal;     /* Why it has no lease, as an errno; or 0. */
    bool is_written; /* Set once, under the guard's lock. */
    int watch;       /* Private. */
};

/* Called on the guard's own thread, with its lock held. The writer waits until it returns. */
typedef void (*guard_alarm)(void *context, struct guarded_file *file);

struct guard *guard_new(guard_alarm alarm, void *context, GError **error);
/* Lets go of all files. Takes NULL. */
void guard_free(struct guard *guard);
void guard_lock(struct guard *guard);
void guard_unlock(struct guard *guard);

/* The rest is for one thread, which must not hold the lock. */

/* Guards a file, unless it does already. G_FILE_ERROR_AGAIN means that it is being written. */
struct guarded_file *guard_add(struct guard *guard, const char *path, GError **error);
void guard_remove(struct guard *guard, struct guarded_file *file);
/* Of struct guarded_file. */
const GPtrArray *guard_files(const struct guard *guard);
