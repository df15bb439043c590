/* The step that every sample takes, inline for the two files that take it. */
#pragma once

#include "stream.h"

static inline void rows_add(struct stream *stream, struct channel *channel, const uint8_t *record,
                            const uint8_t *twin)
{
    struct rows *rows = &stream->rows;
    const struct decoder *decoder = channel->decoder;
    uint32_t row = rows->count;
    if (G_LIKELY(decoder && record_size(record) >= decoder->min_size)) {
        const struct word_field *end = decoder->words + decoder->n_words;
        for (const struct word_field *field = decoder->words; field < end; field++) {
            uint64_t word = load_u64(record + field->offset);
            field->column[row] = (struct pav_value){
                .kind = field->kind,
                .as.u = field->kind == PAV_INT ? (uint64_t)((int64_t)word >> field->shift)
                                               : word >> field->shift};
        }
    } else {
        rows_decode(stream, channel, record);
    }
    rows->times[row] = stream->now;
    rows->ids[row] = channel->event->id;
    rows->samples[row] = (struct row_sample){channel, record, twin};
    rows->count = row + 1;
    if (row + 1 == PAV_BATCH_ROWS)
        rows_flush(stream);
}
