/* Reads which target the user has chosen, and finds it. */
#include "target/target.h"

#include "base/message.h"
#include "config/options.h"
#include "target/cgroup.h"
#include "target/procfs.h"

#include <errno.h>

/* ---- Running processes ----------------------------------------------------------------------- */

static bool find_name(struct target *target, const struct node *name, GError **error)
{
    struct pav_guess guess = {.word = name->text};
    GPtrArray *only = pool_list(target->pool);
    g_ptr_array_add(only, (void *)name->text);
    GArray *found = scan_all(target->pool, only, &guess);
    processes_add_all(target->processes, found, RELATION_NAMED);
    if (found->len > 0 || target->follows)
        return true;
    return refuse(error, name->place, "no running process is called \"%s\"; %s", guess.word,
                  guess.best ? pool_format(target->pool, "did you mean \"%s\"?", guess.best)
                             : "start it first, run it after --, or wait for it with --follow");
}

static bool find_pid(struct target *target, pid_t pid, const char *place, GError **error)
{
    return processes_add(target->processes, pid, RELATION_NAMED) ||
           refuse(error, place, "cannot attach to pid %d: %s", pid,
                  errno == ESRCH ? "there is no such process, or it has exited; find the pid "
                                   "with pgrep, or give the name"
                  : errno == EINVAL || errno == ENOENT
                      ? "it is a thread; give the pid of its process"
                      : g_strerror(errno));
}

/* The single values under a key, which may hold one, a list, or nothing. NULL on error. */
static GPtrArray *list_at(struct pool *pool, const struct node *map, const char *key,
                          GError **error)
{
    const struct node *value = node_get(map, key);
    if (value && !node_texts(pool, value, error))
        return NULL;
    if (value && value->kind == NODE_LIST)
        return value->items;
    GPtrArray *list = pool_list(pool);
    if (value)
        g_ptr_array_add(list, (void *)value);
    return list;
}

static bool plan_pid(struct target *target, const struct node *given, GError **error)
{
    static const struct pav_option option =
        PAV_OPTION(.name = "pid", .type = PAV_OPTION_INT, .minimum = "1", .maximum = "2147483647");
    GArray *values = option_read(target->pool, &option, given, error);
    if (!values)
        return false;
    target->pid = (int32_t)g_array_index(values, struct pav_value, 0).as.i;
    return !target->live || find_pid(target, target->pid, given->place, error);
}

/* A server such as PostgreSQL or nginx does its work in children that it has forked already. */
static void warn_of_unwatched_children(const struct target *target)
{
    struct pool *pool = target->pool;
    const char *name = procfs_name(pool, processes_next(target->processes, &(guint){0}));
    bool name_finds_all = name != NULL;
    unsigned count = 0;
    for (guint i = 0; i < target->unwatched->len; i++) {
        pid_t pid = g_array_index(target->unwatched, pid_t, i);
        if (!procfs_is_running(pid))
            continue;
        count++;
        name_finds_all &= g_strcmp0(procfs_name(pool, pid), name) == 0;
    }
    if (count > 0)
        say(PAV_LOG_WARNING,
            "%u child process%s of the target started before pavcore, and %s not watched; add "
            "--children, or use %s",
            count, count == 1 ? "" : "es", count == 1 ? "is" : "are",
            name_finds_all ? pool_format(pool, "-p %s for every process of that name", name)
                           : "-a for the whole machine");
}

static void plan_children(struct target *target)
{
    GArray *descendants = target_find_descendants(target, target->pool);
    if (target->takes_children) {
        processes_add_all(target->processes, descendants, RELATION_DESCENDANT);
        return;
    }
    target->unwatched = descendants;
    warn_of_unwatched_children(target);
}

static bool plan_processes(struct target *target, const struct node *given, GError **error)
{
    GPtrArray *pids = list_at(target->pool, given, "pid", error);
    GPtrArray *names = pids ? list_at(target->pool, given, "name", error) : NULL;
    if (!names)
        return false;
    if (pids->len + names->len == 0)
        return refuse(error, given->place, "the list of processes is empty");
    if (!target->live && (pids->len + names->len > 1 || target->takes_children))
        return refuse(error, given->place,
                      "with -i, one -p selects a process, and --children does not apply; select "
                      "more in the rule, as in `where pid == 1 or pid == 2`");
    FOR_EACH (const struct node, pid, pids)
        if (!plan_pid(target, pid, error))
            return false;
    FOR_EACH (const struct node, name, names) {
        g_ptr_array_add(target->names, (void *)name->text);
        target->name = target->names->pdata[0];
        if (target->live && !find_name(target, name, error))
            return false;
    }
    if (target->live) {
        plan_children(target);
        target_survey(target);
    }
    return true;
}

static bool plan_cgroup(struct target *target, const struct node *given, GError **error)
{
    const struct node *path = node_get(given, "cgroup"), *unit = node_get(given, "unit");
    if (!node_expect(path ? path : unit, NODE_TEXT, error))
        return false;
    target->cgroup = path ? cgroup_find(target->pool, path, target->follows, error)
                          : cgroup_find_unit(target->pool, unit, target->follows, error);
    if (!target->cgroup)
        return false;
    target->follows = true;
    processes_add_all(target->processes, cgroup_list(target->pool, target->cgroup), RELATION_OTHER);
    target_survey(target);
    return true;
}

/* ---- A command ------------------------------------------------------------------------------- */

static const char *why_not_runnable(const char *name)
{
    if (!strchr(name, '/'))
        return "there is no such executable; a program in this folder is ./NAME";
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return "it is not executable; use chmod +x, or put its interpreter before it";
    return "there is no such executable";
}

static bool plan_command(struct target *target, const struct node *given, GError **error)
{
    GPtrArray *words = node_words(target->pool, given, error);
    if (!words)
        return false;
    char *program = words->len > 0 ? g_find_program_in_path(words->pdata[0]) : NULL;
    if (!program) {
        const char *name = words->len > 0 ? words->pdata[0] : "";
        return refuse(error, given->place, "cannot run \"%s\": %s", name, why_not_runnable(name));
    }
    g_ptr_array_add(words, NULL);
    struct command *command = &target->command;
    target->kind = PAV_TARGET_COMMAND;
    target->program = command->program = pool_adopt(target->pool, program, g_free);
    command->argv = (const char *const *)words->pdata;
    return true;
}

static bool plan_user(struct target *target, const struct node *given, GError **error)
{
    const char *name = given->text;
    target->command.user = pav_user_find(name);
    if (target->command.user)
        return true;
    if (strcmp(name, "sudo") == 0)
        return refuse(error, given->place,
                      "\"sudo\" stands for whoever ran sudo, but SUDO_UID names no user; run "
                      "pavcore with sudo, or name the user");
    return refuse(error, given->place, "there is no user \"%s\"; getent passwd lists them", name);
}

/* ---- Any target ------------------------------------------------------------------------------ */

static bool read_switch(struct target *target, const struct node *given, const char *key,
                        bool *is_on, GError **error)
{
    struct pav_option option = PAV_OPTION(.name = key, .type = PAV_OPTION_BOOL);
    struct pav_value value = {0};
    bool is_valid = option_read_key(target->pool, &option, given, &value, error);
    *is_on = value.as.i;
    return is_valid;
}

bool target_plan(struct target *target, const struct node *given, bool live, GError **error)
{
    target->live = live;
    if (!given)
        return true;
    bool is_machine;
    if (!read_switch(target, given, "machine", &is_machine, error) ||
        !read_switch(target, given, "follow", &target->follows, error) ||
        !read_switch(target, given, "children", &target->takes_children, error))
        return false;
    const struct node *command = node_get(given, "command"), *user = node_get(given, "user");
    bool has_name = node_get(given, "name"), has_processes = has_name || node_get(given, "pid");
    int n_cgroups = !!node_get(given, "cgroup") + !!node_get(given, "unit");
    if (!!command + has_processes + n_cgroups + is_machine != 1)
        return refuse(error, given->place,
                      "a target has one of the keys command, pid, name, cgroup, unit and machine");
    if (target->follows && !has_name && !n_cgroups)
        return refuse(error, given->place,
                      "`follow` needs a target that is given by `name`, `cgroup` or `unit`");
    if (target->takes_children && !has_processes)
        return refuse(error, given->place,
                      "`children` needs a target that is given by `pid` or `name`");
    if (!live && !has_processes)
        return refuse(error, NULL,
                      "-i reads a recording, so it does not go with a command or -a, nor with "
                      "--cgroup or --unit");
    if (user && !command)
        return refuse(error, user->place, "`user` needs a target that is a `command`");
    if (command)
        return plan_command(target, command, error) &&
               (!user || (node_expect(user, NODE_TEXT, error) && plan_user(target, user, error)));

    target->kind = is_machine ? PAV_TARGET_MACHINE : PAV_TARGET_PROCESS;
    return is_machine || (n_cgroups ? plan_cgroup : plan_processes)(target, given, error);
}
