#include "standin.h"

#include "common/dotnet/eventpipe/ipc.h"
#include "common/dotnet/eventpipe/procfs.h"

#include <pavcore/helpers.h>

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ROUND_MS = 100, ROUNDS_PER_CHECK = 10, MOST_PER_ROUND = 64 };

static bool has_port(int pid, const char *path)
{
    g_autofree char *ports = procfs_variable(pid, PORTS_VARIABLE);
    return ports && strstr(ports, path);
}

/* A process that has the port in its environment, or 0. */
static int find_heir(const char *path)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    const char *name;
    while (processes && (name = g_dir_read_name(processes))) {
        int pid = (int)g_ascii_strtoll(name, NULL, 10);
        if (pid > 0 && has_port(pid, path))
            return pid;
    }
    return 0;
}

/* Signals stay blocked, so that the socket is removed after one too. */
static bool sleep_unless_ended(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    return sigtimedwait(&signals, NULL, &(struct timespec){0, ROUND_MS * PAV_MILLISECOND}) < 0;
}

/* Runtimes that are running already connect again and again; to resume those does nothing. */
static bool resume_callers(int listener)
{
    int callers[MOST_PER_ROUND];
    size_t count = 0;
    while (count < MOST_PER_ROUND && (callers[count] = accept(listener, NULL, NULL)) >= 0)
        count++;
    for (size_t i = 0; i < count; i++)
        ipc_resume(callers[i]);
    bool goes_on = sleep_unless_ended();
    for (size_t i = 0; i < count; i++)
        close(callers[i]);
    return goes_on;
}

static void serve(int listener, const char *path)
{
    /* A process in the middle of exec shows no environment, so one vain search proves nothing. */
    int heir = 0;
    for (int vain_searches = 0; vain_searches < 2;) {
        if (!heir || !has_port(heir, path))
            heir = find_heir(path);
        vain_searches = heir ? 0 : vain_searches + 1;
        for (int round = 0; round < (heir ? ROUNDS_PER_CHECK : 1); round++)
            if (!resume_callers(listener))
                return;
    }
}

/* It must hold nothing of pavcore's open, nor share its terminal's signals. */
static void detach(int keep_a, int keep_b)
{
    int low = MIN(keep_a, keep_b);
    int high = MAX(keep_a, keep_b);
    for (int fd = 0; fd < high; fd++)
        if (fd != low)
            close(fd);
    closefrom(high + 1);
    setsid();
    prctl(PR_SET_NAME, "pavcore-standin");
}

int standin_start(int listener, const char *folder, const char *path)
{
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return -1;
    pid_t pid = fork();
    if (pid == 0) {
        detach(listener, lifeline[0]);
        while (poll(&(struct pollfd){lifeline[0], POLLIN}, 1, -1) < 0)
            continue;
        serve(listener, path);
        unlink(path);
        rmdir(folder);
        _exit(0);
    }
    close(lifeline[0]);
    if (pid > 0)
        return lifeline[1];
    close(lifeline[1]);
    return -1;
}
