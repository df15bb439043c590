/* The batch that a stream is filling. A row is a pointer to its sample: only the wanted fields are
 * decoded at once, and the rest if it becomes a finding. They are then read with the threads and
 * mappings as they are, so the stream flushes before it changes either or lets go of a block. */
#pragma once

#include "channel.h"

struct stream;

struct rows {
    uint32_t count;
    uint64_t n_flushed;
    int64_t times[PAV_BATCH_ROWS];
    uint32_t ids[PAV_BATCH_ROWS];
    struct {
        const struct channel *channel;
        const uint8_t *record;
        const uint8_t *twin; /* The sample of the channel's twin, or NULL. */
    } samples[PAV_BATCH_ROWS];
    struct pav_value **columns;
    uint32_t n_columns;
    GStringChunk *texts;
    struct pav_writer *writer; /* An observer's rows, which come before these. */
};

void rows_init(struct rows *rows, struct pav_instance *self);
void rows_clear(struct rows *rows);
void rows_add(struct stream *stream, const struct channel *channel, const uint8_t *record,
              const uint8_t *twin);
void rows_flush(struct stream *stream);

/* Counts the stream's rows from 1. */
static inline uint64_t rows_serial(const struct rows *rows, uint32_t row)
{
    return rows->n_flushed + row + 1;
}
