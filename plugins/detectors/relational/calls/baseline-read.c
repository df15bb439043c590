#include <math.h>

#include "baseline.h"

struct reader {
    struct baseline *baseline;
    struct routines *routines;
    GArray *numbers; /* Of uint32_t: the routine for each function of the file, from 1. */
    uint32_t n_contexts;
    const char *damaged; /* The first member that was wrong, */
    const char *array;   /* and the array and the number, from 1, of the element that has it. */
    uint32_t element;
};

static bool check(struct reader *reader, bool sound, const char *key)
{
    if (!sound && !reader->damaged)
        reader->damaged = key;
    return sound;
}

/* Each of these notes the damage and returns 0 or NULL, if the value is not as it should be. */

static uint64_t count_in(struct reader *reader, const struct pav_value *value, const char *key,
                         uint64_t maximum)
{
    bool is_integer = value->kind == PAV_INT || value->kind == PAV_UINT;
    return check(reader, is_integer && value->as.u <= maximum, key) ? value->as.u : 0;
}

static uint64_t read_count(struct reader *reader, const struct json_item *object, const char *key,
                           uint64_t maximum)
{
    return count_in(reader, json_item_value(object, key), key, maximum);
}

static const struct json_item *read_array(struct reader *reader, const struct json_item *object,
                                          const char *key, uint32_t maximum)
{
    const struct json_item *array = json_item_member(object, key);
    bool sound = array && array->type == JSON_ITEM_ARRAY && array->count <= maximum;
    return check(reader, sound, key) ? json_item_first(array) : NULL;
}

static uint32_t read_routine(struct reader *reader, const struct json_item *object, const char *key)
{
    uint64_t number = read_count(reader, object, key, reader->numbers->len - 1);
    check(reader, number > 0, key);
    return g_array_index(reader->numbers, uint32_t, number);
}

static void read_function(struct reader *reader, const struct json_item *item)
{
    const char *name = baseline_file_text(item, "name");
    const struct pav_value *probed = json_item_value(item, "probed");
    if (!check(reader, name != NULL, "name") || !check(reader, probed->kind == PAV_BOOL, "probed"))
        return;
    uint32_t number = routines_add(reader->routines, name);
    check(reader, number != ROUTINE_ROOT, "name");
    routines_at(reader->routines, number)->built[GOOD] = true;
    routines_at(reader->routines, number)->probed[GOOD] = probed->as.i;
    g_array_append_val(reader->numbers, number);
    if (json_item_member(item, "samples"))
        *census_unprobed(&reader->baseline->census, number) =
            read_count(reader, item, "samples", BASELINE_MAX_COUNT);
}

static void read_link(struct reader *reader, const struct json_item *item, struct context *context)
{
    struct link link = {0};
    while (g_strcmp0(baseline_file_text(item, "kind"), baseline_link_kinds[link.kind]) != 0) {
        /* A later release may add kinds. */
        if (++link.kind == N_LINK_KINDS)
            return;
    }
    link.slot =
        read_count(reader, item, "slot", link.kind == LINK_GUARD ? SIGN_POSITIVE : UINT8_MAX);
    link.other = link_names_context(&link) ? read_count(reader, item, "other", reader->n_contexts)
                                           : read_routine(reader, item, "other");
    link.count = read_count(reader, item, "count", BASELINE_MAX_COUNT);
    if (check(reader, link.other > 0, "other"))
        context_add_link(context, link);
}

static void read_context(struct reader *reader, const struct json_item *item)
{
    struct tree *tree = &reader->baseline->census.tree;
    uint32_t expected = tree_size(tree);
    uint32_t parent = read_count(reader, item, "parent", expected - 1);
    uint32_t routine = read_routine(reader, item, "function");
    if (!check(reader, tree_add(tree, parent, routine) == expected, "contexts"))
        return;

    struct context *context = tree_at(tree, expected);
    context->calls = read_count(reader, item, "calls", BASELINE_MAX_COUNT);
    context->samples = read_count(reader, item, "samples", BASELINE_MAX_COUNT);
    const struct pav_value *squares = json_item_value(item, "squares");
    context->squares = pav_is_number(squares) ? pav_to_double(squares) : NAN;
    check(reader, isfinite(context->squares) && context->squares >= 0, "squares");

    uint64_t *bucket = context->spread;
    const struct json_item *element = read_array(reader, item, "spread", SPREAD_BUCKETS);
    for (; element; element = element->next)
        *bucket++ = count_in(reader, &element->value, "spread", BASELINE_MAX_COUNT);
    element = read_array(reader, item, "links", UINT32_MAX);
    for (; element; element = element->next)
        read_link(reader, element, context);
}

static void read_branch(struct reader *reader, const struct json_item *item)
{
    const struct pav_value *line = json_item_value(item, "line");
    check(reader, line->kind == PAV_INT || line->kind == PAV_UINT, "line");
    struct saved_branch branch = {.mark.line = line->as.i};
    branch.mark.ordinal = read_count(reader, item, "ordinal", UINT32_MAX);
    branch.mark.condition = read_count(reader, item, "condition", UINT8_MAX);
    branch.count.taken = read_count(reader, item, "taken", BASELINE_MAX_COUNT);
    branch.count.passed = read_count(reader, item, "passed", BASELINE_MAX_COUNT);
    g_array_append_val(reader->baseline->branches, branch);
}

static void read_site(struct reader *reader, const struct json_item *item)
{
    struct return_site site = {.caller = read_routine(reader, item, "caller")};
    site.callee = read_routine(reader, item, "callee");
    site.offset = read_count(reader, item, "offset", BASELINE_MAX_COUNT);
    site.calls = read_count(reader, item, "calls", BASELINE_MAX_COUNT);
    census_add_site(&reader->baseline->census, site);
}

static void read_each(struct reader *reader, const struct json_item *root, const char *key,
                      uint32_t maximum, void (*read)(struct reader *, const struct json_item *))
{
    const struct json_item *item = read_array(reader, root, key, maximum);
    for (uint32_t number = 1; item && !reader->damaged; item = item->next, number++) {
        read(reader, item);
        if (reader->damaged) {
            reader->array = key;
            reader->element = number;
        }
    }
}

static void read_document(struct reader *reader, const struct json_item *root)
{
    struct baseline *baseline = reader->baseline;
    const struct json_item *contexts = json_item_member(root, "contexts");
    reader->n_contexts = contexts ? contexts->count : 0;
    baseline->program = g_strdup(baseline_file_text(root, "program"));
    baseline->zoomed = g_strdup(baseline_file_text(root, "zoom"));
    baseline->census.events = read_count(reader, root, "events", BASELINE_MAX_COUNT);
    baseline->census.lost = read_count(reader, root, "lost", BASELINE_MAX_COUNT);
    if (json_item_member(root, "sample_period"))
        baseline->census.sample_period =
            read_count(reader, root, "sample_period", BASELINE_MAX_COUNT);
    if (json_item_member(root, "duration"))
        baseline->census.duration = read_count(reader, root, "duration", BASELINE_MAX_COUNT);
    baseline->census.arguments = g_strdup(baseline_file_text(root, "arguments"));
    baseline->census.build_id = g_strdup(baseline_file_text(root, "build_id"));
    read_each(reader, root, "functions", UINT32_MAX, read_function);
    read_each(reader, root, "contexts", TREE_MAX_CONTEXTS - 1, read_context);
    if (json_item_member(root, "sites"))
        read_each(reader, root, "sites", UINT32_MAX, read_site);
    if (baseline->zoomed)
        read_each(reader, root, "branches", UINT32_MAX, read_branch);
}

struct baseline *baseline_parse(char *text, size_t length, struct routines *routines,
                                GError **error)
{
    g_autoptr(JsonTree) json = json_tree_new();
    const struct json_item *root =
        baseline_file_parse(json, text, length, BASELINE_OF_CALLS, error);
    if (!root)
        return NULL;

    g_autoptr(GArray) numbers = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_array_set_size(numbers, 1);
    struct reader reader = {g_new0(struct baseline, 1), routines, numbers};
    reader.baseline->branches = g_array_new(FALSE, FALSE, sizeof(struct saved_branch));
    census_init(&reader.baseline->census);
    read_document(&reader, root);
    if (!reader.damaged)
        return reader.baseline;
    baseline_file_damaged(error, reader.damaged, reader.array, reader.element);
    baseline_free(reader.baseline);
    return NULL;
}

struct baseline *baseline_load(const char *path, struct routines *routines, GError **error)
{
    size_t length;
    g_autofree char *text = baseline_file_read(path, &length, error);
    return text ? baseline_parse(text, length, routines, error) : NULL;
}

void baseline_free(struct baseline *baseline)
{
    if (!baseline)
        return;
    census_clear(&baseline->census);
    g_array_unref(baseline->branches);
    g_free(baseline->program);
    g_free(baseline->zoomed);
    g_free(baseline);
}
