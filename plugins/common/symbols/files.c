#include "common/symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>

#include "common/symbols/symbols.h"

int64_t file_time(struct timespec time)
{
    return CLAMP(time.tv_sec, 0, INT64_MAX / G_USEC_PER_SEC - 1) * G_USEC_PER_SEC +
           time.tv_nsec / 1000;
}

int open_regular(const char *path, int flags)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ENOEXEC;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
}

char *build_id_text(const uint8_t *id, size_t size)
{
    GString *text = g_string_new(NULL);
    bool blank = true;
    for (size_t i = 0; i < MIN(size, BUILD_ID_MAX); i++) {
        g_string_append_printf(text, "%02x", id[i]);
        blank = blank && id[i] == 0;
    }
    return g_string_free(text, blank);
}

char *build_id_cache_path(const char *build_id, const char *leaf)
{
    return g_strdup_printf("%s/.debug/.build-id/%.2s/%s/%s", g_get_home_dir(), build_id,
                           build_id + 2, leaf);
}
