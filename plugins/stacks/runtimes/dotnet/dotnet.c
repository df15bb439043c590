/* The provider of frames for CoreCLR. Names come from the runtime's events, and unwinding rules
 * from its memory. */
#include "stacks/runtimes/dotnet/images.h"
#include "stacks/runtimes/dotnet/listener.h"

#ifdef __x86_64__
#define READS_UNWIND_TABLES true
#else
#define READS_UNWIND_TABLES false /* On aarch64, every method has a frame pointer. */
#endif

enum { MAX_COMPILED = 32768 };

/* A JIT-compiled method that has been unwound. */
struct compiled {
    struct dotnet_method method;
    struct unwind_table *table;
};

struct dotnet {
    const struct pav_process *process;
    struct listener *listener;
    struct images *images;
    GHashTable *compiled; /* By start. */
};

/* What is at an address. */
struct code {
    struct precompiled_image *image;
    struct unwind_table *table;
    struct dotnet_method method; /* Zero if it has no name. */
};

static void compiled_free(void *data)
{
    struct compiled *compiled = data;
    unwind_table_free(compiled->table);
    g_free(compiled);
}

static int32_t dotnet_attach(const struct pav_process *process, void **state)
{
    struct dotnet *dotnet = g_new(struct dotnet, 1);
    *dotnet =
        (struct dotnet){process, listener_start(process->pid), images_new(process),
                        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, compiled_free)};
    *state = dotnet;
    return PAV_OK;
}

static void dotnet_stop(void *state)
{
    listener_stop(((struct dotnet *)state)->listener);
}

static void dotnet_detach(void *state)
{
    struct dotnet *dotnet = state;
    listener_free(dotnet->listener);
    images_free(dotnet->images);
    g_hash_table_unref(dotnet->compiled);
    g_free(dotnet);
}

static struct unwind_table *table_of(struct dotnet *dotnet, const struct dotnet_method *method)
{
    struct compiled *compiled = g_hash_table_lookup(dotnet->compiled, &method->start);
    if (compiled && compiled->method.id == method->id && compiled->method.name == method->name &&
        !method->is_dynamic)
        return compiled->table;
    struct unwind_table *table = unwind_table_of_method(dotnet->process, method->start, method->id);
    if (!table)
        return NULL;
    if (g_hash_table_size(dotnet->compiled) == MAX_COMPILED)
        g_hash_table_remove_all(dotnet->compiled);
    compiled = g_new(struct compiled, 1);
    *compiled = (struct compiled){*method, table};
    g_hash_table_replace(dotnet->compiled, &compiled->method.start, compiled);
    return table;
}

static int64_t time_of(const struct pav_unwind *unwind)
{
    return unwind->capture->time ? unwind->capture->time : pav_now();
}

static struct code code_at(struct dotnet *dotnet, const struct pav_native_frame *frame,
                           int64_t time)
{
    bool is_interrupted = frame->flags & PAV_NATIVE_INTERRUPTED;
    uint64_t address = frame->pc - !is_interrupted;
    struct code code = {images_find(dotnet->images, address)};
    if (code.image && code.image->table && READS_UNWIND_TABLES) {
        /* Of a method that was first used after the rundown, only the start is known. */
        uint64_t start = unwind_table_find(code.image->table, address);
        code.table = start ? code.image->table : NULL;
        if (!start || listener_peek(dotnet->listener, address, time, &code.method))
            return code;
        if (listener_find(dotnet->listener, start, time, false, &code.method))
            return code;
    }
    if (!listener_find(dotnet->listener, address, time, is_interrupted, &code.method))
        code.method = (struct dotnet_method){0};
    else if (!code.image && READS_UNWIND_TABLES)
        code.table = table_of(dotnet, &code.method);
    return code;
}

static void add_name(struct pav_unwind *unwind, uint64_t index, const struct code *code)
{
    struct pav_frame frame = {
        .size = sizeof frame,
        .flags = PAV_FRAME_JIT,
        .address = unwind->frames[index]->pc,
        .module = code->image ? code->image->name : code->method.module,
        .function = code->method.name,
    };
    frame.module = frame.module ? frame.module : "[dotnet]";
    unwind->add_frame(unwind, index, &frame);
    unwind->fold(unwind, index, PAV_FOLD_REPLACED);
}

static bool is_managed(struct dotnet *dotnet, uint64_t address, int64_t time)
{
    struct dotnet_method method;
    return listener_peek(dotnet->listener, address, time, &method) ||
           images_peek(dotnet->images, address);
}

/* The stubs between a call and its method push one word at most. */
static int32_t step_over_stub(struct dotnet *dotnet, struct pav_unwind *unwind,
                              struct pav_caller *caller)
{
    const struct pav_native_frame *frame = unwind->frames[unwind->n_frames - 1];
    if (!READS_UNWIND_TABLES || !(frame->flags & PAV_NATIVE_INTERRUPTED) ||
        listener_problem(dotnet->listener))
        return PAV_NO;
    for (uint64_t pc, slot = frame->sp; slot - frame->sp <= sizeof pc; slot += sizeof pc) {
        if (unwind->read_stack(unwind, slot, &pc) == PAV_OK &&
            is_managed(dotnet, pc - 1, time_of(unwind))) {
            *caller = (struct pav_caller){sizeof *caller, 0, pc, slot + sizeof pc, frame->fp};
            unwind->fold(unwind, unwind->n_frames - 1, PAV_FOLD_PLUMBING);
            return PAV_OK;
        }
    }
    return PAV_NO;
}

static int32_t dotnet_step(void *state, struct pav_unwind *unwind, struct pav_caller *caller)
{
    uint64_t index = unwind->n_frames - 1;
    struct code code = code_at(state, unwind->frames[index], time_of(unwind));
    if (!code.table && !code.method.name)
        return step_over_stub(state, unwind, caller);
    /* An unnamed frame that is left to the library may yet be named by a perf map. */
    if (!code.method.name && listener_problem(((struct dotnet *)state)->listener))
        return PAV_NO;
    int32_t status = code.table ? unwind_table_step(code.table, unwind, caller) : PAV_NO;
    if (status != PAV_NO && code.method.name)
        add_name(unwind, index, &code);
    if (status == PAV_NO && READS_UNWIND_TABLES)
        unwind->note(unwind, "short .NET methods may be missing: pavcore could not read the "
                             "process's memory, for want of root or as it had exited");
    return status;
}

static void name_unstepped(struct dotnet *dotnet, struct pav_unwind *unwind, uint64_t index)
{
    const struct pav_native_frame *frame = unwind->frames[index];
    struct code code = code_at(dotnet, frame, time_of(unwind));
    const char *problem = listener_problem(dotnet->listener);
    if (code.method.name)
        add_name(unwind, index, &code);
    else if (!frame->function)
        unwind->note(unwind, problem ? problem : "the .NET runtime has given no name to some code");
}

static void dotnet_name_frames(void *state, struct pav_unwind *unwind)
{
    bool calls_managed = false;
    for (uint64_t i = 0; i < unwind->n_frames; i++) {
        uint32_t flags = unwind->frames[i]->flags;
        if (flags & PAV_NATIVE_GENERATED && !(flags & PAV_NATIVE_STEPPED))
            name_unstepped(state, unwind, i);
        /* The runtime's frames that lead into managed code are machinery. */
        if (!(flags & PAV_NATIVE_IN_RUNTIME))
            calls_managed = flags & PAV_NATIVE_GENERATED;
        else if (calls_managed)
            unwind->fold(unwind, i, PAV_FOLD_PLUMBING);
    }
}

const struct pav_runtime dotnet_runtime = {
    .size = sizeof dotnet_runtime,
    .abi_version = PAV_ABI_VERSION,
    .name = "dotnet",
    .marker = "coreclr_initialize",
    .attach = dotnet_attach,
    .detach = dotnet_detach,
    .step = dotnet_step,
    .name_frames = dotnet_name_frames,
    .stop = dotnet_stop,
};
