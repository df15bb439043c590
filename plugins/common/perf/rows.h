/* The batch that is being filled. A row is a pointer to its sample: only the wanted fields are
 * decoded at once, and the rest if it becomes a finding. They are then read with the threads and
 * mappings as they are, so flush before either changes, and before letting go of a block. */
#pragma once

#include "cgroups.h"
#include "namespace.h"
#include "order.h"

struct row_sample {
    const struct channel *channel;
    const uint8_t *record;
    const uint8_t *twin; /* The sample of the channel's twin, or NULL. */
};

struct rows {
    struct pav_instance *self;
    struct pid_namespace *pids;
    struct pav_symbolizer *symbols;
    struct cgroups cgroups;
    /* Gives the stack of a row whose channel has a twin, and which came without one. */
    struct pav_stack *(*stand_in)(void *context, const struct row_sample *sample, uint64_t serial);
    void *context;

    int32_t status;         /* PAV_OK, until the core says otherwise. */
    uint64_t n_before_loss; /* The rows up to this serial number came before the latest loss. */

    /* The rest is private. */
    uint32_t count;
    uint64_t flags;                /* The batch's, */
    const struct pav_query *query; /* as is this. */
    uint64_t n_flushed;
    int64_t times[PAV_BATCH_ROWS];
    uint32_t ids[PAV_BATCH_ROWS];
    struct row_sample samples[PAV_BATCH_ROWS];
    struct pav_value **columns;
    uint32_t n_columns;
    GStringChunk *texts;
    struct pav_value comm;     /* The latest in this batch, */
    int32_t comm_tid;          /* and whose it is. */
    struct pav_writer *writer; /* Rows from rows_add_values, which come before these. */
};

/* `rows` starts out zeroed, and `pids` has its threads. */
void rows_init(struct rows *rows, struct pav_instance *self, struct pid_namespace *pids,
               struct pav_symbolizer *symbols);
void rows_clear(struct rows *rows);

void rows_add(struct rows *rows, struct channel *channel, const uint8_t *record,
              const uint8_t *twin, int64_t time);
/* Emits one row at once, with PAV_BATCH_ALREADY_OPEN. `record` need not outlive the call. */
void rows_emit_open(struct rows *rows, struct channel *channel, const uint8_t *record,
                    int64_t time);
/* One field of a sample that is about to be added. Its text lasts until the next flush. */
struct pav_value rows_decode(struct rows *rows, const struct channel *channel,
                             const uint8_t *record, uint32_t field);
/* Adds a row that is no sample, as pav_writer_add does. */
void rows_add_values(struct rows *rows, const struct pav_event *event, int64_t time,
                     const struct pav_value *values, struct pav_stack *stack);

/* Times by the records' clock, and what leads from there to the run's axis. */
struct time_range {
    int64_t first, last, shift;
};

/* Takes, in one tight loop, those samples at the start of a run that lie in the range and need
 * nothing but a row. That is nearly all of a recording. The channels must be `alike` and have a
 * time. Returns the time of the last that it took, or else `first`. */
int64_t rows_add_plain(struct rows *rows, struct channels *channels, struct run *run,
                       struct time_range range);

/* Each of these three emits the rows so far. The last two then do as the host's. */
void rows_flush(struct rows *rows);
void rows_advance(struct rows *rows, int64_t time);
void rows_lose(struct rows *rows, int64_t time, uint64_t events);

/* The serial number that the next row will have. They count from 1. */
static inline uint64_t rows_next_serial(const struct rows *rows)
{
    return rows->n_flushed + rows->count + 1;
}
