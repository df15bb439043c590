/* The batch that a stream is filling. A row is a pointer to its sample: only the wanted fields are
 * decoded at once, and the rest if it becomes a finding. They are then read with the threads and
 * mappings as they are, so the stream flushes before it changes either or lets go of a block. */
#pragma once

#include "channel.h"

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

/* A wanted number that every sample has in the same place: in the top bits of this word. */
struct word_field {
    struct pav_value *column;
    uint32_t kind;
    uint16_t offset;
    uint8_t shift;
};

/* How to fill a channel's wanted columns. */
struct decoder {
    /* The words do for samples of at least this size; for none, if other fields are wanted too. */
    uint32_t min_size;
    uint32_t n_words;
    struct word_field words[];
};

/* Fills the columns of the row that rows_add is adding, whatever its fields are. */
void rows_decode(struct stream *stream, struct channel *channel, const uint8_t *record);

/* Counts the stream's rows from 1. */
static inline uint64_t rows_serial(const struct rows *rows, uint32_t row)
{
    return rows->n_flushed + row + 1;
}
