/* The batch that a stream is filling. A row is a pointer to its sample: only the wanted fields are
 * decoded at once, and the rest if it becomes a finding. They are then read with the threads and
 * mappings as they are, so the stream flushes before it changes either or lets go of a block. */
#pragma once

#include "channel.h"
#include "order.h"

struct stream;

struct row_sample {
    const struct channel *channel;
    const uint8_t *record;
    const uint8_t *twin; /* The sample of the channel's twin, or NULL. */
};

struct rows {
    uint32_t count;
    uint64_t n_flushed;
    int64_t times[PAV_BATCH_ROWS];
    uint32_t ids[PAV_BATCH_ROWS];
    struct row_sample samples[PAV_BATCH_ROWS];
    struct pav_value **columns;
    uint32_t n_columns;
    GStringChunk *texts;
    struct pav_writer *writer; /* An observer's rows, which come before these. */
};

void rows_init(struct rows *rows, struct pav_instance *self);
void rows_clear(struct rows *rows);
void rows_flush(struct stream *stream);

/* Adds a sample as of the stream's `now`. */
void rows_add(struct stream *stream, struct channel *channel, const uint8_t *record,
              const uint8_t *twin);
/* Takes, in one tight loop, those samples at the start of a run that are no newer than `limit` and
 * need nothing but a row. That is nearly all of a recording. */
void rows_add_plain(struct stream *stream, struct run *run, int64_t limit);

/* Counts the stream's rows from 1. */
static inline uint64_t rows_serial(const struct rows *rows, uint32_t row)
{
    return rows->n_flushed + row + 1;
}
