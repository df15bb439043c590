#include "output/location.h"

#include "base/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* As in the kernel. */

struct walk {
    struct location *location;
    GString *rest; /* What is left of the path. */
    unsigned n_links;
    bool appends;
    bool redirected; /* By a link that whoever ran sudo may have made. */
};

static bool is_open_to_others(const struct stat *folder)
{
    return !privilege_trusts(folder->st_uid) || (folder->st_mode & (S_IWGRP | S_IWOTH));
}

/* Only root makes devices, and a folder leads nowhere but into itself. */
static bool has_wrong_owner(const struct walk *walk)
{
    const struct stat *file = &walk->location->status, *folder = &walk->location->folder_status;
    if (privilege_trusts(file->st_uid))
        return false;
    /* A log collector's, in its own folder; fs.protected_fifos draws the same line. */
    if (S_ISFIFO(file->st_mode))
        return file->st_uid != folder->st_uid && is_open_to_others(folder);
    /* logrotate gives a log to another user. */
    if (S_ISREG(file->st_mode))
        return !walk->appends || is_open_to_others(folder);
    return S_ISLNK(file->st_mode);
}

static bool is_planted(const struct walk *walk)
{
    struct location *location = walk->location;
    const struct stat *file = &location->status;
    if (geteuid() != 0)
        return false;
    if (has_wrong_owner(walk)) {
        g_autofree char *owner = privilege_user_name(file->st_uid);
        location->planted =
            g_strdup_printf("the %s \"%s\" belongs to %s", S_ISLNK(file->st_mode) ? "link" : "file",
                            location->name, owner);
    } else if (!S_ISDIR(file->st_mode) && file->st_nlink > 1 &&
               is_open_to_others(&location->folder_status)) {
        /* A hard link does not say who made it. */
        location->planted = g_strdup_printf(
            "\"%s\" is a hard link, in a folder that other users can write to", location->name);
    }
    return location->planted != NULL;
}

static bool is_writable_by(const struct stat *file, uid_t uid, gid_t gid)
{
    return file->st_uid == uid || (file->st_mode & (file->st_gid == gid ? S_IWGRP : S_IWOTH));
}

/* Any program of whoever ran sudo can make links, the command under `--user sudo` included. So
 * those may lead only to where that user could write without sudo. */
static bool is_escalation(const struct walk *walk)
{
    struct location *location = walk->location;
    const struct stat *file = &location->status, *folder = &location->folder_status;
    uid_t uid;
    gid_t gid;
    if (!privilege_through_sudo(&uid, &gid))
        return false;
    bool owns_folder = folder->st_uid == uid;
    bool is_hard_link = S_ISREG(file->st_mode) && file->st_nlink > 1;
    bool is_suspect =
        is_hard_link ? owns_folder || walk->redirected : walk->redirected && !owns_folder;
    if (!is_suspect || is_writable_by(location_exists(location) ? file : folder, uid, gid))
        return false;
    g_autofree char *user = privilege_user_name(uid);
    location->planted =
        g_strdup_printf("a link leads to \"%s\", which %s cannot write", location->name, user);
    return true;
}

/* Takes over `fd`, which is -1 after a failed call. */
static int enter_folder(struct location *location, int fd)
{
    if (fd < 0)
        return errno;
    if (location->folder >= 0)
        close(location->folder);
    location->folder = fd;
    return fstat(fd, &location->folder_status) == 0 ? 0 : errno;
}

static int open_folder(int parent, const char *name, int flags)
{
    return openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
}

static bool is_in_proc(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static int follow_link(struct walk *walk, int link)
{
    struct location *location = walk->location;
    if (++walk->n_links > MAX_LINKS)
        return ELOOP;
    if (is_in_proc(link) && walk->rest->len > 0)
        return enter_folder(location, open_folder(location->folder, location->name, 0));
    if (is_in_proc(link)) {
        location->via_proc = true;
        return fstatat(location->folder, location->name, &location->status, 0) == 0 ? 0 : errno;
    }
    walk->redirected |= location->status.st_uid != 0;
    char target[PATH_MAX];
    ssize_t length = readlinkat(link, "", target, sizeof target);
    if (length < 0)
        return errno;
    g_string_prepend_len(walk->rest, target, length);
    return *target == '/' ? enter_folder(location, open_folder(AT_FDCWD, "/", 0)) : 0;
}

static int visit(struct walk *walk, int entry)
{
    struct location *location = walk->location;
    if (fstat(entry, &location->status) != 0)
        return errno;
    if (is_planted(walk))
        return EACCES;
    if (S_ISLNK(location->status.st_mode))
        return follow_link(walk, entry);
    /* Opened again, as only O_DIRECTORY triggers an automount. */
    return walk->rest->len > 0
               ? enter_folder(location, open_folder(location->folder, location->name, O_NOFOLLOW))
               : 0;
}

static int step(struct walk *walk)
{
    struct location *location = walk->location;
    const char *start = walk->rest->str + strspn(walk->rest->str, "/");
    size_t length = strcspn(start, "/");
    g_free(location->name);
    location->name = length > 0 ? g_strndup(start, length) : g_strdup(".");
    location->status = (struct stat){0};
    g_string_erase(walk->rest, 0, start + length - walk->rest->str);

    int entry = openat(location->folder, location->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (entry < 0)
        return errno == ENOENT && walk->rest->len == 0 ? 0 : errno;
    int problem = visit(walk, entry);
    close(entry);
    return problem;
}

int location_find(struct location *location, const char *path, bool appends)
{
    *location = (struct location){.folder = -1};
    if (!*path)
        return ENOENT;
    g_autoptr(GString) rest = g_string_new(path);
    struct walk walk = {.location = location, .rest = rest, .appends = appends};
    int problem = enter_folder(location, open_folder(AT_FDCWD, *path == '/' ? "/" : ".", 0));
    while (!problem && rest->len > 0)
        problem = step(&walk);
    return !problem && is_escalation(&walk) ? EACCES : problem;
}

void location_clear(struct location *location)
{
    if (location->folder >= 0)
        close(location->folder);
    g_free(location->name);
    g_free(location->planted);
}
