#include "common/ftrace/batch.h"

#include <linux/perf_event.h>

#include "common/ftrace/trim.h"

#define TEXT_CHUNK_SIZE 16384
/* More than the largest page of a trace buffer. A batch is emitted early if this fills up. */
#define ARENA_SIZE (1024 * 1024)
#define MAX_ROWS_OF_RECORD 2

struct row {
    const struct kind *kind;
    const uint8_t *record;
    uint32_t size;
    int32_t pid, tid, cpu;
    char comm[COMM_SIZE];
    const char *cgroup;
    guint chain_start, chain_length;
    bool has_user_stack;
};

struct batch {
    struct ftrace *ftrace;
    uint32_t count;
    uint32_t first_of_record;
    int64_t times[PAV_BATCH_ROWS];
    uint32_t ids[PAV_BATCH_ROWS];
    struct row rows[PAV_BATCH_ROWS];
    GPtrArray *columns;
    GArray *chains;
    bool has_user_stacks; /* Not every kernel can walk them. */
    GStringChunk *texts;
    size_t used;
    uint8_t arena[ARENA_SIZE];
};

struct batch *batch_new(struct ftrace *ftrace)
{
    struct batch *batch = g_new0(struct batch, 1);
    batch->ftrace = ftrace;
    batch->columns = g_ptr_array_new_with_free_func(g_free);
    batch->chains = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    batch->texts = g_string_chunk_new(TEXT_CHUNK_SIZE);
    return batch;
}

void batch_free(struct batch *batch)
{
    g_string_chunk_free(batch->texts);
    g_array_unref(batch->chains);
    g_ptr_array_unref(batch->columns);
    g_free(batch);
}

static struct pav_value value_of(struct batch *batch, const struct row *row, uint32_t field)
{
    const struct tracepoint *tracepoint = row->kind->tracepoint;
    if (field < tracepoint->n_fields)
        return tracepoint_decode(&tracepoint->fields[field], row->record, row->size, batch->texts);
    switch ((enum task_field)(field - tracepoint->n_fields)) {
    case TASK_PID:
        return pav_int(row->pid);
    case TASK_TID:
        return pav_int(row->tid);
    case TASK_CPU:
        return pav_int(row->cpu);
    case TASK_CGROUP:
        return pav_text(row->cgroup);
    default:
        return pav_text(*row->comm ? row->comm : NULL);
    }
}

void batch_start_record(struct batch *batch, const struct lane *lane)
{
    if (batch->count > PAV_BATCH_ROWS - MAX_ROWS_OF_RECORD || lane->size > ARENA_SIZE - batch->used)
        batch_flush(batch);
    batch->first_of_record = batch->count;
}

void batch_add(struct batch *batch, const struct kind *kind, const struct lane *lane,
               const struct thread *thread, const char *cgroup)
{
    const struct pav_event *event = kind->event;
    uint32_t size = MIN(lane->size, ARENA_SIZE);
    if (batch->count == batch->first_of_record) {
        memcpy(batch->arena + batch->used, lane->data, size);
        batch->used += size;
    }
    while (batch->columns->len < event->n_fields)
        g_ptr_array_add(batch->columns, g_new(struct pav_value, PAV_BATCH_ROWS));

    uint32_t index = batch->count++;
    struct row *row = &batch->rows[index];
    *row = (struct row){
        .kind = kind,
        .record = batch->arena + batch->used - size,
        .size = size,
        .pid = thread->pid,
        .tid = thread->tid,
        .cpu = lane->cpu,
        .cgroup = cgroup ? g_string_chunk_insert_const(batch->texts, cgroup) : NULL,
        .chain_start = batch->chains->len,
    };
    memcpy(row->comm, thread->comm, sizeof row->comm);
    batch->times[index] = batch->ftrace->now;
    batch->ids[index] = event->id;
    for (uint64_t i = 0; i < event->n_wanted; i++) {
        struct pav_value *column = batch->columns->pdata[event->wanted[i]];
        column[index] = value_of(batch, row, event->wanted[i]);
    }
}

void batch_extend_chain(struct batch *batch, uint64_t word)
{
    g_array_append_val(batch->chains, word);
    bool is_user = word == (uint64_t)PERF_CONTEXT_USER;
    batch->has_user_stacks |= is_user;
    for (uint32_t index = batch->first_of_record; index < batch->count; index++) {
        batch->rows[index].chain_length++;
        batch->rows[index].has_user_stack |= is_user;
    }
}

static void expand_row(void *context, uint32_t index, struct pav_value *values)
{
    struct batch *batch = context;
    const struct row *row = &batch->rows[index];
    for (uint32_t field = 0; field < row->kind->event->n_fields; field++)
        values[field] = value_of(batch, row, field);
}

static const struct pav_frames *resolve_lost(struct pav_stack *stack)
{
    static const struct pav_frames lost = {.size = sizeof lost, .flags = PAV_FRAMES_LOST};
    return &lost;
}

static void release_lost(struct pav_stack *stack)
{
    g_free(stack);
}

static struct pav_stack *stack_of_row(void *context, uint32_t index)
{
    struct batch *batch = context;
    const struct row *row = &batch->rows[index];
    /* A stack has records of its own, so the buffer may fill up between an event and its stack. */
    if (batch->ftrace->threads.live && row->kind->event->stacks && batch->has_user_stacks &&
        !row->has_user_stack) {
        struct pav_stack lost = {sizeof lost, sizeof lost, resolve_lost, release_lost};
        return g_memdup2(&lost, sizeof lost);
    }
    if (!row->chain_length)
        return NULL;
    struct pav_capture capture = {.size = sizeof capture,
                                  .pid = row->pid,
                                  .chain =
                                      &g_array_index(batch->chains, uint64_t, row->chain_start),
                                  .chain_length = row->chain_length};
    struct pav_stack *whole = pav_symbolizer_stack(batch->ftrace->symbols, &capture);
    return whole ? trim_stack(whole) : NULL;
}

void batch_flush(struct batch *batch)
{
    if (!batch->count)
        return;
    struct ftrace *ftrace = batch->ftrace;
    struct pav_batch emitted = {
        .size = sizeof emitted,
        .n_rows = batch->count,
        .times = batch->times,
        .ids = batch->ids,
        .columns = (const struct pav_value *const *)batch->columns->pdata,
        .context = batch,
        .expand = expand_row,
        .stack = stack_of_row,
    };
    int32_t status = ftrace->self->host->emit(ftrace->self, &emitted);
    if (ftrace->status == PAV_OK)
        ftrace->status = status;
    batch->count = 0;
    batch->used = 0;
    g_array_set_size(batch->chains, 0);
    g_string_chunk_clear(batch->texts);
}
