#include "decoder.h"

#include "common/io/tracker.h"

void decoder_init(struct decoder *decoder)
{
    names_init(&decoder->hosts, MAX_HOSTS);
    names_init(&decoder->functions, MAX_FUNCTIONS);
    decoder->packed = g_malloc(sizeof *decoder->packed + MAX_PATH_LENGTH + 1);
}

void decoder_clear(struct decoder *decoder)
{
    names_clear(&decoder->hosts);
    names_clear(&decoder->functions);
    g_clear_pointer(&decoder->packed, g_free);
}

static const char *blame(struct decoder *decoder, const struct record *record, enum key key)
{
    g_snprintf(decoder->problem, sizeof decoder->problem,
               record_has(record, key) ? "its %s is not valid" : "it has no %s", key_name(key));
    return decoder->problem;
}

static bool read_count(const struct record *record, enum key key, int64_t limit, int64_t *number)
{
    return record_integer(record, key, number) && *number >= 0 && *number <= limit;
}

/* Each of these returns the key that is missing or wrong, or KEY_OTHER if all is well. */

static enum key read_caller(struct decoder *decoder, const struct record *record,
                            struct io_call *call)
{
    int function = -1, host = -1;
    int64_t pid, tid;
    if (record_has(record, KEY_FUNCTION) && record->values[KEY_FUNCTION].length > 0)
        function = names_intern(&decoder->functions, record->values[KEY_FUNCTION]);
    if (function < 0)
        return KEY_FUNCTION;
    if (!decoder->kinds[function])
        decoder->kinds[function] = function_kind_of(decoder->functions.texts[function]);
    if (record_has(record, KEY_HOST))
        host = names_intern(&decoder->hosts, record->values[KEY_HOST]);
    if (host < 0)
        return KEY_HOST;
    if (!read_count(record, KEY_PID, INT32_MAX, &pid))
        return KEY_PID;
    if (!read_count(record, KEY_TID, INT32_MAX, &tid))
        return KEY_TID;
    call->function = function;
    call->host = host;
    call->pid = (int32_t)pid;
    call->tid = (int32_t)tid;
    if (!read_count(record, KEY_START, INT64_MAX, &call->start))
        return KEY_START;
    return read_count(record, KEY_END, INT64_MAX, &call->end) ? KEY_OTHER : KEY_END;
}

static uint64_t stream_address(struct piece text)
{
    if (!piece_starts_with(text, "0x"))
        return 0;
    uint64_t address = 0;
    for (size_t i = 2; i < text.length; i++)
        address = address << 4 | (g_ascii_xdigit_value(text.text[i]) & 0xf);
    return address;
}

static void read_handle(const struct record *record, struct io_call *call)
{
    int64_t number;
    if (read_count(record, KEY_DESCRIPTOR, INT32_MAX, &number) ||
        read_count(record, KEY_READ_END, INT32_MAX, &number)) {
        call->handle_kind = IO_DESCRIPTOR;
        call->handle = number;
    } else if (record_integer(record, KEY_MPI_FILE, &number)) {
        call->handle_kind = IO_MPI_FILE;
        call->handle = number;
    } else if (record_has(record, KEY_STREAM)) {
        call->handle = stream_address(record->values[KEY_STREAM]);
        call->handle_kind = call->handle ? IO_STREAM : IO_NO_HANDLE;
    }
}

static void read_file(const struct record *record, struct io_call *call)
{
    int64_t device, inode;
    if (record_integer(record, KEY_DEVICE, &device) && record_integer(record, KEY_INODE, &inode) &&
        (device || inode))
        call->file_id = io_file_id(call->host, device, inode);
    /* MPI_File_open reports the writable modes wrongly, but this one rightly. */
    if (record_says(record, KEY_MODE, "read_only"))
        call->flags |= IO_READ_ONLY;
    if (call->operation == IO_STAT && record_has(record, KEY_TYPE) &&
        !record_says(record, KEY_TYPE, "regular_file"))
        call->flags |= IO_SPECIAL;
}

static enum key read_transfer(const struct record *record, struct io_call *call)
{
    enum key count = call->operation == IO_READ ? KEY_READ_BYTES : KEY_WRITTEN_BYTES;
    if (!read_count(record, count, INT64_MAX, &call->bytes)) {
        call->bytes = IO_UNKNOWN;
        if (!(call->flags & (IO_LOSES_PLACE | IO_FAILED)))
            return count;
    }
    if (record_integer(record, KEY_POSITION, &call->number) && call->number >= 0 &&
        !record_says(record, KEY_RELATIVE_TO, "current_position"))
        call->flags |= IO_POSITIONAL;
    return KEY_OTHER;
}

static void read_seek(const struct record *record, struct io_call *call)
{
    bool has_offset = record_integer(record, KEY_OFFSET, &call->number);
    bool relative = record_says(record, KEY_RELATIVE_TO, "current_position");
    if (has_offset && relative && call->number == 0)
        call->flags |= IO_STAYS;
    /* The offset of a stream's seek from the end is the position that it led to. */
    if (record_says(record, KEY_RELATIVE_TO, "end_of_file"))
        call->flags |= IO_FROM_END;
    if (!record_integer(record, KEY_NEW_OFFSET, &call->number))
        call->flags |= (relative ? IO_RELATIVE : 0) | (has_offset ? 0 : IO_LOSES_PLACE);
}

static void read_fcntl(const struct record *record, struct io_call *call)
{
    struct piece command =
        record_has(record, KEY_COMMAND) ? record->values[KEY_COMMAND] : (struct piece){""};
    if (read_count(record, KEY_COMMAND_DESCRIPTOR, INT32_MAX, &call->number)) {
        call->operation = IO_DUP;
        call->flags |= piece_is(command, "dupfd_cloexec") ? IO_CLOEXEC : 0;
    } else if (piece_is(command, "setfl")) {
        call->operation = IO_SET_STATUS;
    } else if (piece_is(command, "setfd")) {
        call->operation = IO_SET_CLOEXEC;
    } else if (piece_starts_with(command, "setlk") || piece_starts_with(command, "ofd_setlk")) {
        call->operation = IO_LOCK;
    }
}

static enum key read_number(const struct record *record, enum key key, struct io_call *call)
{
    return read_count(record, key, INT64_MAX, &call->number) || call->flags & IO_FAILED ? KEY_OTHER
                                                                                        : key;
}

static enum key read_details(const struct record *record, struct io_call *call)
{
    switch (call->operation) {
    case IO_READ:
    case IO_WRITE:
        return read_transfer(record, call);
    case IO_TELL:
        return read_number(record, KEY_POSITION, call);
    case IO_DUP:
        return read_number(record, KEY_NEW_DESCRIPTOR, call);
    case IO_FILENO:
        return read_number(record, KEY_FILENO, call);
    case IO_FORK:
        return read_number(record, KEY_CHILD, call);
    case IO_FDOPEN:
        read_file(record, call);
        return read_number(record, KEY_OPENED_DESCRIPTOR, call);
    case IO_PIPE:
        record_integer(record, KEY_WRITE_END, &call->number);
        return KEY_OTHER;
    case IO_SEEK:
        read_seek(record, call);
        return KEY_OTHER;
    case IO_EXIT:
        /* Only its wrapper has a time. A forked child may write one under its parent's pid. */
        if (call->tid == call->pid)
            record_integer(record, KEY_WRAPPER_START, &call->start);
        return KEY_OTHER;
    default:
        read_file(record, call);
        return KEY_OTHER;
    }
}

static enum key read_call(const struct function_kind *kind, const struct record *record,
                          struct io_call *call)
{
    call->operation = kind->operation;
    call->flags = kind->flags | record->flags;
    if (record_says(record, KEY_STATE, "error")) {
        int64_t error;
        call->flags |= IO_FAILED;
        call->error = read_count(record, KEY_ERRNO, UINT16_MAX, &error) ? error : 0;
    }
    read_handle(record, call);
    if (kind->shape == SHAPE_FCNTL) {
        read_fcntl(record, call);
        return KEY_OTHER;
    }
    if (kind->shape == SHAPE_UNKNOWN && record_has(record, KEY_READ_BYTES))
        call->operation = IO_READ;
    else if (kind->shape == SHAPE_UNKNOWN && record_has(record, KEY_WRITTEN_BYTES))
        call->operation = IO_WRITE;
    return read_details(record, call);
}

static struct piece name_of(const struct record *record, const struct io_call *call)
{
    /* The `file_name` of readdir and its like is not that of the handle. */
    if (record_has(record, KEY_FILE_NAME) &&
        (call->operation == IO_OPEN || call->handle_kind == IO_NO_HANDLE))
        return record->values[KEY_FILE_NAME];
    if (!record_has(record, KEY_TRACED_NAME))
        return (struct piece){""};
    struct piece name = record->values[KEY_TRACED_NAME];
    bool placeholder = (piece_starts_with(name, "_ ") || piece_starts_with(name, "__ ")) &&
                       name.text[name.length - 1] == '_';
    return placeholder ? (struct piece){""} : name;
}

const char *decoder_decode(struct decoder *decoder, const struct record *record)
{
    struct io_call *call = &decoder->packed->call;
    memset(call, 0, sizeof *call); /* Its padding may be written to a file. */
    call->bytes = call->number = IO_UNKNOWN;
    decoder->packed_size = 0;

    enum key wrong = read_caller(decoder, record, call);
    if (wrong == KEY_OTHER)
        wrong = read_call(decoder->kinds[call->function], record, call);
    if (wrong != KEY_OTHER)
        return blame(decoder, record, wrong);
    /* The child reports the fork too, under the parent's pid, and would pass for its duplicate. */
    if (call->start <= 0 || (call->operation == IO_FORK && call->number == 0))
        return NULL;

    struct piece name = name_of(record, call);
    size_t length = MIN(name.length, MAX_PATH_LENGTH);
    memcpy(decoder->packed->name, name.text, length);
    decoder->packed->name[length] = '\0';
    decoder->packed_size = sizeof *decoder->packed + length + 1;
    return NULL;
}
