#include "table.h"

#include <stdlib.h>

enum {
    FEWEST_SLOTS = 16,
    /* The allocator's, and a series' share of the list and the slots. */
    OVERHEAD = 2 * 16 + 6 * sizeof(struct series *)
};

static void place(struct table *table, struct series *series)
{
    size_t slot = series->hash & (table->n_slots - 1);
    while (table->slots[slot])
        slot = (slot + 1) & (table->n_slots - 1);
    table->slots[slot] = series;
}

static void rebuild(struct table *table)
{
    g_free(table->slots);
    table->n_slots = FEWEST_SLOTS;
    while (table->n_slots < 2 * (size_t)table->series->len)
        table->n_slots *= 2;
    table->slots = g_new0(struct series *, table->n_slots);
    for (guint i = 0; i < table->series->len; i++)
        place(table, table->series->pdata[i]);
}

void table_init(struct table *table)
{
    *table = (struct table){.series = g_ptr_array_new()};
    rebuild(table);
}

void table_clear(struct table *table)
{
    g_ptr_array_unref(table->series);
    g_free(table->slots);
}

struct series *table_find(const struct table *table, const struct pav_value *keys, uint32_t hash)
{
    for (size_t slot = hash;; slot++) {
        struct series *series = table->slots[slot & (table->n_slots - 1)];
        if (!series || (series->hash == hash && pav_keys_equal(series->keys, keys, table->n_keys)))
            return series;
    }
}

static size_t weigh(const struct table *table, const struct series *series)
{
    size_t weight = sizeof *series + OVERHEAD + aggregate_weight(&series->aggregate);
    for (const struct pav_value *key = series->keys; key < series->keys + table->n_keys; key++)
        weight += sizeof *key + (pav_is_string(key) ? key->length + 1 : 0);
    return weight;
}

struct series *table_add(struct table *table, const struct pav_value *keys, uint32_t hash)
{
    struct series *series = g_new(struct series, 1);
    *series = (struct series){.keys = pav_keys_copy(keys, table->n_keys), .hash = hash};
    table->weight += weigh(table, series);
    g_ptr_array_add(table->series, series);
    if (table->n_slots < 2 * (size_t)table->series->len)
        rebuild(table);
    else
        place(table, series);
    return series;
}

void table_filter(struct table *table, bool (*keeps)(struct series *series, void *context),
                  void *context)
{
    guint kept = 0;
    table->weight = 0;
    for (guint i = 0; i < table->series->len; i++) {
        struct series *series = table->series->pdata[i];
        if (keeps(series, context)) {
            table->series->pdata[kept++] = series;
            table->weight += weigh(table, series);
        } else {
            aggregate_clear(&series->aggregate);
            free(series->keys);
            g_free(series);
        }
    }
    if (kept < table->series->len) {
        g_ptr_array_set_size(table->series, (gint)kept);
        rebuild(table);
    }
}
