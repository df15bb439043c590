#include "run/row.h"

enum { FEW_FIELDS = 64 };

/* One allocation: this, the values, and then their text. */
struct row {
    struct pav_row public;
    atomic_uint references;
    bool resolved;
    size_t weight;
    GMutex lock;
    const struct binding *binding;
    struct pav_stack *stack;
    const struct pav_frames *frames;
    struct pav_value values[];
};

static void read_values(const struct binding *binding, const struct pav_batch *batch, uint32_t row,
                        struct pav_value *values)
{
    const struct pav_event *event = &binding->event->public;
    if (batch->expand) {
        memset(values, 0, event->n_fields * sizeof *values);
        batch->expand(batch->context, row, values);
    }
    for (uint32_t i = 0; i < event->n_fields; i++) {
        if ((event->fields[i]->flags & PAV_FIELD_PRIVATE) && !binding->named[i])
            values[i] = pav_none();
        else if (!batch->expand)
            values[i] = batch->columns[i][row];
    }
}

const struct pav_row *row_new(const struct binding *binding, const struct pav_batch *batch,
                              uint32_t index)
{
    const struct pav_event *event = &binding->event->public;
    struct pav_value few[FEW_FIELDS];
    g_autofree struct pav_value *many =
        event->n_fields > FEW_FIELDS ? g_new(struct pav_value, event->n_fields) : NULL;
    struct pav_value *values = many ? many : few;
    read_values(binding, batch, index, values);

    size_t size = sizeof(struct row) + event->n_fields * sizeof *values;
    for (uint32_t i = 0; i < event->n_fields; i++)
        size += pav_is_string(&values[i]) ? (size_t)values[i].length + 1 : 0;
    struct row *row = g_malloc(size);
    *row = (struct row){.public = {.size = sizeof row->public,
                                   .input = binding->input->number,
                                   .time = batch->times[index],
                                   .event = event,
                                   .values = row->values},
                        .references = 1,
                        .weight = size,
                        .binding = binding};
    char *text = (char *)(row->values + event->n_fields);
    for (uint32_t i = 0; i < event->n_fields; i++) {
        row->values[i] = values[i];
        if (pav_is_string(&values[i])) {
            row->values[i].as.text = text;
            text = values[i].length ? mempcpy(text, values[i].as.text, values[i].length) : text;
            *text++ = '\0';
        }
    }
    if (batch->stack && input_has_stacks(binding->input))
        row->stack = batch->stack(batch->context, index);
    row->weight += row->stack ? row->stack->weight : 0;
    return &row->public;
}

const struct binding *row_binding(const struct pav_row *row)
{
    return ((const struct row *)row)->binding;
}

size_t row_weight(const struct pav_row *row)
{
    return ((const struct row *)row)->weight;
}

const struct pav_row *row_ref(const struct pav_row *row)
{
    atomic_fetch_add_explicit(&((struct row *)row)->references, 1, memory_order_relaxed);
    return row;
}

void row_unref(const struct pav_row *public)
{
    struct row *row = (struct row *)public;
    if (!row || atomic_fetch_sub(&row->references, 1) > 1)
        return;
    if (row->stack)
        row->stack->release(row->stack);
    g_free(row);
}

uint32_t row_has_stack(const struct pav_row *public)
{
    const struct row *row = (const struct row *)public;
    return row && row->stack && !(row->stack->flags & PAV_STACK_STAND_IN);
}

const struct pav_frames *row_frames(const struct pav_row *public)
{
    struct row *row = (struct row *)public;
    if (!row || !row->stack)
        return NULL;
    g_mutex_lock(&row->lock);
    if (!row->resolved)
        row->frames = row->stack->resolve(row->stack);
    row->resolved = true;
    g_mutex_unlock(&row->lock);
    return row->frames;
}
