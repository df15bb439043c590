#include "builder.h"

#include "protobuf.h"

/* The numbers of the fields. */
enum {
    TOP_SAMPLE_TYPE = 1,
    TOP_SAMPLES,
    TOP_MAPPINGS,
    TOP_LOCATIONS,
    TOP_FUNCTIONS,
    TOP_STRINGS,
    TOP_TIME = 9,
    TOP_DURATION,
    TOP_PERIOD_TYPE,
    TOP_PERIOD,
    TOP_DEFAULT_TYPE = 14
};
enum { ID = 1 };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES
};
enum { LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4 };

enum value { VALUE_SAMPLES, VALUE_CPU, VALUE_OFF_CPU, N_VALUES };

/* Distinct messages, each less its id or values, in the order in which they came. */
struct table {
    GPtrArray *messages; /* GString */
    GHashTable *numbers; /* From 1. */
};

struct builder {
    struct table strings, mappings, functions, locations, samples;
    GArray *values; /* N_VALUES for each sample. */
    GString *message, *inner, *sample, *text;
    int64_t duration;
};

static void message_free(gpointer message)
{
    g_string_free(message, TRUE);
}

static struct table table_new(void)
{
    return (struct table){g_ptr_array_new_with_free_func(message_free),
                          g_hash_table_new((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal)};
}

/* Returns the message's number, and leaves it empty. */
static uint64_t table_add(struct table *table, GString *message)
{
    gpointer number = g_hash_table_lookup(table->numbers, message);
    if (!number) {
        GString *copy = g_string_new_len(message->str, (gssize)message->len);
        g_ptr_array_add(table->messages, copy);
        number = GUINT_TO_POINTER(table->messages->len);
        g_hash_table_insert(table->numbers, copy, number);
    }
    g_string_truncate(message, 0);
    return GPOINTER_TO_UINT(number);
}

/* Text is named by its place in the table of strings, and has to be UTF-8. */
static void put_text(struct builder *builder, GString *out, uint32_t field, const char *text)
{
    g_autofree char *valid =
        text && !g_utf8_validate(text, -1, NULL) ? g_utf8_make_valid(text, -1) : NULL;
    g_string_assign(builder->text, valid ? valid : text ? text : "");
    protobuf_put_number(out, field, table_add(&builder->strings, builder->text) - 1);
}

struct builder *builder_new(void)
{
    struct builder *builder = g_new(struct builder, 1);
    *builder = (struct builder){table_new(),        table_new(),
                                table_new(),        table_new(),
                                table_new(),        g_array_new(FALSE, TRUE, sizeof(uint64_t)),
                                g_string_new(NULL), g_string_new(NULL),
                                g_string_new(NULL), g_string_new(NULL)};
    table_add(&builder->strings, builder->message);
    return builder;
}

void builder_free(struct builder *builder)
{
    if (!builder)
        return;
    struct table *tables[] = {&builder->strings, &builder->mappings, &builder->functions,
                              &builder->locations, &builder->samples};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_hash_table_unref(tables[i]->numbers);
        g_ptr_array_unref(tables[i]->messages);
    }
    g_array_unref(builder->values);
    g_string_free(builder->message, TRUE);
    g_string_free(builder->inner, TRUE);
    g_string_free(builder->sample, TRUE);
    g_string_free(builder->text, TRUE);
    g_free(builder);
}

/* It says that all is named already, so that pprof does not look for the file. */
static uint64_t add_mapping(struct builder *builder, const struct pav_frame *frame)
{
    bool has_path = frame->size >= offsetof(struct pav_frame, offset) && frame->path;
    put_text(builder, builder->message, MAPPING_FILE, has_path ? frame->path : frame->module);
    put_text(builder, builder->message, MAPPING_BUILD_ID, has_path ? frame->build_id : NULL);
    for (uint32_t field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
        protobuf_put_number(builder->message, field, true);
    return table_add(&builder->mappings, builder->message);
}

static uint64_t add_location(struct builder *builder, const struct pav_frame *frame)
{
    GString *message = builder->message;
    g_autofree char *unnamed =
        frame->function ? NULL : g_strdup_printf("[%s]", frame->module ? frame->module : "unknown");
    put_text(builder, message, FUNCTION_NAME, unnamed ? unnamed : frame->function);
    put_text(builder, message, FUNCTION_FILE, frame->file);
    uint64_t function = table_add(&builder->functions, message);
    uint64_t mapping = frame->module ? add_mapping(builder, frame) : 0;

    protobuf_put_number(message, LOCATION_MAPPING, mapping);
    protobuf_put_number(builder->inner, LINE_FUNCTION, function);
    protobuf_put_number(builder->inner, LINE_NUMBER, frame->line);
    protobuf_move(message, LOCATION_LINE, builder->inner);
    return table_add(&builder->locations, message);
}

static void describe_sample(struct builder *builder, const struct pav_frame *const *frames,
                            uint64_t count, const char *thread)
{
    g_autoptr(GString) locations = g_string_new(NULL);
    for (uint64_t i = 0; i < count; i++)
        protobuf_put_varint(locations, add_location(builder, frames[i]));
    protobuf_move(builder->sample, SAMPLE_LOCATIONS, locations);
    put_text(builder, builder->inner, LABEL_KEY, "thread");
    put_text(builder, builder->inner, LABEL_TEXT, thread);
    protobuf_move(builder->sample, SAMPLE_LABEL, builder->inner);
}

static void describe_stand_in(struct builder *builder, const char *name, const char *thread)
{
    const struct pav_frame frame = {.size = sizeof frame, .function = name}, *frames = &frame;
    g_string_truncate(builder->sample, 0);
    describe_sample(builder, &frames, 1, thread);
}

void builder_add(struct builder *builder, const struct profile_entry *entry)
{
    if (entry->frames->count)
        describe_sample(builder, entry->frames->frames, entry->frames->count, entry->comm);
    else
        describe_stand_in(builder, "[unknown]", entry->comm);
    if (builder_is_full(builder) &&
        !g_hash_table_contains(builder->samples.numbers, builder->sample))
        describe_stand_in(builder, "[too many stacks]", "");
    uint64_t number = table_add(&builder->samples, builder->sample);
    g_array_set_size(builder->values, builder->samples.messages->len * N_VALUES);
    uint64_t *values = &g_array_index(builder->values, uint64_t, (number - 1) * N_VALUES);
    values[VALUE_SAMPLES] += entry->kind == PROFILE_ON_CPU;
    values[entry->kind == PROFILE_ON_CPU ? VALUE_CPU : VALUE_OFF_CPU] +=
        (uint64_t)(entry->end - entry->start);
    builder->duration = MAX(builder->duration, entry->end);
}

bool builder_is_empty(const struct builder *builder)
{
    return builder->samples.messages->len == 0;
}

bool builder_is_full(const struct builder *builder)
{
    return builder->samples.messages->len >= BUILDER_MAX_SAMPLES;
}

static void put_type(struct builder *builder, GString *out, uint32_t field, const char *name,
                     const char *unit)
{
    put_text(builder, builder->message, TYPE_NAME, name);
    put_text(builder, builder->message, TYPE_UNIT, unit);
    protobuf_move(out, field, builder->message);
}

static void put_with_ids(GString *out, uint32_t field, const struct table *table)
{
    for (guint i = 0; i < table->messages->len; i++) {
        protobuf_put_number(table->messages->pdata[i], ID, i + 1);
        protobuf_move(out, field, table->messages->pdata[i]);
    }
}

/* Returns the mean CPU time of a sample. */
static uint64_t put_samples(struct builder *builder, GString *out)
{
    uint64_t sums[N_VALUES] = {0};
    for (guint i = 0; i < builder->samples.messages->len; i++) {
        for (enum value kind = 0; kind < N_VALUES; kind++) {
            uint64_t value = g_array_index(builder->values, uint64_t, i * N_VALUES + kind);
            protobuf_put_varint(builder->inner, value);
            sums[kind] += value;
        }
        protobuf_move(builder->samples.messages->pdata[i], SAMPLE_VALUES, builder->inner);
        protobuf_move(out, TOP_SAMPLES, builder->samples.messages->pdata[i]);
    }
    return sums[VALUE_CPU] / MAX(sums[VALUE_SAMPLES], 1);
}

void builder_finish(struct builder *builder, int64_t start, GString *out)
{
    put_type(builder, out, TOP_SAMPLE_TYPE, "samples", "count");
    put_type(builder, out, TOP_SAMPLE_TYPE, "cpu", "nanoseconds");
    put_type(builder, out, TOP_SAMPLE_TYPE, "off_cpu", "nanoseconds");
    put_type(builder, out, TOP_PERIOD_TYPE, "cpu", "nanoseconds");
    put_text(builder, out, TOP_DEFAULT_TYPE, "cpu");
    protobuf_put_number(out, TOP_TIME, (uint64_t)start);
    protobuf_put_number(out, TOP_DURATION, (uint64_t)builder->duration);
    uint64_t period = put_samples(builder, out);
    protobuf_put_number(out, TOP_PERIOD, period);
    put_with_ids(out, TOP_MAPPINGS, &builder->mappings);
    put_with_ids(out, TOP_LOCATIONS, &builder->locations);
    put_with_ids(out, TOP_FUNCTIONS, &builder->functions);
    for (guint i = 0; i < builder->strings.messages->len; i++)
        protobuf_move(out, TOP_STRINGS, builder->strings.messages->pdata[i]);
}
