#include "stacks/runtimes/hotspot/frames.h"

#include "stacks/runtimes/hotspot/scopes.h"
#include "stacks/runtimes/hotspot/x86-64.h"

#include <pavcore/helpers.h>

#define WORD INT64_C(8)

/* DWARF's numbers. */
enum { RAX = 0, RBX = 3, R13 = 13 };

/* An interpreted frame, from its rbp. */
enum {
    SLOT_RETURN_ADDRESS = 8,
    SLOT_CALLER_SP = -8,
    SLOT_SP_AT_CALL = -16, /* 0 unless it is calling a Java method. */
    SLOT_METHOD = -24,
    SLOT_BYTECODE = -64,
};

enum {
    LARGEST_FRAME = 1 << 20,
    LARGEST_ARGUMENTS = 2048, /* On the stack: Java allows 255 words. */
    CALL_STUB_REACH = 192,    /* Its code lies this far to either side of its call. */
    STUB_SEARCH_WORDS = 64,
    MOST_PUSHED_WORDS = 4,
    MOST_SAVED_WORDS = 64,
    CHECKED_CALLERS = 4,
};

struct step {
    struct code_cache *cache;
    struct pav_unwind *unwind;
    uint64_t index;
    struct pav_native_frame frame;
    struct blob *blob;
    struct moment moment;
    struct pav_caller *caller;
    bool has_names;
    bool ran_out;
};

static bool is_interrupted(const struct step *step)
{
    return step->frame.flags & PAV_NATIVE_INTERRUPTED;
}

/* These two give 0 for what was not captured. */
static uint64_t stack_word(struct step *step, uint64_t address)
{
    uint64_t word = 0;
    if (step->unwind->read_stack(step->unwind, address, &word) != PAV_OK)
        step->ran_out |= address - step->frame.sp < LARGEST_FRAME;
    return word;
}

static uint64_t register_value(const struct step *step, uint32_t number)
{
    return step->index == 0 ? step->unwind->read_register(step->unwind, number) : 0;
}

static void add_method(struct step *step, const struct java_method *method, uint32_t line,
                       bool is_inlined)
{
    bool is_sure = java_method_existed(method, step->moment);
    if (!is_sure)
        step->unwind->note(
            step->unwind,
            "a Java name is missing: the JVM unloaded classes before it could be read");
    else if (method->is_hidden)
        return;
    struct pav_frame frame = {
        .size = sizeof frame,
        .flags = PAV_FRAME_JIT | (is_inlined ? PAV_FRAME_INLINED : 0),
        .address = step->frame.pc,
        .module = "[java]",
        .function = is_sure ? method->name : NULL,
        .file = is_sure ? method->file : NULL,
        .line = is_sure ? line : 0,
    };
    step->unwind->add_frame(step->unwind, step->index, &frame);
    step->has_names = true;
}

/* ---- Finding the caller ---------------------------------------------------------------------- */

static struct pav_caller caller_at(uint64_t pc, uint64_t sp, uint64_t fp)
{
    return (struct pav_caller){sizeof(struct pav_caller), 0, pc, sp, fp};
}

/* The caller, if its return address is at `slot` and its rbp is still in the register. */
static struct pav_caller caller_in_slot(struct step *step, uint64_t slot)
{
    return caller_at(stack_word(step, slot), slot + WORD, step->frame.fp);
}

/* Likewise if its rbp has been saved just below. */
static struct pav_caller caller_above(struct step *step, uint64_t slot)
{
    return caller_at(stack_word(step, slot), slot + WORD, stack_word(step, slot - WORD));
}

/* A frame that is to be deoptimized returns to a handler, and keeps its own pc in a slot. */
static uint64_t original_pc(struct step *step, const struct blob *blob, uint64_t pc, uint64_t sp)
{
    const struct vm *vm = step->cache->vm;
    struct cursor header = blob->bytes;
    if (pc != vm_member(vm, header, VM_NMETHOD_DEOPT_HANDLER) &&
        pc != vm_member(vm, header, VM_NMETHOD_DEOPT_MH_HANDLER) &&
        pc != blob->start + vm_member(vm, header, VM_NMETHOD_DEOPT_OFFSET) &&
        pc != blob->start + vm_member(vm, header, VM_NMETHOD_DEOPT_MH_OFFSET))
        return pc;
    return stack_word(step, sp + vm_member(vm, header, VM_NMETHOD_ORIGINAL_PC));
}

static bool holds_frame_pointer(struct pav_caller frame)
{
    return frame.fp - frame.sp < LARGEST_FRAME && frame.fp % WORD == 0;
}

/* Whether a frame could be that of a caller. If it is compiled, `frame_size` is set. */
static bool may_be_caller(struct step *step, struct pav_caller frame, uint64_t *frame_size)
{
    *frame_size = 0;
    if (frame.pc == step->cache->call_stub_return)
        return holds_frame_pointer(frame);
    struct blob *blob = code_cache_find(step->cache, frame.pc - 1, step->moment.time);
    if (!blob)
        return false;
    bool may_be = x86_follows_call(blob, frame.pc) || blob->kind == BLOB_CONTINUATION;
    if (blob->kind == BLOB_INTERPRETER)
        may_be = holds_frame_pointer(frame);
    if (blob->kind == BLOB_COMPILED) {
        *frame_size = blob->frame_size;
        may_be |= original_pc(step, blob, frame.pc, frame.sp) != frame.pc;
    }
    blob_unref(blob);
    return may_be;
}

/* Takes a guess at the caller if that and the next few are credible. */
static bool try_caller(struct step *step, struct pav_caller guess)
{
    if (guess.sp - step->frame.sp >= LARGEST_FRAME || !guess.pc)
        return false;
    struct pav_caller frame = guess;
    for (unsigned depth = 0; depth < CHECKED_CALLERS && frame.pc; depth++) {
        uint64_t size;
        if (!may_be_caller(step, frame, &size))
            return false;
        if (!size)
            break;
        frame = caller_above(step, frame.sp + size - WORD);
    }
    *step->caller = guess;
    return true;
}

static enum java_step judge(const struct step *step, bool has_caller)
{
    return has_caller ? JAVA_STEPPED : step->ran_out ? JAVA_STACK_ENDS : JAVA_UNSETTLED;
}

/* For a caller that is no guess. Its own step will check it. */
static enum java_step take_caller(struct step *step, struct pav_caller caller)
{
    *step->caller = caller;
    return judge(step, caller.pc && caller.sp > step->frame.sp);
}

/* Only generated code calls a Java method. */
static enum java_step take_java_caller(struct step *step, struct pav_caller caller)
{
    return code_cache_contains(step->cache, caller.pc) ? take_caller(step, caller)
                                                       : judge(step, false);
}

/* ---- Compiled methods ------------------------------------------------------------------------ */

static bool add_scopes(struct step *step, uint64_t pc, bool has_frame)
{
    struct scope scopes[MAX_SCOPES];
    size_t count = scopes_at(step->cache, step->blob, has_frame ? pc : step->blob->start,
                             !is_interrupted(step), scopes);
    size_t n_shown = count;
    while (n_shown && scopes[n_shown - 1].method->is_hidden)
        n_shown--;
    for (size_t i = 0; i < n_shown; i++)
        add_method(step, scopes[i].method, scopes[i].line, i + 1 < n_shown);
    return count;
}

static bool is_callee_java(const struct step *step)
{
    if (step->index == 0)
        return false;
    uint64_t pc = step->unwind->frames[step->index - 1]->pc;
    struct blob *callee = code_cache_find(step->cache, pc, step->moment.time);
    bool is_java = callee && callee->kind <= BLOB_INTERPRETER;
    blob_unref(callee);
    return is_java;
}

/* Away from Java calls, an intrinsic or a collector's barrier may have pushed more than the frame.
 */
static bool find_caller_above_frame(struct step *step)
{
    uint64_t slot = step->frame.sp + step->blob->frame_size - WORD;
    unsigned most = is_interrupted(step) ? MOST_PUSHED_WORDS : MOST_SAVED_WORDS;
    for (unsigned i = 0; i <= most && !step->ran_out; i++)
        if (try_caller(step, caller_above(step, slot + i * WORD)))
            return true;
    return false;
}

static bool find_caller_at_stage(struct step *step, enum frame_stage stage)
{
    uint64_t sp = step->frame.sp;
    switch (stage) {
    case STAGE_COMPLETE:
        return find_caller_above_frame(step);
    case STAGE_ALLOCATED:
        return try_caller(step, caller_in_slot(step, sp + step->blob->frame_size - WORD));
    case STAGE_SAVED_FP:
        return try_caller(step, caller_above(step, sp + WORD));
    default:
        return try_caller(step, caller_in_slot(step, sp));
    }
}

static enum java_step step_interrupted_method(struct step *step)
{
    enum frame_stage stage = x86_compiled_stage(step->blob, step->frame.pc);
    bool found = (x86_may_follow_epilogue(step->blob, step->frame.pc) &&
                  find_caller_at_stage(step, STAGE_RETURN_ADDRESS)) ||
                 find_caller_at_stage(step, stage);
    return add_scopes(step, step->frame.pc, stage == STAGE_COMPLETE) ? judge(step, found)
                                                                     : JAVA_UNREADABLE;
}

static enum java_step step_method(struct step *step)
{
    if (is_interrupted(step))
        return step_interrupted_method(step);
    uint64_t pc = original_pc(step, step->blob, step->frame.pc, step->frame.sp);
    if (!pc)
        return judge(step, false);
    /* Only calls of stubs and of native code may go undescribed. Otherwise other code has taken the
     * place of that which was sampled. */
    bool is_described = scopes_describe(step->cache->vm, step->blob, pc);
    bool is_call = is_described || (x86_follows_call(step->blob, pc) &&
                                    (step->blob->kind != BLOB_COMPILED || !is_callee_java(step)));
    if (!is_call || !add_scopes(step, pc, true))
        return JAVA_UNREADABLE;
    if (!is_described)
        return judge(step, find_caller_above_frame(step));
    return take_java_caller(step,
                            caller_above(step, step->frame.sp + step->blob->frame_size - WORD));
}

/* ---- The interpreter ------------------------------------------------------------------------- */

static bool contains_bytecode(const struct java_method *method, uint64_t address)
{
    return address - method->bytecode < method->bytecode_size;
}

/* `bytecode` is 0 if the method has yet to begin. */
static bool add_interpreted(struct step *step, uint64_t address, uint64_t bytecode)
{
    struct java_method *method = java_methods_get(&step->cache->methods, address, step->moment);
    bool is_right =
        method && (!bytecode || !method->bytecode_size || contains_bytecode(method, bytecode));
    if (is_right) {
        /* The frame's own slot is brought up to date only for calls. */
        uint64_t current = register_value(step, R13);
        bytecode = bytecode && contains_bytecode(method, current) ? current : bytecode;
        uint32_t index = contains_bytecode(method, bytecode) ? bytecode - method->bytecode : 0;
        add_method(step, method, java_method_line(method, index), false);
    }
    java_method_unref(method);
    return is_right;
}

/* In adapters and on the way into the interpreter, the return address is moved about by way of rax,
 * and r13 is given the caller's sp. */
static bool find_caller_in_transit(struct step *step)
{
    uint64_t sp = step->frame.sp, fp = step->frame.fp;
    uint64_t top = stack_word(step, sp);
    uint64_t rax = register_value(step, RAX), r13 = register_value(step, R13);
    return try_caller(step, caller_at(top, r13, fp)) || try_caller(step, caller_at(rax, r13, fp)) ||
           try_caller(step, caller_at(top, sp + WORD, fp)) ||
           try_caller(step, caller_at(rax, sp, fp));
}

/* Whether the rbp is already, or still, that of some caller. */
static bool is_in_deeper_call(struct step *step)
{
    uint64_t sp = stack_word(step, step->frame.fp + SLOT_SP_AT_CALL);
    if ((int64_t)sp < 0) /* From Java 22, it is in words from the rbp. */
        sp = step->frame.fp + sp * WORD;
    return sp > step->frame.sp + LARGEST_ARGUMENTS;
}

static enum java_step step_interpreted_frame(struct step *step)
{
    uint64_t sp = step->frame.sp, fp = step->frame.fp;
    if (!holds_frame_pointer(caller_at(0, sp, fp)))
        return JAVA_UNSETTLED;
    struct pav_caller caller = caller_above(step, fp + SLOT_RETURN_ADDRESS);
    if (!caller.pc)
        return judge(step, false);

    /* While the frame is being pushed, what it still lacks is in registers. */
    caller.sp = sp <= fp + SLOT_CALLER_SP ? stack_word(step, fp + SLOT_CALLER_SP)
                                          : register_value(step, R13);
    uint64_t method =
        sp <= fp + SLOT_METHOD ? stack_word(step, fp + SLOT_METHOD) : register_value(step, RBX);
    uint64_t bytecode = sp <= fp + SLOT_BYTECODE ? stack_word(step, fp + SLOT_BYTECODE) : 0;
    if (is_interrupted(step) && is_in_deeper_call(step))
        return JAVA_UNSETTLED;
    return add_interpreted(step, method, bytecode) ? take_java_caller(step, caller)
                                                   : JAVA_UNREADABLE;
}

static enum java_step step_interpreter(struct step *step)
{
    uint64_t sp = step->frame.sp, fp = step->frame.fp;
    uint64_t rbx = register_value(step, RBX), r13 = register_value(step, R13);
    enum frame_stage stage = x86_interpreter_stage(step->blob, step->frame.pc);
    /* A method that has no frame yet, or none any more, counts as a part of its caller. */
    if (stage == STAGE_ENTERING)
        return judge(step, find_caller_in_transit(step));
    if (stage == STAGE_COMPLETE || !is_interrupted(step))
        return step_interpreted_frame(step);
    if (stage == STAGE_SAVED_FP)
        return judge(step, try_caller(step, caller_at(stack_word(step, sp + WORD), r13, fp)));
    uint64_t pc = stage == STAGE_LEFT ? r13 : stack_word(step, sp);
    return judge(step, try_caller(step, caller_at(pc, rbx, fp)));
}

/* ---- Stubs ----------------------------------------------------------------------------------- */

/* Stacks are full of stale return addresses, but hardly of this stub's calls. */
static bool try_caller_of_stub(struct step *step, struct pav_caller guess)
{
    struct blob *blob = code_cache_find(step->cache, guess.pc - 1, step->moment.time);
    uint64_t target = blob ? x86_call_target(blob, guess.pc) : 0;
    blob_unref(blob);
    return target - step->blob->start < cursor_left(&step->blob->bytes) && try_caller(step, guess);
}

static enum java_step step_stub(struct step *step)
{
    uint64_t sp = step->frame.sp, size = step->blob->frame_size;
    if (!is_interrupted(step) && !x86_follows_call(step->blob, step->frame.pc))
        return JAVA_UNSETTLED;
    if (!is_interrupted(step) && size)
        return take_caller(step, caller_above(step, sp + size - WORD));

    bool found = (holds_frame_pointer(caller_at(0, sp, step->frame.fp)) &&
                  try_caller_of_stub(step, caller_above(step, step->frame.fp + WORD))) ||
                 (size && try_caller_of_stub(step, caller_above(step, sp + size - WORD)));
    for (unsigned i = 0; i < STUB_SEARCH_WORDS && !found; i++)
        found = try_caller_of_stub(step, caller_in_slot(step, sp + i * WORD));
    return judge(step, found);
}

/* ---- Any frame ------------------------------------------------------------------------------- */

static struct step begin(struct code_cache *cache, struct pav_unwind *unwind, uint64_t index)
{
    struct step step = {cache, unwind, index, *unwind->frames[index]};
    const struct pav_capture *capture = unwind->capture;
    step.moment = (struct moment){capture->time ? capture->time : pav_now(), UNLOADS_UNKNOWN};
    if (capture->runtime_data_size == sizeof step.moment.unloads)
        memcpy(&step.moment.unloads, capture->runtime_data, sizeof step.moment.unloads);
    step.blob = code_cache_find(cache, step.frame.pc - !is_interrupted(&step), step.moment.time);
    return step;
}

static enum java_step step_blob(struct step *step)
{
    bool is_call_stub =
        step->frame.pc + CALL_STUB_REACH - step->cache->call_stub_return < 2 * CALL_STUB_REACH;
    if (is_call_stub || step->blob->kind == BLOB_UPCALL)
        return take_caller(step, caller_above(step, step->frame.fp + WORD));
    switch (step->blob->kind) {
    case BLOB_COMPILED:
    case BLOB_NATIVE_WRAPPER:
        return step_method(step);
    case BLOB_INTERPRETER:
        return step_interpreter(step);
    case BLOB_ADAPTER:
        return judge(step, find_caller_in_transit(step));
    case BLOB_DISPATCH:
        return judge(step, try_caller(step, caller_in_slot(step, step->frame.sp)));
    case BLOB_CONTINUATION:
        step->unwind->fold(step->unwind, step->index, PAV_FOLD_PLUMBING);
        return JAVA_IN_HEAP;
    default:
        return step_stub(step);
    }
}

enum java_step java_frames_step(struct code_cache *cache, struct pav_unwind *unwind,
                                struct pav_caller *caller)
{
    struct step step = begin(cache, unwind, unwind->n_frames - 1);
    step.caller = caller;
    enum java_step result = step.blob ? step_blob(&step) : JAVA_UNREADABLE;
    if (result == JAVA_STEPPED && !step.has_names)
        unwind->fold(unwind, step.index, PAV_FOLD_PLUMBING);
    blob_unref(step.blob);
    return result;
}

void java_frames_name(struct code_cache *cache, struct pav_unwind *unwind, uint64_t index)
{
    struct step step = begin(cache, unwind, index);
    if (step.blob && step.blob->kind <= BLOB_NATIVE_WRAPPER &&
        (is_interrupted(&step) || x86_follows_call(step.blob, step.frame.pc)) &&
        add_scopes(&step, step.frame.pc, true))
        unwind->fold(unwind, index, step.has_names ? PAV_FOLD_REPLACED : PAV_FOLD_PLUMBING);
    blob_unref(step.blob);
}
