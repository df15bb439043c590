#include "stacks/walk.h"

#include <linux/perf_event.h>
#include <string.h>

#include "stacks/image.h"
#include "stacks/kernel.h"
#include "stacks/truncation.h"

#define MAX_FRAMES 4096

/* A chain may lie anywhere in a recording. */
typedef uint64_t chain_word __attribute__((aligned(1)));

struct walker {
    struct resolver *resolver;
    const struct sample_context *sample;
    struct cache_key *key;
    struct frame_builder *builder;
    struct interleaver *interleaver; /* NULL unless the process has a runtime. */
    bool has_user_frame;
    bool follows_records;   /* The sp is no longer known, so only frame pointers lead on. */
    bool lacks_rule;        /* For the latest frame, which is in a binary. */
    const char *minor_note; /* Given only if there is no other. */
};

/* An address of the process, and what is there. */
struct site {
    uint64_t address;
    struct module *module; /* NULL if nothing is mapped, */
    struct image *image;   /* as is this, also if the file cannot be read. */
    uint64_t offset;       /* In the module. */
};

static struct site site_at(const struct walker *walker, uint64_t address)
{
    const struct region *region = space_find(walker->sample->user, address);
    if (!region)
        return (struct site){address};
    return (struct site){address, region->module,
                         module_image(region, walker->sample->capture.pid, walker->resolver),
                         address - region->start + region->offset};
}

static void add_kernel_frame(struct walker *walker, uint64_t address)
{
    const struct region *region = space_find(walker->sample->kernel, address);
    struct pav_frame frame = {
        .size = sizeof frame,
        .flags = PAV_FRAME_KERNEL,
        .address = address,
        .module = region ? region->module->name : "[kernel]",
    };
    frame_builder_note(walker->builder, kernel_name(walker->resolver, address, &frame));
    frame_builder_add(walker->builder, &frame);
}

static void add_image_frames(struct walker *walker, struct site site)
{
    const GArray *frames = image_frames(site.image, site.offset);
    for (guint i = 0; i < frames->len; i++)
        g_ptr_array_add(walker->builder->frames, &g_array_index(frames, struct pav_frame, i));
    if (site.module->is_doubtful)
        frame_builder_note(walker->builder,
                           "names may be those of a later build: a file was written within 10 ms "
                           "of being run, and its process had gone when pavcore looked");
    if (site.module->problem && !g_array_index(frames, struct pav_frame, 0).file)
        walker->minor_note = site.module->problem;
}

static struct pav_frame unnamed_frame(struct site site)
{
    return (struct pav_frame){
        .size = sizeof(struct pav_frame),
        .address = site.module ? site.offset : site.address,
        .module = site.module ? site.module->name : NULL,
    };
}

/* For code with no image. Returns whether there is any sign that it is code at all. */
static bool add_generated_frame(struct walker *walker, struct site site, const char **note)
{
    walker->key->is_incomplete = true; /* A JIT may name the address later, or name it anew. */
    struct perf_map *map = walker->sample->perf_map;
    struct pav_frame frame = unnamed_frame(site);
    const char *name =
        perf_map_find(map, walker->resolver, site.address, walker->sample->capture.time);
    if (name)
        frame = (struct pav_frame){sizeof frame, PAV_FRAME_JIT, site.address, "[jit]",
                                   frame_builder_keep_text(walker->builder, name)};
    else if (site.module && site.module->problem)
        *note = site.module->problem;
    else if (site.module)
        *note = frame_builder_keep_text(
            walker->builder, perf_map_explain(map, walker->resolver, site.address, &frame));
    else if (walker->resolver->live && !walker->has_user_frame)
        *note = "no names: the code was in no mapping that pavcore knew of, as in the middle of an "
                "exec; with the tracefs source under -p or -a, use the perf source";
    frame_builder_add(walker->builder, &frame);
    return frame.module;
}

/* Returns whether there is any sign that the address is code. */
static bool add_user_frames(struct walker *walker, struct site site)
{
    const char *note = NULL;
    bool is_code = site.image;
    if (site.image)
        add_image_frames(walker, site);
    else
        is_code = add_generated_frame(walker, site, &note);
    walker->has_user_frame = true;
    if (walker->interleaver)
        interleaver_describe(walker->interleaver, note);
    else
        frame_builder_note(walker->builder, note);
    return is_code;
}

/* For a frame of which only the pc is known. */
static bool add_frames_at(struct walker *walker, uint64_t pc)
{
    bool is_interrupted = !walker->has_user_frame;
    struct site site = site_at(walker, is_interrupted ? pc : pc - 1);
    if (walker->interleaver)
        interleaver_push(walker->interleaver, site.module,
                         (struct pav_native_frame){
                             .flags = (is_interrupted ? PAV_NATIVE_INTERRUPTED : 0) |
                                      (site.image ? 0 : PAV_NATIVE_GENERATED),
                             .pc = pc,
                         });
    return add_user_frames(walker, site);
}

static void drop_frames_from(struct walker *walker, guint count)
{
    g_ptr_array_set_size(walker->builder->frames, (gint)count);
    if (walker->interleaver)
        interleaver_pop_dropped(walker->interleaver);
}

/* ---- From a copy of the stack ---------------------------------------------------------------- */

/* Assembly with no unwind rule, such as glibc's clone3, as a rule pushes nothing. */
static bool has_return_address_on_top(const struct walker *walker, struct unwinder unwinder)
{
    uint64_t top;
    return unwinder_read(&unwinder, unwinder_register(&unwinder, unwinder.arch->sp), &top) &&
           space_find(walker->sample->user, top);
}

static bool lacks_register(const struct walker *walker, const struct unwinder *unwinder,
                           unsigned number)
{
    uint64_t bit = UINT64_C(1) << unwinder->arch->registers[number].perf;
    return !(walker->sample->capture.register_mask & bit) && unwinder->registers[number].value == 0;
}

/* Stacks are full of stale return addresses, so away from the place where one is expected, it must
 * not be that of a call to some other function than the latest frame's. */
static bool may_be_record(const struct walker *walker, struct unwinder *unwinder, uint64_t at,
                          bool is_expected)
{
    struct dependency outer, word;
    if (!unwinder_peek(unwinder, at, &outer) || !unwinder_peek(unwinder, at + sizeof at, &word))
        return false;
    struct site caller = site_at(walker, word.value & unwinder->arch->code_mask);
    if (!caller.image)
        return caller.module && outer.value > at;
    const struct pav_frame *latest =
        walker->builder->frames->pdata[walker->builder->frames->len - 1];
    struct pav_frame callee;
    return image_may_follow_call(caller.image, caller.offset) &&
           (is_expected || !latest || !image_name_callee(caller.image, caller.offset, &callee) ||
            g_strcmp0(callee.function, latest->function) == 0);
}

/* Points the frame pointer at the first frame record that lies at least this far above the sp. */
static void search_for_record(struct walker *walker, struct unwinder *unwinder, uint64_t least)
{
    walker->key->is_incomplete = true;
    uint64_t first = unwinder_register(unwinder, unwinder->arch->sp) + least;
    for (uint64_t at = first; at >= unwinder->memory_start && !unwinder->ran_out_at;
         at += sizeof at) {
        if (may_be_record(walker, unwinder, at, at == first)) {
            unwinder->registers[unwinder->arch->fp] = known_word(at);
            return;
        }
    }
}

/* For a capture that has only the sp and the pc. */
static void supply_registers(struct walker *walker, struct unwinder *unwinder, struct site site)
{
    uint64_t least = 0;
    if (!site.image || image_needs_frame_pointer(site.image, site.offset, &least))
        search_for_record(walker, unwinder, least);
}

static bool is_return_address(const struct walker *walker, uint64_t address)
{
    struct site site = site_at(walker, address);
    return site.image ? image_may_follow_call(site.image, site.offset) ||
                            image_is_signal_return(site.image, site.offset)
                      : site.module != NULL;
}

/* UNWIND_NO_RULE unless the guess leads to a caller, or beyond the copy. */
static enum unwind_result step_by_code(struct walker *walker, struct unwinder *unwinder,
                                       struct site site)
{
    struct unwinder trial = *unwinder;
    enum unwind_result result = image_unwind_by_code(site.image, site.offset, &trial);
    if (result == UNWIND_MOVED ? !is_return_address(walker, trial.registers[trial.arch->pc].value)
                               : result == UNWIND_FAILED && !trial.ran_out_at)
        return UNWIND_NO_RULE;
    *unwinder = trial;
    return result;
}

static enum unwind_result step(struct walker *walker, struct unwinder *unwinder, struct site site,
                               bool innermost)
{
    const struct arch *arch = unwinder->arch;
    if (walker->follows_records)
        return unwind_by_frame_pointer(unwinder);
    if (G_UNLIKELY(lacks_register(walker, unwinder, arch->fp)))
        supply_registers(walker, unwinder, site);
    enum unwind_result result =
        site.image ? image_unwind(site.image, site.offset, unwinder) : UNWIND_NO_RULE;
    if (G_UNLIKELY(result == UNWIND_OUTERMOST && innermost && arch->link >= 0 &&
                   lacks_register(walker, unwinder, arch->link))) {
        frame_builder_note(walker->builder,
                           "the innermost function's caller is missing: only a register knew it");
        walker->follows_records = true;
        search_for_record(walker, unwinder, 0);
        return unwind_by_frame_pointer(unwinder);
    }
    walker->lacks_rule = result == UNWIND_NO_RULE && site.image;
    if (result == UNWIND_NO_RULE && innermost &&
        walker->sample->capture.flags & PAV_CAPTURE_AT_ENTRY)
        return unwind_from_entry(unwinder);
    if (walker->lacks_rule)
        result = step_by_code(walker, unwinder, site);
    if (result != UNWIND_NO_RULE)
        return result;
    return innermost && site.image && has_return_address_on_top(walker, *unwinder)
               ? unwind_from_entry(unwinder)
               : unwind_by_frame_pointer(unwinder);
}

static bool is_return_probe(const struct walker *walker, uint64_t address)
{
    const struct region *region = space_find(walker->sample->user, address);
    return region && strcmp(region->module->path, "[uprobes]") == 0;
}

/* Returns UNWIND_NO_RULE unless a runtime's provider has dealt with the frame. */
static enum unwind_result offer_to_runtimes(struct walker *walker, struct unwinder *unwinder,
                                            struct site site)
{
    const struct arch *arch = unwinder->arch;
    interleaver_push(walker->interleaver, site.module,
                     (struct pav_native_frame){
                         .flags = (unwinder->interrupted ? PAV_NATIVE_INTERRUPTED : 0) |
                                  (site.image ? 0 : PAV_NATIVE_GENERATED),
                         .pc = unwinder_register(unwinder, arch->pc),
                         .sp = unwinder_register(unwinder, arch->sp),
                         .fp = unwinder_register(unwinder, arch->fp),
                     });
    enum unwind_result result =
        site.image ? UNWIND_NO_RULE : interleaver_step(walker->interleaver, unwinder);
    if (result != UNWIND_NO_RULE) {
        struct pav_frame frame = unnamed_frame(site);
        frame_builder_add(walker->builder, &frame);
        interleaver_describe(walker->interleaver, NULL);
        walker->has_user_frame = true;
        walker->lacks_rule = false;
    }
    return result;
}

static void unwind(struct walker *walker, struct unwinder *unwinder)
{
    enum unwind_result result = UNWIND_MOVED;
    struct dead_end end = {.is_live = walker->resolver->live};
    for (unsigned depth = 0; result == UNWIND_MOVED && depth < MAX_FRAMES; depth++) {
        /* A return address may belong to the next line, or even to the next function. */
        uint64_t pc = unwinder_register(unwinder, unwinder->arch->pc);
        struct site site = site_at(walker, unwinder->interrupted ? pc : pc - 1);
        if (depth && !site.image && is_return_probe(walker, pc)) {
            frame_builder_truncate(walker->builder, "a return probe hides the outer frames");
            return;
        }
        end.is_after_signal = unwinder->interrupted && unwinder->signal_sp;
        if (walker->interleaver &&
            (result = offer_to_runtimes(walker, unwinder, site)) != UNWIND_NO_RULE)
            continue;
        if (!add_user_frames(walker, site) && depth) {
            drop_frames_from(walker, walker->builder->frames->len - 1);
            end.has_left_the_code = true;
            break;
        }
        result = step(walker, unwinder, site, depth == 0);
    }
    end.result = result;
    end.lacks_rule = walker->lacks_rule;
    if (result != UNWIND_OUTERMOST)
        frame_builder_truncate(walker->builder,
                               truncation_cause(&walker->sample->capture, unwinder, end));
}

/* ---- From a chain of frame pointers ---------------------------------------------------------- */

/* A function with no frame pointer, such as libc's `write`, leaves its caller out of the chain.
 * The next return address follows the call to that caller, which gives its name, but no line. */
static void add_skipped_caller(struct walker *walker, struct site inner, uint64_t return_address)
{
    struct site outer = site_at(walker, return_address);
    struct pav_frame frame = {.size = sizeof frame};
    if (!inner.image || !outer.image || !image_lacks_frame_pointer(inner.image, inner.offset) ||
        !image_name_callee(outer.image, outer.offset, &frame))
        return;
    const struct pav_frame *last = walker->builder->frames->pdata[walker->builder->frames->len - 1];
    frame.module = outer.module->name;
    if (frame.function != last->function)
        frame_builder_add(walker->builder, &frame);
}

static void follow_user_chain(struct walker *walker, const chain_word *chain, size_t length)
{
    struct site innermost = site_at(walker, chain[0]);
    bool mapped = add_frames_at(walker, chain[0]);
    guint without_callers = walker->builder->frames->len;
    if (length > 1)
        add_skipped_caller(walker, innermost, chain[1]);
    guint credible = walker->builder->frames->len;
    for (size_t i = 1; i < length && chain[i]; i++)
        if (add_frames_at(walker, chain[i]))
            credible = walker->builder->frames->len;

    /* Code without frame pointers sends the kernel's walk off into data. */
    if (mapped && credible < walker->builder->frames->len) {
        drop_frames_from(walker, credible);
        frame_builder_truncate(walker->builder, NULL);
    }
    if (mapped && credible == without_callers)
        frame_builder_truncate(walker->builder,
                               "the code has no frame pointers; the perf source and "
                               "perf record --call-graph dwarf need none");
}

/* ---- The whole stack ------------------------------------------------------------------------- */

static bool is_in_kernel(const struct pav_capture *capture)
{
    return capture->flags & PAV_CAPTURE_IN_KERNEL;
}

static bool is_marker(uint64_t word)
{
    return word >= (uint64_t)PERF_CONTEXT_MAX;
}

/* Adds the kernel's frames, and finds the user's part of the chain. */
static const chain_word *follow_kernel_chain(struct walker *walker, size_t *user_length)
{
    const struct pav_capture *capture = &walker->sample->capture;
    const chain_word *chain = capture->chain;
    uint64_t context = is_in_kernel(capture) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    size_t at = 0;
    for (; at < capture->chain_length; at++) {
        if (is_marker(chain[at]))
            context = chain[at];
        else if (context == (uint64_t)PERF_CONTEXT_USER)
            break;
        else if (context == (uint64_t)PERF_CONTEXT_KERNEL && chain[at])
            add_kernel_frame(walker, chain[at] - (walker->builder->frames->len > 0));
    }
    *user_length = 0;
    while (at + *user_length < capture->chain_length && !is_marker(chain[at + *user_length]))
        ++*user_length;
    return *user_length ? chain + at : NULL;
}

static void add_all_frames(struct walker *walker)
{
    const struct pav_capture *capture = &walker->sample->capture;
    if (capture->flags & PAV_CAPTURE_DEFERRED)
        frame_builder_truncate(walker->builder,
                               "deferred call chains are not read; record with --call-graph fp or "
                               "dwarf, and without defer");
    size_t user_length;
    const chain_word *user_chain = follow_kernel_chain(walker, &user_length);
    if (!capture->chain_length && capture->ip && is_in_kernel(capture))
        add_kernel_frame(walker, capture->ip);

    struct unwinder unwinder;
    if ((capture->memory_size || !user_length) &&
        unwinder_init(&unwinder, walker->resolver->arch, capture, walker->key))
        unwind(walker, &unwinder);
    else if (user_length)
        follow_user_chain(walker, user_chain, user_length);
    else if (capture->ip && !is_in_kernel(capture))
        add_frames_at(walker, capture->ip);
}

bool walk_has_kernel_frames(const struct pav_capture *capture)
{
    const chain_word *chain = capture->chain;
    for (size_t i = 0; i < capture->chain_length; i++)
        if (chain[i] == (uint64_t)PERF_CONTEXT_KERNEL)
            return true;
    return is_in_kernel(capture);
}

struct pav_stack *walk_sample(struct resolver *resolver, const struct sample_context *sample,
                              struct cache_key *key)
{
    struct walker walker = {resolver, sample, key, &resolver->builder};
    resolver->n_walks++;
    if (sample->n_runtimes) {
        key->is_incomplete = true;
        walker.interleaver = resolver->interleaver;
        interleaver_begin(walker.interleaver, sample, resolver->arch, walker.builder);
    }
    add_all_frames(&walker);
    if (walker.interleaver)
        interleaver_end(walker.interleaver, resolver->shows_plumbing);
    frame_builder_note(walker.builder, walker.minor_note);
    return frame_builder_finish(walker.builder, sample);
}
