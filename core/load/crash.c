#include "load/crash.h"

#include "base/allocator.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

static struct sigaction inherited_actions[NSIG];
static _Thread_local const struct plugin *blamed;

/* A thread that has overflowed its stack can report that only from another stack. */
static void provide_signal_stack(void)
{
    static _Thread_local bool provided;
    static _Thread_local char space[32 * 1024];
    if (provided)
        return;
    provided = true;
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && (current.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = space, .ss_size = sizeof space}, NULL);
}

const struct plugin *crash_blame(const struct plugin *plugin)
{
    provide_signal_stack();
    const struct plugin *previous = blamed;
    blamed = plugin;
    return previous;
}

static void report_crash(int number, siginfo_t *information, void *context)
{
    /* Straight after a failed allocation, this is how GLib and most other code give up. */
    if (errno == ENOMEM)
        allocator_give_up();
    if (blamed) {
        const char *cause = number == SIGBUS && information->si_code == BUS_ADRERR
                                ? ": a file was cut short while it was being read; run pavcore "
                                  "again once nothing writes to it\n"
                                : "\n";
        const char *parts[] = {
            "pavcore: error: the plugin ", blamed->name,         " (", blamed->path,
            ") crashed with SIG",          sigabbrev_np(number), cause};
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

void crash_prepare(void)
{
    struct sigaction crash = {.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++)
        sigaction(CRASHES[i], &crash, &inherited_actions[CRASHES[i]]);
}

void crash_quietly(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CRASHES); i++)
        signal(CRASHES[i], SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
}
