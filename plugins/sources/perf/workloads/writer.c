/* Makes system calls in the patterns that the tests of perf, perf-data and latency watch.
 *
 *   large            1,000 small writes, then one of 128 KiB from flush_log
 *   writes N         N writes from write_many, of 1, 2, 3... bytes
 *   family           one large write each from a thread, a child, and a child after exec
 *   reads FAST SLOW  reads from read_fast, and among them some from read_slowly that time out
 *   busy FAST SLOW   likewise, but read_much keeps the kernel computing instead
 *   open PATH        opens PATH, and a file that does not exist
 *   faults N         touches N fresh pages from touch_pages
 *   recurse N        calls descend(N), which calls descend(N - 1), down to 0
 *   threads N        starts N threads, and prints "ready". After a line of input, they, a new
 *                    thread and a new child make one large write each, and it prints "done"
 *   flood N          prints "ready", makes N writes after a line of input, and prints "done"
 * The last two run until their input ends. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline, used)) static

enum { LARGE = 128 * 1024, HUGE = 64 * 1024 * 1024 };

static char data[LARGE];
static int sink;
static pthread_barrier_t barrier;

static void check(int succeeded)
{
    if (!succeeded) {
        perror("writer");
        exit(1);
    }
}

VISIBLE void flush_log(void)
{
    check(write(sink, data, LARGE) == LARGE);
}

VISIBLE void handle_request(void)
{
    flush_log();
    check(sink >= 0);
}

VISIBLE void write_many(long count)
{
    for (long i = 0; i < count; i++)
        check(write(sink, data, i % 60000 + 1) > 0);
}

VISIBLE void *run_thread(void *waits)
{
    if (waits)
        pthread_barrier_wait(&barrier);
    flush_log();
    return NULL;
}

VISIBLE void start_thread_and_child(void)
{
    pthread_t thread;
    check(pthread_create(&thread, NULL, run_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
    if (fork() == 0) {
        flush_log();
        _exit(0);
    }
    check(wait(NULL) > 0);
}

static void run_family(void)
{
    start_thread_and_child();
    if (fork() == 0)
        check(execl("/proc/self/exe", "writer", "large", NULL) == 0);
    check(wait(NULL) > 0);
}

VISIBLE void read_fast(int zero)
{
    check(read(zero, data, 1) == 1);
}

/* The kernel's timeout starts within the call, so no delay before it can make the call fast. */
VISIBLE void read_slowly(int silent)
{
    check(read(silent, data, 8) < 0);
}

VISIBLE void read_much(int zero)
{
    void *memory = mmap(NULL, HUGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(read(zero, memory, HUGE) > 0 && munmap(memory, HUGE) == 0);
}

static void mix_reads(long n_fast, long n_slow, int blocks)
{
    int zero = open("/dev/zero", O_RDONLY);
    int pair[2];
    struct timeval timeout = {.tv_usec = 10000};
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 &&
          setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    for (long slow = 0; slow < n_slow; slow++) {
        for (long fast = 0; fast < n_fast / n_slow; fast++)
            read_fast(zero);
        if (blocks)
            read_slowly(pair[0]);
        else
            read_much(zero);
    }
}

VISIBLE void touch_pages(long count)
{
    long page = sysconf(_SC_PAGESIZE);
    volatile char *pages = mmap(NULL, count * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)pages, count * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        pages[i * page] = 1;
}

VISIBLE long descend(long depth)
{
    long below = depth > 0 ? descend(depth - 1) : 0;
    usleep(1000);
    return below + depth;
}

static void say_and_wait(const char *word)
{
    check(puts(word) >= 0 && fflush(stdout) == 0);
    for (int letter = 0; letter != EOF && letter != '\n';)
        letter = getchar();
}

static void run_threads(long count)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    pthread_barrier_init(&barrier, NULL, count + 1);
    for (long i = 0; i < count; i++)
        check(pthread_create(&threads[i], NULL, run_thread, &barrier) == 0);
    say_and_wait("ready");
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    start_thread_and_child();
    say_and_wait("done");
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long first = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    long second = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    sink = open("/dev/null", O_WRONLY);
    strcpy(data, "a secret");

    if (strcmp(mode, "large") == 0) {
        write_many(1000);
        handle_request();
    } else if (strcmp(mode, "writes") == 0) {
        write_many(first);
    } else if (strcmp(mode, "family") == 0) {
        run_family();
    } else if (strcmp(mode, "reads") == 0 || strcmp(mode, "busy") == 0) {
        mix_reads(first, second, *mode == 'r');
    } else if (strcmp(mode, "open") == 0 && argc > 2) {
        check(open(argv[2], O_RDONLY) >= 0 && open("/no/such/file", O_RDONLY) < 0);
    } else if (strcmp(mode, "faults") == 0) {
        touch_pages(first);
    } else if (strcmp(mode, "threads") == 0) {
        run_threads(first);
    } else if (strcmp(mode, "flood") == 0) {
        say_and_wait("ready");
        write_many(first);
        say_and_wait("done");
    } else if (strcmp(mode, "recurse") == 0) {
        descend(first);
    } else {
        return 2;
    }
    return 0;
}
