/* What the instructions around an address say of its frame. HotSpot builds and removes frames with
 * a few fixed sequences, so these are matched rather than disassembled. */
#pragma once

#include "stacks/runtimes/hotspot/code-cache.h"

/* How much of a frame is on the stack. */
enum frame_stage {
    STAGE_RETURN_ADDRESS, /* That alone, on top. */
    STAGE_SAVED_FP,       /* The caller's rbp is on top of it. */
    STAGE_ALLOCATED,      /* All of it, but the caller's rbp is still in the register. */
    STAGE_COMPLETE,
    /* The interpreter's only. The caller's sp is in r13 on the way in, and rbx on the way out. */
    STAGE_ENTERING, /* The return address is on top, or in rax. */
    STAGE_LEAVING,  /* It is on top. */
    STAGE_LEFT      /* It is in r13. */
};

/* These two are for the next instruction to be run. */
enum frame_stage x86_compiled_stage(const struct blob *blob, uint64_t pc);
enum frame_stage x86_interpreter_stage(const struct blob *blob, uint64_t pc);
/* A hint that the frame may be gone, although the code does not show it for sure. */
bool x86_may_follow_epilogue(const struct blob *blob, uint64_t pc);

bool x86_follows_call(const struct blob *blob, uint64_t return_address);
/* Where the call before a return address went; 0 unless the code says. */
uint64_t x86_call_target(const struct blob *blob, uint64_t return_address);
/* Whether there is a safepoint poll other than that of a return. */
bool x86_is_loop_poll(const struct blob *blob, uint64_t pc);
