#include "internal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

char *pav_span_read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *text = NULL;
    FILE *copy = open_memstream(&text, size);
    char block[BUFSIZ];
    bool whole = copy != NULL;
    while (whole && !feof(file)) {
        size_t length = fread(block, 1, sizeof block, file);
        whole = !ferror(file) && fwrite(block, 1, length, copy) == length;
    }
    if (copy)
        fclose(copy);
    fclose(file);
    if (whole)
        return text;
    free(text);
    return NULL;
}

static bool is_still_at(int fd, const char *path)
{
    struct stat held, named;
    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

int pav_span_lock_file(const char *path)
{
    for (;;) {
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (fd < 0 && errno == EACCES) /* It is another user's. */
            fd = open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
        /* On a file system without locks, a dump is still better than none. */
        if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) != 0 || is_still_at(fd, path))
            return fd;
        close(fd); /* The last holder has removed it. */
    }
}

void pav_span_unlock_file(const char *path, int fd)
{
    int saved = errno;
    unlink(path);
    close(fd);
    errno = saved;
}
