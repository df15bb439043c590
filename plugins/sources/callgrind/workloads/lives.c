/* Calls step 1,000 times, and then lives on in one of several ways.
 * usage: lives [WAY]
 *   thread, fork, spawn, exec   1,000 more calls in a thread, a child or a new image
 *   serve                       says "ready", and waits for a signal
 *   kill                        dies of SIGKILL from a child */
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile unsigned sum;

__attribute__((noinline)) static void step(void)
{
    sum++;
}

static void *work(void *unused)
{
    for (int i = 0; i < 1000; i++)
        step();
    return unused;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    char *again[] = {argv[0], NULL};
    pthread_t thread;
    pid_t child;
    work(NULL);
    if (strcmp(way, "thread") == 0 && pthread_create(&thread, NULL, work, NULL) == 0)
        pthread_join(thread, NULL);
    if (strcmp(way, "fork") == 0 && fork() == 0)
        work(NULL);
    if (strcmp(way, "spawn") == 0)
        posix_spawn(&child, argv[0], NULL, NULL, again, environ);
    if (strcmp(way, "exec") == 0)
        execv(argv[0], again);
    if (strcmp(way, "kill") == 0 && fork() == 0)
        kill(getppid(), SIGKILL);
    if (strcmp(way, "serve") == 0 && puts("ready") >= 0 && fflush(stdout) == 0)
        pause();
    wait(NULL);
    return 0;
}
