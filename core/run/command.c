#include "run/command.h"

#include "message.h"
#include "paths.h"
#include "run/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_STARTED = 127, SIGNALLED = 128, MAX_ENVIRONMENT = 128 * 1024 };
static const int64_t GRACE = 3 * PAV_SECOND;

static struct rlimit original_file_limit;

void command_raise_file_limit(void)
{
    getrlimit(RLIMIT_NOFILE, &original_file_limit);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){original_file_limit.rlim_max, original_file_limit.rlim_max});
}

G_GNUC_NORETURN static void wait_and_exec(const struct command *command, int channel)
{
    static char changes[MAX_ENVIRONMENT];
    /* The message ends with an extra NUL, so nothing at all means that pavcore gave up. */
    ssize_t size = TEMP_FAILURE_RETRY(recv(channel, changes, sizeof changes - 1, 0));
    if (size <= 0)
        _exit(NOT_STARTED);
    for (char *change = changes; *change; change += strlen(change) + 1)
        putenv(change);
    setrlimit(RLIMIT_NOFILE, &original_file_limit);
    signals_restore();
    execvp(command->program, (char *const *)command->argv);
    int problem = errno;
    send(channel, &problem, sizeof problem, MSG_NOSIGNAL);
    _exit(NOT_STARTED);
}

bool command_fork(struct command *command, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return refuse(error, command->program, "cannot start it: %s", g_strerror(errno));
    pid_t pid = fork();
    int problem = errno;
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        wait_and_exec(command, ends[1]);
    command->channel = ends[0];
    command->pid = MAX(pid, 0);
    return pid > 0 || refuse(error, command->program, "cannot start it: %s", g_strerror(problem));
}

bool command_release(struct command *command, GError **error)
{
    int problem = 0;
    if (send(command->channel, command->environment->str, command->environment->len + 1,
             MSG_NOSIGNAL) < 0)
        problem = errno;
    else
        TEMP_FAILURE_RETRY(recv(command->channel, &problem, sizeof problem, 0));
    close(command->channel);
    command->channel = -1;
    return !problem || refuse(error, command->program, "cannot run it: %s", g_strerror(problem));
}

void command_reap(struct command *command)
{
    int status;
    /* The children of other threads are the plugins' own. */
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WNOTHREAD)) > 0;) {
        if (pid == command->pid && !command->exited) {
            command->exited = true;
            command->status =
                WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
        }
    }
}

static void add_children(GArray *family, pid_t pid, const char *tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%s/children", pid, tid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    char *at = text;
    for (pid_t child; (child = (pid_t)strtol(at, &at, 10)) > 0;)
        g_array_append_val(family, child);
}

unsigned command_signal_all(int signal)
{
    struct pool pool = {0};
    GArray *family = pool_array(&pool, sizeof(pid_t));
    add_children(family, getpid(), pool_format(&pool, "%d", getpid()));
    for (guint i = 0; i < family->len; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        GPtrArray *threads = path_list_stems(&pool, pool_format(&pool, "/proc/%d/task", pid), "");
        FOR_EACH (const char, tid, threads)
            add_children(family, pid, tid);
    }
    unsigned count = 0;
    for (guint i = 0; i < family->len; i++)
        count += kill(g_array_index(family, pid_t, i), signal) == 0;
    pool_clear(&pool);
    return count;
}

void command_end(struct command *command)
{
    if (command->channel >= 0)
        close(command->channel);
    int64_t deadline = pav_now() + GRACE;
    for (int signal = SIGTERM;; signal = pav_now() < deadline ? 0 : SIGKILL) {
        command_reap(command);
        unsigned left = command_signal_all(signal);
        /* A kernel may lack the lists of children. */
        if (left == 0 && !command->exited)
            left = kill(command->pid, signal) == 0;
        if (left == 0 || pav_now() > deadline + GRACE)
            return;
        if (signal == SIGTERM)
            command_signal_all(SIGCONT);
        g_usleep(5 * G_TIME_SPAN_MILLISECOND);
    }
}
