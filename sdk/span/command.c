/* pavcore-span MESSAGE [KEY=VALUE...] -- COMMAND...: a span around a step of a script. */
#include "internal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

static const char WIDEST_STATUS[] = "255";
static const char USAGE[] =
    "Usage: pavcore-span MESSAGE [KEY=VALUE...] -- COMMAND...\n\n"
    "Runs the command, and exits as it does. If " PAV_SPANS_VARIABLE
    " names a file, the command is\n"
    "timed as a step called MESSAGE, with the steps inside it as its children.\n";

static int cannot_run(const char *program, int problem)
{
    errno = problem;
    pav_span_complain(program, "run it", NULL);
    return problem == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Outlives the command whatever ends it, so that the span is written. Returns as wait does. */
static int run(char **command)
{
    static const int handled[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t signals, original;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof handled / sizeof handled[0]; i++)
        sigaddset(&signals, handled[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &original);

    pid_t pid = fork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, &original, NULL);
        execvp(command[0], command);
        _exit(cannot_run(command[0], errno));
    }
    if (pid < 0)
        return W_EXITCODE(cannot_run(command[0], errno), 0);
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        siginfo_t received;
        /* What comes from the terminal has reached the command too. */
        if (sigwaitinfo(&signals, &received) > 0 && received.si_signo != SIGCHLD &&
            received.si_code != SI_KERNEL)
            kill(pid, received.si_signo);
    }
    return status;
}

/* A shell gives up its script on Ctrl-C only if the step has died of the signal. */
static void die_of(int number)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    prctl(PR_SET_DUMPABLE, 0); /* The command's core is the one to keep. */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    raise(number);
    _exit(EXIT_SIGNALLED + number);
}

/* Splits the extras in place. Returns the command, or NULL. Words that start with "--" are kept
 * for options. */
static char **read_arguments(char **argv, const char **texts, size_t *count)
{
    if (!*argv || !**argv || strncmp(*argv, "--", 2) == 0)
        return NULL;
    texts[(*count)++] = *argv++;
    for (char *equals; *argv && (equals = strchr(*argv, '=')) && equals > *argv; argv++) {
        *equals = '\0';
        texts[(*count)++] = *argv;
        texts[(*count)++] = equals + 1;
    }
    return *argv && strcmp(*argv, "--") == 0 && argv[1] ? argv + 1 : NULL;
}

/* A span cannot grow, so it starts with room for an exit status in its last extra. */
static void set_exit_status(struct pav_span *span, size_t count, int status)
{
    if (!span || span->n_texts != count)
        return;
    if (status == 0) {
        span->n_texts -= 2;
        return;
    }
    char *text = span->texts;
    for (size_t i = 1; i < count; i++)
        text += strlen(text) + 1;
    uint8_t code = WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
    snprintf(text, sizeof WIDEST_STATUS, "%u", code);
}

/* Without a step it leaves by _exit, since an empty dump would replace a good one. */
int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--help") == 0) {
        fputs(USAGE, stdout);
        _exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    const char **texts = calloc(2 * (size_t)argc + 5, sizeof *texts);
    size_t count = 0;
    char **command = texts && argc > 0 ? read_arguments(argv + 1, texts, &count) : NULL;
    if (!command) {
        fputs(USAGE, stderr);
        _exit(EXIT_USAGE);
    }
    if (!pav_spans_are_on()) {
        execvp(command[0], command);
        _exit(cannot_run(command[0], errno));
    }
    pav_spans_join_siblings();
    char pid[sizeof "-2147483648"];
    snprintf(pid, sizeof pid, "%d", getpid());
    /* A pid means something only to a pavcore that watches the run. */
    if (getenv("PAVCORE_SPANS_PIDS")) {
        texts[count++] = "pavcore_pid";
        texts[count++] = pid;
    }
    texts[count++] = "exit_status";
    texts[count++] = WIDEST_STATUS;
    struct pav_span *span = pav_span_open_(texts, count);
    free(texts);
    int status = run(command);
    pav_span_end(span);
    set_exit_status(span, count, status);
    if (WIFSIGNALED(status)) {
        pav_spans_finish();
        die_of(WTERMSIG(status));
    }
    return WEXITSTATUS(status);
}
