#include "baseline.h"

#define MAX_COUNT ((double)UINT64_MAX)
#define MAX_OFFSET (1 << 30)

struct reader {
    struct locations *locations;
    struct recording *recording;
    /* What the file's numbers, which start at 1, stand for. */
    GArray *routines;
    GPtrArray *files;
    GArray *places;

    const char *key;     /* The member that is being read, */
    const char *rest;    /* and, of a table, what is left. */
    const char *damaged; /* The first member that was wrong, */
    const char *array;   /* and the array and the number, from 1, of the element that has it. */
    uint32_t element;
};

static bool check(struct reader *reader, bool sound)
{
    if (!sound && !reader->damaged)
        reader->damaged = reader->key;
    return sound;
}

/* Each of these notes the damage and returns 0 or "", if the value is not as it should be. */

static double read_number(struct reader *reader, const struct json_item *object, const char *key,
                          double maximum)
{
    const struct pav_value *value = json_item_value(object, reader->key = key);
    double number = pav_is_number(value) ? pav_to_double(value) : -1;
    return check(reader, number >= 0 && number <= maximum) ? number : 0;
}

static const char *read_text(struct reader *reader, const struct json_item *object, const char *key)
{
    const char *text = baseline_file_text(object, reader->key = key);
    return check(reader, text != NULL) ? text : "";
}

static void open_table(struct reader *reader, const struct json_item *object, const char *key)
{
    reader->rest = read_text(reader, object, key);
}

static bool has_row(const struct reader *reader)
{
    return !reader->damaged && *reader->rest;
}

static double take(struct reader *reader, double minimum, double maximum)
{
    char *end;
    double number = g_ascii_strtod(reader->rest, &end);
    bool sound = end > reader->rest && number >= minimum && number <= maximum;
    reader->rest = end + (*end == ',');
    return check(reader, sound) ? number : 0;
}

static uint32_t take_index(struct reader *reader, guint first, guint end)
{
    return (uint32_t)take(reader, first, (double)end - 1);
}

static uint32_t take_word(struct reader *reader)
{
    return (uint32_t)take(reader, 0, UINT32_MAX);
}

static uint32_t take_routine(struct reader *reader)
{
    return g_array_index(reader->routines, uint32_t, take_index(reader, 1, reader->routines->len));
}

static uint32_t take_location(struct reader *reader, guint first)
{
    return g_array_index(reader->places, uint32_t, take_index(reader, first, reader->places->len));
}

static uint32_t read_routine(struct reader *reader, const struct json_item *object)
{
    guint number = (guint)read_number(reader, object, "name", reader->routines->len - 1);
    check(reader, number > 0);
    return g_array_index(reader->routines, uint32_t, number);
}

/* ---- Names and places ------------------------------------------------------------------------ */

static void read_name(struct reader *reader, const struct json_item *item)
{
    if (!check(reader, item->value.kind == PAV_TEXT))
        return;
    uint32_t routine = routines_add(reader->locations->routines, item->value.as.text);
    g_array_append_val(reader->routines, routine);
}

static void read_file(struct reader *reader, const struct json_item *item)
{
    if (check(reader, item->value.kind == PAV_TEXT))
        g_ptr_array_add(reader->files,
                        (char *)locations_file(reader->locations, item->value.as.text));
}

static void read_locations(struct reader *reader, const struct json_item *root)
{
    for (open_table(reader, root, "locations"); has_row(reader);) {
        struct location location = {.caller = take_location(reader, 0)};
        location.function = take_routine(reader);
        location.offset = (int32_t)take(reader, -MAX_OFFSET, MAX_OFFSET);
        location.line.file = reader->files->pdata[take_index(reader, 0, reader->files->len)];
        location.line.number = take_word(reader);
        uint32_t number = locations_add(reader->locations, location);
        check(reader, locations_at(reader->locations, number)->depth < MAX_INLINING);
        g_array_append_val(reader->places, number);
    }
}

static void read_lines(struct reader *reader, const struct json_item *item)
{
    GArray *hashes = array_of(uint32_t);
    g_hash_table_insert(reader->recording->texts, GUINT_TO_POINTER(read_routine(reader, item)),
                        hashes);
    for (open_table(reader, item, "lines"); has_row(reader);)
        g_array_append_vals(hashes, &(uint32_t){take_word(reader)}, 1);
}

/* ---- Functions ------------------------------------------------------------------------------- */

static void read_instructions(struct reader *reader, const struct json_item *item,
                              struct machine_function *function)
{
    guint next = 0;
    for (open_table(reader, item, "instructions"); has_row(reader);) {
        struct instruction instruction = {.ordinal = take_index(reader, next, UINT32_MAX)};
        instruction.location = take_location(reader, 1);
        instruction.constant = take_word(reader);
        instruction.flags = take_word(reader);
        instruction.count = take(reader, 0, MAX_COUNT);
        instruction.cost = take(reader, 0, MAX_COUNT);
        g_array_append_val(function->instructions, instruction);
        next = instruction.ordinal + 1;
    }
}

static void read_counts(struct reader *reader, const struct json_item *item,
                        struct machine_function *function)
{
    function->outermost_calls = read_number(reader, item, "calls", MAX_COUNT);
    function->nested_calls = read_number(reader, item, "nested_calls", MAX_COUNT);
    function->inclusive_cost = read_number(reader, item, "cost", MAX_COUNT);
    read_instructions(reader, item, function);
    for (open_table(reader, item, "flows"); has_row(reader);) {
        struct flow flow = {.from = take_index(reader, 0, function->instructions->len)};
        flow.to = take_index(reader, 0, function->instructions->len);
        flow.count = take(reader, 0, MAX_COUNT);
        g_array_append_val(function->flows, flow);
    }
    for (open_table(reader, item, "call_sites"); has_row(reader);) {
        struct call_site call = {.from = take_index(reader, 0, function->instructions->len)};
        call.callee = take_routine(reader);
        call.flags = take_word(reader);
        call.count = take(reader, 0, MAX_COUNT);
        call.cost = take(reader, 0, MAX_COUNT);
        g_array_append_val(function->calls, call);
    }
}

static void read_function(struct reader *reader, const struct json_item *item)
{
    struct machine_function *function =
        recording_add_function(reader->recording, read_text(reader, item, "symbol"));
    function->routine = read_routine(reader, item);
    function->shape = (uint32_t)read_number(reader, item, "shape", UINT32_MAX);
    for (open_table(reader, item, "marks"); has_row(reader);) {
        struct mark mark = {.function = take_routine(reader)};
        mark.offset = (int32_t)take(reader, -MAX_OFFSET, MAX_OFFSET);
        mark.column = take_word(reader);
        g_array_append_val(function->marks, mark);
    }
    if (json_item_member(item, "instructions"))
        read_counts(reader, item, function);
}

/* ---- The document ---------------------------------------------------------------------------- */

static void read_each(struct reader *reader, const struct json_item *root, const char *key,
                      void (*read)(struct reader *, const struct json_item *))
{
    const struct json_item *array = json_item_member(root, reader->key = key);
    if (!check(reader, array && array->type == JSON_ITEM_ARRAY))
        return;
    const struct json_item *item = json_item_first(array);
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
    struct recording *recording = reader->recording;
    recording->program = g_strdup(read_text(reader, root, "program"));
    recording->arguments = g_strdup(read_text(reader, root, "arguments"));
    recording->cost = read_number(reader, root, "cost", MAX_COUNT);
    check(reader, recording->cost >= 1);
    recording->has_loops = read_number(reader, root, "loops", true) > 0;
    recording->is_whole = read_number(reader, root, "whole", true) > 0;
    read_each(reader, root, "names", read_name);
    read_each(reader, root, "files", read_file);
    read_locations(reader, root);
    read_each(reader, root, "texts", read_lines);
    read_each(reader, root, "functions", read_function);
}

struct recording *recording_load(const char *path, struct locations *locations, GError **error)
{
    size_t length;
    g_autofree char *text = baseline_file_read(path, &length, error);
    g_autoptr(JsonTree) json = json_tree_new();
    const struct json_item *root =
        text ? baseline_file_parse(json, text, length, BASELINE_OF_COUNTS, error) : NULL;
    if (!root)
        return NULL;

    g_autoptr(GArray) routines = g_array_set_size(array_of(uint32_t), 1);
    g_autoptr(GArray) places = g_array_set_size(array_of(uint32_t), 1);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_add(files, NULL);
    struct reader reader = {locations, recording_new(), routines, files, places};
    read_document(&reader, root);
    if (!reader.damaged)
        return reader.recording;
    baseline_file_damaged(error, reader.damaged, reader.array, reader.element);
    recording_free(reader.recording);
    return NULL;
}
