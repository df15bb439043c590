/* What the walkers of interpreters' frames are told, and what they report, both in the kernel and
 * in user space.
 *
 * A stack names each function by an id. The function's texts travel apart from it, in a
 * description, so that they are copied once in a while and not with every sample. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#define WALK_IS_POSSIBLE true
#else
#define WALK_IS_POSSIBLE false
#endif
#define WALK_IMPOSSIBLE_CAUSE "they are read only on x86-64"

enum walk_runtime { WALK_PYTHON = 1, WALK_V8 = 2 };

/* ---- Settings: how one process lays out its objects ------------------------------------------ */

/* Offsets in bytes. A member that a version lacks has 0. */
struct python_layout {
    uint64_t first_interpreter; /* The address of the pointer to it. */
    uint16_t minor;             /* The 12 of 3.12. */
    uint16_t interpreter_next, interpreter_threads;
    uint16_t thread_next, thread_id, thread_cframe, thread_frame;
    uint16_t cframe_previous, cframe_frame;
    uint16_t frame_previous, frame_code, frame_position, frame_owner;
    uint16_t object_type, type_size;
    uint16_t code_size, code_name, code_file, code_first_line, code_lines;
    uint16_t str_length, str_state, str_ascii_text;
    uint16_t str_kind_bit; /* Where `kind` starts in the state. `compact` and `ascii` follow. */
    uint16_t bytes_length, bytes_data;
    uint16_t frame_copy, code_copies; /* Free-threaded, a thread may run its own bytecode. */
};

/* Instance types, and offsets in bytes from an object's untagged address. */
struct v8_layout {
    uint64_t salt; /* Tells apart processes whose objects have the same addresses. */
    uint64_t text_start, text_end; /* The runtime's own machine code. */
    uint16_t version;              /* 113 for V8 11.3. */
    uint16_t map_type;
    uint16_t first_context_type, last_context_type, shared_type, scope_type, script_type;
    uint16_t function_shared, shared_name, shared_script;
    uint16_t script_source, script_name, script_id;
    uint16_t scope_n_locals, scope_locals;
    uint16_t string_length, string_body;

    /* Machine code follows a header, which from V8 11 is apart from the Code object. */
    uint16_t header_type, header_size, header_code;
    uint16_t code_deoptimization, code_positions;
    uint16_t literals_index, shared_index, inlinings_index; /* In the deoptimization data, */
    uint16_t bytecode_type; /* in whose place code that is not optimised has this. */
};

struct walk_settings {
    uint64_t runtime;
    union {
        struct python_layout python;
        struct v8_layout v8;
    };
};

/* ---- Stacks ---------------------------------------------------------------------------------- */

enum { WALK_MAX_FRAMES = 1000 };

struct walk_frame {
    uint64_t function;
    /* In Python, bytes into the bytecode, and negative before the first instruction. In V8, the
     * address of the instruction. */
    int64_t position;
    /* An address in the native frame that runs this frame, and those inside it that have no
     * anchor; or 0. */
    uint64_t anchor;
};

enum walk_stack_flags {
    WALK_TOO_DEEP = 1 << 0,
    WALK_BROKEN = 1 << 1,   /* A frame could not be read, which hides those outside it. */
    WALK_NO_THREAD = 1 << 2 /* The runtime has no state for this thread. */
};

/* It is cut off after the last frame. */
struct walk_stack {
    uint32_t flags;
    uint32_t n_frames;
    uint64_t top_word;                         /* What sp points at; for V8. */
    struct walk_frame frames[WALK_MAX_FRAMES]; /* Innermost first. */
};

/* ---- Descriptions ---------------------------------------------------------------------------- */

enum { WALK_MAX_TEXT = 512, WALK_MAX_LINES = 4096 };

struct walk_text {
    uint32_t size;  /* In bytes. */
    uint16_t width; /* Of a character: 1 for Latin-1, 2 for UTF-16, or 4; 0 if it was not read. */
    uint16_t is_cut;
    uint8_t bytes[WALK_MAX_TEXT];
};

/* It is cut off after `lines_size` bytes of `lines`. */
struct walk_description {
    uint64_t function;
    uint64_t object;     /* The code object or SharedFunctionInfo. */
    uint64_t source;     /* Python's table of lines, or V8's Script. */
    uint16_t is_partial; /* A part was in a page that the kernel's walker could not fault in. */
    uint16_t lines_size;
    int32_t start; /* In the source: Python's line, or V8's character. */
    struct walk_text name, file;
    uint8_t lines[WALK_MAX_LINES]; /* The start of Python's table. */
};

/* Descriptions are sent again this often, so their reader may forget those that fall out of use. */
#define WALK_DESCRIPTION_LIFE_NS INT64_C(10000000000)

/* ---- Between the kernel and the source ------------------------------------------------------- */

enum walk_record_kind { WALK_STACK = 1, WALK_DESCRIPTION = 2 };

/* A stack or a description follows. */
struct walk_header {
    uint16_t kind;
    uint16_t runtime;
    uint16_t version;      /* Python's minor. */
    uint16_t is_requested; /* See requests.bpf.h. */
    int32_t pid, tid;
    /* Of a stack. The first two are as in its sample. */
    uint64_t sp, pc;
    int64_t time;
    int64_t since; /* Earlier samples of the process may not have been walked. */
};

/* When stacks could not be sent. The source takes the first, and leaves 0. */
struct walk_losses {
    int64_t first, latest;
};

/* A process that is to be walked, by its pid in pavcore's namespace. */
struct walk_process {
    int64_t since;
    struct walk_settings settings;
};

/* The types of program that can hand over to a walker. */
#define WALK_EACH_ENTRY(X)                                                                         \
    X(tracepoint, TRACEPOINT)                                                                      \
    X(raw_tracepoint, RAW_TRACEPOINT) X(uprobe, KPROBE) X(perf_event, PERF_EVENT)
