/* The reading of one file. */
#pragma once

#include "reader.h"

/* A row whose time is far ahead, until the next one shows whether that is a gap or a slip. */
struct leap {
    GArray *values; /* NULL if there is none. */
    GStringChunk *texts;
    int64_t time;
    uint64_t line;
};

struct pass {
    struct reader *reader;
    struct pav_instance *self;
    const struct pav_file *file;
    GString *start;  /* What the survey has read, */
    size_t replayed; /* and how much of that has been read again. */
    struct survey survey;
    bool has_rows;
    int64_t shift; /* From the file's times to the axis. */
    uint64_t n_rows;
    int64_t first_time;
    struct leap leap;
    bool warned_of_slip;
    bool warned_of_row;
    bool warned_of_order;
    bool warned_of_totals;
};

/* The start of a message about a cell. */
char *pass_describe_entry(const struct pass *pass, const struct record *record,
                          const struct entry *entry);
void pass_skip_row(struct pass *pass, uint64_t line, const char *problem);
/* Counts a mishap, and says whether it is the first of its kind. */
bool count_first(uint64_t *counter, bool *warned);
