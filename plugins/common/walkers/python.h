/* Walks the frames of a CPython thread, on x86-64 with glibc. */
#pragma once

#include "steps.h"

enum {
    /* glibc's struct pthread holds the first keys of pthread_setspecific, as pairs of a sequence
     * number and a value. Python takes one of them for its PyThreadState. */
    GLIBC_SPECIFIC_OFFSET = 784,
    GLIBC_SPECIFIC_KEYS = 32,
    PYTHON_OWNED_BY_C = 3, /* From 3.12, such a frame ends the run of one native frame. */
    PYTHON_MAX_OBJECT_LENGTH = 1 << 26
};

struct python_str {
    uint64_t text, length, width; /* The width is 0 if the object could not be read. */
};

static inline struct python_str python_str(struct walk *walk, uint64_t object)
{
    enum { KIND_MASK = 7, COMPACT = 8, ASCII = 16 };
    const struct python_layout *layout = &walk->settings.python;
    block_read(walk, &walk->part, object, layout->str_state);
    uint64_t state = block_bits(&walk->part, layout->str_state) >> layout->str_kind_bit % 32;
    uint64_t length = block_word(&walk->part, layout->str_length);
    if (!(state & COMPACT) || length > PYTHON_MAX_OBJECT_LENGTH)
        return (struct python_str){0};
    /* Other text follows a cache of its UTF-8 and, before 3.12, a length. */
    uint64_t extra = state & ASCII ? 0 : layout->minor < 12 ? 24 : 16;
    return (struct python_str){object + layout->str_ascii_text + extra, length, state & KIND_MASK};
}

WALK_FUNCTION uint64_t python_hash_str(struct walk *walk, uint64_t object)
{
    struct python_str str = python_str(walk, object);
    return hash_memory(walk, str.text, str.length * str.width);
}

WALK_FUNCTION void python_copy_str(struct walk *walk, struct walk_text *text, uint64_t object)
{
    struct python_str str = python_str(walk, object);
    text_read(walk, text, str.text, str.length, str.width);
}

/* Into walk->object. The table of lines is the last member that matters. */
static inline bool python_read_code(struct walk *walk, uint64_t code)
{
    const struct python_layout *layout = &walk->settings.python;
    if (!block_read(walk, &walk->object, code, layout->code_lines))
        return false;
    /* The type is known by the size of its objects, as the linker may have moved it. */
    uint64_t type = block_word(&walk->object, layout->object_type);
    if (type != walk->python.code_type &&
        walk_word(walk, type + layout->type_size) != layout->code_size)
        return false;
    walk->python.code_type = type;
    return type != 0;
}

/* Of the code object that was read last. */
static inline void python_describe(struct walk *walk, uint64_t code)
{
    const struct python_layout *layout = &walk->settings.python;
    struct walk_description *description = &walk->description;
    python_copy_str(walk, &description->name, block_word(&walk->object, layout->code_name));
    python_copy_str(walk, &description->file, block_word(&walk->object, layout->code_file));
    uint64_t lines = block_word(&walk->object, layout->code_lines);
    uint64_t length;
    bool has_lines = walk_read(walk, lines + layout->bytes_length, &length, sizeof length);
    uint64_t size = at_most(length, WALK_MAX_LINES);
    has_lines &= walk_read(walk, lines + layout->bytes_data, description->lines, size);
    description->object = code;
    description->source = lines;
    description->start = (int32_t)block_bits(&walk->object, layout->code_first_line);
    description->lines_size = has_lines ? size : 0;
    description->is_partial = !has_lines || !description->name.width || !description->file.width;
}

/* A code object that has been freed soon gives its address to another, and so do its parts. So the
 * id depends on what they hold. */
static inline uint64_t python_identify(struct walk *walk, uint64_t code)
{
    const struct python_layout *layout = &walk->settings.python;
    uint64_t file = block_word(&walk->object, layout->code_file);
    if (file != walk->python.file) {
        walk->python.file = file;
        walk->python.file_hash = python_hash_str(walk, file);
    }
    uint64_t lines = block_word(&walk->object, layout->code_lines);
    uint64_t id = hash_word(code, walk->python.file_hash);
    id = hash_word(id, (uint32_t)block_bits(&walk->object, layout->code_first_line));
    id = hash_word(id, python_hash_str(walk, block_word(&walk->object, layout->code_name)));
    return hash_word(id, hash_memory(walk, lines + layout->bytes_data,
                                     walk_word(walk, lines + layout->bytes_length)));
}

enum { PYTHON_UNREADABLE = 0, PYTHON_HIDDEN = 1 };

/* The id of a code object, which has then been described; or one of the two above. */
WALK_FUNCTION uint64_t python_function(struct walk *walk, uint64_t code)
{
    const struct python_layout *layout = &walk->settings.python;
    uint64_t slot = hash_word(0, code) % N_RECENT;
    OPAQUE(slot);
    slot %= N_RECENT;
    if (walk->python.recent[slot].code == code)
        return walk->python.recent[slot].function;
    if (!python_read_code(walk, code))
        return PYTHON_UNREADABLE;
    /* From 3.13, the interpreter calls __init__ through code that tracebacks leave out too. */
    if (layout->minor >= 13 && block_word(&walk->object, layout->code_name) ==
                                   block_word(&walk->object, layout->code_file))
        return PYTHON_HIDDEN;
    uint64_t function = python_identify(walk, code);
    walk->python.recent[slot].code = code;
    walk->python.recent[slot].function = function;
    if (!walk_is_described(walk, function)) {
        python_describe(walk, code);
        walk->description.function = function;
        walk_send_description(walk);
    }
    return function;
}

static inline int64_t python_position(struct walk *walk, uint64_t code)
{
    const struct python_layout *layout = &walk->settings.python;
    uint64_t position = block_bits(&walk->frame, layout->frame_position);
    if (layout->minor <= 10)
        return (int32_t)(layout->minor == 10 ? 2 * position : position);
    uint32_t copy =
        layout->frame_copy ? (uint32_t)walk_word(walk, walk->python.frame + layout->frame_copy) : 0;
    if (copy) {
        uint64_t copies = walk_word(walk, code + layout->code_copies); /* A length, and pointers. */
        return (int64_t)(position - walk_word(walk, copies + (1 + (uint64_t)copy) * sizeof copies));
    }
    /* The bytecode follows the code object. */
    return (int64_t)(position - code - layout->code_size);
}

/* In 3.10 and 3.11, each native frame of the interpreter holds a cframe. */
static inline uint64_t python_pop_cframe(struct walk *walk)
{
    const struct python_layout *layout = &walk->settings.python;
    bool is_entry = (uint8_t)block_bits(&walk->frame, layout->frame_owner);
    if (layout->minor != 10 && !(layout->minor == 11 && is_entry))
        return 0;
    uint64_t cframe = walk->python.cframe;
    walk->python.cframe = walk_word(walk, cframe + layout->cframe_previous);
    return cframe;
}

WALK_FUNCTION long python_step(uint32_t index, struct walk **context)
{
    struct walk *walk = *context;
    const struct python_layout *layout = &walk->settings.python;
    uint64_t frame = walk->python.frame;
    if (!frame)
        return WALK_STOP;
    uint64_t last = layout->minor <= 10 ? layout->frame_position : layout->frame_owner;
    if (!block_read(walk, &walk->frame, frame, last & ~7))
        return WALK_STOP;

    if (layout->minor >= 12 &&
        (uint8_t)block_bits(&walk->frame, layout->frame_owner) >= PYTHON_OWNED_BY_C) {
        uint64_t latest = (uint64_t)walk->stack.n_frames - 1;
        OPAQUE(latest);
        if (latest < WALK_MAX_FRAMES && !walk->stack.frames[latest].anchor)
            walk->stack.frames[latest].anchor = frame;
    } else {
        /* From 3.14, the reference is tagged. */
        uint64_t code = block_word(&walk->frame, layout->frame_code) & ~UINT64_C(3);
        uint64_t function = code ? python_function(walk, code) : PYTHON_UNREADABLE;
        if (function == PYTHON_UNREADABLE ||
            (function != PYTHON_HIDDEN &&
             !walk_add_frame(walk, (struct walk_frame){function, python_position(walk, code),
                                                       python_pop_cframe(walk)})))
            return WALK_STOP;
    }
    walk->python.frame = block_word(&walk->frame, layout->frame_previous);
    return WALK_GO_ON;
}

/* The state is the value that names this thread. Which key it has differs from run to run. */
WALK_FUNCTION long python_try_key(uint32_t key, struct walk **context)
{
    struct walk *walk = *context;
    uint64_t at = 2 * (uint64_t)key + 1;
    OPAQUE(at);
    uint64_t state = walk->words[at % N_SCANNED_WORDS];
    if (!state || walk_word(walk, state + walk->settings.python.thread_id) != walk->thread_pointer)
        return WALK_GO_ON;
    walk->python.state = state;
    return WALK_STOP;
}

static inline void python_walk(struct walk *walk)
{
    const struct python_layout *layout = &walk->settings.python;
    walk->python = (struct python_walk){0};
    walk_read(walk, walk->thread_pointer + GLIBC_SPECIFIC_OFFSET, walk->words,
              GLIBC_SPECIFIC_KEYS * 2 * sizeof(uint64_t));
    WALK_REPEAT(GLIBC_SPECIFIC_KEYS, python_try_key, walk);
    uint64_t state = walk->python.state;
    if (!state) {
        walk->stack.flags |= WALK_NO_THREAD;
        return;
    }
    if (layout->thread_cframe)
        walk->python.cframe = walk_word(walk, state + layout->thread_cframe);
    walk->python.frame =
        walk_word(walk, layout->thread_frame ? state + layout->thread_frame
                                             : walk->python.cframe + layout->cframe_frame);
    WALK_REPEAT(2 * WALK_MAX_FRAMES + 2, python_step, walk);
    if (walk->python.frame && !(walk->stack.flags & WALK_TOO_DEEP))
        walk->stack.flags |= WALK_BROKEN;
}
