#include "output/claims.h"

#include "base/message.h"
#include "output/output.h"

#include <unistd.h>

struct claim {
    const char *writer;
    const char *path;
    bool appends;
};

struct claims {
    struct pool *pool;
    GHashTable *by_identity;
};

struct claims *claims_new(struct pool *pool)
{
    struct claims *claims = pool_new(pool, struct claims, 1);
    *claims = (struct claims){.pool = pool, .by_identity = pool_table_by_name(pool)};
    return claims;
}

static const char *identify(struct pool *pool, const struct stat *inode, const char *name)
{
    return pool_format(pool, "%ju:%ju/%s", (uintmax_t)inode->st_dev, (uintmax_t)inode->st_ino,
                       name);
}

/* A pipe or a device has no contents to destroy, and so no identity here. */
static const char *identify_file(struct pool *pool, const struct stat *file)
{
    return S_ISREG(file->st_mode) ? identify(pool, file, "") : NULL;
}

/* A path that leads nowhere is left for output_open to report. */
static bool identify_path(struct pool *pool, const struct claim *claim, const char **identity,
                          GError **error)
{
    struct stat file;
    if (pav_is_standard_output(claim->path)) {
        *identity = fstat(STDOUT_FILENO, &file) == 0 ? identify_file(pool, &file) : NULL;
        return true;
    }
    struct location location;
    int problem = location_find(&location, claim->path, claim->appends);
    if (!problem)
        *identity = location_exists(&location)
                        ? identify_file(pool, &location.status)
                        : identify(pool, &location.folder_status, location.name);
    bool safe = !location.planted || output_refuse(error, claim->path, problem, &location);
    location_clear(&location);
    return safe;
}

bool claims_add(struct claims *claims, const char *writer, const char *path, uint32_t flags,
                GError **error)
{
    struct claim *claim = pool_new(claims->pool, struct claim, 1);
    *claim = (struct claim){writer, pool_text(claims->pool, path),
                            (flags & PAV_OUTPUT_APPEND) || pav_is_standard_output(path)};
    const char *identity = NULL;
    if (!identify_path(claims->pool, claim, &identity, error))
        return false;
    if (!identity)
        return true;
    const struct claim *other = g_hash_table_lookup(claims->by_identity, identity);
    if (other && !(other->appends && claim->appends))
        return refuse(
            error, NULL, "%s is the same file that %s writes%s; give each its own", path,
            other->writer,
            strcmp(path, other->path) == 0 ? "" : pool_format(claims->pool, " as %s", other->path));
    g_hash_table_insert(claims->by_identity, (void *)identity, claim);
    return true;
}
