/* Chrome trace JSON: complete events, and the pairs B/E and b/e. Spans nest by time on each track.
 */
#include "run.h"

#include <pavcore/helpers.h>

struct edge {
    char phase;
    guint track;
    struct span span;
};

static void append_key(GString *key, const struct json_item *item)
{
    if (item && item->type == JSON_ITEM_OBJECT)
        item = json_item_first(item); /* "id2": {"local": ...} */
    if (item && item->value.kind == PAV_TEXT)
        g_string_append(key, item->value.as.text);
    else if (item && item->raw)
        g_string_append_len(key, item->raw, item->raw_length);
    g_string_append_c(key, '\n');
}

/* A thread, or an asynchronous operation. */
static guint track_of(GHashTable *tracks, const struct json_item *event, bool asynchronous)
{
    static const char *const keys[][3] = {{"pid", "tid", ""}, {"cat", "id", "id2"}};
    g_autoptr(GString) key = g_string_new(asynchronous ? "async" : "");
    for (size_t i = 0; i < G_N_ELEMENTS(keys[0]); i++)
        append_key(key, json_item_member(event, keys[asynchronous][i]));
    if (!g_hash_table_contains(tracks, key->str))
        g_hash_table_insert(tracks, g_strdup(key->str),
                            GUINT_TO_POINTER(g_hash_table_size(tracks)));
    return GPOINTER_TO_UINT(g_hash_table_lookup(tracks, key->str));
}

static struct pav_value id_of(const struct json_item *event, const char *key)
{
    const struct pav_value *value = json_item_value(event, key);
    return value->kind == PAV_INT ? *value : pav_none();
}

static char *read_edges(const struct json_item *events, GArray *edges)
{
    g_autoptr(GHashTable) tracks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const struct json_item *event = json_item_first(events); event; event = event->next) {
        const struct pav_value *phase = json_item_value(event, "ph"),
                               *name = json_item_value(event, "name");
        if (phase->kind != PAV_TEXT || phase->length != 1 || !*phase->as.text ||
            !strchr("XBEbe", *phase->as.text))
            continue;
        struct edge edge = {
            .phase = g_ascii_toupper(*phase->as.text),
            .track = track_of(tracks, event, g_ascii_islower(*phase->as.text)),
            .span = {.message = name->kind == PAV_TEXT ? name->as.text : "",
                     .extras = {json_item_member(event, "args")},
                     .pid = id_of(event, "pid"),
                     .tid = id_of(event, "tid")},
        };
        int64_t duration = 0;
        if (!run_read_time(json_item_member(event, "ts"), PAV_MICROSECOND, &edge.span.start))
            return g_strdup_printf("the span \"%s\" has no number of microseconds in \"ts\"",
                                   edge.span.message);
        /* Chrome leaves "dur" out of a span that was still open. */
        if (edge.phase == 'X' &&
            !run_read_time(json_item_member(event, "dur"), PAV_MICROSECOND, &duration))
            edge.phase = '?';
        edge.span.end =
            edge.span.start + CLAMP(duration, 0, INT64_MAX / 3 - MAX(edge.span.start, 0));
        g_array_append_val(edges, edge);
    }
    return NULL;
}

static int compare_starts(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    if (a->track != b->track)
        return a->track < b->track ? -1 : 1;
    return (a->span.start > b->span.start) - (a->span.start < b->span.start);
}

static int compare_outer_first(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    int order = compare_starts(a, b);
    return order ? order : (a->span.end < b->span.end) - (a->span.end > b->span.end);
}

/* Turns each B that has its E into an X. */
static void pair_edges(GArray *edges)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (guint i = 0; i < edges->len; i++) {
        struct edge *edge = &g_array_index(edges, struct edge, i);
        if (i > 0 && edge[-1].track != edge->track)
            g_ptr_array_set_size(open, 0);
        if (edge->phase == 'B')
            g_ptr_array_add(open, edge);
        if (edge->phase != 'E' || open->len == 0)
            continue;
        struct edge *beginning = g_ptr_array_steal_index(open, open->len - 1);
        beginning->phase = 'X';
        beginning->span.end = edge->span.start;
        beginning->span.extras[1] = edge->span.extras[0];
        edge->phase = '\0';
    }
}

char *run_read_chrome(struct run *run, const struct json_item *events)
{
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(struct edge));
    char *problem = read_edges(events, edges);
    if (problem)
        return problem;
    g_array_sort(edges, compare_starts);
    pair_edges(edges);
    g_array_sort(edges, compare_outer_first);

    gssize enclosing = NO_PARENT;
    for (guint i = 0; i < edges->len; i++) {
        struct edge *edge = &g_array_index(edges, struct edge, i);
        if (i > 0 && edge[-1].track != edge->track)
            enclosing = NO_PARENT;
        run->n_unpaired += edge->phase && edge->phase != 'X';
        if (edge->phase != 'X')
            continue;
        while (enclosing != NO_PARENT && run_span(run, enclosing)->end <= edge->span.start)
            enclosing = run_span(run, enclosing)->parent;
        edge->span.parent = enclosing;
        enclosing = run->spans->len;
        g_array_append_val(run->spans, edge->span);
    }
    return NULL;
}
