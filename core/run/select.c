#include "run/select.h"

#include "query/expression.h"

#include <math.h>

/* An event's part of the current batch. */
struct occurrences {
    struct selection all;
    /* The range of one field. With it, each of a hundred rules can pass over a whole batch. */
    int64_t ranged_field;
    double lowest, highest;
};

enum { BINDINGS_WORTH_A_RANGE = 3 };

static struct selection *rows_of_event(struct instance *provider, uint32_t id, GPtrArray *events)
{
    struct event *event = graph_event(provider->graph, id);
    if (!event || event->provider != provider)
        return NULL;
    if (select_occurs(event))
        return &event->occurrences->all;
    if (!event->occurrences)
        event->occurrences = pool_new(&provider->buffers, struct occurrences, 1);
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
    const uint32_t *ids = batch->ids;
    enum { N_RECENT = 64 };
    struct {
        uint32_t id;
        struct selection *all;
    } recent[N_RECENT];
    uint64_t in_use = 0;
    for (uint32_t row = from; row < to;) {
        uint32_t id = ids[row], slot = id % N_RECENT;
        if (G_UNLIKELY(!(in_use >> slot & 1) || recent[slot].id != id)) {
            recent[slot].id = id;
            recent[slot].all = rows_of_event(provider, id, events);
            in_use |= UINT64_C(1) << slot;
        }
        struct selection *all = recent[slot].all;
        if (!all)
            return false;
        if (row + 1 < to && ids[row + 1] == id)
            row = add_rows_like(all, ids, row, to);
        else
            all->rows[all->count++] = row++;
    }
    FOR_EACH (struct event, event, events)
        event->seen += count_as_seen(batch, event->occurrences->all.count);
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

static bool range_excludes(struct occurrences *occurrences, const struct pav_batch *batch,
                           const struct pav_expression *test)
{
    if (!expression_is_simple_test(test) || !pav_is_number(&test->right->constant))
        return false;
    if (occurrences->ranged_field != test->left->field) {
        const struct pav_value *column = batch->columns[test->left->field];
        double lowest = INFINITY, highest = -INFINITY;
        for (uint32_t i = 0; i < occurrences->all.count; i++) {
            double number = approximate(&column[occurrences->all.rows[i]]);
            lowest = number < lowest ? number : lowest;
            highest = number > highest ? number : highest;
        }
        occurrences->ranged_field = test->left->field;
        occurrences->lowest = lowest;
        occurrences->highest = highest;
    }
    double bound = approximate(&test->right->constant);
    return (occurrences->highest < bound && !holds_below(test->op)) ||
           (occurrences->lowest > bound && !holds_above(test->op));
}

static void keep_passing(const struct pav_batch *batch, const struct pav_expression *test,
                         const struct selection *from, struct selection *to)
{
    const struct pav_value *column = batch->columns[test->left->field];
    const struct pav_value *constant = &test->right->constant;
    double bound = approximate(constant);
    bool below = holds_below(test->op), above = holds_above(test->op);
    uint32_t count = from->count, kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint16_t row = from->rows[i];
        double number = approximate(&column[row]);
        to->rows[kept] = row;
        kept += number < bound   ? below
                : number > bound ? above
                                 : pav_value_test(&column[row], test->op, constant);
    }
    to->count = kept;
}

/* `to` may be `from`. The last test comes first, as it tends to be the most selective. */
static void keep_holding(const struct pav_expression *condition, struct row_context context,
                         const struct selection *from, struct selection *to)
{
    if (condition->kind == PAV_EXPRESSION_AND) {
        keep_holding(condition->right, context, from, to);
        keep_holding(condition->left, context, to, to);
    } else if (expression_is_simple_test(condition)) {
        keep_passing(context.batch, condition, from, to);
    } else {
        uint32_t count = from->count, kept = 0;
        for (uint32_t i = 0; i < count; i++) {
            context.row = to->rows[kept] = from->rows[i];
            kept += expression_holds(condition, &context);
        }
        to->count = kept;
    }
}

static void keep_numbers(const struct binding *binding, struct row_context context,
                         const struct selection *from, struct selection *to)
{
    const struct pav_expression *subject = binding->columns->pdata[0];
    const struct pav_value *column =
        subject->kind == PAV_EXPRESSION_FIELD ? context.batch->columns[subject->field] : NULL;
    uint32_t count = from->count, kept = 0, texts = 0;
    for (uint32_t i = 0; i < count; i++) {
        context.row = to->rows[kept] = from->rows[i];
        uint32_t kind =
            column ? column[context.row].kind : expression_value(subject, &context).kind;
        kept += pav_is_number(&(struct pav_value){kind});
        texts += kind == PAV_TEXT;
    }
    to->count = kept;
    binding->input->n_numbers += kept;
    binding->input->n_texts += texts;
}

void select_rows(const struct binding *binding, const struct pav_batch *batch, bool with_limit,
                 struct pool *scratch, struct selection *selection)
{
    struct occurrences *occurrences = binding->event->occurrences;
    struct row_context context = {.batch = batch, .scratch = scratch};
    const struct pav_expression *conditions[] = {with_limit ? binding->limit : NULL,
                                                 binding->where};
    const struct pav_expression *first = conditions[0] ? conditions[0] : conditions[1];
    if (first && binding->event->bindings->len >= BINDINGS_WORTH_A_RANGE &&
        range_excludes(occurrences, batch, first)) {
        selection->count = 0;
        return;
    }
    const struct selection *candidates = &occurrences->all;
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        if (conditions[i]) {
            keep_holding(conditions[i], context, candidates, selection);
            candidates = selection;
        }
    }
    if (binding->is_whole) {
        binding->input->n_partial += candidates->count;
        keep_holding(binding->is_whole, context, candidates, selection);
        binding->input->n_partial -= selection->count;
        candidates = selection;
    }
    if ((binding->input->flags & PAV_INPUT_NUMERIC) && binding->subject >= 0) {
        keep_numbers(binding, context, candidates, selection);
    } else if (candidates != selection) {
        selection->count = candidates->count;
        memcpy(selection->rows, candidates->rows, candidates->count * sizeof *selection->rows);
    }
}
