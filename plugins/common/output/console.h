/* All of an action that prints findings on standard output, but for the words. The functions that
 * take an instance are its callbacks, and its state is a struct console. */
#pragma once

#include "common/output/file.h"
#include "common/output/printout.h"

/* The counter of an action that redraws text below the cursor; the others erase that first. */
#define CONSOLE_REDRAWS "redraws"
#define CONSOLE_ERASE_BELOW "\033[J"

struct console {
    struct output_file file;
    struct printout printout;
    struct repeats *repeats; /* NULL if every finding is printed. */
    bool oneline;
    bool erases; /* top keeps its tables below the cursor, where they would show through. */
    int64_t interval;
    int64_t now; /* As of the last tick: reading the clock costs as much as judging a finding. */
    int64_t last_counts;
    uint64_t overflowed;
    uint64_t *printed;
    uint64_t *suppressed;
};

#define CONSOLE_OPTIONS(default_repeats)                                                           \
    PAV_OPTION(.name = "repeats", .type = PAV_OPTION_INT, .fallback = (default_repeats),           \
               .minimum = "0",                                                                     \
               .help =                                                                             \
                   "How many alike findings to print before only counting them; 0 prints all"),    \
        PAV_OPTION(.name = "interval", .type = PAV_OPTION_DURATION, .fallback = "10s",             \
                   .minimum = "1ms",                                                               \
                   .help = "After that, how often to print one more, and the count")

int32_t console_create(struct pav_instance *self);
int32_t console_start(struct pav_instance *self);
void console_lost(struct pav_instance *self, const struct pav_loss *loss);
int32_t console_table(struct pav_instance *self, const struct pav_table *table);
int32_t console_tick(struct pav_instance *self);
int32_t console_finish(struct pav_instance *self);
void console_destroy(struct pav_instance *self);

/* Counts a finding as printed or suppressed, and says whether to print it. */
bool console_admit(struct console *console, const struct pav_finding *finding,
                   const struct pav_frames *stack);
/* Ends what has been put on the printout, which reaches the output in one piece. */
int32_t console_commit(struct console *console);
/* Likewise, with an empty line. */
int32_t console_end_block(struct console *console);
