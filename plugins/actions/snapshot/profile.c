/* Stacks are written as call chains, so a snapshot holds none of the program's memory. Where a file
 * was mapped is not kept, and each is given an address of its own. */
#include "profile.h"

#include <pavcore/helpers.h>
#include <stdio.h>

#define FIRST_ADDRESS (UINT64_C(1) << 40)
#define FILE_ROOM (UINT64_C(1) << 32)
#define KERNEL_ANCHOR "_stext"

enum { MAX_CHAIN = 1024, LARGEST_FUNCTION = 65536 };

enum step { STEP_END, STEP_START, STEP_WAKEUP };

/* A wait has up to three, and a sample only its end. */
struct moment {
    int64_t time;
    enum step step;
    const struct span *span;
};

struct mapped_file {
    int32_t pid;
    const char *path, *build_id;
    uint64_t start;
};

struct writer {
    const struct excerpt *excerpt;
    GByteArray *records, *raw;
    GArray *chain;
    GHashTable *mapped;
    GHashTable *names; /* By tid. */
    bool has_sought_kernel, has_kernel;
};

/* ---- Threads and mappings -------------------------------------------------------------------- */

static guint mapped_file_hash(const void *key)
{
    const struct mapped_file *file = key;
    return g_direct_hash(file->path) + (guint)file->pid;
}

static gboolean mapped_file_equal(const void *one, const void *other)
{
    const struct mapped_file *a = one, *b = other;
    return a->pid == b->pid && a->path == b->path && a->build_id == b->build_id;
}

/* Where a function lies in the running kernel; 0 if that is not known. */
static uint64_t find_kernel_symbol(const char *name)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    g_autofree char *ending = g_strdup_printf(" %s\n", name);
    char line[256] = "";
    while (file && fgets(line, sizeof line, file) && !g_str_has_suffix(line, ending))
        *line = '\0';
    if (file)
        fclose(file);
    return g_ascii_strtoull(line, NULL, 16);
}

/* A symbol's address tells a reader where the kernel lay at this boot. Returns false if the frames
 * are those of a recording from another, for which a reader would find the wrong names. */
static bool map_kernel(struct writer *writer, int64_t time, const struct pav_frame *frame)
{
    if (writer->has_sought_kernel)
        return writer->has_kernel;
    writer->has_sought_kernel = true;
    if (!(writer->excerpt->self->run->flags & PAV_RUN_LIVE) &&
        frame->address - find_kernel_symbol(frame->function) > LARGEST_FUNCTION)
        return false;
    uint64_t anchor = find_kernel_symbol(KERNEL_ANCHOR);
    struct file_mapping kernel = {anchor, UINT64_MAX - anchor, anchor,
                                  "[kernel.kallsyms]" KERNEL_ANCHOR};
    if (anchor)
        records_put_mapping(writer->records, (struct stamp){time, -1}, &kernel);
    return writer->has_kernel = true;
}

static uint64_t map_file(struct writer *writer, struct stamp stamp, const struct pav_frame *frame)
{
    /* The tree has one copy of each text. */
    struct mapped_file wanted = {stamp.pid, frame->path, frame->build_id};
    const struct mapped_file *file = g_hash_table_lookup(writer->mapped, &wanted);
    if (file)
        return file->start;
    wanted.start = FIRST_ADDRESS + g_hash_table_size(writer->mapped) * FILE_ROOM;
    g_hash_table_add(writer->mapped, g_memdup2(&wanted, sizeof wanted));
    records_put_mapping(
        writer->records, stamp,
        &(struct file_mapping){wanted.start, FILE_ROOM, 0, frame->path, frame->build_id});
    return wanted.start;
}

/* Frames that are in no file, as an interpreter's are, have no place in a chain. Nor have those of
 * a kernel whose names are not known, since it is not the one that the file will name. */
static const GArray *chain_of(struct writer *writer, struct stamp stamp, const struct call *call)
{
    GArray *chain = g_array_set_size(writer->chain, 0);
    for (uint64_t context = 0; call && chain->len < MAX_CHAIN; call = call->caller) {
        const struct pav_frame *frame = &call->frame;
        bool is_kernel = call_is_kernel(call);
        if (frame->flags & PAV_FRAME_INLINED ||
            (is_kernel ? !frame->function || !map_kernel(writer, stamp.time, frame) : !frame->path))
            continue;
        uint64_t address = frame->address,
                 own = is_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
        if (!is_kernel) /* A caller's frame is at its call, and a chain has the return address. */
            address = map_file(writer, stamp, frame) + frame->offset + (context == own);
        if (context != own)
            g_array_append_val(chain, own);
        g_array_append_val(chain, address);
        context = own;
    }
    return chain;
}

static struct stamp introduce(struct writer *writer, const struct actor *thread, int64_t time)
{
    struct stamp stamp = {time, MAX(thread->pid, 0), MAX(thread->tid, 0)};
    const char *known = g_hash_table_lookup(writer->names, GINT_TO_POINTER(stamp.tid));
    if (*thread->comm && g_strcmp0(known, thread->comm) != 0) {
        g_hash_table_insert(writer->names, GINT_TO_POINTER(stamp.tid), (void *)thread->comm);
        records_put_comm(writer->records, stamp, thread->comm);
    }
    return stamp;
}

/* ---- Samples --------------------------------------------------------------------------------- */

static void put_event(struct writer *writer, enum timeline_kind kind, struct stamp stamp,
                      const struct pav_value *values, const GArray *chain)
{
    const struct format *format = writer->excerpt->journal->formats->pdata[kind];
    format_encode(format, writer->raw, stamp.tid, values);
    records_put_sample(writer->records, &(struct sample){format->id, stamp, 1, chain, writer->raw});
}

static void put_wait(struct writer *writer, const struct span *wait, struct stamp stamp,
                     bool is_open, const GArray *chain)
{
    struct pav_value values[TIMELINE_MAX_FIELDS] = {
        [WAIT_DURATION] = pav_int(stamp.time - wait->start),
        [WAIT_RUNNABLE] = pav_int(stamp.time - MIN(wait->woken, stamp.time)),
        [WAIT_WEIGHT] = pav_int(is_open ? stamp.time - wait->start : wait->weight),
        [WAIT_FLAGS] = pav_int((wait->flags & ~WAIT_OPEN) | (is_open ? WAIT_OPEN : 0)),
        [WAIT_BEHIND_TID] = pav_int(wait->behind.tid),
        [WAIT_BEHIND_COMM] = pav_text(wait->behind.comm),
    };
    put_event(writer, TIMELINE_WAIT, stamp, values, chain);
}

static void put_start(struct writer *writer, const struct span *wait, int64_t time)
{
    struct stamp stamp = introduce(writer, &wait->thread, time);
    const GArray *chain = chain_of(writer, stamp, wait->stack);
    records_put_sample(writer->records, &(struct sample){ID_SWITCHES, stamp, 1, chain});
    put_wait(writer, wait, stamp, true, chain);
    records_put_switch(
        writer->records, stamp,
        PERF_RECORD_MISC_SWITCH_OUT |
            (wait->flags & WAIT_PREEMPTED ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0));
}

static void put_wakeup(struct writer *writer, const struct span *wait, int64_t time)
{
    struct stamp stamp = introduce(writer, &wait->waker.thread, time);
    struct pav_value values[TIMELINE_MAX_FIELDS] = {
        [WAKEUP_WOKEN_TID] = pav_int(wait->thread.tid),
        [WAKEUP_INTERRUPT] = pav_int(wait->waker.is_interrupt),
    };
    put_event(writer, TIMELINE_WAKEUP, stamp, values, chain_of(writer, stamp, wait->waker.stack));
}

static void put_end(struct writer *writer, const struct span *span)
{
    struct stamp stamp = introduce(writer, &span->thread, span->end);
    if (span->kind == TIMELINE_WAIT) {
        records_put_switch(writer->records, stamp, 0);
        put_wait(writer, span, stamp, false, NULL);
        return;
    }
    const GArray *chain = chain_of(writer, stamp, span->stack);
    struct pav_value values[TIMELINE_MAX_FIELDS] = {[SAMPLE_DURATION] = pav_int(span->weight)};
    records_put_sample(writer->records, &(struct sample){ID_CLOCK, stamp, span->weight, chain});
    put_event(writer, TIMELINE_SAMPLE, stamp, values, chain);
}

static void put_mark(struct writer *writer, int64_t time, int64_t lag, bool has_gap)
{
    const struct history *history = writer->excerpt->history;
    struct pav_value values[] = {[MARK_LAG] = pav_int(lag),
                                 [MARK_LOST] = pav_int(has_gap),
                                 [MARK_HAS_WAITS] =
                                     pav_int(history->is_provided && history->has_waits)};
    put_event(writer, TIMELINE_MARK, (struct stamp){time}, values, NULL);
}

/* The first says from when on the timeline is whole, and the last makes the recording end where the
 * snapshot does. */
static void put_marks(struct writer *writer)
{
    const struct excerpt *excerpt = writer->excerpt;
    const GArray *gaps = excerpt->history->gaps;
    int64_t first = CLAMP(excerpt->history->kept_from, excerpt->from, excerpt->to);
    put_mark(writer, first, 0, false);
    for (guint i = 0; i < gaps->len; i++) {
        const struct history_gap *gap = &g_array_index(gaps, struct history_gap, i);
        int64_t from = MAX(gap->from, first), to = MIN(gap->to, excerpt->to);
        if (from <= to)
            put_mark(writer, to, to - from, true);
    }
    put_mark(writer, excerpt->to, 0, false);
}

/* ---- In order -------------------------------------------------------------------------------- */

static int compare_times(const void *one, const void *other)
{
    const struct moment *a = one, *b = other;
    return (a->time > b->time) - (a->time < b->time);
}

static GArray *list_moments(const struct excerpt *excerpt)
{
    GArray *moments = g_array_new(FALSE, FALSE, sizeof(struct moment));
    for (guint i = 0; i < excerpt->spans->len; i++) {
        const struct span *span = excerpt->spans->pdata[i];
        if (span->kind == TIMELINE_WAIT)
            g_array_append_val(
                moments, ((struct moment){MAX(span->start, excerpt->from), STEP_START, span}));
        if (span->waker.is_known && span->woken <= excerpt->to)
            g_array_append_val(
                moments, ((struct moment){MAX(span->woken, excerpt->from), STEP_WAKEUP, span}));
        if (span->end <= excerpt->to)
            g_array_append_val(moments, ((struct moment){span->end, STEP_END, span}));
    }
    g_array_sort(moments, compare_times); /* It is stable. */
    return moments;
}

static void hand_over(struct writer *writer, record_visitor visit, void *context)
{
    struct perf_event_header header;
    for (guint at = 0; at < writer->records->len; at += header.size) {
        memcpy(&header, writer->records->data + at, sizeof header);
        visit(context, writer->records->data + at, header.size);
    }
    g_byte_array_set_size(writer->records, 0);
}

void profile_each_record(const struct excerpt *excerpt, record_visitor visit, void *context)
{
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_autoptr(GByteArray) raw = g_byte_array_new();
    g_autoptr(GArray) chain = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GHashTable) mapped =
        g_hash_table_new_full(mapped_file_hash, mapped_file_equal, g_free, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    struct writer writer = {excerpt, records, raw, chain, mapped, names};

    put_marks(&writer);
    g_autoptr(GArray) moments = list_moments(excerpt);
    for (guint i = 0; i < moments->len; i++) {
        const struct moment *moment = &g_array_index(moments, struct moment, i);
        if (moment->step == STEP_START)
            put_start(&writer, moment->span, moment->time);
        else if (moment->step == STEP_WAKEUP)
            put_wakeup(&writer, moment->span, moment->time);
        else
            put_end(&writer, moment->span);
        hand_over(&writer, visit, context);
    }
    hand_over(&writer, visit, context);
}
