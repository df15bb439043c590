#include "emitter.h"

#include "common/io/event.h"

enum { MAX_TIED_CALLS = 65536 };

struct emitter {
    struct pav_instance *self;
    const struct decoder *decoder;
    struct io_tracker *tracker;
    struct pav_writer *writer;
    GHashTable *events_by_name;
    const struct pav_event *events[MAX_FUNCTIONS];
    int32_t only_pid; /* 0 for all. */

    struct io_call previous;
    GHashTable *tied; /* The calls that started when `previous` did, once there are two. */
    uint64_t *duplicates;
    uint64_t *forgotten;
};

static guint hash_call(const void *key)
{
    const struct io_call *call = key;
    return ((call->host * 31U + call->tid) * 31U + call->function) * 31U + (guint)call->handle;
}

static gboolean same_call(const void *left, const void *right)
{
    const struct io_call *a = left, *b = right;
    return a->host == b->host && a->pid == b->pid && a->tid == b->tid &&
           a->function == b->function && a->handle == b->handle && a->operation == b->operation;
}

/* A forked child that exits at once writes its parent's pending records a second time. */
static bool is_duplicate(struct emitter *emitter, const struct io_call *call)
{
    guint n_tied = g_hash_table_size(emitter->tied);
    if (call->start != emitter->previous.start || n_tied == MAX_TIED_CALLS) {
        if (n_tied > 0)
            g_hash_table_remove_all(emitter->tied);
        emitter->previous = *call;
        return false;
    }
    if (n_tied == 0)
        g_hash_table_add(emitter->tied, g_memdup2(&emitter->previous, sizeof *call));
    return !g_hash_table_add(emitter->tied, g_memdup2(call, sizeof *call));
}

const struct pav_event *emitter_declare(struct emitter *emitter, const char *function)
{
    const struct pav_event *event = g_hash_table_lookup(emitter->events_by_name, function);
    if (!event && (event = io_event_declare(emitter->self, function)))
        g_hash_table_insert(emitter->events_by_name, g_strdup(function), (void *)event);
    return event;
}

int32_t emitter_add(struct emitter *emitter, const struct packed_call *packed, int64_t time)
{
    const struct io_call *call = &packed->call;
    const struct decoder *decoder = emitter->decoder;
    if (is_duplicate(emitter, call)) {
        pav_count(emitter->duplicates, 1);
        return PAV_OK;
    }
    struct io_place place;
    io_tracker_apply(emitter->tracker, call, packed->name[0] ? packed->name : NULL, &place);
    if (decoder->kinds[call->function]->shape == SHAPE_START_UP ||
        (emitter->only_pid && call->pid != emitter->only_pid))
        return PAV_OK;

    const struct pav_event **event = &emitter->events[call->function];
    if (!*event && !(*event = emitter_declare(emitter, decoder->functions.texts[call->function])))
        return PAV_ERROR;
    if (!(*event)->rows)
        return PAV_OK;
    struct io_row row = {*event, time, call, &place, decoder->hosts.texts[call->host]};
    return io_event_write(emitter->writer, &row);
}

int32_t emitter_flush(struct emitter *emitter)
{
    pav_count(emitter->forgotten, io_tracker_forgotten(emitter->tracker) - *emitter->forgotten);
    return pav_writer_flush(emitter->writer);
}

int32_t emitter_lose(struct emitter *emitter, int64_t time, uint64_t calls)
{
    int32_t status = emitter_flush(emitter);
    io_tracker_note_gap(emitter->tracker);
    emitter->self->host->lose(emitter->self, time, calls);
    return status;
}

struct emitter *emitter_new(struct pav_instance *self, const struct decoder *decoder)
{
    struct emitter *emitter = g_new0(struct emitter, 1);
    emitter->self = self;
    emitter->decoder = decoder;
    emitter->tracker = io_tracker_new();
    emitter->writer = pav_writer_new(self);
    emitter->events_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    emitter->tied = g_hash_table_new_full(hash_call, same_call, g_free, NULL);
    emitter->duplicates = self->host->counter(self, "omitted-duplicates");
    emitter->forgotten = self->host->counter(self, "forgotten-processes");
    if (self->run->target == PAV_TARGET_PROCESS && self->host->file(self, 0))
        emitter->only_pid = self->run->pid;
    return emitter;
}

void emitter_free(struct emitter *emitter)
{
    if (!emitter)
        return;
    io_tracker_free(emitter->tracker);
    pav_writer_free(emitter->writer);
    g_hash_table_unref(emitter->events_by_name);
    g_hash_table_unref(emitter->tied);
    g_free(emitter);
}
