/* Finds tracefs, and the events in it. */
#include "tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define USUAL_ROOT "/sys/kernel/tracing"
#define FIRST_PID_NAMESPACE 0xeffffffc /* Its inode number, which is the same on every machine. */

static int detached_mount = -1;
static char detached_root[sizeof "/proc/self/fd/2147483647"];

/* False, with errno set, on failure. */
static bool mount_detached(void)
{
    if (detached_mount >= 0)
        return true;
    int context = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return false;
    if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        detached_mount = fsmount(context, FSMOUNT_CLOEXEC,
                                 MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC);
    int cause = errno;
    close(context);
    errno = cause;
    g_snprintf(detached_root, sizeof detached_root, "/proc/self/fd/%d", detached_mount);
    return detached_mount >= 0;
}

void tracefs_mount(void)
{
    if (detached_mount >= 0 && access(USUAL_ROOT "/events", F_OK) != 0)
        move_mount(detached_mount, "", AT_FDCWD, USUAL_ROOT, MOVE_MOUNT_F_EMPTY_PATH);
}

bool tracefs_has_our_pids(void)
{
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) != 0 || namespace.st_ino == FIRST_PID_NAMESPACE;
}

static char *advise_user(void)
{
    struct statfs mounted;
    struct stat status;
    if (statfs(USUAL_ROOT, &mounted) != 0 || mounted.f_type != TRACEFS_MAGIC ||
        stat(USUAL_ROOT, &status) != 0)
        return g_strdup(USUAL_ROOT " is not mounted; run pavcore with sudo");
    return g_strdup_printf(USUAL_ROOT
                           " has mode %04o, owner %u and group %u; run pavcore with sudo",
                           status.st_mode & ALLPERMS, status.st_uid, status.st_gid);
}

static const char *advise_root(int cause)
{
    if (cause == EPERM || cause == EACCES)
        return "start the container with `--cap-add SYS_ADMIN`, or with `-v " USUAL_ROOT
               ":" USUAL_ROOT "`";
    if (cause == ENOSYS) /* Before Linux 5.2. */
        return "run `sudo mount -t tracefs nodev " USUAL_ROOT "`";
    return "this kernel has no tracefs; it needs CONFIG_FTRACE";
}

const char *tracefs_root(GError **error)
{
    /* Unlike access and eaccess, this takes capabilities into account. */
    if (faccessat(AT_FDCWD, USUAL_ROOT "/events", R_OK | X_OK, AT_EACCESS) == 0)
        return USUAL_ROOT;
    if (errno == ENOENT && mount_detached())
        return detached_root;

    int cause = errno;
    if (geteuid() == 0) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot use %s (%s): %s",
                    USUAL_ROOT, g_strerror(cause), advise_root(cause));
        return NULL;
    }
    g_autofree char *advice = advise_user();
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                "kernel events and function probes need root: %s. Without root, recordings (-i) "
                "still work, as do cpu-clock and page-faults if kernel.perf_event_paranoid is 2 or "
                "less",
                advice);
    return NULL;
}

/* Without tracefs there is no list of the systems, and any other may be another source's. */
int32_t tracefs_refuse(struct pav_instance *self, const char *name, const GError *error)
{
    static const char *const surely_ours[] = {"func",         "return", "probes", "syscalls",
                                              "raw_syscalls", "sched",  "block",  NULL};
    g_autofree char *system = g_strndup(name, strcspn(name, ":"));
    bool is_ours = g_strv_contains(surely_ours, system) && !(self->run->flags & PAV_RUN_LISTING);
    return (is_ours ? pav_fail : pav_decline)(self, "%s", error->message);
}

/* The path of the format of "system:event"; NULL if that cannot be an event's name. */
static char *format_path(const char *root, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", 0);
    if (g_strv_length(parts) != 2 || strpbrk(name, "/.") || !*parts[0] || !*parts[1])
        return NULL;
    return g_build_filename(root, "events", parts[0], parts[1], "format", NULL);
}

GPtrArray *tracefs_match(const char *root, const char *pattern)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    bool spans_systems = !strchr(pattern, ':') && strchr(pattern, '*');
    g_autofree char *path = format_path(root, spans_systems ? "*:*" : pattern);
    glob_t found;
    if (!path || glob(path, 0, NULL, &found) != 0)
        return names;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *name = g_path_get_dirname(found.gl_pathv[i] + strlen(root) + 1);
        const char *event = g_strdelimit(name, "/", ':') + strlen("events:");
        if (pav_name_matches(pattern, event) && !g_str_has_prefix(event, "ftrace:"))
            g_ptr_array_add(names, g_strdup(event));
    }
    globfree(&found);
    return names;
}

struct tracepoint *tracefs_load(const char *root, const char *name)
{
    g_autofree char *path = format_path(root, name);
    g_autofree char *text = NULL;
    gsize length;
    if (!path || !g_file_get_contents(path, &text, &length, NULL))
        return NULL;
    g_autofree char *system = g_strndup(name, strcspn(name, ":"));
    struct tracepoint *tracepoint = tracepoint_parse(system, text, length, false);
    if (tracepoint)
        tracepoint->has_other_pids = !tracefs_has_our_pids();
    return tracepoint;
}

static void *read_ids(void *root)
{
    GHashTable *names_by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) names = tracefs_match(root, "*");
    for (guint i = 0; i < names->len; i++) {
        struct tracepoint *format = tracefs_load(root, names->pdata[i]);
        if (format)
            g_hash_table_insert(names_by_id, GUINT_TO_POINTER(format->id), g_strdup(format->name));
        tracepoint_free(format);
    }
    return names_by_id;
}

struct tracepoint *tracefs_load_by_id(const char *root, uint64_t id)
{
    static GOnce once = G_ONCE_INIT;
    const char *name =
        g_hash_table_lookup(g_once(&once, read_ids, (void *)root), GUINT_TO_POINTER(id));
    return name ? tracefs_load(root, name) : NULL;
}

static const char *without_system(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon ? colon + 1 : name;
}

char *tracefs_suggest(const char *root, const char *name)
{
    g_autofree char *path = g_build_filename(root, "available_events", NULL);
    g_autofree char *list = NULL;
    if (!g_file_get_contents(path, &list, NULL, NULL))
        return NULL;
    g_autofree char *as_syscall = g_strconcat("syscalls:sys_enter_", without_system(name), NULL);
    struct pav_guess guess = {.word = name};
    char *rest = list;
    for (const char *event; (event = strsep(&rest, "\n"));) {
        if (g_str_equal(event, as_syscall) ||
            g_str_equal(without_system(event), without_system(name)))
            return g_strdup(event);
        pav_guess_offer(&guess, event);
    }
    return g_strdup(guess.best);
}
