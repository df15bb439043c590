#include "output/output.h"

#include "base/message.h"
#include "base/privilege.h"
#include "target/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    OPEN_FLAGS = O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC,
    RETRY_INTERVAL_MS = 20,
    RETRIES_BEFORE_NOTE = 50,
    READER_PATIENCE_MS = 2000,
};

static const char *remedy_for(int problem)
{
    switch (problem) {
    case ENOENT:
        return "; create its folder first";
    case EISDIR:
        return "; name a file in it";
    case ENOSPC:
    case EDQUOT:
        return "; free some space, or write to another disk";
    default:
        return "";
    }
}

bool output_refuse(GError **error, const char *path, int problem, const struct location *location)
{
    if (location && location->planted)
        return refuse(error, NULL,
                      "will not write %s as root: %s; remove that, or write to another file", path,
                      location->planted);
    if (problem == ECANCELED)
        return refuse(error, NULL, "cannot write %s: interrupted while waiting for its reader",
                      path);
    return refuse(error, NULL, "cannot write %s: %s%s", path, g_strerror(problem),
                  remedy_for(problem));
}

bool output_check_access(const char *path, GError **error)
{
    if (pav_is_standard_output(path))
        return true;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return output_refuse(error, path, EISDIR, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    const char *existing = g_file_test(path, G_FILE_TEST_EXISTS) ? path : folder;
    return faccessat(AT_FDCWD, existing, W_OK, AT_EACCESS) == 0 ||
           output_refuse(error, path, errno, NULL);
}

static mode_t mode_for(uint32_t flags)
{
    return flags & PAV_OUTPUT_PRIVATE ? 0600 : 0666;
}

/* These three return a descriptor or a negated errno; -EAGAIN if the name has changed hands. */

static int create_at(const struct location *location, uint32_t flags)
{
    int fd =
        openat(location->folder, location->name, OPEN_FLAGS | O_CREAT | O_EXCL, mode_for(flags));
    if (fd < 0)
        return errno == EEXIST && !(flags & PAV_OUTPUT_PRIVATE) ? -EAGAIN : -errno;
    uid_t uid;
    gid_t gid;
    /* A file system without owners refuses, which is no reason to lose the output. */
    if (privilege_through_sudo(&uid, &gid))
        (void)!fchown(fd, uid, gid);
    return fd;
}

static int open_at(const struct location *location)
{
    int fd = openat(location->folder, location->name,
                    OPEN_FLAGS | (location->via_proc ? 0 : O_NOFOLLOW));
    if (fd < 0)
        return -errno;
    struct stat opened;
    if (fstat(fd, &opened) == 0 && is_same_inode(&opened, &location->status))
        return fd;
    close(fd);
    return -EAGAIN;
}

static int open_once(struct location *location, const char *path, uint32_t flags)
{
    int problem = location_find(location, path, flags & PAV_OUTPUT_APPEND);
    if (problem)
        return -problem;
    if (geteuid() == 0)
        return location_exists(location) && !(flags & PAV_OUTPUT_PRIVATE)
                   ? open_at(location)
                   : create_at(location, flags);
    /* Other users are left to the kernel's rules for links, which a walk would bypass. */
    int fd = open(path, OPEN_FLAGS | O_CREAT | (flags & PAV_OUTPUT_PRIVATE ? O_EXCL : 0),
                  mode_for(flags));
    return fd >= 0 ? fd : -errno;
}

/* After `--audit log 2>log`, messages would be written over the start of the file. */
static void make_standard_streams_append(int fd)
{
    struct stat file, stream;
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
        if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && fstat(standard, &stream) == 0 &&
            is_same_inode(&file, &stream))
            fcntl(standard, F_SETFL, fcntl(standard, F_GETFL) | O_APPEND);
}

/* Signals are blocked, so a blocking open of a FIFO could never be ended. */
int output_open(const char *path, uint32_t flags, GError **error)
{
    if (pav_is_standard_output(path))
        return STDOUT_FILENO;
    for (unsigned retries = 0;; retries++) {
        struct location location;
        int result = open_once(&location, path, flags);
        bool lacks_reader = result == -ENXIO && S_ISFIFO(location.status.st_mode);
        bool waits = lacks_reader || result == -EAGAIN;
        if (result < 0 && (!waits || signals_interrupted()))
            output_refuse(error, path, lacks_reader ? ECANCELED : -result, &location);
        location_clear(&location);
        if (result >= 0)
            make_standard_streams_append(result);
        if (result >= 0 || *error)
            return MAX(result, -1);
        if (lacks_reader && retries == RETRIES_BEFORE_NOTE)
            say(PAV_LOG_NOTE, "waiting for a reader of the FIFO %s", path);
        g_usleep(RETRY_INTERVAL_MS * G_TIME_SPAN_MILLISECOND);
    }
}

/* Returns false if pavcore is to end and the reader takes nothing. Ctrl-C spares a pager on
 * standard output, which is then waited for. */
static bool wait_for_room(int fd)
{
    for (;;) {
        bool last_chance = fd == STDOUT_FILENO ? signals_urgent() : signals_interrupted();
        struct pollfd room = {.fd = fd, .events = POLLOUT};
        if (poll(&room, 1, last_chance ? READER_PATIENCE_MS : RETRY_INTERVAL_MS) != 0)
            return true;
        if (last_chance)
            return false;
    }
}

/* Standard output is shared with other processes, so it cannot be given O_NONBLOCK. */
static bool may_block(int fd)
{
    struct stat file;
    return fd == STDOUT_FILENO && fstat(fd, &file) == 0 &&
           (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

int64_t output_write(int fd, const void *data, uint64_t size)
{
    bool waits = may_block(fd);
    if (waits)
        size = MIN(size, PIPE_BUF); /* All that poll promises room for. */
    for (; !waits || wait_for_room(fd); waits = true) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, data, size));
        if (written >= 0 || errno != EAGAIN)
            return written >= 0 ? written : -errno;
    }
    return -ECANCELED;
}
