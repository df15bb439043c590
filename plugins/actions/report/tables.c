/* The view of the tables that detectors publish. */
#include "view.h"

#include "common/output/json.h"

enum { MAX_ROWS = 100000, MAX_BYTES = 16 << 20 };

struct tables {
    struct report *report;
    GString *json; /* An open array. */
};

static void tables_create(void *state, struct report *report)
{
    *(struct tables *)state = (struct tables){report, g_string_new("[")};
}

static void put_columns(GString *json, const struct pav_table *table)
{
    g_string_append(json, ",\"columns\":[");
    for (uint32_t i = 0; i < table->n_columns; i++) {
        json_put_next(json);
        g_string_append_c(json, '{');
        json_put_member(json, "name", pav_text(table->columns[i]));
        json_put_member(json, "unit", pav_text(table->units ? table->units[i] : NULL));
        g_string_append_c(json, '}');
    }
    g_string_append_c(json, ']');
}

static void lengthen_timeline(struct report *report, const struct pav_table *table)
{
    enum { START = 2, DURATION = 3 };
    for (uint64_t row = 0; row < table->n_rows && table->n_columns > DURATION; row++) {
        const struct pav_value *values = &table->values[row * table->n_columns];
        if (values[START].kind == PAV_INT && values[DURATION].kind == PAV_INT)
            report->end = MAX(report->end, values[START].as.i + values[DURATION].as.i);
    }
}

static void tables_table(void *state, const struct pav_table *table)
{
    struct tables *tables = state;
    GString *json = tables->json;
    if (json->len > MAX_BYTES) {
        report_note(tables->report, "The later tables are left out, for lack of room.");
        return;
    }
    if (g_strcmp0(table->view, "waterfall") == 0)
        lengthen_timeline(tables->report, table);
    json_put_next(json);
    g_string_append_c(json, '{');
    json_put_member(json, "title", pav_text(table->title ? table->title : table->name));
    json_put_member(json, "view", pav_text(table->view));
    json_put_member(json, "total", pav_uint(table->n_rows));
    put_columns(json, table);
    g_string_append(json, ",\"rows\":[");
    for (uint64_t row = 0; row < MIN(table->n_rows, MAX_ROWS); row++) {
        json_put_next(json);
        g_string_append_c(json, '[');
        for (uint32_t column = 0; column < table->n_columns; column++) {
            json_put_next(json);
            json_put_value(json, &table->values[row * table->n_columns + column]);
        }
        g_string_append_c(json, ']');
    }
    g_string_append(json, "]}");
}

static void tables_write(void *state, GString *data)
{
    struct tables *tables = state;
    g_string_append_len(data, tables->json->str, (gssize)tables->json->len);
    g_string_append_c(data, ']');
}

static void tables_destroy(void *state)
{
    struct tables *tables = state;
    g_string_free(tables->json, TRUE);
}

const struct view tables_view = {
    .name = "tables",
    .state_size = sizeof(struct tables),
    .create = tables_create,
    .table = tables_table,
    .write = tables_write,
    .destroy = tables_destroy,
};
