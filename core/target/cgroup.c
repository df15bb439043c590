#include "target/cgroup.h"

#include "base/message.h"
#include "target/procfs.h"

#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

static const char *find_mount(struct pool *pool, const char *place, GError **error)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    const char *found = NULL;
    for (const struct mntent *mount; mounts && !found && (mount = getmntent(mounts));)
        if (g_str_equal(mount->mnt_type, "cgroup2"))
            found = pool_text(pool, mount->mnt_dir);
    if (mounts)
        endmntent(mounts);
    if (!found)
        set_error(error, place,
                  "the cgroup v2 hierarchy is not mounted; mount it with `mount -t cgroup2 none "
                  "FOLDER`, or use -p PID --children");
    return found;
}

static bool is_folder_of(const char *path, long file_system)
{
    struct statfs status;
    return statfs(path, &status) == 0 && status.f_type == file_system &&
           g_file_test(path, G_FILE_TEST_IS_DIR);
}

/* It and all below it, each before its own. */
static GPtrArray *list_folders(struct pool *pool, const char *top)
{
    GPtrArray *folders = pool_list(pool);
    FTS *walk = fts_open((char *[]){(char *)top, NULL},
                         FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_D)
            g_ptr_array_add(folders, (void *)pool_text(pool, entry->fts_path));
    if (walk)
        fts_close(walk);
    return folders;
}

GArray *cgroup_list(struct pool *pool, const char *folder)
{
    GArray *own = pool_array(pool, sizeof(pid_t)), *pids = pool_array(pool, sizeof(pid_t));
    g_array_append_val(own, (pid_t){getpid()});
    procfs_add_descendants(pool, own, NULL);
    g_autoptr(GHashTable) left_out = procfs_set_of(own);

    GPtrArray *folders = list_folders(pool, folder);
    FOR_EACH (const char, below, folders) {
        g_autofree char *text = NULL;
        g_file_get_contents(pool_format(pool, "%s/cgroup.procs", below), &text, NULL, NULL);
        char *rest = text;
        for (const char *line; (line = strsep(&rest, "\n"));) {
            pid_t pid = procfs_parse_pid(line); /* 0 if it is of another pid namespace. */
            if (pid > 0 && !g_hash_table_contains(left_out, GINT_TO_POINTER(pid)))
                g_array_append_val(pids, pid);
        }
    }
    return pids;
}

static bool is_within(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && strchr("/", path[strlen(folder)]);
}

const char *cgroup_find(struct pool *pool, const struct node *path, bool may_come, GError **error)
{
    const char *text = path->text;
    if (!*text) {
        set_error(error, path->place, "the cgroup's path is empty; all processes are in /");
        return NULL;
    }
    if (is_folder_of(text, CGROUP2_SUPER_MAGIC))
        return pool_adopt(pool, realpath(text, NULL), free);
    if (is_folder_of(text, CGROUP_SUPER_MAGIC)) {
        set_error(error, path->place,
                  "%s is of cgroup v1; give the path that follows 0:: in /proc/PID/cgroup", text);
        return NULL;
    }
    const char *mount = find_mount(pool, path->place, error);
    if (!mount)
        return NULL;
    const char *joined = is_within(text, mount) ? text : pool_format(pool, "%s/%s", mount, text);
    const char *folder = pool_adopt(pool, g_canonicalize_filename(joined, NULL), g_free);
    if (is_within(folder, mount) && (may_come || is_folder_of(folder, CGROUP2_SUPER_MAGIC)))
        return folder;
    set_error(error, path->place,
              "there is no cgroup %s; a process's is after 0:: in /proc/PID/cgroup, and --follow "
              "waits for one to be made",
              folder);
    return NULL;
}

/* ---- Units ----------------------------------------------------------------------------------- */

static const char *complete_unit_name(struct pool *pool, const char *name)
{
    static const char *const types[] = {".service", ".scope", ".slice", ".socket",
                                        ".mount",   ".swap",  NULL};
    const char *type = strrchr(name, '.');
    return type && g_strv_contains(types, type) ? name : pool_format(pool, "%s.service", name);
}

/* a-b.slice is at a.slice/a-b.slice, and -.slice is the root. */
static const char *path_of_slice(struct pool *pool, const char *slice)
{
    if (!*slice || *slice == '-')
        return "";
    const char *path = "";
    for (const char *dash = slice; (dash = strchr(dash, '-')); dash++)
        path = pool_format(pool, "%s/%.*s.slice", path, (int)(dash - slice), slice);
    return pool_format(pool, "%s/%s", path, slice);
}

/* Where systemd puts a unit unless that names a slice. The instances of a template share one. */
static const char *usual_path_of_unit(struct pool *pool, const char *name)
{
    if (g_str_has_suffix(name, ".slice"))
        return path_of_slice(pool, name);
    const char *at = strchr(name, '@');
    g_autoptr(GString) prefix = g_string_new_len(name, at ? at - name : 0);
    g_string_replace(prefix, "-", "\\x2d", 0);
    const char *slice = at ? pool_format(pool, "system-%s.slice", prefix->str) : "system.slice";
    return pool_format(pool, "%s/%s", path_of_slice(pool, slice), name);
}

static const char *property_of(struct pool *pool, const char *lines, const char *key)
{
    const char *start = pool_format(pool, "\n%s=", key);
    const char *found = strstr(pool_format(pool, "\n%s", lines), start);
    const char *value = found ? found + strlen(start) : "";
    return pool_copy(pool, value, strcspn(value, "\n"));
}

/* This also knows a unit's other names. NULL if there is no systemd, or it has no such unit. */
static const char *ask_systemd(struct pool *pool, const char *name)
{
    const char *argv[] = {
        "/bin/systemctl", "show", "--property=Id,LoadState,Slice", "--", name, NULL};
    g_autofree char *lines = NULL;
    if (!g_file_test("/run/systemd/system", G_FILE_TEST_IS_DIR) ||
        !g_spawn_sync(NULL, (char **)argv, (char *[]){NULL}, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                      &lines, NULL, NULL, NULL) ||
        !g_str_equal(property_of(pool, lines, "LoadState"), "loaded"))
        return NULL;
    return pool_format(pool, "%s/%s", path_of_slice(pool, property_of(pool, lines, "Slice")),
                       property_of(pool, lines, "Id"));
}

static GPtrArray *find_folders_called(struct pool *pool, const char *mount, struct pav_guess *guess)
{
    GPtrArray *folders = list_folders(pool, mount), *found = pool_list(pool);
    FOR_EACH (const char, folder, folders) {
        const char *name = strrchr(folder, '/') + 1;
        if (g_str_equal(name, guess->word))
            g_ptr_array_add(found, (void *)folder);
        else
            pav_guess_offer(guess, name);
    }
    return found;
}

/* The system's own unit comes first. Those of users and of containers are known only by their
 * folders. */
const char *cgroup_find_unit(struct pool *pool, const struct node *unit, bool may_come,
                             GError **error)
{
    if (!*unit->text || strpbrk(unit->text, "/*?[")) {
        set_error(error, unit->place, "\"%s\" is no unit's name; give a path with --cgroup",
                  unit->text);
        return NULL;
    }
    const char *mount = find_mount(pool, unit->place, error);
    if (!mount)
        return NULL;
    struct pav_guess guess = {.word = complete_unit_name(pool, unit->text)};
    const char *usual = pool_format(pool, "%s%s", mount, usual_path_of_unit(pool, guess.word));
    if (is_folder_of(usual, CGROUP2_SUPER_MAGIC))
        return usual;
    const char *known = ask_systemd(pool, guess.word);
    if (known)
        return pool_format(pool, "%s%s", mount, known);
    GPtrArray *found = find_folders_called(pool, mount, &guess);
    if (found->len == 1 || (found->len == 0 && may_come))
        return found->len ? found->pdata[0] : usual;
    if (found->len > 1)
        set_error(error, unit->place, "both %s and %s are such a unit; choose with --cgroup",
                  (char *)found->pdata[0], (char *)found->pdata[1]);
    else
        set_error(error, unit->place, "there is no unit %s; %s", guess.word,
                  guess.best ? pool_format(pool, "did you mean %s?", guess.best)
                             : "systemctl list-units names them, and --follow waits for one");
    return NULL;
}
