/* Something to profile. Each argument is a step:
 *   first=MS, second=MS  spin for that much CPU time, in first_phase() or second_phase()
 *   level=N              write N into the file "level", for a metric to read
 *   sleep=MS, syscalls=MS, migrate=MS, touch=MB
 *   pool=N               run N threads that spin and sleep, and wait for them
 *   odd=MS               spin in a thread whose name looks like markup
 *   child=MS             spin in a child process
 *   idle=1               leave a thread asleep for good
 *   ready=1              print "ready", and wait for the end of standard input */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

static volatile unsigned long sink;

static long cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    for (long end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;)
        for (int i = 0; i < 100000; i++)
            sink++;
}

STEP first_phase(long milliseconds)
{
    spin(milliseconds);
}

STEP second_phase(long milliseconds)
{
    spin(milliseconds);
    sink++; /* Or the compiler would fold the two phases into one. */
}

STEP set_level(long level)
{
    FILE *file = fopen("level.new", "w");
    if (!file || fprintf(file, "%ld\n", level) < 0 || fclose(file) || rename("level.new", "level"))
        exit(EXIT_FAILURE);
}

STEP take_a_nap(long milliseconds)
{
    usleep(milliseconds * 1000);
    sink++; /* No tail call, here and below. */
}

STEP make_syscalls(long milliseconds)
{
    static char buffer[1 << 20];
    FILE *zero = fopen("/dev/zero", "r");
    for (long end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;)
        sink += fread(buffer, sizeof buffer, 1, zero);
    fclose(zero);
}

STEP migrate(long milliseconds)
{
    for (long i = 0; i < milliseconds; i += 3) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(i / 3 % sysconf(_SC_NPROCESSORS_ONLN), &one);
        sched_setaffinity(0, sizeof one, &one);
        spin(3);
    }
}

STEP touch_pages(long megabytes)
{
    size_t size = (size_t)megabytes << 20;
    char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < size; i += 4096)
        memory[i] = 1;
    munmap(memory, size);
}

static void *work(void *number)
{
    char name[32];
    snprintf(name, sizeof name, "worker-%ld", (long)number);
    pthread_setname_np(pthread_self(), name);
    spin(60);
    take_a_nap(60);
    return NULL;
}

STEP run_pool(long size)
{
    pthread_t threads[64];
    for (long i = 0; i < size; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (long i = 0; i < size; i++)
        pthread_join(threads[i], NULL);
}

static void *be_odd(void *milliseconds)
{
    pthread_setname_np(pthread_self(), "a;b </script>");
    spin((long)milliseconds);
    return NULL;
}

STEP run_odd(long milliseconds)
{
    pthread_t thread;
    pthread_create(&thread, NULL, be_odd, (void *)milliseconds);
    pthread_join(thread, NULL);
}

STEP run_child(long milliseconds)
{
    if (fork() == 0) {
        pthread_setname_np(pthread_self(), "child");
        spin(milliseconds);
        _exit(0);
    }
    sink += wait(NULL);
}

static void *idle(void *unused)
{
    pause();
    return NULL;
}

STEP leave_idle(long unused)
{
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    pthread_setname_np(thread, "idle");
    take_a_nap(50);
}

STEP get_ready(long unused)
{
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        sink++;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long amount);
    } steps[] = {
        {"first=", first_phase}, {"second=", second_phase},    {"level=", set_level},
        {"sleep=", take_a_nap},  {"syscalls=", make_syscalls}, {"migrate=", migrate},
        {"touch=", touch_pages}, {"pool=", run_pool},          {"odd=", run_odd},
        {"child=", run_child},   {"idle=", leave_idle},        {"ready=", get_ready},
    };
    for (int i = 1; i < argc; i++)
        for (size_t s = 0; s < sizeof steps / sizeof *steps; s++)
            if (strncmp(argv[i], steps[s].name, strlen(steps[s].name)) == 0)
                steps[s].run(strtol(argv[i] + strlen(steps[s].name), NULL, 10));
    return 0;
}
