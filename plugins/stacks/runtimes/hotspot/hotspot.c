/* The provider of frames for HotSpot. All that changes from moment to moment is in the copy of the
 * stack, so the JVM is read mostly when naming, for the code and the methods that it refers to. */
#include "stacks/runtimes/hotspot/frames.h"

#include <pavcore/helpers.h>

#include <errno.h>

#ifdef __x86_64__
#define KNOWS_ARCHITECTURE true
#else
#define KNOWS_ARCHITECTURE false
#endif

struct hotspot {
    struct vm vm;
    struct vm_exports exports;
    enum { UNREAD, KNOWN, UNKNOWN } layout;
    struct code_cache cache;
    uint64_t unloads;     /* As of the latest capture, */
    int64_t next_reading; /* and until this time. */
};

static int32_t hotspot_attach(const struct pav_process *process, void **state)
{
    struct hotspot *jvm = g_new0(struct hotspot, 1);
    jvm->vm.process = process;
    vm_find_exports(process, &jvm->exports);
    code_cache_init(&jvm->cache, &jvm->vm);
    *state = jvm;
    return PAV_OK;
}

static void hotspot_detach(void *state)
{
    struct hotspot *jvm = state;
    code_cache_clear(&jvm->cache);
    g_free(jvm);
}

static bool learn_layout(struct hotspot *jvm)
{
    jvm->vm.error = 0;
    if (jvm->layout == UNREAD && KNOWS_ARCHITECTURE && vm_read_layout(&jvm->vm, &jvm->exports))
        jvm->layout = KNOWN;
    return jvm->layout == KNOWN;
}

/* Naming may come much later, and has to know whether classes have been unloaded meanwhile. */
static uint64_t hotspot_capture(void *state, const struct pav_capture *capture, void *data)
{
    struct hotspot *jvm = state;
    if (pav_now() >= jvm->next_reading) {
        bool is_known = learn_layout(jvm);
        jvm->unloads = is_known ? unloads_read(&jvm->cache.methods.unloads) : UNLOADS_UNKNOWN;
        jvm->next_reading = pav_now() + (is_known ? PAV_MILLISECOND : 100 * PAV_MILLISECOND);
    }
    memcpy(data, &jvm->unloads, sizeof jvm->unloads);
    return sizeof jvm->unloads;
}

/* NULL unless the process as a whole is out of reach. */
static const char *explain_error(int32_t error)
{
    if (error == -ESRCH)
        return "the JVM exited before its Java frames could be read; keep it running for a second "
               "longer";
    if (error == -EPERM)
        return "no Java names: pavcore may not read the JVM's memory; run it as root, or with "
               "CAP_SYS_PTRACE";
    return NULL;
}

/* Whether the frame is in the code cache. If that cannot be known, it gives a note. */
static bool is_java_code(struct hotspot *jvm, struct pav_unwind *unwind, uint64_t pc)
{
    /* A JVM that runs generated code has started, so its tables will get no better. */
    if (!learn_layout(jvm) && !explain_error(jvm->vm.error))
        jvm->layout = UNKNOWN;
    if (jvm->layout == KNOWN && code_cache_locate(&jvm->cache))
        return code_cache_contains(&jvm->cache, pc);
    if (jvm->layout == UNKNOWN)
        unwind->note(unwind, "no Java names: pavcore knows HotSpot 11 to 25 on x86-64; for others, "
                             "use -XX:+PreserveFramePointer and `jcmd PID Compiler.perfmap`");
    else if (explain_error(jvm->vm.error))
        unwind->note(unwind, explain_error(jvm->vm.error));
    return false;
}

static int32_t hotspot_step(void *state, struct pav_unwind *unwind, struct pav_caller *caller)
{
    struct hotspot *jvm = state;
    if (!is_java_code(jvm, unwind, unwind->frames[unwind->n_frames - 1]->pc))
        return PAV_NO;
    enum java_step result = java_frames_step(&jvm->cache, unwind, caller);
    if (result == JAVA_STEPPED)
        return PAV_OK;
    /* The library has a note of its own for a copy that is too short. */
    static const char *const notes[] = {
        [JAVA_UNREADABLE] =
            "the outer Java frames are missing: the JVM replaced a method before it was read",
        [JAVA_IN_HEAP] =
            "the outer frames of this virtual thread are in the Java heap, which is not read",
        [JAVA_UNSETTLED] = "the outer Java frames are missing: the thread was between two frames",
    };
    const char *cause = explain_error(jvm->vm.error);
    if (notes[result])
        unwind->note(unwind, cause ? cause : notes[result]);
    return PAV_ERROR;
}

static void hotspot_name_frames(void *state, struct pav_unwind *unwind)
{
    struct hotspot *jvm = state;
    bool calls_java = false;
    for (uint64_t i = 0; i < unwind->n_frames; i++) {
        const struct pav_native_frame *frame = unwind->frames[i];
        if (frame->flags & PAV_NATIVE_GENERATED && !frame->sp &&
            is_java_code(jvm, unwind, frame->pc))
            java_frames_name(&jvm->cache, unwind, i);
        /* The JVM's frames that lead into Java are machinery. Those that Java calls are work. */
        if (!(frame->flags & PAV_NATIVE_IN_RUNTIME))
            calls_java = frame->flags & PAV_NATIVE_STEPPED;
        else if (calls_java)
            unwind->fold(unwind, i, PAV_FOLD_PLUMBING);
    }
}

const struct pav_runtime hotspot_runtime = {
    .size = sizeof hotspot_runtime,
    .abi_version = PAV_ABI_VERSION,
    .name = "hotspot",
    .marker = "gHotSpotVMStructs",
    .attach = hotspot_attach,
    .detach = hotspot_detach,
    .capture = hotspot_capture,
    .step = hotspot_step,
    .name_frames = hotspot_name_frames,
};
