/* Makes events of calls. A batch holds only the fields that are wanted; a beginning is copied whole
 * only if somebody asks for the rest, or for its stack. */
#include "pairing.h"

#include "common/kernel/constants.h"

struct result {
    const struct pav_row *begin; /* If it has been copied; else it is */
    uint32_t batch_row;          /* this row of the batch that is being consumed. */
    int64_t duration;
    const struct pav_value *ret; /* In that batch too; may be NULL. */
};

struct results {
    struct pav_instance *self;
    const struct pav_batch *consumed;
    uint32_t count;
    int64_t times[PAV_BATCH_ROWS];
    uint32_t ids[PAV_BATCH_ROWS];
    struct result rows[PAV_BATCH_ROWS];
    GPtrArray *columns; /* By field; NULL for one that no kind of result wants. */
};

struct results *results_new(struct pav_instance *self)
{
    struct results *results = g_new0(struct results, 1);
    results->self = self;
    results->columns = g_ptr_array_new_with_free_func(g_free);
    return results;
}

void results_free(struct results *results)
{
    if (results)
        g_ptr_array_unref(results->columns);
    g_free(results);
}

static char *name_result(struct pav_instance *self, const char *call)
{
    const struct ends *ends = &((struct latency *)self->state)->ends;
    if (!self->function)
        return g_strdup(self->name);
    /* Under a glob, the name says which system call it was. */
    return ends->pairing == PAIR_SYSCALLS ? g_strdup_printf("%s(syscalls:%s)", self->function, call)
                                          : g_strdup(self->subject);
}

const struct pav_event *results_declare(struct pav_instance *self, const struct pav_event *begin,
                                        const char *call)
{
    static const struct pav_field added[N_RESULT_FIELDS] = {
        [RESULT_RET] = PAV_FIELD(.name = "ret", .help = "What the call returned"),
        [RESULT_DURATION] = PAV_FIELD(.name = "duration", .kind = PAV_INT, .unit = "ns",
                                      .flags = PAV_FIELD_DEFAULT),
    };
    g_autoptr(GArray) fields = g_array_new(TRUE, TRUE, sizeof(struct pav_field));
    for (uint32_t i = 0; i < begin->n_fields; i++) {
        struct pav_field field = *begin->fields[i];
        field.size = sizeof field;
        field.flags &= ~PAV_FIELD_DEFAULT;
        if (g_str_equal(field.name, "ret"))
            field.name = "begin_ret";
        else if (g_str_equal(field.name, "duration"))
            field.name = "begin_duration";
        g_array_append_val(fields, field);
    }
    g_array_append_vals(fields, added, N_RESULT_FIELDS);
    /* The end's own field cannot be asked yet. */
    if (strstr(((struct latency *)self->state)->ends.events[END], "syscalls:sys_exit"))
        g_array_index(fields, struct pav_field, begin->n_fields + RESULT_RET).notation =
            &notation_result;
    g_autofree char *name = name_result(self, call);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .name = name,
                                          .fields = &g_array_index(fields, struct pav_field, 0)};
    return self->host->declare(self, &declaration);
}

static uint32_t column_for(struct pav_instance *self, const struct pav_field *field)
{
    const struct latency *latency = self->state;
    GHashTable *known = latency->columns_by_field;
    uint32_t column = GPOINTER_TO_UINT(g_hash_table_lookup(known, field->name));
    if (column == 0) {
        column = self->host->want(self, latency->inputs[BEGIN], field->name, PAV_ROLE_NONE,
                                  PAV_WANT_OPTIONAL | PAV_WANT_NAMED);
        g_hash_table_insert(known, (void *)field->name, GUINT_TO_POINTER(column));
    }
    return column;
}

static int64_t shortest_wanted(const struct pav_filter *rows)
{
    if (!rows || !rows->floor)
        return rows ? 0 : INT64_MAX;
    /* Rounding must not raise it. */
    return (int64_t)CLAMP(pav_to_double(&rows->floor->value) * (1 - DBL_EPSILON), 0, 0x1p62);
}

void results_pass_on_demand(struct pav_instance *self, struct kind *kind)
{
    const struct pav_event *result = kind->result;
    const struct latency *latency = self->state;
    GPtrArray *columns = latency->results->columns;
    g_ptr_array_set_size(columns, (gint)MAX(columns->len, result->n_fields));
    kind->shortest = shortest_wanted(result->rows);
    if (kind->shortest == 0)
        kind->columns = g_new0(uint32_t, result->n_wanted + 1);
    for (uint64_t i = 0; i < result->n_wanted; i++) {
        uint32_t field = result->wanted[i];
        if (!columns->pdata[field])
            columns->pdata[field] = g_new0(struct pav_value, PAV_BATCH_ROWS);
        if (field >= kind->event->n_fields)
            continue;
        const struct pav_field *type = kind->event->fields[field];
        if (kind->columns)
            kind->columns[i] = column_for(self, type);
        else if (type->flags & PAV_FIELD_PRIVATE)
            column_for(self, type);
    }
    if (result->stacks)
        self->host->add_flags(self, latency->inputs[BEGIN], PAV_INPUT_STACKS);
}

/* Takes over `begin`, which may be NULL if the kind has columns. */
__attribute__((always_inline)) static inline void add(struct results *results,
                                                      const struct kind *kind,
                                                      const struct pav_batch *batch,
                                                      struct result result, int64_t time)
{
    uint32_t row = results->count++, n_fields = kind->event->n_fields;
    results->rows[row] = result;
    results->consumed = batch;
    results->times[row] = time;
    results->ids[row] = kind->result->id;
    struct pav_value *const *columns = (struct pav_value *const *)results->columns->pdata;
    const uint32_t *wanted = kind->result->wanted;
    for (uint64_t i = 0, end = kind->result->n_wanted; i < end; i++) {
        uint32_t field = wanted[i];
        if (field == n_fields + RESULT_DURATION)
            columns[field][row] = pav_int(result.duration);
        else if (field == n_fields + RESULT_RET)
            columns[field][row] = result.ret ? *result.ret : pav_none();
        else if (result.begin)
            columns[field][row] = result.begin->values[field];
        else if (kind->columns)
            columns[field][row] = batch->columns[kind->columns[i]][result.batch_row];
    }
    if (results->count == PAV_BATCH_ROWS)
        results_flush(results);
}

void results_add(struct results *results, const struct call *call, const struct pav_batch *batch,
                 int64_t time, const struct pav_value *ret)
{
    struct pav_instance *self = results->self;
    const struct kind *kind = kind_of_call(self->state, call, batch);
    struct result result = {.batch_row = call->batch_row,
                            .duration = (int64_t)((uint64_t)time - (uint64_t)call->time),
                            .ret = ret};
    if (result.duration < kind->shortest)
        return;
    if (call->row || !kind->columns)
        result.begin = call->row ? self->host->row_ref(call->row)
                                 : self->host->retain(self, batch, call->batch_row);
    add(results, kind, batch, result, time);
}

void results_add_adjacent(struct results *results, const struct kind *kind,
                          const struct pav_batch *batch, uint32_t row, const struct pav_value *ret)
{
    struct pav_instance *self = results->self;
    int64_t time = batch->times[row + 1];
    struct result result = {kind->columns ? NULL : self->host->retain(self, batch, row), row,
                            (int64_t)((uint64_t)time - (uint64_t)batch->times[row]), ret};
    add(results, kind, batch, result, time);
}

static const struct pav_row *begin_of(struct results *results, uint32_t row)
{
    struct result *result = &results->rows[row];
    if (!result->begin)
        result->begin =
            results->self->host->retain(results->self, results->consumed, result->batch_row);
    return result->begin;
}

static void expand(void *context, uint32_t row, struct pav_value *values)
{
    struct results *results = context;
    const struct pav_row *begin = begin_of(results, row);
    const struct result *result = &results->rows[row];
    struct pav_value *added =
        mempcpy(values, begin->values, begin->event->n_fields * sizeof *values);
    added[RESULT_RET] = result->ret ? *result->ret : pav_none();
    added[RESULT_DURATION] = pav_int(result->duration);
}

static struct pav_stack *stack_of(void *context, uint32_t row)
{
    struct results *results = context;
    return pav_stack_of_row(results->self, begin_of(results, row));
}

void results_flush(struct results *results)
{
    struct pav_instance *self = results->self;
    struct pav_batch batch = {.size = sizeof batch,
                              .n_rows = results->count,
                              .times = results->times,
                              .ids = results->ids,
                              .columns = (const struct pav_value *const *)results->columns->pdata,
                              .context = results,
                              .expand = expand,
                              .stack = stack_of};
    if (batch.n_rows > 0) {
        batch.repeats = results->consumed ? results->consumed->repeats : NULL;
        self->host->emit(self, &batch);
    }
    for (uint32_t row = 0; row < batch.n_rows; row++)
        if (results->rows[row].begin)
            self->host->row_unref(results->rows[row].begin);
    results->count = 0;
}
