#include "timing.h"

#include <inttypes.h>

/* The years 1940 to 2220, so that the difference between two times fits into 64 bits. */
#define EARLIEST_TIME (-INT64_C(950000000) * PAV_SECOND)
#define LATEST_TIME (INT64_C(7900000000) * PAV_SECOND)
#define SHORTEST_LEAP (3000 * PAV_SECOND)

/* Returns PAV_NO if the row has to be left out. */
static int32_t read_clock(struct pass *pass, const struct record *record, int64_t *time)
{
    struct clock *clock = &pass->survey.clock;
    const struct entry *entry = NULL;
    enum clock_status status = clock_read(clock, record, time, &entry);
    if (status == CLOCK_READ && *time > EARLIEST_TIME && *time < LATEST_TIME)
        return PAV_OK;
    if (status == CLOCK_BLANK && pass->has_rows) {
        *time = pass->reader->time - pass->shift;
        return PAV_OK;
    }
    if (status == CLOCK_BLANK) {
        pass_skip_row(pass, record->line, "it has no time, and no row before it has one");
        return PAV_NO;
    }
    g_autofree char *place = pass_describe_entry(pass, record, entry);
    if (status == CLOCK_AMBIGUOUS)
        return pav_fail(pass->self,
                        "%s may have the day or the month first; set %s.date-order=day-first or "
                        "month-first",
                        place, pass->self->name);
    if (count_first(pass->reader->bad_rows, &pass->warned_of_row))
        pav_log(pass->self, PAV_LOG_WARNING,
                "%s is not a time; such rows are skipped, and counted as bad-rows", place);
    return PAV_NO;
}

/* Unix times are taken to be local. */
static int32_t zone_of(const struct clock *clock, int64_t time)
{
    if (clock->dates.has_read_date)
        return (int32_t)clock->dates.offset;
    g_autoptr(GDateTime) local = g_date_time_new_from_unix_local(time / PAV_SECOND);
    return (int32_t)(g_date_time_get_utc_offset(local) / G_TIME_SPAN_SECOND);
}

/* A file that starts before the last one ended is moved to follow it. */
static void place_file(struct pass *pass, int64_t first)
{
    struct reader *reader = pass->reader;
    const struct clock *clock = &pass->survey.clock;
    if (!reader->has_rows && clock->is_unix)
        pass->self->host->set_zone(pass->self, zone_of(clock, first));
    if (!reader->has_rows && clock->kind != CLOCK_ARRIVAL)
        pass->self->host->set_origin(pass->self, first, clock->is_unix ? first : 0);
    if (reader->has_rows && first < reader->time)
        pass->shift = reader->time - first;
    if (!reader->has_rows)
        reader->time = first;
    reader->has_rows = pass->has_rows = true;
}

static void count_slip(struct pass *pass, uint64_t line)
{
    if (count_first(pass->reader->bad_times, &pass->warned_of_slip))
        pav_log(pass->self, PAV_LOG_WARNING,
                "%s:%" PRIu64
                ": the time is far ahead of the rows round it, so the row takes that of its "
                "neighbour; such rows are counted as bad-times",
                pass->file->name, line);
}

int32_t timing_find(struct pass *pass, const struct record *record, int64_t *time)
{
    struct reader *reader = pass->reader;
    const struct clock *clock = &pass->survey.clock;
    int32_t status = PAV_OK;
    if (clock->kind == CLOCK_ARRIVAL)
        *time = pav_now();
    else if (clock->kind == CLOCK_ROWS)
        *time = reader->has_rows ? reader->time + PAV_SECOND : 0;
    else if ((status = read_clock(pass, record, time)) != PAV_OK)
        return status;
    if (!pass->has_rows && clock->second_time > EARLIEST_TIME && clock->second_time) {
        *time = MIN(*time, clock->second_time);
        count_slip(pass, record->line);
    }
    if (!pass->has_rows)
        place_file(pass, *time);
    if (__builtin_add_overflow(*time, pass->shift, time) || *time > LATEST_TIME)
        *time = LATEST_TIME;
    return PAV_OK;
}

static int32_t add_row(struct pass *pass, int64_t time, uint64_t line,
                       const struct pav_value *values)
{
    struct reader *reader = pass->reader;
    if (time >= reader->time)
        reader->time = time;
    else if (count_first(reader->late_rows, &pass->warned_of_order))
        pav_log(pass->self, PAV_LOG_WARNING,
                "%s:%" PRIu64 ": the time steps back, so the row takes that of the one before; "
                "sort the rows, or set %s.clock=rows",
                pass->file->name, line, pass->self->name);
    if (pass->n_rows++ == 0)
        pass->first_time = reader->time;
    return pav_writer_add(reader->writer, reader->columns.event, reader->time, values, NULL);
}

static bool is_leap(const struct pass *pass, int64_t time)
{
    int64_t step = time - pass->reader->time;
    return step > SHORTEST_LEAP && pass->survey.clock.column && pass->n_rows > 0 &&
           step / CLOCK_LEAP_IN_STEPS >
               (pass->reader->time - pass->first_time) / (int64_t)pass->n_rows;
}

static void hold_leap(struct pass *pass, int64_t time, uint64_t line)
{
    const struct reader *reader = pass->reader;
    struct leap *leap = &pass->leap;
    *leap = (struct leap){g_array_new(FALSE, TRUE, sizeof(struct pav_value)),
                          g_string_chunk_new(256), time, line};
    g_array_append_vals(leap->values, reader->values, reader->columns.count);
    for (struct pav_value *value = (void *)leap->values->data;
         value < &g_array_index(leap->values, struct pav_value, leap->values->len); value++)
        if (pav_is_string(value))
            value->as.text = g_string_chunk_insert_len(leap->texts, value->as.text, value->length);
}

int32_t timing_settle(struct pass *pass, int64_t next)
{
    struct leap *leap = &pass->leap;
    if (!leap->values)
        return PAV_OK;
    int64_t before = pass->reader->time;
    bool is_slip = next < before + (leap->time - before) / 2;
    if (is_slip)
        count_slip(pass, leap->line);
    g_array_set_size(leap->values, pass->reader->columns.count);
    int32_t status =
        add_row(pass, is_slip ? before : leap->time, leap->line, (void *)leap->values->data);
    g_clear_pointer(&leap->values, g_array_unref);
    g_string_chunk_free(leap->texts);
    return status;
}

int32_t timing_add_row(struct pass *pass, int64_t time, uint64_t line)
{
    if (!is_leap(pass, time))
        return add_row(pass, time, line, pass->reader->values);
    hold_leap(pass, time, line);
    return PAV_OK;
}
