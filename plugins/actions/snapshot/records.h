/* Writes perf records, in the one layout that a snapshot uses. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>

#include "common/timeline/history.h"

/* Each event has one id, which is its number in the file. Those of tracepoints follow. */
enum { ID_CLOCK = 1, ID_SWITCHES, ID_FIRST_TRACEPOINT };

/* When and in which thread a record was written. */
struct stamp {
    int64_t time;
    int32_t pid, tid, cpu;
};

struct sample {
    uint64_t id;
    struct stamp stamp;
    uint64_t period;
    const GArray *chain;   /* As PERF_SAMPLE_CALLCHAIN has it; may be NULL. */
    const GByteArray *raw; /* A tracepoint's record; NULL for the other events. */
};

struct file_mapping {
    uint64_t start, length, offset;
    const char *path;
    const char *build_id; /* In hexadecimal; may be NULL. */
};

/* `config` is that of a software event, or the id of a tracepoint. */
struct perf_event_attr records_attr(uint32_t type, uint64_t config, uint64_t period);

void records_put_sample(GByteArray *out, const struct sample *sample);
void records_put_comm(GByteArray *out, struct stamp stamp, const char *comm);
/* `misc` has the PERF_RECORD_MISC_SWITCH_* flags. */
void records_put_switch(GByteArray *out, struct stamp stamp, uint16_t misc);
/* That of the kernel has the pid -1. */
void records_put_mapping(GByteArray *out, struct stamp stamp, const struct file_mapping *mapping);
/* Of a record from one of the above. */
int64_t records_time(const uint8_t *record);

static inline void put_bytes(GByteArray *out, const void *bytes, size_t size)
{
    g_byte_array_append(out, bytes, (guint)size);
}

static inline void put_u32(GByteArray *out, uint32_t number)
{
    put_bytes(out, &number, sizeof number);
}

static inline void put_u64(GByteArray *out, uint64_t number)
{
    put_bytes(out, &number, sizeof number);
}

static inline void put_zeroes(GByteArray *out, size_t count)
{
    guint start = out->len;
    g_byte_array_set_size(out, start + (guint)count);
    if (count > 0)
        memset(out->data + start, 0, count);
}

/* With its NUL. */
static inline void put_text(GByteArray *out, const char *text)
{
    put_bytes(out, text, strlen(text) + 1);
}

/* Until what follows `start` is a whole number of words. */
static inline void put_padding(GByteArray *out, guint start)
{
    put_zeroes(out, -(size_t)(out->len - start) % sizeof(uint64_t));
}
