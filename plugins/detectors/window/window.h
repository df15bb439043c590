/* The detector's state. window.c sets it up, gathering.c fills the open window, closing.c moves
 * time on, and results.c makes events of it. */
#pragma once

#include "common/windows/keys.h"
#include "table.h"

enum { MAX_EXAMPLES = 16384 };

struct window {
    struct pav_instance *self;
    struct function function;
    int64_t length; /* May be PAV_WHOLE_RUN. */
    uint32_t linger;
    size_t max_keys, max_memory;
    bool counts_values; /* Not rows, since the subject names a field. */
    bool keyed_by_stack, has_had_stack;
    GHashTable *subjects; /* The set of the fields whose values it takes. */

    const struct pav_event *event;
    struct pav_writer *writer;

    struct table table;
    struct series rest; /* What the table had no room for. */
    uint32_t n_examples;

    int64_t added_at; /* By a reload; else 0. */
    bool started;
    int64_t end; /* Of the open window. */
    int64_t now;
    int64_t next_interim;
    uint64_t lost;
    bool has_gap;    /* In the open window. */
    int64_t gap_end; /* Of the latest one. */
    uint64_t empty_in_a_row, empty_in_all;
};

/* `value` and `keys` are the fields of the input, where they are known. */
int32_t results_declare(struct window *window, const struct pav_field *value,
                        const struct pav_field *const *keys);
/* Whether any consumer would take a total of 0. */
bool results_want_zero(const struct window *window);
/* `partial` says why the window was not observed whole, if it was not. */
void results_emit(struct window *window, struct series *series, int64_t time, uint32_t partial);

/* Takes the rows from `row` on that are in the open window, and returns the first that is not. */
uint32_t gather_rows(struct window *window, const struct pav_batch *batch, uint32_t row);
void drop_example(struct window *window, struct series *series);

/* From when it has been given events. */
static inline int64_t window_origin(const struct window *window)
{
    return window->added_at ? window->added_at : window->self->run->origin;
}

/* Closes the windows that have ended by then. */
void close_until(struct window *window, int64_t time);
/* Emits the results so far of a window of the whole run, if they are wanted by then. */
void emit_interim(struct window *window, int64_t time);
/* The run has ended. */
void close_last(struct window *window);
