#include "base/allocator.h"

#include "base/message.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

void allocator_give_up(void)
{
    static const char message[] = "pavcore: error: out of memory; raise the limit (ulimit -v, -d "
                                  "or -u), or use fewer keys, shorter histories or fewer actions\n";
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILED);
}

/* GLib would abort. If it cannot even format the message, it overflows its stack instead, which
 * ends in the handler for crashes. */
static void handle_fatal_error(const char *domain, GLogLevelFlags level, const char *message,
                               void *unused)
{
    if (strstr(message, "failed to allocate") || strstr(message, "creating thread"))
        allocator_give_up();
    g_log_default_handler(domain, level, message, unused);
}

/* glibc reserves 64 MiB of addresses for each thread's heap. A thread that cannot have them maps a
 * page for every allocation, however small, and soon has used up the rest. */
static void fit_address_space(rlim_t limit)
{
    enum { SPACE_PER_HEAP = 512 << 20, SMALL_STACK = 2 << 20 };
    mallopt(M_ARENA_MAX, (int)CLAMP(limit / SPACE_PER_HEAP, 1, INT_MAX));
    if (limit >= SPACE_PER_HEAP)
        return;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

void allocator_trim(void)
{
    malloc_trim(0);
}

void allocator_prepare(void)
{
    /* A thread's heap would otherwise grow by a page, and a system call, at a time. */
    mallopt(M_TOP_PAD, 1 << 20);
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        fit_address_space(space.rlim_cur);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_fatal_error, NULL);
}
