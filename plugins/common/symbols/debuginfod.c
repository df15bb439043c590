#include "common/symbols/debuginfod.h"

#include <glib.h>
#include <stdbool.h>

#if HAVE_LIBDEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"
/* The library's own is 90 s for each file, during which no stack would get its names. */
#define PATIENCE (5 * G_TIME_SPAN_SECOND)

#define CALL(function, ...) ((__typeof__(&(function)))dlsym(library, #function))(__VA_ARGS__)

static GMutex lock; /* Guards all of these. */
/* It brings libcurl and some thirty more libraries with it, so it is loaded only to be used. */
static void *library;
static bool has_given_up;
static struct {
    long bytes;
    int64_t deadline;
    bool has_stalled;
} transfer;

static void give_up(const char *reason)
{
    fprintf(stderr, "pavcore: warning: DEBUGINFOD_URLS is not used from now on: %s\n", reason);
    has_given_up = true;
}

static int cancel_if_stalled(debuginfod_client *client, long bytes, long total)
{
    int64_t now = g_get_monotonic_time();
    /* With no total, `bytes` may be only a count of polls. */
    if (total > 0 && bytes != transfer.bytes) {
        transfer.bytes = bytes;
        transfer.deadline = now + PATIENCE;
    }
    transfer.has_stalled = now > transfer.deadline;
    return transfer.has_stalled;
}

static char *download(const char *build_id, bool is_debug_file)
{
    debuginfod_client *client = CALL(debuginfod_begin);
    if (!client)
        return NULL;
    transfer.bytes = 0;
    transfer.deadline = g_get_monotonic_time() + PATIENCE;
    transfer.has_stalled = false;
    if (!getenv("DEBUGINFOD_TIMEOUT"))
        CALL(debuginfod_set_progressfn, client, cancel_if_stalled);
    char *path = NULL;
    const unsigned char *id = (const unsigned char *)build_id;
    int fd = is_debug_file ? CALL(debuginfod_find_debuginfo, client, id, 0, &path)
                           : CALL(debuginfod_find_executable, client, id, 0, &path);
    CALL(debuginfod_end, client);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    if (transfer.has_stalled)
        give_up("no server has sent anything for 5 s; set DEBUGINFOD_TIMEOUT to wait longer");
    else if (fd != -ENOENT && fd != -EFBIG)
        give_up(g_strerror(-fd));
    return NULL;
}

static char *fetch(const char *build_id, bool is_debug_file)
{
    const char *servers = secure_getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!library && !has_given_up && !(library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL)))
        give_up(LIBRARY " is not installed");
    return has_given_up ? NULL : download(build_id, is_debug_file);
}

#else

static char *fetch(const char *build_id, bool is_debug_file)
{
    return NULL;
}

#endif

char *debuginfod_fetch_debug_file(const char *build_id)
{
    return fetch(build_id, true);
}

char *debuginfod_fetch_binary(const char *build_id)
{
    return fetch(build_id, false);
}
