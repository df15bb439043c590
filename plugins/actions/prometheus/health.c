#include "health.h"

#include "common/output/labels.h"
#include "exposition.h"

static const struct family {
    const char *counter; /* NULL for all of the others. */
    const char *name, *label, *help;
} families[] = {
    {"findings", "pavcore_findings_total", "rule", "Findings of a rule."},
    {"seen", "pavcore_events_seen_total", "source", "Events that a source has delivered."},
    {"lost", "pavcore_events_lost_total", "source", "Events that a source has lost."},
    {"overflowed", "pavcore_overflowed_total", "action",
     "Findings and events for which an action's queue had no room."},
    {NULL, "pavcore_health", "part", "The further counters of a source, detector or action."},
};

struct collection {
    GString *samples[G_N_ELEMENTS(families)];
    GHashTable *seen;
};

static void collect(void *context, const char *part, const char *counter, uint64_t value)
{
    struct collection *collection = context;
    const struct family *family = families;
    while (family->counter && strcmp(family->counter, counter) != 0)
        family++;
    /* A rule's function is a detector too, but reports nothing. */
    if (family == families && value == 0 && g_str_has_suffix(part, ")"))
        return;
    g_autoptr(GPtrArray) labels = labels_new();
    labels_add(labels, family->label, part);
    labels_add(labels, "counter", family->counter ? NULL : counter);
    g_autofree char *joined = exposition_join_labels(labels);
    /* A plugin may have a counter with the name of one of the core's, which come first. */
    if (g_hash_table_add(collection->seen, g_strconcat(family->name, joined, NULL)))
        exposition_put_sample(collection->samples[family - families], family->name, "", joined,
                              (double)value);
}

void health_put(struct pav_instance *self, GString *out)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct collection collection = {.seen = seen};
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        collection.samples[i] = g_string_new(NULL);
    self->host->each_counter(self, collect, &collection);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        g_autoptr(GString) samples = collection.samples[i];
        exposition_put_family(out, families[i].name, families[i].counter ? "counter" : "gauge",
                              families[i].help);
        g_string_append(out, samples->str);
    }
}
