#include "records.h"

#include <sys/mman.h>
#include <time.h>

#define SAMPLE_TYPE                                                                                \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)

enum { SAMPLE_TIME_OFFSET = 32, TRAILER_TIME_OFFSET = 24 /* Back from the end. */ };

struct perf_event_attr records_attr(uint32_t type, uint64_t config, uint64_t period)
{
    return (struct perf_event_attr){
        .size = PERF_ATTR_SIZE_VER5, /* Any perf since 4.1 reads it. */
        .type = type,
        .config = config,
        .sample_period = period,
        .sample_type = SAMPLE_TYPE | (type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0),
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

static guint begin_record(GByteArray *out, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {type, misc};
    put_bytes(out, &header, sizeof header);
    return out->len - sizeof header;
}

static void end_record(GByteArray *out, guint start)
{
    uint16_t size = (uint16_t)(out->len - start);
    memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void put_thread(GByteArray *out, struct stamp stamp)
{
    put_u32(out, stamp.pid);
    put_u32(out, stamp.tid);
}

static void put_stamp(GByteArray *out, struct stamp stamp)
{
    put_thread(out, stamp);
    put_u64(out, stamp.time);
    put_u32(out, stamp.cpu);
    put_u32(out, 0);
}

static void end_with_trailer(GByteArray *out, guint start, struct stamp stamp)
{
    put_padding(out, start);
    put_stamp(out, stamp);
    put_u64(out, ID_CLOCK);
    end_record(out, start);
}

void records_put_sample(GByteArray *out, const struct sample *sample)
{
    /* A chain starts with the marker of its context, and then the innermost address. */
    guint length = sample->chain ? sample->chain->len : 0;
    const uint64_t *chain = length > 1 ? (const uint64_t *)sample->chain->data : NULL;
    bool in_kernel = chain && chain[0] == (uint64_t)PERF_CONTEXT_KERNEL;
    guint start = begin_record(out, PERF_RECORD_SAMPLE,
                               in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
    put_u64(out, sample->id);
    put_u64(out, chain ? chain[1] : 0);
    put_stamp(out, sample->stamp);
    put_u64(out, sample->period);
    put_u64(out, chain ? length : 0);
    if (chain)
        put_bytes(out, chain, length * sizeof *chain);
    if (sample->raw) {
        size_t padding = -(sizeof(uint32_t) + sample->raw->len) % sizeof(uint64_t);
        put_u32(out, sample->raw->len + padding);
        put_bytes(out, sample->raw->data, sample->raw->len);
        put_zeroes(out, padding);
    }
    end_record(out, start);
}

void records_put_comm(GByteArray *out, struct stamp stamp, const char *comm)
{
    guint start = begin_record(out, PERF_RECORD_COMM, 0);
    put_thread(out, stamp);
    put_bytes(out, comm, strnlen(comm, HISTORY_COMM_SIZE - 1));
    put_zeroes(out, 1);
    end_with_trailer(out, start, stamp);
}

void records_put_switch(GByteArray *out, struct stamp stamp, uint16_t misc)
{
    end_with_trailer(out, begin_record(out, PERF_RECORD_SWITCH, misc), stamp);
}

void records_put_mapping(GByteArray *out, struct stamp stamp, const struct file_mapping *mapping)
{
    struct {
        uint8_t size, reserved[3], bytes[20];
    } id = {0};
    size_t digits = mapping->build_id ? strlen(mapping->build_id) : 0;
    id.size = digits <= 2 * sizeof id.bytes ? digits / 2 : 0;
    for (size_t i = 0; i < id.size; i++)
        id.bytes[i] = 16 * g_ascii_xdigit_value(mapping->build_id[2 * i]) +
                      g_ascii_xdigit_value(mapping->build_id[2 * i + 1]);

    uint16_t misc = (stamp.pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
                    (id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
    guint start = begin_record(out, PERF_RECORD_MMAP2, misc);
    put_thread(out, stamp);
    put_u64(out, mapping->start);
    put_u64(out, mapping->length);
    put_u64(out, mapping->offset);
    put_bytes(out, &id, sizeof id);
    put_u32(out, PROT_READ | PROT_EXEC);
    put_u32(out, MAP_PRIVATE);
    put_bytes(out, mapping->path, strnlen(mapping->path, PATH_MAX - 1));
    put_zeroes(out, 1);
    end_with_trailer(out, start, stamp);
}

int64_t records_time(const uint8_t *record)
{
    struct perf_event_header header;
    int64_t time;
    memcpy(&header, record, sizeof header);
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    memcpy(&time, record + (is_sample ? SAMPLE_TIME_OFFSET : header.size - TRAILER_TIME_OFFSET),
           sizeof time);
    return time;
}
