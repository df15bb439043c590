/* Software and hardware events: their names as perf spells them, and their fields. */
#pragma once

#include <pavcore/helpers.h>

#include "record.h"

struct counter {
    const char *name;
    const char *alias; /* May be NULL. */
    uint32_t type;
    uint64_t config;
    const char *help;
};

/* Ends with a zeroed element. */
extern const struct counter known_counters[];

/* Each returns NULL if there is none. */
const struct counter *counter_by_name(const char *name);
const struct counter *counter_by_attr(const struct perf_event_attr *attr);

/* Whether its period is nanoseconds. */
bool counter_is_clock(const struct perf_event_attr *attr);

/* A counter's own fields, which the task fields follow. */
enum counter_field { COUNTER_PERIOD, COUNTER_IP, COUNTER_ADDR, N_COUNTER_FIELDS };

/* Where samples have the field; 0 if they lack it. */
static inline uint16_t counter_field_offset(const struct layout *layout, enum counter_field field)
{
    if (field == COUNTER_PERIOD)
        return layout->period;
    return field == COUNTER_IP ? layout->ip : layout->addr;
}

/* Returns as host->declare. */
const struct pav_event *counter_declare(const struct perf_event_attr *attr,
                                        struct pav_instance *self, const char *name,
                                        const char *const *aliases);
