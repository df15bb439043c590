/* pavcore-span MESSAGE [KEY=VALUE...] -- COMMAND...: a span around a step of a script. */
#include "internal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

static const char USAGE[] =
    "Usage: pavcore-span MESSAGE [KEY=VALUE...] -- COMMAND...\n\n"
    "Runs the command, and exits as it does. If " PAV_SPANS_VARIABLE
    " names a file, the command is\n"
    "timed as a step called MESSAGE, with the steps inside it as its children.\n";

static int cannot_run(const char *program, int problem)
{
    fprintf(stderr, "pavcore-span: cannot run %s: %s\n", program, strerror(problem));
    return problem == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Outlives the command whatever ends it, so that the span is written. */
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
        return cannot_run(command[0], errno);
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        siginfo_t received;
        /* What comes from the terminal has reached the command too. */
        if (sigwaitinfo(&signals, &received) > 0 && received.si_signo != SIGCHLD &&
            received.si_code != SI_KERNEL)
            kill(pid, received.si_signo);
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}

/* Splits the extras in place. Returns the command, or NULL. */
static char **read_arguments(char **argv, const char **texts)
{
    if (!*argv || !**argv || strcmp(*argv, "--") == 0)
        return NULL;
    *texts++ = *argv++;
    for (char *equals; *argv && (equals = strchr(*argv, '=')) && equals > *argv; argv++) {
        *equals = '\0';
        *texts++ = *argv;
        *texts++ = equals + 1;
    }
    return *argv && strcmp(*argv, "--") == 0 && argv[1] ? argv + 1 : NULL;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--help") == 0) {
        fputs(USAGE, stdout);
        return EXIT_SUCCESS;
    }
    const char **texts = calloc(2 * (size_t)argc + 1, sizeof *texts);
    char **command = texts && argc > 0 ? read_arguments(argv + 1, texts) : NULL;
    if (!command) {
        fputs(USAGE, stderr);
        _exit(EXIT_USAGE); /* With no dump, which would replace a good one. */
    }
    if (!pav_spans_are_on()) {
        execvp(command[0], command);
        _exit(cannot_run(command[0], errno));
    }
    pav_spans_join_siblings();
    struct pav_span *span = pav_span_open_list(texts);
    free(texts);
    int status = run(command);
    pav_span_end(span);
    return status;
}
