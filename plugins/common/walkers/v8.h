/* Walks the JavaScript frames of a V8 thread, on x86-64 without pointer compression. */
#pragma once

#include "steps.h"

/* The low bits of a string's instance type. */
enum v8_string_type {
    V8_SEQUENTIAL = 0,
    V8_CONS = 1,
    V8_EXTERNAL = 2,
    V8_SLICED = 3,
    V8_THIN = 5,
    V8_REPRESENTATION = 7,
    V8_ONE_BYTE = 8,
    V8_UNCACHED = 16,
    V8_FIRST_NONSTRING = 128,
    V8_NO_TYPE = UINT16_MAX
};

enum {
    V8_WORD = sizeof(uint64_t),
    V8_MAX_LISTED_LOCALS = 75, /* From this many on, a scope has their names in a table. */
    V8_DEBUG_INFO_SCRIPT = 24,
    V8_MAX_FRAME_SIZE = 1 << 18,
    V8_MAX_DOUBTFUL_SIZE = 512,
    V8_MAX_SCAN = 8192, /* How much stack a run of functions without frame pointers may take. */
    V8_MAX_STEPS = 4 * WALK_MAX_FRAMES
};

/* What lies around the frame pointer of a JavaScript function, whichever tier runs it. */
struct v8_frame {
    uint64_t n_arguments, function, context, caller_fp, return_address;
};

/* A reference to an object has its lowest bit set, and a small integer is in the upper half. */
static inline bool v8_is_object(uint64_t value)
{
    return value % V8_WORD == 1;
}

static inline int32_t v8_integer(uint64_t value)
{
    return (int32_t)(value >> 32);
}

static inline uint64_t v8_member(struct walk *walk, uint64_t object, uint64_t offset)
{
    return walk_word(walk, object - 1 + offset);
}

WALK_FUNCTION uint64_t v8_type(struct walk *walk, uint64_t object)
{
    uint64_t map = v8_is_object(object) ? v8_member(walk, object, 0) : 0;
    /* While the collector moves an object, the old copy has the address of the new one here. */
    if (map && !v8_is_object(map))
        map = walk_word(walk, map);
    uint16_t type;
    return v8_is_object(map) &&
                   walk_read(walk, map - 1 + walk->settings.v8.map_type, &type, sizeof type)
               ? type
               : V8_NO_TYPE;
}

/* ---- Strings --------------------------------------------------------------------------------- */

static inline uint32_t v8_string_length(struct walk *walk, uint64_t string)
{
    uint32_t length;
    walk_read(walk, string - 1 + walk->settings.v8.string_length, &length, sizeof length);
    return length;
}

/* Goes from a string to the one that holds its text, and from that one to the text. */
WALK_FUNCTION long v8_unwrap_string(uint32_t index, struct walk **context)
{
    struct walk *walk = *context;
    struct v8_string *string = &walk->v8.string;
    uint64_t type = v8_type(walk, string->object);
    if (type >= V8_FIRST_NONSTRING)
        return WALK_STOP;
    uint64_t body = string->object - 1 + walk->settings.v8.string_body;
    uint64_t second = walk_word(walk, body + V8_WORD);
    uint64_t representation = type & V8_REPRESENTATION;
    if (representation == V8_SEQUENTIAL || (representation == V8_EXTERNAL && ~type & V8_UNCACHED)) {
        string->width = type & V8_ONE_BYTE ? 1 : 2;
        string->text =
            (representation == V8_SEQUENTIAL ? body : second) + string->offset * string->width;
        return WALK_STOP;
    }
    /* Once two strings that were joined have been used as one, the first has all of the text. */
    if (representation == V8_EXTERNAL ||
        (representation == V8_CONS && v8_string_length(walk, second)))
        return WALK_STOP;
    if (representation == V8_SLICED)
        string->offset += v8_integer(second);
    string->object = walk_word(walk, body);
    return WALK_GO_ON;
}

/* Into walk->v8.string, whose width is 0 if this is no string, or one in several pieces. */
static inline void v8_find_text(struct walk *walk, uint64_t object)
{
    enum { MAX_WRAPPERS = 4 };
    walk->v8.string =
        (struct v8_string){.object = object, .length = v8_string_length(walk, object)};
    WALK_REPEAT(MAX_WRAPPERS, v8_unwrap_string, walk);
}

static inline void v8_push_piece(struct v8_rope *rope, uint64_t string)
{
    uint64_t top = rope->n_pending++;
    OPAQUE(top);
    rope->pending[top % N_PENDING_PIECES] = string;
}

/* Copies the next piece, or puts its halves in its place. If that fails, some are left pending. */
WALK_FUNCTION long v8_take_piece(uint32_t index, struct walk **context)
{
    struct walk *walk = *context;
    struct v8_rope *rope = &walk->rope;
    uint64_t top = rope->n_pending - 1;
    OPAQUE(top);
    if (top >= N_PENDING_PIECES - 1)
        return WALK_STOP;
    uint64_t piece = rope->pending[top];
    v8_find_text(walk, piece);
    const struct v8_string *string = &walk->v8.string;
    if (!string->width) {
        uint64_t type = v8_type(walk, string->object), body = walk->settings.v8.string_body;
        if (type >= V8_FIRST_NONSTRING || (type & V8_REPRESENTATION) != V8_CONS)
            return WALK_STOP;
        rope->n_pending = top;
        v8_push_piece(rope, v8_member(walk, string->object, body + V8_WORD));
        v8_push_piece(rope, v8_member(walk, string->object, body));
        return WALK_GO_ON;
    }
    struct walk_text *text = rope->is_for_file ? &walk->description.file : &walk->description.name;
    uint64_t start = at_most(text->size, WALK_MAX_TEXT), size = string->length * string->width;
    uint64_t taken = at_most(at_most(size, WALK_MAX_TEXT - start), WALK_MAX_TEXT);
    if ((start && string->width != text->width) ||
        !walk_read(walk, string->text, text->bytes + start, taken))
        return WALK_STOP;
    text->size = start + taken;
    text->width = string->width;
    text->is_cut |= taken < size;
    rope->n_pending = top;
    return WALK_GO_ON;
}

/* A name that was inferred, as from `a.b.c = function`, is a tree of its parts. */
WALK_FUNCTION void v8_copy_string(struct walk *walk, struct walk_text *text, uint64_t object)
{
    enum { MAX_TURNS = 48 };
    text->size = text->is_cut = 0;
    text->width = 1;
    /* What is known to be no string, such as `undefined`, counts as an empty one. */
    uint64_t type = v8_type(walk, object);
    if (!v8_is_object(object) || (type >= V8_FIRST_NONSTRING && type != V8_NO_TYPE))
        return;
    walk->rope.is_for_file = text == &walk->description.file;
    walk->rope.n_pending = 0;
    v8_push_piece(&walk->rope, object);
    WALK_REPEAT(MAX_TURNS, v8_take_piece, walk);
    if (walk->rope.n_pending)
        text->width = text->size = 0;
}

/* ---- Functions ------------------------------------------------------------------------------- */

/* Of the SharedFunctionInfo in walk->object; 0 if it has none, as for a built-in function. */
static inline uint64_t v8_script(struct walk *walk)
{
    const struct v8_layout *layout = &walk->settings.v8;
    uint64_t script = block_word(&walk->object, layout->shared_script);
    if (v8_type(walk, script) == layout->script_type)
        return script;
    /* Up to Node 20, a debugger puts its own object in between. */
    script = v8_member(walk, script, V8_DEBUG_INFO_SCRIPT);
    return v8_type(walk, script) == layout->script_type ? script : 0;
}

/* After the names and kinds of its captured variables, a function's scope has the name, a number,
 * and the name that was inferred from an assignment. Its start in the source comes next or, from
 * Node 24, just before the variables. */
static inline void v8_describe_scope(struct walk *walk, uint64_t scope)
{
    const struct v8_layout *layout = &walk->settings.v8;
    struct walk_description *description = &walk->description;
    uint64_t n_locals = (uint32_t)v8_integer(v8_member(walk, scope, layout->scope_n_locals));
    uint64_t name_at = layout->scope_locals +
                       V8_WORD * (n_locals + (n_locals < V8_MAX_LISTED_LOCALS ? n_locals : 1));
    uint64_t inferred = v8_member(walk, scope, name_at + 2 * V8_WORD);
    v8_copy_string(walk, &description->name, v8_member(walk, scope, name_at));
    if (description->name.width && !description->name.size)
        v8_copy_string(walk, &description->name, inferred);
    uint64_t start_at = layout->scope_n_locals + V8_WORD;
    if (start_at == layout->scope_locals)
        start_at = name_at + 3 * V8_WORD;
    /* The top level of a script has no inferred name. */
    description->start = v8_is_object(inferred) ? v8_integer(v8_member(walk, scope, start_at)) : 0;
}

/* Into walk->object. */
static inline bool v8_read_shared(struct walk *walk, uint64_t shared)
{
    const struct v8_layout *layout = &walk->settings.v8;
    return v8_type(walk, shared) == layout->shared_type &&
           block_read(walk, &walk->object, shared - 1, layout->shared_script);
}

/* These two take the SharedFunctionInfo that was read last, and its script. */
static inline void v8_describe(struct walk *walk, uint64_t shared, uint64_t script)
{
    const struct v8_layout *layout = &walk->settings.v8;
    struct walk_description *description = &walk->description;
    uint64_t name = block_word(&walk->object, layout->shared_name);
    description->start = 0;
    if (v8_type(walk, name) == layout->scope_type)
        v8_describe_scope(walk, name);
    else
        v8_copy_string(walk, &description->name, name);
    v8_copy_string(walk, &description->file,
                   script ? v8_member(walk, script, layout->script_name) : 0);
    description->is_partial = !description->name.width || !description->file.width;
    description->object = shared;
    description->source = script;
    description->lines_size = 0;
}

static inline uint64_t v8_identify(struct walk *walk, uint64_t shared, uint64_t script)
{
    const struct v8_layout *layout = &walk->settings.v8;
    uint64_t id = hash_word(layout->salt, shared);
    id = hash_word(id, block_word(&walk->object, layout->shared_name));
    return hash_word(id, script ? v8_member(walk, script, layout->script_id) : 0);
}

/* The id of a SharedFunctionInfo, which has then been described; 0 if it is none. */
static inline uint64_t v8_function(struct walk *walk, uint64_t shared)
{
    if (!v8_read_shared(walk, shared))
        return 0;
    uint64_t script = v8_script(walk);
    uint64_t function = v8_identify(walk, shared, script);
    if (!walk_is_described(walk, function)) {
        v8_describe(walk, shared, script);
        walk->description.function = function;
        walk_send_description(walk);
    }
    return function;
}

/* ---- Frames ---------------------------------------------------------------------------------- */

/* Native code saves registers in the same places, and these may hold objects too. */
static inline bool v8_is_javascript(struct walk *walk, const struct v8_frame *frame)
{
    const struct v8_layout *layout = &walk->settings.v8;
    if (frame->n_arguments > 1 << 24 || !v8_is_object(frame->function))
        return false;
    uint64_t type = v8_type(walk, frame->context);
    return type >= layout->first_context_type && type <= layout->last_context_type;
}

/* V8's other frames have twice the number of their kind in place of a context. */
static inline bool v8_is_stub(uint64_t context)
{
    return context - 1 < 128 && context % 2 == 0;
}

static inline bool v8_may_follow(uint64_t address, uint64_t outer_fp)
{
    return outer_fp % V8_WORD == 0 && outer_fp - address - 1 < V8_MAX_FRAME_SIZE;
}

static inline bool v8_is_in_text(const struct walk *walk, uint64_t address)
{
    return address >= walk->settings.v8.text_start && address < walk->settings.v8.text_end;
}

WALK_FUNCTION long v8_try_word(uint32_t index, struct walk **context)
{
    struct walk *walk = *context;
    uint64_t at = index;
    OPAQUE(at);
    uint64_t function = walk->words[at % N_SCANNED_WORDS];
    uint64_t scope = walk->words[(at + 1) % N_SCANNED_WORDS];
    uint64_t fp = walk->words[(at + 2) % N_SCANNED_WORDS];
    uint64_t return_address = walk->words[(at + 3) % N_SCANNED_WORDS];
    uint64_t address = walk->v8.scan_from;
    walk->v8.scan_from += V8_WORD;
    if (!v8_may_follow(address, fp) || !(v8_is_in_text(walk, return_address) || v8_is_stub(scope) ||
                                         (v8_is_object(function) && v8_is_object(scope))))
        return WALK_GO_ON;
    walk->v8.fp = address;
    walk->v8.has_scanned = true;
    return WALK_STOP;
}

static inline void v8_scan_after(struct walk *walk, uint64_t address)
{
    walk->v8.scan_from = address;
    walk->v8.scan_end = address + V8_MAX_SCAN;
}

/* Node keeps frame pointers, but libc and add-ons use the register for other things. The chain is
 * then picked up at the next frame that returns into Node, or may be V8's own. Stale ones are
 * found too, but only frames that unwinding comes to are named. */
static inline long v8_scan(struct walk *walk)
{
    if (walk->v8.scan_from >= walk->v8.scan_end ||
        !walk_read(walk, walk->v8.scan_from - 2 * V8_WORD, walk->words, sizeof walk->words))
        return WALK_STOP;
    WALK_REPEAT(N_SCANNED_WORDS - 3, v8_try_word, walk);
    return WALK_GO_ON;
}

/* A frame that may be stale, or no frame at all, must not lead far, past those that are real. The
 * way to its caller is searched instead. */
static inline void v8_choose_next(struct walk *walk, uint64_t fp, const struct v8_frame *frame,
                                  bool is_javascript)
{
    struct v8_walk *v8 = &walk->v8;
    bool is_frame = is_javascript || v8_is_in_text(walk, frame->return_address);
    bool has_caller = v8_may_follow(fp, frame->caller_fp);
    if (is_frame)
        v8_scan_after(walk, fp + 2 * V8_WORD);
    if (is_frame && has_caller && v8->scan_end <= frame->caller_fp)
        v8->scan_end = frame->caller_fp + V8_WORD;
    bool is_trusted = !v8->has_scanned && (is_frame || v8_is_stub(frame->context));
    v8->fp = has_caller && (is_trusted || frame->caller_fp - fp <= V8_MAX_DOUBTFUL_SIZE)
                 ? frame->caller_fp
                 : 0;
    v8->pc = frame->return_address - 1;
    v8->pc_fp = frame->caller_fp;
}

WALK_FUNCTION long v8_step(uint32_t index, struct walk **context)
{
    struct walk *walk = *context;
    uint64_t fp = walk->v8.fp, pc = fp == walk->v8.pc_fp ? walk->v8.pc : 0;
    if (!fp)
        return v8_scan(walk);
    struct v8_frame frame;
    uint64_t start = fp - offsetof(struct v8_frame, caller_fp);
    walk_read(walk, start, &frame, sizeof frame);
    /* What lies below the sp is left from an earlier call. */
    bool is_javascript = start >= walk->stack_header.sp && v8_is_javascript(walk, &frame);
    v8_choose_next(walk, fp, &frame, is_javascript);
    if (!is_javascript)
        return WALK_GO_ON;
    uint64_t function =
        v8_function(walk, v8_member(walk, frame.function, walk->settings.v8.function_shared));
    bool is_full =
        function && !walk_add_frame(walk, (struct walk_frame){function, (int64_t)pc, fp});
    return is_full ? WALK_STOP : WALK_GO_ON;
}

static inline void v8_walk(struct walk *walk)
{
    uint64_t sp = walk->stack_header.sp;
    walk->v8 = (struct v8_walk){v8_may_follow(sp - 1, walk->fp) ? walk->fp : 0,
                                walk->stack_header.pc, walk->fp};
    walk->stack.top_word = walk_word(walk, sp);
    v8_scan_after(walk, sp);
    WALK_REPEAT(V8_MAX_STEPS, v8_step, walk);
}
