#include "log.h"

#include "buffers.h"

#include <inttypes.h>
#include <unistd.h>

enum { STACK_WALK = 82 };

/* An event is held back for this long, so that the stack which follows it has been read. */
static const int64_t stack_delay = PAV_SECOND;

static const uint8_t provider_guids[DOTNET_N_PROVIDERS][GUID_SIZE] = {
    [DOTNET_RUNTIME] = {0x23, 0x0d, 0x3c, 0xe1, 0xbc, 0xcc, 0x12, 0x4e, 0x93, 0x1b, 0xd9, 0xcc,
                        0x2e, 0xee, 0x27, 0xe4},
    [DOTNET_RUNDOWN] = {0x1c, 0x02, 0x69, 0xa6, 0x50, 0xc4, 0x09, 0x46, 0xa0, 0x35, 0x5a, 0xf5,
                        0x9a, 0xf4, 0xdf, 0x18},
};

struct index_entry {
    uint64_t offset;
    uint64_t oldest;
    bool names_code;
};

struct replay {
    struct log *log;
    struct dotnet_timeline *timeline;
    int64_t end; /* The time of the latest event, wanted or not. */
    struct dotnet_clock clock;
    struct buffer buffer;
    bool stacks;
};

/* DOTNET_N_PROVIDERS if the record is not the runtime's. */
static enum dotnet_provider provider_of(const struct record *record)
{
    enum dotnet_provider provider = record->kind == RECORD_EVENT ? 0 : DOTNET_N_PROVIDERS;
    while (provider < DOTNET_N_PROVIDERS &&
           memcmp(record->provider, provider_guids[provider], GUID_SIZE) != 0)
        provider++;
    return provider;
}

static bool is_stack_walk(const struct record *record, enum dotnet_provider provider)
{
    return provider == DOTNET_RUNTIME && record->id == STACK_WALK;
}

/* NULL if the core has no room for it. */
static const struct dotnet_type *type_of(struct log *log, const struct record *record,
                                         enum dotnet_provider provider)
{
    void *key = GUINT_TO_POINTER(provider << 24 | (guint)record->version << 16 | record->id);
    void *type = NULL;
    if (!g_hash_table_lookup_extended(log->types, key, NULL, &type)) {
        type = (void *)dotnet_catalog_runtime_type(log->catalog, provider, record->id,
                                                   record->version);
        g_hash_table_insert(log->types, key, type);
    }
    return type;
}

/* ---- The survey ------------------------------------------------------------------------------ */

static void survey_other_record(struct log *log, const struct record *record)
{
    struct process_record process;
    if (record_as_process(record, &process)) {
        processes_learn(log->processes, &process, record->ticks);
        g_free(process.program);
        g_free(process.command_line);
    }
}

static bool survey_buffer(struct log *log, struct cursor records, uint64_t offset)
{
    struct index_entry entry = {offset, .oldest = UINT64_MAX};
    uint64_t n_others = 0;
    struct record record;
    while (record_next(&records, &record)) {
        enum dotnet_provider provider = provider_of(&record);
        if (provider == DOTNET_N_PROVIDERS) {
            survey_other_record(log, &record);
            n_others++;
            continue;
        }
        processes_note_runtime(log->processes, record.pid);
        entry.oldest = MIN(entry.oldest, record.ticks);
        const struct dotnet_type *type =
            is_stack_walk(&record, provider) ? NULL : type_of(log, &record, provider);
        entry.names_code |= type && dotnet_use_names_code(type->use);
    }
    if (entry.oldest < UINT64_MAX)
        g_array_append_val(log->index, entry);
    pav_count(log->self->host->counter(log->self, "omitted-records"), n_others);
    return !records.overrun;
}

static int compare_entries(const void *a, const void *b)
{
    uint64_t left = ((const struct index_entry *)a)->oldest;
    uint64_t right = ((const struct index_entry *)b)->oldest;
    return (left > right) - (left < right);
}

static void survey(struct log *log)
{
    struct buffer buffer;
    buffer_init(&buffer);
    enum buffer_result result;
    uint64_t offset = 0;
    uint64_t n_buffers = 0;
    for (; (result = buffer_read(&buffer, log->fd, offset)) == BUFFER_OK; offset = buffer.next) {
        n_buffers++;
        if (!survey_buffer(log, buffer.records, offset) && !log->problem)
            log->problem = g_strdup_printf("the buffer at byte %" PRIu64 " has a damaged record; "
                                           "the rest of that buffer was skipped",
                                           offset);
    }
    if (result != BUFFER_END || n_buffers < log->header.n_buffers) {
        g_free(log->problem);
        log->problem =
            g_strdup_printf("%s in the buffer at byte %" PRIu64 "; the events so far were used",
                            result == BUFFER_DAMAGED ? "damaged" : "truncated", offset);
    }
    pav_count(log->self->host->counter(log->self, "buffers"), n_buffers);
    buffer_clear(&buffer);
    g_array_sort(log->index, compare_entries);
}

struct log *log_open(struct pav_instance *self, struct dotnet_catalog *catalog, const char *name,
                     int fd)
{
    enum { HEAD_SIZE = 64 * 1024 };
    struct log *log = g_new(struct log, 1);
    *log = (struct log){
        .self = self,
        .catalog = catalog,
        .name = name,
        .fd = fd,
        .processes = processes_new(),
        .types = g_hash_table_new(NULL, NULL),
        .index = g_array_new(false, false, sizeof(struct index_entry)),
    };
    g_autofree uint8_t *head = g_malloc(HEAD_SIZE);
    ssize_t size = pread(fd, head, HEAD_SIZE, 0);
    if (size < 0 || !buffer_starts_log(head, (size_t)size, &log->header)) {
        log_free(log);
        return NULL;
    }
    survey(log);
    return log;
}

void log_free(struct log *log)
{
    close(log->fd);
    processes_free(log->processes);
    g_hash_table_unref(log->types);
    g_array_unref(log->index);
    g_free(log->problem);
    g_free(log);
}

/* ---- The replay ------------------------------------------------------------------------------ */

typedef void (*event_visitor)(struct replay *replay, const struct record *record,
                              struct dotnet_event *event);

/* Visits the runtime's events in the selected processes. A stack walk has no type. */
static void visit_buffer(struct replay *replay, uint64_t offset, event_visitor visit)
{
    struct log *log = replay->log;
    struct record record;
    if (buffer_read(&replay->buffer, log->fd, offset) != BUFFER_OK)
        return;
    while (record_next(&replay->buffer.records, &record)) {
        enum dotnet_provider provider = provider_of(&record);
        if (provider == DOTNET_N_PROVIDERS)
            continue;
        struct dotnet_event event = {
            .time = dotnet_clock_time(&replay->clock, record.ticks),
            .type = is_stack_walk(&record, provider) ? NULL : type_of(log, &record, provider),
            .process = processes_find(log->processes, record.pid, record.ticks),
            .tid = record.tid,
            .cpu = replay->buffer.cpu,
            .payload = {record.payload.at, cursor_left(&record.payload), record.pointer_size},
        };
        if (event.process)
            visit(replay, &record, &event);
    }
}

static void learn_code(struct replay *replay, const struct record *record,
                       struct dotnet_event *event)
{
    if (event->type && dotnet_use_names_code(event->type->use))
        dotnet_methods_learn(event->process->methods, event->type->use, event->time,
                             event->payload.data, event->payload.size);
}

static void read_stack_walk(struct cursor in, struct dotnet_event *walk)
{
    cursor_u32(&in); /* ClrInstanceID and padding */
    size_t size = (size_t)cursor_u32(&in) * walk->payload.pointer_size;
    walk->stack = in.at;
    walk->stack_size = MIN(size, cursor_left(&in));
}

static void deliver(struct replay *replay, const struct record *record, struct dotnet_event *event)
{
    enum dotnet_provider provider = provider_of(record);
    replay->end = MAX(replay->end, event->time);
    if (dotnet_catalog_needs(replay->log->catalog, event->type)) {
        dotnet_timeline_add(replay->timeline, event);
    } else if (!event->type && !is_stack_walk(record, provider)) {
        dotnet_timeline_add_loss(replay->timeline, NULL, event->time, 1);
    } else if (replay->stacks && provider == DOTNET_RUNTIME) {
        if (!event->type)
            read_stack_walk(record->payload, event);
        event->payload.size = 0;
        dotnet_timeline_add_walk(replay->timeline, event);
    }
}

static int32_t deliver_all(struct replay *replay)
{
    const GArray *index = replay->log->index;
    int32_t status = PAV_OK;
    for (guint i = 0; i < index->len && status == PAV_OK; i++) {
        const struct index_entry *entry = &g_array_index(index, struct index_entry, i);
        int64_t oldest = dotnet_clock_time(&replay->clock, entry->oldest);
        status =
            dotnet_timeline_allow(replay->timeline, oldest - (replay->stacks ? stack_delay : 1));
        visit_buffer(replay, entry->offset, deliver);
        if (pav_wait_for_stop(replay->log->self, 0))
            status = PAV_STOP;
    }
    return status == PAV_OK ? dotnet_timeline_advance(replay->timeline, replay->end) : status;
}

int32_t log_replay(struct log *log, struct dotnet_timeline *timeline)
{
    const struct log_header *header = &log->header;
    struct replay replay = {
        .log = log,
        .timeline = timeline,
        .clock = {header->start_ticks,
                  dotnet_timeline_begin_recording(timeline, 0, header->start_unix),
                  1e9 / header->ticks_per_second},
        .stacks = dotnet_catalog_needs_stacks(log->catalog),
    };
    buffer_init(&replay.buffer);
    for (guint i = 0; i < log->index->len && replay.stacks; i++) {
        const struct index_entry *entry = &g_array_index(log->index, struct index_entry, i);
        if (entry->names_code)
            visit_buffer(&replay, entry->offset, learn_code);
    }
    if (header->events_lost > 0) /* The file does not say when. */
        dotnet_timeline_add_loss(timeline, NULL, replay.clock.start, header->events_lost);
    int32_t status = deliver_all(&replay);
    buffer_clear(&replay.buffer);
    if (log->problem)
        pav_log(log->self, PAV_LOG_ERROR, "%s: %s", log->name, log->problem);
    return status;
}
