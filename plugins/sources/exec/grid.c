#include "grid.h"

#include "common/parse/amount.h"
#include "common/parse/cells.h"
#include "figure.h"

/* With more lines than this before the first row, the output is not what the user thinks. */
enum { MAX_HEADINGS = 32 };

struct grid {
    struct metric *metric;
    bool aligned;
    bool has_columns; /* The user named them. */
    char *declared;   /* The header from which the event was last declared. */

    /* Of this run: */
    GPtrArray *headings; /* The lines before the first row. */
    bool has_rows;
    bool has_gaps;
    char separator;
};

struct grid *grid_new(struct metric *metric, bool aligned)
{
    struct grid *grid = g_new0(struct grid, 1);
    grid->metric = metric;
    grid->aligned = aligned;
    grid->headings = g_ptr_array_new_with_free_func(g_free);
    return grid;
}

void grid_free(struct grid *grid)
{
    g_free(grid->declared);
    g_ptr_array_unref(grid->headings);
    g_free(grid);
}

int32_t grid_declare_columns(struct grid *grid)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *name = NULL;
    for (uint32_t i = 0; (name = pav_option_item(grid->metric->self, "columns", i)); i++)
        g_strv_builder_add(builder, name);
    g_auto(GStrv) names = g_strv_builder_end(builder);
    grid->has_columns = true;
    return metric_declare(grid->metric, names, NULL);
}

void grid_restart(struct grid *grid)
{
    g_ptr_array_set_size(grid->headings, 0);
    grid->has_rows = false;
    grid->has_gaps = false;
}

static char guess_separator(const struct grid *grid, const char *line)
{
    if (grid->aligned)
        return ' ';
    for (const char *separator = "\t;|"; *separator; separator++)
        if (strchr(line, *separator))
            return *separator;
    return grid->metric->point == ',' && !strstr(line, ", ") && !strchr(line, '"') ? ';' : ',';
}

static GStrv split(const char *line, char separator)
{
    g_autoptr(CellSplitter) splitter = cell_splitter_new(separator);
    line += strspn(line, "#");
    size_t count = 0;
    const struct cell *cells = NULL;
    if (cell_splitter_add_line(splitter, line, strlen(line)))
        cells = cell_splitter_cells(splitter, &count);
    GStrv texts = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        texts[i] = g_strstrip(g_strdup(cells[i].text));
    return texts;
}

static guint count_values(const struct grid *grid, char *const *cells)
{
    guint count = 0;
    struct figure figure;
    struct amount amount;
    for (; *cells; cells++)
        count += (**cells && figure_is_missing(*cells)) ||
                 figure_parse(*cells, grid->metric->point, &figure) ||
                 amount_parse(*cells, strlen(*cells), &amount);
    return count;
}

static const char *heading_from_end(const struct grid *grid, guint distance)
{
    return distance < grid->headings->len
               ? grid->headings->pdata[grid->headings->len - 1 - distance]
               : NULL;
}

/* Declares the event if `row` fits the headings before it, else returns PAV_NO. */
static int32_t adopt_header(struct grid *grid, const char *row)
{
    const char *header = heading_from_end(grid, 0);
    if (!header)
        return PAV_NO;
    grid->separator = guess_separator(grid, header);
    g_auto(GStrv) names = split(header, grid->separator);
    g_auto(GStrv) cells = split(row, grid->separator);
    guint count = g_strv_length(names);
    if (count != g_strv_length(cells) || count > MAX_COLUMNS ||
        count_values(grid, cells) <= count_values(grid, names))
        return PAV_NO;
    if (g_strcmp0(grid->declared, header) == 0)
        return PAV_OK;
    g_free(grid->declared);
    grid->declared = g_strdup(header);

    /* Two comments of one width, as from `nvidia-smi dmon`, are the names and then the units. */
    const char *above = heading_from_end(grid, 1);
    if (above && *above == '#' && *header == '#') {
        g_auto(GStrv) upper = split(above, grid->separator);
        if (g_strv_length(upper) == count)
            return metric_declare(grid->metric, upper, names);
    }
    return metric_declare(grid->metric, names, NULL);
}

/* PAV_NO if the line is a heading. */
static int32_t start_rows(struct grid *grid, const char *line)
{
    if (*line == '#')
        return PAV_NO;
    if (!grid->has_columns)
        return adopt_header(grid, line);
    grid->separator = guess_separator(grid, line);
    g_auto(GStrv) cells = split(line, grid->separator);
    return g_strv_length(cells) == grid->metric->n_columns && count_values(grid, cells) > 0
               ? PAV_OK
               : PAV_NO;
}

static void complain_of_headings(struct grid *grid)
{
    const char *last = heading_from_end(grid, 0);
    grid->has_gaps = true;
    if (!last)
        metric_gap(grid->metric, "there is no output");
    else if (grid->has_columns)
        metric_gap(grid->metric, "\"%.80s\" is not a row of the %u `columns`", last,
                   grid->metric->n_columns);
    else
        metric_gap(grid->metric,
                   "found no header with a row under it in \"%.80s\" (without a header, set "
                   "`columns`; if spaces separate them, `format: table`)",
                   last);
}

static bool is_heading(const struct grid *grid, const char *line)
{
    return *line == '#' ||
           g_ptr_array_find_with_equal_func(grid->headings, line, g_str_equal, NULL);
}

static void add_heading(struct grid *grid, const char *line)
{
    struct figure figure;
    const char *start = line + strspn(line, " \t");
    bool looks_like_row = figure_find(start, start, grid->metric->point, &figure) &&
                          figure.start == start && (grid->has_columns || grid->headings->len > 0);
    if (grid->headings->len == MAX_HEADINGS)
        g_ptr_array_remove_index(grid->headings, 0);
    g_ptr_array_add(grid->headings, g_strdup(line));
    if (looks_like_row || grid->headings->len == MAX_HEADINGS)
        complain_of_headings(grid);
}

int32_t grid_read_line(struct grid *grid, int64_t time, const char *line)
{
    if (line[strspn(line, " \t,;")] == '\0')
        return PAV_OK;
    if (!grid->has_rows) {
        int32_t status = start_rows(grid, line);
        if (status == PAV_NO)
            add_heading(grid, line);
        if (status != PAV_OK)
            return status == PAV_NO ? PAV_OK : PAV_ERROR;
        grid->has_rows = true;
    }
    if (is_heading(grid, line))
        return PAV_OK;
    g_auto(GStrv) cells = split(line, grid->separator);
    if (g_strv_length(cells) == grid->metric->n_columns)
        metric_add(grid->metric, time, cells);
    else
        metric_gap(grid->metric, "\"%.80s\" has %u columns instead of %u", line,
                   g_strv_length(cells), grid->metric->n_columns);
    return PAV_OK;
}

void grid_finish(struct grid *grid)
{
    if (!grid->has_rows && !grid->has_gaps)
        complain_of_headings(grid);
}
