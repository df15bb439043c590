#include "reader.h"

#include "sections.h"
#include "timing.h"

#include <errno.h>
#include <inttypes.h>

void reader_init(struct reader *reader, struct pav_instance *self)
{
    reader->self = self;
    columns_init(&reader->columns);
    reader->writer = pav_writer_new(self);
    reader->bad_rows = self->host->counter(self, "bad-rows");
    reader->bad_values = self->host->counter(self, "bad-values");
    reader->late_rows = self->host->counter(self, "late-rows");
    reader->bad_times = self->host->counter(self, "bad-times");
}

void reader_clear(struct reader *reader)
{
    pav_writer_free(reader->writer);
    columns_clear(&reader->columns);
}

int32_t reader_declare(struct reader *reader, const struct clock *clock)
{
    return columns_declare(&reader->columns, reader->self,
                           clock->kind == CLOCK_ROWS ? PAV_EVENT_UNTIMED : 0);
}

static int64_t read_again(void *context, void *buffer, uint64_t capacity, int32_t timeout_ms)
{
    struct pass *pass = context;
    size_t size = MIN(capacity, pass->start->len - pass->replayed);
    if (size == 0)
        return pass->self->host->read(pass->self, pass->file, buffer, capacity, timeout_ms);
    memcpy(buffer, pass->start->str + pass->replayed, size);
    pass->replayed += size;
    return (int64_t)size;
}

/* For a cell that matters, and was not simply read. */
static int32_t complain_of_value(struct pass *pass, const struct record *record,
                                 const struct entry *entry, enum value_status status)
{
    if (status == VALUE_NOT_A_NUMBER &&
        !(entry->column->wanted && count_first(pass->reader->bad_values, &entry->column->warned)))
        return PAV_OK;
    struct pav_instance *self = pass->self;
    g_autofree char *place = pass_describe_entry(pass, record, entry);
    if (status == VALUE_AMBIGUOUS)
        return pav_fail(
            self,
            "%s may have a decimal mark or a thousands separator; set %s.decimal=point or comma",
            place, self->name);
    if (status == VALUE_DOUBTFUL)
        pav_log(self, PAV_LOG_WARNING,
                "%s is read as a fraction, but its point may separate thousands; set "
                "%s.decimal=point or comma",
                place, self->name);
    else
        pav_log(self, PAV_LOG_WARNING,
                "%s is not a number, so no numeric test holds for it; such cells are counted as "
                "bad-values",
                place);
    return PAV_OK;
}

static int32_t read_values(struct pass *pass, const struct record *record)
{
    struct reader *reader = pass->reader;
    memset(reader->values, 0, reader->columns.count * sizeof reader->values[0]);
    for (const struct entry *entry = record->entries; entry < record->entries + record->n_entries;
         entry++) {
        struct column *column = entry->column;
        enum value_status status =
            value_read(entry, &pass->survey.notation, &reader->values[column->index]);
        if (status != VALUE_READ && (column->wanted || column == pass->survey.clock.column) &&
            complain_of_value(pass, record, entry, status) != PAV_OK)
            return PAV_ERROR;
    }
    return PAV_OK;
}

static int32_t update_event(struct pass *pass)
{
    if (reader_declare(pass->reader, &pass->survey.clock) != PAV_OK)
        return PAV_ERROR;
    columns_read_demand(&pass->reader->columns);
    return PAV_OK;
}

/* Only a warning, since a real row may be called so too. */
static void warn_of_totals(struct pass *pass, const struct record *record)
{
    const struct entry *first = record->entries;
    if (pass->warned_of_totals || pass->survey.layout.format != LAYOUT_CELLS ||
        g_ascii_tolower(*first->text) != 't' || g_ascii_strcasecmp(first->text, "total") != 0)
        return;
    g_autofree char *place = pass_describe_entry(pass, record, first);
    pav_log(pass->self, PAV_LOG_WARNING,
            "%s may start a row of totals; `where %s != %s` leaves it out", place,
            first->column->name, first->text);
    pass->warned_of_totals = true;
}

static int32_t emit_row(struct pass *pass, const struct record *record)
{
    struct reader *reader = pass->reader;
    if (reader->columns.changed && update_event(pass) != PAV_OK)
        return PAV_ERROR;
    int64_t time = 0;
    int32_t status = timing_find(pass, record, &time);
    if (status == PAV_OK)
        status = timing_settle(pass, time);
    if (status != PAV_OK)
        return status == PAV_NO ? PAV_OK : status;
    warn_of_totals(pass, record);
    if (read_values(pass, record) != PAV_OK)
        return PAV_ERROR;
    return timing_add_row(pass, time, record->line);
}

static int32_t handle_record(struct pass *pass, enum record_status status,
                             const struct record *record)
{
    if (status == RECORD_READ)
        return emit_row(pass, record);
    if (status == RECORD_HOPELESS)
        return pav_fail(pass->self, "%s:%" PRIu64 ": %s", pass->file->name, record->line,
                        record->problem);
    if (status == RECORD_BAD)
        pass_skip_row(pass, record->line, record->problem);
    if (status == RECORD_CUT) {
        pav_count(pass->reader->bad_rows, 1);
        pav_log(pass->self, PAV_LOG_ERROR,
                "%s:%" PRIu64 ": the file ends within the row at offset %" PRIu64 ": %s",
                pass->file->name, record->line, record->offset, record->problem);
    }
    return PAV_OK;
}

static int32_t go_idle(struct pass *pass, bool has_waited)
{
    int32_t status = has_waited ? timing_settle(pass, INT64_MAX) : PAV_OK;
    if (status == PAV_OK)
        status = pav_writer_flush(pass->reader->writer);
    if (status == PAV_OK && pass->survey.clock.kind == CLOCK_ARRIVAL)
        return pass->self->host->advance(pass->self, pav_now());
    return status;
}

static int32_t read_lines(struct pass *pass)
{
    g_autoptr(LineReader) lines = line_reader_new_from(read_again, pass);
    g_autoptr(Records) records = records_new(&pass->survey.layout, &pass->reader->columns);
    line_reader_set_terminator(lines, pass->survey.layout.terminator);
    enum line_status found = LINE_READ;
    int32_t status = PAV_OK;
    while (status == PAV_OK) {
        struct line line;
        struct record record;
        bool waits = found == LINE_PENDING;
        found = line_reader_next(lines, waits ? IDLE_MILLISECONDS : 0, &line);
        if (found == LINE_READ)
            status = handle_record(pass, records_take(records, &line, &record), &record);
        else if (found == LINE_PENDING)
            status = go_idle(pass, waits && !pass->file->regular);
        else if (found == LINE_TOO_LONG && !pass->has_rows)
            return pav_fail(pass->self, "%s:%" PRIu64 ": the line is longer than 16 MiB",
                            pass->file->name, line.number);
        else if (found == LINE_TOO_LONG)
            pass_skip_row(pass, line.number, "the line is longer than 16 MiB");
        else if (found == LINE_END)
            return handle_record(pass, records_end(records, &record), &record);
        else if (found == LINE_STOPPED)
            return PAV_STOP;
        else
            return pav_fail(pass->self, "cannot read %s: %s", pass->file->name, g_strerror(errno));
    }
    return status;
}

static int32_t read_sections(struct pass *pass, struct sections *sections)
{
    int32_t status = PAV_OK;
    enum record_status found;
    struct record record;
    while (status == PAV_OK && sections_next(sections, &found, &record))
        status = handle_record(pass, found, &record);
    return status;
}

static void explain_guesses(const struct pass *pass)
{
    const struct survey *survey = &pass->survey;
    struct pav_instance *self = pass->self;
    if (survey->layout.header == LAYOUT_NO_HEADER && survey->layout.n_columns > 1 &&
        !self->host->option(self, "header", 0))
        pav_log(self, PAV_LOG_NOTE,
                "%s seems to have no header, so its columns are column1, column2 and so on; if it "
                "has one, set %s.header=true",
                pass->file->name, self->name);
    if (survey->guessed_date_order && survey->clock.column)
        pav_log(self, PAV_LOG_NOTE,
                "%s: its date is read with the month first; if that is wrong, set "
                "%s.date-order=day-first",
                pass->file->name, self->name);
    if (survey->clock.column && survey->clock.may_be_days)
        pav_log(self, PAV_LOG_NOTE,
                "%s: column %s is read as seconds; if it holds a spreadsheet's dates, set "
                "%s.time-unit=d",
                pass->file->name, survey->clock.column->name, self->name);
    if (survey->clock.unfit && !survey->clock.column)
        pav_log(self, PAV_LOG_NOTE,
                "%s: column %s holds no dates or rising numbers, so the rows have no time; to use "
                "it anyway, set %s.time",
                pass->file->name, survey->clock.unfit->name, self->name);
}

int32_t reader_read(struct reader *reader, const struct pav_file *file)
{
    g_autoptr(GString) start = g_string_new(NULL);
    struct pass pass = {.reader = reader, .self = reader->self, .file = file, .start = start};
    int32_t status = survey_read(&pass.survey, reader->self, &reader->columns, file, start);
    if (status != PAV_OK)
        return status;
    g_autoptr(Sections) sections = sections_scan(file, &pass.survey, &reader->columns);
    if (update_event(&pass) != PAV_OK)
        return PAV_ERROR;
    explain_guesses(&pass);
    status = sections ? read_sections(&pass, sections) : read_lines(&pass);
    int32_t settled = timing_settle(&pass, INT64_MAX);
    status = status == PAV_OK ? settled : status;
    int32_t flushed = pav_writer_flush(reader->writer);
    if (status == PAV_OK && !pass.has_rows)
        pav_log(reader->self, PAV_LOG_WARNING, "%s has no rows", file->name);
    return status == PAV_OK ? flushed : status;
}
