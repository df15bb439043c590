#include "common/output/printout.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct printout printout_for(GString *text, int fd)
{
    const char *no_colour = g_getenv("NO_COLOR");
    struct winsize size = {0};
    if (!isatty(fd))
        return (struct printout){.text = text};
    ioctl(fd, TIOCGWINSZ, &size);
    return (struct printout){
        .text = text,
        .colour = (!no_colour || !*no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .width = size.ws_col,
    };
}

void printout_put(struct printout *printout, enum printout_style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_FAINT] = "\033[2m",      [STYLE_STRONG] = "\033[1m",
        [STYLE_PLACE] = "\033[36m",     [STYLE_INFO] = "\033[1;34m",
        [STYLE_WARNING] = "\033[1;33m", [STYLE_CRITICAL] = "\033[1;31m",
    };
    g_autofree char *safe = pav_text_printable(text, strlen(text), false);
    if (printout->colour && style != STYLE_PLAIN)
        g_string_append_printf(printout->text, "%s%s\033[0m", codes[style], safe);
    else
        g_string_append(printout->text, safe);
}

void printout_printf(struct printout *printout, enum printout_style style, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);
    printout_put(printout, style, text);
}

void printout_end_line(struct printout *printout)
{
    g_string_append_c(printout->text, '\n');
}

size_t printout_character_width(const char *at)
{
    gunichar c = g_utf8_get_char(at);
    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

size_t printout_text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += printout_character_width(text);
    return width;
}

/* The line feed, space or NUL at which the first line of `text` is best ended. */
static char *find_break(char *text, size_t room)
{
    char *space = NULL;
    char *words = text + strspn(text, " ");
    size_t width = 0;
    for (; *text && *text != '\n'; text = g_utf8_next_char(text)) {
        if (*text == ' ' && text > words)
            space = text;
        width += printout_character_width(text);
        if (width > room && space)
            return space;
    }
    return text;
}

void printout_put_paragraphs(struct printout *printout, enum printout_style style,
                             const char *indent, const char *text)
{
    size_t room = printout->width > strlen(indent) ? printout->width - strlen(indent) : SIZE_MAX;
    g_autofree char *safe = pav_text_printable(text, strlen(text), true);
    const char *end = safe + strlen(safe);
    for (char *line = safe; line < end; line += strlen(line) + 1) {
        *find_break(line, room) = '\0';
        printout_put(printout, STYLE_PLAIN, *line ? indent : "");
        printout_put(printout, style, line);
        printout_end_line(printout);
    }
}

static char *format_string(const struct pav_value *value)
{
    enum { LONGEST_TEXT = 1000, LONGEST_BYTES = 64 };
    size_t length = MIN(value->length, value->kind == PAV_TEXT ? LONGEST_TEXT : LONGEST_BYTES);
    g_autofree char *safe = pav_text_printable(value->as.text, length, false);
    return g_strconcat(safe, length < value->length ? "…" : "", NULL);
}

char *printout_format_value(const struct pav_value *value, const char *unit, uint32_t flags)
{
    enum { LONGEST_TYPED_NUMBER = 14 };
    char text[PAV_NUMBER_TEXT];
    if (pav_is_string(value))
        return format_string(value);
    if ((flags & PAV_FIELD_HEX) && (value->kind == PAV_INT || value->kind == PAV_UINT))
        return g_strdup_printf("0x%" PRIx64, value->as.u);
    /* A number with few digits was measured rather than computed, so all of them matter. */
    if (value->kind == PAV_FLOAT && !unit &&
        snprintf(text, sizeof text, "%.15g", value->as.f) <= LONGEST_TYPED_NUMBER)
        return g_strdup(text);
    pav_number_format(value, unit, text);
    return pav_text_printable(text, strlen(text), false);
}

struct column {
    size_t width;
    bool numeric;
};

/* Row 0 is the heading. */
static char *format_cell(const struct pav_table *table, uint64_t row, uint32_t column)
{
    struct pav_value value = row == 0 ? pav_text(table->columns[column])
                                      : table->values[(row - 1) * table->n_columns + column];
    return printout_format_value(&value, table->units ? table->units[column] : NULL, 0);
}

static struct column measure_column(const struct pav_table *table, uint32_t index)
{
    struct column column = {0};
    for (uint64_t row = 0; row <= table->n_rows; row++) {
        g_autofree char *text = format_cell(table, row, index);
        column.width = MAX(column.width, printout_text_width(text));
        if (row > 0 && pav_is_number(&table->values[(row - 1) * table->n_columns + index]))
            column.numeric = true;
    }
    return column;
}

static void put_table_row(struct printout *printout, const struct pav_table *table,
                          const struct column *columns, uint64_t row)
{
    enum { GAP = 2 };
    size_t owed = 0; /* Padding is put off, so that no line ends with it. */
    for (uint32_t i = 0; i < table->n_columns; i++) {
        g_autofree char *text = format_cell(table, row, i);
        size_t slack = columns[i].width - printout_text_width(text);
        size_t before = owed + GAP + (columns[i].numeric ? slack : 0);
        printout_printf(printout, row == 0 ? STYLE_FAINT : STYLE_PLAIN, "%*s%s", (int)before, "",
                        text);
        owed = columns[i].numeric ? 0 : slack;
    }
    printout_end_line(printout);
}

void printout_put_table(struct printout *printout, const struct pav_table *table)
{
    printout_put(printout, STYLE_STRONG, table->title ? table->title : table->name);
    printout_end_line(printout);
    g_autofree struct column *columns = g_new(struct column, table->n_columns);
    for (uint32_t i = 0; i < table->n_columns; i++)
        columns[i] = measure_column(table, i);
    for (uint64_t row = 0; row <= table->n_rows; row++)
        put_table_row(printout, table, columns, row);
}
