/* This is a forked copy of a program with threads, so it allocates nothing. */
#include "common/process/keeper.h"

#include <fcntl.h>
#include <pavcore/helpers.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_EXECUTE = 126, SIGNALLED = 128 };
static const int64_t GRACE = PAV_SECOND;

static void close_all(void)
{
    struct rlimit limit;
    if (syscall(SYS_close_range, 0, ~0U, 0) != 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        for (rlim_t fd = 0; fd < limit.rlim_cur; fd++)
            close((int)fd);
}

/* Returns how many there are, of those that fit into the buffer. */
static unsigned kill_children(void)
{
    char list[4096];
    int fd = open("/proc/thread-self/children", O_RDONLY);
    ssize_t size = read(fd, list, sizeof list - 1);
    close(fd);
    list[size > 0 ? size : 0] = '\0';
    unsigned count = 0;
    char *end = list;
    for (long pid; (pid = strtol(end, &end, 10)) > 0 && *end == ' ';)
        count += kill((pid_t)pid, SIGKILL) == 0;
    return count;
}

/* Leaves the command unreaped, so that the number of its group cannot come to mean another. */
static bool has_exited(pid_t command)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid == command)
            return true;
        if (info.si_pid == 0)
            return false;
        waitpid(info.si_pid, NULL, 0);
    }
}

static void wait_for(pid_t command, const sigset_t *signals)
{
    const struct timespec moment = {.tv_nsec = 100 * PAV_MILLISECOND};
    for (int64_t deadline = INT64_MAX; !has_exited(command) && pav_now() < deadline;) {
        if (sigtimedwait(signals, NULL, &moment) == SIGTERM && deadline == INT64_MAX) {
            kill(-command, SIGTERM);
            deadline = pav_now() + GRACE;
        }
    }
}

void keeper_fork(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    pid_t command = fork();
    if (command < 0)
        _exit(CANNOT_EXECUTE);
    if (command == 0) {
        setsid();
        return;
    }
    close_all();
    wait_for(command, &signals);
    kill(-command, SIGKILL);
    int status = 0;
    waitpid(command, &status, 0);
    /* The children of each one that dies become the keeper's. */
    while (kill_children() > 0)
        wait(NULL);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status));
}
