#include "survey.h"

#include <errno.h>

static int32_t read_separator(struct pav_instance *self, char *separator)
{
    const char *text = pav_option_text(self, "separator");
    if (!text)
        return PAV_OK;
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        *separator = '\t';
    else if (strcmp(text, "space") == 0)
        *separator = ' ';
    else if (strlen(text) == 1 && !strchr("\"\r\n", *text))
        *separator = *text;
    else
        return pav_fail_option(self, "separator",
                               "\"%s\" cannot separate cells; give one character, tab or space",
                               text);
    return PAV_OK;
}

static enum date_order read_date_order(struct pav_instance *self)
{
    const char *order = pav_option_text(self, "date-order");
    if (!order)
        return DATE_ORDER_UNKNOWN;
    return strcmp(order, "day-first") == 0 ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
}

static int32_t read_layout_options(struct pav_instance *self, struct layout *layout)
{
    const char *format = pav_option_text(self, "format");
    *layout = (struct layout){.skip = pav_option_int(self, "skip")};
    if (format)
        layout->format = strcmp(format, "jsonl") == 0 ? LAYOUT_JSON : LAYOUT_CELLS;
    layout->date_order = read_date_order(self);
    if (g_strcmp0(format, "tsv") == 0)
        layout->separator = '\t';
    if (self->host->option(self, "header", 0))
        layout->header = pav_option_bool(self, "header") ? LAYOUT_HEADER : LAYOUT_NO_HEADER;
    return read_separator(self, &layout->separator);
}

static struct notation choose_notation(struct pav_instance *self, const struct layout *layout)
{
    const char *decimal = pav_option_text(self, "decimal");
    struct notation notation = {.fixed = decimal != NULL, .json = layout->format == LAYOUT_JSON};
    if (decimal)
        notation.decimal_mark = strcmp(decimal, "comma") == 0 ? ',' : '.';
    if (layout->separator == '\t')
        notation.doubt = DOUBT_SLIGHT;
    else if (layout->separator == ';')
        notation.doubt = DOUBT_STRONG;
    return notation;
}

/* Bad rows are reported when they are read again. */
static int32_t collect_cells(struct pav_instance *self, struct columns *columns, const char *file,
                             struct survey *survey, const struct sample *sample, size_t *n_rows)
{
    const struct layout *layout = &survey->layout;
    g_autoptr(LineReader) reader = line_reader_new_for_text(sample->text, sample->length);
    g_autoptr(Records) records = records_new(layout, columns);
    struct line line;
    line_reader_set_terminator(reader, layout->terminator);
    while (line_reader_next(reader, -1, &line) == LINE_READ &&
           (sample->whole || !line.unfinished)) {
        struct record record;
        enum record_status status = records_take(records, &line, &record);
        if (status == RECORD_HOPELESS)
            return pav_fail(self, "%s:%" G_GUINT64_FORMAT ": %s", file, record.line,
                            record.problem);
        *n_rows += status == RECORD_READ;
        for (size_t i = 0; status == RECORD_READ && i < record.n_entries; i++)
            g_ptr_array_add(record.entries[i].column->sample,
                            g_strndup(record.entries[i].text, record.entries[i].length));
    }
    survey->guessed_date_order = records_guessed_date_order(records);
    return PAV_OK;
}

int32_t survey_make(struct survey *survey, struct pav_instance *self, struct columns *columns,
                    const char *file, const struct sample *sample)
{
    size_t n_rows = 0;
    if (read_layout_options(self, &survey->layout) != PAV_OK)
        return PAV_ERROR;
    if (!layout_detect(&survey->layout, sample))
        return PAV_LATER;
    if (survey->layout.problem)
        return pav_fail(self, "cannot read %s: %s", file, survey->layout.problem);
    columns_start_file(columns);
    if (collect_cells(self, columns, file, survey, sample, &n_rows) != PAV_OK)
        return PAV_ERROR;
    if (n_rows == 0 && !sample->final)
        return PAV_LATER;
    if (survey->guessed_date_order)
        survey->layout.date_order = DATE_MONTH_FIRST;
    survey->notation = choose_notation(self, &survey->layout);
    values_learn(columns, &survey->notation);
    return clock_choose(&survey->clock, self, columns, &survey->notation, survey->layout.date_order,
                        file);
}

/* As host->read. If rows are timed by their arrival, the wait for the first one counts too. */
static int64_t read_chunk(struct pav_instance *self, const struct pav_file *file, char *chunk,
                          size_t capacity)
{
    int64_t size = 0;
    while ((size = self->host->read(self, file, chunk, capacity, IDLE_MILLISECONDS)) == -EAGAIN)
        if (clock_is_arrival(self))
            self->host->advance(self, pav_now());
    return size;
}

int32_t survey_read(struct survey *survey, struct pav_instance *self, struct columns *columns,
                    const struct pav_file *file, GString *start)
{
    enum { CHUNK = 64 * 1024, MOST_ATTEMPTS = 200 };
    struct sample sample = {0};
    int32_t status = PAV_LATER;
    for (int attempts = 0; status == PAV_LATER;) {
        g_string_set_size(start, sample.length + CHUNK);
        char *chunk = start->str + sample.length;
        int64_t size = read_chunk(self, file, chunk, CHUNK);
        if (size == -ECANCELED)
            return PAV_STOP;
        if (size < 0)
            return pav_fail(self, "cannot read %s: %s", file->name, g_strerror((int)-size));
        g_string_truncate(start, sample.length + size);
        sample = (struct sample){.text = start->str, .length = start->len, .whole = size == 0};
        sample.final = sample.whole || sample.length > LINE_LIMIT || attempts == MOST_ATTEMPTS;
        /* A file is taken in by the same amount, however short the reads. */
        bool enough = !file->regular || sample.length >= CHUNK;
        if (sample.final || (enough && (memchr(chunk, '\n', size) || memchr(chunk, '\r', size)))) {
            status = survey_make(survey, self, columns, file->name, &sample);
            attempts++;
        }
    }
    return status;
}
