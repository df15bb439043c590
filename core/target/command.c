#include "target/command.h"

#include "base/message.h"
#include "target/procfs.h"
#include "target/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOT_STARTED = 127, SIGNALLED = 128, MAX_ENVIRONMENT = 128 * 1024 };
static const int64_t GRACE = 3 * PAV_SECOND;
/* A wrapper may slow the command many times over, and has its results to write. */
static const int64_t WRAPPED_GRACE = 60 * PAV_SECOND;

static struct rlimit original_file_limit;

void command_raise_file_limit(void)
{
    getrlimit(RLIMIT_NOFILE, &original_file_limit);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){original_file_limit.rlim_max, original_file_limit.rlim_max});
}

/* What the child sends back if it does not get as far as its program. */
struct failure {
    int error;
    int in_dropping_privilege;
};

static bool become_user(const struct pav_user *user)
{
    return setenv("HOME", user->home, 1) == 0 && setenv("USER", user->name, 1) == 0 &&
           setenv("LOGNAME", user->name, 1) == 0 && pav_user_become(user);
}

G_GNUC_NORETURN static void wait_and_exec(const struct command *command, int channel)
{
    static char changes[MAX_ENVIRONMENT];
    struct failure failure = {pav_pass_on_no_capabilities() ? 0 : errno, true};
    /* The message ends with an extra NUL, so nothing at all means that pavcore gave up. */
    ssize_t size = TEMP_FAILURE_RETRY(recv(channel, changes, sizeof changes - 1, 0));
    if (size <= 0)
        _exit(NOT_STARTED);
    for (char *change = changes; *change; change += strlen(change) + 1)
        putenv(change);
    setrlimit(RLIMIT_NOFILE, &original_file_limit);
    signals_restore();
    /* Only now, as a process that has changed its user is harder for the sources to attach to. */
    if (!failure.error && command->user && !become_user(command->user))
        failure.error = errno;
    if (!failure.error) {
        if (command->wrapped)
            execv(command->wrapped[0], (char *const *)command->wrapped);
        else
            execvp(command->program, (char *const *)command->argv);
        failure = (struct failure){.error = errno};
    }
    send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(NOT_STARTED);
}

void command_wrap(struct command *command, struct pool *pool, const char *const *words)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)words);
    g_strv_builder_addv(all, (const char **)(command->wrapped ? command->wrapped : command->argv));
    command->wrapped = pool_adopt(pool, g_strv_builder_end(all), (GDestroyNotify)g_strfreev);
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
    struct failure failure = {0};
    if (send(command->channel, command->environment->str, command->environment->len + 1,
             MSG_NOSIGNAL) < 0)
        failure.error = errno;
    else
        TEMP_FAILURE_RETRY(recv(command->channel, &failure, sizeof failure, 0));
    close(command->channel);
    command->channel = -1;
    if (!failure.error)
        return true;
    const char *cause = g_strerror(failure.error);
    if (!command->user)
        return refuse(error, command->program, "cannot run it: %s", cause);
    return refuse(error, command->program, "cannot run it as %s: %s; %s", command->user->name,
                  cause,
                  failure.in_dropping_privilege ? "only root can change the user, so use sudo"
                                                : "check that this user can reach and run it");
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

unsigned command_signal_all(int signal)
{
    struct pool pool = {0};
    GArray *family = pool_array(&pool, sizeof(pid_t));
    procfs_add_children(&pool, family, getpid(), getpid());
    procfs_add_descendants(&pool, family, NULL);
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
    int64_t deadline = pav_now() + (command->wrapped ? WRAPPED_GRACE : GRACE);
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
