/* Signals: stopping in good order, and reopening files. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Both are called on the thread of signals_watch. */
struct signal_listener {
    void (*stop)(void *context, const char *reason);
    void (*hang_up)(void *context);
    void *context;
};

/* Ignores SIGPIPE and its like, so that they become errors. */
void signals_prepare(void);
/* Blocks the signals that pavcore handles. Call it before there is another thread. */
void signals_block(void);
/* In a forked child: puts back what pavcore itself was started with. */
void signals_restore(void);
/* A descriptor that is readable when a child has changed state; read it to clear that. */
int signals_open_child_events(void);

/* Starts and ends the thread that handles SIGINT, SIGTERM and SIGHUP. */
pthread_t signals_watch(struct signal_listener *listener);
void signals_unwatch(pthread_t thread);
/* Whether SIGINT or SIGTERM has come. */
bool signals_interrupted(void);
/* Whether SIGTERM has come, or a SIGINT that is too late for the thread to handle. */
bool signals_urgent(void);
