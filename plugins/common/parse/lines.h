/* Splits a stream of bytes into lines, without copying them. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

#define LINE_LIMIT (16U << 20)

/* Valid until the next call on its reader, and until then the caller's to change. */
struct line {
    char *text; /* Ends with a NUL; the line end and any UTF-8 byte order mark are left out. */
    size_t length;
    uint64_t number; /* From 1. */
    uint64_t offset;
    gboolean unfinished; /* The stream ended before the line did. */
};

enum line_status {
    LINE_READ,
    LINE_TOO_LONG, /* Over LINE_LIMIT; it has no text, and the next call skips the rest of it. */
    LINE_PENDING,  /* No whole line yet: the time ran out, or only part of one came. */
    LINE_END,
    LINE_STOPPED, /* The run is stopping. */
    LINE_FAILED   /* errno says why. */
};

/* Behaves as host->read does. */
typedef int64_t (*line_input)(void *context, void *buffer, uint64_t capacity, int32_t timeout_ms);

struct line_reader;

struct line_reader *line_reader_new(struct pav_instance *self, const struct pav_file *file);
struct line_reader *line_reader_new_from(line_input input, void *context);
/* Reads `text`, such as a file's head, which has to outlive the reader. */
struct line_reader *line_reader_new_for_text(const void *text, size_t length);
void line_reader_free(struct line_reader *reader);
typedef struct line_reader LineReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineReader, line_reader_free)

/* Lines end with LF or CRLF, unless this names another byte. */
void line_reader_set_terminator(struct line_reader *reader, char terminator);
/* Blocks for about `timeout_ms`, or with -1 for ever. To pass a lone line on at once, ask with 0
 * first, and flush your batch before you ask again with a longer time. */
enum line_status line_reader_next(struct line_reader *reader, int32_t timeout_ms,
                                  struct line *line);
