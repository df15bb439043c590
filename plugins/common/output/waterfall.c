/* A table with the view "waterfall", as bars of text. */
#include "printout.h"

enum { NAME, DEPTH, START, DURATION, N_COLUMNS, EXIT_STATUS = 5 };
enum {
    USUAL_WIDTH = 100,
    NUMBER_WIDTH = 10,
    WIDEST_NAME = 48,
    NARROWEST_BAR = 10,
    MOST_INDENT = 16
};

static double number_at(const struct pav_table *table, uint64_t row, uint32_t column)
{
    const struct pav_value *value = &table->values[row * table->n_columns + column];
    return pav_is_number(value) ? pav_to_double(value) : 0;
}

static char *label_of(const struct pav_table *table, uint64_t row)
{
    g_autofree char *name =
        printout_format_value(&table->values[row * table->n_columns + NAME], NULL, 0);
    g_autofree char *indented = g_strdup_printf(
        "%*s%s", 2 * (int)CLAMP(number_at(table, row, DEPTH), 0, MOST_INDENT), "", name);
    if (g_utf8_strlen(indented, -1) <= WIDEST_NAME)
        return g_steal_pointer(&indented);
    return g_strdup_printf("%.*s\u2026",
                           (int)(g_utf8_offset_to_pointer(indented, WIDEST_NAME - 1) - indented),
                           indented);
}

static void put_bar(struct printout *printout, double from, double to)
{
    int first = (int)from, end = (int)(to + 0.5);
    printout_printf(printout, STYLE_PLAIN, "  %*s", first, "");
    g_autoptr(GString) bar = g_string_new(end > first ? "" : "\u258f");
    for (int cell = first; cell < end; cell++)
        g_string_append(bar, "\u2588");
    printout_put(printout, STYLE_INFO, bar->str);
}

void printout_put_waterfall(struct printout *printout, const struct pav_table *table)
{
    if (table->n_columns < N_COLUMNS)
        return;
    double left = 0, right = 1;
    int name_width = (int)strlen("step");
    for (uint64_t row = 0; row < table->n_rows; row++) {
        g_autofree char *label = label_of(table, row);
        name_width = MAX(name_width, (int)printout_text_width(label));
        left = MIN(left, number_at(table, row, START));
        right = MAX(right, number_at(table, row, START) + MAX(number_at(table, row, DURATION), 0));
    }
    int room =
        (printout->width ? (int)printout->width : USUAL_WIDTH) - name_width - 2 * NUMBER_WIDTH - 8;
    double scale = MAX(room, NARROWEST_BAR) / (right - left);

    printout_put(printout, STYLE_STRONG, table->title ? table->title : table->name);
    printout_end_line(printout);
    printout_printf(printout, STYLE_FAINT, "  %-*s %*s %*s", name_width, "step", NUMBER_WIDTH,
                    "start", NUMBER_WIDTH, "duration");
    printout_end_line(printout);
    for (uint64_t row = 0; row < table->n_rows; row++) {
        const struct pav_value *values = &table->values[row * table->n_columns];
        g_autofree char *label = label_of(table, row);
        char start[PAV_NUMBER_TEXT], duration[PAV_NUMBER_TEXT];
        printout_printf(printout, STYLE_PLAIN, "  %s%*s %*s %*s", label,
                        name_width - (int)printout_text_width(label), "", NUMBER_WIDTH,
                        pav_number_format(&values[START], "ns", start), NUMBER_WIDTH,
                        pav_number_format(&values[DURATION], "ns", duration));
        double from = (number_at(table, row, START) - left) * scale;
        put_bar(printout, from, from + number_at(table, row, DURATION) * scale);
        if (table->n_columns > EXIT_STATUS && number_at(table, row, EXIT_STATUS) != 0)
            printout_printf(printout, STYLE_STRONG, " failed with status %.0f",
                            number_at(table, row, EXIT_STATUS));
        printout_end_line(printout);
    }
}
