/* Signals: stopping in good order, reopening files, and naming a plugin that crashes. */
#pragma once

#include "graph.h"

#include <pthread.h>

/* Ignores SIGPIPE and its like, so that they become errors, and prepares to report a crash. */
void signals_prepare(void);
/* Says whose code this thread is about to run, or NULL, and returns the previous one. */
const struct plugin *signals_blame(const struct plugin *plugin);

/* Blocks the signals that pavcore handles. Call it before there is another thread. */
void signals_block(void);
/* In a forked child: puts back what pavcore itself was started with. */
void signals_restore(void);
/* In a forked child: a crash is to leave no message and no core dump, and nothing is printed. */
void signals_die_quietly(void);
/* A descriptor that is readable when a child has changed state; read it to clear that. */
int signals_open_child_events(void);

/* Starts and ends the thread that handles SIGINT, SIGTERM and SIGHUP. */
pthread_t signals_watch(struct graph *graph);
void signals_unwatch(pthread_t thread);
/* How many SIGHUPs there have been. */
unsigned signals_hangups(void);
/* Whether SIGINT or SIGTERM has come. */
bool signals_interrupted(void);
