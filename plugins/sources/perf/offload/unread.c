/* Completes the records that lack some of the target's memory, since a page was not present.
 *
 * The exit of a system call reads it again, and sends the result as a patch. If the call is still
 * open, pavcore reads the memory itself. */
#include <bpf/bpf.h>

#include "../pointees.h"
#include "common/bpf/loader.h"
#include "sites.h"

/* A patch that no row has asked for by then is of one that was filtered out. */
#define PATCH_LIFE (2 * PAV_SECOND)
/* From the start of the call, so that the waits for several execs do not add up. */
#define EXEC_PATIENCE (250 * PAV_MILLISECOND)

struct patch {
    int64_t call[2]; /* The host's id of its thread, and when it began. */
    int64_t received;
    GBytes *record;
};

struct unread {
    struct offload *offload;
    struct ring_buffer *ring;
    GHashTable *patches;
};

static guint hash_patch(const void *patch)
{
    return g_int64_hash(&((const struct patch *)patch)->call[1]);
}

static gboolean are_of_same_call(const void *left, const void *right)
{
    return memcmp(left, right, sizeof((struct patch){0}.call)) == 0;
}

static void free_patch(void *patch)
{
    g_bytes_unref(((struct patch *)patch)->record);
    g_free(patch);
}

static struct patch patch_for(const struct offload *offload, const uint8_t *record)
{
    struct header header;
    memcpy(&header, record, sizeof header);
    const struct site *site = offload->sites->pdata[header.site];
    return (struct patch){{header.host_tid, (int64_t)load_u64(record + site->fixed_size - WORD)}};
}

static int receive(void *context, void *record, size_t size)
{
    struct unread *unread = context;
    struct patch patch = patch_for(unread->offload, record);
    patch.received = pav_now();
    patch.record = g_bytes_new(record, size);
    g_hash_table_add(unread->patches, g_memdup2(&patch, sizeof patch));
    return 0;
}

struct unread *unread_new(struct offload *offload, GError **error)
{
    struct unread *unread = g_new(struct unread, 1);
    *unread = (struct unread){offload, ring_buffer__new(offload->patch_map, receive, unread, NULL)};
    if (!unread->ring) {
        ebpf_fail(error, "map a BPF ring");
        g_free(unread);
        return NULL;
    }
    unread->patches = g_hash_table_new_full(hash_patch, are_of_same_call, free_patch, NULL);
    return unread;
}

void unread_free(struct unread *unread)
{
    if (!unread)
        return;
    ring_buffer__free(unread->ring);
    g_hash_table_unref(unread->patches);
    g_free(unread);
}

static gboolean is_stale(void *patch, void *unused, void *stream)
{
    return ((struct stream *)stream)->now - ((struct patch *)patch)->received > PATCH_LIFE;
}

void unread_update(struct unread *unread)
{
    if (!unread)
        return;
    g_hash_table_foreach_remove(unread->patches, is_stale, unread->offload->plan->stream);
    ring_buffer__consume(unread->ring);
}

static GBytes *find_patch(struct unread *unread, const uint8_t *record)
{
    struct patch wanted = patch_for(unread->offload, record);
    ring_buffer__consume(unread->ring);
    const struct patch *patch = g_hash_table_lookup(unread->patches, &wanted);
    return patch ? g_bytes_ref(patch->record) : NULL;
}

static GBytes *read_now(const struct site *site, int32_t tid, const uint8_t *record)
{
    uint8_t *copy = g_malloc(site->capacity);
    memcpy(copy, record, site->fixed_size);
    size_t size = site->fixed_size;
    copy[offsetof(struct header, is_incomplete)] =
        !pointees_read(site->tracepoint, site->event, tid, copy, &size, site->capacity);
    return g_bytes_new_take(copy, size);
}

static bool is_still_open(const struct offload *offload, const uint8_t *record)
{
    uint8_t open[MAX_UNREAD_SIZE];
    struct patch call = patch_for(offload, record);
    if (bpf_map_lookup_elem(offload->unread_map, &(uint32_t){call.call[0]}, open) != 0)
        return false;
    struct patch other = patch_for(offload, open);
    return are_of_same_call(&call, &other);
}

/* Midway through an exec, the memory is already the next program's. */
static void wait_for_exec(const struct offload *offload, const uint8_t *record)
{
    int64_t deadline = MIN(patch_for(offload, record).call[1], pav_now()) + EXEC_PATIENCE;
    while (is_still_open(offload, record) && pav_now() < deadline)
        g_usleep(G_TIME_SPAN_MILLISECOND / 10);
}

static GBytes *complete_call(struct offload *offload, const struct site *site, int32_t tid,
                             const uint8_t *record)
{
    if (g_str_has_prefix(site->event->name, SYSCALL_ENTRY_PREFIX "execve"))
        wait_for_exec(offload, record);
    GBytes *patch = find_patch(offload->unread, record);
    if (patch)
        return patch;
    g_autoptr(GBytes) read = read_now(site, tid, record);
    return is_still_open(offload, record) ? g_steal_pointer(&read)
                                          : find_patch(offload->unread, record);
}

GBytes *unread_complete(struct offload *offload, const struct site *site, int32_t tid,
                        const uint8_t *record)
{
    struct pav_instance *self = offload->plan->self;
    GBytes *whole = site->kind == SITE_ENTRY ? complete_call(offload, site, tid, record) : NULL;
    const uint8_t *best = whole ? g_bytes_get_data(whole, NULL) : record;
    if (best[offsetof(struct header, is_incomplete)])
        pav_count(self->host->counter(self, "unread-arguments"), 1);
    return whole;
}

void unread_report(const struct offload *offload)
{
    struct pav_instance *self = offload->plan->self;
    uint64_t count = *self->host->counter(self, "unread-arguments");
    if (count > 0)
        pav_log(self, PAV_LOG_NOTE,
                "in %" G_GUINT64_FORMAT " event%s, a pointer led to memory that could not be read, "
                "so what it points to is absent",
                count, count == 1 ? "" : "s");
}
