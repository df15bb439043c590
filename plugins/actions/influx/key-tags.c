#include "key-tags.h"

#include "common/output/finding.h"
#include "common/output/histogram.h"

struct detector {
    GHashTable *admitted; /* Hashes of keys. */
    uint64_t n_series;
    bool warned;
};

struct key_tags {
    struct pav_instance *self;
    uint64_t most_series;
    GHashTable *detectors; /* By name. */
    char names[PAV_MAX_KEYS][PAV_NOTATION_TEXT];
};

static void detector_free(void *pointer)
{
    struct detector *detector = pointer;
    g_hash_table_unref(detector->admitted);
    g_free(detector);
}

struct key_tags *key_tags_new(struct pav_instance *self)
{
    struct key_tags *tags = g_new0(struct key_tags, 1);
    tags->self = self;
    tags->most_series = (uint64_t)pav_option_int(self, "max-series");
    tags->detectors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, detector_free);
    return tags;
}

void key_tags_free(struct key_tags *tags)
{
    g_hash_table_unref(tags->detectors);
    g_free(tags);
}

static struct detector *detector_of(struct key_tags *tags, const char *name)
{
    struct detector *detector = g_hash_table_lookup(tags->detectors, name);
    if (!detector) {
        detector = g_new0(struct detector, 1);
        detector->admitted = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
        g_hash_table_insert(tags->detectors, g_strdup(name), detector);
    }
    return detector;
}

/* A key is admitted for good or never, so that a series is complete. Its buckets count as they are
 * in its first window. */
static bool admit(struct key_tags *tags, const struct pav_finding *finding, uint64_t hash)
{
    struct detector *detector = detector_of(tags, finding->detector);
    if (g_hash_table_contains(detector->admitted, &hash))
        return true;
    if (detector->n_series < tags->most_series) {
        detector->n_series += 1 + histogram_of(finding->row).n_buckets;
        g_hash_table_add(detector->admitted, g_memdup2(&hash, sizeof hash));
        return true;
    }
    if (!detector->warned && tags->most_series > 0)
        pav_log(tags->self, PAV_LOG_WARNING,
                "the keys of %s make more series than max-series allows; further ones are tagged "
                "(other), and are in the field by_value",
                finding->detector);
    detector->warned = true;
    pav_count(tags->self->host->counter(tags->self, "untagged-findings"), 1);
    return false;
}

void key_tags_get(struct key_tags *tags, const struct pav_finding *finding,
                  struct pav_value *values)
{
    uint64_t hash = 0;
    size_t count = 0;
    for (const char *const *key = finding->keys; key && *key; key++, count++) {
        const struct pav_field *field = finding_field(finding, *key);
        const struct pav_value *value = pav_row_field(finding->row, *key);
        const char *name =
            field ? pav_notation_format(field->notation, value, tags->names[count]) : NULL;
        values[count] = name ? pav_text(name) : *value;
        hash = hash * 31 + pav_keys_hash(value, 1);
    }
    if (count > 0 && !admit(tags, finding, hash))
        for (size_t i = 0; i < count; i++)
            values[i] = pav_text("(other)");
}
