/* The records within a buffer of an .etl file. */
#pragma once

#include "common/parse/cursor.h"

enum record_kind { RECORD_KERNEL, RECORD_EVENT, RECORD_OTHER };

enum { GUID_SIZE = 16 };

struct record {
    enum record_kind kind;
    uint8_t pointer_size;
    uint8_t version;
    uint8_t group;           /* Of a kernel record. */
    uint16_t id;             /* An event's id, or a kernel record's opcode. */
    const uint8_t *provider; /* An event's GUID. */
    uint32_t pid;
    uint32_t tid;
    uint64_t ticks;
    struct cursor payload;
};

/* False at the end of the buffer, or at a damaged record, which sets in->overrun. */
bool record_next(struct cursor *in, struct record *record);

/* The first record of a file. */
struct log_header {
    uint64_t start_ticks;
    int64_t start_unix; /* Nanoseconds; 0 if unknown. */
    double ticks_per_second;
    uint32_t n_buffers;
    uint32_t events_lost;
};

/* False if the record is of another sort. */
bool record_as_log_header(const struct record *record, struct log_header *header);

/* A process that starts, or was running when the trace started or ended. */
struct process_record {
    uint32_t pid;
    bool starts;
    char *program; /* This and the next are the caller's to g_free. */
    char *command_line;
};

/* False if the record is of another sort. */
bool record_as_process(const struct record *record, struct process_record *process);
