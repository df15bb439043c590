/* What the formats share: telling them apart, checking the tree of spans, and self times. */
#include "run.h"

#include "common/parse/number.h"

#include <pavcore/helpers.h>

/* Each takes about 100 bytes once it is parsed, however few it took in the file. */
enum { MAX_VALUES = 40000000 };

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

bool run_read_time(const struct json_item *item, int64_t unit, int64_t *time)
{
    /* A baseline and a time can then be added, and two times subtracted. */
    const int64_t limit = INT64_MAX / 3;
    if (!item || (!item->raw && item->value.kind != PAV_TEXT))
        return false;
    bool read = item->value.kind == PAV_TEXT
                    ? number_parse_time(item->value.as.text, item->value.length, unit, time)
                    : number_parse_time(item->raw, item->raw_length, unit, time);
    return read && -limit < *time && *time < limit;
}

void run_path(const struct run *run, const struct span *span, GString *path)
{
    if (span->parent == NO_PARENT) {
        g_string_assign(path, span->message);
        return;
    }
    run_path(run, run_span(run, span->parent), path);
    g_string_append(g_string_append_c(path, '/'), span->message);
}

static char *measure_depth(const struct run *run, struct span *span)
{
    const struct span *above = span;
    for (span->depth = 0; above->parent != NO_PARENT && span->depth < MAX_SPAN_DEPTH; span->depth++)
        above = run_span(run, above->parent);
    if (above->parent == NO_PARENT)
        return NULL;
    const struct span *further = above;
    for (guint i = 0; i < run->spans->len && further->parent != NO_PARENT; i++) {
        further = run_span(run, further->parent);
        if (further == above)
            return g_strdup_printf(
                "the span \"%s\" (%s) is its own ancestor, in a cycle of parents", above->message,
                above->id);
    }
    return g_strdup_printf("the span \"%s\" is nested more than %d deep", span->message,
                           MAX_SPAN_DEPTH);
}

static int compare_starts(const void *first, const void *second)
{
    const struct span *a = *(const struct span *const *)first,
                      *b = *(const struct span *const *)second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->depth, b->depth);
}

/* A span's own time is what no child covers. Children may overlap, and may stick out. */
static void subtract_children(const struct run *run)
{
    g_autofree int64_t *covered_until = g_new(int64_t, run->spans->len + 1);
    for (guint i = 0; i < run->spans->len; i++) {
        covered_until[i] = run_span(run, i)->start;
        run_span(run, i)->self = run_span(run, i)->end - run_span(run, i)->start;
    }
    for (guint i = 0; i < run->in_order->len; i++) {
        const struct span *child = run->in_order->pdata[i];
        if (child->parent == NO_PARENT)
            continue;
        struct span *parent = run_span(run, child->parent);
        int64_t from = MAX(child->start, covered_until[child->parent]),
                to = MIN(child->end, parent->end);
        if (to > from) {
            parent->self -= to - from;
            covered_until[child->parent] = to;
        }
    }
}

static char *arrange(struct run *run)
{
    for (guint i = 0; i < run->spans->len; i++) {
        char *problem = measure_depth(run, run_span(run, i));
        if (problem)
            return problem;
        g_ptr_array_add(run->in_order, run_span(run, i));
    }
    g_ptr_array_sort(run->in_order, compare_starts);
    subtract_children(run);
    return NULL;
}

/* The message nearest the end, to say where a dump was cut off. */
static char *last_message(const char *text, size_t length)
{
    enum { TAIL = 4096 };
    const char *tail = text + (length > TAIL ? length - TAIL : 0);
    const char *key = g_strrstr(tail, "\"msg\"");
    key = key ? key : g_strrstr(tail, "\"name\"");
    const char *colon = key ? strchr(key, ':') : NULL;
    const char *quote = colon ? strchr(colon, '"') : NULL;
    return quote ? g_strndup(quote + 1, strcspn(quote + 1, "\"")) : NULL;
}

/* Each value but the first is announced by one of these signs. */
static bool has_too_many_values(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; length > MAX_VALUES && i < length; i++)
        count += text[i] == ',' || text[i] == '[' || text[i] == '{';
    return count > MAX_VALUES;
}

char *run_read(struct run *run, struct json_tree *tree, size_t length)
{
    static const char BOM[] = "\xef\xbb\xbf";
    char *text = run->text;
    if (has_too_many_values(text, length))
        return g_strdup_printf("it has over %d million values; record fewer spans",
                               MAX_VALUES / 1000000);
    run->spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    run->in_order = g_ptr_array_new();
    if (g_str_has_prefix(text, BOM))
        memset(text, ' ', strlen(BOM));
    while (length > 0 && g_ascii_isspace(text[length - 1]))
        length--;
    /* A Chrome trace's array need not be closed. */
    if (text[strspn(text, " \t\r\n")] == '[' && text[length - 1] != ']')
        text[length++] = ']';
    text[length] = '\0';

    g_autofree char *last = last_message(text, length);
    const struct json_item *root = json_tree_parse(tree, text, length);
    if (!root) {
        size_t offset = 0;
        const char *problem = json_tree_problem(tree, &offset);
        return g_strdup_printf("it is truncated or damaged at byte %zu (%s)%s%s%s", offset, problem,
                               last ? ", and its last span is \"" : "", last ? last : "",
                               last ? "\"" : "");
    }
    const struct json_item *events =
        root->type == JSON_ITEM_ARRAY ? root : json_item_member(root, "traceEvents");
    char *problem = events ? run_read_chrome(run, events) : run_read_dump(run, root);
    return problem ? problem : arrange(run);
}

void run_clear(struct run *run)
{
    g_clear_pointer(&run->text, g_free);
    g_clear_pointer(&run->spans, g_array_unref);
    g_clear_pointer(&run->in_order, g_ptr_array_unref);
}
