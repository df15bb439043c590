#include "capture.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "common/bpf/target-set.h"

static const uint32_t ONLY_KEY = 0;

struct capture {
    struct pav_instance *self;
    struct target_set *target;
    int ring_fd, state_fd;
    struct ring_buffer *ring;
    GPtrArray *objects, *links;
    GPtrArray *records; /* While draining. */
    uint64_t lost;
};

static int copy_record(void *context, void *record, size_t size)
{
    g_ptr_array_add(((struct capture *)context)->records, g_memdup2(record, size));
    return 0;
}

static void close_object(void *object)
{
    bpf_object__close(object);
}

static bool make_maps(struct capture *capture, const struct shared_state *state, GError **error)
{
    uint32_t size = MAX(1U << (g_bit_storage(pav_option_int(capture->self, "buffer-size")) - 1),
                        (uint32_t)getpagesize());
    capture->ring_fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "pavcore_records", 0, 0, size, NULL);
    if (capture->ring_fd >= 0)
        capture->state_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "pavcore_state", sizeof ONLY_KEY,
                                           sizeof *state, 1, NULL);
    return (capture->state_fd >= 0 &&
            bpf_map_update_elem(capture->state_fd, &ONLY_KEY, state, BPF_ANY) == 0 &&
            (capture->ring = ring_buffer__new(capture->ring_fd, copy_record, capture, NULL))) ||
           ebpf_fail(error, "make a BPF ring buffer");
}

static bool load(struct capture *capture, const struct ebpf_image *image, GError **error)
{
    struct bpf_object *object = ebpf_open(image, error);
    if (!object)
        return false;
    g_ptr_array_add(capture->objects, object);
    return target_set_share(capture->target, object, error) &&
           ebpf_share_map(object, "pavcore_records", capture->ring_fd, error) &&
           ebpf_share_map(object, "pavcore_state", capture->state_fd, error) &&
           ebpf_load(object, error) && ebpf_attach(object, capture->links, error);
}

/* An object's iterator `adopt` takes note of what the target had before it was watched. */
static bool adopt(struct capture *capture, GError **error)
{
    for (guint i = 0; i < capture->objects->len; i++) {
        struct bpf_program *program =
            bpf_object__find_program_by_name(capture->objects->pdata[i], "adopt");
        if (program && !ebpf_iterate(program, error))
            return false;
    }
    return true;
}

bool capture_follow(struct capture *capture, GError **error)
{
    if (!target_set_follow(capture->target, error))
        return false;
    g_autoptr(GArray) joined = target_set_take_joined(capture->target);
    return joined->len == 0 || adopt(capture, error);
}

struct capture *capture_start(struct pav_instance *self, const bool *wanted,
                              const struct shared_state *state, GError **error)
{
    struct capture *capture = g_new(struct capture, 1);
    *capture = (struct capture){
        .self = self,
        .target = target_set_new(self, error),
        .ring_fd = -1,
        .state_fd = -1,
        .objects = g_ptr_array_new_with_free_func(close_object),
        .links = ebpf_links_new(),
    };
    bool works = capture->target && make_maps(capture, state, error);
    for (size_t kind = 0; kind < N_RECORD_KINDS && works; kind++)
        works = !wanted[kind] || load(capture, event_types[kind].image, error);
    if (works && (self->run->target == PAV_TARGET_MACHINE ? adopt : capture_follow)(capture, error))
        return capture;
    capture_free(capture);
    return NULL;
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    g_ptr_array_unref(capture->links);
    g_ptr_array_unref(capture->objects);
    ring_buffer__free(capture->ring);
    if (capture->ring_fd >= 0)
        close(capture->ring_fd);
    if (capture->state_fd >= 0)
        close(capture->state_fd);
    target_set_free(capture->target);
    g_free(capture);
}

/* The ring's own descriptor would be readable whenever it holds anything, and libbpf's epoll is so
 * only after a program has asked for a wake-up. */
bool capture_wait(struct capture *capture, int timeout_ms)
{
    struct pollfd wakers[] = {{capture->self->run->stop_fd, POLLIN},
                              {target_set_bell(capture->target, false), POLLIN},
                              {ring_buffer__epoll_fd(capture->ring), POLLIN}};
    return poll(wakers, G_N_ELEMENTS(wakers), timeout_ms) <= 0 || !wakers[0].revents;
}

void capture_stop(struct capture *capture)
{
    g_ptr_array_set_size(capture->links, 0);
}

uint64_t capture_drain(struct capture *capture, GPtrArray *records)
{
    capture->records = records;
    ring_buffer__consume(capture->ring);
    struct shared_state state = {0};
    bpf_map_lookup_elem(capture->state_fd, &ONLY_KEY, &state);
    for (guint i = 0; i < capture->objects->len; i++)
        state.lost += ebpf_count_skipped(capture->objects->pdata[i]);
    uint64_t news = state.lost > capture->lost ? state.lost - capture->lost : 0;
    capture->lost += news;
    return news;
}
