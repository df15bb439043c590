#include "reader.h"

#include "joiner.h"
#include "log-line.h"

#include <inttypes.h>

enum { MAX_RECORD_LENGTH = 1024 * 1024, MAX_SPLIT_LINES = 16 };

struct reader {
    struct pav_instance *self;
    struct decoder *decoder;
    call_sink sink;
    void *context;
    const char *place;
    struct log_parser *log_parser;
    struct record record;

    /* A point that makes no sense yet, perhaps because a file name holds a line end. */
    GString *held;
    const char *held_problem;
    uint64_t held_number;
    unsigned n_held_lines;

    struct joiner *joiner; /* NULL until a line of an export comes. */

    uint64_t *records;
    uint64_t *bad_lines;
    bool told_of_flags;
};

void reader_reject(struct reader *reader, uint64_t number, const char *problem)
{
    if (*reader->bad_lines == 0)
        pav_log(reader->self, PAV_LOG_WARNING,
                "%s%" PRIu64 ": skipped a bad line: %s; any more are only counted", reader->place,
                number, problem);
    pav_count(reader->bad_lines, 1);
}

static const char *deliver(struct reader *reader)
{
    const char *problem = decoder_decode(reader->decoder, &reader->record);
    if (problem)
        return problem;
    pav_count(reader->records, 1);
    if (reader->decoder->packed_size > 0)
        reader->sink(reader->context, reader->decoder->packed, reader->decoder->packed_size);
    return NULL;
}

/* ---- Line protocol --------------------------------------------------------------------------- */

static const char *keep_fragment(struct reader *reader, const struct point *point, uint64_t number)
{
    if (record_has(&reader->record, KEY_OTHER))
        return NULL;
    if (point->series.length + point->fields.length > MAX_FRAGMENT_LENGTH)
        return "it is too long";
    if (reader->self->run->flags & PAV_RUN_LIVE)
        return "it has only one field";
    if (!reader->joiner)
        reader->joiner = joiner_new(pav_option_int(reader->self, "buffer-size"));
    joiner_add(reader->joiner, point, (struct line_place){reader->place, number});
    return NULL;
}

static const char *deliver_point(struct reader *reader, const struct point *point)
{
    point_finish(point, &reader->record);
    const char *problem = deliver(reader);
    if (!problem && !reader->told_of_flags) {
        reader->told_of_flags = true;
        pav_log(reader->self, PAV_LOG_NOTE,
                "line protocol has no open flags: offsets in files opened for appending will be "
                "wrong, and truncation goes unseen; libiotrace's log has them");
    }
    return problem;
}

/* Returns what is wrong with it if further lines might mend that; else it has been dealt with. */
static const char *take_point(struct reader *reader, struct piece text, uint64_t number)
{
    struct point point;
    const char *problem = point_parse(text, &point, &reader->record);
    if (problem)
        return problem;
    bool is_fragment = point.n_fields == 1 && point.time != 0;
    problem = is_fragment ? keep_fragment(reader, &point, number) : deliver_point(reader, &point);
    if (problem)
        reader_reject(reader, number, problem);
    return NULL;
}

void reader_flush(struct reader *reader)
{
    for (; reader->n_held_lines > 0; reader->n_held_lines--)
        reader_reject(reader, reader->held_number, reader->held_problem);
}

static void start_point(struct reader *reader, struct piece line, uint64_t number)
{
    reader->held_problem = take_point(reader, line, number);
    if (reader->held_problem) {
        g_string_append_len(g_string_truncate(reader->held, 0), line.text, (gssize)line.length);
        reader->held_number = number;
        reader->n_held_lines = 1;
    }
}

static void continue_point(struct reader *reader, struct piece line)
{
    GString *held = g_string_append_c(reader->held, '\n');
    g_string_append_len(held, line.text, (gssize)line.length);
    reader->n_held_lines += line.length > 0;
    if (!take_point(reader, (struct piece){held->str, held->len}, reader->held_number))
        reader->n_held_lines = 0;
    else if (reader->n_held_lines == MAX_SPLIT_LINES || held->len > MAX_FRAGMENT_LENGTH)
        reader_flush(reader);
}

/* Comments, an export's preamble, and the measurements that are not calls. */
static bool is_beside_the_point(struct piece line)
{
    if (line.length == 0 || line.text[0] == '#' || piece_starts_with(line, "CREATE DATABASE ") ||
        piece_starts_with(line, POINT_MEASUREMENT "_") || piece_starts_with(line, "writing out "))
        return true;
    struct point point;
    struct record record;
    size_t name_length = strcspn(line.text, ", =\"");
    return line.text[name_length] != '=' && !point_parse(line, &point, &record) &&
           point.time != 0 && !record_has(&record, KEY_START);
}

void reader_add_line(struct reader *reader, char *text, size_t length, uint64_t number)
{
    size_t indent = text[0] == ' ' || text[0] == '\t' ? strspn(text, " \t") : 0;
    struct piece line = {text + indent, length - indent};
    bool starts_record = line.text[0] == '{' || piece_starts_with(line, POINT_MEASUREMENT);
    if (reader->n_held_lines > 0 && !starts_record) {
        continue_point(reader, (struct piece){text, length});
        return;
    }
    reader_flush(reader);

    const char *problem = NULL;
    if (length > MAX_RECORD_LENGTH) {
        problem = "it is longer than 1 MiB";
    } else if (line.text[0] == '{') {
        problem = log_line_parse(reader->log_parser, text + indent, line.length, &reader->record);
        problem = problem ? problem : deliver(reader);
    } else if (piece_starts_with(line, POINT_MEASUREMENT ",")) {
        start_point(reader, line, number);
    } else if (!is_beside_the_point(line)) {
        problem = "it is neither a JSON object nor a libiotrace point";
    }
    if (problem)
        reader_reject(reader, number, problem);
}

void reader_add_body(struct reader *reader, char *text, size_t length, uint64_t number)
{
    for (char *line = text, *end = text + length; line < end;) {
        char *line_end = memchr(line, '\n', end - line);
        line_end = line_end ? line_end : end;
        *line_end = '\0';
        reader_add_line(reader, line, line_end - line, number);
        line = line_end + 1;
    }
    reader_flush(reader);
}

static void take_joined(void *context, struct piece text, struct line_place place)
{
    struct reader *reader = context;
    struct point point;
    reader->place = place.prefix;
    const char *problem = point_parse(text, &point, &reader->record);
    problem = problem ? problem : deliver_point(reader, &point);
    if (problem)
        reader_reject(reader, place.number, problem);
}

bool reader_finish(struct reader *reader, GError **error)
{
    return !reader->joiner || joiner_finish(reader->joiner, take_joined, reader, error);
}

/* ---- The reader ------------------------------------------------------------------------------ */

void reader_set_place(struct reader *reader, const char *place)
{
    reader->place = place;
}

uint64_t reader_count_records(const struct reader *reader)
{
    return *reader->records;
}

struct reader *reader_new(struct pav_instance *self, struct decoder *decoder, call_sink sink,
                          void *context)
{
    struct reader *reader = g_new(struct reader, 1);
    *reader = (struct reader){
        .self = self,
        .decoder = decoder,
        .sink = sink,
        .context = context,
        .log_parser = log_parser_new(),
        .held = g_string_new(NULL),
        .records = self->host->counter(self, "records"),
        .bad_lines = self->host->counter(self, "bad-lines"),
    };
    return reader;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    log_parser_free(reader->log_parser);
    g_string_free(reader->held, TRUE);
    joiner_free(reader->joiner);
    g_free(reader);
}
