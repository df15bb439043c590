#include "provider.h"

#include <errno.h>
#include <glib.h>

int32_t interpreter_attach(const struct pav_process *process, layout_finder find, void **state)
{
    struct interpreter interpreter = {0};
    if (!WALK_IS_POSSIBLE)
        interpreter.problem = g_strdup(WALK_IMPOSSIBLE_CAUSE);
    else if (find(process, &interpreter.settings, &interpreter.problem) == PAV_LATER)
        return PAV_LATER;
    *state = g_memdup2(&interpreter, sizeof interpreter);
    return PAV_OK;
}

void interpreter_detach(void *state)
{
    g_free(((struct interpreter *)state)->problem);
    g_free(state);
}

const void *interpreter_settings(void *state, uint64_t *size)
{
    const struct interpreter *interpreter = state;
    *size = sizeof interpreter->settings;
    return interpreter->problem ? NULL : &interpreter->settings;
}

/* Another source may have given something else. */
static const struct named_stack *stack_of(const struct pav_capture *capture)
{
    const struct named_stack *stack = capture->runtime_data;
    uint64_t size = capture->runtime_data_size;
    return size > sizeof *stack && stack->magic == NAMED_STACK_MAGIC &&
                   stack->n_frames <= (size - sizeof *stack) / sizeof *stack->frames &&
                   ((const char *)stack)[size - 1] == '\0'
               ? stack
               : NULL;
}

static const char *text_at(const struct pav_capture *capture, uint32_t text)
{
    return text && text < capture->runtime_data_size ? (const char *)capture->runtime_data + text
                                                     : NULL;
}

static bool enters_runtime(const struct pav_unwind *unwind)
{
    for (uint64_t i = 0; i < unwind->n_frames; i++)
        if (unwind->frames[i]->flags & PAV_NATIVE_IN_RUNTIME)
            return true;
    return false;
}

void language_note_missing(const struct language *language, struct pav_unwind *unwind,
                           const char *cause)
{
    g_autofree char *note = g_strdup_printf("%s frames are missing: %s", language->name, cause);
    unwind->note(unwind, note);
}

const struct named_stack *language_take_stack(struct pav_unwind *unwind,
                                              const struct language *language, const char *problem)
{
    const struct named_stack *stack = stack_of(unwind->capture);
    const char *note = stack ? text_at(unwind->capture, stack->note) : NULL;
    if (stack && stack->runtime == language->runtime) {
        if (note)
            unwind->note(unwind, note);
        return stack;
    }
    if (!problem && stack)
        problem = stack->runtime ? "only one interpreter of a process is read" : note;
    if (enters_runtime(unwind))
        language_note_missing(language, unwind,
                              problem ? problem : "only the perf source reads them, as root");
    return NULL;
}

void language_add_frame(struct pav_unwind *unwind, const struct language *language, uint64_t index,
                        const struct named_frame *frame)
{
    const char *function = text_at(unwind->capture, frame->function);
    unwind->add_frame(unwind, index,
                      &(struct pav_frame){
                          .size = sizeof(struct pav_frame),
                          .flags = PAV_FRAME_JIT | frame->flags,
                          .module = language->module,
                          .function = function && !*function ? language->anonymous : function,
                          .file = text_at(unwind->capture, frame->file),
                          .line = frame->line,
                      });
}

bool language_has_plumbing(const struct language *language, const struct pav_native_frame *frame)
{
    if (!(frame->flags & PAV_NATIVE_IN_RUNTIME))
        return false;
    for (const char *const *prefix = language->plumbing; frame->function && *prefix; prefix++)
        if (g_str_has_prefix(frame->function, *prefix))
            return true;
    return !frame->function;
}

char *interpreter_explain_read(int32_t result)
{
    return g_strdup(result == -ESRCH
                        ? "the program had ended before pavcore could look at it"
                        : "the process may not be read; that takes root, or CAP_SYS_PTRACE");
}
