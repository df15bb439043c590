#include "metric.h"

#include "common/parse/amount.h"
#include "figure.h"

#include <math.h>

enum { MAX_SERIES = 4096 };

struct column {
    char *name;
    char *unit;
    bool is_tag;
    bool is_numeric;             /* Text in it is a fault, and no value. */
    bool had_number;             /* Text in it is a fault, but stays. */
    char suffix[MAX_SUFFIX + 1]; /* The unit in which it is printed, once that is known. */
};

struct reading {
    long double value;
    int64_t time; /* 0 before the first. */
};

static int32_t read_wrap(struct metric *metric)
{
    const char *text = pav_option_text(metric->self, "wrap");
    if (!text)
        return PAV_OK;
    if (!metric->rate)
        return pav_fail_option(metric->self, "wrap", "only a counter wraps; add `rate: true`");

    g_autofree char *contents = NULL;
    g_autoptr(GError) error = NULL;
    struct figure figure;
    if (!figure_parse(text, '.', &figure)) {
        if (!g_file_get_contents(text, &contents, NULL, &error))
            return pav_fail_option(metric->self, "wrap", "not a number, nor a file with one: %s",
                                   error->message);
        if (!figure_parse(g_strstrip(contents), '.', &figure))
            return pav_fail_option(metric->self, "wrap", "%s does not hold one number", text);
    }
    metric->wrap = value_widen(&figure.value);
    if (metric->wrap <= 0 || *figure.suffix)
        return pav_fail_option(metric->self, "wrap", "give a plain number above 0");
    return PAV_OK;
}

int32_t metric_init(struct metric *metric, struct pav_instance *self)
{
    *metric = (struct metric){
        .self = self,
        .writer = pav_writer_new(self),
        .point = g_strcmp0(pav_option_text(self, "decimal"), "comma") == 0 ? ',' : '.',
        .knows_point = pav_option_text(self, "decimal") != NULL,
        .scale = pav_option_float(self, "scale"),
        .rate = pav_option_bool(self, "rate"),
        .readings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .samples = self->host->counter(self, "samples"),
        .gaps = self->host->counter(self, "gaps"),
        .bad_values = self->host->counter(self, "bad-values"),
    };
    /* 0.001 is meant as a thousandth, which a double misses by enough to show in 45.000000001. */
    long double inverse = metric->scale != 0 ? roundl(1 / metric->scale) : 0;
    if (inverse != 0 && (double)(1 / inverse) == (double)metric->scale)
        metric->scale = 1 / inverse;
    return read_wrap(metric);
}

static void clear_columns(struct metric *metric)
{
    for (uint32_t i = 0; i < metric->n_columns; i++) {
        g_free(metric->columns[i].name);
        g_free(metric->columns[i].unit);
    }
    g_clear_pointer(&metric->columns, g_free);
    g_clear_pointer(&metric->values, g_free);
    metric->n_columns = 0;
}

void metric_clear(struct metric *metric)
{
    clear_columns(metric);
    pav_writer_free(metric->writer);
    g_clear_pointer(&metric->readings, g_hash_table_unref);
}

/* ---- Columns --------------------------------------------------------------------------------- */

/* The index of `name` among every `step`th item of a list or map, or -1. */
static int find_item(struct pav_instance *self, const char *option, const char *name, int step)
{
    const char *item = NULL;
    for (int i = 0; (item = pav_option_item(self, option, i)); i += step)
        if (g_ascii_strcasecmp(item, name) == 0)
            return i;
    return -1;
}

static char *unit_in_name(const char *name)
{
    const char *open = strrchr(name, '[');
    return open && g_str_has_suffix(name, "]") ? g_strndup(open + 1, strlen(open) - 2) : NULL;
}

/* `printed` is the unit that a header gave, or NULL. */
static void choose_unit(const struct metric *metric, struct column *column, const char *printed)
{
    int at = find_item(metric->self, "units", column->name, 2);
    const char *chosen = at >= 0 ? pav_option_item(metric->self, "units", at + 1) : NULL;
    if (!chosen && !printed)
        chosen = pav_option_text(metric->self, "unit");

    if (chosen)
        column->unit = g_strdup(chosen);
    else if (printed && metric->scale == 1)
        column->unit = g_strconcat(printed, metric->rate ? "/s" : NULL, NULL);

    if (!printed && metric->scale == 1 && !metric->rate)
        printed = chosen;
    g_strlcpy(column->suffix, printed ? printed : "", sizeof column->suffix);
}

static char *unique_name(GHashTable *taken, const char *wish, uint32_t index)
{
    char *name = *wish ? g_strdup(wish) : g_strdup_printf("column%u", index + 1);
    while (g_hash_table_contains(taken, name)) {
        g_autofree char *clash = name;
        name = g_strdup_printf("%s_%u", clash, index + 1);
    }
    g_hash_table_add(taken, name);
    return name;
}

static void make_columns(struct metric *metric, char *const *names, char *const *units)
{
    clear_columns(metric);
    metric->n_columns = g_strv_length((char **)names);
    metric->columns = g_new0(struct column, metric->n_columns);
    metric->values = g_new0(struct pav_value, metric->n_columns);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t i = 0; i < metric->n_columns; i++) {
        struct column *column = &metric->columns[i];
        column->name = unique_name(taken, names[i], i);
        column->is_tag = find_item(metric->self, "tags", column->name, 1) >= 0;
        if (column->is_tag)
            continue;
        g_autofree char *printed = units ? g_strdup(units[i]) : unit_in_name(column->name);
        choose_unit(metric, column, printed);
        column->is_numeric = (printed && !units) || strcmp(column->name, "value") == 0;
    }
}

/* The column called `value`, else the only one that is no tag, else -1. */
static int default_column(const struct metric *metric)
{
    int last = -1;
    int count = 0;
    for (uint32_t i = 0; i < metric->n_columns; i++) {
        if (strcmp(metric->columns[i].name, "value") == 0)
            return (int)i;
        if (!metric->columns[i].is_tag) {
            last = (int)i;
            count++;
        }
    }
    return count == 1 ? last : -1;
}

static int32_t check_names(const struct metric *metric, const char *option, int step)
{
    const char *name = NULL;
    for (int item = 0; (name = pav_option_item(metric->self, option, item)); item += step) {
        g_autoptr(GString) known = g_string_new(NULL);
        uint32_t i = 0;
        for (; i < metric->n_columns && g_ascii_strcasecmp(metric->columns[i].name, name) != 0; i++)
            g_string_append_printf(known, "%s%s", i > 0 ? ", " : "", metric->columns[i].name);
        if (i == metric->n_columns)
            return pav_fail_option(metric->self, option, "no field is called \"%s\"; there are: %s",
                                   name, known->str);
    }
    return PAV_OK;
}

int32_t metric_declare(struct metric *metric, char *const *names, char *const *units)
{
    make_columns(metric, names, units);
    g_hash_table_remove_all(metric->readings);
    if (check_names(metric, "tags", 1) != PAV_OK || check_names(metric, "units", 2) != PAV_OK)
        return PAV_ERROR;

    g_autofree struct pav_field *fields = g_new0(struct pav_field, metric->n_columns + 1);
    for (uint32_t i = 0; i < metric->n_columns; i++) {
        const struct column *column = &metric->columns[i];
        fields[i] = (struct pav_field)PAV_FIELD(.name = column->name, .unit = column->unit,
                                                .flags = column->is_tag ? PAV_FIELD_LABEL : 0);
    }
    int preferred = default_column(metric);
    if (preferred >= 0)
        fields[preferred].flags |= PAV_FIELD_DEFAULT;
    struct pav_declaration declaration = {
        .size = sizeof declaration,
        .flags = PAV_EVENT_METRIC | (metric->rate ? PAV_EVENT_RATE : 0),
        .name = metric->self->name,
        .help = "Samples from a command or a file",
        .fields = fields,
    };
    metric->event = metric->self->host->declare(metric->self, &declaration);
    return metric->event ? PAV_OK : PAV_ERROR;
}

/* ---- Samples --------------------------------------------------------------------------------- */

void metric_gap(struct metric *metric, const char *format, ...)
{
    if (*metric->gaps == 0) {
        va_list arguments;
        va_start(arguments, format);
        g_autofree char *cause = g_strdup_vprintf(format, arguments);
        va_end(arguments);
        pav_log(metric->self, PAV_LOG_WARNING,
                "%s; this leaves a gap, and later gaps are only counted", cause);
    }
    pav_count(metric->gaps, 1);
}

/* As mW and W do, or K and M. */
static bool differ_by_prefix(const char *one, const char *other)
{
    return strcmp(one + 1, other) == 0 || strcmp(one, other + 1) == 0 ||
           strcmp(one + 1, other + 1) == 0;
}

/* Programs that print for people change from 900 MiB to 1.1 GiB as they go. */
static bool convert_to_column(struct column *column, struct figure *figure)
{
    if (!*column->suffix)
        g_strlcpy(column->suffix, figure->suffix, sizeof column->suffix);
    if (!*figure->suffix || strcmp(column->suffix, figure->suffix) == 0)
        return true;
    g_autofree char *text = g_strndup(figure->start, figure->end - figure->start);
    struct pav_field field = PAV_FIELD(.kind = PAV_FLOAT, .unit = column->suffix);
    return !pav_literal_parse(g_strdelimit(text, ",", '.'), &field, PAV_EQUAL, &figure->value) ||
           !differ_by_prefix(column->suffix, figure->suffix);
}

static bool has_stray_separator(const char *cell, char point)
{
    struct figure figure;
    return figure_find(cell, cell, point, &figure) && figure.start == cell &&
           (*figure.end == ',' || (*figure.end == '.' && point == ',')) &&
           g_ascii_isdigit(figure.end[1]);
}

/* A number such as 1,234.5 as 1234.5 with the metric's decimal mark, to g_free; or NULL. */
static char *ungroup(const struct metric *metric, const char *cell)
{
    struct amount amount;
    if (!amount_parse(cell, strlen(cell), &amount) || g_hostname_is_ip_address(cell) ||
        (amount_is_ambiguous(&amount) && !metric->knows_point))
        return NULL;
    char *plain = amount_spell_plainly(&amount, metric->point);
    return plain ? g_strdelimit(plain, ".", metric->point) : NULL;
}

static struct pav_value parse_tag(const struct metric *metric, const char *cell)
{
    struct figure figure;
    bool plain = figure_parse(cell, metric->point, &figure) && !*figure.suffix;
    return plain ? figure.value : pav_text(cell);
}

/* Returns NULL, or why the cell is no good. */
static const char *parse_cell(const struct metric *metric, struct column *column, const char *cell,
                              struct pav_value *value)
{
    struct figure figure;
    g_autofree char *plain = NULL;
    *value = pav_none();
    if (column->is_tag) {
        *value = parse_tag(metric, cell);
    } else if (figure_parse(cell, metric->point, &figure) ||
               ((plain = ungroup(metric, cell)) && figure_parse(plain, metric->point, &figure))) {
        if (!convert_to_column(column, &figure))
            return "is in another unit than before";
        *value = figure.value;
        column->had_number = true;
    } else if (has_stray_separator(cell, metric->point)) {
        return "has a thousands separator or another decimal mark (set `decimal` to point or "
               "comma)";
    } else if (column->is_numeric || figure_is_missing(cell)) {
        return "is not a number";
    } else {
        *value = pav_text(cell);
        return column->had_number ? "is not a number" : NULL;
    }
    return NULL;
}

static struct reading *readings_of(struct metric *metric, char *const *cells)
{
    g_autoptr(GString) key = g_string_new(NULL);
    for (uint32_t i = 0; i < metric->n_columns; i++)
        if (metric->columns[i].is_tag)
            g_string_append_printf(key, "%s\n", cells[i]);
    struct reading *readings = g_hash_table_lookup(metric->readings, key->str);
    if (!readings) {
        if (g_hash_table_size(metric->readings) == MAX_SERIES)
            g_hash_table_remove_all(metric->readings);
        readings = g_new0(struct reading, metric->n_columns);
        g_hash_table_insert(metric->readings, g_strdup(key->str), readings);
    }
    return readings;
}

/* Absent for a first reading. Sets `problem` if it is absent for another. */
static struct pav_value rate_since(const struct metric *metric, struct reading *last,
                                   struct reading now, const char **problem)
{
    if (now.time == last->time) {
        *problem = "two readings came at once (if they are of different things, set `tags`)";
        return pav_none();
    }
    struct reading before = *last;
    *last = now;
    if (before.time == 0)
        return pav_none();
    long double growth = now.value - before.value;
    if (growth < 0)
        growth += metric->wrap;
    if (growth < 0) {
        *problem = "the counter went back (if it wraps around, set `wrap`)";
        return pav_none();
    }
    return pav_float((double)(growth * metric->scale * PAV_SECOND / (now.time - before.time)));
}

/* Applies the scale and the rate, and says whether any value is left. */
static bool transform(struct metric *metric, int64_t time, char *const *cells)
{
    struct reading *readings = metric->rate ? readings_of(metric, cells) : NULL;
    const char *problem = NULL;
    bool any = false;
    for (uint32_t i = 0; i < metric->n_columns; i++) {
        struct pav_value *value = &metric->values[i];
        if (metric->columns[i].is_tag || !pav_is_number(value))
            continue;
        if (readings)
            *value = rate_since(metric, &readings[i], (struct reading){value_widen(value), time},
                                &problem);
        else if (metric->scale != 1)
            *value = value_narrow(value_widen(value) * metric->scale);
        any |= value->kind != PAV_NONE;
    }
    if (problem)
        metric_gap(metric, "%s", problem);
    return any;
}

void metric_add(struct metric *metric, int64_t time, char *const *cells)
{
    g_autofree char *problem = NULL;
    uint32_t n_numbers = 0;
    uint32_t n_bad = 0;
    for (uint32_t i = 0; i < metric->n_columns; i++) {
        struct column *column = &metric->columns[i];
        const char *fault = parse_cell(metric, column, cells[i], &metric->values[i]);
        if (fault && n_bad++ == 0)
            problem = g_strdup_printf("%s: \"%.80s\" %s", column->name, cells[i], fault);
        n_numbers += !column->is_tag && pav_is_number(&metric->values[i]);
    }
    if (n_numbers == 0) {
        metric_gap(metric, "%s", problem ? problem : "no field is a number");
        return;
    }
    if (problem && *metric->bad_values == 0)
        pav_log(metric->self, PAV_LOG_WARNING,
                "%s; this leaves a gap in that field, and later ones are only counted", problem);
    pav_count(metric->bad_values, n_bad);
    if (transform(metric, time, cells)) {
        pav_count(metric->samples, 1);
        pav_writer_add(metric->writer, metric->event, time, metric->values, NULL);
    }
}

bool metric_flush(struct metric *metric)
{
    return pav_writer_flush(metric->writer) == PAV_OK &&
           metric->self->host->advance(metric->self, pav_now()) == PAV_OK &&
           !pav_wait_for_stop(metric->self, 0);
}
