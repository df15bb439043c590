#include "layout.h"

#include "common/output/finding-text.h"
#include "common/output/frames.h"
#include "common/output/histogram.h"
#include "common/output/ranked-table.h"
#include "sparklines.h"

enum { GAP = 2, BAR_WIDTH = 12 };

static struct ranked_column *column_at(const struct ranked_table *table, guint index)
{
    return table->columns->pdata[index];
}

/* ---- Columns --------------------------------------------------------------------------------- */

static size_t measure_column(const struct ranked_table *table, guint index)
{
    const struct ranked_column *column = column_at(table, index);
    size_t width = printout_text_width(column->name);
    for (guint row = 0; row < column->cells->len; row++)
        width = MAX(width, printout_text_width(column->cells->pdata[row]));
    if (table->rest && index < table->n_totals)
        width = MAX(width, printout_text_width(table->rest_totals[index]));
    return width;
}

/* A histogram's shape says more than a bar of its count would. */
static void add_picture(struct ranked_table *table)
{
    guint place = 0;
    while (place < table->columns->len && column_at(table, place)->numeric)
        place++;
    g_autofree char *range = NULL;
    GPtrArray *cells = sparklines_draw(table->findings, &range);
    if (cells) {
        ranked_table_insert(table, (int)place, range, cells)->optional = true;
    } else if (table->greatest > 0 && table->findings->len > 1) {
        cells = g_ptr_array_new_with_free_func(g_free);
        for (guint row = 0; row < table->findings->len; row++)
            g_ptr_array_add(cells, histogram_bar(ranked_table_length(table, row), BAR_WIDTH));
        ranked_table_insert(table, (int)MAX(table->n_totals, 1), "", cells)->optional = true;
    }
}

static void add_stacks(struct ranked_table *table, const struct ranking *ranking)
{
    GPtrArray *cells = g_ptr_array_new_with_free_func(g_free);
    for (guint row = 0; row < table->findings->len; row++) {
        const struct pav_finding *finding = table->findings->pdata[row];
        g_autofree char *text = frames_join(ranking->host->row_frames(finding->row));
        bool shown = text && ranking_is_by_stack(ranking, finding);
        g_ptr_array_add(cells,
                        shown ? pav_text_printable(text, strlen(text), false) : g_strdup(""));
    }
    ranked_table_insert(table, -1, "stack", cells);
}

/* The lower, the sooner it goes: first the rarer statistics, then the picture, then the others. */
static int worth_of(const struct ranked_column *column)
{
    static const char *const rising[] = {"min", "p90", "mean", "max", "", "p50", "p99"};
    for (size_t i = 0; i < G_N_ELEMENTS(rising); i++)
        if (strcmp(column->numeric ? column->name : "", rising[i]) == 0)
            return (int)i;
    return G_N_ELEMENTS(rising);
}

static void fit_width(struct ranked_table *table, size_t room)
{
    for (;;) {
        size_t width = 0;
        struct ranked_column *least = NULL;
        for (guint i = 0; i < table->columns->len; i++) {
            struct ranked_column *column = column_at(table, i);
            width += GAP + measure_column(table, i);
            if (column->optional && (!least || worth_of(column) < worth_of(least)))
                least = column;
        }
        if (width <= room || !least)
            return;
        g_ptr_array_remove(table->columns, least);
    }
}

/* ---- Lines ----------------------------------------------------------------------------------- */

struct line {
    struct printout *printout;
    size_t owed; /* Padding is put off, so that no line ends with it. */
};

static void put_cell(struct line *line, enum printout_style style, const char *text, size_t width,
                     bool numeric)
{
    size_t slack = width - MIN(width, printout_text_width(text));
    line->owed += GAP + (numeric ? slack : 0);
    if (*text) {
        printout_printf(line->printout, STYLE_PLAIN, "%*s", (int)line->owed, "");
        printout_put(line->printout, style, text);
        line->owed = 0;
    }
    line->owed += numeric ? 0 : slack;
}

/* Row -1 is the heading. */
static void put_row(struct printout *printout, const struct ranked_table *table,
                    const size_t *widths, int row)
{
    struct line line = {printout};
    for (guint i = 0; i < table->columns->len; i++) {
        const struct ranked_column *column = column_at(table, i);
        bool is_picture = column->optional && !column->numeric;
        enum printout_style style = row < 0 ? STYLE_FAINT : is_picture ? STYLE_INFO : STYLE_PLAIN;
        put_cell(&line, style, row < 0 ? column->name : column->cells->pdata[row], widths[i],
                 column->numeric);
    }
    printout_end_line(printout);
}

static void put_rest(struct printout *printout, const struct ranked_table *table,
                     const size_t *widths)
{
    struct line line = {printout};
    for (guint i = 0; i < table->n_totals; i++)
        put_cell(&line, STYLE_FAINT, table->rest_totals[i], widths[i], true);
    put_cell(&line, STYLE_FAINT, table->rest, 0, false);
    printout_end_line(printout);
}

static void put_rows(struct printout *printout, const struct ranking *ranking,
                     const struct ranked_table *table, uint64_t frames)
{
    g_autofree size_t *widths = g_new0(size_t, table->columns->len + 1);
    for (guint i = 0; i < table->columns->len; i++)
        widths[i] = measure_column(table, i);
    put_row(printout, table, widths, -1);
    for (guint row = 0; row < table->findings->len; row++) {
        const struct pav_finding *finding = table->findings->pdata[row];
        put_row(printout, table, widths, (int)row);
        if (frames > 0 && ranking_is_by_stack(ranking, finding))
            frames_put_tree(printout, ranking->host->row_frames(finding->row), "    ", frames);
    }
    if (table->rest)
        put_rest(printout, table, widths);
}

/* How much of a ranking is drawn. */
struct extent {
    uint32_t rows;
    uint64_t frames; /* With 0, a stack is one more cell of its row. */
    uint32_t buckets;
};

static void put_table(struct printout *printout, const struct ranking *ranking, int64_t origin,
                      struct extent extent)
{
    struct pav_finding title = ranking->first->finding;
    if (!finding_window(&title))
        title.row = NULL; /* Each row has a time of its own. */
    finding_put_title(printout, &title, origin);

    struct ranked_table *table = ranked_table_new(ranking, extent.rows, origin);
    if (*table->summary)
        printout_put_paragraphs(printout, STYLE_FAINT, "  ", table->summary);
    bool alone = !title.keys || !*title.keys;
    if (!alone || !finding_window(&title))
        add_picture(table);
    if (extent.frames == 0)
        add_stacks(table, ranking);
    if (printout->width > 0)
        fit_width(table, printout->width);
    put_rows(printout, ranking, table, extent.frames);
    struct histogram histogram = histogram_of(alone ? title.row : NULL);
    histogram_put_bars(printout, &histogram, extent.buckets);
    ranked_table_free(table);
    printout_end_line(printout);
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

/* For when even one row is too much. */
static void cut_lines(struct printout *printout, size_t start, size_t height)
{
    const char *end = printout->text->str + start;
    for (size_t line = 2; line < height; line++)
        end = strchr(end, '\n') + 1;
    g_string_truncate(printout->text, end - printout->text->str);
    printout_put(printout, STYLE_FAINT, "  … the terminal has no room for more");
    printout_end_line(printout);
    printout_end_line(printout);
}

/* Stacks give way first, and then rows or buckets. False if nothing is left to give. */
static bool shrink(struct extent *extent, const struct ranking *ranking, size_t lines,
                   size_t height)
{
    enum { FEWEST_FRAMES = 3 };
    const struct pav_finding *first = &ranking->first->finding;
    if (finding_is_by_stack(first) && extent->frames > 0) {
        uint64_t fewer = MIN(extent->frames, height) * 2 / 3;
        extent->frames = extent->frames > FEWEST_FRAMES ? MAX(fewer, FEWEST_FRAMES) : 0;
    } else if (extent->rows > 1) {
        extent->rows -= CLAMP(lines - height, 1, extent->rows - 1);
    } else if (histogram_of(first->row).n_buckets > 0 && extent->buckets > 1) {
        extent->buckets = MAX(MIN(extent->buckets - 1, height), 1);
    } else {
        return false;
    }
    return true;
}

void layout_put_table(struct printout *printout, const struct ranking *ranking,
                      struct layout layout)
{
    size_t start = printout->text->len;
    uint32_t rows = g_sequence_get_length(ranking->kept);
    struct extent extent = {layout.height ? MIN(rows, layout.height) : rows, layout.frames,
                            UINT32_MAX};
    for (;; g_string_truncate(printout->text, start)) {
        put_table(printout, ranking, layout.origin, extent);
        size_t lines = count_lines(printout->text->str + start);
        if (!layout.height || lines <= layout.height)
            return;
        if (!shrink(&extent, ranking, lines, layout.height)) {
            cut_lines(printout, start, layout.height);
            return;
        }
    }
}

void layout_put_lines(struct printout *printout, const struct ranking *ranking, int64_t origin)
{
    struct ranked_table *table = ranked_table_new(ranking, ranking->order.rows, origin);
    for (guint row = 0; row < table->findings->len; row++) {
        const struct pav_finding *finding = table->findings->pdata[row];
        bool by_stack = ranking_is_by_stack(ranking, finding);
        finding_put_line(printout, finding, origin,
                         by_stack ? ranking->host->row_frames(finding->row) : NULL);
    }
    if (table->rest) {
        printout_printf(printout, STYLE_FAINT, "%s from %s", table->rest,
                        ranking->first->finding.detector);
        if (table->n_totals > 0)
            printout_printf(printout, STYLE_FAINT, ", %s together", table->rest_totals[0]);
        printout_end_line(printout);
    }
    ranked_table_free(table);
}
