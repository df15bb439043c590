#include "run/row.h"

#include "query/expression.h"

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
                        struct pool *scratch, struct pav_value *values)
{
    const struct pav_event *event = &binding->event->public;
    memset(values, 0, binding->view->n_fields * sizeof *values);
    /* These come first: asking for a stack may overwrite the text that `expand` gives. */
    FOR_EACH (const struct pav_expression, computed, binding->computed)
        values[event->n_fields + computed_index] =
            expression_value(computed, &(struct row_context){batch, row, scratch});
    if (batch->expand)
        batch->expand(batch->context, row, values);
    for (uint32_t i = 0; i < event->n_fields; i++) {
        if ((event->fields[i]->flags & PAV_FIELD_PRIVATE) && !binding->named[i])
            values[i] = pav_none();
        else if (!batch->expand)
            values[i] = batch->columns[i][row];
    }
}

static struct row *row_of_values(const struct binding *binding, const struct pav_value *values,
                                 int64_t time)
{
    const struct pav_event *event = binding->view;
    size_t size = sizeof(struct row) + event->n_fields * sizeof *values;
    for (uint32_t i = 0; i < event->n_fields; i++)
        size += pav_is_string(&values[i]) ? (size_t)values[i].length + 1 : 0;
    struct row *row = g_malloc(size);
    *row = (struct row){.public = {.size = sizeof row->public,
                                   .input = binding->input->number,
                                   .time = time,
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
    return row;
}

const struct pav_row *row_without_stack(const struct binding *binding,
                                        const struct pav_batch *batch, uint32_t index)
{
    uint32_t n_fields = binding->view->n_fields;
    struct pool scratch = {0};
    struct pav_value few[FEW_FIELDS];
    g_autofree struct pav_value *many =
        n_fields > FEW_FIELDS ? g_new(struct pav_value, n_fields) : NULL;
    struct pav_value *values = many ? many : few;
    read_values(binding, batch, index, &scratch, values);
    struct row *row = row_of_values(binding, values, batch->times[index]);
    pool_clear(&scratch);
    return &row->public;
}

/* NULL if the row is a detector's. */
static struct source *source_of(const struct row *row)
{
    return as_source(row->binding->event->provider);
}

const struct pav_row *row_new(const struct binding *binding, const struct pav_batch *batch,
                              uint32_t index)
{
    struct row *row = (struct row *)row_without_stack(binding, batch, index);
    if (batch->stack && binding_has_stacks(binding))
        row->stack = batch->stack(batch->context, index);
    if (row->stack && source_of(row))
        source_of(row)->n_stacks++;
    row->weight += row->stack ? row->stack->weight : 0;
    return &row->public;
}

const struct pav_row *row_of_keys(const struct binding *binding, const struct pav_value *keys,
                                  int64_t time)
{
    g_autofree struct pav_value *values = g_new0(struct pav_value, binding->view->n_fields + 1);
    for (uint32_t i = 0; i < binding->n_keys; i++)
        values[binding->keys[i]] = keys[i];
    return &row_of_values(binding, values, time)->public;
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
    if (row->stack && source_of(row))
        source_of(row)->n_stacks--;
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
