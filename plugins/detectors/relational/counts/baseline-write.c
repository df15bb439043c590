#include "baseline.h"

#include "common/output/json.h"

/* The file has only the names, files and locations that it uses, numbered from 1 as they are met.
 */
struct writer {
    const struct locations *locations;
    GHashTable *name_numbers;
    GHashTable *file_numbers;
    GHashTable *location_numbers;
    GString *names;
    GString *files;
    GString *places;
};

#define PUT_ROW(out, ...)                                                                          \
    put_row(out, (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

/* A table is one text, with commas between its rows, since a JSON array of a million numbers would
 * take a hundred megabytes to read. */
static void put_row(GString *out, const double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (out->len > 0 && out->str[out->len - 1] != '"')
            g_string_append_c(out, i == 0 ? ',' : ' ');
        json_put_double(out, numbers[i]);
    }
}

static void start_table(GString *out, const char *key)
{
    json_put_key(out, key);
    g_string_append_c(out, '"');
}

static void end_table(GString *out)
{
    g_string_append_c(out, '"');
}

static guint number_next(GHashTable *numbers, const void *key)
{
    guint number = g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, (void *)key, GUINT_TO_POINTER(number));
    return number;
}

static guint number_text(GHashTable *numbers, GString *list, const char *text)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, text));
    if (number > 0 || !text)
        return number;
    json_put_next(list);
    json_put_text(list, text);
    return number_next(numbers, text);
}

static guint number_name(struct writer *writer, uint32_t routine)
{
    return number_text(writer->name_numbers, writer->names,
                       locations_name(writer->locations, routine));
}

static guint number_location(struct writer *writer, uint32_t given)
{
    void *key = GUINT_TO_POINTER(given);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->location_numbers, key));
    if (number > 0 || given == LOCATION_NONE)
        return number;
    const struct location *location = locations_at(writer->locations, given);
    guint caller = number_location(writer, location->caller);
    guint name = number_name(writer, location->function);
    guint file = number_text(writer->file_numbers, writer->files, location->line.file);
    PUT_ROW(writer->places, caller, name, location->offset, file, location->line.number);
    return number_next(writer->location_numbers, key);
}

static void put_counts(struct writer *writer, GString *out, const struct machine_function *function)
{
    json_put_member(out, "calls", pav_float(function->outermost_calls));
    json_put_member(out, "nested_calls", pav_float(function->nested_calls));
    json_put_member(out, "cost", pav_float(function->inclusive_cost));
    start_table(out, "instructions");
    FOR_ELEMENTS (const struct instruction, one, function->instructions)
        PUT_ROW(out, one->ordinal, number_location(writer, one->location), one->constant,
                one->flags, one->count, one->cost);
    end_table(out);
    start_table(out, "flows");
    FOR_ELEMENTS (const struct flow, flow, function->flows)
        PUT_ROW(out, flow->from, flow->to, flow->count);
    end_table(out);
    start_table(out, "call_sites");
    FOR_ELEMENTS (const struct call_site, call, function->calls)
        PUT_ROW(out, call->from, number_name(writer, call->callee), call->flags, call->count,
                call->cost);
    end_table(out);
}

static void put_function(struct writer *writer, GString *out,
                         const struct machine_function *function)
{
    baseline_file_start_line(out);
    json_put_member(out, "symbol", pav_text(function->symbol));
    json_put_member(out, "name", pav_uint(number_name(writer, function->routine)));
    json_put_member(out, "shape", pav_uint(function->shape));
    start_table(out, "marks");
    FOR_ELEMENTS (const struct mark, mark, function->marks)
        PUT_ROW(out, number_name(writer, mark->function), mark->offset, mark->column);
    end_table(out);
    if (function->instructions->len > 0)
        put_counts(writer, out, function);
    g_string_append_c(out, '}');
}

static void put_texts(struct writer *writer, GString *out, const struct recording *recording)
{
    baseline_file_start_array(out, "texts");
    for (uint32_t routine = 0; routine < routines_count(writer->locations->routines); routine++) {
        const GArray *hashes = g_hash_table_lookup(recording->texts, GUINT_TO_POINTER(routine));
        if (!hashes)
            continue;
        baseline_file_start_line(out);
        json_put_member(out, "name", pav_uint(number_name(writer, routine)));
        start_table(out, "lines");
        FOR_ELEMENTS (const uint32_t, hash, hashes)
            PUT_ROW(out, *hash);
        end_table(out);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

void recording_write(GString *out, const struct recording *recording,
                     const struct locations *locations)
{
    g_autoptr(GHashTable) name_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) file_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) location_numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) names = g_string_new("[");
    g_autoptr(GString) files = g_string_new("[");
    g_autoptr(GString) places = g_string_new(NULL);
    struct writer writer = {locations, name_numbers, file_numbers, location_numbers,
                            names,     files,        places};

    baseline_file_start(out, BASELINE_OF_COUNTS);
    json_put_member(out, "program", pav_text(recording->program));
    json_put_member(out, "arguments", pav_text(recording->arguments));
    json_put_member(out, "cost", pav_float(recording->cost));
    json_put_member(out, "loops", pav_bool(recording->has_loops));
    json_put_member(out, "whole", pav_bool(recording->is_whole));
    baseline_file_start_array(out, "functions");
    FOR_POINTERS (const struct machine_function, function, recording->functions)
        put_function(&writer, out, function);
    g_string_append_c(out, ']');
    put_texts(&writer, out, recording);
    g_string_append_printf(out, ",\n\"names\": %s],\n\"files\": %s],\n\"locations\": \"%s\"}\n",
                           names->str, files->str, places->str);
}
