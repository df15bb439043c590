#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024, ERRORS_KEPT = 300, CANNOT_EXECUTE = 126 };

/* The other user could read a secret in pavcore's environment, so little of it is passed on. */
static GStrv environment_for(const struct passwd *user)
{
    static const char *const kept[] = {"PATH", "LANG", "LC_ALL", "TZ"};
    GStrv environment = g_environ_setenv(NULL, "HOME", user->pw_dir, TRUE);
    environment = g_environ_setenv(environment, "USER", user->pw_name, TRUE);
    environment = g_environ_setenv(environment, "LOGNAME", user->pw_name, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (g_getenv(kept[i]))
            environment = g_environ_setenv(environment, kept[i], g_getenv(kept[i]), TRUE);
    return environment;
}

bool command_set_user(struct command *command, const char *user)
{
    const struct passwd *entry = getpwnam(user);
    guint64 number = 0;
    if (!entry && g_ascii_string_to_unsigned(user, 10, 0, G_MAXUINT32, &number, NULL))
        entry = getpwuid((uid_t)number);
    if (!entry)
        return false;

    command->changes_user = entry->pw_uid != geteuid();
    command->uid = entry->pw_uid;
    command->gid = entry->pw_gid;
    command->environment = environment_for(entry);

    g_autofree char *name = g_strdup(entry->pw_name);
    while (getgrouplist(name, command->gid, command->groups, &command->n_groups) < 0)
        command->groups = g_renew(gid_t, command->groups, command->n_groups);
    return true;
}

void command_clear(struct command *command)
{
    g_strfreev(command->argv);
    g_strfreev(command->environment);
    g_free(command->groups);
}

static bool become_user(const struct command *command)
{
    return setgroups(command->n_groups, command->groups) == 0 && setgid(command->gid) == 0 &&
           setuid(command->uid) == 0;
}

/* Runs between fork and exec, so it makes only system calls. */
static void set_up_child(void *data)
{
    const struct command *command = data;
    setsid();
    /* A service's tracing capabilities are not for the commands that it runs. */
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    if (command->changes_user && !become_user(command)) {
        static const char message[] = "cannot change user; run pavcore as root, or unset `user`";
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
        _exit(CANNOT_EXECUTE);
    }
    /* After the change of user, which clears it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    sigset_t none;
    sigemptyset(&none);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

struct child *child_start(const struct command *command, GError **error)
{
    struct child child = {0};
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES |
                        G_SPAWN_STDIN_FROM_DEV_NULL;
    if (!g_spawn_async_with_pipes(NULL, command->argv, command->environment, flags, set_up_child,
                                  (void *)command, &child.pid, NULL, &child.output_fd,
                                  &child.error_fd, error))
        return NULL;
    g_unix_set_fd_nonblocking(child.output_fd, TRUE, NULL);
    g_unix_set_fd_nonblocking(child.error_fd, TRUE, NULL);
    /* Before Linux 5.3 this fails, and the exit is noticed at the next timeout instead. */
    child.exit_fd = (int)syscall(SYS_pidfd_open, child.pid, 0);
    child.errors = g_string_new(NULL);
    return g_memdup2(&child, sizeof child);
}

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void child_free(struct child *child)
{
    close_once(&child->exit_fd);
    close_once(&child->output_fd);
    close_once(&child->error_fd);
    g_string_free(child->errors, TRUE);
    g_free(child);
}

/* Says whether there was anything to read. */
static bool read_some(int *fd, GString *text)
{
    if (*fd < 0)
        return false;
    size_t length = text->len;
    g_string_set_size(text, length + READ_SIZE);
    ssize_t got = read(*fd, text->str + length, READ_SIZE);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        close_once(fd);
    g_string_truncate(text, length + MAX(got, 0));
    return got > 0;
}

bool child_wait(struct child *child, GString *output, int stop_fd, int timeout_ms)
{
    struct pollfd waits[] = {
        {.fd = child->output_fd, .events = POLLIN},
        {.fd = child->error_fd, .events = POLLIN},
        {.fd = child->exit_fd, .events = POLLIN},
        {.fd = stop_fd, .events = POLLIN},
    };
    if (!child->exited) {
        poll(waits, G_N_ELEMENTS(waits), timeout_ms);
        child->exited = waitpid(child->pid, &child->wait_status, WNOHANG) != 0;
    }
    read_some(&child->error_fd, child->errors);
    if (child->errors->len > ERRORS_KEPT)
        g_string_erase(child->errors, 0, child->errors->len - ERRORS_KEPT);
    /* The end of the pipe is no sign: a process left in the background may hold it open. */
    return read_some(&child->output_fd, output) || !child->exited;
}

void child_signal_group(const struct child *child, int signal)
{
    kill(-child->pid, signal);
}

bool child_reap_group(struct child *child)
{
    /* pavcore is a subreaper, so a member whose parent has died is its child. */
    while (waitpid(-child->pid, NULL, WNOHANG) > 0)
        continue;
    return kill(-child->pid, 0) == 0;
}

char *child_describe_failure(const struct child *child)
{
    int status = child->wait_status;
    if (status == 0)
        return NULL;
    g_autofree char *errors = g_strstrip(g_strdup(child->errors->str));
    const char *colon = *errors ? ": " : "";
    if (WIFEXITED(status))
        return g_strdup_printf("exited with status %d%s%s", WEXITSTATUS(status), colon, errors);
    return g_strdup_printf("was killed (%s)%s%s", g_strsignal(WTERMSIG(status)), colon, errors);
}
