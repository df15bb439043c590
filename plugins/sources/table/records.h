/* Turns the lines of a CSV or JSON Lines file into rows of cells, each with its column. */
#pragma once

#include "columns.h"
#include "common/parse/lines.h"
#include "heading.h"
#include "layout.h"

struct entry {
    struct column *column;
    const char *text; /* As written; never empty in CSV. It need not end with a NUL. */
    size_t length;
    struct pav_value value; /* If JSON gave it a kind other than text. */
};

/* Valid until the next line is taken. */
struct record {
    const struct entry *entries;
    size_t n_entries;
    uint64_t line; /* Where it starts. */
    uint64_t offset;
    struct heading *heading;
    const char *problem;
};

enum record_status {
    RECORD_READ,
    RECORD_NONE,    /* The line was a header, a comment or empty, or the row goes on. */
    RECORD_BAD,     /* This row cannot be read. */
    RECORD_CUT,     /* The file ends in the middle of it. */
    RECORD_HOPELESS /* Nor can any that follows. */
};

struct records;

struct records *records_new(const struct layout *layout, struct columns *columns);
void records_free(struct records *records);
typedef struct records Records;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_free)

/* Takes the next line, which it may rewrite. */
enum record_status records_take(struct records *records, struct line *line, struct record *record);
/* There are no more lines. Returns RECORD_CUT or RECORD_NONE. */
enum record_status records_end(struct records *records, struct record *record);
/* For reading a row again: the next line is one that had this heading. */
void records_return_to(struct records *records, struct heading *heading);
/* Whether a report's date might have had the day first. */
bool records_guessed_date_order(const struct records *records);
