/* stalls [+]CAUSE...: for each cause, serves quick requests (with a +, none) and then a slow one.
 * Of that it prints its own measurements: the cause, the nanoseconds, those on a CPU, and the tid
 * of the culprit. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, used))
#define MILLISECOND INT64_C(1000000)

enum { STALL_MS = 200, QUICK_REQUESTS = 50, N_HOGS = 3 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t is_ready, has_begun;
static atomic_bool is_over, has_job;
static atomic_int culprit;
static int ends[2], replies[2];

static void check(bool is_fine, const char *what)
{
    if (!is_fine) {
        perror(what);
        exit(1);
    }
}

/* A real-time one, or 0 for none. */
static void set_priority(int priority)
{
    check(sched_setscheduler(0, priority ? SCHED_FIFO : SCHED_OTHER,
                             &(struct sched_param){priority}) == 0,
          "sched_setscheduler");
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

/* A macro, so that the time is its user's. */
#define compute(duration)                                                                          \
    for (int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + (duration);                           \
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)                                               \
        for (volatile int i = 0; i < 20000; i++)                                                   \
    continue

/* A culprit takes its time only once the request has begun. */
__attribute__((always_inline)) static inline void dawdle(void)
{
    sem_post(&is_ready);
    sem_wait(&has_begun);
    usleep(STALL_MS * 1000);
}

/* ---- Culprits -------------------------------------------------------------------------------- */

FUNCTION static void compact(void)
{
    pthread_mutex_lock(&lock);
    dawdle();
    pthread_mutex_unlock(&lock);
}

FUNCTION static void submit_job(void)
{
    dawdle();
    pthread_mutex_lock(&lock);
    has_job = true;
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&condition);
}

FUNCTION static void send_reply(void)
{
    dawdle();
    check(write(ends[1], "", 1) == 1, "write");
}

FUNCTION static void rotate_log(void)
{
    flock(ends[1], LOCK_EX);
    dawdle();
    flock(ends[1], LOCK_UN);
}

FUNCTION static void answer_queries(void)
{
    sem_post(&is_ready);
    for (char byte; read(ends[0], &byte, 1) == 1 && byte;) {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        check(write(replies[1], &byte, 1) == 1, "write");
    }
}

static void *spin(void *unused)
{
    while (!is_over)
        continue;
    return unused;
}

FUNCTION static void crunch(void)
{
    pthread_t others[N_HOGS - 1];
    sem_post(&is_ready);
    sem_wait(&has_begun);
    for (int i = 0; i < N_HOGS - 1; i++)
        pthread_create(&others[i], NULL, spin, NULL);
    spin(NULL);
    for (int i = 0; i < N_HOGS - 1; i++)
        pthread_join(others[i], NULL);
}

FUNCTION static void mix_audio(void)
{
    set_priority(2);
    sem_post(&is_ready);
    sem_wait(&has_begun);
    compute(STALL_MS * MILLISECOND);
    is_over = true;
}

/* ---- Victims --------------------------------------------------------------------------------- */

FUNCTION static void open_table(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

FUNCTION static void rebuild_index(void)
{
    compute(STALL_MS / 2 * MILLISECOND);
}

FUNCTION static void open_and_rebuild(void)
{
    open_table();
    rebuild_index();
}

FUNCTION static void take_job(void)
{
    pthread_mutex_lock(&lock);
    while (!has_job)
        pthread_cond_wait(&condition, &lock);
    has_job = false;
    pthread_mutex_unlock(&lock);
}

FUNCTION static void read_reply(void)
{
    char byte;
    check(read(ends[0], &byte, 1) == 1, "read");
}

FUNCTION static void append_to_log(void)
{
    flock(ends[0], LOCK_EX);
}

FUNCTION static void back_off(void)
{
    usleep(STALL_MS * 1000);
}

FUNCTION static void run_helper(void)
{
    pid_t child = fork();
    if (child == 0) {
        usleep(STALL_MS * 1000);
        _exit(0);
    }
    culprit = child;
    waitpid(child, NULL, 0);
}

FUNCTION static void flush_journal(void)
{
    static char block[4096];
    for (int64_t end = read_clock(CLOCK_MONOTONIC) + STALL_MS * MILLISECOND;
         read_clock(CLOCK_MONOTONIC) < end;)
        check(write(ends[0], block, sizeof block) > 0 && fsync(ends[0]) == 0, "fsync");
}

/* It keeps the memory, as freeing it would take nearly as long as the faults. */
FUNCTION static void fill_cache(void)
{
    enum { SIZE = 16 << 20, PAGE = 4096 };
    for (int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + STALL_MS / 2 * MILLISECOND;
         read_clock(CLOCK_THREAD_CPUTIME_ID) < end;) {
        volatile char *cache = mmap(NULL, SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise((void *)cache, SIZE, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < SIZE; at += PAGE)
            cache[at] = 1;
    }
}

FUNCTION static void render_page(void)
{
    compute(STALL_MS / 4 * MILLISECOND);
}

FUNCTION static void draw_frame(void)
{
    spin(NULL);
}

/* Thousands of waits, each too short to be reported by itself. */
FUNCTION static void query_each_row(void)
{
    char byte = 1;
    for (int64_t end = read_clock(CLOCK_MONOTONIC) + STALL_MS * MILLISECOND;
         read_clock(CLOCK_MONOTONIC) < end;)
        check(write(ends[1], &byte, 1) == 1 && read(replies[0], &byte, 1) == 1, "query");
    check(write(ends[1], "", 1) == 1, "write");
}

FUNCTION static void look_up(void)
{
    compute(MILLISECOND / 4);
}

/* ---- Settings -------------------------------------------------------------------------------- */

static void open_pipes(void)
{
    check(pipe(ends) == 0 && pipe(replies) == 0, "pipe");
}

static void open_connection(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    check(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, (void *)&address, &size) == 0 &&
              connect(ends[0], (void *)&address, size) == 0,
          "connect");
    ends[1] = accept(listener, NULL, NULL);
    close(listener);
}

/* Not in /tmp, which may be in memory. */
static void open_file(void)
{
    char path[] = "/var/tmp/stalls-XXXXXX";
    ends[0] = mkstemp(path);
    ends[1] = open(path, O_RDWR);
    check(ends[0] >= 0 && ends[1] >= 0 && unlink(path) == 0, path);
}

static void keep_to_one_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    check(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "sched_setaffinity");
}

/* Then no other program comes between the victim and the culprit. */
static void take_one_cpu(void)
{
    keep_to_one_cpu();
    set_priority(1);
}

static const struct cause {
    const char *name;
    void (*victim)(void);
    void (*set_up)(void);
    void (*culprit)(void);
    const char *culprit_name;
} causes[] = {
    {"lock", open_table, NULL, compact, "compactor"},
    {"mixed", open_and_rebuild, NULL, compact, "compactor"},
    {"condition", take_job, NULL, submit_job, "scheduler"},
    {"pipe", read_reply, open_pipes, send_reply, "backend"},
    {"socket", read_reply, open_connection, send_reply, "backend"},
    {"file-lock", append_to_log, open_file, rotate_log, "rotator"},
    {"chatter", query_each_row, open_pipes, answer_queries, "backend"},
    {"hog", render_page, keep_to_one_cpu, crunch, "hog"},
    {"priority", draw_frame, take_one_cpu, mix_audio, "mixer"},
    {"disk", flush_journal, open_file},
    {"sleep", back_off},
    {"child", run_helper},
    {"compute", rebuild_index},
    {"faults", fill_cache},
};

FUNCTION static void handle_request(void (*work)(void))
{
    sem_post(&has_begun);
    work();
}

static void *run_culprit(void *argument)
{
    const struct cause *cause = argument;
    pthread_setname_np(pthread_self(), cause->culprit_name);
    culprit = gettid();
    cause->culprit();
    return NULL;
}

static void stall(const struct cause *cause)
{
    pthread_t thread = 0;
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    sem_init(&has_begun, 0, 0);
    is_over = false;
    culprit = 0;
    if (cause->set_up)
        cause->set_up();
    if (cause->culprit) {
        pthread_create(&thread, NULL, run_culprit, (void *)cause);
        sem_wait(&is_ready);
    }
    int64_t wall = read_clock(CLOCK_MONOTONIC), cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    handle_request(cause->victim);
    cpu = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
    wall = read_clock(CLOCK_MONOTONIC) - wall;
    is_over = true;
    if (cause->culprit)
        pthread_join(thread, NULL);
    if (cause->set_up == take_one_cpu)
        set_priority(0);
    sched_setaffinity(0, sizeof cpus, &cpus);
    printf("%s %lld %lld %d\n", cause->name, (long long)wall, (long long)cpu, culprit);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    sem_init(&is_ready, 0, 0);
    sem_init(&has_begun, 0, 0);
    for (int i = 1; i < argc; i++) {
        const struct cause *cause = causes, *end = causes + sizeof causes / sizeof *causes;
        bool is_next = argv[i][0] == '+';
        while (cause < end && strcmp(cause->name, argv[i] + is_next) != 0)
            cause++;
        check(cause < end, argv[i]);
        for (int request = 0; request < QUICK_REQUESTS && !is_next; request++)
            handle_request(look_up);
        stall(cause);
    }
    return 0;
}
