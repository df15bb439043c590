#include "common/parse/cells.h"

#include <csv.h>
#include <string.h>

struct cell_splitter {
    struct csv_parser parser;
    char separator;
    bool complete;
    size_t pending;
    GString *text; /* Holds the cells, each with its NUL. */
    struct cell *cells;
    size_t *offsets; /* Of the cells in `text`, which may still move. */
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
    g_free(splitter->offsets);
    g_free(splitter);
}

/* Says whether there is room for the cell. Beyond the limit, one stands for all the rest. */
static inline bool note_cell(struct cell_splitter *splitter, size_t offset, size_t length)
{
    if (splitter->count >= CELL_LIMIT && (length == 0 || splitter->count > CELL_LIMIT))
        return false;
    if (splitter->count == splitter->capacity) {
        splitter->capacity = 2 * splitter->capacity + 1;
        splitter->cells = g_renew(struct cell, splitter->cells, splitter->capacity);
        splitter->offsets = g_renew(size_t, splitter->offsets, splitter->capacity);
    }
    splitter->offsets[splitter->count] = offset;
    splitter->cells[splitter->count++].length = length;
    return true;
}

static void add_cell(void *text, size_t length, void *context)
{
    struct cell_splitter *splitter = context;
    if (note_cell(splitter, splitter->text->len, length))
        g_string_append_c(g_string_append_len(splitter->text, text, (gssize)length), '\0');
}

static void end_row(int terminator, void *context)
{
    ((struct cell_splitter *)context)->complete = terminator == '\n';
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Most lines have no quotes, and this takes them at several times libcsv's speed. */
static void split_plain(struct cell_splitter *splitter, const char *line, size_t length)
{
    char separator = splitter->separator;
    bool at_blanks = separator == ' ';
    char *text = g_string_append_len(splitter->text, line, (gssize)length)->str;
    if (at_blanks)
        g_strdelimit(text, "\t", ' ');
    for (size_t next = 0; next <= length; next++) {
        size_t start = next;
        while (next < length && text[next] != separator)
            next++;
        size_t end = next;
        while (start < end && is_blank(text[start]))
            start++;
        while (start < end && is_blank(text[end - 1]))
            end--;
        text[end] = '\0';
        bool alone = splitter->count == 0 && next == length;
        if (end > start || !(at_blanks || alone))
            note_cell(splitter, start, end - start);
    }
}

bool cell_splitter_add_line(struct cell_splitter *splitter, const char *text, size_t length)
{
    if (splitter->pending == 0) {
        splitter->count = 0;
        g_string_truncate(splitter->text, 0);
        if (splitter->separator == ' ' || !memchr(text, '"', length)) {
            split_plain(splitter, text, length);
            return true;
        }
    }
    splitter->complete = false;
    csv_parse(&splitter->parser, text, length, add_cell, end_row, splitter);
    csv_parse(&splitter->parser, "\n", 1, add_cell, end_row, splitter);
    splitter->pending = splitter->complete ? 0 : splitter->pending + length + 1;
    return splitter->complete;
}

struct cell *cell_splitter_cells(struct cell_splitter *splitter, size_t *count)
{
    for (size_t i = 0; i < splitter->count; i++)
        splitter->cells[i].text = splitter->text->str + splitter->offsets[i];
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
