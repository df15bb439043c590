/* Reads what the kernel has counted under each key, and emits it as repeats of the key's example.
 */
#include <bpf/bpf.h>

#include "sites.h"

struct example {
    const struct tally *tally;
    const struct pairing *pairing;
    int64_t window_end, duration;
    struct counts reported;
    uint32_t n_rows, n_columns;
    const struct pav_event *events[2];
    struct pav_value *values; /* Column after column. */
    uint64_t key[];
};

struct tallies {
    struct offload *offload;
    GPtrArray *in_windows, *in_whole_run; /* Of struct example. */
    int64_t next_end;
};

static void free_example(void *example)
{
    if (example)
        free(((struct example *)example)->values);
    g_free(example);
}

struct tallies *tallies_new(struct offload *offload)
{
    struct tallies tallies = {offload, g_ptr_array_new_with_free_func(free_example),
                              g_ptr_array_new_with_free_func(free_example), INT64_MAX};
    return g_memdup2(&tallies, sizeof tallies);
}

void tallies_free(struct tallies *tallies)
{
    g_ptr_array_unref(tallies->in_windows);
    g_ptr_array_unref(tallies->in_whole_run);
    g_free(tallies);
}

/* They are decoded now, while the thread still has its name. */
static void keep_values(struct example *example, struct rows *rows, const struct example_rows *from)
{
    for (uint32_t row = 0; row < example->n_rows; row++) {
        example->events[row] = from->channels[row]->event;
        example->n_columns = MAX(example->n_columns, example->events[row]->n_fields);
    }
    uint32_t n_values = example->n_columns * example->n_rows;
    g_autofree struct pav_value *values = g_new0(struct pav_value, n_values);
    for (uint32_t row = 0; row < example->n_rows; row++) {
        const struct pav_event *event = example->events[row];
        for (uint32_t field = 0; field < event->n_fields; field++)
            values[field * example->n_rows + row] =
                rows_decode(rows, from->channels[row], from->samples[row], field);
    }
    example->values = pav_keys_copy(values, n_values);
}

void tallies_add(struct tallies *tallies, const struct tally *tally, const uint64_t *key,
                 const struct example_rows *rows)
{
    struct offload *offload = tallies->offload;
    struct example *example = g_malloc(sizeof *example + (size_t)tally->n_key_words * WORD);
    *example = (struct example){tally, rows->pairing, INT64_MAX, rows->duration,
                                .n_rows = rows->pairing ? 2 : 1};
    memcpy(example->key, key, (size_t)tally->n_key_words * WORD);
    keep_values(example, &offload->plan->stream->rows, rows);
    bool is_whole = tally->window == PAV_WHOLE_RUN;
    if (!is_whole &&
        __builtin_add_overflow(offload->shared->origin + (int64_t)key[1] * tally->window,
                               tally->window, &example->window_end))
        example->window_end = INT64_MAX;
    g_ptr_array_add(is_whole ? tallies->in_whole_run : tallies->in_windows, example);
    tallies->next_end = MIN(tallies->next_end, example->window_end);
}

int64_t tallies_next_end(const struct tallies *tallies)
{
    return tallies->next_end;
}

static void emit(struct offload *offload, const struct example *example, struct pav_repeats repeats)
{
    struct pav_instance *self = offload->plan->self;
    const struct pairing *pairing = example->pairing;
    const struct pav_event *counted = pairing ? pairing->shortcut->result : example->events[0];
    if (example->tally->subject >= 0)
        repeats.field = counted->fields[example->tally->subject];
    g_autofree const struct pav_value **columns =
        g_new(const struct pav_value *, example->n_columns);
    for (uint32_t i = 0; i < example->n_columns; i++)
        columns[i] = &example->values[(size_t)i * example->n_rows];
    int64_t now = offload->plan->stream->now, times[] = {now - example->duration, now};
    uint32_t ids[] = {example->events[0]->id, example->events[example->n_rows - 1]->id};
    struct pav_batch batch = {.size = sizeof batch,
                              .n_rows = example->n_rows,
                              .times = times,
                              .ids = ids,
                              .columns = columns,
                              .repeats = &repeats,
                              .query = pairing ? pairing->taken->query : NULL};
    self->host->emit(self, &batch);
    if (pairing)
        samples_count_pairs(offload, pairing, repeats.count);
}

static void report(struct offload *offload, struct example *example, bool is_last)
{
    int map = offload->tally_maps[example->tally->n_key_words];
    struct counts counts;
    int status = is_last ? bpf_map_lookup_and_delete_elem(map, example->key, &counts)
                         : bpf_map_lookup_elem(map, example->key, &counts);
    if (status != 0 || counts.n_repeats == example->reported.n_repeats)
        return;
    emit(offload, example,
         (struct pav_repeats){.size = sizeof(struct pav_repeats),
                              .count = counts.n_repeats - example->reported.n_repeats,
                              .sum = counts.sum - example->reported.sum});
    example->reported = counts;
}

void tallies_close(struct tallies *tallies, int64_t time)
{
    GPtrArray *all = tallies->in_windows;
    guint n_left = 0;
    rows_flush(&tallies->offload->plan->stream->rows);
    tallies->next_end = INT64_MAX;
    for (guint i = 0; i < all->len; i++) {
        struct example *example = g_steal_pointer(&all->pdata[i]);
        if (example->window_end > time) {
            tallies->next_end = MIN(tallies->next_end, example->window_end);
            all->pdata[n_left++] = example;
        } else {
            report(tallies->offload, example, true);
            free_example(example);
        }
    }
    g_ptr_array_set_size(all, (gint)n_left);
}

void tallies_report(struct tallies *tallies)
{
    rows_flush(&tallies->offload->plan->stream->rows);
    FOR_EACH (struct example, example, tallies->in_windows)
        report(tallies->offload, example, false);
    FOR_EACH (struct example, example, tallies->in_whole_run)
        report(tallies->offload, example, false);
}
