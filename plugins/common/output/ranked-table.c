#include "common/output/ranked-table.h"

#include "common/output/finding-text.h"
#include "common/output/histogram.h"

#include <inttypes.h>
#include <math.h>

static const struct pav_finding *finding_at(const struct ranked_table *table, guint row)
{
    return table->findings->pdata[row];
}

static GPtrArray *cells_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static void column_free(void *pointer)
{
    struct ranked_column *column = pointer;
    g_free(column->name);
    g_ptr_array_unref(column->cells);
    g_free(column);
}

struct ranked_column *ranked_table_insert(struct ranked_table *table, int place, const char *name,
                                          GPtrArray *cells)
{
    struct ranked_column *column = g_new(struct ranked_column, 1);
    *column = (struct ranked_column){pav_text_printable(name, strlen(name), false), .cells = cells};
    g_ptr_array_insert(table->columns, place, column);
    return column;
}

/* ---- Cells ----------------------------------------------------------------------------------- */

/* What the function that makes a column's cells may need. */
struct source {
    const struct ranking *ranking;
    int64_t origin;
    const char *field;
};

/* Returns NULL if there is nothing to show. */
typedef char *(*cell_maker)(const struct source *source, const struct pav_finding *finding);

static char *format_total(const struct ranking *ranking, double amount)
{
    struct pav_value value = pav_float(amount);
    return printout_format_value(&value, ranking->first->finding.unit, 0);
}

static char *value_cell(const struct source *source, const struct pav_finding *finding)
{
    return finding->value.kind == PAV_NONE ? NULL : finding_format(finding, &finding->value);
}

static char *share_cell(const struct source *source, const struct pav_finding *finding)
{
    return histogram_share(ranking_amount(finding), source->ranking->total);
}

static char *field_cell(const struct source *source, const struct pav_finding *finding)
{
    const struct pav_field *field = finding_field(finding, source->field);
    const struct pav_value *value = field ? pav_row_field(finding->row, source->field) : NULL;
    if (!field || value->kind == PAV_NONE)
        return NULL;
    if (field->role == PAV_ROLE_STACK && ranking_is_by_stack(source->ranking, finding))
        return NULL;
    return field_format(field, value);
}

static char *time_cell(const struct source *source, const struct pav_finding *finding)
{
    return finding_is_verdict(finding) ? NULL : finding_describe_time(finding, source->origin);
}

static char *event_cell(const struct source *source, const struct pav_finding *finding)
{
    const char *event = finding->event;
    return event ? pav_text_printable(event, strlen(event), false) : NULL;
}

static char *process_cell(const struct source *source, const struct pav_finding *finding)
{
    return finding_describe_process(finding);
}

static char *details_cell(const struct source *source, const struct pav_finding *finding)
{
    if (finding->message)
        return pav_text_printable(finding->message, strcspn(finding->message, "\n"), false);
    g_autofree char *fields = finding_describe_other_fields(finding);
    return *fields ? g_steal_pointer(&fields) : NULL;
}

/* ---- Columns --------------------------------------------------------------------------------- */

enum { NUMERIC = 1 << 0, OPTIONAL = 1 << 1 };

/* Leaves out a column that would be empty, and says whether it was added. */
static bool add_column(struct ranked_table *table, const struct source *source, const char *name,
                       cell_maker make, unsigned flags)
{
    g_autoptr(GPtrArray) cells = cells_new();
    bool filled = false;
    for (guint row = 0; row < table->findings->len; row++) {
        char *cell = make(source, finding_at(table, row));
        filled |= cell != NULL;
        g_ptr_array_add(cells, cell ? cell : g_strdup(flags & NUMERIC ? "-" : ""));
    }
    if (filled) {
        struct ranked_column *column = ranked_table_insert(table, -1, name, g_ptr_array_ref(cells));
        column->numeric = flags & NUMERIC;
        column->optional = flags & OPTIONAL;
    }
    return filled;
}

static void add_field(struct ranked_table *table, struct source source, const char *name,
                      unsigned flags)
{
    source.field = name;
    add_column(table, &source, name, field_cell, flags);
}

/* Whether the text is one call and no more, as `sum(a)` is and `sum(a) / sum(b)` is not. */
static bool is_one_call(const char *text)
{
    int depth = 0;
    for (text += strcspn(text, "( "); *text == '(' || (*text && depth > 0); text++)
        depth += (*text == '(') - (*text == ')');
    return !*text && text[-1] == ')';
}

/* The rule is above the table, so one word will do. */
static char *name_value(const struct pav_finding *finding)
{
    enum { LONGEST_NAME = 24 };
    g_autofree char *subject = finding_subject(finding);
    if (*subject && is_one_call(subject))
        return g_strndup(subject, strcspn(subject, "("));
    const char *field = finding->field;
    return g_strdup(field && strlen(field) <= LONGEST_NAME ? field : "value");
}

static void add_statistics(struct ranked_table *table, const struct source *source,
                           const char *heading)
{
    const struct pav_finding *first = &source->ranking->first->finding;
    const struct pav_event *event = first->row->event;
    for (uint32_t i = 0; i < event->n_fields; i++) {
        const char *name = event->fields[i]->name;
        bool sorts = g_strcmp0(name, source->ranking->order.field) == 0;
        bool repeats_value = strcmp(name, "events") == 0 && strcmp(heading, "count") == 0;
        if (finding_is_other_field(first, i) && !repeats_value)
            add_field(table, *source, name, NUMERIC | (sorts ? 0 : OPTIONAL));
    }
}

static void add_named(struct ranked_table *table, const struct source *source,
                      const char *const *names)
{
    for (; names && *names; names++)
        add_field(table, *source, *names, 0);
}

/* It names every row's event, if any two differ. */
static void add_events(struct ranked_table *table, const struct source *source)
{
    for (guint row = 0; row < table->findings->len; row++) {
        if (g_strcmp0(finding_at(table, row)->event, source->ranking->first->finding.event) != 0) {
            add_column(table, source, "event", event_cell, 0);
            return;
        }
    }
}

static void add_columns(struct ranked_table *table, const struct source *source)
{
    const struct ranking *ranking = source->ranking;
    const struct pav_finding *first = &ranking->first->finding;
    g_autofree char *name = name_value(first);
    if (add_column(table, source, name, value_cell, NUMERIC) && ranking->adds_up) {
        table->n_totals = 1;
        if (ranking->has_shares && ranking->count > 1)
            table->n_totals += add_column(table, source, "share", share_cell, NUMERIC);
    }
    if (finding_window(first))
        add_statistics(table, source, name);
    else
        add_column(table, source, "time", time_cell, NUMERIC);
    add_named(table, source, first->keys);
    add_named(table, source, first->shown);
    if (!finding_window(first)) {
        add_events(table, source);
        add_column(table, source, "process", process_cell, 0);
        add_column(table, source, "details", details_cell, 0);
    }
}

/* ---- The table ------------------------------------------------------------------------------- */

/* The core holds back a total that could pass for a slump; see pav_partial_flags. */
static bool lacks_fallen_keys(const struct ranking *ranking)
{
    const struct pav_finding *first = &ranking->first->finding;
    return (ranking->partial & PAV_PARTIAL_CUT) && ranking->adds_up && !ranking->tested &&
           histogram_of(first->row).n_buckets == 0;
}

static char *summarise(const struct ranking *ranking)
{
    const struct pav_finding *first = &ranking->first->finding;
    bool keyed = first->keys && *first->keys;
    uint64_t count = ranking->count - (ranking->other != NULL);
    GString *text = g_string_new(NULL);
    if (keyed || !finding_window(first)) {
        g_string_printf(text, "%s%" PRIu64 " %s%s", ranking->other ? "over " : "", count,
                        finding_window(first) ? "key" : "finding", count == 1 ? "" : "s");
        g_autofree char *total = format_total(ranking, ranking->total);
        if (ranking->adds_up)
            g_string_append_printf(text, ", %s in all", total);
    }
    const char *remark =
        finding_window(first) ? finding_explain_partial(ranking->partial) : finding_remark(first);
    if (remark)
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", remark);
    if (keyed && lacks_fallen_keys(ranking))
        g_string_append(text, "; keys that are below their last window are left out");
    return g_string_free(text, FALSE);
}

struct ranked_table *ranked_table_new(const struct ranking *ranking, uint32_t rows, int64_t origin)
{
    struct ranked_table *table = g_new0(struct ranked_table, 1);
    table->findings = g_ptr_array_new();
    table->columns = g_ptr_array_new_with_free_func(column_free);
    table->summary = summarise(ranking);

    double rest = ranking->total_dropped;
    for (GSequenceIter *at = g_sequence_get_begin_iter(ranking->kept); !g_sequence_iter_is_end(at);
         at = g_sequence_iter_next(at)) {
        struct ranked *ranked = g_sequence_get(at);
        if (table->findings->len < rows)
            g_ptr_array_add(table->findings, &ranked->finding);
        else
            rest += ranking_amount(&ranked->finding);
    }
    if (ranking->other)
        g_ptr_array_add(table->findings, &ranking->other->finding);
    if (ranking->count > table->findings->len) {
        table->rest = g_strdup_printf("… %" PRIu64 " more", ranking->count - table->findings->len);
        table->rest_totals[0] = format_total(ranking, rest);
        table->rest_totals[1] = histogram_share(rest, ranking->total);
    }
    for (guint row = 0; row < table->findings->len; row++)
        table->greatest = MAX(table->greatest, ranking_amount(finding_at(table, row)));
    add_columns(table, &(struct source){ranking, origin});
    return table;
}

void ranked_table_free(struct ranked_table *table)
{
    g_ptr_array_unref(table->findings);
    g_ptr_array_unref(table->columns);
    g_free(table->summary);
    g_free(table->rest);
    g_free(table->rest_totals[0]);
    g_free(table->rest_totals[1]);
    g_free(table);
}

double ranked_table_length(const struct ranked_table *table, guint row)
{
    double amount = ranking_amount(finding_at(table, row));
    return amount > 0 && isfinite(table->greatest) ? amount / table->greatest : 0;
}
