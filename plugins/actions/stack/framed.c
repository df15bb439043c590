/* A source for the tests. It emits `call` with n from 0 to 99, a millisecond apart. Call 98 has a
 * rare stack, call 99 has lost its stack, and the rest have a common one. */
#include <pavcore/helpers.h>

#define FRAME(...) (&(const struct pav_frame){.size = sizeof(struct pav_frame), __VA_ARGS__})

static const struct pav_frame *const frames[] = {
    FRAME(.module = "app", .function = "rare\033", .file = "a.h", .line = 3,
          .flags = PAV_FRAME_INLINED),
    FRAME(.module = "app", .function = "walk", .file = "a.c", .line = 41),
    FRAME(.module = "app", .function = "walk", .file = "a.c", .line = 41),
    FRAME(.module = "libc.so.6", .address = 0x27249),
};

static const struct pav_frames *resolve_common(struct pav_stack *stack)
{
    static const struct pav_frames common = {sizeof common, 0, frames + 2, 2, NULL};
    return &common;
}

static const struct pav_frames *resolve_rare(struct pav_stack *stack)
{
    static const struct pav_frames rare = {sizeof rare, PAV_FRAMES_TRUNCATED, frames, 3, "a note"};
    return &rare;
}

static void release_nothing(struct pav_stack *stack)
{
}

static int32_t framed_create(struct pav_instance *self)
{
    static const struct pav_field fields[] = {PAV_FIELD(.name = "n", .kind = PAV_INT), {0}};
    const struct pav_declaration call = {.size = sizeof call, .name = "call", .fields = fields};
    self->state = (void *)self->host->declare(self, &call);
    return PAV_OK;
}

static int32_t framed_run(struct pav_instance *self)
{
    static struct pav_stack common = {sizeof common, 0, resolve_common, release_nothing};
    static struct pav_stack rare = {sizeof rare, 0, resolve_rare, release_nothing};
    struct pav_writer *writer = pav_writer_new(self);
    for (int n = 0; n < 100; n++) {
        struct pav_value value = pav_int(n);
        struct pav_stack *stack = n < 98 ? &common : n == 98 ? &rare : pav_stack_of_row(self, NULL);
        pav_writer_add(writer, self->state, self->run->origin + n * PAV_MILLISECOND, &value, stack);
    }
    pav_writer_flush(writer);
    pav_writer_free(writer);
    return PAV_OK;
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .name = "framed",
        .summary = "Emits events with known stacks",
        .create = framed_create,
        .run = framed_run,
    };
    return &plugin;
}
