/* The contract between pavcore and its plugins. Compiles alone as C99 and as C++.
 *
 * A plugin is a shared object NAME.so that exports pav_plugin_entry() and nothing else. Data goes
 * one way: source, batch of events, detector, finding, action.
 *
 * Evolution. A struct that starts with `size` grows only at its end, and zero in a new member means
 * the old behaviour. Set `size` to the sizeof that you compiled with, also in a copy of a struct
 * that you were given. What you are given may be older than your header, the host and another
 * plugin's frames included: test a member that came after version 1 with PAV_HAS. Structs without
 * `size` never change. A plugin lists structs as an array that ends with a zeroed element (the core
 * steps by each element's `size`); the core lists them as an array of pointers. Ignore flags, kinds
 * and roles that you do not know, and take a test with an unknown operator to be true.
 *
 * Ownership. Whatever is passed to a function is borrowed for that call, and the core copies what
 * it keeps. What the core returns lives until your `destroy` returns. Exceptions are stated.
 *
 * Threads. Calls on one instance never overlap, so its state needs no lock. Callbacks have tags:
 *   [plan]    The main thread, before anything runs. --check stops after these calls, so they may
 *             read the system but must not change it.
 *   [main]    The main thread, while none of the instance's other threads run.
 *   [own]     A thread that belongs to this instance. It may block.
 *   [stream]  The thread of whichever source is emitting, with the stream locked. It holds up
 *             capture, so it must not block.
 *   [any]     Any thread, at any time, also several at once.
 * Signals are the core's and are blocked in every thread. Start threads from `start` onwards, and
 * child processes only from threads other than the main one, whose children the core reaps.
 *
 * Time is signed nanoseconds on one axis for the whole run: CLOCK_MONOTONIC when live. */
#ifndef PAVCORE_PLUGIN_H
#define PAVCORE_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only if the contract breaks. Additions show in the `size` members. */
#define PAV_ABI_VERSION 1

/* Whether a struct is new enough to have a member. */
#define PAV_HAS(pointer, member)                                                                   \
    ((const char *)(&(pointer)->member + 1) <= (const char *)(pointer) + (pointer)->size)

/* What callbacks and services return, as an int32_t. */
enum pav_status {
    PAV_ERROR = -1, /* Or any negative number. host->fail has been given the reason. */
    PAV_OK = 0,
    PAV_NO = 1,    /* Declined; see `find` and `bind`. */
    PAV_LATER = 2, /* Not known until the stream is read; see `find`. */
    PAV_STOP = 3   /* The run is ending; see `emit`. */
};

/* ---- Values ---------------------------------------------------------------------------------- */

enum pav_kind {
    PAV_NONE = 0, /* In a value: absent. In a field: the kind may differ from row to row. */
    PAV_INT = 1,
    PAV_UINT = 2,
    PAV_FLOAT = 3,
    PAV_BOOL = 4, /* as.i is 0 or 1 */
    PAV_TEXT = 5, /* Untrusted, and not always UTF-8. */
    PAV_BYTES = 6
};

struct pav_value {
    uint32_t kind;
    uint32_t length; /* Of text or bytes. Text is also followed by a NUL. */
    union {
        int64_t i;
        uint64_t u;
        double f;
        const char *text; /* Text or bytes. */
    } as;
};

/* ---- Events ---------------------------------------------------------------------------------- */

/* What a field means, whatever it is called. An event has at most one field of each role. */
enum pav_role {
    PAV_ROLE_NONE = 0,
    PAV_ROLE_PID = 1,
    PAV_ROLE_TID = 2,
    PAV_ROLE_COMM = 3,
    PAV_ROLE_CPU = 4
};

enum pav_field_flags {
    PAV_FIELD_DEFAULT = 1 << 0, /* The value of a subject that names no field. */
    PAV_FIELD_PRIVATE = 1 << 1, /* The program's own data: absent unless a rule names it. */
    PAV_FIELD_HEX = 1 << 2,     /* An address or a mask, best shown in hexadecimal. */
    PAV_FIELD_LABEL = 1 << 3,   /* Has few distinct values, so a database may index by it. */
    PAV_FIELD_QUIET = 1 << 4    /* For programs: saved, but not printed beside a finding. */
};

struct pav_field {
    uint32_t size;
    uint32_t kind;
    uint32_t role;
    uint32_t flags;
    const char *name;
    const char *unit; /* "ns" for durations, "B" for sizes, any other text, or NULL. */
    const char *help; /* May be NULL. */
};
#define PAV_FIELD(...)                                                                             \
    {                                                                                              \
        .size = sizeof(struct pav_field), __VA_ARGS__                                              \
    }

enum pav_event_flags {
    PAV_EVENT_METRIC = 1 << 0,  /* Samples of a quantity over time, worth plotting unasked. */
    PAV_EVENT_UNTIMED = 1 << 1, /* It has no clock: row N is stamped N seconds. */
    PAV_EVENT_AT_START = 1 << 2 /* Its time is the start of its `duration`, not the end. */
};

/* A type of event as a plugin describes it to host->declare. */
struct pav_declaration {
    uint32_t size;
    uint32_t flags;
    const char *name;
    const char *const *aliases;     /* Other names that match it, ending with NULL; may be NULL. */
    const char *help;               /* May be NULL. */
    const struct pav_field *fields; /* Ends with a zeroed element; may be NULL. */
};

enum pav_operator {
    PAV_EQUAL = 1,
    PAV_NOT_EQUAL = 2,
    PAV_LESS = 3,
    PAV_LESS_EQUAL = 4,
    PAV_GREATER = 5,
    PAV_GREATER_EQUAL = 6,
    PAV_GLOB = 7 /* `*`, `?` and `[...]`, as fnmatch(3) with no flags */
};

/* field OP value. An absent value fails every test. Numbers of any kind compare exactly. */
struct pav_test {
    uint32_t field; /* Index into the event's fields. */
    uint32_t op;
    struct pav_value value;
};

/* Holds if all of its tests do. */
struct pav_clause {
    const struct pav_test *tests;
    uint64_t n_tests;
};

/* The rows for which at least one clause holds; with no clauses, every row. The core tests again,
 * so a provider may deliver more than this, but never less. */
struct pav_filter {
    uint32_t size;
    uint32_t n_clauses;
    const struct pav_clause *clauses;
    const char *reason; /* With no clauses: who needs every row, and why. */
};

/* A declared event, and what the pipeline demands of it. The demand is final in the provider's
 * `prepare` or, for an event declared later than that, when host->declare returns. */
struct pav_event {
    uint32_t size;
    uint32_t flags;
    const char *name;
    const char *help;
    const char *provider; /* The instance that declared it. */
    const struct pav_field *const *fields;
    uint32_t n_fields;
    uint32_t id; /* Small and unique in the run; goes into pav_batch.ids. */

    const struct pav_filter *rows;   /* NULL if nobody wants the event: do not emit it. */
    const struct pav_filter *stacks; /* The rows whose stacks may be asked for; NULL for none. */
    const uint32_t *wanted;          /* The fields whose columns a batch has to fill. */
    uint64_t n_wanted;
};

/* ---- Stacks and rows ------------------------------------------------------------------------- */

enum pav_frame_flags {
    PAV_FRAME_KERNEL = 1 << 0,
    PAV_FRAME_INLINED = 1 << 1, /* Inlined into the frame that follows it. */
    PAV_FRAME_JIT = 1 << 2
};

struct pav_frame {
    uint32_t size;
    uint32_t flags;
    uint64_t address;     /* Relative to the module, if there is one. */
    const char *module;   /* A short name such as "libc.so.6". Any of the three may be NULL. */
    const char *function; /* Demangled. */
    const char *file;
    uint64_t line; /* 0 if unknown. */
};

enum pav_frames_flags {
    PAV_FRAMES_TRUNCATED = 1 << 0, /* The outermost frames are missing. */
    PAV_FRAMES_LOST = 1 << 1       /* A stack was asked for, and lost under load. */
};

struct pav_frames {
    uint32_t size;
    uint32_t flags;
    const struct pav_frame *const *frames; /* Innermost first. */
    uint64_t count;
    const char *note; /* Why frames or names are missing, for the user; or NULL. */
};

enum pav_stack_flags {
    PAV_STACK_STAND_IN = 1 << 0 /* None was captured with the row, so it may resolve as lost. */
};

/* A stack that has been captured but not yet named. Its provider embeds this in a struct of its
 * own. It may outlive its batch and a detector that made it, but not a source that made it. */
struct pav_stack {
    uint32_t size;
    uint32_t weight; /* About how many bytes it holds, so that queues stay bounded. */
    /* [any] Called at most once. The result lives until `release`; NULL means no stack. */
    const struct pav_frames *(*resolve)(struct pav_stack *stack);
    /* [any] Frees it. */
    void (*release)(struct pav_stack *stack);
    uint64_t flags;
};

/* One event with all of its fields, copied out of its batch. Immutable, counted, and usable from
 * any thread. Only the core makes rows. */
struct pav_row {
    uint32_t size;
    uint32_t input; /* The number of the input that it came through. */
    int64_t time;
    const struct pav_event *event;
    const struct pav_value *values; /* One for each of the event's fields. */
};

/* ---- Batches --------------------------------------------------------------------------------- */

#define PAV_BATCH_ROWS 1024 /* The most that a batch holds. */

/* Events in time order, as columns. Types may be mixed, so that order across types is kept.
 *
 * As emitted, ids[row] is a pav_event.id and columns[f][row] is field f of that row's event. Only
 * the event's wanted fields need be filled in if there is an `expand`; without one, all must be.
 *
 * As consumed, it holds only the rows that passed the input's tests. ids[row] is the number of the
 * input, column 0 is the subject's value, and the other columns are those of host->want. */
struct pav_batch {
    uint32_t size;
    uint32_t n_rows;
    const int64_t *times;
    const uint32_t *ids;
    const struct pav_value *const *columns;

    /* Emitted only. Both may be NULL, and are called only from within host->emit, on its thread. */
    void *context;
    /* Fills in all fields of a row; they start out absent. Text has to last until the next call. */
    void (*expand)(void *context, uint32_t row, struct pav_value *values);
    /* Hands over a new stack for a row, or NULL. Keep it cheap: naming belongs in `resolve`. */
    struct pav_stack *(*stack)(void *context, uint32_t row);

    /* Consumed only. */
    const struct pav_event *const *events;
    const uint32_t *groups; /* Under `by`, a number below PAV_MAX_GROUPS for each key; else 0. */
};

#define PAV_MAX_GROUPS 16384 /* Beyond this, the key that has been idle longest is forgotten. */

/* A gap in the stream. It voids whatever waits for a later event, such as an open pair. */
struct pav_loss {
    uint32_t size;
    uint32_t reserved;
    int64_t time;
    uint64_t events;
    uint64_t findings; /* Those that did not fit into this action's queue. */
};

/* ---- Findings and tables --------------------------------------------------------------------- */

struct pav_detail {
    const char *name;
    const char *unit; /* As in pav_field. */
    struct pav_value value;
    uint64_t reserved; /* Zero. */
};

struct pav_point {
    int64_t time;
    double value;
};

struct pav_finding {
    uint32_t size;
    uint32_t n_details;
    const struct pav_detail *details;
    const char *message;    /* Plain words, perhaps several lines; may be NULL. */
    struct pav_value limit; /* What the value was compared with, if anything. */

    const char *severity; /* "info", "warning", "critical" or NULL. The entry's own overrides it. */

    /* Any of these may be absent. The core fills in from the row what the detector leaves zero:
     * `field` and `unit` go with `value`. */
    const struct pav_row *row; /* That of the batch, if host->report is given one. */
    int64_t time;              /* People are shown it only if there is a row. */
    const char *event;
    const char *field;
    const char *unit;
    struct pav_value value;
    struct pav_value key; /* The value of the `by` field. */

    /* Always set by the core. */
    const char *detector;
    const char *rule;                /* Its text; NULL if the detector was not written as a rule. */
    const char *description;         /* The user's words for it, or NULL. */
    const char *const *actions;      /* Ends with NULL. */
    const char *by;                  /* The field of `by`, or NULL. */
    const struct pav_point *history; /* Oldest first, up to and including this one. */
    uint64_t n_history;
};

/* A detector's result beyond single findings. */
struct pav_table {
    uint32_t size;
    uint32_t n_columns;
    const char *name; /* A short identifier. */
    const char *title;
    /* How it is best shown; an action that does not know the word shows a table or nothing.
     *   NULL         a table for people to read, also on the console
     *   "lines"      columns: series name, x, y
     *   "bars"       columns: series name, category, y
     *   "waterfall"  columns: name, depth, start (from the origin), duration; these as PAV_INT */
    const char *view;
    const char *const *columns;
    const char *const *units;       /* May be NULL, as may each of them. */
    const struct pav_value *values; /* Row after row. */
    uint64_t n_rows;
    const char *detector;       /* Set by the core, */
    const char *const *actions; /* as is this: the detector's, ending with NULL. */
};

/* ---- Options --------------------------------------------------------------------------------- */

enum pav_option_type {
    PAV_OPTION_BOOL = 1,     /* PAV_BOOL */
    PAV_OPTION_INT = 2,      /* PAV_INT */
    PAV_OPTION_FLOAT = 3,    /* PAV_FLOAT */
    PAV_OPTION_DURATION = 4, /* PAV_INT, nanoseconds; typed with a unit */
    PAV_OPTION_SIZE = 5,     /* PAV_INT, bytes */
    PAV_OPTION_TEXT = 6,     /* PAV_TEXT; one of `choices`, if there are any */
    PAV_OPTION_LIST = 7,     /* Any number of PAV_TEXT; a lone value is a list of one */
    PAV_OPTION_COMMAND = 8,  /* As a list, but a lone value is split as a shell would split it */
    PAV_OPTION_MAP = 9,      /* PAV_TEXT: key, value, key, value... */
    PAV_OPTION_FILES = 10    /* A source's recordings, -i included; see host->file */
};

enum pav_option_flags {
    PAV_OPTION_REQUIRED = 1 << 0,
    PAV_OPTION_SECRET = 1 << 1, /* Never shown, in messages or by --check. */
    PAV_OPTION_PERCENT = 1 << 2 /* A number in per cent, so 20% may stand for 20. */
};

/* The keys that the core reads in an entry, or keeps for later. No option may have these names. */
#define PAV_RESERVED_KEYS                                                                          \
    "plugin", "name", "description", "severity", "event", "field", "where", "by", "rule",          \
        "actions", "events", "findings", "overflow", "enabled", "labels", "when"

struct pav_option {
    uint32_t size;
    uint16_t type;
    uint16_t flags;
    const char *name;
    const char *fallback; /* The default, as a user would type it; NULL for none. */
    const char *minimum;  /* Likewise, and inclusive. */
    const char *maximum;
    const char *const *choices; /* Ends with NULL; may be NULL. */
    const char *help;
};
#define PAV_OPTION(...)                                                                            \
    {                                                                                              \
        .size = sizeof(struct pav_option), __VA_ARGS__                                             \
    }

/* A further word for a plugin in rules, matched in any case. */
struct pav_alias {
    uint32_t size;
    uint32_t reserved;
    const char *name;
    const char *const *options; /* What it presets, as "key=value", ending with NULL; or NULL. */
};
#define PAV_ALIAS(...)                                                                             \
    {                                                                                              \
        .size = sizeof(struct pav_alias), __VA_ARGS__                                              \
    }

/* ---- The run --------------------------------------------------------------------------------- */

enum pav_target_kind {
    PAV_TARGET_NONE = 0,
    PAV_TARGET_COMMAND = 1, /* Forked before `start`, and held back from exec until after it. */
    PAV_TARGET_PROCESS = 2, /* Running ones or, with recordings, the ones to select from them. */
    PAV_TARGET_MACHINE = 3
};

enum pav_run_flags {
    PAV_RUN_LIVE = 1 << 0,   /* The axis is CLOCK_MONOTONIC, now. */
    PAV_RUN_LISTING = 1 << 1 /* --list-events: there may be no target, and nothing will start. */
};

struct pav_run {
    uint32_t size;
    uint32_t flags;
    const char *version; /* pavcore's */
    uint32_t target;
    int32_t pid; /* The pid that the user gave, or the first that the name matched, or the command's
                  * from `start` on; else 0. host->next_process gives all of them. */
    const char *process_name;      /* The name that the user gave, or NULL. */
    const char *program;           /* A path to the target's executable, or NULL. */
    const char *const *command;    /* Ends with NULL; NULL unless the target is a command. */
    const char *const *recordings; /* The names of all that are read, ending with NULL. */
    /* Fixed before the first batch, finding or table reaches anyone, and before `finish`. */
    int64_t origin;      /* Where the run or recording starts on the axis. */
    int64_t origin_unix; /* The same moment in nanoseconds since 1970; 0 if unknown. */
    int32_t stop_fd;     /* Becomes readable when sources should stop. Poll it, never read it. */
    uint32_t reserved;
};

/* A recording that the core has opened. */
struct pav_file {
    uint32_t size;
    int32_t fd;          /* If `regular` or `directory`, free to pread, map or openat. */
    const char *name;    /* As typed, for messages; "-" is "standard input". */
    const uint8_t *head; /* Its first bytes: up to 64 KiB, fewer from a slow pipe; then a NUL. */
    uint64_t head_size;
    uint32_t regular;
    uint32_t directory;
};

enum pav_input_flags {
    /* Findings are made from these rows: the entry's `where` and `by` apply, and the core keeps the
     * stacks and history that the detector's actions need. Implied by a NULL subject. */
    PAV_INPUT_MAIN = 1 << 0,
    PAV_INPUT_STACKS = 1 << 1,   /* Stacks, whatever the actions need. */
    PAV_INPUT_NUMERIC = 1 << 2,  /* The subject has to be a number; other rows are left out. */
    PAV_INPUT_OPTIONAL = 1 << 3, /* It is no mistake if nothing provides it. */
    PAV_INPUT_PASSIVE = 1 << 4,  /* Optional, and takes only what is declared unasked. */
    PAV_INPUT_ORDERED = 1 << 5   /* In time order with its other inputs, even across sources. */
};

enum pav_want_flags {
    PAV_WANT_OPTIONAL = 1 << 0 /* Absent, rather than a mistake, in events that lack the field. */
};

enum pav_level {
    PAV_LOG_PLAN = 1,    /* Shown by --check only. */
    PAV_LOG_NOTE = 2,    /* To standard error, now. */
    PAV_LOG_WARNING = 3, /* Likewise. */
    PAV_LOG_ERROR = 4,   /* Likewise; the run goes on, and exits with status 1. */
    PAV_LOG_SUMMARY = 5  /* A line of the closing summary, such as "wrote chart.html". */
};

struct pav_host;

/* One use of a plugin in a pipeline. The core makes it, and passes it to every callback. */
struct pav_instance {
    uint32_t size;
    uint32_t reserved;
    const struct pav_host *host;
    const struct pav_run *run;
    const char *name;
    void *state; /* pav_plugin.state_size zeroed bytes; the plugin may point it elsewhere. */

    /* Detectors only; each may be NULL. */
    const char *subject;  /* The entry's event and field, or the call that made it. */
    const char *by;       /* The field that `by` names. */
    const char *function; /* If a rule function made this instance, its name in lower case, */
    const char *const *arguments; /* and its arguments as typed, ending with NULL. Those that
                                   * are key=value become options instead. */
};

typedef void (*pav_counter_visitor)(void *context, const char *instance, const char *name,
                                    uint64_t value);

/* The core's services. None blocks, except where it says so. */
struct pav_host {
    uint32_t size;
    uint32_t abi_version;

    /* -- For every plugin, from any thread -- */

    /* Gives the reason for the PAV_ERROR or PAV_NO that the current callback will return: the cause
     * and the remedy. The core adds the instance and the place of `option`, which may be NULL. */
    void (*fail)(struct pav_instance *self, const char *option, const char *message);
    /* Control characters in `message` are made harmless. */
    void (*log)(struct pav_instance *self, uint32_t level, const char *message);
    /* Value number `index` of an option, validated, or its default; NULL if there is none. */
    const struct pav_value *(*option)(struct pav_instance *self, const char *name, uint32_t index);
    /* A counter for --stats, made on first use. Others read it: change it with relaxed atomics.
     * An action's "suppressed", the findings that it chose not to show, goes into the summary. */
    uint64_t *(*counter)(struct pav_instance *self, const char *name);
    /* Visits every instance's counters, and the core's for it: "seen", "lost", "findings"... */
    void (*each_counter)(struct pav_instance *self, pav_counter_visitor visit, void *context);
    /* Ends the run in good order. `reason` goes into the summary. */
    void (*stop)(struct pav_instance *self, const char *reason);
    /* Whether the run reads this file, as a recording, a pipeline or the target's program. Ask
     * before you overwrite one. */
    uint32_t (*reads_file)(struct pav_instance *self, const char *path);
    /* Takes and drops a reference. Drop all of yours by the end of `destroy`. */
    const struct pav_row *(*row_ref)(const struct pav_row *row);
    void (*row_unref)(const struct pav_row *row);
    /* The row's stack, which lives as long as the row; NULL if it has none. The first call does the
     * naming, which may block. */
    const struct pav_frames *(*row_frames)(const struct pav_row *row);
    /* Whether a stack was captured with the row. It does no naming. */
    uint32_t (*row_has_stack)(const struct pav_row *row);

    /* -- For detectors and actions, in `create`, `bind` and `prepare` -- */

    /* Asks for events, and returns the input's number: 0, then 1, and so on. `subject` is written
     * as in a rule (EVENT, EVENT.FIELD or a function; EVENT may be a glob), or is NULL for the
     * entry's own, or a function's first argument. The core finds the provider later, and reports
     * what it cannot find. Not in `prepare`. Each name under an action's `events:` becomes an input
     * after those that `create` made. */
    uint32_t (*subscribe)(struct pav_instance *self, const char *subject, uint32_t flags);
    /* Adds pav_input_flags to an input. */
    void (*add_flags)(struct pav_instance *self, uint32_t input, uint32_t flags);
    /* Asks for a field by name or, with a NULL name, by role, which is always optional. Returns its
     * column: 1, then 2, and so on, for each input. A private field stays absent from rows. */
    uint32_t (*want)(struct pav_instance *self, uint32_t input, const char *field, uint32_t role,
                     uint32_t flags);
    /* Leaves out rows that fail a test, in the kernel if it can be done. `field` is NULL for the
     * subject's, and `value` is written as in a rule. Only in `create`. */
    void (*require)(struct pav_instance *self, uint32_t input, const char *field, uint32_t op,
                    const char *value);
    /* Likewise for `TEST {and TEST}`, as after a rule's `where`. Returns PAV_OK, or PAV_ERROR with
     * the reason given to `fail`. */
    int32_t (*require_where)(struct pav_instance *self, uint32_t input, const char *tests);
    /* Attaches lines, ending with NULL, that the provider's `find` receives, such as a set of
     * probes. Each source documents what it takes. Call it straight after `subscribe`. */
    void (*request)(struct pav_instance *self, uint32_t input, const char *const *lines);
    /* In `bind`: whether the subject named its field, rather than take the event's default. */
    uint32_t (*names_field)(struct pav_instance *self, uint32_t input);
    /* For an action, in `create`: findings should have stacks, or this many points of history. */
    void (*need_stacks)(struct pav_instance *self);
    void (*need_history)(struct pav_instance *self, uint32_t points);

    /* -- For sources and detectors that emit events, from within a callback, on its thread -- */

    /* Adds a type of event, while planning or in mid-stream. A name may be declared again with
     * other fields. Returns NULL, with the reason given to `fail`, if there are too many. */
    const struct pav_event *(*declare)(struct pav_instance *self,
                                       const struct pav_declaration *declaration);
    /* Runs the batch through the detectors. For a recording it blocks until the actions have room.
     * After PAV_STOP, a live source should emit what it has captured already; then return. A
     * detector always gets PAV_OK. */
    int32_t (*emit)(struct pav_instance *self, const struct pav_batch *batch);
    /* Promises that no later row will be older than `time`. A batch implies it for its last row. An
     * idle live source calls this about every 50 ms, so that windows close. Returns as `emit`. For
     * sources only: a detector's events are taken to advance as its inputs do. */
    int32_t (*advance)(struct pav_instance *self, int64_t time);
    /* Counts events that went missing at this place in the stream. 0 marks a break that voids what
     * is open, such as that between two recordings. */
    void (*lose)(struct pav_instance *self, int64_t time, uint64_t events);

    /* -- For sources, likewise -- */

    /* Recording number `index` of the PAV_OPTION_FILES option; NULL past the last. A source
     * keeps time order across its recordings: it merges them, or shifts each to follow the last
     * and marks the break with `lose`. */
    const struct pav_file *(*file)(struct pav_instance *self, uint32_t index);
    /* Reads on from the start of the file, head included. Blocks for up to `timeout_ms` (-1: for
     * ever). Returns the bytes read, 0 at the end, or a negated errno: -EAGAIN after the timeout,
     * -ECANCELED once the run is stopping. */
    int64_t (*read)(struct pav_instance *self, const struct pav_file *file, void *buffer,
                    uint64_t capacity, int32_t timeout_ms);
    /* Counts rows as seen that were read, but not emitted since they fail the event's `rows`. */
    void (*pass_over)(struct pav_instance *self, const struct pav_event *event, uint64_t rows);
    /* Says where a recording starts, before its first batch; else that is its first row. */
    void (*set_origin)(struct pav_instance *self, int64_t origin, int64_t origin_unix);
    /* The next process of a live target that this instance has not been given, or 0. A target that
     * is followed across restarts gains more, so ask again now and then. */
    int32_t (*next_process)(struct pav_instance *self);
    /* Sets a variable for the command that is about to start. Only in `start`. */
    void (*set_environment)(struct pav_instance *self, const char *name, const char *value);

    /* -- For detectors, in their [stream] callbacks -- */

    /* Copies a row out of the batch being consumed, with its stack if the input has stacks. The
     * caller owns one reference. */
    const struct pav_row *(*retain)(struct pav_instance *self, const struct pav_batch *batch,
                                    uint32_t row);
    /* Reports a finding about a row of the batch being consumed or, with a NULL batch, on its own.
     * An instance that the core added, for a function or for `offers`, has nobody to report to. */
    void (*report)(struct pav_instance *self, const struct pav_batch *batch, uint32_t row,
                   const struct pav_finding *finding);
    /* Sends a table to the detector's actions. */
    void (*publish)(struct pav_instance *self, const struct pav_table *table);
    /* The value of the `by` field for a group. It lives until the group is forgotten. */
    const struct pav_value *(*group_key)(struct pav_instance *self, uint32_t group);
};

/* ---- The plugin ------------------------------------------------------------------------------ */

enum pav_plugin_kind { PAV_SOURCE = 1, PAV_DETECTOR = 2, PAV_ACTION = 3 };

enum pav_plugin_flags {
    PAV_PLUGIN_NEEDS_TARGET = 1 << 0,    /* Source: without recordings, it needs a target. */
    PAV_PLUGIN_SELECTS_PROCESS = 1 << 1, /* Source: it honours -p in its recordings. */
    /* Detector: as a rule function it takes over the rule's `where`, and shares its `by`. Its event
     * has to carry the `by` field. */
    PAV_PLUGIN_AGGREGATES = 1 << 2,
    PAV_PLUGIN_ALL_FINDINGS = 1 << 3, /* Action: `findings: all` is its default. */
    PAV_PLUGIN_WAITS = 1 << 4,        /* Action: `overflow: wait` is its default. */
    /* Action: it has no queue, and its [own] callbacks are [stream] ones. If it stops the run, no
     * later finding is reported. */
    PAV_PLUGIN_IMMEDIATE = 1 << 5
};

/* Any callback may be NULL, except that a source needs `run`, a detector `consume`, and an action
 * `finding` or `row`. Before the run, PAV_ERROR refuses it. During the run, it retires the instance
 * and makes the exit status 1: only `finish` and `destroy` follow. The run ends with a failed
 * source or detector, and goes on without a failed action. */
struct pav_plugin {
    uint32_t size;
    uint32_t abi_version;
    uint32_t kind;
    uint32_t flags;
    const char *name;                 /* Lower-case letters, digits, `-` and `_`. */
    const char *summary;              /* One line. */
    const struct pav_option *options; /* Each of these four lists may be NULL. */
    const struct pav_alias *aliases;
    /* Globs of the events for which the core may add this source or detector to a pipeline that
     * does not declare it, ending with NULL. */
    const char *const *offers;
    /* Globs of the rule functions that this detector provides, ending with NULL. The event that
     * such an instance declares, best named after its `subject`, is the function's result. */
    const char *const *functions;
    uint64_t state_size;

    /* -- Every kind, in this order -- */

    /* [plan] Reads the options, subscribes, and declares the events that are known already. */
    int32_t (*create)(struct pav_instance *self);
    /* [plan] The pipeline is wired. Called on actions, then detectors, then sources. */
    int32_t (*prepare)(struct pav_instance *self);
    /* [main] Opens what the run needs. Called on actions, then detectors, then sources. */
    int32_t (*start)(struct pav_instance *self);
    /* The stream has ended. Not called if the run never began, because some `start` failed or the
     * command could not be run. [main] for a source. [stream] for a detector, which may still emit,
     * report and publish. [own] for an action, after its last item. */
    int32_t (*finish)(struct pav_instance *self);
    /* [main] Frees and undoes everything. Always called, even if `create` failed. */
    void (*destroy)(struct pav_instance *self);

    /* -- Sources -- */

    /* [plan] How sure it is that it can read this file, from 0 to 100. The highest score wins, and
     * 100 ends the search. Needs a PAV_OPTION_FILES option. */
    uint32_t (*recognise)(const struct pav_file *file);
    /* [plan] Declares the events that `name` means, unless it has already. `name` may be a glob, or
     * EVENT.FIELD, in which case EVENT is tried next; `request` is NULL or from host->request.
     * Returns PAV_OK; PAV_LATER if they may appear in mid-stream; PAV_NO, perhaps with a hint given
     * to host->fail; or PAV_ERROR if the name is surely its own but cannot be had. */
    int32_t (*find)(struct pav_instance *self, const char *name, const char *const *request);
    /* [own] Emits events until they end or run->stop_fd is readable. */
    int32_t (*run)(struct pav_instance *self);

    /* -- Detectors and actions -- */

    /* [plan], or for a detector [stream] if the event appears in mid-stream; an action is then not
     * asked. An event matches an input: `field` is the subject's index in it, or -1. PAV_NO leaves
     * the event out. */
    int32_t (*bind)(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                    int32_t field);
    /* [stream] for a detector, [own] for an action. Something was lost on its way here. The core
     * also tells the consumers of a detector's own events. */
    void (*lost)(struct pav_instance *self, const struct pav_loss *loss);

    /* -- Detectors -- */

    /* [stream] A row that matches several inputs comes once for each. */
    int32_t (*consume)(struct pav_instance *self, const struct pav_batch *batch);
    /* [stream] All of its providers have reached `time`. The core then tells its consumers too. */
    int32_t (*advance)(struct pav_instance *self, int64_t time);
    /* [stream] Drop this group's state: its number is about to stand for another key. */
    void (*forget)(struct pav_instance *self, uint32_t group);

    /* -- Actions -- */

    /* [own] */
    int32_t (*finding)(struct pav_instance *self, const struct pav_finding *finding);
    /* [own] An event of one of its inputs. */
    int32_t (*row)(struct pav_instance *self, const struct pav_row *row);
    /* [own] */
    int32_t (*table)(struct pav_instance *self, const struct pav_table *table);
    /* [own] Time to flush: called when the queue runs empty, and about every 100 ms. */
    int32_t (*tick)(struct pav_instance *self);
    /* [own] SIGHUP: close output files and open them again by name. */
    int32_t (*reopen)(struct pav_instance *self);
};

/* The one symbol that a plugin exports. The result lives for ever: plugins are never unloaded. */
#if defined(__GNUC__)
__attribute__((visibility("default")))
#endif
const struct pav_plugin *
pav_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
