/* A server in miniature: a worker calls work() while its relatives come and go on the same CPU.
 * Usage: family MODE [wait]. With `wait` it prints "ready", and starts on a line of input. */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLS = 300, RELATIVES = 30, SETTLING_US = 200000 };

__attribute__((noinline)) void work(int n);

void work(int n)
{
    __asm__ volatile("" ::"r"(n));
    sched_yield();
}

static void *do_work(void *unused)
{
    for (int i = 0; i < CALLS; i++)
        work(i);
    return NULL;
}

static void *idle(void *unused)
{
    for (int i = 0; i < 3; i++)
        sched_yield();
    return NULL;
}

static void start_relative(const char *mode)
{
    pthread_t thread;
    if (strcmp(mode, "threads") == 0) {
        pthread_create(&thread, NULL, idle, NULL);
        pthread_join(thread, NULL);
        return;
    }
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    bool execs = strcmp(mode, "vfork") == 0 || strcmp(mode, "exec") == 0;
    pid_t pid = strcmp(mode, "vfork") == 0 ? vfork() : fork();
    if (pid == 0 && execs)
        execl("/proc/thread-self/exe", "family", "idle", NULL);
    if (pid == 0) {
        idle(NULL);
        _exit(0);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork) */
    waitpid(pid, NULL, 0);
}

static void serve(const char *mode)
{
    pid_t worker = fork();
    if (worker == 0) {
        if (strcmp(mode, "exec") == 0)
            execl("/proc/thread-self/exe", "family", "work", NULL);
        do_work(NULL);
        _exit(0);
    }
    for (int i = 0; i < RELATIVES; i++)
        start_relative(mode);
    waitpid(worker, NULL, 0);
}

static void stay_on_one_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

static void await_input(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

static void *work_as_orphan(void *leader)
{
    pthread_join(*(pthread_t *)leader, NULL);
    await_input();
    do_work(NULL);
    exit(0);
}

/* The mode says how the relatives are made. It runs once itself, and once in a child. */
int main(int argc, char **argv)
{
    static pthread_t leader, thread;
    const char *mode = argc > 1 ? argv[1] : "fork";
    if (strcmp(mode, "idle") == 0 || strcmp(mode, "work") == 0)
        return (*mode == 'i' ? idle : do_work)(NULL) != NULL;
    if (strcmp(mode, "orphan") == 0) {
        leader = pthread_self();
        pthread_create(&thread, NULL, work_as_orphan, &leader);
        pthread_exit(NULL);
    }
    if (argc > 2)
        await_input();
    stay_on_one_cpu();
    serve(mode);
    if (fork() == 0) {
        /* Before Linux 6.12, pavcore has to see a process before it forks. */
        if (strcmp(mode, "hasty") != 0)
            usleep(SETTLING_US);
        serve(mode);
        _exit(0);
    }
    return wait(NULL) < 0;
}
