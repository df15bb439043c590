/* Adds rows to the open window, and keeps its keys within their limits. */
#include "quantiles.h"
#include "window.h"

#include <math.h>
#include <stdlib.h>

void drop_example(struct window *window, struct series *series)
{
    if (series->example) {
        window->self->host->row_unref(g_steal_pointer(&series->example));
        window->n_examples--;
    }
}

struct eviction {
    struct window *window;
    double cutoff;      /* All that matter less go, */
    size_t n_at_cutoff; /* and the oldest so many of those that matter just this much. */
};

static bool survives(struct series *series, void *context)
{
    struct eviction *eviction = context;
    struct window *window = eviction->window;
    double importance = aggregate_importance(&series->aggregate, &window->function);
    if (importance > eviction->cutoff ||
        (importance == eviction->cutoff && eviction->n_at_cutoff == 0))
        return true;
    eviction->n_at_cutoff -= importance == eviction->cutoff;
    aggregate_merge(&window->rest.aggregate, &series->aggregate);
    drop_example(window, series);
    return false;
}

/* Moves the quarter of the keys that matter least into the rest. */
static void evict(struct window *window)
{
    struct pav_instance *self = window->self;
    const GPtrArray *all = window->table.series;
    size_t n_before = all->len, n_evicted = MAX(n_before / 4, 1);
    g_autofree double *importances = g_new(double, n_before);
    for (guint i = 0; i < n_before; i++)
        importances[i] =
            aggregate_importance(&((struct series *)all->pdata[i])->aggregate, &window->function);
    qsort(importances, n_before, sizeof *importances, compare_doubles);
    struct eviction eviction = {window, importances[n_evicted - 1]};
    for (size_t i = 0; i < n_evicted; i++)
        eviction.n_at_cutoff += importances[i] == eviction.cutoff;
    table_filter(&window->table, survives, &eviction);

    uint64_t *evicted = self->host->counter(self, "forgotten-keys");
    const char *name = self->function ? "window" : self->name;
    if (*evicted == 0)
        pav_log(self, PAV_LOG_WARNING,
                "`by %s` has more values than the %zu that fit; those that matter least go into "
                "one row, " WINDOW_REST "; set %s.%s higher",
                self->by, n_before, name, n_before >= window->max_keys ? "max-keys" : "max-memory");
    pav_count(evicted, n_evicted);
}

/* Within a batch, values that are the same bit for bit are the same key, even if they point to
 * text. So the series of recent rows spare most rows the hashing and comparing of their text. */
struct recent {
    uint32_t in_use; /* A bit for each. */
    struct {
        struct series *series;
        uint32_t row;
    } slots[32];
};

static struct series *look_up(struct window *window, const struct pav_batch *batch, uint32_t row,
                              struct recent *recent)
{
    struct table *table = &window->table;
    struct pav_value keys[PAV_MAX_KEYS];
    for (uint32_t i = 0; i < table->n_keys; i++)
        keys[i] = batch->columns[i + 1][row];
    uint32_t hash = (uint32_t)pav_keys_hash(keys, table->n_keys);
    struct series *series = table_find(table, keys, hash);
    if (series)
        return series;
    if (table->series->len >= window->max_keys) {
        evict(window);
        recent->in_use = 0;
    }
    series = table_add(table, keys, hash);
    series->is_doubtful = window->rest.aggregate.count > 0;
    return series;
}

static inline bool are_identical(const struct pav_value *left, const struct pav_value *right)
{
    return left->kind == right->kind && left->length == right->length && left->as.u == right->as.u;
}

static inline struct series *series_of(struct window *window, const struct pav_batch *batch,
                                       uint32_t row, struct recent *recent)
{
    const struct pav_value *const *keys = batch->columns + 1;
    const uint32_t n_keys = window->table.n_keys;
    uint64_t bits = 0;
    for (uint32_t i = 0; i < n_keys; i++)
        bits = (bits ^ keys[i][row].as.u) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t slot = bits >> 59;
    bool is_recent = recent->in_use >> slot & 1;
    for (uint32_t i = 0; is_recent && i < n_keys; i++)
        is_recent = are_identical(&keys[i][row], &keys[i][recent->slots[slot].row]);
    if (!is_recent) {
        recent->slots[slot].series = look_up(window, batch, row, recent);
        recent->slots[slot].row = row;
        recent->in_use |= 1U << slot;
    }
    return recent->slots[slot].series;
}

static void keep_example(struct window *window, struct series *series,
                         const struct pav_batch *batch, uint32_t row)
{
    /* Any one will do if the stack is the key. */
    if (series->example ? window->keyed_by_stack : window->n_examples == MAX_EXAMPLES)
        return;
    drop_example(window, series);
    series->example = window->self->host->retain(window->self, batch, row);
    window->n_examples++;
    window->has_had_stack |= window->self->host->row_has_stack(series->example);
}

static inline bool is_finite_number(const struct pav_value *value)
{
    return pav_is_number(value) && (value->kind != PAV_FLOAT || isfinite(value->as.f));
}

/* Returns whether the row best stands for its window so far. */
static inline bool add_value(struct window *window, struct aggregate *aggregate,
                             const struct pav_value *value)
{
    if (window->function.statistic < PERCENTILE || window->table.n_keys == 0)
        return aggregate_add(aggregate, &window->function, value);
    window->table.weight -= aggregate_weight(aggregate);
    bool is_example = aggregate_add(aggregate, &window->function, value);
    window->table.weight += aggregate_weight(aggregate);
    return is_example;
}

static void add_repeats(struct window *window, struct aggregate *aggregate,
                        const struct pav_value *value, const struct pav_repeats *repeats)
{
    if (!function_needs_values(&window->function)) {
        aggregate->count += repeats->count;
        return;
    }
    bool is_summed = g_hash_table_contains(window->subjects, repeats->field);
    size_t weight = aggregate_weight(aggregate);
    aggregate_add_repeats(aggregate, &window->function, value, repeats->count,
                          is_summed ? &repeats->sum : NULL);
    if (window->table.n_keys > 0)
        window->table.weight += aggregate_weight(aggregate) - weight;
}

uint32_t gather_rows(struct window *window, const struct pav_batch *batch, uint32_t row)
{
    const bool needs_value = function_needs_values(&window->function);
    const int64_t last = window->end - (window->end < INT64_MAX);
    struct recent recent;
    recent.in_use = 0;
    for (; row < batch->n_rows && batch->times[row] <= last; row++) {
        const struct pav_value *value = &batch->columns[0][row];
        if (needs_value ? !is_finite_number(value)
                        : window->counts_values && value->kind == PAV_NONE)
            continue;
        if (G_UNLIKELY(window->table.weight > window->max_memory) &&
            window->table.series->len > 1) {
            evict(window);
            recent.in_use = 0;
        }
        struct series *series = series_of(window, batch, row, &recent);
        window->empty_in_a_row = 0;
        if (G_UNLIKELY(batch->repeats)) {
            add_repeats(window, &series->aggregate, value, batch->repeats);
            continue;
        }
        bool is_example = needs_value ? add_value(window, &series->aggregate, value)
                                      : series->aggregate.count++ == 0;
        if (G_UNLIKELY(is_example) && window->event->stacks)
            keep_example(window, series, batch, row);
    }
    return row;
}
