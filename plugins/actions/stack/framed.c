/* A source for the tests. It emits `call` with n from 0 to 99, a millisecond apart. Call 98 has a
 * rare stack, call 99 has lost its stack, and the rest have a common one. Then come two of `open`,
 * whose fields have notations. */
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

struct events {
    const struct pav_event *call, *open;
};

static int32_t framed_create(struct pav_instance *self)
{
    static const struct pav_constant errors[] = {{"-ENOENT", -2}, {0}};
    static const struct pav_notation error = {sizeof error, PAV_NOTATION_ENUM, errors};
    static const struct pav_notation address = {sizeof address, PAV_NOTATION_IP};
    static const struct pav_field of_call[] = {PAV_FIELD(.name = "n", .kind = PAV_INT), {0}};
    static const struct pav_field of_open[] = {
        PAV_FIELD(.name = "ret", .kind = PAV_INT, .notation = &error),
        PAV_FIELD(.name = "peer", .kind = PAV_BYTES, .notation = &address),
        {0},
    };
    const struct pav_declaration call = {.size = sizeof call, .name = "call", .fields = of_call};
    const struct pav_declaration open = {.size = sizeof open, .name = "open", .fields = of_open};
    struct events *events = self->state;
    events->call = self->host->declare(self, &call);
    events->open = self->host->declare(self, &open);
    return PAV_OK;
}

static int32_t framed_run(struct pav_instance *self)
{
    static struct pav_stack common = {sizeof common, 0, resolve_common, release_nothing};
    static struct pav_stack rare = {sizeof rare, 0, resolve_rare, release_nothing};
    const struct events *events = self->state;
    struct pav_writer *writer = pav_writer_new(self);
    for (int n = 0; n < 100; n++) {
        struct pav_value value = pav_int(n);
        struct pav_stack *stack = n < 98 ? &common : n == 98 ? &rare : pav_stack_of_row(self, NULL);
        pav_writer_add(writer, events->call, self->run->origin + n * PAV_MILLISECOND, &value,
                       stack);
    }
    for (int ret = -2; ret <= 3; ret += 5) {
        struct pav_value values[] = {pav_int(ret), {PAV_BYTES, 4, {.text = "\177\0\0\1"}}};
        pav_writer_add(writer, events->open, self->run->origin + 99 * PAV_MILLISECOND, values,
                       NULL);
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
        .state_size = sizeof(struct events),
        .create = framed_create,
        .run = framed_run,
    };
    return &plugin;
}
