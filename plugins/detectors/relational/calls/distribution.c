#include "distribution.h"

#include <math.h>

/* The references that had no event come first. */
#define CATEGORIES (SPREAD_BUCKETS + 1)

struct distribution {
    unsigned n_categories;
    char labels[CATEGORIES][32];
    double counts[N_RUNS][CATEGORIES];
};

static void label_category(struct distribution *distribution, unsigned category)
{
    char *label = distribution->labels[category];
    size_t size = sizeof distribution->labels[category];
    unsigned highest = (1U << category) / 2;
    if (category <= 2)
        g_snprintf(label, size, "%u", category);
    else if (category == SPREAD_BUCKETS)
        g_snprintf(label, size, "over %u", highest / 2);
    else
        g_snprintf(label, size, "%u-%u", highest / 2 + 1, highest);
}

static void count_bursts(struct distribution *distribution, const struct comparison *comparison,
                         const struct relation *relation, enum run run)
{
    double *counts = distribution->counts[run];
    double empty = comparison_calls(comparison, run, relation->reference);
    for (unsigned i = 0; i < SPREAD_BUCKETS; i++) {
        double bursts = (double)comparison_at(comparison, run, relation->event)->spread[i];
        counts[i + 1] += bursts;
        empty -= bursts;
        if (bursts > 0)
            distribution->n_categories = MAX(distribution->n_categories, i + 2);
    }
    counts[0] += fmax(empty, 0);
}

/* The other relations know only whether or not each reference had its event. */
static void count_links(struct distribution *distribution, const struct comparison *comparison,
                        const struct relation *relation, enum run run)
{
    struct fraction fraction = relation_fraction(comparison, relation, run);
    double linked = fraction.events;
    if (relation->kind != RELATION_BACKWARD) {
        struct link link = {relation->kind == RELATION_KEY ? LINK_USED_BY : LINK_AFTER,
                            relation->slot, relation->reference};
        linked = (double)context_count_link(comparison_at(comparison, run, relation->event), link);
    }
    distribution->counts[run][0] += fmax(fraction.references - linked, 0);
    distribution->counts[run][1] += linked;
}

static struct distribution measure(const struct comparison *comparison, const struct cause *cause)
{
    struct distribution distribution = {.n_categories = 2};
    enum relation_kind kind = cause_relation(cause)->kind;
    for (guint i = 0; i < cause->relations->len; i++) {
        const struct relation *relation = &g_array_index(cause->relations, struct relation, i);
        for (enum run run = GOOD; run < N_RUNS; run++)
            (kind == RELATION_NEST ? count_bursts : count_links)(&distribution, comparison,
                                                                 relation, run);
    }
    for (unsigned i = 0; i < distribution.n_categories; i++)
        label_category(&distribution, i);
    if (kind != RELATION_NEST) {
        g_strlcpy(distribution.labels[0], "no", sizeof distribution.labels[0]);
        g_strlcpy(distribution.labels[1], "yes", sizeof distribution.labels[1]);
    }
    return distribution;
}

void distribution_publish(const struct wording *wording, const struct cause *cause, unsigned rank)
{
    struct distribution distribution = measure(wording->comparison, cause);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    for (enum run run = GOOD; run < N_RUNS; run++) {
        double total = 0;
        for (unsigned i = 0; i < distribution.n_categories; i++)
            total += distribution.counts[run][i];
        for (unsigned i = 0; i < distribution.n_categories; i++) {
            struct pav_value row[] = {
                pav_text(run == GOOD ? "good" : "bad"), pav_text(distribution.labels[i]),
                pav_float(100 * distribution.counts[run][i] / fmax(total, 1))};
            g_array_append_vals(values, row, G_N_ELEMENTS(row));
        }
    }

    const struct relation *relation = cause_relation(cause);
    g_autofree char *name = g_strdup_printf("relation-%u", rank);
    g_autofree char *ratio = wording_ratio(wording, relation);
    g_autofree char *event = wording_event(wording, relation);
    g_autofree char *reference = wording_reference(wording, relation);
    g_autofree char *title = g_strdup_printf("Cause %u: %s", rank, ratio);
    g_autofree char *category = g_strconcat(relation->kind == RELATION_NEST       ? "number of "
                                            : relation->kind == RELATION_BACKWARD ? "came from "
                                                                                  : "led to ",
                                            event, NULL);
    g_autofree char *part = g_strconcat("share of ", reference, NULL);
    struct pav_table table = {
        .size = sizeof table,
        .n_columns = 3,
        .name = name,
        .title = title,
        .view = "bars",
        .columns = (const char *const[]){"run", category, part},
        .units = (const char *const[]){NULL, NULL, "%"},
        .values = &g_array_index(values, struct pav_value, 0),
        .n_rows = values->len / 3,
    };
    struct pav_instance *self = wording->study->self;
    self->host->publish(self, &table);
}
