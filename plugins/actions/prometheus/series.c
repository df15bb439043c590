#include "series.h"

#include "common/output/finding.h"
#include "common/output/histogram.h"
#include "common/output/labels.h"
#include "exposition.h"

#include <math.h>

/* How long a series outlasts its latest value, beyond the length of its window. */
#define GAUGE_LIFE (2 * PAV_SECOND)
#define WHOLE_RUN_LIFE (300 * PAV_SECOND)
#define HISTOGRAM_LIFE (3600 * PAV_SECOND)

enum family { FIRING, VALUE, DISTRIBUTION = VALUE + 3, N_FAMILIES = DISTRIBUTION + 3 };
enum { PLAIN, SECONDS, BYTES }; /* Added to VALUE or DISTRIBUTION. */

static const char *const names[N_FAMILIES] = {
    "pavcore_firing",
    "pavcore_value",
    "pavcore_value_seconds",
    "pavcore_value_bytes",
    "pavcore_distribution",
    "pavcore_distribution_seconds",
    "pavcore_distribution_bytes",
};

struct series {
    double value; /* Of a histogram, the sum. */
    int64_t expiry;
    GHashTable *counts; /* Of a histogram: by the address of a bound in its group's `bounds`. */
};

/* A rule's series in one family. */
struct group {
    GHashTable *by_labels;
    GTree *bounds; /* All series have the same buckets, or they could not be added up. */
    bool is_whole; /* Its values are integers. */
};

struct store {
    struct pav_instance *self;
    guint max_series;
    uint64_t *omitted;
    GMutex lock;
    GHashTable *groups[N_FAMILIES]; /* By the rule's name. */
};

#define LOCK(store)                                                                                \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(store)->lock)

static void series_free(void *pointer)
{
    struct series *series = pointer;
    g_clear_pointer(&series->counts, g_hash_table_unref);
    g_free(series);
}

static void group_free(void *pointer)
{
    struct group *group = pointer;
    g_hash_table_unref(group->by_labels);
    g_tree_unref(group->bounds);
    g_free(group);
}

struct store *store_new(struct pav_instance *self)
{
    struct store *store = g_new0(struct store, 1);
    store->self = self;
    store->max_series = pav_option_int(self, "max-series");
    store->omitted = self->host->counter(self, "omitted-values");
    g_mutex_init(&store->lock);
    for (size_t i = 0; i < N_FAMILIES; i++)
        store->groups[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, group_free);
    return store;
}

void store_free(struct store *store)
{
    for (size_t i = 0; i < N_FAMILIES; i++)
        g_hash_table_unref(store->groups[i]);
    g_mutex_clear(&store->lock);
    g_free(store);
}

/* ---- Finding a series ------------------------------------------------------------------------ */

static int compare_bounds(const void *first, const void *second, void *unused)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static struct group *group_of(struct store *store, unsigned family,
                              const struct pav_finding *finding)
{
    struct group *group = g_hash_table_lookup(store->groups[family], finding->detector);
    if (group)
        return group;
    uint32_t kind = finding->row ? pav_row_field(finding->row, "max")->kind : PAV_NONE;
    group = g_new(struct group, 1);
    *group = (struct group){
        .by_labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, series_free),
        .bounds = g_tree_new_full(compare_bounds, NULL, g_free, NULL),
        .is_whole = (kind == PAV_INT || kind == PAV_UINT) && family != DISTRIBUTION + SECONDS,
    };
    g_hash_table_insert(store->groups[family], g_strdup(finding->detector), group);
    return group;
}

static char *describe_labels(const struct pav_finding *finding)
{
    static const char *const reserved[] = {"instance", "job", "le", "quantile", NULL};
    g_autoptr(GPtrArray) labels = labels_new();
    labels_add(labels, "rule", finding->detector);
    labels_add_keys(labels, finding, reserved);
    return exposition_join_labels(labels);
}

/* NULL if the rule has too many. */
static struct series *series_of(struct store *store, struct group *group,
                                const struct pav_finding *finding)
{
    g_autofree char *labels = describe_labels(finding);
    struct series *series = g_hash_table_lookup(group->by_labels, labels);
    if (series)
        return series;
    if (g_hash_table_size(group->by_labels) < store->max_series) {
        series = g_new0(struct series, 1);
        g_hash_table_insert(group->by_labels, g_steal_pointer(&labels), series);
        return series;
    }
    if (*store->omitted == 0)
        pav_log(store->self, PAV_LOG_WARNING,
                "%s has more than %u keys, so further ones are left out and counted; raise "
                "`max-series`",
                finding->detector, store->max_series);
    pav_count(store->omitted, 1);
    return NULL;
}

/* ---- Updates --------------------------------------------------------------------------------- */

struct unit {
    unsigned base;
    double size; /* In nanoseconds or bytes. */
};

static struct unit unit_named(const char *name)
{
    g_autofree char *one = g_strconcat("1", name, NULL);
    struct pav_value size;
    enum pav_dimension dimension;
    if (pav_quantity_parse(one, &size, &dimension) || dimension == PAV_PLAIN)
        return (struct unit){PLAIN, 1};
    return (struct unit){dimension == PAV_DURATION ? SECONDS : BYTES, pav_to_double(&size)};
}

static double convert(struct unit unit, double value)
{
    return value * unit.size / (unit.base == SECONDS ? PAV_SECOND : 1);
}

/* A bucket of pavcore's ends before its bound, and one of Prometheus's with it. */
static double bound_below(const struct group *group, struct unit unit, double edge)
{
    return convert(unit, group->is_whole ? ceil(edge) - 1 : edge);
}

static void *add_bound(struct group *group, double bound)
{
    void *known = g_tree_lookup(group->bounds, &bound);
    if (!known) {
        known = g_memdup2(&bound, sizeof bound);
        g_tree_insert(group->bounds, known, known);
    }
    return known;
}

static void add_buckets(struct group *group, struct series *series, struct unit unit,
                        const struct pav_row *row)
{
    if (!series->counts)
        series->counts = g_hash_table_new(NULL, NULL);
    if (row->event->window == PAV_WHOLE_RUN) {
        g_hash_table_remove_all(series->counts);
        series->value = 0;
    }
    struct histogram histogram = histogram_of(row);
    uint64_t total = 0;
    for (uint32_t i = 0; i < histogram.n_buckets; i++) {
        struct pav_bucket bucket = histogram_bucket(&histogram, i);
        /* The lower bound tells Prometheus where to seek a quantile. That of 0 holds only zeros. */
        if (bucket.from != 0)
            add_bound(group, bound_below(group, unit, bucket.from));
        void *bound = add_bound(group, bucket.from == 0 ? 0 : bound_below(group, unit, bucket.to));
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(series->counts, bound));
        g_hash_table_insert(series->counts, bound, GSIZE_TO_POINTER(count + bucket.count));
        total += bucket.count;
    }
    const struct pav_value *mean = pav_row_field(row, "mean");
    if (pav_is_number(mean))
        series->value += convert(unit, pav_to_double(mean) * (double)total);
}

void store_measure(struct store *store, const struct pav_finding *measurement)
{
    const struct pav_row *row = measurement->row;
    int32_t buckets = pav_event_role(row->event, PAV_ROLE_BUCKETS);
    if (!pav_is_number(&measurement->value) || (buckets >= 0 && histogram_of(row).n_buckets == 0))
        return;
    struct unit unit =
        unit_named(buckets >= 0 ? row->event->fields[buckets]->unit : measurement->unit);
    LOCK(store);
    struct group *group =
        group_of(store, (buckets >= 0 ? DISTRIBUTION : VALUE) + unit.base, measurement);
    struct series *series = series_of(store, group, measurement);
    if (!series)
        return;
    if (buckets >= 0)
        add_buckets(group, series, unit, row);
    else
        series->value = convert(unit, pav_to_double(&measurement->value));
    int64_t window = row->event->window;
    series->expiry =
        pav_now() + (window == PAV_WHOLE_RUN ? WHOLE_RUN_LIFE
                                             : MIN(window, INT64_MAX / 2) +
                                                   (buckets >= 0 ? HISTOGRAM_LIFE : GAUGE_LIFE));
}

void store_set_state(struct store *store, const struct pav_finding *finding)
{
    LOCK(store);
    struct group *group = group_of(store, FIRING, finding);
    if (finding->state == PAV_STATE_RESOLVED) {
        g_autofree char *labels = describe_labels(finding);
        g_hash_table_remove(group->by_labels, labels);
        return;
    }
    struct series *series = series_of(store, group, finding);
    if (series)
        *series = (struct series){.value = 1, .expiry = INT64_MAX};
}

static gboolean has_expired(void *labels, void *series, void *now)
{
    return ((struct series *)series)->expiry < *(int64_t *)now;
}

static gboolean expire_group(void *rule, void *pointer, void *now)
{
    struct group *group = pointer;
    g_hash_table_foreach_remove(group->by_labels, has_expired, now);
    return g_hash_table_size(group->by_labels) == 0;
}

void store_expire(struct store *store)
{
    LOCK(store);
    int64_t now = pav_now();
    for (size_t i = 0; i < N_FAMILIES; i++)
        g_hash_table_foreach_remove(store->groups[i], expire_group, &now);
}

/* ---- The page -------------------------------------------------------------------------------- */

static void put_bucket(GString *out, const char *name, const char *labels, double bound,
                       size_t count)
{
    g_string_append_printf(out, "%s_bucket{%s,le=\"", name, labels);
    exposition_put_number(out, bound);
    g_string_append_printf(out, "\"} %zu\n", count);
}

static void put_histogram(GString *out, const char *name, const char *labels,
                          const struct group *group, const struct series *series)
{
    size_t count = 0;
    for (GTreeNode *node = g_tree_node_first(group->bounds); node; node = g_tree_node_next(node)) {
        const double *bound = g_tree_node_key(node);
        count += GPOINTER_TO_SIZE(g_hash_table_lookup(series->counts, bound));
        if (isfinite(*bound))
            put_bucket(out, name, labels, *bound, count);
    }
    put_bucket(out, name, labels, INFINITY, count);
    exposition_put_sample(out, name, "_sum", labels, series->value);
    exposition_put_sample(out, name, "_count", labels, (double)count);
}

static void put_group(GString *out, const char *name, const struct group *group)
{
    g_autoptr(GList) all =
        g_list_sort(g_hash_table_get_keys(group->by_labels), (GCompareFunc)strcmp);
    for (const GList *labels = all; labels; labels = labels->next) {
        const struct series *series = g_hash_table_lookup(group->by_labels, labels->data);
        if (series->counts)
            put_histogram(out, name, labels->data, group, series);
        else
            exposition_put_sample(out, name, "", labels->data, series->value);
    }
}

void store_put(struct store *store, GString *out)
{
    LOCK(store);
    for (size_t i = 0; i < N_FAMILIES; i++) {
        g_autoptr(GList) groups = g_hash_table_get_values(store->groups[i]);
        if (groups)
            exposition_put_family(out, names[i], i < DISTRIBUTION ? "gauge" : "histogram",
                                  i == FIRING        ? "Present while a rule with `for` is firing."
                                  : i < DISTRIBUTION ? "The latest result of a rule's aggregate."
                                                     : "All values of a rule's hist.");
        for (const GList *group = groups; group; group = group->next)
            put_group(out, names[i], group->data);
    }
}
