#include "common/parse/lines.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 * 1024 };

struct line_reader {
    line_input input;
    void *context;
    struct pav_instance *self;
    const struct pav_file *file;
    const char *text;
    size_t text_left;

    char *buffer; /* Has a byte beyond `capacity`, for a last NUL. */
    size_t capacity;
    size_t start;    /* Of the next line. */
    size_t searched; /* No line ends between `start` and here. */
    size_t end;
    uint64_t buffer_offset;
    uint64_t number;
    char terminator;
    bool skipping;
    bool ended;
};

struct line_reader *line_reader_new_from(line_input input, void *context)
{
    struct line_reader *reader = g_new0(struct line_reader, 1);
    reader->input = input;
    reader->context = context;
    reader->capacity = FIRST_CAPACITY;
    reader->buffer = g_malloc(reader->capacity + 1);
    reader->terminator = '\n';
    return reader;
}

static int64_t read_recording(void *context, void *buffer, uint64_t capacity, int32_t timeout_ms)
{
    struct line_reader *reader = context;
    return reader->self->host->read(reader->self, reader->file, buffer, capacity, timeout_ms);
}

struct line_reader *line_reader_new(struct pav_instance *self, const struct pav_file *file)
{
    struct line_reader *reader = line_reader_new_from(read_recording, NULL);
    reader->context = reader;
    reader->self = self;
    reader->file = file;
    return reader;
}

static int64_t read_text(void *context, void *buffer, uint64_t capacity, int32_t timeout_ms)
{
    struct line_reader *reader = context;
    size_t size = MIN(capacity, reader->text_left);
    memcpy(buffer, reader->text, size);
    reader->text += size;
    reader->text_left -= size;
    return (int64_t)size;
}

struct line_reader *line_reader_new_for_text(const void *text, size_t length)
{
    struct line_reader *reader = line_reader_new_from(read_text, NULL);
    reader->context = reader;
    reader->text = text;
    reader->text_left = length;
    return reader;
}

void line_reader_free(struct line_reader *reader)
{
    if (reader)
        g_free(reader->buffer);
    g_free(reader);
}

void line_reader_set_terminator(struct line_reader *reader, char terminator)
{
    reader->terminator = terminator;
}

/* Hands out the bytes before `stop`, and goes on at `next`. */
static void take_line(struct line_reader *reader, size_t stop, size_t next, struct line *line)
{
    static const char byte_order_mark[] = {'\xef', '\xbb', '\xbf'};
    *line = (struct line){.text = reader->buffer + reader->start,
                          .length = stop - reader->start,
                          .number = ++reader->number,
                          .offset = reader->buffer_offset + reader->start,
                          .unfinished = stop == next};
    reader->start = reader->searched = next;
    /* On any line, because files get concatenated. */
    if (line->length >= sizeof byte_order_mark &&
        memcmp(line->text, byte_order_mark, sizeof byte_order_mark) == 0) {
        line->text += sizeof byte_order_mark;
        line->length -= sizeof byte_order_mark;
    }
    while (line->length > 0 && line->text[line->length - 1] == '\r')
        line->length--;
    line->text[line->length] = '\0';
}

static bool take_buffered_line(struct line_reader *reader, struct line *line)
{
    const char *found = NULL;
    while ((found = memchr(reader->buffer + reader->searched, reader->terminator,
                           reader->end - reader->searched))) {
        size_t stop = found - reader->buffer;
        if (!reader->skipping) {
            take_line(reader, stop, stop + 1, line);
            return true;
        }
        reader->skipping = false;
        reader->start = reader->searched = stop + 1;
    }
    reader->searched = reader->end;
    if (reader->skipping)
        reader->start = reader->end;
    return false;
}

static void make_room(struct line_reader *reader)
{
    if (reader->start > 0) {
        memmove(reader->buffer, reader->buffer + reader->start, reader->end - reader->start);
        reader->buffer_offset += reader->start;
        reader->searched = reader->end -= reader->start;
        reader->start = 0;
    }
    if (reader->end == reader->capacity) {
        reader->capacity = MIN(reader->capacity * 2, LINE_LIMIT + 1);
        reader->buffer = g_realloc(reader->buffer, reader->capacity + 1);
    }
}

static enum line_status status_of_error(int error)
{
    errno = error;
    if (error == EAGAIN)
        return LINE_PENDING;
    return error == ECANCELED ? LINE_STOPPED : LINE_FAILED;
}

enum line_status line_reader_next(struct line_reader *reader, int32_t timeout_ms, struct line *line)
{
    while (!take_buffered_line(reader, line)) {
        size_t waiting = reader->end - reader->start;
        if (waiting > LINE_LIMIT) {
            take_line(reader, reader->start, reader->end, line);
            reader->skipping = true;
            return LINE_TOO_LONG;
        }
        if (reader->ended && waiting == 0)
            return LINE_END;
        if (reader->ended) {
            take_line(reader, reader->end, reader->end, line);
            break;
        }
        make_room(reader);
        int64_t size = reader->input(reader->context, reader->buffer + reader->end,
                                     reader->capacity - reader->end, timeout_ms);
        if (size < 0)
            return status_of_error((int)-size);
        reader->end += size;
        reader->ended = size == 0;
        /* A writer that trickles bytes must not keep the caller waiting. */
        timeout_ms = MIN(timeout_ms, 0);
    }
    return LINE_READ;
}
