#include "cgroups.h"

#include <fts.h>
#include <inttypes.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/threads/threads.h"

enum { MAX_CGROUPS = 65536, MAX_PATH_LENGTH = 1024 };

void cgroups_init(struct cgroups *cgroups, bool live)
{
    *cgroups = (struct cgroups){.live = live};
    cgroups->paths = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
}

void cgroups_clear(struct cgroups *cgroups)
{
    g_hash_table_unref(cgroups->paths);
    g_free(cgroups->v1_mount);
    g_free(cgroups->v2_mount);
}

static void add(struct cgroups *cgroups, uint64_t id, const char *path)
{
    if (g_hash_table_size(cgroups->paths) == MAX_CGROUPS)
        g_hash_table_remove_all(cgroups->paths);
    g_hash_table_insert(cgroups->paths, g_memdup2(&id, sizeof id),
                        g_strndup(path, MIN(strlen(path), MAX_PATH_LENGTH)));
}

bool cgroups_take_record(struct cgroups *cgroups, const uint8_t *record)
{
    struct cursor body = cursor_over_body(record);
    uint64_t id = cursor_u64(&body);
    const char *path = cursor_text(&body);
    if (!body.overrun)
        add(cgroups, id, path);
    return !body.overrun;
}

static void read_mounts(struct cgroups *cgroups)
{
    cgroups->has_read_mounts = true;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return;
    char buffer[PATH_MAX];
    for (struct mntent mount; getmntent_r(mounts, &mount, buffer, sizeof buffer);) {
        if (!cgroups->v1_mount && g_str_equal(mount.mnt_type, "cgroup") &&
            hasmntopt(&mount, "perf_event"))
            cgroups->v1_mount = g_strdup(mount.mnt_dir);
        if (!cgroups->v2_mount && g_str_equal(mount.mnt_type, "cgroup2"))
            cgroups->v2_mount = g_strdup(mount.mnt_dir);
    }
    endmntent(mounts);
}

/* A cgroup's id is the inode number of its folder. `flag` is 0 or CGROUP_OF_V2. */
static void read_hierarchy(struct cgroups *cgroups, uint64_t flag)
{
    char *mount = cgroups->v1_mount && !flag ? cgroups->v1_mount : cgroups->v2_mount;
    FTS *walk = mount ? fts_open((char *[]){mount, NULL},
                                 FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL)
                      : NULL;
    if (!walk)
        return;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        struct stat status;
        if (entry->fts_info == FTS_D && stat(entry->fts_path, &status) == 0)
            add(cgroups, flag | status.st_ino,
                entry->fts_level ? entry->fts_path + strlen(mount) : "/");
    }
    fts_close(walk);
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t id)
{
    if (cgroups->live && !cgroups->has_read_mounts)
        read_mounts(cgroups);
    if (!cgroups->v1_mount)
        id &= ~CGROUP_OF_V2;
    if (cgroups->live && id & CGROUP_BY_THREAD) {
        g_autofree char *current = threads_read_cgroup((int32_t)id);
        add(cgroups, id, current ? current : "#0");
    }
    const char *path = g_hash_table_lookup(cgroups->paths, &id);
    if (path)
        return path;
    if (cgroups->live)
        read_hierarchy(cgroups, id & CGROUP_OF_V2);
    if (!g_hash_table_contains(cgroups->paths, &id)) {
        g_autofree char *number = g_strdup_printf("#%" PRIu64, id & ~CGROUP_OF_V2);
        add(cgroups, id, number);
    }
    return g_hash_table_lookup(cgroups->paths, &id);
}
