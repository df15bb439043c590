#include "common/probes/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pavcore/helpers.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/signalfd.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A lease is told to send this rather than SIGIO. It harms nobody, and it wakes a pavcore that has
 * been stopped, which would otherwise hold up the writer and then leave it the old probes. */
#define LEASE_SIGNAL SIGCONT
/* For writes that give no notice: on another machine, or underneath an overlay. */
#define CHECK_INTERVAL_MS 250
/* Without a lease, a file counts as finished once it has not been written for this long. */
#define QUIET_TIME (200 * PAV_MILLISECOND)

enum { WAKE_STOP, WAKE_LEASE, WAKE_WRITE, N_WAKERS };

struct guard {
    guard_alarm alarm;
    void *context;
    struct pollfd wakers[N_WAKERS];
    GThread *thread;
    pid_t tid;
    GMutex lock;
    GCond started;
    GPtrArray *files;
};

void guard_lock(struct guard *guard)
{
    g_mutex_lock(&guard->lock);
}

void guard_unlock(struct guard *guard)
{
    g_mutex_unlock(&guard->lock);
}

const GPtrArray *guard_files(const struct guard *guard)
{
    return guard->files;
}

/* ---- The guard's thread ---------------------------------------------------------------------- */

static bool shows_writer(const struct guarded_file *file, int modified_watch)
{
    struct file_version now = file_version_of(file->fd);
    return !file_is_unchanged(&now, &file->version) ||
           (file->refusal ? file->watch >= 0 && file->watch == modified_watch
                          : fcntl(file->fd, F_GETLEASE) != F_RDLCK);
}

static void check_files(struct guard *guard, int modified_watch)
{
    guard_lock(guard);
    for (guint i = 0; i < guard->files->len; i++) {
        struct guarded_file *file = guard->files->pdata[i];
        if (file->is_written || !shows_writer(file, modified_watch))
            continue;
        file->is_written = true;
        guard->alarm(guard->context, file);
        fcntl(file->fd, F_SETLEASE, F_UNLCK);
    }
    guard_unlock(guard);
}

static sigset_t lease_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, LEASE_SIGNAL);
    sigaddset(&set, SIGIO); /* What the kernel sends if it cannot send the other. */
    return set;
}

static void *stand_guard(void *data)
{
    struct guard *guard = data;
    sigset_t signals = lease_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    guard_lock(guard);
    guard->tid = gettid();
    g_cond_signal(&guard->started);
    guard_unlock(guard);

    struct pollfd *wakers = guard->wakers;
    while (poll(wakers, N_WAKERS, CHECK_INTERVAL_MS) <= 0 || !wakers[WAKE_STOP].revents) {
        struct signalfd_siginfo signal;
        (void)!read(wakers[WAKE_LEASE].fd, &signal, sizeof signal);
        struct inotify_event event; /* That of a file has no name after it. */
        bool is_modified = read(wakers[WAKE_WRITE].fd, &event, sizeof event) == sizeof event &&
                           event.mask & IN_MODIFY;
        check_files(guard, is_modified ? event.wd : -1);
    }
    return NULL;
}

/* ---- Its files ------------------------------------------------------------------------------- */

static void close_file(gpointer data)
{
    struct guarded_file *file = data;
    close(file->fd);
    g_free(file);
}

static bool fail(GError **error, int cause, const char *what)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot %s: %s", what,
                g_strerror(cause));
    return false;
}

struct guard *guard_new(guard_alarm alarm, void *context, GError **error)
{
    struct guard *guard = g_new0(struct guard, 1);
    guard->alarm = alarm;
    guard->context = context;
    guard->files = g_ptr_array_new_with_free_func(close_file);
    sigset_t signals = lease_signals();
    guard->wakers[WAKE_WRITE] = (struct pollfd){inotify_init1(IN_CLOEXEC | IN_NONBLOCK), POLLIN};
    guard->wakers[WAKE_STOP] = (struct pollfd){eventfd(0, EFD_CLOEXEC), POLLIN};
    guard->wakers[WAKE_LEASE] =
        (struct pollfd){signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN};
    if (guard->wakers[WAKE_STOP].fd < 0 || guard->wakers[WAKE_LEASE].fd < 0)
        fail(error, errno, "watch for writes to the probed files");
    else
        guard->thread = g_thread_try_new("probe-guard", stand_guard, guard, error);
    if (!guard->thread) {
        guard_free(guard);
        return NULL;
    }
    guard_lock(guard);
    while (!guard->tid)
        g_cond_wait(&guard->started, &guard->lock);
    guard_unlock(guard);
    return guard;
}

void guard_free(struct guard *guard)
{
    if (!guard)
        return;
    if (guard->thread) {
        eventfd_write(guard->wakers[WAKE_STOP].fd, 1);
        g_thread_join(guard->thread);
    }
    g_ptr_array_unref(guard->files);
    for (size_t i = 0; i < N_WAKERS; i++)
        if (guard->wakers[i].fd >= 0)
            close(guard->wakers[i].fd);
    g_free(guard);
}

static bool is_remote(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 &&
           (system.f_type == NFS_SUPER_MAGIC || (uint32_t)system.f_type == CIFS_SUPER_MAGIC ||
            (uint32_t)system.f_type == SMB2_SUPER_MAGIC);
}

/* Returns 0 or an errno, which is EAGAIN only if the file is open for writing. */
static int take_lease(const struct guard *guard, int fd)
{
    struct f_owner_ex owner = {F_OWNER_TID, guard->tid};
    if (fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, LEASE_SIGNAL) == 0 &&
        fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
        return 0;
    int cause = errno;
    return cause == EAGAIN && is_remote(fd) ? EOPNOTSUPP : cause;
}

static struct guarded_file *find_file(const struct guard *guard, const struct file_version *version)
{
    for (guint i = 0; i < guard->files->len; i++) {
        struct guarded_file *file = guard->files->pdata[i];
        if (file_is_same(&file->version, version))
            return file;
    }
    return NULL;
}

/* Takes over `fd`. NULL if the file is being written. */
static struct guarded_file *add_file(struct guard *guard, int fd)
{
    struct guarded_file file = {.fd = fd, .refusal = take_lease(guard, fd), .watch = -1};
    if (file.refusal && file.refusal != EAGAIN) {
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
        file.watch = inotify_add_watch(guard->wakers[WAKE_WRITE].fd, path, IN_MODIFY);
    }
    file.version = file_version_of(fd);
    int64_t age = g_get_real_time() * PAV_MICROSECOND - file.version.modified;
    if (file.refusal == EAGAIN || (file.refusal && age >= 0 && age < QUIET_TIME)) {
        close(fd);
        return NULL;
    }
    g_ptr_array_add(guard->files, g_memdup2(&file, sizeof file));
    return guard->files->pdata[guard->files->len - 1];
}

struct guarded_file *guard_add(struct guard *guard, const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        int cause = errno;
        g_autofree char *what = g_strconcat("open ", path, NULL);
        fail(error, cause, what);
        return NULL;
    }
    struct file_version version = file_version_of(fd);
    guard_lock(guard);
    struct guarded_file *file = find_file(guard, &version);
    if (file)
        close(fd);
    else
        file = add_file(guard, fd);
    bool is_busy = !file || file->is_written;
    guard_unlock(guard);
    if (is_busy)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_AGAIN, "%s is open for writing", path);
    return is_busy ? NULL : file;
}

void guard_remove(struct guard *guard, struct guarded_file *file)
{
    guard_lock(guard);
    if (file->watch >= 0)
        inotify_rm_watch(guard->wakers[WAKE_WRITE].fd, file->watch);
    g_ptr_array_remove(guard->files, file);
    guard_unlock(guard);
}
