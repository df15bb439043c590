/* Makes system calls and function calls whose arguments are the same in every run. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* The compiler neither inlines nor specialises a weak function. */
#define KEPT __attribute__((weak))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { NO_FILE = 900 };

long weigh(long offset, unsigned whence, const char *name);
void rest(long milliseconds);
void *gather(void *unused);

static uint64_t state = 1;

static uint64_t choose(uint64_t count)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 33) % count;
}

static long choose_offset(void)
{
    static const long edges[] = {0,           1,         -1,        7,        255,
                                 256,         INT32_MAX, INT32_MIN, 1L << 32, 1L << 40,
                                 -(1L << 40), 1L << 53,  INT64_MAX, INT64_MIN};
    uint64_t kind = choose(10);
    if (kind == 0)
        return edges[choose(COUNT(edges))];
    return kind < 5 ? (long)choose(40) - 10 : (long)choose(1U << choose(24));
}

KEPT long weigh(long offset, unsigned whence, const char *name)
{
    return offset % 1000 * (long)whence - (long)strlen(name);
}

KEPT void rest(long milliseconds)
{
    if (milliseconds > 0)
        nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
    __asm__ volatile("");
}

static void seek(long offset)
{
    syscall(SYS_lseek, NO_FILE, offset, SEEK_SET);
}

static void *mix_in_thread(void *comm)
{
    static char names[][80] = {
        "",      "a",
        "ab",    "abc",
        "b",     "log/a",
        "log/b", "a name that is too long to be kept in a key of the kernel, so it comes as a row"};
    int fd = memfd_create("mixer", 0);
    for (int i = 0; i < 700; i++) {
        if (i % 350 == 0)
            prctl(PR_SET_NAME, i ? "renamed" : comm);
        long offset = choose_offset();
        unsigned whence = choose(5) ? SEEK_SET : (unsigned)choose(3) * 0x7fffffff;
        const char *name = names[choose(COUNT(names))];
        syscall(SYS_lseek, choose(4) ? fd : NO_FILE, offset, whence);
        syscall(SYS_faccessat, (int)choose(3) - 101, name, choose(4));
        if (i % 2)
            weigh(offset, whence, name);
    }
    close(fd);
    return NULL;
}

static void in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, argument) || pthread_join(thread, NULL))
        abort();
}

static void mix(long unused)
{
    in_thread(mix_in_thread, "worker-1");
    in_thread(mix_in_thread, "worker-2");
    mix_in_thread("main");
}

/* Each offset below `count` twice, and 5 once more. */
static void spread(long count)
{
    for (long i = 0; i < 2 * count; i++)
        seek(i / 2);
    seek(5);
}

static void weigh_often(long count)
{
    for (long i = 0; i < count; i++)
        weigh(i, 1, "");
}

static void pace(long count)
{
    for (long i = 0; i < count; i++) {
        seek(i);
        rest(i % 500 == 0);
    }
}

static void dawdle(long count)
{
    for (long i = 0; i < count; i++)
        rest(i == count / 2 ? 300 : 0);
}

static void *seek_once(void *unused)
{
    seek(1);
    return NULL;
}

static void churn(long count)
{
    for (long i = 0; i < count; i++)
        in_thread(seek_once, NULL);
}

static pthread_barrier_t all_inside;

KEPT void *gather(void *unused)
{
    pthread_barrier_wait(&all_inside);
    return NULL;
}

static void crowd(long count)
{
    pthread_t threads[64];
    pthread_barrier_init(&all_inside, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, gather, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* A copy in a page that this process has not touched. */
static void *untouched(const void *bytes, size_t size)
{
    int fd = memfd_create("untouched", 0);
    if (write(fd, bytes, size) < 0)
        abort();
    return mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
}

static void point(long unused)
{
    char path[3001] = {0};
    memset(path, 'p', sizeof path - 1);
    syscall(SYS_openat, AT_FDCWD, untouched("absent", sizeof "absent"), O_RDONLY | O_NOCTTY);
    syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_NOCTTY);
    syscall(SYS_openat, AT_FDCWD, NULL, O_RDONLY | O_NOCTTY);
    syscall(SYS_openat, AT_FDCWD, 8, O_RDONLY | O_NOCTTY);
    weigh(0, 0, untouched("literal", sizeof "literal"));
    syscall(SYS_write, NO_FILE, strcpy(path, "secret words"), 6);
    nanosleep(untouched(&(struct timespec){.tv_nsec = 1234}, sizeof(struct timespec)), NULL);

    struct sockaddr_in inet = {AF_INET, htons(4321), {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un local = {AF_UNIX, "no.socket"};
    syscall(SYS_connect, NO_FILE, &inet, sizeof inet);
    syscall(SYS_connect, NO_FILE, &local, sizeof local);
    execv(untouched("/bin/true", sizeof "/bin/true"), (char *[]){"true", NULL});
}

static void wait_for_fifo(long unused)
{
    syscall(SYS_openat, AT_FDCWD, untouched("fifo", sizeof "fifo"), O_RDONLY | O_NOCTTY);
}

static void idle(long unused)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(long count);
    } modes[] = {{"mix", mix},     {"spread", spread},    {"pace", pace},   {"dawdle", dawdle},
                 {"churn", churn}, {"crowd", crowd},      {"point", point}, {"fifo", wait_for_fifo},
                 {"idle", idle},   {"weigh", weigh_often}};
    for (size_t i = 0; argc > 1 && i < COUNT(modes); i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
            return 0;
        }
    }
    return 2;
}
