#include "pair.h"

#include "common/io/event.h"

enum field {
    CATEGORY,
    REASON,
    FILE_NAME,
    FUNCTION,
    FIRST_FUNCTION,
    OFFSET,
    BYTES,
    FIRST_BYTES,
    FIRST_START,
    SECOND_START,
    LAYER,
    ACCESS,
    FILE_ID,
    HOST,
    PID,
    TID,
    SECOND_DURATION,
    N_FIELDS
};

#define LABEL(...) PAV_FIELD(.kind = PAV_TEXT, .flags = PAV_FIELD_LABEL, __VA_ARGS__)

static const struct pav_field fields[N_FIELDS + 1] = {
    [CATEGORY] =
        PAV_FIELD(.name = "category", .kind = PAV_INT, .flags = PAV_FIELD_DEFAULT | PAV_FIELD_LABEL,
                  .help = "0 cannot merge, 1 can, 2 can despite others, 3 cannot tell"),
    [REASON] = LABEL(.name = "reason"),
    [FILE_NAME] = LABEL(.name = "file"),
    [FUNCTION] = LABEL(.name = "function", .help = "Of the second call"),
    [FIRST_FUNCTION] = LABEL(.name = "first_function"),
    [OFFSET] = PAV_FIELD(.name = "offset", .kind = PAV_INT, .unit = "B",
                         .help = "Where the first call began"),
    [BYTES] = PAV_FIELD(.name = "bytes", .kind = PAV_INT, .unit = "B", .help = "Of both calls"),
    [FIRST_BYTES] = PAV_FIELD(.name = "first_bytes", .kind = PAV_INT, .unit = "B"),
    [FIRST_START] = PAV_FIELD(.name = "first_start", .kind = PAV_INT, .flags = PAV_FIELD_QUIET),
    [SECOND_START] = PAV_FIELD(.name = "second_start", .kind = PAV_INT, .flags = PAV_FIELD_QUIET),
    [LAYER] = LABEL(.name = "layer"),
    [ACCESS] = PAV_FIELD(.name = "access", .kind = PAV_INT, .flags = PAV_FIELD_QUIET),
    [FILE_ID] =
        PAV_FIELD(.name = "file_id", .kind = PAV_INT, .flags = PAV_FIELD_HEX | PAV_FIELD_QUIET),
    [HOST] = LABEL(.name = "hostname"),
    [PID] = PAV_FIELD(.name = "pid", .kind = PAV_INT, .role = PAV_ROLE_PID),
    [TID] = PAV_FIELD(.name = "tid", .kind = PAV_INT, .role = PAV_ROLE_TID),
    [SECOND_DURATION] = PAV_FIELD(.name = "second_duration", .kind = PAV_INT, .unit = "ns",
                                  .flags = PAV_FIELD_QUIET),
};

const struct pav_event *pair_declare(struct pav_instance *self)
{
    static const struct pav_declaration declaration = {
        .size = sizeof declaration,
        .name = IO_PAIR_EVENT,
        .help = "Two consecutive calls that one could replace, stamped midway between them",
        .fields = fields,
    };
    return self->host->declare(self, &declaration);
}

void pair_write(struct pav_writer *writer, const struct pav_event *event,
                const struct access *access, const struct call *second, enum reason reason)
{
    const struct touch *first = &access->verdict.first;
    const struct pav_value values[N_FIELDS] = {
        [CATEGORY] = pav_int(reason_category(reason)),
        [REASON] = pav_text(reason_text(reason)),
        [FILE_NAME] = *second->file,
        [FUNCTION] = pav_text(io_event_function(second->event)),
        [FIRST_FUNCTION] = pav_text(io_event_function(access->event)),
        [OFFSET] = io_value(first->offset),
        [BYTES] =
            io_value(MIN(first->bytes, INT64_MAX - second->touch.bytes) + second->touch.bytes),
        [FIRST_BYTES] = pav_int(first->bytes),
        [FIRST_START] = pav_int(first->start),
        [SECOND_START] = pav_int(second->touch.start),
        [LAYER] = pav_text(access->total->layer),
        [ACCESS] = pav_int((int64_t)access->id),
        [FILE_ID] = pav_int((int64_t)access->file->id),
        [HOST] = *second->host,
        [PID] = io_value(second->pid),
        [TID] = io_value(second->tid),
        [SECOND_DURATION] = pav_int(second->touch.end - second->touch.start),
    };
    pav_writer_add(writer, event, access->time + (second->time - access->time) / 2, values, NULL);
}
