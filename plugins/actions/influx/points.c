#include "points.h"

#include "common/output/finding.h"
#include "common/output/frames.h"
#include "common/output/histogram.h"
#include "common/output/json.h"
#include "key-tags.h"
#include "protocol.h"
#include "stamps.h"

#include <stdio.h>
#include <time.h>

#define TRUE_TIME_KEY "time_ns"

/* Leaves room to nudge a time within the range that InfluxDB takes. */
#define LATEST_TIME (INT64_MAX - 86400 * PAV_SECOND)

/* More labels than this become fields, so that a point's tags fit into 64 KB. */
enum { MAX_LABELS = 16, MAX_OWN_TAGS = 8 };

struct tag {
    const char *key;
    GString *fixed; /* All of its text, unless it comes from a column. */
    uint32_t column;
};

struct field {
    const char *key;
    uint32_t column;
    uint32_t kind;
    bool hex;
};

/* How a list of values becomes a point. */
struct layout {
    char *measurement;
    GHashTable *keys;
    GArray *tags; /* Sorted by key, as servers prefer. */
    GArray *fields;
};

/* The layouts for an aggregate's findings, whose keys are tags. */
struct keyed {
    struct layout *finding;
    struct layout *bucket;
};

struct points {
    struct pav_instance *self;
    GPtrArray *own_tags; /* Key, value, key, value... */
    GPtrArray *layouts;  /* By the event's id. */
    GHashTable *kinds;   /* Of the events' fields that declare none, by measurement and key. */
    struct layout *finding;
    struct layout *health;
    GHashTable *keyed; /* By the detector's name. */
    struct key_tags *key_tags;
    struct stamps *stamps;
    bool distinct_ms;
    bool knows_offset;
    int64_t offset; /* From the run's axis to Unix time. */
    uint64_t *omitted;
};

static const struct pav_field finding_fields[] = {
    {.name = "detector", .flags = PAV_FIELD_LABEL},
    {.name = "event", .flags = PAV_FIELD_LABEL},
    {.name = "severity", .flags = PAV_FIELD_LABEL},
    {.name = "rule", .kind = PAV_TEXT},
    {.name = "description", .kind = PAV_TEXT},
    {.name = "message", .kind = PAV_TEXT},
    {.name = "subject", .kind = PAV_TEXT},
    {.name = "value", .kind = PAV_FLOAT},
    {.name = "unit", .kind = PAV_TEXT},
    {.name = "threshold", .kind = PAV_FLOAT},
    {.name = "by_field", .kind = PAV_TEXT},
    {.name = "by_value", .kind = PAV_TEXT},
    {.name = "pid", .kind = PAV_INT},
    {.name = "tid", .kind = PAV_INT},
    {.name = "comm", .kind = PAV_TEXT},
    {.name = "stack", .kind = PAV_TEXT},
    {.name = "partial", .kind = PAV_TEXT},
    {.name = "state", .kind = PAV_TEXT},
};

static const struct pav_field bucket_fields[] = {
    {.name = "detector", .flags = PAV_FIELD_LABEL},
    {.name = "event", .flags = PAV_FIELD_LABEL},
    {.name = "bucket", .flags = PAV_FIELD_LABEL},
    {.name = "count", .kind = PAV_INT},
    {.name = "lower", .kind = PAV_FLOAT},
    {.name = "upper", .kind = PAV_FLOAT},
    {.name = "unit", .kind = PAV_TEXT},
    {.name = "by_value", .kind = PAV_TEXT},
};

enum {
    N_FINDING_FIELDS = G_N_ELEMENTS(finding_fields),
    N_BUCKET_FIELDS = G_N_ELEMENTS(bucket_fields)
};

/* ---- Layouts --------------------------------------------------------------------------------- */

static GHashTable *new_key_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static struct layout *layout_new(const struct points *points, const char *measurement)
{
    struct layout *layout = g_new(struct layout, 1);
    *layout = (struct layout){
        .measurement = protocol_measurement(measurement),
        .keys = new_key_set(),
        .tags = g_array_new(FALSE, FALSE, sizeof(struct tag)),
        .fields = g_array_new(FALSE, FALSE, sizeof(struct field)),
    };
    protocol_key(TRUE_TIME_KEY, layout->keys);
    for (guint i = 0; i < points->own_tags->len; i += 2) {
        struct tag tag = {protocol_key(points->own_tags->pdata[i], layout->keys),
                          g_string_new(NULL)};
        struct pav_value value = pav_text(points->own_tags->pdata[i + 1]);
        protocol_put_tag(tag.fixed, tag.key, &value);
        g_array_append_val(layout->tags, tag);
    }
    return layout;
}

static void layout_free(void *data)
{
    struct layout *layout = data;
    if (!layout)
        return;
    for (guint i = 0; i < layout->tags->len; i++)
        if (g_array_index(layout->tags, struct tag, i).fixed)
            g_string_free(g_array_index(layout->tags, struct tag, i).fixed, TRUE);
    g_free(layout->measurement);
    g_hash_table_unref(layout->keys);
    g_array_unref(layout->tags);
    g_array_unref(layout->fields);
    g_free(layout);
}

static int compare_tags(const void *one, const void *other)
{
    return strcmp(((const struct tag *)one)->key, ((const struct tag *)other)->key);
}

static void layout_add(struct layout *layout, uint32_t column, const struct pav_field *declared)
{
    const char *key = protocol_key(declared->name, layout->keys);
    if ((declared->flags & PAV_FIELD_LABEL) && layout->tags->len < MAX_OWN_TAGS + MAX_LABELS) {
        struct tag tag = {.key = key, .column = column};
        g_array_append_val(layout->tags, tag);
    } else {
        struct field field = {key, column, declared->kind, declared->flags & PAV_FIELD_HEX};
        g_array_append_val(layout->fields, field);
    }
    g_array_sort(layout->tags, compare_tags);
}

static const struct layout *layout_of(struct points *points, const struct pav_event *event)
{
    if (event->id >= points->layouts->len)
        g_ptr_array_set_size(points->layouts, (int)event->id + 1);
    if (!points->layouts->pdata[event->id]) {
        struct layout *layout = layout_new(points, event->name);
        for (uint32_t i = 0; i < event->n_fields; i++)
            if (event->fields[i]->role != PAV_ROLE_BUCKETS)
                layout_add(layout, i, event->fields[i]);
        points->layouts->pdata[event->id] = layout;
    }
    return points->layouts->pdata[event->id];
}

/* The columns of the keys follow those of `fields`. */
static struct layout *layout_with_keys(const struct points *points, const char *measurement,
                                       const struct pav_field *fields, uint32_t n_fields,
                                       const char *const *keys)
{
    struct layout *layout = layout_new(points, measurement);
    for (uint32_t i = 0; i < n_fields; i++)
        layout_add(layout, i, &fields[i]);
    for (uint32_t i = 0; keys && keys[i]; i++) {
        g_autofree char *name = g_strconcat("by_", keys[i], NULL);
        layout_add(layout, n_fields + i,
                   &(struct pav_field){.name = name, .flags = PAV_FIELD_LABEL});
    }
    return layout;
}

static const struct keyed *keyed_of(struct points *points, const struct pav_finding *finding)
{
    struct keyed *keyed = g_hash_table_lookup(points->keyed, finding->detector);
    if (keyed)
        return keyed;
    keyed = g_new(struct keyed, 1);
    keyed->finding = layout_with_keys(points, "pavcore_finding", finding_fields, N_FINDING_FIELDS,
                                      finding->keys);
    keyed->bucket =
        layout_with_keys(points, "pavcore_bucket", bucket_fields, N_BUCKET_FIELDS, finding->keys);
    g_hash_table_insert(points->keyed, g_strdup(finding->detector), keyed);
    return keyed;
}

static void keyed_free(void *pointer)
{
    struct keyed *keyed = pointer;
    layout_free(keyed->finding);
    layout_free(keyed->bucket);
    g_free(keyed);
}

static void set_own_tag(struct points *points, const char *key, const char *value)
{
    for (guint i = 0; i < points->own_tags->len; i += 2)
        if (strcmp(points->own_tags->pdata[i], key) == 0)
            g_ptr_array_remove_range(points->own_tags, i, 2);
    g_ptr_array_add(points->own_tags, g_strdup(key));
    g_ptr_array_add(points->own_tags, g_strdup(value));
}

static void read_own_tags(struct points *points)
{
    struct pav_instance *self = points->self;
    const struct pav_run *run = self->run;
    const char *host = pav_option_text(self, "host");
    const char *job = pav_option_text(self, "job");
    const char *target = run->command  ? run->command[0]
                         : run->cgroup ? run->cgroup
                                       : run->process_name;
    g_autofree char *program = g_path_get_basename(target ? target : "pavcore");
    set_own_tag(points, "host", host ? host : g_get_host_name());
    set_own_tag(points, "job", job ? job : program);
    for (uint32_t i = 0; pav_option_item(self, "tags", i); i += 2)
        set_own_tag(points, pav_option_item(self, "tags", i), pav_option_item(self, "tags", i + 1));
}

struct points *points_new(struct pav_instance *self)
{
    if (pav_option_item(self, "tags", 2 * MAX_OWN_TAGS)) {
        pav_fail_option(self, "tags", "there may be at most %d tags", MAX_OWN_TAGS);
        return NULL;
    }
    struct points *points = g_new0(struct points, 1);
    points->self = self;
    points->own_tags = g_ptr_array_new_with_free_func(g_free);
    points->layouts = g_ptr_array_new_with_free_func(layout_free);
    points->kinds = new_key_set();
    points->distinct_ms = pav_option_bool(self, "distinct-ms");
    points->stamps = stamps_new(points->distinct_ms ? PAV_MILLISECOND : 1);
    points->omitted = self->host->counter(self, "omitted-values");
    read_own_tags(points);

    points->keyed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, keyed_free);
    points->key_tags = key_tags_new(self);
    points->finding =
        layout_with_keys(points, "pavcore_finding", finding_fields, N_FINDING_FIELDS, NULL);
    points->health = layout_new(points, "pavcore_health");
    layout_add(points->health, 0, &(struct pav_field){.name = "part", .flags = PAV_FIELD_LABEL});
    return points;
}

void points_free(struct points *points)
{
    g_ptr_array_unref(points->own_tags);
    g_ptr_array_unref(points->layouts);
    g_hash_table_unref(points->kinds);
    layout_free(points->finding);
    layout_free(points->health);
    g_hash_table_unref(points->keyed);
    key_tags_free(points->key_tags);
    stamps_free(points->stamps);
    g_free(points);
}

/* ---- Time ------------------------------------------------------------------------------------ */

static int64_t unix_now(void)
{
    return g_get_real_time() * PAV_MICROSECOND;
}

void points_check_clock(struct points *points)
{
    if (!points->knows_offset || !(points->self->run->flags & PAV_RUN_LIVE))
        return;
    int64_t before = pav_now();
    int64_t offset = unix_now() - before;
    bool undisturbed = pav_now() - before < PAV_MILLISECOND;
    if (undisturbed && ABS(offset - points->offset) > 100 * PAV_MILLISECOND)
        points->offset = offset;
}

/* A recording that does not know its date is placed as if it started now. */
static int64_t to_unix(struct points *points, int64_t time)
{
    const struct pav_run *run = points->self->run;
    if (!points->knows_offset) {
        int64_t start = run->origin_unix != 0 ? run->origin_unix : unix_now();
        points->offset = (int64_t)((uint64_t)start - (uint64_t)run->origin);
        points->knows_offset = true;
    }
    return (int64_t)((uint64_t)time + (uint64_t)points->offset);
}

/* ---- Points ---------------------------------------------------------------------------------- */

/* Where a point's series lies in the lines. */
struct series {
    size_t start;
    size_t length;
    bool shares_times; /* Points that are moved by milliseconds have to move together. */
};

static void put_field(struct points *points, GString *lines, const char *key, uint32_t kind,
                      const struct pav_value *value)
{
    if (!protocol_put_field(lines, key, kind, value))
        pav_count(points->omitted, 1);
}

/* A table's column declares no kind, yet is nearly always all text or all numbers. Its first value
 * decides, for every event of the name. */
static uint32_t settle_kind(struct points *points, const struct layout *layout, const char *key,
                            const struct pav_value *value)
{
    char *name = g_strconcat(layout->measurement, " ", key, NULL);
    uint32_t kind = GPOINTER_TO_UINT(g_hash_table_lookup(points->kinds, name));
    if (kind == PAV_NONE)
        kind = value->kind == PAV_INT || value->kind == PAV_UINT ? PAV_FLOAT : value->kind;
    g_hash_table_insert(points->kinds, name, GUINT_TO_POINTER(kind));
    return kind;
}

static void put_laid_out(struct points *points, GString *lines, const struct field *field,
                         const struct pav_value *value)
{
    /* As text, because a kernel address does not fit InfluxDB's integers. */
    if (field->hex && (value->kind == PAV_UINT || value->kind == PAV_INT)) {
        char digits[sizeof "0xffffffffffffffff"];
        snprintf(digits, sizeof digits, "0x%" G_GINT64_MODIFIER "x", value->as.u);
        struct pav_value text = pav_text(digits);
        put_field(points, lines, field->key, PAV_TEXT, &text);
    } else {
        put_field(points, lines, field->key, field->kind, value);
    }
}

static struct series begin_point(struct points *points, GString *lines, const struct layout *layout,
                                 const struct pav_value *values)
{
    struct series series = {.start = lines->len,
                            .shares_times = points->distinct_ms && layout != points->health};
    g_string_append(lines, layout->measurement);
    for (guint i = 0; i < layout->tags->len; i++) {
        const struct tag *tag = &g_array_index(layout->tags, struct tag, i);
        if (tag->fixed)
            g_string_append_len(lines, tag->fixed->str, tag->fixed->len);
        else
            protocol_put_tag(lines, tag->key, &values[tag->column]);
    }
    series.length = lines->len - series.start;
    g_string_append_c(lines, ' ');
    for (guint i = 0; i < layout->fields->len; i++) {
        struct field *field = &g_array_index(layout->fields, struct field, i);
        const struct pav_value *value = &values[field->column];
        if (value->kind == PAV_NONE)
            continue;
        if (field->kind == PAV_NONE)
            field->kind = settle_kind(points, layout, field->key, value);
        put_laid_out(points, lines, field, value);
    }
    return series;
}

static void end_point(struct points *points, GString *lines, struct series series, int64_t time)
{
    size_t name_length = series.shares_times ? 0 : series.length;
    int64_t stamp = stamps_take(points->stamps, lines->str + series.start, name_length,
                                CLAMP(time, -LATEST_TIME, LATEST_TIME));
    bool lacks_fields = lines->len == series.start + series.length + 1;
    if (stamp != time || points->distinct_ms || lacks_fields) {
        struct pav_value true_time = pav_int(time);
        put_field(points, lines, TRUE_TIME_KEY, PAV_INT, &true_time);
    }
    lines->str[lines->len - 1] = ' '; /* Over the last field's comma. */
    json_put_int(lines, stamp);
    g_string_append_c(lines, '\n');
}

/* A heat map needs the buckets of a window at one time, so they never share times with others. */
static unsigned put_buckets(struct points *points, GString *lines,
                            const struct pav_finding *finding, const struct pav_value *keys)
{
    struct histogram histogram = histogram_of(finding->row);
    for (uint32_t i = 0; i < histogram.n_buckets; i++) {
        struct pav_bucket bucket = histogram_bucket(&histogram, i);
        struct pav_value values[N_BUCKET_FIELDS + PAV_MAX_KEYS] = {
            pav_text(finding->detector), pav_text(finding->event),
            pav_float(bucket.to),        pav_uint(bucket.count),
            pav_float(bucket.from),      pav_float(bucket.to),
            pav_text(histogram.unit),    finding->key,
        };
        memcpy(values + N_BUCKET_FIELDS, keys, PAV_MAX_KEYS * sizeof *keys);
        struct series series =
            begin_point(points, lines, keyed_of(points, finding)->bucket, values);
        series.shares_times = false;
        end_point(points, lines, series, to_unix(points, finding->time));
    }
    return histogram.n_buckets;
}

/* An event that no rule tests gets the buckets that a finding of it would. */
static unsigned put_buckets_of_row(struct points *points, GString *lines, const struct pav_row *row)
{
    const struct pav_event *event = row->event;
    const char *names[PAV_MAX_KEYS + 1] = {NULL};
    for (uint32_t i = 0, count = 0; i < event->n_fields && count < PAV_MAX_KEYS; i++)
        if ((event->fields[i]->flags & PAV_FIELD_LABEL) || event->fields[i]->role == PAV_ROLE_STACK)
            names[count++] = event->fields[i]->name;
    const struct pav_finding finding = {.row = row,
                                        .time = row->time,
                                        .event = event->name,
                                        .detector = event->provider,
                                        .keys = names};
    struct pav_value keys[PAV_MAX_KEYS] = {{0}};
    key_tags_get(points->key_tags, &finding, keys);
    return put_buckets(points, lines, &finding, keys);
}

unsigned points_put_row(struct points *points, GString *lines, const struct pav_row *row)
{
    struct series series = begin_point(points, lines, layout_of(points, row->event), row->values);
    end_point(points, lines, series, to_unix(points, row->time));
    return 1 + (histogram_of(row).n_buckets > 0 ? put_buckets_of_row(points, lines, row) : 0);
}

/* ---- Findings -------------------------------------------------------------------------------- */

/* All findings share a measurement, so a name that they bring cannot have a type of its own. */
static void put_extra(struct points *points, GString *lines, GHashTable *keys, const char *prefix,
                      const char *name, const struct pav_value *value)
{
    g_autofree char *whole = g_strconcat(prefix, name, NULL);
    put_field(points, lines, protocol_key(whole, keys), PAV_FLOAT, value);
}

static struct pav_value role_of(const struct pav_finding *finding, uint32_t role)
{
    return finding->row ? *pav_row_role(finding->row, role) : pav_none();
}

static const char *name_partial(const struct pav_row *row)
{
    static const char *const names[] = {
        [PAV_PARTIAL_CUT] = "cut",
        [PAV_PARTIAL_LOSS] = "loss",
        [PAV_PARTIAL_CUT | PAV_PARTIAL_LOSS] = "cut,loss",
    };
    return names[row_partial(row)];
}

unsigned points_put_finding(struct points *points, GString *lines,
                            const struct pav_finding *finding)
{
    const struct pav_row *row = finding->row;
    bool with_stack =
        row && (pav_option_bool(points->self, "stacks") || finding_is_by_stack(finding));
    g_autofree char *stack = with_stack ? frames_join(points->self->host->row_frames(row)) : NULL;
    struct pav_value values[N_FINDING_FIELDS + PAV_MAX_KEYS] = {
        pav_text(finding->detector),
        pav_text(finding->event),
        pav_text(finding->severity),
        pav_text(finding->rule ? finding->rule : finding->detector),
        pav_text(finding->description),
        pav_text(finding->message),
        pav_text(finding->field),
        finding->value,
        pav_text(finding->unit),
        finding->limit,
        pav_text(finding->by),
        finding->key,
        role_of(finding, PAV_ROLE_PID),
        role_of(finding, PAV_ROLE_TID),
        role_of(finding, PAV_ROLE_COMM),
        pav_text(stack),
        pav_text(name_partial(row)),
        pav_text(finding_state(finding)),
    };
    const struct layout *layout = points->finding;
    if (finding_window(finding)) {
        layout = keyed_of(points, finding)->finding;
        key_tags_get(points->key_tags, finding, values + N_FINDING_FIELDS);
    }
    struct series series = begin_point(points, lines, layout, values);

    g_autoptr(GHashTable) keys = new_key_set();
    for (uint32_t i = 0; i < finding->n_details; i++)
        put_extra(points, lines, keys, "detail_", finding->details[i].name,
                  &finding->details[i].value);
    for (uint32_t i = 0; i < finding->n_annotations; i++) {
        struct pav_value text = pav_text(finding->annotations[i]->text);
        g_autofree char *name = g_strconcat("note_", finding->annotations[i]->name, NULL);
        put_field(points, lines, protocol_key(name, keys), PAV_TEXT, &text);
    }
    for (uint32_t i = 0; row && i < row->event->n_fields; i++) {
        const struct pav_field *field = row->event->fields[i];
        if (field->role == PAV_ROLE_NONE || field->role == PAV_ROLE_CPU)
            put_extra(points, lines, keys, "event_", field->name, &row->values[i]);
    }
    end_point(points, lines, series, to_unix(points, finding->time));
    return 1 + put_buckets(points, lines, finding, values + N_FINDING_FIELDS);
}

/* ---- Health ---------------------------------------------------------------------------------- */

struct counter {
    char *part;
    char *name;
    uint64_t value;
};

static void clear_counter(void *data)
{
    struct counter *counter = data;
    g_free(counter->part);
    g_free(counter->name);
}

static void collect_counter(void *context, const char *instance, const char *name, uint64_t value)
{
    GArray *counters = context;
    struct counter counter = {g_strdup(instance), g_strdelimit(g_strdup(name), "-", '_'), value};
    g_array_append_val(counters, counter);
}

static int compare_counters(const void *one, const void *other)
{
    return g_strcmp0(((const struct counter *)one)->part, ((const struct counter *)other)->part);
}

unsigned points_put_health(struct points *points, GString *lines)
{
    g_autoptr(GArray) counters = g_array_new(FALSE, FALSE, sizeof(struct counter));
    g_array_set_clear_func(counters, clear_counter);
    points->self->host->each_counter(points->self, collect_counter, counters);
    g_array_sort(counters, compare_counters);

    unsigned n_points = 0;
    int64_t now = unix_now();
    const struct counter *counter = (const struct counter *)counters->data;
    for (const struct counter *end = counter + counters->len; counter < end; n_points++) {
        const struct counter *first = counter;
        struct pav_value part = pav_text(first->part);
        struct series series = begin_point(points, lines, points->health, &part);
        g_autoptr(GHashTable) keys = new_key_set();
        for (guint i = 0; i < points->health->tags->len; i++)
            protocol_key(g_array_index(points->health->tags, struct tag, i).key, keys);
        for (; counter < end && compare_counters(counter, first) == 0; counter++) {
            struct pav_value value = pav_uint(counter->value);
            put_field(points, lines, protocol_key(counter->name, keys), PAV_UINT, &value);
        }
        end_point(points, lines, series, now);
    }
    return n_points;
}
