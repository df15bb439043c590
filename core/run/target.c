#include "run/target.h"

#include "config/options.h"
#include "message.h"
#include "paths.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static const int64_t SCAN_INTERVAL = 250 * PAV_MILLISECOND;

struct process {
    pid_t pid;
    int fd; /* A pidfd, which cannot come to mean another process; -1 for the command. */
    guint number;
};

static void add_process(struct target *target, pid_t pid, int fd)
{
    LOCK_SCOPE(&target->lock);
    struct process process = {pid, fd, ++target->n_found};
    g_array_append_val(target->processes, process);
}

static bool has_exited(int pidfd)
{
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) > 0;
}

static bool attach(struct target *target, pid_t pid)
{
    for (guint i = 0; i < target->processes->len; i++)
        if (g_array_index(target->processes, struct process, i).pid == pid)
            return true;
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd >= 0 && has_exited(fd)) {
        close(fd);
        errno = ESRCH;
        return false;
    }
    if (fd >= 0)
        add_process(target, pid, fd);
    return fd >= 0;
}

static char *read_proc(const char *pid, const char *file, size_t *length)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/%s", pid, file);
    char *text = NULL;
    return g_file_get_contents(path, &text, length, NULL) ? text : NULL;
}

/* Attaches to every process of the name. Offers the others' names to `guess`. */
static void scan(struct graph *graph, struct pool *pool, struct pav_guess *guess)
{
    const char *name = graph->run.process_name;
    GPtrArray *entries = path_list_stems(pool, "/proc", "");
    FOR_EACH (const char, entry, entries) {
        pid_t pid = (pid_t)strtol(entry, NULL, 10);
        size_t length = 0;
        g_autofree char *line =
            pid > 0 && pid != getpid() ? read_proc(entry, "cmdline", &length) : NULL;
        g_autofree char *comm = length > 0 ? read_proc(entry, "comm", NULL) : NULL;
        if (!comm)
            continue;
        const char *argument = strlen(line) + 1 < length ? line + strlen(line) + 1 : NULL;
        if (strcmp(g_strchomp(comm), name) == 0 || pav_process_matches(name, line, argument))
            attach(graph->target, pid);
        else
            pav_guess_offer(guess, pool_text(pool, comm));
    }
}

static bool plan_name(struct graph *graph, const char *place, GError **error)
{
    struct pav_guess guess = {.word = graph->run.process_name};
    scan(graph, graph->pool, &guess);
    if (graph->target->processes->len > 0 || graph->target->follows)
        return true;
    return refuse(error, place, "no running process is called \"%s\"; %s", guess.word,
                  guess.best ? pool_format(graph->pool, "did you mean \"%s\"?", guess.best)
                             : "start it first, run it after --, or wait for it with `follow: "
                               "true` in a pipeline's target");
}

static bool plan_processes(struct graph *graph, const char *place, GError **error)
{
    struct pav_run *run = &graph->run;
    run->target = PAV_TARGET_PROCESS;
    if (!(run->flags & PAV_RUN_LIVE))
        return true;
    if (run->process_name && !plan_name(graph, place, error))
        return false;
    if (!run->process_name && !attach(graph->target, run->pid))
        return refuse(error, place, "cannot attach to pid %d: %s", run->pid,
                      errno == ESRCH ? "there is no such process, or it has exited; find the pid "
                                       "with pgrep, or give the name"
                      : errno == EINVAL || errno == ENOENT
                          ? "it is a thread; give the pid of its process"
                          : g_strerror(errno));
    if (graph->target->processes->len > 0) {
        run->pid = g_array_index(graph->target->processes, struct process, 0).pid;
        const char *link = pool_format(graph->pool, "/proc/%d/exe", run->pid);
        char *path = pool_adopt(graph->pool, g_file_read_link(link, NULL), g_free);
        run->program = path && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 ? path : link;
    }
    return true;
}

static const char *why_not_runnable(const char *name)
{
    if (!strchr(name, '/'))
        return "there is no such executable; a program in this folder is ./NAME";
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return "it is not executable; use chmod +x, or put its interpreter before it";
    return "there is no such executable";
}

static bool plan_command(struct graph *graph, const struct node *given, GError **error)
{
    GPtrArray *words = node_words(graph->pool, given, error);
    if (!words)
        return false;
    char *program = words->len > 0 ? g_find_program_in_path(words->pdata[0]) : NULL;
    if (!program) {
        const char *name = words->len > 0 ? words->pdata[0] : "";
        return refuse(error, given->place, "cannot run \"%s\": %s", name, why_not_runnable(name));
    }
    g_ptr_array_add(words, NULL);
    struct command *command = &graph->target->command;
    graph->run.target = PAV_TARGET_COMMAND;
    graph->run.program = command->program = pool_adopt(graph->pool, program, g_free);
    graph->run.command = command->argv = (const char *const *)words->pdata;
    return true;
}

static void free_target(void *pointer)
{
    struct target *target = pointer;
    for (guint i = 0; i < target->processes->len; i++)
        close(g_array_index(target->processes, struct process, i).fd);
    g_array_unref(target->processes);
    g_string_free(target->command.environment, TRUE);
    g_free(target);
}

bool target_plan(struct graph *graph, GError **error)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "pid", .type = PAV_OPTION_INT, .minimum = "1", .maximum = "2147483647"),
        PAV_OPTION(.name = "name", .type = PAV_OPTION_TEXT),
        PAV_OPTION(.name = "machine", .type = PAV_OPTION_BOOL),
        PAV_OPTION(.name = "follow", .type = PAV_OPTION_BOOL),
    };
    enum { PID, NAME, MACHINE, FOLLOW };
    graph->target = pool_adopt(graph->pool, g_new0(struct target, 1), free_target);
    graph->target->processes = g_array_new(FALSE, FALSE, sizeof(struct process));
    graph->target->command.environment = g_string_new(NULL);
    const struct node *given = graph->pipeline->target;
    if (!given)
        return true;

    struct pav_value values[G_N_ELEMENTS(options)];
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (!option_read_key(graph->pool, &options[i], given, &values[i], error))
            return false;
    const struct node *command = node_get(given, "command");
    if (!!command + !!values[PID].kind + !!values[NAME].kind + values[MACHINE].as.i != 1)
        return refuse(error, given->place,
                      "a target has one of the keys command, pid, name and machine");
    if (values[FOLLOW].as.i && !values[NAME].kind)
        return refuse(error, given->place, "`follow` needs a target that is given by `name`");
    if ((command || values[MACHINE].as.i) && !(graph->run.flags & PAV_RUN_LIVE))
        return refuse(error, NULL, "-i reads a recording, so it does not go with a command or -a");
    if (command)
        return plan_command(graph, command, error);

    graph->target->follows = values[FOLLOW].as.i;
    graph->run.target = PAV_TARGET_MACHINE;
    graph->run.pid = (int32_t)values[PID].as.i;
    graph->run.process_name = values[NAME].as.text;
    return values[MACHINE].as.i || plan_processes(graph, given->place, error);
}

bool target_start(struct graph *graph, GError **error)
{
    struct target *target = graph->target;
    /* The orphans of the command, and of the plugins' children, then stay within reach. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (target->follows && target->processes->len == 0)
        say(PAV_LOG_NOTE, "waiting for a process called \"%s\"", graph->run.process_name);
    if (graph->run.target != PAV_TARGET_COMMAND)
        return true;
    if (!command_fork(&target->command, error))
        return false;
    graph->run.pid = target->command.pid;
    add_process(target, target->command.pid, -1);
    return true;
}

bool target_has_ended(struct graph *graph)
{
    struct target *target = graph->target;
    command_reap(&target->command);
    if (graph->run.target != PAV_TARGET_PROCESS || !(graph->run.flags & PAV_RUN_LIVE))
        return target->command.exited;

    g_mutex_lock(&target->lock);
    for (guint i = target->processes->len; i-- > 0;) {
        int fd = g_array_index(target->processes, struct process, i).fd;
        if (has_exited(fd)) {
            close(fd);
            g_array_remove_index(target->processes, i);
        }
    }
    g_mutex_unlock(&target->lock);
    if (target->follows && pav_now() >= target->next_scan) {
        struct pool pool = {0};
        scan(graph, &pool, &(struct pav_guess){.word = ""});
        pool_clear(&pool);
        target->next_scan = pav_now() + SCAN_INTERVAL;
    }
    return !target->follows && target->processes->len == 0;
}

int32_t host_next_process(struct pav_instance *self)
{
    struct instance *source = instance_of(self);
    struct target *target = source->graph->target;
    LOCK_SCOPE(&target->lock);
    for (guint i = 0; i < target->processes->len; i++) {
        const struct process *process = &g_array_index(target->processes, struct process, i);
        if (process->number > source->processes_given) {
            source->processes_given = process->number;
            return process->pid;
        }
    }
    return 0;
}

void host_set_environment(struct pav_instance *self, const char *name, const char *value)
{
    GString *changes = instance_of(self)->graph->target->command.environment;
    g_string_append_printf(changes, "%s=%s", name, value);
    g_string_append_c(changes, '\0');
}
