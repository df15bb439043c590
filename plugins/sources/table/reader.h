/* Reads files in turn, and emits their rows on one axis of time. */
#pragma once

#include "survey.h"

struct reader {
    struct pav_instance *self;
    struct columns columns;
    struct pav_writer *writer;
    struct pav_value values[COLUMN_LIMIT];
    bool has_rows;
    int64_t time; /* Of the last row. */
    uint64_t *bad_rows;
    uint64_t *bad_values;
    uint64_t *bad_times;
    uint64_t *late_rows;
};

void reader_init(struct reader *reader, struct pav_instance *self);
void reader_clear(struct reader *reader);
/* Declares the event for the columns so far, and for rows that go by this clock. */
int32_t reader_declare(struct reader *reader, const struct clock *clock);
/* Blocks until the file ends. Returns PAV_OK, PAV_STOP or PAV_ERROR. */
int32_t reader_read(struct reader *reader, const struct pav_file *file);
