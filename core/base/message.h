/* What pavcore says to the user, apart from findings. */
#pragma once

#include "base/pool.h"

enum exit_status { EXIT_FINE = 0, EXIT_FAILED = 1, EXIT_MISTAKE = 2, EXIT_FINDINGS = 3 };

/* Sets `error` to "PLACE: MESSAGE"; the place, such as "a.yaml:3", may be NULL. */
PAV_PRINTF(3) void set_error(GError **error, const char *place, const char *format, ...);
/* The same, as an expression that is false. */
#define refuse(...) (set_error(__VA_ARGS__), false)
/* Puts the place, and whom it is about, before an error. Either may be NULL. Returns false. */
bool prefix_error(GError **error, const char *place, const char *origin);

/* The end of a message about an unknown word: the nearest of `names`, and what they are.
 * `plural` says what they are, as in "keys". */
const char *suggest(struct pool *pool, const char *word, const GPtrArray *names,
                    const char *plural);

/* Writes a message of a pav_level to standard error, with control characters made harmless. */
PAV_PRINTF(2) void say(uint32_t level, const char *format, ...);
/* Keeps a message for host->each_message. `say` keeps warnings and errors by itself. */
PAV_PRINTF(2) void keep_message(uint32_t level, const char *format, ...);
void host_each_message(struct pav_instance *self, pav_message_visitor visit, void *context);
/* Writes a harmless line to standard output. */
PAV_PRINTF(1) void print_line(const char *format, ...);

/* Shows a line on the terminal until the next message, if pavcore is in the foreground of one. */
void show_progress(const char *line);
void wipe_progress(void);
