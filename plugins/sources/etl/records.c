#include "records.h"

enum { FILLER = 0xffffffff, ALIGNMENT = 8, HAS_EXTENSIONS = 1 };
enum { GROUP_HEADER = 0, GROUP_PROCESS = 3 };

/* Byte 2 of a record. */
enum form {
    SYSTEM_32 = 0x01,
    SYSTEM_64 = 0x02,
    COMPACT_32 = 0x03,
    COMPACT_64 = 0x04,
    PERF_32 = 0x10,
    PERF_64 = 0x11,
    EVENT_32 = 0x12,
    EVENT_64 = 0x13,
};

static bool is_kernel_form(uint8_t form)
{
    return (form >= SYSTEM_32 && form <= COMPACT_64) || form == PERF_32 || form == PERF_64;
}

static void read_kernel_header(struct cursor *in, uint8_t form, struct record *record)
{
    record->kind = RECORD_KERNEL;
    record->pointer_size = form == SYSTEM_32 || form == COMPACT_32 || form == PERF_32 ? 4 : 8;
    record->version = cursor_u8(in);
    cursor_take(in, 5); /* The form and the size */
    record->id = cursor_u8(in);
    record->group = cursor_u8(in);
    if (form <= COMPACT_64) {
        record->tid = cursor_u32(in);
        record->pid = cursor_u32(in);
    }
    record->ticks = cursor_u64(in);
    if (form <= SYSTEM_64)
        cursor_u64(in); /* Processor time */
}

static void read_event_header(struct cursor *in, uint8_t form, struct record *record)
{
    enum { REST_OF_HEADER = 37, ITEM_HEADER = 8 };
    record->kind = RECORD_EVENT;
    record->pointer_size = form == EVENT_32 ? 4 : 8;
    cursor_u32(in); /* The size and the form */
    bool more = cursor_u32(in) & HAS_EXTENSIONS;
    record->tid = cursor_u32(in);
    record->pid = cursor_u32(in);
    record->ticks = cursor_u64(in);
    record->provider = cursor_take(in, GUID_SIZE);
    record->id = cursor_u16(in);
    record->version = cursor_u8(in);
    cursor_take(in, REST_OF_HEADER);
    while (more && !in->overrun) {
        size_t size = cursor_u16(in);
        cursor_u16(in); /* The item's type */
        more = cursor_u32(in) & HAS_EXTENSIONS;
        cursor_take(in, size - ITEM_HEADER);
    }
}

bool record_next(struct cursor *in, struct record *record)
{
    if (cursor_left(in) < ALIGNMENT || load_uint(in->at, sizeof(uint32_t)) == FILLER)
        return false;
    uint8_t form = in->at[2];
    size_t size = load_uint(in->at + (is_kernel_form(form) ? 4 : 0), sizeof(uint16_t));
    struct cursor body = cursor_part(in, size);
    cursor_take(in, MIN(-size % ALIGNMENT, cursor_left(in)));

    *record = (struct record){.kind = RECORD_OTHER};
    if (is_kernel_form(form))
        read_kernel_header(&body, form, record);
    else if (form == EVENT_32 || form == EVENT_64)
        read_event_header(&body, form, record);
    record->payload = body;
    in->overrun |= body.overrun || size < ALIGNMENT;
    return !in->overrun;
}

static int64_t unix_time_of(uint64_t file_time)
{
    const uint64_t year_1970 = UINT64_C(116444736000000000); /* In 100 ns since 1601. */
    uint64_t units = file_time - year_1970;
    return units < INT64_MAX / 100 ? (int64_t)units * 100 : 0;
}

bool record_as_log_header(const struct record *record, struct log_header *header)
{
    enum { BEFORE_BUFFER_COUNT = 36, TIME_ZONE_AND_BOOT_TIME = 184 };
    enum { CLOCK_SYSTEM_TIME = 2, CLOCK_CYCLES = 3 };
    if (record->kind != RECORD_KERNEL || record->group != GROUP_HEADER || record->id != 0)
        return false;
    struct cursor in = record->payload;
    cursor_take(&in, BEFORE_BUFFER_COUNT);
    header->n_buffers = cursor_u32(&in);
    cursor_u32(&in); /* Buffers at the start */
    size_t pointer_size = cursor_u32(&in);
    header->events_lost = cursor_u32(&in);
    uint32_t megahertz = cursor_u32(&in);
    cursor_take(&in, 2 * pointer_size + TIME_ZONE_AND_BOOT_TIME);
    uint64_t counter_rate = cursor_u64(&in);
    header->start_unix = unix_time_of(cursor_u64(&in));
    uint32_t clock = cursor_u32(&in);
    header->start_ticks = record->ticks;
    header->ticks_per_second = clock == CLOCK_SYSTEM_TIME ? 1e7
                               : clock == CLOCK_CYCLES    ? megahertz * 1e6
                                                          : (double)counter_rate;
    return !in.overrun && (pointer_size == 4 || pointer_size == 8) && header->ticks_per_second > 0;
}

/* Four zero bytes, or two pointers and a security identifier. */
static void skip_user(struct cursor *in, size_t pointer_size)
{
    enum { AUTHORITY_SIZE = 6 };
    if (cursor_u32(in) == 0)
        return;
    cursor_take(in, 2 * pointer_size - sizeof(uint32_t));
    cursor_u8(in); /* Revision */
    size_t n_parts = cursor_u8(in);
    cursor_take(in, AUTHORITY_SIZE + n_parts * sizeof(uint32_t));
}

bool record_as_process(const struct record *record, struct process_record *process)
{
    enum { START = 1, RUNNING_AT_START = 3, RUNNING_AT_END = 4 };
    if (record->kind != RECORD_KERNEL || record->group != GROUP_PROCESS || record->version < 2 ||
        (record->id != START && record->id != RUNNING_AT_START && record->id != RUNNING_AT_END))
        return false;
    struct cursor in = record->payload;
    cursor_take(&in, record->pointer_size); /* The kernel's key */
    process->pid = cursor_u32(&in);
    process->starts = record->id == START;
    cursor_take(&in, 3 * sizeof(uint32_t)); /* Parent, session and exit status */
    if (record->version >= 3)
        cursor_take(&in, record->pointer_size); /* Page directory */
    if (record->version >= 4)
        cursor_u32(&in); /* Flags */
    skip_user(&in, record->pointer_size);
    const char *program = (const char *)in.at;
    cursor_take(&in, strnlen(program, cursor_left(&in)) + 1);
    if (in.overrun)
        return false;
    process->program = g_strdup(program);
    process->command_line = cursor_utf16_text(&in);
    return true;
}
