/* A source with stacks: the event `backtrace`, which has the stack of the thread that emits it.
 *
 *     pavcore --plugin-dir build -r 'backtrace : stack'
 *
 * A real source would take the addresses, or registers and a copy of the stack, from its target.
 * It would also tell the symbolizer of each mmap, fork, exec and exit; see stacks.h. */
#include <pavcore/helpers.h>
#include <pavcore/stacks.h>

#include <execinfo.h>
#include <unistd.h>

#define MAX_DEPTH 64

struct source {
    const struct pav_event *event;
    struct pav_symbolizer *symbolizer;
};

static int32_t create(struct pav_instance *self)
{
    static const struct pav_field fields[] = {
        PAV_FIELD(.name = "depth", .kind = PAV_INT, .flags = PAV_FIELD_DEFAULT),
        {0},
    };
    struct pav_declaration event = {.size = sizeof event, .name = "backtrace", .fields = fields};
    struct source *source = self->state;
    source->symbolizer = pav_symbolizer_new(NULL, PAV_SYMBOLIZER_LIVE);
    source->event = self->host->declare(self, &event);
    return source->event ? PAV_OK : PAV_ERROR;
}

static int32_t emit_backtrace(struct pav_instance *self)
{
    const struct source *source = self->state;
    void *addresses[MAX_DEPTH];
    uint64_t chain[MAX_DEPTH];
    int depth = backtrace(addresses, MAX_DEPTH);
    for (int i = 0; i < depth; i++)
        chain[i] = (uintptr_t)addresses[i];

    /* This only copies the addresses. They are named if an action asks. */
    struct pav_capture capture = {
        .size = sizeof capture, .pid = getpid(), .chain = chain, .chain_length = (uint64_t)depth};
    struct pav_stack *stack = pav_symbolizer_stack(source->symbolizer, &capture);

    struct pav_value values[] = {pav_int(depth)};
    struct pav_writer *writer = pav_writer_new(self);
    pav_writer_add(writer, source->event, pav_now(), values, stack);
    pav_writer_flush(writer);
    pav_writer_free(writer);
    return PAV_OK;
}

/* By now, all of its stacks have been released. */
static void destroy(struct pav_instance *self)
{
    const struct source *source = self->state;
    pav_symbolizer_free(source->symbolizer);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {"backtrace", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .name = "backtrace",
        .summary = "The stack of its own thread",
        .offers = offers,
        .state_size = sizeof(struct source),
        .create = create,
        .run = emit_backtrace,
        .destroy = destroy,
    };
    return &plugin;
}
