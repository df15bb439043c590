/* Calls functions of each shape that a probe has to cope with. Usage: calls MODE */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEEP __attribute__((noipa))
#else
#define KEEP __attribute__((noinline))
#endif

struct pair {
    long first;
    double second;
};

struct large {
    long words[4];
};

static volatile long sink;

KEEP static int typed(int level, size_t length, double ratio, const char *path, short last)
{
    sink += (long)length + (long)ratio + path[0] + last;
    return level - 1;
}

KEEP static struct large crowded(struct pair pair, long b, long c, long d, long e, long stacked)
{
    return (struct large){{pair.first + (long)pair.second, b + c, d + e, stacked}};
}

struct point {
    float x, y, z;
};

/* On aarch64, `point` takes no integer register, and `late` leaves one that `last` may not have. */
KEEP static void spilled(struct point point, long a, long b, long c, long d, long e, long f, long g,
                         struct pair late, long last)
{
    sink += (long)point.z + a + b + c + d + e + f + g + late.first + last;
}

/* The compiler makes a copy of this for the one `fixed` that it is given. */
__attribute__((noinline)) static void specialised(int fixed, long varying)
{
    for (long i = 0; i < varying; i++)
        sink += fixed;
}

KEEP static long step_shared(long n)
{
    sink += n;
    return n + 100;
}

KEEP static long step_tail(long n)
{
    return step_shared(n * 2);
}

static long (*volatile chosen)(long) = step_shared;

KEEP static long through_pointer(long n)
{
    return chosen(n);
}

KEEP static long descend(long depth)
{
    if (depth)
        sink += descend(depth - 1);
    return depth;
}

KEEP static long choose(int which)
{
    switch (which) {
    case 0:
        return sink + 1;
    case 1:
        return sink * 3;
    case 2:
        return sink - 9;
    case 3:
        return sink / 7;
    case 4:
        return sink << 2;
    default:
        return 0;
    }
}

KEEP static void *allocate(size_t size)
{
    void *volatile block = malloc(size);
    free(block);
    return NULL;
}

static void *in_thread(void *unused)
{
    step_shared(2);
    return NULL;
}

static int spread(void)
{
    pthread_t thread;
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(step_shared(1) != 101);
    return child < 0 || waitpid(child, &status, 0) < 0 || status != 0 ||
           pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL);
}

/* Makes a call for each line of input. */
static int serve(void)
{
    char line[16];
    puts("ready");
    fflush(stdout);
    while (fgets(line, sizeof line, stdin)) {
        printf("served %ld\n", step_shared(strtol(line, NULL, 10)));
        fflush(stdout);
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return strcmp(argv[1], "spread") == 0 ? spread() : serve();
    typed(-7, 4096, 0.5, "/etc/secret", -2);
    typed(3, 10, 0.5, "other", 1);
    crowded((struct pair){1, 2.0}, 20, 30, 40, 50, 60);
    spilled((struct point){1, 2, 3}, 1, 2, 3, 4, 5, 6, 7, (struct pair){8, 9.0}, 10);
    specialised(42, argc + 2);
    specialised(42, argc + 3);
    step_shared(1);
    step_tail(5);
    step_shared(3);
    through_pointer(7);
    descend(99);
    for (int i = 0; i < 5; i++)
        choose(i);
    allocate(100);
    allocate(3 << 20);
    return 0;
}
