/* Charmcraft's --measure format, which the span library writes too. */
#include "run.h"

#include <pavcore/helpers.h>

static char *read_span(const struct json_item *item, struct span *span)
{
    const struct pav_value *message = json_item_value(item, "msg");
    if (message->kind != PAV_TEXT)
        return g_strdup_printf("the span %s has no text in \"msg\"", item->key);
    *span = (struct span){.id = item->key,
                          .message = message->as.text,
                          .extras = {json_item_member(item, "extra")},
                          .parent = NO_PARENT};

    const char *problem = NULL;
    if (!run_read_time(json_item_member(item, "tstart"), PAV_SECOND, &span->start))
        problem = "has no number of seconds in \"tstart\"";
    else if (json_item_value(item, "tend")->kind == PAV_NONE)
        problem = "never ended: its \"tend\" is null or missing; end every span before the dump";
    else if (!run_read_time(json_item_member(item, "tend"), PAV_SECOND, &span->end))
        problem = "has no number of seconds in \"tend\"";
    /* The wall clock can step back. */
    span->end = MAX(span->end, span->start);
    return problem ? g_strdup_printf("the span \"%s\" (%s) %s", span->message, span->id, problem)
                   : NULL;
}

static char *find_parents(struct run *run, const GPtrArray *items, GHashTable *numbers)
{
    for (guint i = 0; i < items->len; i++) {
        struct span *span = run_span(run, i);
        const struct pav_value *parent = json_item_value(items->pdata[i], "parent");
        void *number;
        if (parent->kind == PAV_NONE)
            continue;
        if (parent->kind != PAV_TEXT ||
            !g_hash_table_lookup_extended(numbers, parent->as.text, NULL, &number))
            return g_strdup_printf(
                "the span \"%s\" (%s) has the parent %s, which is missing from the file",
                span->message, span->id, parent->kind == PAV_TEXT ? parent->as.text : "?");
        span->parent = GPOINTER_TO_UINT(number);
    }
    return NULL;
}

char *run_read_dump(struct run *run, const struct json_item *root)
{
    const struct json_item *meta = json_item_member(root, "__meta__");
    if (!run_read_time(json_item_member(meta, "baseline"), PAV_SECOND, &run->baseline))
        return g_strdup("it is neither a span dump, which has \"__meta__\": {\"baseline\": "
                        "SECONDS}, nor a Chrome trace");

    g_autoptr(GPtrArray) items = g_ptr_array_new();
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct json_item *item = json_item_first(root); item; item = item->next) {
        if (item == meta || g_hash_table_contains(numbers, item->key))
            continue;
        struct span span = {0};
        char *problem = read_span(item, &span);
        if (problem)
            return problem;
        g_hash_table_insert(numbers, (void *)item->key, GUINT_TO_POINTER(items->len));
        g_ptr_array_add(items, (void *)item);
        g_array_append_val(run->spans, span);
    }
    return find_parents(run, items, numbers);
}
