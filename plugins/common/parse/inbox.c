#include "common/parse/inbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void inbox_plan(struct inbox *inbox, const char *purpose)
{
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *secret = g_uuid_string_random();
    g_autofree char *outer = g_strdup_printf("%s/pavcore-%s-%s", g_get_tmp_dir(), purpose, unique);
    inbox->outer = g_canonicalize_filename(outer, NULL);
    inbox->folder = g_build_filename(inbox->outer, secret, NULL);
}

int32_t inbox_create(struct inbox *inbox, struct pav_instance *self)
{
    inbox->created = mkdir(inbox->outer, 0700) == 0;
    if (!inbox->created || mkdir(inbox->folder, 0700) != 0 || chmod(inbox->folder, 0777) != 0 ||
        chmod(inbox->outer, 0711) != 0)
        return pav_fail(self, "cannot make %s: %s; set TMPDIR", inbox->outer, g_strerror(errno));
    return PAV_OK;
}

/* A link would have pavcore read, and save, a file that the command cannot. */
int inbox_open(const struct inbox *inbox, const char *name)
{
    g_autofree char *path = g_build_filename(inbox->folder, name, NULL);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1))
        return fd;
    close(fd);
    return -1;
}

/* By descriptors, so that a folder cannot be swapped for a link on the way down. */
static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0)
        return;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd >= 0 ? fdopendir(fd) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_tree(fd, entry->d_name);
    closedir(listing);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void inbox_remove(struct inbox *inbox)
{
    if (inbox->created)
        remove_tree(AT_FDCWD, inbox->outer);
    g_free(inbox->outer);
    g_free(inbox->folder);
}
