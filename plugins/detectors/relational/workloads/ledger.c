/* Books entries in a hash table. The tests edit and build it; a comment marks each line that they
 * look for.
 * usage: ledger MODE [ENTRIES [WAY]]
 *   MODE  good; collide, which puts all entries in few chains; eager, which settles after each
 *         entry; or wordy, which has the C library format a longer text
 *   WAY   thread, child, or serve, which goes on until a signal comes
 * With -DLIBRARY it has no main, and with -DPROGRAM only that. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))
#define BUCKETS 4096

void *book_all(void *arguments);

#ifndef PROGRAM
struct entry {
    int key;
    struct entry *next;
};

static struct entry *buckets[BUCKETS];
static volatile unsigned balance;
static int spread = BUCKETS;
static int interval = 50;
static int width = 1;

static inline __attribute__((always_inline)) struct entry **find(int key)
{
    struct entry **link = &buckets[key % spread];
    while (*link && (*link)->key != key) /* CHAIN */
        link = &(*link)->next;
    return link;
}

static SEPARATE void settle(void)
{
    for (int i = 0; i < 500; i++)
        balance += i;
}

static SEPARATE void label(int key)
{
    char text[4096];
    balance += snprintf(text, sizeof text, "%*d", width, key); /* FORMAT */
}

static SEPARATE void book(int key)
{
    struct entry **link = find(key);
    *link = calloc(1, sizeof **link);
    (*link)->key = key;
    if (key % interval == 0) /* DUE */
        settle();            /* SETTLE */
    label(key);
    balance++;
}

void *book_all(void *arguments)
{
    char **words = arguments;
    spread = strstr(words[1], "collide") ? 2 : spread;
    interval = strstr(words[1], "eager") ? 1 : interval;
    width = strstr(words[1], "wordy") ? 4000 : width;
    long count = words[2] ? strtol(words[2], NULL, 10) : 2000;
    for (int i = 0; i < count; i++)
        book(i);
    return NULL;
}
#endif

#ifndef LIBRARY
int main(int argc, char **argv)
{
    const char *way = argc > 3 ? argv[3] : "";
    pthread_t thread;
    if (strcmp(way, "thread") == 0)
        return pthread_create(&thread, NULL, book_all, argv) || pthread_join(thread, NULL);
    if (strcmp(way, "child") == 0 && fork() > 0)
        return wait(NULL) < 0;
    book_all(argv);
    if (strcmp(way, "serve") == 0 && puts("ready") >= 0 && fflush(stdout) == 0)
        pause();
    return 0;
}
#endif
