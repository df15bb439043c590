/* The provider of Node's JavaScript frames. The perf source reads them; this tells it how, and
 * names the native frames that run them. */
#include <glib.h>

#include "common/walkers/provider.h"
#include "layout.h"

#define INTERPRETER "Builtins_InterpreterEntryTrampoline"

static const char *const plumbing[] = {
    "Builtins_",
    "v8::Function::Call",
    "v8::Function::NewInstance",
    "v8::Object::CallAsFunction",
    "v8::internal::Execution::",
    "v8::internal::(anonymous namespace)::Invoke",
    "v8::internal::(anonymous namespace)::HandleApiCall",
    "v8::internal::Builtin_HandleApi",
    "v8::internal::FunctionCallbackArguments::",
    NULL,
};

static const struct language javascript = {WALK_V8, "JavaScript", "[js]", "(anonymous)", plumbing};

static int32_t attach(const struct pav_process *process, void **state)
{
    return interpreter_attach(process, v8_find_layout, state);
}

/* Callees that leave the frame pointer alone have the same, so it is the last that has it. Returns
 * n_frames if none has. */
static uint64_t find_owner(const struct pav_unwind *unwind, uint64_t index, uint64_t fp)
{
    while (index < unwind->n_frames && unwind->frames[index]->fp != fp)
        index++;
    while (index + 1 < unwind->n_frames && unwind->frames[index + 1]->fp == fp)
        index++;
    return index;
}

/* Marks the native frames that get a name. */
static void add_frames(struct pav_unwind *unwind, const struct named_stack *stack, bool *is_named)
{
    uint64_t count = unwind->n_frames, from = 0;
    bool is_cut = count && unwind->flags & PAV_FRAMES_TRUNCATED;
    for (uint32_t i = 0; i < stack->n_frames; i++) {
        const struct named_frame *frame = &stack->frames[i];
        uint64_t owner = find_owner(unwind, from, frame->anchor);
        /* A frame that unwinding passed by is left over from an earlier call. */
        if (owner == count && !(is_cut && frame->anchor > unwind->frames[count - 1]->sp))
            continue;
        if (!frame->is_plumbing)
            language_add_frame(unwind, &javascript, owner, frame);
        /* Code that was interrupted may be that of a callee, which has no frame yet. */
        uint32_t flags = owner < count ? unwind->frames[owner]->flags : 0;
        if (frame->is_opaque && flags & PAV_NATIVE_GENERATED && !(flags & PAV_NATIVE_INTERRUPTED))
            unwind->note(unwind, "inlined functions may be missing: V8 has not recorded them, or "
                                 "has discarded their code");
        is_named[owner] = true;
        from = owner;
    }
}

/* Below its frame pointer are a context and a function. References to those are odd. */
static bool may_be_javascript(struct pav_unwind *unwind, const struct pav_native_frame *frame)
{
    uint64_t context, function;
    return unwind->read_stack(unwind, frame->fp - sizeof context, &context) == PAV_OK &&
           unwind->read_stack(unwind, frame->fp - 2 * sizeof context, &function) == PAV_OK &&
           context % 8 == 1 && function % 8 == 1;
}

/* Generated code that no JavaScript function owns. WebAssembly stays as it is. */
static void explain_generated(struct pav_unwind *unwind, uint64_t index)
{
    enum { SMALLEST_FRAME = 3 * sizeof(uint64_t) };
    static const struct pav_frame expression = {sizeof expression, PAV_FRAME_JIT, 0, "[js]",
                                                "(regular expression)"};
    const struct pav_native_frame *frame = unwind->frames[index];
    const char *caller = index + 1 < unwind->n_frames ? unwind->frames[index + 1]->function : NULL;
    bool is_stub = !may_be_javascript(unwind, frame);
    if (is_stub && caller && strstr(caller, "RegExp")) {
        unwind->add_frame(unwind, index, &expression);
        unwind->fold(unwind, index, PAV_FOLD_REPLACED);
    } else if (frame->flags & PAV_NATIVE_INTERRUPTED &&
               (frame->fp - frame->sp < SMALLEST_FRAME ||
                (is_stub && caller && !strstr(caller, "Wasm")))) {
        /* A function that has not yet put itself into a frame counts as its caller. */
        unwind->fold(unwind, index, PAV_FOLD_PLUMBING);
    }
}

static void name_frames(void *data, struct pav_unwind *unwind)
{
    const struct interpreter *state = data;
    const struct named_stack *stack = language_take_stack(unwind, &javascript, state->problem);
    if (!stack)
        return;
    g_autofree bool *is_named = g_new0(bool, unwind->n_frames + 1);
    add_frames(unwind, stack, is_named);
    for (uint64_t i = 0; i < unwind->n_frames; i++) {
        const struct pav_native_frame *frame = unwind->frames[i];
        if (i > 0 && !is_named[i] && g_strcmp0(frame->function, INTERPRETER) == 0 &&
            may_be_javascript(unwind, frame))
            language_note_missing(&javascript, unwind, "some could not be found on the stack");
        else if (language_has_plumbing(&javascript, frame) && (frame->function || stack->n_frames))
            unwind->fold(unwind, i, PAV_FOLD_PLUMBING);
        else if (frame->flags & PAV_NATIVE_GENERATED && is_named[i])
            unwind->fold(unwind, i, PAV_FOLD_REPLACED);
        else if (frame->flags & PAV_NATIVE_GENERATED && !frame->function)
            explain_generated(unwind, i);
    }
}

const struct pav_runtime v8_runtime = {
    .size = sizeof v8_runtime,
    .abi_version = PAV_ABI_VERSION,
    .name = "v8",
    .marker = V8_MARKER,
    .attach = attach,
    .detach = interpreter_detach,
    .capture_settings = interpreter_settings,
    .name_frames = name_frames,
};
