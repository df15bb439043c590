#include "tracker.h"

#include "detectors/relational/thresholds.h"
#include "keys.h"

#define MAX_THREADS 8192
#define MAX_DEPTH 65536
/* Generous bounds on how long a probe takes, in nanoseconds, and how far it is felt, in bytes. */
#define PROBE_DURATION 40000
#define PROBE_SKID 16

struct held_key {
    uint64_t value;
    uint32_t user; /* Who had used it last when this frame received it. */
};

struct child_count {
    uint32_t context;
    uint64_t calls;
};

struct frame {
    const struct callee *callee; /* NULL in the thread's root frame. */
    uint64_t sp;
    uint64_t return_address;
    uint32_t context; /* CONTEXT_NONE if the call is not counted. */
    uint32_t owner;   /* The frame that its calls go to: itself or, in recursion, the outermost. */
    uint32_t caller;  /* The frame that this call went to. */
    uint32_t epoch;
    uint32_t last_child;
    enum sign last_sign; /* Of what the last child returned. */
    unsigned n_keys;
    struct held_key keys[KEY_ARGUMENTS];
    GArray *children; /* Of struct child_count; stays for the next frame at this depth. */
};

struct thread {
    struct thread_id id;
    int64_t last_event;
    uint64_t resumed_at;   /* The address at which it went on after that, */
    bool made_system_call; /* whether it has made one since, */
    bool was_sampled;      /* or has been sampled. */
    uint32_t depth;
    GArray *frames;
    GList by_use;
};

struct tracker {
    struct tree *tree;
    struct keys *keys;
    GHashTable *threads;
    GQueue by_use;  /* The most recent first. */
    uint32_t epoch; /* The number of losses so far. */
};

/* ---- Frames ---------------------------------------------------------------------------------- */

static struct frame *frame_at(const struct thread *thread, uint32_t depth)
{
    return &g_array_index(thread->frames, struct frame, depth);
}

static struct frame *top_frame(const struct thread *thread)
{
    return frame_at(thread, thread->depth - 1);
}

static void frame_clear(void *frame)
{
    g_clear_pointer(&((struct frame *)frame)->children, g_array_unref);
}

static struct frame *push_frame(struct thread *thread, struct frame contents)
{
    if (thread->depth == thread->frames->len)
        g_array_set_size(thread->frames, thread->depth + 1);
    struct frame *frame = frame_at(thread, thread->depth++);
    contents.children = frame->children;
    *frame = contents;
    return frame;
}

static void pop_frame(struct tracker *tracker, struct thread *thread)
{
    GArray *children = top_frame(thread)->children;
    thread->depth--;
    if (!children || children->len == 0)
        return;
    for (guint i = 0; i < children->len; i++) {
        const struct child_count *child = &g_array_index(children, struct child_count, i);
        context_add_burst(tree_at(tracker->tree, child->context), child->calls);
    }
    g_array_set_size(children, 0);
}

static void count_child(struct tracker *tracker, struct frame *frame, uint32_t context)
{
    tree_at(tracker->tree, context)->calls++;
    if (!frame->children)
        frame->children = g_array_new(FALSE, FALSE, sizeof(struct child_count));
    for (guint i = frame->children->len; i-- > 0;) {
        struct child_count *child = &g_array_index(frame->children, struct child_count, i);
        if (child->context == context) {
            child->calls++;
            return;
        }
    }
    g_array_append_vals(frame->children, &(struct child_count){context, 1}, 1);
}

/* ---- Threads --------------------------------------------------------------------------------- */

static void end_thread(struct tracker *tracker, struct thread *thread)
{
    while (thread->depth > 0)
        pop_frame(tracker, thread);
    g_queue_unlink(&tracker->by_use, &thread->by_use);
    g_hash_table_remove(tracker->threads, GUINT_TO_POINTER(thread->id.tid));
    g_array_unref(thread->frames);
    g_free(thread);
}

static struct thread *start_thread(struct tracker *tracker, struct thread_id id)
{
    /* Nothing says when a thread exits, so the one that has been idle longest makes room. */
    if (tracker->by_use.length == MAX_THREADS)
        end_thread(tracker, g_queue_peek_tail(&tracker->by_use));

    struct thread *thread = g_new0(struct thread, 1);
    thread->id = id;
    thread->by_use.data = thread;
    thread->frames = g_array_new(FALSE, TRUE, sizeof(struct frame));
    g_array_set_clear_func(thread->frames, frame_clear);
    push_frame(thread, (struct frame){.sp = UINT64_MAX, .last_sign = SIGN_UNKNOWN});
    g_hash_table_insert(tracker->threads, GUINT_TO_POINTER(id.tid), thread);
    return thread;
}

static struct thread *touch_thread(struct tracker *tracker, struct thread_id id, int64_t time)
{
    struct thread *thread = g_queue_peek_head(&tracker->by_use);
    if (!thread || thread->id.tid != id.tid) {
        thread = g_hash_table_lookup(tracker->threads, GUINT_TO_POINTER(id.tid));
        if (thread)
            g_queue_unlink(&tracker->by_use, &thread->by_use);
        else
            thread = start_thread(tracker, id);
        g_queue_push_head_link(&tracker->by_use, &thread->by_use);
    }
    thread->id = id;
    thread->last_event = time;
    thread->made_system_call = thread->was_sampled = false;
    return thread;
}

/* ---- Keys ------------------------------------------------------------------------------------ */

static uint64_t operand_value(const struct operand *operand, uint64_t contents)
{
    return operand->size < 8 ? contents & ((UINT64_C(1) << 8 * operand->size) - 1) : contents;
}

static bool is_key(const struct operand *operand, uint64_t value)
{
    return operand->declared || (operand->size == 8 && key_is_distinctive(value));
}

static enum sign sign_of(const struct operand *operand, uint64_t value)
{
    if (operand->size == 0)
        return SIGN_UNKNOWN;
    if (value == 0)
        return SIGN_ZERO;
    return operand->is_signed && value >> (8 * operand->size - 1) ? SIGN_NEGATIVE : SIGN_POSITIVE;
}

/* A key that is only being passed down keeps the user that its first holder saw. Otherwise the last
 * user would always be the caller. */
static uint32_t last_user(const struct thread *thread, const struct frame *frame, uint64_t value,
                          const struct key_history *history)
{
    for (; frame->callee; frame = frame_at(thread, frame->caller)) {
        for (unsigned i = 0; i < frame->n_keys; i++) {
            if (frame->keys[i].value == value)
                return frame->keys[i].user;
        }
    }
    return history->user;
}

static void add_link(struct tracker *tracker, uint32_t context, enum link_kind kind, unsigned slot,
                     uint32_t other)
{
    /* The root, as a context or as a routine, stands for nobody. */
    if (other != CONTEXT_ROOT)
        context_add_link(tree_at(tracker->tree, context), (struct link){kind, slot, other, 1});
}

static void link_arguments(struct tracker *tracker, struct thread *thread, const struct call *call)
{
    struct frame *frame = top_frame(thread);
    for (unsigned i = 0; i < KEY_ARGUMENTS; i++) {
        const struct operand *operand = &call->callee->arguments[i];
        uint64_t value = operand_value(operand, call->arguments[i]);
        if (!is_key(operand, value))
            continue;
        struct key_history *history = keys_touch(tracker->keys, thread->id.pid, value);
        uint32_t user = last_user(thread, frame, value, history);
        add_link(tracker, frame->context, LINK_USED_BY, operand->slot, user);
        add_link(tracker, frame->context, LINK_MADE_BY, operand->slot, history->maker);
        history->user = frame->context;
        frame->keys[frame->n_keys++] = (struct held_key){value, user};
    }
}

static void link_result(struct tracker *tracker, struct thread *thread, uint64_t contents)
{
    const struct frame *frame = top_frame(thread);
    if (frame->context == CONTEXT_NONE || frame->owner != thread->depth - 1)
        return;
    const struct operand *operand = &frame->callee->result;
    uint64_t value = operand_value(operand, contents);
    frame_at(thread, frame->caller)->last_sign = sign_of(operand, value);
    if (!is_key(operand, value))
        return;
    struct key_history *history = keys_touch(tracker->keys, thread->id.pid, value);
    add_link(tracker, frame->context, LINK_USED_BY, SLOT_RESULT,
             last_user(thread, frame, value, history));
    history->maker = frame->callee->routine;
}

/* ---- Calls ----------------------------------------------------------------------------------- */

/* Of a call that has the stack pointer of the top frame: whether that frame jumped to it, or else
 * has gone. A jump leaves the return address as it was, or as a return probe has changed it: to the
 * kernel's trampoline, which starts a page. */
static bool is_tail_call(const struct thread *thread, const struct call *call)
{
    if (call->return_address != top_frame(thread)->return_address && call->return_address % 4096)
        return false;
    /* Once round a cycle of jumps is a loop, and must not deepen the stack. */
    for (const struct frame *frame = top_frame(thread); frame->sp == call->sp; frame--) {
        if (frame->callee == call->callee)
            return false;
    }
    return true;
}

static void pop_finished(struct tracker *tracker, struct thread *thread, const struct call *call)
{
    while (thread->depth > 1 &&
           (top_frame(thread)->sp < call->sp ||
            (top_frame(thread)->sp == call->sp && !is_tail_call(thread, call))))
        pop_frame(tracker, thread);
}

/* The frame of a routine among those that `depth` is counted under, or 0. */
static uint32_t find_open_call(const struct thread *thread, uint32_t depth, uint32_t routine)
{
    while (depth > 0 && frame_at(thread, depth)->callee->routine != routine)
        depth = frame_at(thread, depth)->caller;
    return depth;
}

static uint32_t child_context(struct tracker *tracker, const struct frame *caller, uint32_t routine)
{
    if (caller->context == CONTEXT_NONE)
        return CONTEXT_NONE;
    /* After a loss the caller may have returned long ago. It must not seem to call something new,
     * unless it is a driver, about which no relation is claimed. */
    if (caller->epoch != tracker->epoch &&
        tree_at(tracker->tree, caller->context)->calls >= MIN_REFERENCES)
        return tree_find(tracker->tree, caller->context, routine);
    return tree_add(tracker->tree, caller->context, routine);
}

static void link_sibling(struct tracker *tracker, struct frame *caller, uint32_t context)
{
    uint32_t sibling = caller->last_child;
    if (sibling != context && sibling != CONTEXT_ROOT) {
        add_link(tracker, context, LINK_AFTER, 0, sibling);
        if (caller->last_sign != SIGN_UNKNOWN)
            add_link(tracker, context, LINK_GUARD, caller->last_sign,
                     tree_at(tracker->tree, sibling)->routine);
    }
    caller->last_child = context;
    caller->last_sign = SIGN_UNKNOWN;
}

/* Recursion is folded into the outermost call, so that its depth makes no new contexts. */
static void enter_again(struct tracker *tracker, struct thread *thread, struct frame frame)
{
    struct frame *outermost = frame_at(thread, frame.owner);
    const struct callee *direct = top_frame(thread)->callee;
    bool continues =
        frame.callee->is_part && !direct->is_part && direct->routine == frame.callee->routine;
    uint32_t again =
        continues ? CONTEXT_NONE : child_context(tracker, outermost, frame.callee->routine);
    if (again != CONTEXT_NONE)
        count_child(tracker, outermost, again);
    frame.context = outermost->context;
    push_frame(thread, frame);
}

bool tracker_enter(struct tracker *tracker, struct thread_id id, int64_t time,
                   const struct call *call)
{
    struct thread *thread = touch_thread(tracker, id, time);
    thread->resumed_at = call->ip;
    pop_finished(tracker, thread, call);
    if (thread->depth == MAX_DEPTH)
        return false;

    struct frame frame = {
        .callee = call->callee,
        .sp = call->sp,
        .return_address = call->return_address,
        .caller = top_frame(thread)->owner,
        .epoch = tracker->epoch,
        .last_sign = SIGN_UNKNOWN,
    };
    frame.owner = find_open_call(thread, frame.caller, call->callee->routine);
    if (frame.owner > 0) {
        enter_again(tracker, thread, frame);
        return true;
    }

    frame.owner = thread->depth;
    frame.context = child_context(tracker, frame_at(thread, frame.caller), call->callee->routine);
    push_frame(thread, frame);
    if (frame.context == CONTEXT_NONE)
        return false;
    count_child(tracker, frame_at(thread, frame.caller), frame.context);
    link_sibling(tracker, frame_at(thread, frame.caller), frame.context);
    link_arguments(tracker, thread, call);
    return true;
}

void tracker_leave(struct tracker *tracker, struct thread_id id, int64_t time, uint64_t sp,
                   uint64_t result)
{
    struct thread *thread = touch_thread(tracker, id, time);
    /* A chain of tail calls ends as one, with one result. */
    while (thread->depth > 1 && top_frame(thread)->sp <= sp) {
        if (top_frame(thread)->sp == sp)
            link_result(tracker, thread, result);
        thread->resumed_at = top_frame(thread)->return_address;
        pop_frame(tracker, thread);
    }
}

void tracker_enter_kernel(struct tracker *tracker, struct thread_id id)
{
    struct thread *thread = g_hash_table_lookup(tracker->threads, GUINT_TO_POINTER(id.tid));
    if (thread)
        thread->made_system_call = true;
}

/* A probe costs far more than most calls. Its time is sampled in the kernel, in the kernel's page
 * of trampolines, or on the first instructions after it, where a timer that it held up goes off.
 * A thread that is preempted in a probe takes any length of time over it, but is seldom sampled
 * twice. */
static bool is_probe_cost(const struct thread *thread, int64_t time, uint64_t ip, bool in_program)
{
    if (thread->made_system_call)
        return false;
    bool has_just_resumed = ip - thread->resumed_at < PROBE_SKID;
    bool in_kernel = ip > INT64_MAX;
    if (time - thread->last_event >= PROBE_DURATION)
        return !thread->was_sampled && (in_kernel || has_just_resumed);
    return !in_program || has_just_resumed;
}

uint32_t tracker_sample(struct tracker *tracker, struct thread_id id, int64_t time, uint64_t ip,
                        bool in_program)
{
    struct thread *thread = g_hash_table_lookup(tracker->threads, GUINT_TO_POINTER(id.tid));
    if (!thread)
        return ROUTINE_NONE;
    bool counts =
        top_frame(thread)->context != CONTEXT_NONE && !is_probe_cost(thread, time, ip, in_program);
    thread->was_sampled = true;
    if (!counts)
        return ROUTINE_NONE;
    struct context *context = tree_at(tracker->tree, top_frame(thread)->context);
    context->samples++;
    return context->routine;
}

void tracker_lose(struct tracker *tracker)
{
    tracker->epoch++;
}

void tracker_finish(struct tracker *tracker)
{
    while (tracker->by_use.length > 0)
        end_thread(tracker, g_queue_peek_head(&tracker->by_use));
}

struct tracker *tracker_new(struct tree *tree)
{
    struct tracker *tracker = g_new0(struct tracker, 1);
    tracker->tree = tree;
    tracker->keys = keys_new();
    tracker->threads = g_hash_table_new(NULL, NULL);
    return tracker;
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    tracker_finish(tracker);
    g_hash_table_unref(tracker->threads);
    keys_free(tracker->keys);
    g_free(tracker);
}
