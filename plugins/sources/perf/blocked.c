#include "blocked.h"

#include <unistd.h>

#include "common/tracepoints/texts.h"
#include "pointees.h"
#include "thread.h"

#define CHANNEL_ID UINT64_MAX /* The kernel counts its own up from 1. */

enum { MAX_TRIES = 3, POINTEES_SIZE = 2048 };

/* As the kernel lays out the entry of a system call on a 64-bit processor. */
struct call_record {
    uint64_t common;
    int64_t number; /* Negative if the thread is in no system call, or in a 32-bit one. */
    uint64_t arguments[SYSCALL_MAX_ARGUMENTS];
    uint8_t pointees[POINTEES_SIZE]; /* Their fields follow the last argument that the call has. */
};

struct entry {
    const struct channel *live;
    struct channel *channel; /* Its event and tracepoint, in the layout of these samples. */
};

/* A sample of the channel, up to its copy of the stack. */
struct __attribute__((packed)) sample_head {
    struct perf_event_header header;
    uint64_t id;
    int32_t pid, tid;
    int64_t time;
    uint32_t raw_size;
    struct call_record call;
    uint32_t padding;
    uint64_t abi;
    uint64_t sp, pc; /* In this order on every processor. */
    uint64_t copy_size;
};

struct blocked *blocked_new(struct stream *stream, struct walkers *walkers)
{
    const struct arch *arch = arch_native();
    struct perf_event_attr attr = {
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                       PERF_SAMPLE_CGROUP,
        .sample_regs_user = arch ? UINT64_C(1) << arch->registers[arch->sp].perf |
                                       UINT64_C(1) << arch->registers[arch->pc].perf
                                 : 0,
    };
    struct blocked blocked = {stream, walkers, channels_add(&stream->channels, &attr)};
    blocked.entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    blocked.calls = syscall_table(platform_native());
    blocked.channel->use = CHANNEL_BLOCKED;
    channels_add_id(&stream->channels, (struct origin){CHANNEL_ID, blocked.channel});
    return g_memdup2(&blocked, sizeof blocked);
}

void blocked_free(struct blocked *blocked)
{
    g_array_unref(blocked->entries);
    g_free(blocked);
}

/* ---- Looking --------------------------------------------------------------------------------- */

/* To be freed; NULL on failure. */
static char *read_about(const struct sample_head *head, const char *file, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", head->pid, head->tid, file);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, error);
    return text;
}

/* How often the thread has left a CPU. */
static uint64_t count_switches(const char *status)
{
    static const char key[] = "ctxt_switches:";
    uint64_t count = 0;
    for (const char *at = status; at && (at = strstr(at, key)); at += strlen(key))
        count += g_ascii_strtoull(at + strlen(key), NULL, 10);
    return count;
}

/* "NUMBER ARGUMENTS... SP PC", with no arguments outside of a call; or "running". */
static bool parse_state(struct sample_head *head, const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    guint count = g_strv_length(words);
    if (count != 3 && count != 3 + SYSCALL_MAX_ARGUMENTS)
        return false;
    head->sp = g_ascii_strtoull(words[count - 2], NULL, 0);
    head->pc = g_ascii_strtoull(words[count - 1], NULL, 0);
    bool is_32_bit = (head->sp | head->pc) <= UINT32_MAX && sizeof(long) == sizeof(uint64_t);
    head->call.number = is_32_bit ? -1 : g_ascii_strtoll(words[0], NULL, 10);
    head->abi = is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
    for (guint i = 0; i + 3 < count; i++)
        head->call.arguments[i] = g_ascii_strtoull(words[1 + i], NULL, 0);
    return head->pc != 0; /* A kernel thread has none. */
}

static void free_block(struct block *block)
{
    g_free(block);
}

static struct block *new_sample(struct sample_head *head, uint32_t stack_size)
{
    size_t room = sizeof *head + stack_size + 2 * sizeof(uint64_t);
    struct block *block = g_malloc(sizeof *block + room);
    uint8_t *bytes = (uint8_t *)(block + 1);
    uint64_t used = read_memory(head->tid, head->sp, bytes + sizeof *head, stack_size);
    uint64_t cgroup = cgroups_id_by_thread(head->tid);
    head->copy_size = used;
    head->header.size = sizeof *head + used + (used ? sizeof used : 0) + sizeof cgroup;
    head->time = pav_now();
    memcpy(bytes, head, sizeof *head);
    memcpy(bytes + sizeof *head + used, &used, sizeof used);
    memcpy(bytes + head->header.size - sizeof cgroup, &cgroup, sizeof cgroup);
    *block = (struct block){1, bytes, head->header.size, free_block};
    return block;
}

/* Returns false if it is worth another try. A thread that has run in the meantime is either still
 * running, or has left a CPU once more. */
static bool look_at_thread(struct blocked *blocked, int32_t pid, int32_t tid, GError **error)
{
    struct sample_head head = {.header = {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER},
                               .id = CHANNEL_ID,
                               .pid = pid,
                               .tid = tid,
                               .raw_size = sizeof head.call + sizeof head.padding};
    g_autofree char *status = read_about(&head, "status", NULL);
    g_autofree char *before = read_about(&head, "syscall", error);
    if (!before || !parse_state(&head, before))
        return true;
    /* A thread that a signal has stopped has left its call, though /proc still names it. */
    if (status && strstr(status, "\nState:\tT"))
        head.call.number = -1;
    struct block *block = new_sample(&head, blocked->stack_size);
    if (blocked->stack_size)
        walkers_look(blocked->walkers, pid, tid, head.sp, head.pc, head.time);
    g_autofree char *after = read_about(&head, "syscall", NULL);
    g_autofree char *later = read_about(&head, "status", NULL);
    bool has_stayed =
        g_strcmp0(before, after) == 0 && count_switches(later) == count_switches(status);
    if (has_stayed)
        order_add(&blocked->stream->order, block, block->bytes, block->bytes + block->size,
                  head.time);
    block_unref(block);
    return has_stayed;
}

static void report_refusal(struct blocked *blocked, int32_t pid, const GError *error)
{
    if (!blocked->warns)
        return;
    blocked->warns = false;
    pav_log(blocked->stream->self, PAV_LOG_WARNING,
            "the calls that process %d is in already cannot be seen (%s); that takes root, or "
            "CAP_SYS_PTRACE",
            pid, error->message);
}

void blocked_look(struct blocked *blocked, int32_t pid)
{
    if (!blocked || !arch_native() || pid == getpid())
        return;
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int32_t tid = (int32_t)g_ascii_strtoll(name, NULL, 10);
        g_autoptr(GError) error = NULL;
        for (int try = 0; try < MAX_TRIES && !look_at_thread(blocked, pid, tid, &error); try++)
            continue;
        if (error && (error->code == G_FILE_ERROR_ACCES || error->code == G_FILE_ERROR_PERM)) {
            report_refusal(blocked, pid, error);
            return;
        }
    }
}

/* ---- Entries --------------------------------------------------------------------------------- */

bool blocked_can_stand_for(const struct tracepoint *tracepoint)
{
    return g_str_has_prefix(tracepoint->name, SYSCALL_ENTRY_PREFIX) ||
           g_str_equal(tracepoint->name, "raw_syscalls:sys_enter");
}

void blocked_add_entry(struct blocked *blocked, struct channel *live)
{
    struct pav_instance *self = blocked->stream->self;
    if (!arch_native() || platform_native()->numbering == NUMBERING_UNKNOWN) {
        if (!blocked->warns)
            pav_log(self, PAV_LOG_WARNING,
                    "calls that are open already cannot be seen on this processor");
        blocked->warns = true;
        return;
    }
    struct entry entry = {live, channels_add(&blocked->stream->channels, &blocked->channel->attr)};
    entry.channel->event = live->event;
    entry.channel->tracepoint = live->tracepoint;
    g_array_append_val(blocked->entries, entry);
    live->may_be_open = blocked->warns = true;
}

static void add_pointees(struct sample_head *head, const struct channel *entry)
{
    const struct tracepoint *tracepoint = entry->tracepoint;
    uint8_t *call = (uint8_t *)head + offsetof(struct sample_head, call);
    size_t size = MIN(tracepoint_fixed_size(tracepoint), sizeof head->call);
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        uint32_t beyond = UINT16_MAX;
        if (field->shape == TRACEPOINT_DATA_LOC && field->offset + field->size <= size)
            memcpy(call + field->offset, &beyond, sizeof beyond);
    }
    pointees_read(tracepoint, entry->event, head->tid, call, &size, sizeof head->call);
}

void blocked_take_sample(struct blocked *blocked, const struct moment *moment)
{
    struct stream *stream = blocked->stream;
    int64_t number = ((const struct sample_head *)moment->record)->call.number;
    const struct syscall_signature *call = syscall_by_number(blocked->calls, number);
    for (guint i = 0; number >= 0 && i < blocked->entries->len; i++) {
        const struct entry *entry = &g_array_index(blocked->entries, struct entry, i);
        const struct tracepoint *tracepoint = entry->live->tracepoint;
        bool is_raw = tracepoint_is_raw_call(tracepoint);
        if (!is_raw &&
            !(call && g_str_equal(tracepoint->name + strlen(SYSCALL_ENTRY_PREFIX), call->name)))
            continue;
        /* It began between the attach and the look, so the kernel has told of it. */
        if (live_thread(stream, moment->tid)->latest_entries[is_raw] == entry->live->event)
            continue;
        g_autofree uint8_t *record = g_memdup2(moment->record, record_size(moment->record));
        add_pointees((struct sample_head *)record, entry->live);
        rows_emit_open(&stream->rows, entry->channel, record, stream->now);
    }
}
