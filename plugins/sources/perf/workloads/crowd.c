/* Threads and processes that each call `mark`, and through it getppid, a known number of times.
 * Except with `marks`, it prints "ready" and begins when its input ends.
 *
 *   marks N       N calls, at once
 *   waits N       N calls
 *   family        it, a child and a grandchild make 1, 10 and 100 calls
 *   threads N     N threads make a call each, and so do the runners of relays, which start their
 *                 successors and exit without a pause. It prints "marks TOTAL"
 *   late-fork N   the last of N threads forks a child, which prints "forked", and makes calls until
 *                 the file `stop` exists */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N_RELAYS = 4, RUNNERS_AFTER_START = 400, STACK_SIZE = 256 * 1024 };

static atomic_long n_marks, n_runners, n_alive;
static atomic_bool has_begun;
static pthread_barrier_t gate;

__attribute__((noinline, used)) static void mark(void)
{
    syscall(SYS_getppid);
    n_marks++;
}

static void make_marks(long count)
{
    for (long i = 0; i < count; i++)
        mark();
}

static void await_end_of_input(void)
{
    while (read(STDIN_FILENO, &(char){0}, 1) > 0)
        continue;
}

static void say_ready_and_wait(void)
{
    puts("ready");
    await_end_of_input();
}

static void start_thread(void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    n_alive++;
    if (pthread_create(&(pthread_t){0}, &attributes, body, argument) != 0)
        abort();
}

static void *run_relay(void *unused)
{
    bool counts = has_begun;
    if (counts)
        mark();
    usleep(500);
    if (!counts || n_runners++ < RUNNERS_AFTER_START)
        start_thread(run_relay, NULL);
    n_alive--;
    return unused;
}

static void fork_marker(void)
{
    if (fork() == 0) {
        puts("forked");
        for (; access("stop", F_OK) != 0; usleep(1000))
            mark();
        _exit(0);
    }
    wait(NULL);
}

static void await_stop(void)
{
    while (access("stop", F_OK) != 0)
        usleep(200000);
}

static void *act_at_gate(void *action)
{
    pthread_barrier_wait(&gate);
    ((void (*)(void))action)();
    n_alive--;
    return NULL;
}

static void run_threads(long count, void (*action)(void), void (*last_action)(void), int n_relays)
{
    pthread_barrier_init(&gate, NULL, count + 1);
    for (long i = 1; i <= count; i++)
        start_thread(act_at_gate, (void *)(i < count ? action : last_action));
    for (int i = 0; i < n_relays; i++)
        start_thread(run_relay, NULL);
    say_ready_and_wait();
    has_begun = true;
    pthread_barrier_wait(&gate);
    while (n_alive > 0)
        usleep(1000);
    printf("marks %ld\n", (long)n_marks);
}

static void run_family(void)
{
    long count = 1;
    while (count < 100 && fork() == 0)
        count *= 10;
    if (count == 100)
        puts("ready");
    await_end_of_input();
    make_marks(count);
    wait(NULL);
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    const char *mode = argc > 1 ? argv[1] : "";
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "waits") == 0)
        say_ready_and_wait();
    if (strcmp(mode, "marks") == 0 || strcmp(mode, "waits") == 0)
        make_marks(count);
    else if (strcmp(mode, "family") == 0)
        run_family();
    else if (strcmp(mode, "threads") == 0)
        run_threads(count, mark, mark, N_RELAYS);
    else if (strcmp(mode, "late-fork") == 0)
        run_threads(count, await_stop, fork_marker, 0);
    else
        return 2;
    return 0;
}
