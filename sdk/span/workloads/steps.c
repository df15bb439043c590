/* Uses spans in the way that its first argument names. */
#include <pavcore/span.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int return_early(int early)
{
    PAV_SPAN_FUNCTION();
    if (early)
        return 1;
    PAV_SPAN("never");
    return 0;
}

static void nest(void)
{
    PAV_SPAN("Pack", "jobs", "4", "note", "\"caf\xc3\xa9\"\n\xf0\x9f\x98\x80\xff");
    return_early(1);
    PAV_SPAN("Start", "unset", NULL, "kept", "no");
    PAV_SPAN_MARK("Build");
    return_early(1);
    PAV_SPAN_MARK("Clean");
    exit(EXIT_SUCCESS);
}

static pthread_barrier_t all_open;
static const char *child_command;

static void *work(void *parent)
{
    pav_span_adopt(parent);
    PAV_SPAN("worker");
    pthread_barrier_wait(&all_open);
    if (system(child_command) != 0)
        abort();
    pthread_barrier_wait(&all_open);
    return NULL;
}

static void use_threads(const char *command)
{
    enum { N_THREADS = 4 };
    PAV_SPAN_AS(pool, "pool");
    pthread_t threads[N_THREADS];
    child_command = command;
    pthread_barrier_init(&all_open, NULL, N_THREADS);
    for (int i = 0; i < N_THREADS; i++)
        pthread_create(&threads[i], NULL, work, pool);
    for (int i = 0; i < N_THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void use_fork(void)
{
    PAV_SPAN("parent");
    if (fork() == 0) {
        PAV_SPAN("child");
        return;
    }
    wait(NULL);
}

static int merge_twice(const char *path)
{
    PAV_SPAN("outer");
    int failures = pav_spans_merge(path);
    failures += pav_spans_dump();
    return failures + pav_spans_merge(path) != 0;
}

__attribute__((noinline)) static void burn(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

__attribute__((noinline)) static void parse_sources(void)
{
    PAV_SPAN("Parse");
    burn();
}

__attribute__((noinline)) static void link_objects(void)
{
    PAV_SPAN("Link </script>");
    burn();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "nest") == 0)
        nest();
    else if (strcmp(mode, "threads") == 0)
        use_threads(argv[2]);
    else if (strcmp(mode, "fork") == 0)
        use_fork();
    else if (strcmp(mode, "merge") == 0)
        return merge_twice(argv[2]);
    else {
        PAV_SPAN("Build");
        parse_sources();
        link_objects();
    }
    return EXIT_SUCCESS;
}
