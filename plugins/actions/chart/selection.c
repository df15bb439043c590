#include "selection.h"

#include "common/output/json.h"

#include <math.h>

struct entry {
    double scores[N_CRITERIA];
    char *json;
};

static void entry_free(void *pointer, void *unused)
{
    struct entry *entry = pointer;
    g_free(entry->json);
    g_free(entry);
}

void selection_init(struct selection *selection, guint most)
{
    *selection = (struct selection){.room = {[KEEP_FIRST] = most / 4,
                                             [KEEP_LATEST] = (most + 1) / 4,
                                             [KEEP_LOWEST] = (most + 2) / 4,
                                             [KEEP_HIGHEST] = (most + 3) / 4}};
    for (size_t i = 0; i < N_CRITERIA; i++)
        selection->kept[i] = g_sequence_new(NULL);
}

void selection_clear(struct selection *selection)
{
    for (size_t i = 0; i < N_CRITERIA; i++) {
        g_sequence_foreach(selection->kept[i], entry_free, NULL);
        g_sequence_free(selection->kept[i]);
    }
}

static int compare_scores(const void *first, const void *second, void *criterion)
{
    double a = ((const struct entry *)first)->scores[GPOINTER_TO_SIZE(criterion)];
    double b = ((const struct entry *)second)->scores[GPOINTER_TO_SIZE(criterion)];
    return (a > b) - (a < b);
}

/* What one criterion drops is offered to the next, so no finding is kept twice. */
void selection_add(struct selection *selection, uint64_t number, double value, char *json)
{
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){.scores = {[KEEP_FIRST] = -(double)number,
                                       [KEEP_LATEST] = (double)number,
                                       [KEEP_HIGHEST] = isnan(value) ? -INFINITY : value,
                                       [KEEP_LOWEST] = isnan(value) ? -INFINITY : -value},
                            .json = json};
    for (size_t i = 0; i < N_CRITERIA; i++) {
        g_sequence_insert_sorted(selection->kept[i], entry, compare_scores, GSIZE_TO_POINTER(i));
        if ((guint)g_sequence_get_length(selection->kept[i]) <= selection->room[i])
            return;
        GSequenceIter *weakest = g_sequence_get_begin_iter(selection->kept[i]);
        entry = g_sequence_get(weakest);
        g_sequence_remove(weakest);
    }
    entry_free(entry, NULL);
}

static void put_entry(void *entry, void *data)
{
    json_put_next(data);
    g_string_append(data, ((struct entry *)entry)->json);
}

void selection_put(const struct selection *selection, GString *data)
{
    for (size_t i = 0; i < N_CRITERIA; i++)
        g_sequence_foreach(selection->kept[i], put_entry, data);
}
