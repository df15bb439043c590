#include "layout.h"

#include "common/parse/amount.h"
#include "common/parse/cells.h"
#include "common/parse/date.h"
#include "common/parse/lines.h"
#include "report.h"

#include <string.h>

enum { MOST_SHAPES = 200 };

/* What a row that is not empty looks like, if split at one separator. */
struct shape {
    uint64_t line;
    size_t count;
    size_t width;  /* Without the empty cells at its end. */
    size_t filled; /* The first cell always counts, since an index column has no name. */
    bool has_numbers;
    bool comment;
    bool gap_follows;
};

struct outline {
    char separator;
    struct shape shapes[MOST_SHAPES];
    size_t n_shapes;
    size_t n_rows; /* The shapes that are no comments. */
    size_t usual_count;
    size_t usual_width;
    size_t agreement; /* How many rows have the usual count. */
    bool has_numbers;
};

const char *layout_uncomment(const char *line, char separator)
{
    bool is_name = line[0] == '#' && line[1] == separator && separator != ' ';
    return line[0] == '#' && !is_name ? line + 1 : line;
}

static struct line_reader *read_sample(const struct layout *layout, const struct sample *sample)
{
    struct line_reader *reader = line_reader_new_for_text(sample->text, sample->length);
    line_reader_set_terminator(reader, layout->terminator);
    return reader;
}

static bool next_line(struct line_reader *reader, const struct layout *layout,
                      const struct sample *sample, struct line *line)
{
    while (line_reader_next(reader, -1, line) == LINE_READ)
        if (line->number > layout->skip && !g_str_has_prefix(line->text, "```"))
            return sample->whole || !line->unfinished;
    return false;
}

/* "5 ms" is a number, but "5xx" and "1min" may well be names. */
static bool is_number_or_date(const struct cell *cell)
{
    struct amount amount;
    int64_t time = 0;
    return (amount_parse(cell->text, cell->length, &amount) &&
            (!g_ascii_isalpha(amount.unit[0]) || strchr(cell->text, ' '))) ||
           date_parse(&(struct date_reader){0}, cell->text, cell->length, &time) != DATE_INVALID;
}

static void measure_shape(struct shape *shape, struct cell_splitter *splitter)
{
    const struct cell *cells = cell_splitter_cells(splitter, &shape->count);
    for (size_t i = 0; i < shape->count; i++) {
        shape->filled += cells[i].length > 0 || i == 0;
        if (cells[i].length > 0)
            shape->width = i + 1;
        shape->has_numbers = shape->has_numbers || is_number_or_date(&cells[i]);
    }
}

/* The commonest count and width; of two as common, the greater. */
static void find_usual(struct outline *outline)
{
    size_t width_agreement = 0;
    const struct shape *end = outline->shapes + outline->n_shapes;
    for (const struct shape *shape = outline->shapes; shape < end; shape++) {
        size_t same_count = 0;
        size_t same_width = 0;
        for (const struct shape *other = outline->shapes; other < end; other++) {
            same_count += !other->comment && other->count == shape->count;
            same_width += !other->comment && other->width == shape->width;
        }
        if (same_count + (shape->count > outline->usual_count) > outline->agreement) {
            outline->agreement = same_count;
            outline->usual_count = shape->count;
        }
        if (same_width + (shape->width > outline->usual_width) > width_agreement) {
            width_agreement = same_width;
            outline->usual_width = shape->width;
        }
        outline->n_rows += !shape->comment;
        outline->has_numbers |= !shape->comment && shape->has_numbers;
    }
}

static void draw_outline(struct outline *outline, char separator, const struct layout *layout,
                         const struct sample *sample)
{
    *outline = (struct outline){.separator = separator};
    g_autoptr(LineReader) reader = read_sample(layout, sample);
    g_autoptr(CellSplitter) splitter = cell_splitter_new(separator);
    struct shape shape = {0};
    struct line line;
    while (outline->n_shapes < MOST_SHAPES && next_line(reader, layout, sample, &line)) {
        const char *text = line.text;
        if (cell_splitter_pending(splitter) == 0) {
            text = layout_uncomment(text, separator);
            shape = (struct shape){.line = line.number,
                                   .comment = text != line.text || g_str_has_prefix(text, "sep=")};
        }
        if (!cell_splitter_add_line(splitter, text, line.length - (text - line.text))) {
            if (shape.comment)
                cell_splitter_reset(splitter);
            continue;
        }
        measure_shape(&shape, splitter);
        if (shape.width > 0)
            outline->shapes[outline->n_shapes++] = shape;
        else if (outline->n_shapes > 0)
            outline->shapes[outline->n_shapes - 1].gap_follows = true;
    }
    find_usual(outline);
}

static const struct shape *first_row(const struct outline *outline, size_t least_count)
{
    for (size_t i = 0; i < outline->n_shapes; i++)
        if (!outline->shapes[i].comment && outline->shapes[i].count >= least_count)
            return &outline->shapes[i];
    return NULL;
}

static bool splits_rows(const struct outline *outline)
{
    const struct shape *split = first_row(outline, 2);
    const struct shape *first = first_row(outline, 1);
    if (!split || outline->usual_count < 2)
        return false;
    if (outline->separator == ' ')
        return outline->has_numbers && first->count == outline->usual_count;
    /* Under a lone name, 1,5 is one number. */
    return !(outline->separator == ',' && outline->usual_count == 2 && first != split &&
             split->has_numbers && !split[-1].has_numbers);
}

/* Commas come last, since they may also be decimal marks. */
static void choose_outline(struct outline *best, const struct layout *layout,
                           const struct sample *sample)
{
    draw_outline(best, layout->separator ? layout->separator : LAYOUT_ONE_COLUMN, layout, sample);
    if (layout->separator)
        return;
    g_autofree struct outline *other = g_new(struct outline, 1);
    for (const char *separator = "\t;|, "; *separator; separator++) {
        bool found = best->separator != LAYOUT_ONE_COLUMN;
        if (found && *separator == ' ')
            break;
        draw_outline(other, *separator, layout, sample);
        if (splits_rows(other) && (!found || other->agreement > best->agreement))
            *best = *other;
    }
}

/* Titles and notes are narrower than the table, or have gaps, or are set off by an empty line. */
static bool is_better_header(const struct outline *outline, const struct shape *shape,
                             const struct shape *header)
{
    return outline->has_numbers && (MIN(shape->filled, outline->usual_count) > header->filled ||
                                    (header->gap_follows && !shape->gap_follows));
}

/* A row of words above the first full row with numbers. One that is a comment, or too narrow, is
 * taken only if there is no other. */
static const struct shape *find_header(const struct outline *outline)
{
    const struct shape *header = NULL;
    const struct shape *fallback = NULL;
    for (size_t i = 0; i < outline->n_shapes; i++) {
        const struct shape *shape = &outline->shapes[i];
        bool full = !shape->comment && shape->width >= outline->usual_width;
        if (shape->has_numbers && full)
            break;
        if (shape->has_numbers)
            continue;
        if (full && (!header || is_better_header(outline, shape, header)))
            header = shape;
        if (!fallback && (shape->comment ? shape->width == outline->usual_width : shape->width > 1))
            fallback = shape;
    }
    return header ? header : fallback;
}

static bool detect_cells(struct layout *layout, const struct sample *sample)
{
    g_autofree struct outline *outline = g_new(struct outline, 1);
    choose_outline(outline, layout, sample);
    const struct shape *top = find_header(outline);
    if (layout->header == LAYOUT_ANY_HEADER && (top || outline->n_rows > 0)) {
        layout->header = top ? LAYOUT_HEADER : LAYOUT_NO_HEADER;
        top = top ? top : first_row(outline, outline->usual_count);
    } else {
        top = first_row(outline, 1);
    }
    bool has_row = top && (layout->header == LAYOUT_NO_HEADER ||
                           top + 1 < outline->shapes + outline->n_shapes);
    if (!sample->final && !(has_row && outline->n_rows > 0))
        return false;
    layout->format = LAYOUT_CELLS;
    layout->separator = outline->separator;
    layout->skip = top ? top->line - 1 : layout->skip;
    layout->n_columns = outline->usual_count;
    layout->has_numbers = outline->has_numbers;
    return true;
}

/* Goes by the first line that says anything; false if there is none yet. */
static bool detect_format(struct layout *layout, const struct sample *sample)
{
    g_autoptr(LineReader) reader = read_sample(layout, sample);
    struct line line;
    while (next_line(reader, layout, sample, &line)) {
        const char *text = g_strstrip(line.text);
        if (!*text || *text == '#' || g_str_has_prefix(text, "//"))
            continue;
        if (strcmp(text, "[") == 0 || g_str_has_prefix(text, "[{"))
            layout->problem = "it is one JSON array; put each row on a line: jq -c '.[]'";
        else if (strcmp(text, "{") == 0)
            layout->problem = "its JSON is spread over lines; put each row on one: jq -c .";
        layout->format = *text == '{' ? LAYOUT_JSON : LAYOUT_CELLS;
        return true;
    }
    return false;
}

/* Whatever a spreadsheet has made of the quotes, the blanks and the case. */
char layout_section_separator(const char *line)
{
    static const char *const starts[][3] = {{"hostname", "interval", "timestamp"},
                                            {"", "result", "table"}};
    for (size_t kind = 0; kind < G_N_ELEMENTS(starts); kind++) {
        const char *at = line + strspn(line, "\" ");
        if (*starts[kind][0] && *at++ != '#')
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(starts[kind]); i++, at++) {
            at += strspn(at, "\" ");
            if (g_ascii_strncasecmp(at, starts[kind][i], strlen(starts[kind][i])) != 0)
                break;
            at += strlen(starts[kind][i]);
            at += strspn(at, "\" ");
            if (!*at || !strchr(";,	", *at))
                break;
            if (i == G_N_ELEMENTS(starts[kind]) - 1)
                return *at;
        }
    }
    return 0;
}

/* The exports that have sections are known by how they begin, which may be below a title. */
static bool detect_export(struct layout *layout, const struct sample *sample)
{
    enum { FIRST_LINES = 8 };
    g_autoptr(LineReader) reader = read_sample(layout, sample);
    struct line line;
    for (int i = 0; i < FIRST_LINES && next_line(reader, layout, sample, &line); i++) {
        if (report_begins_with(line.text))
            layout->separator = ' ';
        else if (!(layout->separator = layout_section_separator(line.text)))
            continue;
        layout->format = layout->separator == ' ' ? LAYOUT_REPORT : LAYOUT_CELLS;
        layout->header = LAYOUT_HEADER;
        layout->skip = line.number - 1;
        layout->has_sections = layout->has_numbers = true;
        return true;
    }
    return false;
}

bool layout_detect(struct layout *layout, const struct sample *sample)
{
    if (sample->length >= 2 &&
        (memcmp(sample->text, "\xff\xfe", 2) == 0 || memcmp(sample->text, "\xfe\xff", 2) == 0)) {
        layout->problem = "it is in UTF-16; save it as UTF-8, or convert it: iconv -f UTF-16";
        return true;
    }
    const char *carriage_return = memchr(sample->text, '\r', sample->length);
    bool old_mac = carriage_return && carriage_return + 1 < sample->text + sample->length &&
                   !memchr(sample->text, '\n', sample->length);
    layout->terminator = old_mac ? '\r' : '\n';
    if (!layout->format && !layout->separator && !layout->header && detect_export(layout, sample))
        return true;
    if (layout->format == LAYOUT_ANY_FORMAT && !detect_format(layout, sample) && !sample->final)
        return false;
    return layout->problem || layout->format == LAYOUT_JSON || detect_cells(layout, sample);
}
