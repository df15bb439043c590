/* The program that the examples in the docs watch. It does each thing that they ask about. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define PROBED __attribute__((noinline, used))

enum { N_REQUESTS = 400, SLOW_REQUEST = 390, BIG = 4 << 20, MS = 1000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *volatile kept;
static volatile int header_version;

PROBED static int open_table(const char *name)
{
    return open(name, O_RDONLY);
}

PROBED static int parse_header(int number)
{
    return header_version + SLOW_REQUEST - 1 - number;
}

struct request {
    long size;
    struct peer {
        const char *host;
    } * peer;
};

PROBED static void serve(const struct request *request)
{
    kept = (char *)request->peer->host;
}

static void read_slowly(void)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct itimerspec delay = {.it_value.tv_nsec = 300 * MS * MS};
    char ticks[8];
    if (timerfd_settime(timer, 0, &delay, NULL) != 0 || read(timer, ticks, sizeof ticks) < 0)
        abort();
}

static void *contend(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    return NULL;
}

PROBED static void handle_request(int number, int log)
{
    if (number == SLOW_REQUEST) {
        pthread_t other;
        pthread_mutex_lock(&lock);
        pthread_create(&other, NULL, contend, NULL);
        DTRACE_PROBE1(postgresql, query__start, "select 1");
        read_slowly();
        DTRACE_PROBE1(postgresql, query__done, "select 1");
        serve(&(struct request){BIG, &(struct peer){"db"}});
        pthread_mutex_unlock(&lock);
        pthread_join(other, NULL);
        kept = malloc(BIG);
        memset(kept, 1, BIG);
        header_version = open_table("tmp-absent") + parse_header(number) > 0;
    }
    if (write(log, kept ? kept : "ok", number == SLOW_REQUEST ? BIG : 2) < 0)
        abort();
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "--wait") == 0) {
        puts("ready");
        fflush(stdout);
        return getchar() != EOF;
    }
    int log = open("/dev/null", O_WRONLY);
    for (int number = 0; number < N_REQUESTS; number++)
        handle_request(number, log);
    fputs(getenv("PATH") ? "done\n" : "done, with no PATH\n", stderr);
    fsync(log);
    usleep(120 * MS);
    return system("true");
}
