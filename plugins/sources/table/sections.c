#include "sections.h"

#include <errno.h>
#include <unistd.h>

/* Where a row is. */
struct place {
    int64_t time;
    uint64_t line;
    uint64_t offset;
    uint32_t length; /* Up to the end of its last line. */
    bool is_unfinished;
    struct heading *heading;
};

struct sections {
    const struct pav_file *file;
    uint64_t position;
    struct records *records;
    GArray *places;
    guint next;
    GString *text;
};

static int64_t read_on(void *context, void *buffer, uint64_t capacity, int32_t timeout_ms)
{
    struct sections *sections = context;
    ssize_t size = pread(sections->file->fd, buffer, capacity, (off_t)sections->position);
    sections->position += MAX(size, 0);
    return size < 0 ? -errno : size;
}

static void place_clear(gpointer place)
{
    heading_release(((struct place *)place)->heading);
}

static int compare_times(gconstpointer a, gconstpointer b)
{
    int64_t left = ((const struct place *)a)->time, right = ((const struct place *)b)->time;
    return (left > right) - (left < right);
}

/* A row that has no time stays behind the one before it. False if there is nothing to gain, or
 * something is wrong that reading the file in its own order will report. */
static bool list_rows(struct sections *sections, const struct survey *survey)
{
    g_autoptr(LineReader) lines = line_reader_new_from(read_on, sections);
    line_reader_set_terminator(lines, survey->layout.terminator);
    struct clock clock = survey->clock;
    int64_t previous = INT64_MIN;
    bool steps_back = false;
    struct line line;
    struct record record;
    enum line_status found;
    while ((found = line_reader_next(lines, -1, &line)) == LINE_READ) {
        uint64_t end = line.offset + line.length;
        enum record_status status = records_take(sections->records, &line, &record);
        if (status == RECORD_HOPELESS || sections->places->len == SECTIONS_MAX_ROWS)
            return false;
        if (status == RECORD_NONE)
            continue;
        struct place place = {0,
                              record.line,
                              record.offset,
                              (uint32_t)(end - record.offset),
                              line.unfinished,
                              g_rc_box_acquire(record.heading)};
        if (status != RECORD_READ ||
            clock_read(&clock, &record, &place.time, &(const struct entry *){0}) != CLOCK_READ)
            place.time = previous;
        steps_back |= place.time < previous;
        previous = place.time;
        g_array_append_val(sections->places, place);
    }
    return steps_back && found == LINE_END &&
           records_end(sections->records, &record) == RECORD_NONE;
}

struct sections *sections_scan(const struct pav_file *file, const struct survey *survey,
                               struct columns *columns)
{
    if (!survey->layout.has_sections || !survey->clock.column || !file->regular)
        return NULL;
    g_autoptr(Sections) sections = g_new0(struct sections, 1);
    sections->file = file;
    sections->records = records_new(&survey->layout, columns);
    sections->places = g_array_new(FALSE, FALSE, sizeof(struct place));
    g_array_set_clear_func(sections->places, place_clear);
    sections->text = g_string_new(NULL);
    if (!list_rows(sections, survey))
        return NULL;
    g_array_sort(sections->places, compare_times);
    return g_steal_pointer(&sections);
}

void sections_free(struct sections *sections)
{
    g_string_free(sections->text, TRUE);
    g_array_unref(sections->places);
    records_free(sections->records);
    g_free(sections);
}

bool sections_next(struct sections *sections, enum record_status *status, struct record *record)
{
    if (sections->next == sections->places->len)
        return false;
    const struct place *place = &g_array_index(sections->places, struct place, sections->next++);
    GString *text = g_string_set_size(sections->text, place->length);
    struct line line = {text->str, text->len, place->line, place->offset, place->is_unfinished};
    records_return_to(sections->records, place->heading);
    if (pread(sections->file->fd, text->str, text->len, (off_t)place->offset) ==
        (ssize_t)text->len) {
        *status = records_take(sections->records, &line, record);
    } else {
        *status = RECORD_HOPELESS;
        *record = (struct record){.line = place->line,
                                  .problem = "the file has shrunk while it was read"};
    }
    return true;
}
