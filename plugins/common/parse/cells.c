#include "common/parse/cells.h"

#include <csv.h>
#include <string.h>

struct cell_splitter {
    struct csv_parser parser;
    char separator;
    bool complete;
    size_t pending;
    GString *text; /* The cells one after another, each with its NUL. */
    struct cell *cells;
    size_t count;
    size_t capacity;
};

struct cell_splitter *cell_splitter_new(char separator)
{
    enum { GROWTH = 64 * 1024 };
    struct cell_splitter *splitter = g_new0(struct cell_splitter, 1);
    csv_init(&splitter->parser, CSV_REPALL_NL);
    csv_set_delim(&splitter->parser, separator);
    csv_set_realloc_func(&splitter->parser, g_realloc);
    csv_set_free_func(&splitter->parser, g_free);
    csv_set_blk_size(&splitter->parser, GROWTH);
    splitter->separator = separator;
    splitter->text = g_string_new(NULL);
    return splitter;
}

void cell_splitter_free(struct cell_splitter *splitter)
{
    if (!splitter)
        return;
    csv_free(&splitter->parser);
    g_string_free(splitter->text, TRUE);
    g_free(splitter->cells);
    g_free(splitter);
}

static void add_cell(void *text, size_t length, void *context)
{
    struct cell_splitter *splitter = context;
    if (splitter->count == splitter->capacity) {
        splitter->capacity = 2 * splitter->capacity + 1;
        splitter->cells = g_renew(struct cell, splitter->cells, splitter->capacity);
    }
    splitter->cells[splitter->count++].length = length;
    g_string_append_len(splitter->text, text, (gssize)length);
    g_string_append_c(splitter->text, '\0');
}

static void end_row(int terminator, void *context)
{
    ((struct cell_splitter *)context)->complete = terminator == '\n';
}

static void split_at_blanks(struct cell_splitter *splitter, const char *text, size_t length)
{
    for (size_t start = 0, end = 0; end < length; start = ++end) {
        while (end < length && !g_ascii_isspace(text[end]))
            end++;
        if (end > start)
            add_cell((char *)text + start, end - start, splitter);
    }
    splitter->complete = true;
}

bool cell_splitter_add_line(struct cell_splitter *splitter, const char *text, size_t length)
{
    if (splitter->pending == 0) {
        splitter->count = 0;
        g_string_truncate(splitter->text, 0);
    }
    splitter->complete = false;
    if (splitter->separator == ' ') {
        split_at_blanks(splitter, text, length);
    } else {
        csv_parse(&splitter->parser, text, length, add_cell, end_row, splitter);
        csv_parse(&splitter->parser, "\n", 1, add_cell, end_row, splitter);
    }
    splitter->pending = splitter->complete ? 0 : splitter->pending + length + 1;
    return splitter->complete;
}

struct cell *cell_splitter_cells(struct cell_splitter *splitter, size_t *count)
{
    char *text = splitter->text->str;
    for (size_t i = 0; i < splitter->count; i++) {
        splitter->cells[i].text = text;
        text += splitter->cells[i].length + 1;
    }
    *count = splitter->count;
    return splitter->cells;
}

size_t cell_splitter_pending(const struct cell_splitter *splitter)
{
    return splitter->pending;
}

void cell_splitter_reset(struct cell_splitter *splitter)
{
    csv_fini(&splitter->parser, NULL, NULL, NULL);
    splitter->pending = 0;
}
