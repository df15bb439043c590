#include "run/select.h"

#include <math.h>

/* An event's part of the current batch. */
struct occurrences {
    struct selection all;
    /* The range of one field. With it, each of a hundred rules can pass over a whole batch. */
    int64_t ranged_field;
    double lowest, highest;
};

enum { BINDINGS_WORTH_A_RANGE = 3 };

static struct selection *start_event(struct instance *provider, uint32_t id, GPtrArray *events)
{
    struct graph *graph = provider->graph;
    struct event *event = id < graph->events->len ? graph->events->pdata[id] : NULL;
    if (!event || event->provider != provider)
        return NULL;
    if (!event->occurrences)
        event->occurrences = pool_new(graph->pool, struct occurrences, 1);
    event->occurrences->ranged_field = -1;
    g_ptr_array_add(events, event);
    return &event->occurrences->all;
}

/* Adds `row` and those that follow it with the same id, and returns the first that it left. */
static uint32_t add_rows_like(struct selection *selection, const uint32_t *ids, uint32_t row,
                              uint32_t to)
{
    enum { STRIDE = 16 }; /* A fixed number at a time lets the compiler use vectors. */
    uint16_t *next = selection->rows + selection->count;
    uint32_t id = ids[row];
    for (; to - row > STRIDE && ids[row + 1] == id; row += STRIDE, next += STRIDE) {
        uint32_t differences = 0;
        for (size_t i = 0; i < STRIDE; i++)
            differences |= (ids + row)[i] ^ id;
        if (differences)
            break;
        for (uint32_t i = 0; i < STRIDE; i++)
            next[i] = row + i;
    }
    for (; row < to && ids[row] == id; row++)
        *next++ = row;
    selection->count = next - selection->rows;
    return row;
}

bool select_begin(struct instance *provider, const struct pav_batch *batch, uint32_t from,
                  uint32_t to, GPtrArray *events)
{
    const GPtrArray *known = provider->graph->events;
    for (uint32_t row = from; row < to;) {
        uint32_t id = batch->ids[row];
        const struct event *event = id < known->len ? known->pdata[id] : NULL;
        struct selection *all = event && event->provider == provider && select_occurs(event)
                                    ? &event->occurrences->all
                                    : start_event(provider, id, events);
        if (!all)
            return false;
        row = add_rows_like(all, batch->ids, row, to);
    }
    FOR_EACH (struct event, event, events)
        event->seen += event->occurrences->all.count;
    return true;
}

void select_end(GPtrArray *events)
{
    FOR_EACH (struct event, event, events)
        event->occurrences->all.count = 0;
    g_ptr_array_set_size(events, 0);
}

bool select_occurs(const struct event *event)
{
    return event->occurrences && event->occurrences->all.count > 0;
}

/* Rounding to a double keeps order, so whatever differs as a double needs no exact comparison. */
static inline double approximate(const struct pav_value *value)
{
    return pav_is_number(value) ? pav_to_double(value) : NAN;
}

static bool holds_below(uint32_t op)
{
    return op == PAV_LESS || op == PAV_LESS_EQUAL || op == PAV_NOT_EQUAL;
}

static bool holds_above(uint32_t op)
{
    return op == PAV_GREATER || op == PAV_GREATER_EQUAL || op == PAV_NOT_EQUAL;
}

static bool range_excludes(struct occurrences *occurrences, const struct pav_value *column,
                           const struct pav_test *test)
{
    if (occurrences->ranged_field != test->field) {
        double lowest = INFINITY, highest = -INFINITY;
        for (uint32_t i = 0; i < occurrences->all.count; i++) {
            double number = approximate(&column[occurrences->all.rows[i]]);
            lowest = number < lowest ? number : lowest;
            highest = number > highest ? number : highest;
        }
        occurrences->ranged_field = test->field;
        occurrences->lowest = lowest;
        occurrences->highest = highest;
    }
    double bound = approximate(&test->value);
    return (occurrences->highest < bound && !holds_below(test->op)) ||
           (occurrences->lowest > bound && !holds_above(test->op));
}

static void keep_passing(const struct pav_value *column, const struct pav_test *test,
                         const struct selection *from, struct selection *to)
{
    double bound = approximate(&test->value);
    bool below = holds_below(test->op), above = holds_above(test->op);
    uint32_t count = from->count, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint16_t row = from->rows[i];
        double number = approximate(&column[row]);
        to->rows[kept] = row;
        kept += number < bound   ? below
                : number > bound ? above
                                 : pav_value_test(&column[row], test->op, &test->value);
    }
    to->count = kept;
}

static void keep_numbers(const struct pav_value *column, const struct selection *from,
                         struct selection *to)
{
    uint32_t count = from->count, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint16_t row = from->rows[i];
        to->rows[kept] = row;
        kept += pav_is_number(&column[row]);
    }
    to->count = kept;
}

void select_rows(const struct binding *binding, const struct pav_batch *batch, guint n_tests,
                 struct selection *selection)
{
    struct occurrences *occurrences = binding->event->occurrences;
    const struct pav_test *tests = (const struct pav_test *)binding->tests->data;
    if (n_tests > 0 && binding->event->bindings->len >= BINDINGS_WORTH_A_RANGE &&
        pav_is_number(&tests[n_tests - 1].value) &&
        range_excludes(occurrences, batch->columns[tests[n_tests - 1].field],
                       &tests[n_tests - 1])) {
        selection->count = 0;
        return;
    }
    const struct selection *candidates = &occurrences->all;
    for (guint i = n_tests; i-- > 0; candidates = selection)
        keep_passing(batch->columns[tests[i].field], &tests[i], candidates, selection);
    int32_t subject = g_array_index(binding->columns, int32_t, 0);
    if ((binding->input->flags & PAV_INPUT_NUMERIC) && subject >= 0) {
        keep_numbers(batch->columns[subject], candidates, selection);
    } else if (n_tests == 0) {
        selection->count = candidates->count;
        memcpy(selection->rows, candidates->rows, candidates->count * sizeof *selection->rows);
    }
}

bool select_is_required(const struct binding *binding, const struct pav_batch *batch, uint32_t row)
{
    for (guint i = binding->n_where; i < binding->tests->len; i++) {
        const struct pav_test *test = &g_array_index(binding->tests, struct pav_test, i);
        if (!pav_value_test(&batch->columns[test->field][row], test->op, &test->value))
            return false;
    }
    return true;
}
