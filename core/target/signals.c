#include "target/signals.h"

#include "base/allocator.h"
#include "base/message.h"
#include "target/command.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const int IGNORED[] = {SIGPIPE, SIGXFSZ};

static struct sigaction inherited_actions[NSIG];
static sigset_t inherited_mask;
static atomic_bool interrupted;
static atomic_bool terminated;
static atomic_bool leaving;

void signals_prepare(void)
{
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

int signals_open_child_events(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void *watch(void *pointer)
{
    const struct signal_listener *listener = pointer;
    /* timeout(1) and systemd signal the process and its group, so a quick repeat is an echo. */
    const int64_t echo = PAV_SECOND;
    sigset_t set = watched_signals();
    bool had_terminal = isatty(STDERR_FILENO);
    int64_t first_time = 0;
    for (int number; sigwait(&set, &number) == 0 && !leaving;) {
        if (number == SIGTERM)
            terminated = true;
        if (number == SIGHUP && had_terminal == isatty(STDERR_FILENO)) {
            listener->hang_up(listener->context);
        } else if (!atomic_exchange(&interrupted, true)) {
            first_time = pav_now();
            listener->stop(listener->context,
                           number == SIGINT ? "interrupted" : "told to terminate");
        } else if (pav_now() - first_time > echo) {
            say(PAV_LOG_ERROR, "interrupted again; leaving without finishing the actions");
            command_signal_all(SIGKILL);
            _exit(EXIT_FAILED);
        }
    }
    return NULL;
}

pthread_t signals_watch(struct signal_listener *listener)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, watch, listener) != 0)
        allocator_give_up();
    return thread;
}

void signals_unwatch(pthread_t thread)
{
    leaving = true;
    pthread_kill(thread, SIGHUP);
    pthread_join(thread, NULL);
}

static bool is_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}

bool signals_interrupted(void)
{
    return interrupted || is_pending();
}

bool signals_urgent(void)
{
    return terminated || (leaving && is_pending());
}
