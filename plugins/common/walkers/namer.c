#include "namer.h"

#include <pavcore/plugin.h>

#include "named-stack.h"
#include "python-lines.h"

enum { N_RECENT_TEXTS = 251 };

struct namer {
    struct functions *functions;
    struct inspector *inspector;
    GArray *frames; /* Their texts are offsets into `texts` until the end. */
    GString *texts, *result;
    const char *note;
    struct {
        const char *text;
        uint32_t offset;
    } recent[N_RECENT_TEXTS];
};

struct namer *namer_new(struct functions *functions, struct inspector *inspector)
{
    struct namer *namer = g_new(struct namer, 1);
    *namer =
        (struct namer){functions, inspector, g_array_new(FALSE, FALSE, sizeof(struct named_frame)),
                       g_string_new(NULL), g_string_new(NULL)};
    return namer;
}

void namer_free(struct namer *namer)
{
    g_array_unref(namer->frames);
    g_string_free(namer->texts, TRUE);
    g_string_free(namer->result, TRUE);
    g_free(namer);
}

static void begin(struct namer *namer, const char *note)
{
    g_array_set_size(namer->frames, 0);
    g_string_append_c(g_string_truncate(namer->texts, 0), '\0');
    memset(namer->recent, 0, sizeof namer->recent);
    namer->note = note;
}

static uint32_t add_text(struct namer *namer, const char *text)
{
    if (!text)
        return 0;
    size_t slot = (uintptr_t)text % N_RECENT_TEXTS;
    if (namer->recent[slot].text != text) {
        namer->recent[slot].text = text;
        namer->recent[slot].offset = namer->texts->len;
        g_string_append_len(namer->texts, text, (gssize)strlen(text) + 1);
    }
    return namer->recent[slot].offset;
}

static const GString *finish(struct namer *namer, const struct named_stack *known)
{
    struct named_stack head = *known;
    uint32_t start = sizeof head + namer->frames->len * sizeof(struct named_frame);
    head.magic = NAMED_STACK_MAGIC;
    head.note = namer->note ? start + add_text(namer, namer->note) : 0;
    head.n_frames = namer->frames->len;
    GString *result = g_string_truncate(namer->result, 0);
    g_string_append_len(result, (const char *)&head, sizeof head);
    for (guint i = 0; i < namer->frames->len; i++) {
        struct named_frame frame = g_array_index(namer->frames, struct named_frame, i);
        frame.function += frame.function ? start : 0;
        frame.file += frame.file ? start : 0;
        g_string_append_len(result, (const char *)&frame, sizeof frame);
    }
    return g_string_append_len(result, namer->texts->str, (gssize)namer->texts->len);
}

static struct named_frame *add_frame(struct namer *namer, const struct walk_header *record,
                                     const struct walk_frame *walked, uint32_t flags)
{
    struct named_frame frame = {.anchor = walked->anchor, .flags = flags};
    const struct function *function = functions_find(namer->functions, walked->function);
    /* V8 has functions of its own with neither, as for resuming after `await`. */
    bool is_internal = function && function->name && !*function->name && !function->file;
    frame.is_plumbing = is_internal && record->runtime == WALK_V8;
    if (function) {
        frame.function = add_text(namer, function->name);
        frame.file = add_text(namer, function->file);
        frame.line = record->runtime == WALK_PYTHON
                         ? python_line(function, record->version, walked->position)
                         : function->line;
    }
    if (!frame.function && !namer->note)
        namer->note = "a function has no name: it could not be read in time";
    g_array_append_val(namer->frames, frame);
    return &g_array_index(namer->frames, struct named_frame, namer->frames->len - 1);
}

/* Returns whether they are known. */
static bool add_inlined(struct namer *namer, struct subject *subject,
                        const struct walk_header *record, const struct walk_frame *frame)
{
    const struct walk_stack *stack = (const struct walk_stack *)(record + 1);
    const struct inlined *inlined = inspector_find_inlined(
        namer->inspector, subject, frame->function, frame->position, record->time);
    /* The function may have called a builtin that has no frame of its own. */
    if (!inlined && (uint64_t)frame->position == record->pc)
        inlined = inspector_find_inlined(namer->inspector, subject, frame->function,
                                         stack->top_word - 1, record->time);
    for (uint32_t i = 0; inlined && i < inlined->count; i++)
        add_frame(namer, record, &(struct walk_frame){inlined->functions[i], 0, frame->anchor},
                  PAV_FRAME_INLINED);
    return inlined;
}

const GString *namer_name(struct namer *namer, struct subject *subject,
                          const struct walk_header *record)
{
    const struct walk_stack *stack = (const struct walk_stack *)(record + 1);
    begin(namer, stack->flags & WALK_TOO_DEEP
                     ? "only the interpreter's innermost 1000 frames are read"
                 : stack->flags & WALK_BROKEN
                     ? "the interpreter's outer frames are missing: one was being built, or was "
                       "swapped out"
                     : NULL);
    bool has_inlining =
        record->runtime == WALK_V8 && subject && subject->settings.runtime == WALK_V8;
    for (uint32_t i = 0; i < stack->n_frames; i++) {
        bool is_known = has_inlining && add_inlined(namer, subject, record, &stack->frames[i]);
        add_frame(namer, record, &stack->frames[i], 0)->is_opaque = !is_known;
    }
    return finish(namer, &(struct named_stack){.runtime = record->runtime,
                                               .version = record->version,
                                               .flags = stack->flags});
}

const GString *namer_excuse(struct namer *namer, const char *cause)
{
    begin(namer, cause);
    return finish(namer, &(struct named_stack){0});
}
