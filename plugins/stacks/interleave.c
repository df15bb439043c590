#include "stacks/interleave.h"

#define MAX_ADDED_FRAMES 8192

struct native {
    struct pav_native_frame frame;
    const struct module *module;
    guint first; /* Of its frames in the builder, which go on to the next one's. */
    const char *note;
    uint32_t fold; /* A pav_fold, or 0. */
    bool has_additions;
};

struct addition {
    guint index; /* Of the native frame that it is just inside of. */
    struct pav_frame frame;
};

struct interleaver {
    struct pav_unwind unwind;
    struct pav_capture capture; /* With the data of the provider that is being asked. */
    const struct sample_context *sample;
    const struct arch *arch;
    struct frame_builder *builder;
    struct unwinder *unwinder; /* During a step. */
    const char *note;          /* A provider's. */

    GPtrArray *natives; /* The first n_frames are in use; the rest are kept for their memory. */
    GArray *additions;
    struct frame_builder merged;
};

static struct native *native_at(const struct interleaver *interleaver, size_t index)
{
    return interleaver->natives->pdata[index];
}

static struct native *latest(const struct interleaver *interleaver)
{
    return native_at(interleaver, interleaver->unwind.n_frames - 1);
}

/* ---- What a provider may call ---------------------------------------------------------------- */

static uint64_t read_register(struct pav_unwind *unwind, uint32_t number)
{
    const struct arch *arch = ((struct interleaver *)unwind)->arch;
    return arch && unwind->capture->registers && number < arch->n_registers
               ? capture_register(unwind->capture, arch, number)
               : 0;
}

static int32_t read_stack(struct pav_unwind *unwind, uint64_t address, uint64_t *word)
{
    struct interleaver *interleaver = (struct interleaver *)unwind;
    if (interleaver->unwinder)
        return unwinder_read(interleaver->unwinder, address, word) ? PAV_OK : PAV_NO;
    const struct pav_capture *capture = unwind->capture;
    uint64_t sp = interleaver->arch ? read_register(unwind, interleaver->arch->sp) : 0;
    if (!sp || capture->memory_size < sizeof *word ||
        address - sp > capture->memory_size - sizeof *word)
        return PAV_NO;
    *word = word_at(capture->memory, address - sp);
    return PAV_OK;
}

static void add_frame(struct pav_unwind *unwind, uint64_t index, const struct pav_frame *frame)
{
    struct interleaver *interleaver = (struct interleaver *)unwind;
    struct frame_builder *builder = interleaver->builder;
    if (index > unwind->n_frames || interleaver->additions->len == MAX_ADDED_FRAMES) {
        frame_builder_truncate(builder, NULL);
        return;
    }
    struct addition addition = {(guint)index};
    struct pav_frame *copy = memcpy(&addition.frame, frame, MIN(frame->size, sizeof *frame));
    copy->size = sizeof *copy;
    const char **texts[] = {&copy->module,   &copy->function,        &copy->file,     &copy->path,
                            &copy->build_id, &copy->definition_file, &copy->signature};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = frame_builder_keep_text(builder, *texts[i]);
    g_array_append_val(interleaver->additions, addition);
    if (index < unwind->n_frames)
        native_at(interleaver, index)->has_additions = true;
}

static void fold(struct pav_unwind *unwind, uint64_t index, uint32_t how)
{
    if (index < unwind->n_frames)
        native_at((struct interleaver *)unwind, index)->fold = how;
}

static void give_note(struct pav_unwind *unwind, const char *text)
{
    struct interleaver *interleaver = (struct interleaver *)unwind;
    if (!interleaver->note)
        interleaver->note = frame_builder_keep_text(interleaver->builder, text);
}

struct interleaver *interleaver_new(void)
{
    struct interleaver *interleaver = g_new0(struct interleaver, 1);
    interleaver->unwind = (struct pav_unwind){
        .size = sizeof interleaver->unwind,
        .capture = &interleaver->capture,
        .read_stack = read_stack,
        .read_register = read_register,
        .add_frame = add_frame,
        .fold = fold,
        .note = give_note,
    };
    interleaver->natives = g_ptr_array_new_with_free_func(g_free);
    interleaver->additions = g_array_new(FALSE, FALSE, sizeof(struct addition));
    frame_builder_init(&interleaver->merged);
    return interleaver;
}

void interleaver_free(struct interleaver *interleaver)
{
    frame_builder_clear(&interleaver->merged);
    g_array_unref(interleaver->additions);
    g_ptr_array_unref(interleaver->natives);
    g_free(interleaver);
}

/* ---- While unwinding ------------------------------------------------------------------------- */

void interleaver_begin(struct interleaver *interleaver, const struct sample_context *sample,
                       const struct arch *arch, struct frame_builder *builder)
{
    interleaver->sample = sample;
    interleaver->capture = sample->capture;
    interleaver->arch = arch;
    interleaver->builder = builder;
    interleaver->note = NULL;
    interleaver->unwind.n_frames = 0;
    g_array_set_size(interleaver->additions, 0);
}

void interleaver_push(struct interleaver *interleaver, const struct module *module,
                      struct pav_native_frame frame)
{
    struct pav_unwind *unwind = &interleaver->unwind;
    if (unwind->n_frames)
        latest(interleaver)->frame.caller_sp = frame.sp;
    if (unwind->n_frames++ == interleaver->natives->len)
        g_ptr_array_add(interleaver->natives, g_new(struct native, 1));
    unwind->frames = (const struct pav_native_frame *const *)interleaver->natives->pdata;
    frame.size = sizeof frame;
    *latest(interleaver) = (struct native){frame, module, interleaver->builder->frames->len};
}

/* Makes the unwind ready for one of the sample's runtimes. */
static struct runtime *select_runtime(struct interleaver *interleaver, size_t index)
{
    interleaver->capture.runtime_data = interleaver->sample->runtime_data[index].bytes;
    interleaver->capture.runtime_data_size = interleaver->sample->runtime_data[index].size;
    interleaver->unwind.flags = interleaver->builder->flags;
    return runtimes_get(interleaver->sample->runtimes, index);
}

static enum unwind_result move_to(struct unwinder *unwinder, const struct pav_caller *caller)
{
    const struct arch *arch = unwinder->arch;
    unwinder->registers[arch->pc] = known_word(caller->pc & arch->code_mask);
    unwinder->registers[arch->sp] = known_word(caller->sp);
    unwinder->registers[arch->fp] = known_word(caller->fp);
    unwinder->interrupted = caller->flags & PAV_NATIVE_INTERRUPTED;
    unwinder->ran_out_at = 0;
    return UNWIND_MOVED;
}

enum unwind_result interleaver_step(struct interleaver *interleaver, struct unwinder *unwinder)
{
    struct pav_caller caller = {sizeof caller};
    int32_t status = PAV_NO;
    interleaver->unwinder = unwinder;
    for (size_t i = 0; i < interleaver->sample->n_runtimes && status == PAV_NO; i++) {
        struct runtime *runtime = select_runtime(interleaver, i);
        if (!runtime->provider->step)
            continue;
        g_mutex_lock(&runtime->lock);
        status = runtime->provider->step(runtime->state, &interleaver->unwind, &caller);
        g_mutex_unlock(&runtime->lock);
    }
    interleaver->unwinder = NULL;
    if (status == PAV_NO)
        return UNWIND_NO_RULE;

    struct native *native = latest(interleaver);
    native->frame.flags |= PAV_NATIVE_STEPPED;
    if (native->has_additions && !native->fold)
        native->fold = PAV_FOLD_REPLACED;
    if (status == PAV_OK)
        return move_to(unwinder, &caller);
    return status == PAV_STOP ? UNWIND_OUTERMOST : UNWIND_FAILED;
}

void interleaver_describe(struct interleaver *interleaver, const char *note)
{
    const struct frame_builder *builder = interleaver->builder;
    const struct pav_frame *frame = builder->frames->pdata[builder->frames->len - 1];
    if (!frame)
        frame = &g_array_index(builder->own, struct pav_frame, builder->own->len - 1);
    struct native *native = latest(interleaver);
    native->frame.module = frame->module;
    native->frame.function = frame->function;
    native->note = note;
}

void interleaver_pop_dropped(struct interleaver *interleaver)
{
    while (interleaver->unwind.n_frames &&
           latest(interleaver)->first >= interleaver->builder->frames->len)
        interleaver->unwind.n_frames--;
}

/* ---- Afterwards ------------------------------------------------------------------------------ */

static void run_naming_step(struct interleaver *interleaver, struct runtime *runtime)
{
    if (!runtime->provider->name_frames)
        return;
    for (size_t i = 0; i < interleaver->unwind.n_frames; i++) {
        struct native *native = native_at(interleaver, i);
        native->frame.flags &= ~(uint32_t)PAV_NATIVE_IN_RUNTIME;
        native->frame.flags |= native->module == runtime->module ? PAV_NATIVE_IN_RUNTIME : 0;
    }
    g_mutex_lock(&runtime->lock);
    runtime->provider->name_frames(runtime->state, &interleaver->unwind);
    g_mutex_unlock(&runtime->lock);
}

static int compare_additions(gconstpointer a, gconstpointer b)
{
    const struct addition *left = a, *right = b;
    return (left->index > right->index) - (left->index < right->index);
}

/* How far the builder's frames have been merged. */
struct position {
    guint frame;
    guint own;
};

static void take_frames(struct interleaver *interleaver, struct position *at, guint end, bool keep)
{
    const struct frame_builder *builder = interleaver->builder;
    for (; at->frame < end; at->frame++) {
        void *shared = builder->frames->pdata[at->frame];
        if (keep && shared)
            g_ptr_array_add(interleaver->merged.frames, shared);
        else if (keep)
            frame_builder_add(&interleaver->merged,
                              &g_array_index(builder->own, struct pav_frame, at->own));
        at->own += !shared;
    }
}

/* Returns the note of the first native frame that has one and stays. */
static const char *merge(struct interleaver *interleaver, bool shows_plumbing)
{
    size_t n_natives = interleaver->unwind.n_frames;
    guint n_frames = interleaver->builder->frames->len;
    const GArray *additions = interleaver->additions;
    const char *note = NULL;
    struct position at = {0};
    take_frames(interleaver, &at, n_natives ? native_at(interleaver, 0)->first : n_frames, true);
    for (guint i = 0, next = 0;; i++) {
        for (; next < additions->len && g_array_index(additions, struct addition, next).index <= i;
             next++)
            frame_builder_add(&interleaver->merged,
                              &g_array_index(additions, struct addition, next).frame);
        if (i == n_natives)
            return note;
        const struct native *native = native_at(interleaver, i);
        bool keep = !native->fold || (native->fold == PAV_FOLD_PLUMBING && shows_plumbing);
        take_frames(interleaver, &at,
                    i + 1 < n_natives ? native_at(interleaver, i + 1)->first : n_frames, keep);
        if (keep && !note)
            note = native->note;
    }
}

void interleaver_end(struct interleaver *interleaver, bool shows_plumbing)
{
    for (size_t i = 0; i < interleaver->sample->n_runtimes; i++)
        run_naming_step(interleaver, select_runtime(interleaver, i));
    g_array_sort(interleaver->additions, compare_additions); /* It is stable. */
    const char *native_note = merge(interleaver, shows_plumbing);

    struct frame_builder *builder = interleaver->builder, *merged = &interleaver->merged;
    struct frame_builder unmerged = *builder;
    builder->frames = merged->frames;
    builder->own = merged->own;
    g_ptr_array_set_size(unmerged.frames, 0);
    *merged = (struct frame_builder){unmerged.frames, g_array_set_size(unmerged.own, 0)};

    builder->note = interleaver->note;
    frame_builder_note(builder, native_note);
    frame_builder_note(builder, unmerged.note);
}
