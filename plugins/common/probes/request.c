#include "common/probes/request.h"

#include "common/probes/hits.h"

struct request *request_new(const char *name)
{
    struct request *request = g_new0(struct request, 1);
    request->name = g_strdup(name);
    request->is_raw = g_str_has_prefix(name, PROBE_RAW_PREFIX);
    request->open_calls =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return request;
}

void request_free(struct request *request)
{
    g_hash_table_unref(request->open_calls);
    g_free(request->name);
    g_free(request);
}

static bool have_same_fields(const struct tracepoint *one, const struct tracepoint *other)
{
    bool same = one->n_fields == other->n_fields;
    for (uint32_t i = 0; same && i < one->n_fields; i++) {
        const struct pav_field *left = &one->fields[i].declared;
        const struct pav_field *right = &other->fields[i].declared;
        same = g_str_equal(left->name, right->name) && left->kind == right->kind &&
               left->flags == right->flags && g_strcmp0(left->unit, right->unit) == 0;
    }
    return same;
}

bool request_bind(struct request *request, struct probe *probe, struct pav_instance *self,
                  GError **error)
{
    if (probe->places->len > PROBE_MAX_PLACES) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "%s needs %u probes, and the limit is %d; use a narrower name", request->name,
                    probe->places->len, PROBE_MAX_PLACES);
        return false;
    }
    probe_add_texts(probe, self);
    bool is_known =
        request->latest && have_same_fields(request->latest->tracepoint, probe->tracepoint);
    probe->event = is_known ? request->event : tracepoint_declare(probe->tracepoint, self, NULL);
    if (!probe->event) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "there are too many events");
        return false;
    }
    request->event = probe->event;
    request->latest = probe;
    probe->open_calls = request->open_calls;
    if (probe->place_offset)
        probe->forgotten = self->host->counter(self, "forgotten-calls");
    return true;
}

static bool adds_field(const char *longer, const char *shorter)
{
    return g_str_has_prefix(longer, shorter) && longer[strlen(shorter)] == '.';
}

bool request_is_misreading(const struct request *request, const GPtrArray *all)
{
    for (guint i = 0; i < all->len && !request_is_wanted(request); i++) {
        const struct request *other = all->pdata[i];
        if (adds_field(request->name, other->name) ||
            (adds_field(other->name, request->name) && request_is_wanted(other)))
            return true;
    }
    return false;
}

static int entries_last(const void *a, const void *b)
{
    return (*(struct probe *const *)a)->at_entry - (*(struct probe *const *)b)->at_entry;
}

/* The kernel runs the probes at one instruction in the reverse of the order in which they were
 * armed. They should fire as they were asked for, and a call has to begin before it ends. */
void probes_sort_for_arming(GPtrArray *probes)
{
    for (guint i = 0; i < probes->len / 2; i++) {
        gpointer first = probes->pdata[i];
        probes->pdata[i] = probes->pdata[probes->len - 1 - i];
        probes->pdata[probes->len - 1 - i] = first;
    }
    g_ptr_array_sort(probes, entries_last);
}

/* A rule with a glob also gets the events of other rules whose names the glob matches. Its own
 * event leaves those functions out, so that it sees each call once. */
void probes_add_without_overlap(GPtrArray *probes, struct probe *probe)
{
    for (guint i = 0; i < probes->len; i++) {
        struct probe *other = probes->pdata[i];
        if (pav_name_matches(probe->tracepoint->name, other->tracepoint->name))
            probe_yield_to(probe, other);
        if (pav_name_matches(other->tracepoint->name, probe->tracepoint->name))
            probe_yield_to(other, probe);
    }
    g_ptr_array_add(probes, probe);
}
