/* Threads and processes that act on one another, for the tests of events that name a task.
 *
 *   spin          computes for 200 ms, and prints the nanoseconds that it has had
 *   fork          starts a child that exits at once, and prints its pid
 *   rally N       prints "ready". After a line of input, two threads wake each other N times each,
 *                 and call getppid as often. It prints "done", and runs until its input ends */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int pipes[2][2];
static long n_turns;

static void spin(void)
{
    struct timespec start, used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    while (used.tv_sec == 0 && used.tv_nsec < 200000000) {
        for (volatile int i = 0; i < 2000000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    printf("%lld %lld\n", used.tv_sec * 1000000000LL + used.tv_nsec,
           start.tv_sec * 1000000000LL + start.tv_nsec);
}

static void start_child(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    printf("%d\n", (int)waitpid(child, NULL, 0));
}

/* The pause lets the other thread fall asleep, so that there is somebody to wake. */
static void serve(int to)
{
    usleep(1000);
    if (write(pipes[to][1], "x", 1) != 1)
        exit(1);
    syscall(SYS_getppid);
}

static void receive(int own)
{
    char ball;
    if (read(pipes[own][0], &ball, 1) != 1)
        exit(1);
}

static void *answer(void *unused)
{
    for (long turn = 0; turn < n_turns; turn++) {
        receive(1);
        serve(0);
    }
    return unused;
}

static void say_and_wait(const char *word)
{
    puts(word);
    fflush(stdout);
    for (int letter = 0; letter != EOF && letter != '\n';)
        letter = getchar();
}

static void rally(void)
{
    pthread_t partner;
    if (pipe(pipes[0]) || pipe(pipes[1]) || pthread_create(&partner, NULL, answer, NULL))
        exit(1);
    say_and_wait("ready");
    for (long turn = 0; turn < n_turns; turn++) {
        serve(1);
        receive(0);
    }
    pthread_join(partner, NULL);
    say_and_wait("done");
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    n_turns = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "spin") == 0)
        spin();
    else if (strcmp(mode, "fork") == 0)
        start_child();
    else if (strcmp(mode, "rally") == 0)
        rally();
    else
        return 2;
    return 0;
}
