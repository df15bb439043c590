#include "layer.h"

#include <errno.h>
#include <unistd.h>

#include "attr.h"

static void close_anchor(gpointer fd)
{
    close(GPOINTER_TO_INT(fd));
}

struct layer *layer_new(struct plan *plan, const GArray *cpus, const struct probe *probe)
{
    struct layer *layer = g_new(struct layer, 1);
    *layer = (struct layer){
        .plan = plan,
        .cpus = cpus,
        .probe = probe,
        .attachments = g_ptr_array_new_with_free_func((GDestroyNotify)attachment_close),
        .finished = g_ptr_array_new_with_free_func((GDestroyNotify)attachment_close),
        .attached_at = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .anchors = g_hash_table_new_full(NULL, NULL, NULL, close_anchor),
        .program_holders = {-1, -1},
    };
    return layer;
}

static void detach_program(struct layer *layer)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layer->program_holders); i++) {
        if (layer->program_holders[i] >= 0)
            close(layer->program_holders[i]);
        layer->program_holders[i] = -1;
    }
}

void layer_free(struct layer *layer)
{
    detach_program(layer);
    g_hash_table_unref(layer->anchors);
    g_hash_table_unref(layer->attached_at);
    g_ptr_array_unref(layer->attachments);
    g_ptr_array_unref(layer->finished);
    g_free(layer);
}

bool layer_attach(struct layer *layer, int32_t tid, bool on_exec, uint32_t number, GError **error)
{
    if (!attachment_is_needed(layer->plan, layer->probe, tid))
        return true;
    struct attachment *attachment =
        attachment_open(layer->plan, layer->probe, layer->cpus, tid, on_exec, number, error);
    if (!attachment)
        return false;
    g_ptr_array_add(layer->attachments, attachment);
    int64_t now = pav_now();
    if (layer->is_late)
        g_hash_table_insert(layer->attached_at, GINT_TO_POINTER(tid), g_memdup2(&now, sizeof now));
    return attachment_add_programs(attachment, layer->program_holders, error);
}

bool layer_missed_child(const struct layer *layer, int32_t parent, int32_t child, int64_t time)
{
    const int64_t *attached_at = g_hash_table_lookup(layer->attached_at, GINT_TO_POINTER(parent));
    return attached_at && time - FORK_TIME < *attached_at &&
           !g_hash_table_contains(layer->attached_at, GINT_TO_POINTER(child));
}

bool layer_anchor(struct layer *layer, int32_t tid)
{
    if (!layer->probe || layer->is_disarmed)
        return true;
    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, layer->probe->tracepoint->id);
    int fd = attr_open(&attr, tid, -1, -1);
    if (fd < 0)
        return errno == ESRCH;
    g_hash_table_insert(layer->anchors, GINT_TO_POINTER(tid), GINT_TO_POINTER(fd));
    return true;
}

void layer_forget_thread(struct layer *layer, int32_t tid)
{
    g_hash_table_remove(layer->anchors, GINT_TO_POINTER(tid));
    g_hash_table_remove(layer->attached_at, GINT_TO_POINTER(tid));
}

void layer_stop(struct layer *layer, uint64_t dropped[N_RING_KINDS])
{
    for (guint i = 0; i < layer->attachments->len; i++)
        attachment_stop(layer->attachments->pdata[i], dropped);
}

void layer_disarm(struct layer *layer, uint64_t dropped[N_RING_KINDS])
{
    layer->is_disarmed = true;
    layer_stop(layer, dropped);
    g_hash_table_remove_all(layer->anchors);
    g_hash_table_remove_all(layer->attached_at);
    for (guint i = 0; i < layer->attachments->len; i++)
        attachment_release(layer->attachments->pdata[i]);
    for (guint i = 0; i < layer->finished->len; i++)
        attachment_release(layer->finished->pdata[i]);
    detach_program(layer);
}

bool layer_sweep(struct layer *layer, uint64_t dropped[N_RING_KINDS])
{
    g_ptr_array_set_size(layer->finished, 0);
    for (guint i = layer->attachments->len; i-- > 0;) {
        if (layer->is_disarmed || attachment_is_finished(layer->attachments->pdata[i])) {
            struct attachment *gone = g_ptr_array_steal_index_fast(layer->attachments, i);
            attachment_stop(gone, dropped);
            g_ptr_array_add(layer->finished, gone);
        }
    }
    return layer->is_disarmed && layer->finished->len == 0;
}
