#include "joiner.h"

enum { MAX_SERIES_AT_ONCE = 65536, MAX_POINT_LENGTH = 1024 * 1024 };

struct fragment {
    struct line_place place;
    char text[]; /* The series and the field, each with a NUL. */
};

struct joined {
    struct line_place place;
    GString *text;
};

struct joiner {
    struct sorter *fragments;
    GByteArray *scratch;
    GHashTable *points; /* By series, those of the time being joined. */
    GError *error;
};

static void free_joined(void *joined)
{
    g_string_free(((struct joined *)joined)->text, TRUE);
    g_free(joined);
}

struct joiner *joiner_new(size_t memory)
{
    struct joiner *joiner = g_new0(struct joiner, 1);
    joiner->fragments = sorter_new(memory);
    joiner->scratch = g_byte_array_new();
    joiner->points = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_joined);
    return joiner;
}

void joiner_free(struct joiner *joiner)
{
    if (!joiner)
        return;
    sorter_free(joiner->fragments);
    g_byte_array_unref(joiner->scratch);
    g_hash_table_unref(joiner->points);
    g_clear_error(&joiner->error);
    g_free(joiner);
}

static void append_text(GByteArray *bytes, struct piece piece)
{
    g_byte_array_append(bytes, (const guint8 *)piece.text, piece.length);
    g_byte_array_append(bytes, (const guint8 *)"", 1);
}

void joiner_add(struct joiner *joiner, const struct point *point, struct line_place place)
{
    if (joiner->error)
        return;
    GByteArray *bytes = g_byte_array_set_size(joiner->scratch, 0);
    g_byte_array_append(bytes, (const guint8 *)&place, sizeof place);
    append_text(bytes, point->series);
    append_text(bytes, point->fields);
    sorter_add(joiner->fragments, point->time, bytes->data, bytes->len, &joiner->error);
}

static void join(GHashTable *points, const struct fragment *fragment)
{
    struct joined *joined = g_hash_table_lookup(points, fragment->text);
    if (!joined) {
        joined = g_new(struct joined, 1);
        *joined = (struct joined){fragment->place, g_string_new(fragment->text)};
        /* With this field in front, the point is never taken for an unescaped one. */
        g_string_append(joined->text, " exported=true");
        g_hash_table_insert(points, g_strdup(fragment->text), joined);
    }
    if (joined->text->len < MAX_POINT_LENGTH)
        g_string_append(g_string_append_c(joined->text, ','), strchr(fragment->text, '\0') + 1);
}

static void deliver_points(GHashTable *points, point_sink sink, void *context)
{
    GHashTableIter iter;
    struct joined *joined;
    g_hash_table_iter_init(&iter, points);
    while (g_hash_table_iter_next(&iter, NULL, (void **)&joined))
        sink(context, (struct piece){joined->text->str, joined->text->len}, joined->place);
    g_hash_table_remove_all(points);
}

bool joiner_finish(struct joiner *joiner, point_sink sink, void *context, GError **error)
{
    const struct sorted_item *item;
    int64_t time = 0;
    while (!joiner->error && (item = sorter_next(joiner->fragments, &joiner->error))) {
        if (item->key != time || g_hash_table_size(joiner->points) == MAX_SERIES_AT_ONCE)
            deliver_points(joiner->points, sink, context);
        join(joiner->points, (const struct fragment *)(const void *)item->data);
        time = item->key;
    }
    deliver_points(joiner->points, sink, context);
    if (!joiner->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&joiner->error));
    return false;
}
