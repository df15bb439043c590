/* Splits lines of CSV into cells, with libcsv. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define CELL_LIMIT 65536 /* In a row. If more have text, the first of those is kept too. */

struct cell {
    char *text; /* Ends with a NUL; without its quotes, or the blanks around it. */
    size_t length;
};

struct cell_splitter;

/* A space as the separator stands for any run of blanks, and knows no quotes. */
struct cell_splitter *cell_splitter_new(char separator);
void cell_splitter_free(struct cell_splitter *splitter);
typedef struct cell_splitter CellSplitter;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CellSplitter, cell_splitter_free)

/* Takes a line without its end. Returns false if a quoted cell goes on in the next line. */
bool cell_splitter_add_line(struct cell_splitter *splitter, const char *text, size_t length);
/* The cells of the row just completed: the caller's to change, until the next line is added. An
 * empty line has none. */
struct cell *cell_splitter_cells(struct cell_splitter *splitter, size_t *count);
/* How many bytes the unfinished row has taken, for the caller to put a limit on; 0 if none. */
size_t cell_splitter_pending(const struct cell_splitter *splitter);
/* Drops the unfinished row. */
void cell_splitter_reset(struct cell_splitter *splitter);
