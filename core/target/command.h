/* The command that pavcore starts. It stays in pavcore's process group, to keep the terminal. */
#pragma once

#include "base/pool.h"

#include <pavcore/user.h>

struct command {
    const char *program;
    const char *const *argv;
    const char *const *wrapped; /* What is run in its place, or NULL. */
    struct pav_user *user;      /* NULL for pavcore's own. */
    pid_t pid;                  /* 0 until it is forked. */
    int channel;
    GString *environment; /* "NAME=VALUE" and a NUL, for each change. */
    bool exited;
    int status; /* As a shell gives it. */
};

/* Raises pavcore's limit on open files. The command gets the original one. */
void command_raise_file_limit(void);

/* Has another program run it: `words` come before its own. */
void command_wrap(struct command *command, struct pool *pool, const char *const *words);
/* Forks a child that waits, so that sources can attach to it before it runs any code of its own. */
bool command_fork(struct command *command, GError **error);
bool command_release(struct command *command, GError **error);
/* Reaps the command and its orphans, without blocking. From the main thread. */
void command_reap(struct command *command);
/* Ends the command and all that it started: TERM and, after a while, KILL. */
void command_end(struct command *command);
/* Signals all that is descended from the main thread, and returns how many there were. */
unsigned command_signal_all(int signal);
