#include "load/ownership.h"

#include "base/paths.h"
#include "base/privilege.h"

#include <sys/stat.h>

/* An absolute path, and then each folder above it. */
static GPtrArray *parts_of(struct pool *pool, const char *path)
{
    GPtrArray *parts = pool_list(pool);
    for (size_t length = strlen(path); length > 0;
         length = (const char *)memrchr(path, '/', length) - path)
        g_ptr_array_add(parts, pool_copy(pool, path, length));
    return parts;
}

/* Such a user could replace pavcore itself, as the owner of a checkout can. */
static bool controls_pavcore(struct pool *pool, uid_t uid)
{
    struct stat status;
    if (stat("/proc/self/exe", &status) == 0 && status.st_uid == uid)
        return true;
    GPtrArray *folders = parts_of(pool, path_of_own_folder());
    FOR_EACH (const char, part, folders)
        if (stat(part, &status) == 0 && status.st_uid == uid)
            return true;
    return false;
}

static bool is_writable_by_anyone(mode_t mode)
{
    return (mode & S_IWOTH) && !S_ISLNK(mode) && !(S_ISDIR(mode) && (mode & S_ISVTX));
}

const char *ownership_problem(struct pool *pool, const char *path)
{
    GPtrArray *parts = parts_of(pool, path);
    FOR_EACH (const char, part, parts) {
        struct stat status;
        if (lstat(part, &status) != 0)
            continue;
        if (is_writable_by_anyone(status.st_mode))
            return pool_format(pool,
                               "its permissions are unsafe, as %s is writable by anyone; run chmod "
                               "o-w on that",
                               part);
        if (privilege_trusts(status.st_uid) || !privilege_is_held() ||
            controls_pavcore(pool, status.st_uid))
            continue;
        g_autofree char *owner = privilege_user_name(status.st_uid);
        return pool_format(pool,
                           "its owner is unsafe, as %s belongs to %s, who could run code with "
                           "pavcore's privileges; chown that to root, or move the plugin",
                           part, owner);
    }
    return NULL;
}
