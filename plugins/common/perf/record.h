/* The kernel's perf records, as a ring or a perf.data holds them. No record need be aligned. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/parse/cursor.h"
#include "common/symbols/arch.h"
#include "common/symbols/files.h"
#include <pavcore/stacks.h>

enum {
    CACHE_LINE = 64,
    RECORD_HEADER_SIZE = sizeof(struct perf_event_header),
    RECORD_MAX_SIZE = UINT16_MAX,
    RECORD_FIRST_TOOL_TYPE = 64, /* From here on, records are the perf program's own. */
    RECORD_FINISHED_ROUND = 68
};

/* Beyond any clock, and low enough that the sum of two times does not overflow. */
#define RECORD_MAX_TIME (INT64_MAX / 2)

static inline uint16_t load_u16(const uint8_t *bytes)
{
    uint16_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint32_t load_u32(const uint8_t *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint64_t load_u64(const uint8_t *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint32_t record_type(const uint8_t *record)
{
    return load_u32(record + offsetof(struct perf_event_header, type));
}

static inline uint16_t record_misc(const uint8_t *record)
{
    return load_u16(record + offsetof(struct perf_event_header, misc));
}

static inline uint16_t record_size(const uint8_t *record)
{
    return load_u16(record + offsetof(struct perf_event_header, size));
}

static inline bool record_ends_round(const uint8_t *record)
{
    return record_type(record) == RECORD_FINISHED_ROUND &&
           record_size(record) == RECORD_HEADER_SIZE;
}

static inline struct cursor cursor_over_body(const uint8_t *record)
{
    return cursor_over(record + RECORD_HEADER_SIZE, record_size(record) - RECORD_HEADER_SIZE);
}

/* Where a record starts is known only once the one before has been read, so the processor cannot
 * run ahead by itself. Large records tend to be of one size. */
static inline void prefetch_after(const uint8_t *record)
{
    enum { LEAST_DISTANCE = 4096, LEAST_RECORDS = 4 };
    const uint8_t *ahead = record + MAX(LEAST_DISTANCE, LEAST_RECORDS * record_size(record));
    __builtin_prefetch(ahead);
    __builtin_prefetch(ahead + CACHE_LINE);
}

/* Its fields, registers and innermost frames, and the size of its stack copy, which comes last.
 * Unless it is inlined at once, GCC drops it as having no effect. */
__attribute__((always_inline)) static inline void prefetch_sample(const uint8_t *record,
                                                                  size_t likely_size)
{
    enum { HEAD_SIZE = 12 * CACHE_LINE };
    for (size_t at = 0; at < likely_size && at < HEAD_SIZE; at += CACHE_LINE)
        __builtin_prefetch(record + at);
    __builtin_prefetch(record + likely_size - 2 * sizeof(uint64_t));
}

/* Where an event's records keep their parts; 0 for a part that they lack. */
struct layout {
    /* In a sample, from its start. `pid` is followed by the tid. */
    uint16_t id, ip, pid, time, addr, stream_id, cpu, period;
    uint16_t raw;        /* Also 0 if something of varying size comes first. */
    uint16_t fixed_size; /* No sample is shorter. */
    uint16_t cgroup;     /* Back from its end. */
    /* In any other record, back from its end. */
    struct {
        uint16_t id, pid, time, cpu, size;
    } trailer;
};

struct layout layout_of(const struct perf_event_attr *attr);

/* A part of the trailer; NULL if the record lacks it. */
static inline const uint8_t *trailer_part(const uint8_t *record, uint16_t back)
{
    uint16_t size = record_size(record);
    return back && size >= RECORD_HEADER_SIZE + back ? record + size - back : NULL;
}

/* When and where a record was written. */
struct stamp {
    int64_t time; /* 0 if it has none, or an impossible one. */
    uint32_t cpu;
};

static inline int64_t load_time(const uint8_t *bytes)
{
    return load_u64(bytes) < RECORD_MAX_TIME ? (int64_t)load_u64(bytes) : 0;
}

static inline struct stamp stamp_of_sample(const struct layout *layout, const uint8_t *record)
{
    return (struct stamp){layout->time ? load_time(record + layout->time) : 0,
                          layout->cpu ? load_u32(record + layout->cpu) : 0};
}

/* For any other record. */
struct stamp stamp_of_record(const struct layout *layout, const uint8_t *record);

/* The parts of a sample that vary in size. What is missing or cut short is NULL. */
struct sample {
    const uint8_t *raw;
    uint32_t raw_size;
    int32_t n_unread; /* The bytes that follow the stack copy; -1 if a part was cut short. */
    const uint8_t *stack_copy; /* Its size, the bytes, and the size of those in use. */
    struct pav_capture capture;
};

/* The record has at least layout->fixed_size bytes. */
void sample_parse(struct sample *sample, const uint8_t *record, const struct perf_event_attr *attr,
                  const struct layout *layout);
/* Whether the size in the header of such a record is that of its parts, as far as can be told. */
bool sample_fills_record(const uint8_t *record, const struct perf_event_attr *attr,
                         const struct layout *layout);

/* The tracepoint's own record within a sample; NULL if it has none. */
static inline const uint8_t *sample_raw(const uint8_t *record, const struct perf_event_attr *attr,
                                        const struct layout *layout, uint32_t *size)
{
    if (layout->raw) {
        uint32_t start = layout->raw + sizeof(uint32_t);
        *size = load_u32(record + layout->raw);
        return *size <= record_size(record) - start ? record + start : NULL;
    }
    struct sample sample;
    sample_parse(&sample, record, attr, layout);
    *size = sample.raw_size;
    return sample.raw;
}

/* The body of a FORK or EXIT. */
struct task_record {
    int32_t pid, parent_pid, tid, parent_tid;
};

/* The body of a COMM. */
struct comm_record {
    int32_t pid, tid;
    const char *comm;
};

/* Each returns false if the record is too short for its type. Text points into the record. */
bool task_record_parse(struct task_record *task, const uint8_t *record);
bool comm_record_parse(struct comm_record *comm, const uint8_t *record);
bool mmap_record_parse(struct pav_mapping *mapping, int32_t *pid, const uint8_t *record);

/* How many records a LOST or LOST_SAMPLES stands for. */
uint64_t lost_record_count(const uint8_t *record);
