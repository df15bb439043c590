#include "target/target.h"

#include "base/message.h"
#include "base/privilege.h"
#include "target/cgroup.h"
#include "target/procfs.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    /* A server that forks all the time would keep the sources attaching for ever. */
    MAX_SEARCHES = 8,
    /* A large cgroup is looked at so seldom that this takes 1% of a CPU. */
    REST_PER_SCAN_TIME = 100
};

static void free_target(void *pointer)
{
    struct target *target = pointer;
    g_string_free(target->command.environment, TRUE);
    pav_user_free(target->command.user);
    g_free(target);
}

struct target *target_new(struct pool *pool)
{
    struct target *target = pool_adopt(pool, g_new0(struct target, 1), free_target);
    target->pool = pool;
    target->names = pool_list(pool);
    target->processes = processes_new(pool);
    target->unwatched = pool_array(pool, sizeof(pid_t));
    target->command.environment = g_string_new(NULL);
    return target;
}

static const char *find_program(struct pool *pool, pid_t pid)
{
    const char *folder = NULL;
    procfs_command_line(pool, pid, &(size_t){0}, &folder);
    const char *link = pool_format(pool, "%s/exe", folder);
    char *path = pool_adopt(pool, g_file_read_link(link, NULL), g_free);
    return path && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 ? path : link;
}

void target_survey(struct target *target)
{
    GArray *pids = processes_list(target->processes, target->pool);
    g_array_append_val(pids, (pid_t){0});
    target->first_processes = &g_array_index(pids, pid_t, 0);
    target->pid = target->first_processes[0];
    target->program = target->pid ? find_program(target->pool, target->pid) : NULL;
    target->is_down = target->pid == 0;
}

GArray *target_find_descendants(const struct target *target, struct pool *pool)
{
    GArray *family = processes_list(target->processes, pool);
    guint n_known = family->len;
    /* The command's orphans have become pavcore's children. */
    if (target->kind == PAV_TARGET_COMMAND)
        procfs_add_children(pool, family, getpid(), getpid());
    g_autoptr(GHashTable) left_out = procfs_set_of(target->unwatched);
    g_hash_table_add(left_out, GINT_TO_POINTER(getpid()));
    procfs_add_descendants(pool, family, left_out);
    return g_array_remove_range(family, 0, n_known);
}

static void add_descendants(struct target *target, enum relation relation)
{
    struct pool pool = {0};
    processes_add_all(target->processes, target_find_descendants(target, &pool), relation);
    pool_clear(&pool);
}

void target_describe(const struct target *target, struct pav_run *run)
{
    run->flags |= target->follows && target->live ? PAV_RUN_FOLLOW : 0;
    run->flags |= target->takes_children ? PAV_RUN_CHILDREN : 0;
    run->target = target->kind;
    run->pid = target->pid;
    run->process_name = target->name;
    run->program = target->program;
    run->command = target->command.argv;
    run->cgroup = target->cgroup;
    run->processes = target->first_processes;
}

bool target_start(struct target *target, GError **error)
{
    /* The orphans of the command, and of the plugins' children, then stay within reach. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (target->is_down && target->cgroup)
        say(PAV_LOG_NOTE, "waiting for a process in %s", target->cgroup);
    else if (target->is_down)
        say(PAV_LOG_NOTE, "waiting for a process called \"%s\"", target->name);
    g_atomic_int_set(&target->searches_left, target->takes_children ? MAX_SEARCHES : 0);
    if (target->kind != PAV_TARGET_COMMAND)
        return true;
    uid_t uid;
    gid_t gid;
    if (!target->command.user && privilege_through_sudo(&uid, &gid))
        say(PAV_LOG_NOTE, "the command runs as root; add --user sudo to run it as yourself");
    if (!command_fork(&target->command, error))
        return false;
    target->pid = target->command.pid;
    return processes_add(target->processes, target->pid, RELATION_OTHER);
}

static void forget_those_gone(struct target *target)
{
    struct pool pool = {0};
    GArray *pids = processes_list(target->processes, &pool);
    for (guint i = pids->len; i-- > 0;)
        if (!procfs_is_running(g_array_index(pids, pid_t, i)))
            g_array_remove_index_fast(pids, i);
    processes_keep(target->processes, pids);
    pool_clear(&pool);
}

/* A command's orphans become pavcore's children, and a cgroup lists its own members. */
void target_keep_process(struct target *target, pid_t pid)
{
    if (target->live && target->kind == PAV_TARGET_PROCESS && !target->cgroup && pid != getpid())
        processes_add(target->processes, pid, RELATION_OTHER);
}

void target_resume(struct target *target, struct pav_run *run)
{
    bool has_processes = target->kind == PAV_TARGET_COMMAND || target->kind == PAV_TARGET_PROCESS;
    if (target->live && has_processes) {
        forget_those_gone(target);
        if (!target->cgroup) {
            add_descendants(target, RELATION_OTHER);
            g_atomic_int_set(&target->searches_left, MAX_SEARCHES);
        }
        if (target->kind == PAV_TARGET_PROCESS)
            target_survey(target);
    }
    target_describe(target, run);
    if (target->kind == PAV_TARGET_COMMAND) {
        run->target = PAV_TARGET_PROCESS;
        run->flags |= PAV_RUN_CHILDREN;
        run->command = NULL;
    }
}

static bool has_command_ended(const struct target *target)
{
    unsigned n_left = target->command.exited ? command_signal_all(0) : 0;
    if (n_left > 0)
        say(PAV_LOG_WARNING,
            "the command has ended, but %u of its processes run%s on, and %s no longer watched; "
            "keep a daemon in the foreground, or attach to it with -p",
            n_left, n_left == 1 ? "s" : "", n_left == 1 ? "is" : "are");
    return target->command.exited;
}

static void scan_cgroup(struct target *target, struct pool *pool)
{
    int64_t start = pav_now();
    if (start < target->next_cgroup_scan)
        return;
    GArray *members = cgroup_list(pool, target->cgroup);
    processes_keep(target->processes, members);
    processes_add_all(target->processes, members, RELATION_OTHER);
    target->is_down = members->len == 0;
    target->next_cgroup_scan = start + MIN((pav_now() - start) * REST_PER_SCAN_TIME, PAV_SECOND);
}

static void scan_names(struct target *target, struct pool *pool)
{
    bool was_down = !processes_are_alive(target->processes);
    GArray *found = scan_again(&target->rescan, pool, target->names);
    processes_add_all(target->processes, found, RELATION_NAMED);
    target->is_down = was_down && !processes_are_alive(target->processes);
    if (!was_down || target->is_down)
        return;
    pid_t pid = g_array_index(found, pid_t, 0);
    const char *name = target->names->len > 1 ? procfs_name(pool, pid) : NULL;
    say(PAV_LOG_NOTE, "\"%s\" has started, as pid %d; what it did until now is missed",
        name ? name : target->name, pid);
    if (target->takes_children)
        add_descendants(target, RELATION_DESCENDANT);
}

bool target_has_ended(struct target *target)
{
    g_atomic_int_set(&target->searches_left, 0);
    command_reap(&target->command);
    if (target->kind != PAV_TARGET_PROCESS || !target->live)
        return has_command_ended(target);
    if (!target->follows)
        return !processes_are_alive(target->processes);
    struct pool pool = {0};
    (target->cgroup ? scan_cgroup : scan_names)(target, &pool);
    pool_clear(&pool);
    return false;
}

int target_look_interval(const struct target *target)
{
    enum { WHILE_WAITING_MS = 10, USUAL_MS = 50 };
    return target->is_down ? WHILE_WAITING_MS : USUAL_MS;
}

/* A child that is born before a source has attached to its parent inherits nothing. So when a
 * source that is starting has had them all, there is another search. */
int32_t target_next_process(struct target *target, guint *last)
{
    pid_t pid = processes_next(target->processes, last);
    if (pid || g_atomic_int_get(&target->searches_left) <= 0)
        return pid;
    g_atomic_int_add(&target->searches_left, -1);
    add_descendants(target, RELATION_OTHER);
    return processes_next(target->processes, last);
}

void target_set_environment(struct target *target, const char *name, const char *value)
{
    GString *changes = target->command.environment;
    g_string_append_printf(changes, "%s=%s", name, value);
    g_string_append_c(changes, '\0');
}
