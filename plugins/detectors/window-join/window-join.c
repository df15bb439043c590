/* Puts the results of several aggregates for one window and key into one event, so that a rule can
 * do arithmetic on them. */
#include "common/windows/keys.h"

#include <stdlib.h>

enum { MAX_INPUTS = 16 };

struct joined {
    uint64_t window; /* Its number, from the start of the run. */
    struct pav_value *keys;
    uint32_t n_keys;
    uint32_t partial;
    int64_t time;
    const struct pav_row *example; /* Lends its stack. */
    struct pav_value values[];
};

struct join {
    uint32_t n_inputs, n_keys, n_bound;
    const struct pav_field *types[MAX_INPUTS];
    int64_t length;
    const struct pav_event *event;
    struct pav_writer *writer;
    GHashTable *rows;
    GPtrArray *waiting; /* The same rows, in the order in which they came. */
    uint64_t oldest;    /* The window of the oldest of them. */
    size_t max_rows;
    /* The first and the last window in which each input had events, where `active` has its bit. */
    uint64_t first[MAX_INPUTS], last[MAX_INPUTS];
    uint32_t active;
};

static guint hash_row(const void *pointer)
{
    const struct joined *row = pointer;
    return (guint)(pav_keys_hash(row->keys, row->n_keys) + row->window * 0x9e3779b1);
}

static gboolean equal_rows(const void *left, const void *right)
{
    const struct joined *a = left, *b = right;
    return a->window == b->window && pav_keys_equal(a->keys, b->keys, a->n_keys);
}

/* ---- Planning -------------------------------------------------------------------------------- */

static int32_t join_create(struct pav_instance *self)
{
    struct join *join = self->state;
    join->writer = pav_writer_new(self);
    join->rows = g_hash_table_new(hash_row, equal_rows);
    join->waiting = g_ptr_array_new();
    join->oldest = UINT64_MAX;
    join->max_rows = pav_option_int(self, "max-rows");
    if (!self->function)
        return pav_fail(self, "a rule adds it by itself, as in `count(a) / count(b) > 0.5`");
    join->n_inputs = g_strv_length((char **)self->arguments);
    if (join->n_inputs > MAX_INPUTS)
        return pav_fail(self, "a rule takes up to %d aggregates", MAX_INPUTS);
    for (uint32_t i = 0; i < join->n_inputs; i++)
        self->host->subscribe(self, self->arguments[i],
                              PAV_INPUT_NUMERIC | PAV_INPUT_UNGROUPED | PAV_INPUT_PARTIAL);
    return PAV_OK;
}

static int32_t join_prepare(struct pav_instance *self)
{
    const struct join *join = self->state;
    if (join->event && join->event->stacks)
        self->host->add_flags(self, 0, PAV_INPUT_STACKS);
    return PAV_OK;
}

static int32_t declare_result(struct pav_instance *self, const struct pav_field *const *keys)
{
    struct join *join = self->state;
    struct pav_field fields[MAX_INPUTS + PAV_MAX_KEYS + 2] = {0};
    for (uint32_t i = 0; i < join->n_inputs; i++)
        fields[i] =
            (struct pav_field)PAV_FIELD(.name = self->arguments[i], .unit = join->types[i]->unit,
                                        .flags = PAV_FIELD_COMPUTED |
                                                 (join->types[i]->flags & PAV_FIELD_TOTAL));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    window_describe_keys(self, fields, fields + join->n_inputs, keys, names);
    struct pav_declaration declaration = {.size = sizeof declaration,
                                          .name = self->subject,
                                          .fields = fields,
                                          .window = join->length};
    join->event = self->host->declare(self, &declaration);
    return join->event ? join_prepare(self) : PAV_ERROR;
}

static int32_t join_bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                         int32_t field)
{
    struct join *join = self->state;
    if (event->window == 0)
        return pav_fail(self,
                        "%s is no aggregate, so nothing says which of its events goes with which "
                        "of the others; use mean(...), sum(...) or the like",
                        self->arguments[input]);
    if (join->length && event->window != join->length)
        return pav_fail(self, "%s has windows of another length than the others; give them one",
                        self->arguments[input]);
    if (join->types[input])
        return PAV_NO;
    join->length = event->window;
    join->types[input] = event->fields[field];
    const struct pav_field *keys[PAV_MAX_KEYS];
    window_want_keys(self, input, event, true, keys);
    join->n_keys = self->host->want(self, input, NULL, PAV_ROLE_PARTIAL, 0) - 1;
    return ++join->n_bound == join->n_inputs ? declare_result(self, keys) : PAV_OK;
}

/* ---- Emitting -------------------------------------------------------------------------------- */

static void free_row(struct pav_instance *self, struct joined *row)
{
    if (row->example)
        self->host->row_unref(row->example);
    free(row->keys);
    g_free(row);
}

/* An aggregate that has no keys yet gives a 0 that has none either. */
static bool is_placeholder(const struct join *join, const struct joined *row)
{
    for (uint32_t i = 0; i < join->n_keys; i++)
        if (row->keys[i].kind != PAV_NONE)
            return false;
    for (uint32_t i = 0; i < join->n_inputs; i++)
        if (pav_is_number(&row->values[i]) && pav_to_double(&row->values[i]) != 0)
            return false;
    return join->n_keys > 0;
}

static bool is_rest(const struct joined *row)
{
    struct pav_value rest = pav_text(WINDOW_REST);
    return row->n_keys > 0 && pav_keys_equal(row->keys, &rest, 1);
}

/* If the window has a rest, a key with no result may have gone into that. */
static void emit_row(struct pav_instance *self, const struct joined *row, bool has_rest)
{
    const struct join *join = self->state;
    uint32_t partial = row->partial;
    struct pav_value values[MAX_INPUTS + PAV_MAX_KEYS + 1];
    for (uint32_t i = 0; i < join->n_inputs; i++) {
        bool is_zero = row->values[i].kind == PAV_NONE && (join->types[i]->flags & PAV_FIELD_TOTAL);
        values[i] = is_zero ? pav_int(0) : row->values[i];
        partial |= is_zero && has_rest ? PAV_PARTIAL_LOSS : 0;
    }
    memcpy(values + join->n_inputs, row->keys, join->n_keys * sizeof *values);
    values[join->n_inputs + join->n_keys] = partial ? pav_uint(partial) : pav_none();
    pav_writer_add(join->writer, join->event, row->time, values,
                   row->example ? pav_stack_of_row(self, row->example) : NULL);
}

static int compare_windows(const void *left, const void *right)
{
    uint64_t a = (*(struct joined *const *)left)->window;
    uint64_t b = (*(struct joined *const *)right)->window;
    return (a > b) - (a < b);
}

/* Emits the rows from `first` on that are of its window, and returns the end of them. */
static guint emit_window(struct pav_instance *self, guint first)
{
    struct join *join = self->state;
    struct joined **rows = (struct joined **)join->waiting->pdata;
    guint end = first;
    int64_t time = INT64_MIN;
    bool has_rest = false;
    for (; end < join->waiting->len && rows[end]->window == rows[first]->window; end++) {
        time = MAX(time, rows[end]->time);
        has_rest |= is_rest(rows[end]);
    }
    for (guint i = first; i < end; i++) {
        rows[i]->time = time;
        if (join->event && (end == first + 1 || !is_placeholder(join, rows[i])))
            emit_row(self, rows[i], has_rest);
        g_hash_table_remove(join->rows, rows[i]);
        free_row(self, rows[i]);
    }
    return end;
}

static int32_t emit_before(struct pav_instance *self, uint64_t window)
{
    struct join *join = self->state;
    if (join->oldest >= window)
        return PAV_OK;
    g_ptr_array_sort(join->waiting, compare_windows);
    struct joined **rows = (struct joined **)join->waiting->pdata;
    guint done = 0;
    while (done < join->waiting->len && rows[done]->window < window)
        done = emit_window(self, done);
    join->oldest = done < join->waiting->len ? rows[done]->window : UINT64_MAX;
    g_ptr_array_remove_range(join->waiting, 0, done);
    pav_writer_flush(join->writer);
    return PAV_OK;
}

/* The window that is open at this time. */
static uint64_t window_at(struct pav_instance *self, int64_t time)
{
    const struct join *join = self->state;
    if (time < self->run->origin || join->length == PAV_WHOLE_RUN || join->length == 0)
        return 0;
    return ((uint64_t)time - (uint64_t)self->run->origin) / join->length;
}

static int32_t join_advance(struct pav_instance *self, int64_t time)
{
    return emit_before(self, window_at(self, time));
}

static void warn_if_disjoint(struct pav_instance *self)
{
    const struct join *join = self->state;
    for (uint32_t i = 0; i < join->n_inputs * join->n_inputs; i++) {
        uint32_t a = i / join->n_inputs, b = i % join->n_inputs;
        if ((join->active >> a & join->active >> b & 1) && join->last[a] < join->first[b]) {
            pav_log(self, PAV_LOG_WARNING,
                    "the events of %s end before those of %s begin, so no window has both; do the "
                    "recordings have different clocks?",
                    self->arguments[a], self->arguments[b]);
            return;
        }
    }
}

static int32_t join_finish(struct pav_instance *self)
{
    if (self->run->recordings[0] && self->run->recordings[1])
        warn_if_disjoint(self);
    return emit_before(self, UINT64_MAX);
}

/* ---- Gathering ------------------------------------------------------------------------------- */

static struct joined *add_row(struct join *join, const struct joined *wanted)
{
    struct joined *row = g_malloc0(sizeof *row + join->n_inputs * sizeof *row->values);
    *row = (struct joined){wanted->window, pav_keys_copy(wanted->keys, join->n_keys), join->n_keys,
                           .time = INT64_MIN};
    g_hash_table_add(join->rows, row);
    g_ptr_array_add(join->waiting, row);
    join->oldest = MIN(join->oldest, row->window);
    return row;
}

static void note_activity(struct join *join, uint32_t input, uint64_t window)
{
    if (!(join->active >> input & 1))
        join->first[input] = window;
    join->last[input] = window;
    join->active |= 1U << input;
}

static int32_t join_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct join *join = self->state;
    for (uint32_t i = 0; i < batch->n_rows; i++) {
        struct pav_value keys[PAV_MAX_KEYS];
        for (uint32_t key = 0; key < join->n_keys; key++)
            keys[key] = batch->columns[key + 1][i];
        const struct pav_value *flags = &batch->columns[join->n_keys + 1][i];
        uint32_t partial = flags->kind == PAV_NONE ? 0 : flags->as.u;
        /* A whole window's time is the first of the next. */
        struct joined wanted = {window_at(self, batch->times[i] - !(partial & PAV_PARTIAL_CUT)),
                                keys, join->n_keys};
        struct joined *row = g_hash_table_lookup(join->rows, &wanted);
        if (!row && join->waiting->len == join->max_rows)
            return pav_fail(self,
                            "more than %zu results wait for those of the other aggregates; use "
                            "longer windows or fewer keys, or set window-join.max-rows higher",
                            join->max_rows);
        row = row ? row : add_row(join, &wanted);
        row->values[batch->ids[i]] = batch->columns[0][i];
        if (pav_to_double(&batch->columns[0][i]) != 0)
            note_activity(join, batch->ids[i], row->window);
        row->partial |= partial;
        row->time = MAX(row->time, batch->times[i]);
        if (batch->ids[i] == 0 && !row->example && join->event && join->event->stacks)
            row->example = self->host->retain(self, batch, i);
    }
    return PAV_OK;
}

static void join_destroy(struct pav_instance *self)
{
    struct join *join = self->state;
    for (guint i = 0; i < join->waiting->len; i++)
        free_row(self, join->waiting->pdata[i]);
    g_ptr_array_unref(join->waiting);
    g_hash_table_unref(join->rows);
    pav_writer_free(join->writer);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "max-rows", .type = PAV_OPTION_INT, .fallback = "4194304", .minimum = "1",
               .maximum = "268435456",
               .help = "How many results may wait for those of the other aggregates"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .flags = PAV_PLUGIN_AGGREGATES,
        .name = "window-join",
        .summary = "Lines up the windows of aggregates, for arithmetic on them",
        .options = options,
        .state_size = sizeof(struct join),
        .create = join_create,
        .prepare = join_prepare,
        .finish = join_finish,
        .destroy = join_destroy,
        .bind = join_bind,
        .consume = join_consume,
        .advance = join_advance,
    };
    return &plugin;
}
