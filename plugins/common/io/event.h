/* The events `io:FUNCTION`, which are the same whatever the calls were read from. */
#pragma once

#include "tracker.h"

#include <pavcore/helpers.h>

#define IO_EVENT_PREFIX "io:"
#define IO_PAIR_EVENT IO_EVENT_PREFIX "pair"

/* A call with all that its event says of it. */
struct io_row {
    const struct pav_event *event;
    int64_t time;
    const struct io_call *call;
    const struct io_place *place;
    const char *host;        /* May be NULL, */
    const char *comm;        /* as may this */
    struct pav_stack *stack; /* and this, which is taken over. */
};

/* Returns as host->declare. */
const struct pav_event *io_event_declare(struct pav_instance *self, const char *function);
/* Blocks and returns as pav_writer_add. */
int32_t io_event_write(struct pav_writer *writer, const struct io_row *row);

static inline const char *io_event_function(const struct pav_event *event)
{
    return event->name + strlen(IO_EVENT_PREFIX);
}

/* An offset, size or time as a value, which is absent if it is IO_UNKNOWN. */
static inline struct pav_value io_value(int64_t number)
{
    return number < 0 ? pav_none() : pav_int(number);
}

/* The reverse, which also takes other plugins' unsigned fields. */
static inline int64_t io_number(const struct pav_value *value)
{
    bool integer = value->kind == PAV_INT || value->kind == PAV_UINT;
    return integer && value->as.i >= 0 ? value->as.i : IO_UNKNOWN;
}
