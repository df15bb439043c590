#include "run/signals.h"

#include "instance.h"
#include "message.h"
#include "run/command.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/uio.h>
#include <unistd.h>

static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
static const int IGNORED[] = {SIGPIPE, SIGXFSZ};

static struct sigaction inherited_actions[NSIG];
static sigset_t inherited_mask;
static _Thread_local const struct plugin *blamed;
static atomic_uint hangups;
static atomic_bool interrupted;
static atomic_bool leaving;

const struct plugin *signals_blame(const struct plugin *plugin)
{
    const struct plugin *previous = blamed;
    blamed = plugin;
    return previous;
}

static void report_crash(int number, siginfo_t *information, void *context)
{
    if (blamed) {
        const char *parts[] = {
            "pavcore: error: the plugin ", blamed->name,         " (", blamed->path,
            ") crashed with SIG",          sigabbrev_np(number), "\n"};
        struct iovec pieces[G_N_ELEMENTS(parts)];
        for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
            pieces[i] = (struct iovec){(void *)parts[i], strlen(parts[i])};
        (void)!writev(STDERR_FILENO, pieces, G_N_ELEMENTS(pieces));
    }
    /* A fault happens again on return, for whoever handled it before: a core dump, say. */
    sigaction(number, &inherited_actions[number], NULL);
    if (information->si_code <= 0)
        raise(number);
}

void signals_prepare(void)
{
    struct sigaction crash = {.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++)
        sigaction(CRASHES[i], &crash, &inherited_actions[CRASHES[i]]);
    for (size_t i = 0; i < G_N_ELEMENTS(IGNORED); i++)
        sigaction(IGNORED[i], &(struct sigaction){.sa_handler = SIG_IGN},
                  &inherited_actions[IGNORED[i]]);
    /* If it were ignored, there would be no exit status to wait for. */
    signal(SIGCHLD, SIG_DFL);
}

static sigset_t watched_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGHUP);
    return set;
}

void signals_block(void)
{
    sigset_t set = watched_signals();
    sigaddset(&set, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &set, &inherited_mask);
}

void signals_restore(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(IGNORED); i++)
        sigaction(IGNORED[i], &inherited_actions[IGNORED[i]], NULL);
    pthread_sigmask(SIG_SETMASK, &inherited_mask, NULL);
}

void signals_die_quietly(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++)
        signal(CRASHES[i], SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
}

int signals_open_child_events(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void *watch(void *graph)
{
    /* timeout(1) and systemd signal both the process and its group, so a quick repeat is an echo.
     */
    const int64_t echo = PAV_SECOND;
    sigset_t set = watched_signals();
    bool had_terminal = isatty(STDERR_FILENO);
    int64_t first_time = 0;
    for (int number; sigwait(&set, &number) == 0 && !leaving;) {
        if (number == SIGHUP && had_terminal == isatty(STDERR_FILENO)) {
            hangups++;
        } else if (!atomic_exchange(&interrupted, true)) {
            first_time = pav_now();
            graph_stop(graph, number == SIGINT ? "interrupted" : "told to terminate");
        } else if (pav_now() - first_time > echo) {
            say(PAV_LOG_ERROR, "interrupted again; leaving without finishing the actions");
            command_signal_all(SIGKILL);
            _exit(EXIT_FAILED);
        }
    }
    return NULL;
}

pthread_t signals_watch(struct graph *graph)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, watch, graph) != 0)
        g_error("cannot start a thread");
    return thread;
}

void signals_unwatch(pthread_t thread)
{
    leaving = true;
    pthread_kill(thread, SIGHUP);
    pthread_join(thread, NULL);
}

unsigned signals_hangups(void)
{
    return hangups;
}

bool signals_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    return interrupted || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}
