/* Takes records apart. */
#include "record.h"

/* Newer than the headers that this is built with. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

/* The parts of one word each that follow a sample's stack copy. */
#define WORDS_FROM_CGROUP                                                                          \
    (PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)
#define LAST_WORDS                                                                                 \
    (PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION |                    \
     PERF_SAMPLE_PHYS_ADDR | WORDS_FROM_CGROUP)
/* Those whose size depends on the processor, and those that are still to be invented. */
#define UNSURE_PARTS                                                                               \
    (PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_AUX |                          \
     ~(2 * (uint64_t)PERF_SAMPLE_WEIGHT_STRUCT - 1))

/* Gives a part the next 64 bits if the event has it. */
static uint16_t place(uint16_t *next, uint64_t present)
{
    if (!present)
        return 0;
    *next += sizeof(uint64_t);
    return *next - sizeof(uint64_t);
}

static void place_trailer(struct layout *layout, uint64_t type)
{
    uint16_t next = sizeof(uint64_t);
    uint16_t identifier = place(&next, type & PERF_SAMPLE_IDENTIFIER);
    layout->trailer.cpu = place(&next, type & PERF_SAMPLE_CPU);
    place(&next, type & PERF_SAMPLE_STREAM_ID);
    uint16_t id = place(&next, type & PERF_SAMPLE_ID);
    layout->trailer.time = place(&next, type & PERF_SAMPLE_TIME);
    layout->trailer.pid = place(&next, type & PERF_SAMPLE_TID);
    layout->trailer.id = identifier ? identifier : id;
    layout->trailer.size = next - sizeof(uint64_t);
}

struct layout layout_of(const struct perf_event_attr *attr)
{
    uint64_t type = attr->sample_type;
    struct layout layout = {0};
    uint16_t next = RECORD_HEADER_SIZE;
    uint16_t identifier = place(&next, type & PERF_SAMPLE_IDENTIFIER);
    layout.ip = place(&next, type & PERF_SAMPLE_IP);
    layout.pid = place(&next, type & PERF_SAMPLE_TID);
    layout.time = place(&next, type & PERF_SAMPLE_TIME);
    layout.addr = place(&next, type & PERF_SAMPLE_ADDR);
    uint16_t id = place(&next, type & PERF_SAMPLE_ID);
    layout.stream_id = place(&next, type & PERF_SAMPLE_STREAM_ID);
    layout.cpu = place(&next, type & PERF_SAMPLE_CPU);
    layout.period = place(&next, type & PERF_SAMPLE_PERIOD);
    layout.id = identifier ? identifier : id;
    layout.fixed_size = next;
    if (type & PERF_SAMPLE_RAW && !(type & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN))) {
        layout.raw = next;
        layout.fixed_size += sizeof(uint32_t);
    }
    if (type & PERF_SAMPLE_CGROUP && !(type & PERF_SAMPLE_AUX))
        layout.cgroup = sizeof(uint64_t) * __builtin_popcountll(type & WORDS_FROM_CGROUP);
    if (attr->sample_id_all)
        place_trailer(&layout, type);
    return layout;
}

struct stamp stamp_of_record(const struct layout *layout, const uint8_t *record)
{
    const uint8_t *time = trailer_part(record, layout->trailer.time);
    const uint8_t *cpu = trailer_part(record, layout->trailer.cpu);
    return (struct stamp){time ? load_time(time) : 0, cpu ? load_u32(cpu) : 0};
}

static void skip_counts(struct cursor *cursor, uint64_t format)
{
    uint64_t n_counts = format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    size_t words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    cursor_take_array(cursor, __builtin_popcountll(times), sizeof(uint64_t));
    cursor_take_array(cursor, n_counts, words * sizeof(uint64_t));
}

static void skip_branches(struct cursor *cursor, uint64_t type)
{
    uint64_t n_branches = cursor_u64(cursor);
    if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
        cursor_u64(cursor);
    cursor_take_array(cursor, n_branches, sizeof(struct perf_branch_entry));
    if (type & BRANCH_COUNTERS)
        cursor_take_array(cursor, n_branches, sizeof(uint64_t));
}

static void take_chain(struct cursor *cursor, struct pav_capture *capture)
{
    uint64_t length = cursor_u64(cursor);
    const uint8_t *chain = cursor_take_array(cursor, length, sizeof(uint64_t));
    if (!chain)
        return;
    /* What follows this marker is a cookie, not an address. */
    bool is_deferred =
        length >= 2 && load_u64(chain + (length - 2) * sizeof(uint64_t)) == CONTEXT_USER_DEFERRED;
    capture->chain = chain;
    capture->chain_length = is_deferred ? length - 2 : length;
    capture->flags |= is_deferred ? PAV_CAPTURE_DEFERRED : 0;
}

static void take_registers(struct cursor *cursor, struct pav_capture *capture, uint64_t mask)
{
    uint64_t abi = cursor_u64(cursor);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    const void *registers = cursor_take_array(cursor, __builtin_popcountll(mask), sizeof(uint64_t));
    capture->register_mask = mask;
    capture->registers = abi == PERF_SAMPLE_REGS_ABI_64 ? registers : NULL;
}

static void take_stack_copy(struct cursor *cursor, struct sample *sample)
{
    const uint8_t *start = cursor->at;
    uint64_t size = cursor_u64(cursor);
    const uint8_t *memory = cursor_take(cursor, size);
    uint64_t used = size ? cursor_u64(cursor) : 0;
    if (size == 0 || cursor->overrun || used > size)
        return;
    sample->stack_copy = start;
    sample->capture.memory = memory;
    sample->capture.memory_size = used;
}

void sample_parse(struct sample *sample, const uint8_t *record, const struct perf_event_attr *attr,
                  const struct layout *layout)
{
    uint16_t mode = record_misc(record) & PERF_RECORD_MISC_CPUMODE_MASK;
    /* In parts, since GCC clears the whole with an instruction that is slow to start. */
    sample->raw = sample->stack_copy = NULL;
    sample->raw_size = 0;
    sample->capture = (struct pav_capture){
        .size = sizeof sample->capture,
        .flags = mode == PERF_RECORD_MISC_KERNEL ? PAV_CAPTURE_IN_KERNEL : 0,
        .pid = layout->pid ? (int32_t)load_u32(record + layout->pid) : 0,
        .tid = layout->pid ? (int32_t)load_u32(record + layout->pid + sizeof(int32_t)) : 0,
        .time = stamp_of_sample(layout, record).time,
        .ip = layout->ip ? load_u64(record + layout->ip) : 0,
    };

    uint16_t start = layout->raw ? layout->raw : layout->fixed_size;
    struct cursor cursor = cursor_over(record + start, record_size(record) - start);
    if (attr->sample_type & PERF_SAMPLE_READ)
        skip_counts(&cursor, attr->read_format);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        take_chain(&cursor, &sample->capture);
    if (attr->sample_type & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_u32(&cursor);
        sample->raw = cursor_take(&cursor, sample->raw_size);
    }
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&cursor, attr->branch_sample_type);
    if (attr->sample_type & PERF_SAMPLE_REGS_USER)
        take_registers(&cursor, &sample->capture, attr->sample_regs_user);
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        take_stack_copy(&cursor, sample);
    sample->capture.memory_limit = attr->sample_stack_user;
    sample->n_unread = cursor.overrun ? -1 : (int32_t)cursor_left(&cursor);
}

bool sample_fills_record(const uint8_t *record, const struct perf_event_attr *attr,
                         const struct layout *layout)
{
    struct sample sample;
    sample_parse(&sample, record, attr, layout);
    bool has_other_abi = sample.capture.register_mask && !sample.capture.registers;
    if (attr->sample_type & UNSURE_PARTS || has_other_abi)
        return true;
    int32_t last_size =
        __builtin_popcountll(attr->sample_type & LAST_WORDS) * (int32_t)sizeof(uint64_t);
    return sample.n_unread >= last_size && sample.n_unread < last_size + RECORD_HEADER_SIZE;
}

bool task_record_parse(struct task_record *task, const uint8_t *record)
{
    struct cursor cursor = cursor_over_body(record);
    const uint8_t *body = cursor_take(&cursor, sizeof *task);
    if (body)
        memcpy(task, body, sizeof *task);
    return body != NULL;
}

bool comm_record_parse(struct comm_record *comm, const uint8_t *record)
{
    struct cursor cursor = cursor_over_body(record);
    comm->pid = (int32_t)cursor_u32(&cursor);
    comm->tid = (int32_t)cursor_u32(&cursor);
    comm->comm = cursor_text(&cursor);
    return !cursor.overrun;
}

/* MMAP2 names its file either by build id or by device and inode. */
static void take_identity(struct cursor *cursor, struct pav_mapping *mapping, uint16_t misc)
{
    enum { IDENTITY_SIZE = 24, BUILD_ID_AT = 4, INODE_AT = 8, GENERATION_AT = 16 };
    const uint8_t *identity = cursor_take(cursor, IDENTITY_SIZE);
    if (!identity)
        return;
    if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        mapping->device = load_u64(identity);
        mapping->inode = load_u64(identity + INODE_AT);
        mapping->generation = load_u64(identity + GENERATION_AT);
    } else if (*identity > 0 && *identity <= BUILD_ID_MAX) {
        mapping->build_id = identity + BUILD_ID_AT;
        mapping->build_id_size = *identity;
    }
}

bool mmap_record_parse(struct pav_mapping *mapping, int32_t *pid, const uint8_t *record)
{
    struct cursor cursor = cursor_over_body(record);
    *pid = (int32_t)cursor_u32(&cursor);
    cursor_u32(&cursor); /* tid */
    *mapping = (struct pav_mapping){.size = sizeof *mapping, .start = cursor_u64(&cursor)};
    mapping->length = cursor_u64(&cursor);
    mapping->offset = cursor_u64(&cursor);
    if (record_type(record) == PERF_RECORD_MMAP2) {
        take_identity(&cursor, mapping, record_misc(record));
        cursor_u64(&cursor); /* protection and flags */
    }
    mapping->path = cursor_text(&cursor);
    return !cursor.overrun;
}

uint64_t lost_record_count(const uint8_t *record)
{
    struct cursor cursor = cursor_over_body(record);
    if (record_type(record) == PERF_RECORD_LOST)
        cursor_u64(&cursor); /* id */
    return cursor_u64(&cursor);
}
