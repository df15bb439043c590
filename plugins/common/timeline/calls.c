#include "calls.h"

#include "common/output/hash.h"

static guint node_hash(const void *key)
{
    const struct call *call = key;
    return (guint)hash_number(hash_number(call->path_hash, (uintptr_t)call->caller),
                              call->frame.address + call->frame.line);
}

static gboolean node_equal(const void *one, const void *other)
{
    const struct call *a = one, *b = other;
    return a->caller == b->caller && a->path_hash == b->path_hash &&
           a->stack_flags == b->stack_flags && a->frame.flags == b->frame.flags &&
           a->frame.address == b->frame.address && a->frame.line == b->frame.line &&
           g_strcmp0(a->frame.file, b->frame.file) == 0 &&
           g_strcmp0(a->frame.path, b->frame.path) == 0 &&
           g_strcmp0(a->frame.build_id, b->frame.build_id) == 0;
}

void calls_init(struct calls *calls)
{
    calls->nodes = g_hash_table_new(node_hash, node_equal);
}

void calls_clear(struct calls *calls)
{
    g_clear_pointer(&calls->nodes, g_hash_table_unref);
}

size_t calls_weight(const struct calls *calls)
{
    enum { OVERHEAD = 48 }; /* Of the allocator and the table. */
    return g_hash_table_size(calls->nodes) * (sizeof(struct call) + OVERHEAD);
}

static const char *keep_text(const char *text)
{
    return text ? g_ref_string_new_intern(text) : NULL;
}

static void drop_text(const char *text)
{
    if (text)
        g_ref_string_release((char *)text);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, text ? strlen(text) : 0);
}

static struct call describe(struct call *caller, const struct pav_frame *frame)
{
    struct call call = {.caller = caller};
    memcpy(&call.frame, frame, MIN(frame->size, sizeof call.frame));
    call.frame.size = sizeof call.frame;
    call.path_hash =
        hash_text(hash_text(caller ? caller->path_hash : 0, frame->module), frame->function);
    return call;
}

/* A new node has no reference yet. */
static struct call *find_node(struct calls *calls, const struct call *wanted)
{
    struct call *call = g_hash_table_lookup(calls->nodes, wanted);
    if (call)
        return call;
    call = g_memdup2(wanted, sizeof *wanted);
    call->frame.module = keep_text(wanted->frame.module);
    call->frame.function = keep_text(wanted->frame.function);
    call->frame.file = keep_text(wanted->frame.file);
    call->frame.path = keep_text(wanted->frame.path);
    call->frame.build_id = keep_text(wanted->frame.build_id);
    call->frame.definition_file = keep_text(wanted->frame.definition_file);
    call->frame.signature = keep_text(wanted->frame.signature);
    if (call->caller)
        call->caller->references++;
    g_hash_table_add(calls->nodes, call);
    return call;
}

/* A stack that is taken at a tracepoint starts in the code that took it. */
static uint64_t count_tracer_frames(const struct pav_frames *stack)
{
    enum { MOST = 6 };
    static const char *const names[] = {"bpf_trace_run*", "__bpf_trace_*", "__traceiter_*",
                                        "perf_trace_*", NULL};
    uint64_t count = MIN(stack->count, MOST);
    while (count > 0 && !(stack->frames[count - 1]->flags & PAV_FRAME_KERNEL &&
                          frame_is_among(stack->frames[count - 1], names)))
        count--;
    return count;
}

struct call *calls_add(struct calls *calls, const struct pav_frames *stack)
{
    if (!stack)
        return NULL;
    struct call *call = NULL;
    for (uint64_t i = stack->count, first = count_tracer_frames(stack); i > first; i--) {
        struct call wanted = describe(call, stack->frames[i - 1]);
        wanted.stack_flags = (uint16_t)stack->flags;
        call = find_node(calls, &wanted);
    }
    if (call)
        call->references++;
    return call;
}

void calls_drop(struct calls *calls, struct call *call)
{
    while (call && --call->references == 0) {
        struct call *caller = call->caller;
        g_hash_table_remove(calls->nodes, call);
        drop_text(call->frame.module);
        drop_text(call->frame.function);
        drop_text(call->frame.file);
        drop_text(call->frame.path);
        drop_text(call->frame.build_id);
        drop_text(call->frame.definition_file);
        drop_text(call->frame.signature);
        g_free(call);
        call = caller;
    }
}

struct pav_frames *call_frames(const struct call *call)
{
    uint64_t count = 0;
    for (const struct call *outer = call; outer; outer = outer->caller)
        count++;
    struct pav_frames *stack = g_malloc(sizeof *stack + count * sizeof(void *));
    const struct pav_frame **frames = (const struct pav_frame **)(stack + 1);
    *stack = (struct pav_frames){sizeof *stack, call ? call->stack_flags : 0, frames, count};
    for (; call; call = call->caller)
        *frames++ = &call->frame;
    return stack;
}

bool frame_is_among(const struct pav_frame *frame, const char *const *names)
{
    for (; frame->function && *names; names++) {
        size_t length = strcspn(*names, "*");
        /* The compiler's clones of a function have names such as io_schedule.part.0. */
        if (strncmp(frame->function, *names, length) == 0 &&
            ((*names)[length] || !frame->function[length] || frame->function[length] == '.'))
            return true;
    }
    return false;
}
