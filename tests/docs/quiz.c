/* The program that the lines of from-bpftrace.md are tried on. Its argument says what it does. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PROBED __attribute__((noinline, used))

enum { KIB = 1024, MIB = KIB * KIB, MS = 1000 };

static _Alignas(4096) char buffer[64 * KIB];
static void *volatile block;
static volatile int parsed;

static int check(long result)
{
    if (result < 0) {
        perror("quiz");
        exit(1);
    }
    return (int)result;
}

static void start_programs(void)
{
    for (int i = 0; i < 3; i++) {
        if (check(fork()) == 0)
            check(execl("/bin/true", "true", "--answer", "42", NULL));
        wait(NULL);
    }
}

static void make_calls(void)
{
    int zero = check(open("/dev/zero", O_RDONLY));
    open("absent.conf", O_RDONLY);
    prctl(PR_SET_NAME, "caller");
    for (int i = 0; i < 50; i++)
        check(read(zero, buffer, 100));
    for (int i = 0; i < 33; i++)
        syscall(SYS_getppid);
    _exit(0);
}

PROBED static void parse_header(void)
{
    parsed += 1;
}

PROBED static void parse_line(void)
{
    parsed += 2;
}

PROBED static void handle_request(void)
{
    parse_header();
    for (int i = 0; i < 4; i++)
        parse_line();
    usleep(2 * MS);
    parsed = 0;
}

static void serve(void)
{
    for (int i = 0; i < 20; i++)
        handle_request();
}

PROBED static void compute(void)
{
    for (struct timespec used = {0}; used.tv_sec == 0 && used.tv_nsec < 150 * MS * MS;) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
}

PROBED static void leak(void)
{
    block = malloc(1000);
}

PROBED static void borrow(void)
{
    block = malloc(64);
    free(block);
    block = NULL;
}

static void allocate(void)
{
    /* Each is called from one place, as the compiler cannot unroll these. */
    for (volatile int i = 0; i < 40; i++)
        borrow();
    for (volatile int i = 0; i < 7; i++)
        leak();
}

/* Of the 16 reads, the 4 that bypass the page cache are the only ones to reach the disk. */
static void use_files(void)
{
    int direct = check(open("table.db", O_RDWR | O_CREAT | O_DIRECT, 0600));
    int cached = check(open("cached.db", O_RDWR | O_CREAT, 0600));
    check(write(cached, buffer, sizeof buffer));
    for (int i = 0; i < 8; i++)
        check(write(direct, buffer, sizeof buffer));
    for (int i = 0; i < 16; i++)
        check(pread(i < 4 ? direct : cached, buffer, sizeof buffer, 0));
    usleep(100 * MS); /* An older kernel leaves the files' names to be looked up. */
}

static void read_slowly(void)
{
    enum { SIZE = 96 * MIB };
    int fd = check(open("large.db", O_RDWR | O_CREAT, 0600));
    check(ftruncate(fd, SIZE));
    block = malloc(SIZE);
    check(read(fd, block, SIZE));
    usleep(100 * MS);
}

static void talk(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int listener = check(socket(AF_INET, SOCK_STREAM, 0));
    int client = check(socket(AF_INET, SOCK_STREAM, 0));
    check(bind(listener, (struct sockaddr *)&address, sizeof address));
    check(listen(listener, 1));
    check(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    check(connect(client, (struct sockaddr *)&address, sizeof address));
    int server = check(accept(listener, NULL, NULL));
    check(write(client, buffer, 123));
    check(read(server, buffer, 123));
    check(write(server, buffer, 456));
    check(read(client, buffer, 456));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"programs", start_programs}, {"calls", make_calls}, {"requests", serve},
                 {"compute", compute},         {"memory", allocate},  {"files", use_files},
                 {"slow-file", read_slowly},   {"talk", talk}};
    for (size_t i = 0; argc > 1 && i < sizeof parts / sizeof *parts; i++) {
        if (strcmp(argv[1], parts[i].name) == 0) {
            parts[i].run();
            return 0;
        }
    }
    return 2;
}
