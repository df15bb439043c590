#include "kernel.h"

#include <bpf/bpf.h>
#include <pavcore/helpers.h>
#include <sys/mman.h>

#include "common/bpf/loader.h"
#include "common/bpf/target-set.h"

extern const struct ebpf_image gates_bpf, walkers_bpf;

static const struct entry {
    enum bpf_prog_type type;
    const char *calls, *program;
} entries[] = {
#define ENTRY(name, type) {BPF_PROG_TYPE_##type, #name "_calls", "walk_" #name},
    WALK_EACH_ENTRY(ENTRY)
#undef ENTRY
};

struct kernel_walkers {
    walk_receiver receive;
    void *context;
    struct bpf_object *gates;
    GHashTable *links;       /* By the name of their program. */
    unsigned wanted, loaded; /* A bit for each entry. */
    GPtrArray *objects;      /* A probe that comes late may need one more. They share their maps. */
    struct ring_buffer *ring;
    struct walk_losses *losses;
    int processes_fd;
};

static void destroy_link(void *link)
{
    bpf_link__destroy(link);
}

struct kernel_walkers *kernel_walkers_new(const struct target_set *target, walk_receiver receive,
                                          void *context, GError **error)
{
    struct kernel_walkers *kernel = g_new(struct kernel_walkers, 1);
    *kernel = (struct kernel_walkers){
        receive, context, ebpf_open(&gates_bpf, error),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destroy_link),
        .objects = g_ptr_array_new_with_free_func((GDestroyNotify)bpf_object__close)};
    if (kernel->gates && target_set_share(target, kernel->gates, error) &&
        ebpf_load(kernel->gates, error))
        return kernel;
    kernel_walkers_free(kernel);
    return NULL;
}

void kernel_walkers_free(struct kernel_walkers *kernel)
{
    if (!kernel)
        return;
    g_hash_table_unref(kernel->links);
    ring_buffer__free(kernel->ring);
    if (kernel->losses)
        munmap(kernel->losses, sizeof *kernel->losses);
    g_ptr_array_unref(kernel->objects);
    bpf_object__close(kernel->gates);
    g_free(kernel);
}

int kernel_walkers_calls_fd(struct kernel_walkers *kernel, enum bpf_prog_type type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        if (entries[i].type == type) {
            kernel->wanted |= 1U << i;
            return bpf_object__find_map_fd_by_name(kernel->gates, entries[i].calls);
        }
    }
    return -1;
}

int kernel_walkers_filter_fd(struct kernel_walkers *kernel, bool is_rationed)
{
    const char *name = is_rationed ? "walk_rationed" : "walk_filter";
    return bpf_program__fd(bpf_object__find_program_by_name(kernel->gates, name));
}

/* Gives the object each map of the owner's whose name it has too. */
static bool share_maps(struct bpf_object *owner, struct bpf_object *object, GError **error)
{
    for (struct bpf_map *map = NULL; (map = bpf_object__next_map(owner, map));) {
        const char *name = bpf_map__name(map);
        if (!bpf_map__is_internal(map) && bpf_object__find_map_by_name(object, name) &&
            !ebpf_share_map(object, name, bpf_map__fd(map), error))
            return false;
    }
    return true;
}

bool kernel_walkers_share(struct kernel_walkers *kernel, struct bpf_object *object, GError **error)
{
    return share_maps(kernel->gates, object, error);
}

bool kernel_walkers_attach(struct kernel_walkers *kernel, const char *gate, GError **error)
{
    if (g_hash_table_contains(kernel->links, gate))
        return true;
    struct bpf_link *link =
        bpf_program__attach(bpf_object__find_program_by_name(kernel->gates, gate));
    if (!link)
        return ebpf_fail(error, "attach a walker to its tracepoint");
    g_hash_table_insert(kernel->links, (char *)gate, link);
    return true;
}

/* ---- Loading --------------------------------------------------------------------------------- */

static int take_record(void *context, void *record, size_t size)
{
    struct kernel_walkers *kernel = context;
    kernel->receive(kernel->context, record, size);
    return 0;
}

static bool open_maps(struct kernel_walkers *kernel, struct bpf_object *object, GError **error)
{
    void *losses = mmap(NULL, sizeof *kernel->losses, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_object__find_map_fd_by_name(object, "losses"), 0);
    if (losses == MAP_FAILED)
        return ebpf_fail(error, "map the walkers' losses");
    kernel->losses = losses;
    kernel->processes_fd = bpf_object__find_map_fd_by_name(object, "processes");
    kernel->ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "ring"), take_record,
                                    kernel, NULL);
    return kernel->ring || ebpf_fail(error, "map the walkers' ring");
}

static bool open_gate(struct kernel_walkers *kernel, struct bpf_object *object,
                      const struct entry *entry, GError **error)
{
    uint32_t first = 0;
    int program = bpf_program__fd(bpf_object__find_program_by_name(object, entry->program));
    int calls = bpf_object__find_map_fd_by_name(kernel->gates, entry->calls);
    return bpf_map_update_elem(calls, &first, &program, BPF_ANY) == 0 ||
           ebpf_fail(error, "put a walker in place");
}

bool kernel_walkers_load(struct kernel_walkers *kernel, GError **error)
{
    unsigned missing = kernel->wanted & ~kernel->loaded;
    if (!missing)
        return true;
    kernel->loaded |= missing;
    struct bpf_object *object = ebpf_open(&walkers_bpf, error);
    if (!object)
        return false;
    g_ptr_array_add(kernel->objects, object);
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        ebpf_choose(object, entries[i].program, missing & 1U << i);
    bool is_first = kernel->objects->len == 1;
    bool works = share_maps(is_first ? kernel->gates : kernel->objects->pdata[0], object, error) &&
                 ebpf_load(object, error) && (!is_first || open_maps(kernel, object, error));
    for (size_t i = 0; i < G_N_ELEMENTS(entries) && works; i++)
        works = !(missing & 1U << i) || open_gate(kernel, object, &entries[i], error);
    return works;
}

/* ---- Running --------------------------------------------------------------------------------- */

bool kernel_walkers_set(struct kernel_walkers *kernel, int32_t pid,
                        const struct walk_settings *settings, GError **error)
{
    if (!kernel->ring)
        return true;
    if (!settings) {
        bpf_map_delete_elem(kernel->processes_fd, &pid);
        return true;
    }
    /* Only after the first update is every sample sure to be walked. */
    struct walk_process process = {INT64_MAX, *settings};
    bpf_map_update_elem(kernel->processes_fd, &pid, &process, BPF_NOEXIST);
    process.since = pav_now();
    return bpf_map_update_elem(kernel->processes_fd, &pid, &process, BPF_ANY) == 0 ||
           ebpf_fail(error, "tell the walkers of a process");
}

struct walk_losses kernel_walkers_drain(struct kernel_walkers *kernel)
{
    if (!kernel->ring)
        return (struct walk_losses){0};
    ring_buffer__consume(kernel->ring);
    int64_t first = __atomic_exchange_n(&kernel->losses->first, 0, __ATOMIC_SEQ_CST);
    int64_t latest = __atomic_load_n(&kernel->losses->latest, __ATOMIC_SEQ_CST);
    return (struct walk_losses){first, first ? MAX(first, latest) : 0};
}
