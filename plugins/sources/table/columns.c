#include "columns.h"

void columns_init(struct columns *columns)
{
    columns->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    columns->units = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void columns_clear(struct columns *columns)
{
    for (uint32_t i = 0; i < columns->count; i++) {
        struct column *column = columns->all[i];
        g_free(column->name);
        g_free(column->unit);
        g_ptr_array_unref(column->sample);
        g_free(column);
    }
    g_clear_pointer(&columns->units, g_hash_table_unref);
    g_clear_pointer(&columns->by_name, g_hash_table_unref);
}

/* From `power [W]`, `latency (ms)` or `latency_ms`. */
static char *unit_in_name(const char *name)
{
    static const char *const spellings[][2] = {
        {"ns", "ns"},   {"us", "us"},     {"µs", "us"},   {"ms", "ms"},   {"s", "s"},
        {"sec", "s"},   {"seconds", "s"}, {"bytes", "B"}, {"KiB", "KiB"}, {"MiB", "MiB"},
        {"GiB", "GiB"}, {"kB", "kB"},     {"MB", "MB"},   {"GB", "GB"},
    };
    const char *bracket = strrchr(name, '[');
    if (bracket && g_str_has_suffix(bracket, "]") && !g_ascii_isdigit(bracket[1]))
        return g_strndup(bracket + 1, strlen(bracket) - strlen("[]"));
    /* As in requests_per_s. */
    if (strcasestr(name, "per_"))
        return NULL;
    const char *mark = strrchr(name, g_str_has_suffix(name, ")") ? '(' : '_');
    g_autofree char *word = mark ? g_strndup(mark + 1, strcspn(mark + 1, ")")) : NULL;
    for (size_t i = 0; word && i < G_N_ELEMENTS(spellings); i++)
        if (g_ascii_strcasecmp(word, spellings[i][0]) == 0)
            return g_strdup(spellings[i][1]);
    return NULL;
}

struct column *columns_get(struct columns *columns, const char *name)
{
    struct column *column = g_hash_table_lookup(columns->by_name, name);
    if (column || columns->count == COLUMN_LIMIT)
        return column;
    const char *stated = g_hash_table_lookup(columns->units, name);
    column = g_new(struct column, 1);
    *column = (struct column){.name = g_strdup(name),
                              .unit = stated ? g_strdup(stated) : unit_in_name(name),
                              .index = columns->count,
                              .sample = g_ptr_array_new_with_free_func(g_free)};
    columns->all[columns->count++] = column;
    g_hash_table_insert(columns->by_name, column->name, column);
    columns->changed = true;
    return column;
}

void columns_start_file(struct columns *columns)
{
    for (uint32_t i = 0; i < columns->count; i++) {
        struct column *column = columns->all[i];
        g_ptr_array_set_size(column->sample, 0);
        column->has_numbers = column->has_words = column->takes_points = column->warned = false;
        column->decimal_mark = 0;
    }
}

static struct pav_field describe_column(const struct column *column, bool alone)
{
    struct pav_field field = PAV_FIELD(.name = column->name, .unit = column->unit,
                                       .kind = column->only_text ? PAV_TEXT : PAV_NONE);
    if (alone || strcmp(column->name, "value") == 0 || strcmp(column->name, "_value") == 0)
        field.flags = PAV_FIELD_DEFAULT;
    if (strcmp(column->name, "pid") == 0)
        field.role = PAV_ROLE_PID;
    else if (strcmp(column->name, "tid") == 0)
        field.role = PAV_ROLE_TID;
    else if (strcmp(column->name, "comm") == 0)
        field.role = PAV_ROLE_COMM;
    return field;
}

int32_t columns_declare(struct columns *columns, struct pav_instance *self, uint32_t flags)
{
    if (columns->event && !columns->changed && columns->event->flags == flags)
        return PAV_OK;
    g_autofree struct pav_field *fields = g_new0(struct pav_field, columns->count + 1);
    for (uint32_t i = 0; i < columns->count; i++)
        fields[i] = describe_column(columns->all[i], columns->count == 1);
    struct pav_declaration declaration = {
        .size = sizeof declaration,
        .flags = flags,
        .name = "row",
        .aliases = (const char *const[]){self->name, NULL},
        .help = "A row of a table",
        .fields = fields,
    };
    columns->event = self->host->declare(self, &declaration);
    columns->changed = false;
    return columns->event ? PAV_OK : PAV_ERROR;
}

void columns_read_demand(struct columns *columns)
{
    const struct pav_event *event = columns->event;
    for (uint64_t i = 0; i < event->n_wanted; i++)
        columns->all[event->wanted[i]]->wanted = true;
    for (uint32_t i = 0; event->rows && i < event->rows->n_clauses; i++) {
        const struct pav_clause *clause = &event->rows->clauses[i];
        for (const struct pav_test *test = clause->tests; test < clause->tests + clause->n_tests;
             test++)
            columns->all[test->field]->compared_with_text |= pav_is_string(&test->value);
    }
}
