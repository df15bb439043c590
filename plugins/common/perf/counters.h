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

static inline bool counter_counts_cycles(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE &&
           (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

/* Cycles are a clock too, if the kernel adjusted their period to keep a frequency. */
static inline bool counter_keeps_time(const struct perf_event_attr *attr)
{
    return attr->sample_period > 0 &&
           (counter_is_clock(attr) || (counter_counts_cycles(attr) && attr->freq));
}

/* The nanoseconds between the samples of one that keeps time. */
static inline int64_t counter_time_period(const struct perf_event_attr *attr)
{
    uint64_t period = attr->freq ? PAV_SECOND / MAX(attr->sample_freq, 1) : attr->sample_period;
    return (int64_t)MIN(period, (uint64_t)3600 * PAV_SECOND);
}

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
