/* Hangs in several ways at once, prints "ready" when all of its threads are blocked, and exits when
 * its input ends. The threads are in deadlock_first and deadlock_second, which take two locks in
 * opposite orders, and in wait_in_buffer, beneath which lie the stale frames of an earlier call. */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline, used)) static

enum { N_THREADS = 3 };

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t barrier;
static int silent[2];
static volatile int sink;
static _Atomic pid_t tids[N_THREADS];

VISIBLE void take_both(int first)
{
    pthread_mutex_lock(&locks[first]);
    pthread_barrier_wait(&barrier);
    tids[first] = gettid();
    pthread_mutex_lock(&locks[!first]);
    sink++;
}

VISIBLE void *deadlock_first(void *unused)
{
    take_both(0);
    sink++;
    return unused;
}

VISIBLE void *deadlock_second(void *unused)
{
    take_both(1);
    sink++;
    return unused;
}

/* Neither these calls nor those of wait_in_buffer say where they go. */
VISIBLE void leave_stale_frames(int depth)
{
    void (*volatile self)(int) = leave_stale_frames;
    if (depth > 0)
        self(depth - 1);
    sink++;
}

VISIBLE void wait_in_buffer(void)
{
    char buffer[2048];
    tids[2] = gettid();
    sink += (int)read(silent[0], buffer, sizeof buffer);
}

VISIBLE void use_alloca(int size)
{
    void (*volatile next)(void) = wait_in_buffer;
    char *room = memset(alloca(size), 0, size);
    leave_stale_frames(40);
    next();
    sink += room[sink];
}

VISIBLE void *serve(void *unused)
{
    use_alloca(200 + sink);
    sink++;
    return unused;
}

static int is_blocked(pid_t tid)
{
    char path[64], state[16] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    int fd = open(path, O_RDONLY);
    int has_state = fd >= 0 && read(fd, state, sizeof state - 1) > 0;
    if (fd >= 0)
        close(fd);
    return has_state && *state >= '0' && *state <= '9';
}

int main(void)
{
    void *(*const bodies[N_THREADS])(void *) = {deadlock_first, deadlock_second, serve};
    if (pipe(silent) != 0 || pthread_barrier_init(&barrier, NULL, 2) != 0)
        return 1;
    for (int i = 0; i < N_THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, bodies[i], NULL);
    }
    for (int i = 0; i < N_THREADS; i++)
        while (!is_blocked(tids[i]))
            usleep(1000);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    _exit(0);
}
