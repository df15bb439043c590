#include "notes.h"

#include "common/output/json.h"

#include <pavcore/helpers.h>

enum { MOST_ALERTS = 10000 };
/* Alertmanager's default resolve_timeout. */
static const int64_t ALERT_LIFE = 300 * PAV_SECOND;

struct alert {
    GHashTable *texts; /* By the annotation's name. */
    int64_t expiry;
};

struct notes {
    GHashTable *alerts;
};

static void alert_free(void *alert)
{
    g_hash_table_unref(((struct alert *)alert)->texts);
    g_free(alert);
}

struct notes *notes_new(void)
{
    struct notes *notes = g_new(struct notes, 1);
    notes->alerts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, alert_free);
    return notes;
}

void notes_free(struct notes *notes)
{
    g_hash_table_unref(notes->alerts);
    g_free(notes);
}

static void put_earlier(GString *out, const struct alert *alert, const struct pav_finding *finding)
{
    GHashTableIter texts;
    g_hash_table_iter_init(&texts, alert->texts);
    for (void *name, *text; g_hash_table_iter_next(&texts, &name, &text);) {
        bool is_current = false;
        for (uint32_t i = 0; i < finding->n_annotations; i++)
            is_current |= strcmp(finding->annotations[i]->name, name) == 0;
        g_autofree char *marked = g_strconcat(text, " (of an earlier finding)", NULL);
        json_put_member(out, name, pav_text(is_current ? NULL : marked));
    }
}

void notes_put(struct notes *notes, GString *out, const char *labels,
               const struct pav_finding *finding)
{
    struct alert *alert = g_hash_table_lookup(notes->alerts, labels);
    if (!alert && finding->n_annotations > 0 && g_hash_table_size(notes->alerts) < MOST_ALERTS) {
        alert = g_new(struct alert, 1);
        alert->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(notes->alerts, g_strdup(labels), alert);
    }
    for (uint32_t i = 0; i < finding->n_annotations; i++) {
        const struct pav_annotation *annotation = finding->annotations[i];
        json_put_member(out, annotation->name, pav_text(annotation->text));
        if (alert)
            g_hash_table_insert(alert->texts, g_strdup(annotation->name),
                                g_strdup(annotation->text));
    }
    if (alert) {
        alert->expiry = pav_now() + ALERT_LIFE;
        put_earlier(out, alert, finding);
    }
}

static gboolean has_expired(void *labels, void *alert, void *unused)
{
    return ((struct alert *)alert)->expiry < pav_now();
}

void notes_expire(struct notes *notes)
{
    g_hash_table_foreach_remove(notes->alerts, has_expired, NULL);
}
