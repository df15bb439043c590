#include "common/process/child.h"

#include "common/process/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_SIZE = 64 * 1024, ERRORS_KEPT = 300, CANNOT_EXECUTE = 126 };

/* The other user could read a secret in pavcore's environment, so little of it is passed on. */
static GStrv environment_for(const struct pav_user *user)
{
    static const char *const kept[] = {"PATH", "LANG", "LC_ALL", "TZ"};
    GStrv environment = g_environ_setenv(NULL, "HOME", user->home, TRUE);
    environment = g_environ_setenv(environment, "USER", user->name, TRUE);
    environment = g_environ_setenv(environment, "LOGNAME", user->name, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (g_getenv(kept[i]))
            environment = g_environ_setenv(environment, kept[i], g_getenv(kept[i]), TRUE);
    return environment;
}

bool command_set_user(struct command *command, const char *user)
{
    command->user = pav_user_find(user);
    if (command->user)
        command->environment = environment_for(command->user);
    return command->user != NULL;
}

void command_clear(struct command *command)
{
    g_strfreev(command->argv);
    g_strfreev(command->environment);
    pav_user_free(command->user);
}

/* Runs between fork and exec, so it makes only system calls. */
static void set_up_child(void *data)
{
    const struct command *command = data;
    setsid();
    if (command->has_keeper)
        keeper_fork();
    /* A service's tracing capabilities are not for the commands that it runs. */
    if (!(command->user ? pav_user_become(command->user) : pav_pass_on_no_capabilities())) {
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

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* A file rather than a pipe, so that nobody waits for the command to read it. */
static int open_input(const GString *input, GError **error)
{
    int fd = input ? memfd_create("input", MFD_CLOEXEC) : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && (!input || pwrite(fd, input->str, input->len, 0) == (ssize_t)input->len))
        return fd;
    g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "cannot make its input: %s",
                g_strerror(errno));
    close_once(&fd);
    return -1;
}

struct child *child_start(const struct command *command, GError **error)
{
    struct child child = {0};
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES;
    int input = open_input(command->input, error);
    bool started = input >= 0 && g_spawn_async_with_pipes_and_fds(
                                     NULL, (const char *const *)command->argv,
                                     (const char *const *)command->environment, flags, set_up_child,
                                     (void *)command, input, -1, -1, NULL, NULL, 0, &child.pid,
                                     NULL, &child.output_fd, &child.error_fd, error);
    close_once(&input);
    if (!started)
        return NULL;
    g_unix_set_fd_nonblocking(child.output_fd, TRUE, NULL);
    g_unix_set_fd_nonblocking(child.error_fd, TRUE, NULL);
    /* Before Linux 5.3 this fails, and the exit is noticed at the next timeout instead. */
    child.exit_fd = (int)syscall(SYS_pidfd_open, child.pid, 0);
    child.errors = g_string_new(NULL);
    return g_memdup2(&child, sizeof child);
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
