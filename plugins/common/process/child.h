/* A plugin's command, in a process group of its own. Only child_wait blocks. */
#pragma once

#include <glib.h>
#include <pavcore/user.h>

/* What to run, and as whom. */
struct command {
    GStrv argv;
    GStrv environment;
    struct pav_user *user; /* NULL for pavcore's own. */
    const GString *input;  /* What it finds on its standard input; may be NULL. */
    bool has_keeper;       /* The child is a keeper, and the command is that one's child. */
};

/* `user` is as for pav_user_find. Returns false if there is no such user. */
bool command_set_user(struct command *command, const char *user);
void command_clear(struct command *command);

struct child {
    GPid pid;
    int exit_fd;
    int output_fd;
    int error_fd;
    bool exited;
    int wait_status;
    GString *errors; /* The end of what it wrote to standard error. */
};

/* Not on the main thread. The command is killed if the calling thread ends first. */
struct child *child_start(const struct command *command, GError **error);
void child_free(struct child *child);

/* Waits for output, its exit, `stop_fd` or the timeout, and appends up to 64 KiB to `output`.
 * Returns false once it has exited and all of its output has been read. */
bool child_wait(struct child *child, GString *output, int stop_fd, int timeout_ms);
void child_signal_group(const struct child *child, int signal);
/* Reaps those of its group that have exited, and says whether any are left. */
bool child_reap_group(struct child *child);
/* How it failed, to g_free; NULL if it exited with status 0. */
char *child_describe_failure(const struct child *child);
