/* Rebuilds each thread's stack from entries and returns, and counts the calls into a tree.
 *
 * Frames are matched by stack pointer, never by pairing events, so a return that is missing (a
 * longjmp, an exception, a lost event) is made up for by the thread's next event. */
#pragma once

#include "tree.h"

#define KEY_ARGUMENTS 3

/* How to read an argument or a result. */
struct operand {
    uint8_t size; /* In bytes; 0 if there is none, or nothing is known of it. */
    uint8_t slot;
    bool is_signed;
    bool declared; /* The user says that it is a key, however small its values. */
};

/* One entry point of a routine. */
struct callee {
    uint32_t routine;
    bool is_part; /* The compiler split it off the routine, whose head may have been counted. */
    struct operand arguments[KEY_ARGUMENTS];
    struct operand result;
};

struct thread_id {
    uint32_t pid;
    uint32_t tid;
};

struct call {
    const struct callee *callee; /* Has to outlive the tracker. */
    uint64_t sp;
    uint64_t ip;
    uint64_t return_address;
    uint64_t arguments[KEY_ARGUMENTS];
};

struct tracker;

struct tracker *tracker_new(struct tree *tree);
/* Takes NULL. */
void tracker_free(struct tracker *tracker);

/* False if the call could not be counted: the tree is full, or a loss has left its caller open. */
bool tracker_enter(struct tracker *tracker, struct thread_id id, int64_t time,
                   const struct call *call);
/* `sp` is as it was on entry. */
void tracker_leave(struct tracker *tracker, struct thread_id id, int64_t time, uint64_t sp,
                   uint64_t result);
/* The thread has made a system call, so its time in the kernel is its own until the next probe. */
void tracker_enter_kernel(struct tracker *tracker, struct thread_id id);
/* Credits a sample of CPU time to the thread's innermost call, unless a probe has caused it.
 * Returns that call's routine, or ROUTINE_NONE. */
uint32_t tracker_sample(struct tracker *tracker, struct thread_id id, int64_t time, uint64_t ip,
                        bool in_program);
/* Events are missing here. */
void tracker_lose(struct tracker *tracker);
/* Ends the calls that are still open. */
void tracker_finish(struct tracker *tracker);
