#include "event.h"

#include <glib.h>

#include "common/kernel/constants.h"

enum field {
    FUNCTION,
    FILE_NAME,
    BYTES,
    OFFSET,
    DURATION,
    CURSOR,
    DESCRIPTOR,
    ERROR,
    LAYER,
    ACCESS,
    FILE_ID,
    EFFECTS,
    TIME_START,
    HOST,
    PID,
    TID,
    COMM,
    N_FIELDS
};

static const struct pav_field fields[N_FIELDS + 1] = {
    [FUNCTION] = PAV_FIELD(.name = "function", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL),
    [FILE_NAME] = PAV_FIELD(.name = "file", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL,
                            .help = "The path as the program spelled it"),
    [BYTES] = PAV_FIELD(.name = "bytes", .kind = PAV_INT, .unit = "B", .flags = PAV_FIELD_DEFAULT,
                        .help = "What a read or write transferred"),
    [OFFSET] = PAV_FIELD(.name = "offset", .kind = PAV_INT, .unit = "B",
                         .help = "Where a transfer began, or where another call left the cursor"),
    [DURATION] = PAV_FIELD(.name = "duration", .kind = PAV_INT, .unit = "ns"),
    [CURSOR] = PAV_FIELD(.name = "cursor", .kind = PAV_INT, .flags = PAV_FIELD_QUIET, .unit = "B",
                         .help = "The file position after the call"),
    [DESCRIPTOR] = PAV_FIELD(.name = "fd", .kind = PAV_INT),
    [ERROR] = PAV_FIELD(.name = "errno", .kind = PAV_INT, .help = "Absent unless the call failed",
                        .notation = &notation_errno),
    [LAYER] = PAV_FIELD(.name = "layer", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL,
                        .help = "posix, stdio or mpi"),
    [ACCESS] = PAV_FIELD(.name = "access", .kind = PAV_INT, .flags = PAV_FIELD_QUIET,
                         .help = "Numbers each opening of a file; dup and fork share it"),
    [FILE_ID] =
        PAV_FIELD(.name = "file_id", .kind = PAV_INT, .flags = PAV_FIELD_HEX | PAV_FIELD_QUIET,
                  .help = "The same for all accesses to one file"),
    [EFFECTS] =
        PAV_FIELD(.name = "effects", .kind = PAV_INT, .flags = PAV_FIELD_HEX | PAV_FIELD_QUIET,
                  .help = "Bits that say what the call means for merging"),
    [TIME_START] = PAV_FIELD(.name = "time_start", .kind = PAV_INT, .flags = PAV_FIELD_QUIET,
                             .help = "Nanoseconds on the clock of the trace"),
    [HOST] = PAV_FIELD(.name = "hostname", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL),
    [PID] = PAV_FIELD(.name = "pid", .kind = PAV_INT, .role = PAV_ROLE_PID),
    [TID] = PAV_FIELD(.name = "tid", .kind = PAV_INT, .role = PAV_ROLE_TID),
    [COMM] = PAV_FIELD(.name = "comm", .kind = PAV_TEXT, .role = PAV_ROLE_COMM),
};

const struct pav_event *io_event_declare(struct pav_instance *self, const char *function)
{
    g_autofree char *name = g_strconcat(IO_EVENT_PREFIX, function, NULL);
    g_autofree char *help = g_strdup_printf("A call of %s, with its file and offset", function);
    struct pav_declaration declaration = {
        .size = sizeof declaration, .name = name, .help = help, .fields = fields};
    return self->host->declare(self, &declaration);
}

int32_t io_event_write(struct pav_writer *writer, const struct io_row *row)
{
    const struct io_call *call = row->call;
    const struct io_place *place = row->place;
    const struct pav_value values[N_FIELDS] = {
        [FUNCTION] = pav_text(io_event_function(row->event)),
        [FILE_NAME] = pav_text(place->file),
        [BYTES] = io_value(call->bytes),
        [OFFSET] = io_value(place->offset),
        [DURATION] = io_value(call->end < call->start ? IO_UNKNOWN : call->end - call->start),
        [CURSOR] = io_value(place->cursor),
        [DESCRIPTOR] = call->handle_kind == IO_DESCRIPTOR ? pav_int(call->handle) : pav_none(),
        [ERROR] = call->flags & IO_FAILED ? pav_int(call->error) : pav_none(),
        [LAYER] = pav_text(io_layer_name(place->effects)),
        [ACCESS] = place->access ? pav_int(place->access) : pav_none(),
        [FILE_ID] = place->file_id ? pav_int(place->file_id) : pav_none(),
        [EFFECTS] = pav_int(place->effects),
        [TIME_START] = pav_int(call->start),
        [HOST] = pav_text(row->host),
        [PID] = pav_int(call->pid),
        [TID] = pav_int(call->tid),
        [COMM] = pav_text(row->comm),
    };
    return pav_writer_add(writer, row->event, row->time, values, row->stack);
}
