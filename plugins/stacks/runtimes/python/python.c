/* The provider of CPython's frames. The perf source reads them; this tells it how, and puts them
 * among the native frames. */
#include <glib.h>

#include "common/walkers/provider.h"
#include "layout.h"

/* clang-format off */
static const char *const plumbing[] = {
    /* Running bytecode. */
    "_PyEval_", "PyEval_Eval", "PyEval_Call", "_TAIL_CALL_", "call_function", "do_call_core",
    "function_code_fastcall", "trace_call_function",
    /* Calling. */
    "PyObject_Call", "_PyObject_Call", "PyObject_Vectorcall", "_PyObject_Vectorcall",
    "_PyObject_FastCall", "_PyObject_MakeTpCall", "PyVectorcall_", "_PyVectorcall_", "_PyFunction_",
    "PyCFunction_Call", "cfunction_", "method_vectorcall", "_Py_VectorCall", "_Py_BuiltinCall",
    "_PyCallMethodDescriptor", "object_vacall", "type_call", "wrapperdescr_", "wrapper_call",
    /* Starting a program or a thread. */
    "Py_BytesMain", "Py_Main", "Py_RunMain", "pymain_", "PyRun_", "_PyRun_", "pyrun_", "run_mod",
    "run_eval_code_obj", "thread_run", "t_bootstrap", "pythread_wrapper", "context_run",
    NULL,
};
/* clang-format on */

static const struct language python = {WALK_PYTHON, "Python", "[python]", "<anonymous>", plumbing};

static int32_t attach(const struct pav_process *process, void **state)
{
    return interpreter_attach(process, python_find_layout, state);
}

/* ---- Interleaving ---------------------------------------------------------------------------- */

static bool is_evaluator(const struct pav_native_frame *frame)
{
    return frame->function && g_str_has_prefix(frame->function, "_PyEval_EvalFrameDefault");
}

/* Each of these two returns n_frames if there is none. */
static uint64_t find_evaluator(const struct pav_unwind *unwind, uint64_t index)
{
    while (index < unwind->n_frames && !is_evaluator(unwind->frames[index]))
        index++;
    return MIN(index, unwind->n_frames);
}

static uint64_t find_holder(const struct pav_unwind *unwind, uint64_t index, uint64_t address)
{
    while (index < unwind->n_frames &&
           !(address >= unwind->frames[index]->sp && address < unwind->frames[index]->caller_sp))
        index++;
    return index;
}

/* In 3.9 each frame has an evaluator, and nothing else ties the two. While the innermost evaluator
 * starts or ends, it has no frame. */
static uint64_t first_evaluator_in_use(const struct pav_unwind *unwind, uint32_t n_python_frames)
{
    uint64_t first = find_evaluator(unwind, 0), count = 0;
    for (uint64_t i = first; i < unwind->n_frames; i++)
        count += is_evaluator(unwind->frames[i]);
    return count == (uint64_t)n_python_frames + 1 ? find_evaluator(unwind, first + 1) : first;
}

struct span {
    uint64_t innermost, outermost; /* Of the native frames that run Python's. */
};

/* One evaluator runs the frames up to the next that has an anchor. Those whose evaluator is beyond
 * the copy of the stack go outside all. */
static struct span add_frames(struct pav_unwind *unwind, const struct named_stack *stack)
{
    bool has_anchors = stack->version > 9;
    uint64_t from = has_anchors ? 0 : first_evaluator_in_use(unwind, stack->n_frames);
    struct span span = {0};
    for (uint32_t first = 0, last; first < stack->n_frames; first = last + 1) {
        for (last = first;
             has_anchors && last + 1 < stack->n_frames && !stack->frames[last].anchor;)
            last++;
        span.outermost = find_holder(unwind, from, stack->frames[last].anchor);
        if (span.outermost == unwind->n_frames)
            span.outermost = find_evaluator(unwind, from);
        if (first == 0)
            span.innermost = span.outermost;
        for (uint32_t i = first; i <= last; i++)
            language_add_frame(unwind, &python, span.outermost, &stack->frames[i]);
        from = MIN(span.outermost + 1, unwind->n_frames);
    }
    return span;
}

/* With -X perf, each function has a stub of its name. */
static bool is_trampoline(const struct pav_native_frame *frame)
{
    return frame->flags & PAV_NATIVE_GENERATED && frame->function &&
           g_str_has_prefix(frame->function, "py::");
}

static void name_frames(void *data, struct pav_unwind *unwind)
{
    const struct interpreter *state = data;
    const struct named_stack *stack = language_take_stack(unwind, &python, state->problem);
    if (stack && stack->flags & WALK_NO_THREAD && find_evaluator(unwind, 0) < unwind->n_frames)
        language_note_missing(&python, unwind,
                              "the thread's state was not found; use a Python built for glibc");
    if (!stack || !stack->n_frames)
        return;
    struct span span = add_frames(unwind, stack);
    for (uint64_t i = 0; i < unwind->n_frames; i++) {
        const struct pav_native_frame *frame = unwind->frames[i];
        /* An evaluator is often inlined into its caller, in part. */
        bool leads_to_python = (i >= span.innermost && i <= span.outermost) ||
                               (i > 0 && is_evaluator(unwind->frames[i - 1]));
        if ((leads_to_python && frame->flags & PAV_NATIVE_IN_RUNTIME) || is_trampoline(frame) ||
            language_has_plumbing(&python, frame))
            unwind->fold(unwind, i, PAV_FOLD_PLUMBING);
    }
}

const struct pav_runtime python_runtime = {
    .size = sizeof python_runtime,
    .abi_version = PAV_ABI_VERSION,
    .name = "python",
    .marker = "PyEval_EvalFrameEx",
    .attach = attach,
    .detach = interpreter_detach,
    .capture_settings = interpreter_settings,
    .name_frames = name_frames,
};
