/* The contract between pavcore and its plugins. Compiles alone as C99 and as C++.
 *
 * A plugin is a shared object NAME.so that exports pav_plugin_entry() and nothing else. Data goes
 * one way: source, batch of events, detector, finding, action.
 *
 * Evolution. A struct that starts with `size` grows only at its end, and zero in a new member means
 * the old behaviour. Set `size` to the sizeof that you compiled with, also in a copy of a struct
 * that you were given. What you are given may be older than your header, the host and another
 * plugin's frames included: test a member that is marked "since" with PAV_HAS. Structs without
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
 * Reloads. A second pipeline is planned while the first runs. Sources are then stopped, and new
 * instances take their place. An unchanged detector or action goes on, and its new twin is
 * destroyed without a `start`. It gets a `lost` for the gap, and its inputs' events are declared
 * anew, as if in mid-stream; the demand for its own events may have changed. A source's `destroy`
 * waits until its last stack has been released, so let go of the target by the end of `finish`.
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
    PAV_ROLE_CPU = 4,
    PAV_ROLE_PARTIAL = 5, /* pav_partial_flags; absent if the whole window was observed. */
    PAV_ROLE_BUCKETS = 6, /* A histogram: bytes that hold struct pav_bucket, in order, unaligned. */
    PAV_ROLE_STACK = 7    /* The key of `by stack`: the row's stack, as text. */
};

/* Why a window's totals may be too low. The core keeps such a row from whoever could take it for a
 * slump: a test for high values gets them all, and any other test of a total only a mere CUT. */
enum pav_partial_flags {
    PAV_PARTIAL_CUT = 1 << 0,  /* The end of the run cut the window short. */
    PAV_PARTIAL_LOSS = 1 << 1, /* Events were lost. */
    PAV_PARTIAL_FELL = 1 << 2, /* With either: it is lower than in the window before, */
    PAV_PARTIAL_FIRST = 1 << 3 /* or that window had nothing to compare it with. */
};

struct pav_bucket {
    double from, to; /* `from` is inside it, and `to` is not. */
    uint64_t count;
};

enum pav_field_flags {
    PAV_FIELD_DEFAULT = 1 << 0, /* The value of a subject that names no field. */
    PAV_FIELD_PRIVATE = 1 << 1, /* The program's own data: absent unless a rule names it. */
    PAV_FIELD_HEX = 1 << 2,     /* An address or a mask, best shown in hexadecimal. */
    PAV_FIELD_LABEL = 1 << 3,   /* Has few distinct values, so a database may index by it. */
    PAV_FIELD_QUIET = 1 << 4,   /* For programs: saved, but not printed beside a finding. */
    PAV_FIELD_TOTAL = 1 << 5,   /* Adds up over a window, so a key that has no row has 0. */
    PAV_FIELD_COMPUTED = 1 << 6 /* Its name is an expression of a rule, as typed. */
};

enum pav_notation_kind {
    PAV_NOTATION_ENUM = 1,  /* One of the constants, or else just a number. */
    PAV_NOTATION_FLAGS = 2, /* Several of the constants, joined with `|`. */
    /* An IP address: 4 or 16 bytes, or an integer that holds the 4 as they lay in memory. */
    PAV_NOTATION_IP = 3,
    PAV_NOTATION_SOCKET = 4 /* The bytes of a struct sockaddr_in, sockaddr_in6 or sockaddr_un. */
};

struct pav_constant {
    const char *name; /* "TCP_CLOSE", or "-ENOENT" for -2. */
    int64_t value;
    uint64_t mask; /* Among flags: the bits that have to equal `value`. 0 stands for `value`. */
};

/* How people write a field's values, in rules and on the console. It has to live for ever. */
struct pav_notation {
    uint32_t size;
    uint32_t kind;
    const struct pav_constant *constants; /* Ends with a zeroed element; may be NULL. */
};

struct pav_field {
    uint32_t size;
    uint32_t kind;
    uint32_t role;
    uint32_t flags;
    const char *name;
    const char *unit; /* "ns" for durations, "B" for sizes, any other text, or NULL. */
    const char *help; /* May be NULL. */

    /* Since release 1.1. */
    const struct pav_notation *notation; /* May be NULL. */
};
#define PAV_FIELD(...)                                                                             \
    {                                                                                              \
        .size = sizeof(struct pav_field), __VA_ARGS__                                              \
    }

enum pav_event_flags {
    PAV_EVENT_METRIC = 1 << 0,   /* Samples of a quantity over time, worth plotting unasked. */
    PAV_EVENT_UNTIMED = 1 << 1,  /* It has no clock: row N is stamped N seconds. */
    PAV_EVENT_AT_START = 1 << 2, /* Its time is the start of its `duration`, not the end. */
    /* It retells other events, and is there only because it was asked for. So it matches only the
     * names and globs that start with its own `system:`, and no neighbour's `*`. */
    PAV_EVENT_ON_REQUEST = 1 << 3,
    PAV_EVENT_RATE = 1 << 4 /* A metric whose readings each cover the time since the one before. */
};

/* A type of event as a plugin describes it to host->declare. */
struct pav_declaration {
    uint32_t size;
    uint32_t flags;
    const char *name;
    const char *const *aliases;     /* Other names that match it, ending with NULL; may be NULL. */
    const char *help;               /* May be NULL. */
    const struct pav_field *fields; /* Ends with a zeroed element; may be NULL. */

    /* Since release 1.1. If each row sums up a window that ends at its time, the windows' length,
     * or PAV_WHOLE_RUN; else 0. Windows follow each other from run->origin. */
    int64_t window;
};

#define PAV_WHOLE_RUN INT64_MAX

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

    /* Since release 1.1. A `>` or `>=` of the event's default field that all of these rows pass, or
     * NULL. */
    const struct pav_test *floor;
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

    /* Since release 1.1. */
    int64_t window; /* As declared. */
    /* Of a window of the whole run: if not 0, the results so far are wanted about this often, in
     * batches with PAV_BATCH_INTERIM. */
    int64_t interval;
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

    /* Since release 1.1. For code in a file: its path, its build id in hexadecimal if it has one,
     * and the offset of the code in it. */
    const char *path;
    const char *build_id;
    uint64_t offset;

    /* Not NULL for generated code whose name may yet come, as from a runtime that writes its perf
     * map when it exits. [any] Until the frame's source is destroyed, this takes the frame's
     * `ticket` and `offset`, and returns PAV_NO, or PAV_OK with the name copied. It may block. */
    int32_t (*name_later)(uint64_t ticket, uint64_t offset, char *name, uint64_t size);
    uint64_t ticket;

    /* What tells functions of one name apart; each may be NULL or 0. Where the function is defined,
     * as an absolute path if that is known, and its name with the types of its parameters. */
    const char *definition_file;
    uint64_t definition_line;
    const char *signature;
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

enum pav_batch_flags {
    /* The rows stand for calls that began before the run and are still open. They go only to
     * inputs with PAV_INPUT_ALREADY_OPEN, and do not count as seen. */
    PAV_BATCH_ALREADY_OPEN = 1 << 0,
    PAV_BATCH_INTERIM = 1 << 1 /* The rows go only to actions' `measurement`; see `interval`. */
};

/* Rows that were counted, and not delivered; see struct pav_shortcut. */
struct pav_repeats {
    uint32_t size;
    uint32_t reserved;
    uint64_t count;
    const struct pav_field *field; /* The one in which they differ; may be NULL. */
    int64_t sum;                   /* Of that field. */
};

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

    /* Since release 1.1. */
    uint64_t flags; /* pav_batch_flags; emitted only. */
    /* If set, the batch holds one row, or one pair, that stands for these. It reaches only the
     * inputs that allow a shortcut. A detector that pairs passes it on with its result. */
    const struct pav_repeats *repeats;
    /* Emitted only. If set, the batch is for this query alone, which its source has taken. Its rows
     * do not count as seen, and a beginning may be older than rows that came before. */
    const struct pav_query *query;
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

/* What one action adds to a finding for the others; see host->annotate. */
struct pav_annotation {
    uint32_t size;
    uint32_t reserved;
    const char *name; /* Its key in JSON, such as "why". */
    const char *text; /* One line, for people. */
    const char *json; /* A JSON value on one line, for programs; NULL if that is just the text. */
};

enum pav_state {
    PAV_STATE_NONE = 0,    /* The rule has no `for`. */
    PAV_STATE_FIRING = 1,  /* Its test has held for that long. */
    PAV_STATE_RESOLVED = 2 /* It holds no longer; see the callback `resolved`. */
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
    struct pav_value key; /* The value of the `by` field; of several, as one text. */

    /* Always set by the core. */
    const char *detector;
    const char *rule;                /* Its text; NULL if the detector was not written as a rule. */
    const char *description;         /* The user's words for it, or NULL. */
    const char *const *actions;      /* Ends with NULL. */
    const char *by;                  /* What follows `by`, or NULL. */
    const struct pav_point *history; /* Oldest first, up to and including this one. */
    uint64_t n_history;

    /* Since release 1.1, and set by the core: the names of the row's fields that hold the keys of
     * `by`, and the values of `show`. Each list ends with NULL. */
    const char *const *keys;
    const char *const *shown;
    /* Also set by the core. */
    int64_t unix_time; /* Nanoseconds since 1970; 0 if unknown. */
    int64_t since;     /* With a state: the time from which the test held. */
    uint32_t state;
    uint32_t n_annotations;
    const struct pav_annotation *const *annotations;
};

/* A detector's result beyond single findings. */
struct pav_table {
    uint32_t size;
    uint32_t n_columns;
    const char *name; /* A short identifier. */
    const char *title;
    /* How it is best shown; an action that does not know the word shows a table or nothing.
     *   NULL         a table for people to read, also on the console
     *   "lines"      columns: series name, x, y, and perhaps a name for that x
     *   "bars"       columns: series name, category, y
     *   "waterfall"  columns: name, depth, start (from the origin), duration, these as PAV_INT;
     *                and perhaps the pid and the exit status of its command
     *   "flame-diff" columns: name, depth, time before, time after, and optionally the standard
     *                deviation of their difference; each row before its callees
     *   "source"     columns: heading, line, two counts, its text, is it the point, was it edited
     */
    const char *view;
    const char *const *columns;
    const char *const *units;       /* May be NULL, as may each of them. */
    const struct pav_value *values; /* Row after row. */
    uint64_t n_rows;
    const char *detector;       /* Set by the core, */
    const char *const *actions; /* as is this: the detector's, ending with NULL. */
};

/* ---- Queries: since release 1.1 ----------------------------------------------------------------
 */

/* Whatever has an absent operand is absent, and a condition is then false. */
enum pav_expression_kind {
    PAV_EXPRESSION_FIELD = 1, /* `field` */
    PAV_EXPRESSION_CONSTANT = 2,
    /* Of `left` and `right`: exact while the result is a 64-bit integer, and else a float. */
    PAV_EXPRESSION_ADD = 3,
    PAV_EXPRESSION_SUBTRACT = 4,
    PAV_EXPRESSION_MULTIPLY = 5,
    PAV_EXPRESSION_DIVIDE = 6, /* Absent if `right` is 0. */
    PAV_EXPRESSION_BIT_AND = 7,
    PAV_EXPRESSION_DECODE = 8, /* `left` as text, in its notation. */
    PAV_EXPRESSION_STACK = 9,  /* The row's stack as text. */

    /* Conditions. */
    PAV_EXPRESSION_TEST = 10, /* `left op right`, as in struct pav_test. */
    /* Whether the address `left` is (PAV_EQUAL) or is not (PAV_NOT_EQUAL) in a network: `constant`
     * has its 16 bytes, and `right` the number of leading bits. IPv4 is mapped into IPv6. */
    PAV_EXPRESSION_NETWORK = 11,
    PAV_EXPRESSION_AND = 12,
    PAV_EXPRESSION_OR = 13,
    PAV_EXPRESSION_NOT = 14 /* Of `left` */
};

/* A part of a rule, with its names resolved against one event, and its units converted. */
struct pav_expression {
    uint32_t size;
    uint32_t kind;
    uint32_t op;
    uint32_t field;
    struct pav_value constant;
    const struct pav_expression *left, *right;
    const struct pav_field *type; /* Describes its value; NULL for a condition. */
};

enum pav_pair_flags {
    PAV_PAIR_SAME_THREAD = 1 << 0 /* A call: it ends in the thread in which it began. */
};

enum pav_shortcut_kind {
    /* Rows of one window that the input cannot tell apart may come as repeats of the first. */
    PAV_SHORTCUT_COUNT = 1,
    PAV_SHORTCUT_SUM = 2,      /* Likewise, though they differ in the subject. */
    PAV_SHORTCUT_EXTREMES = 3, /* Likewise, unless it is the least or the greatest so far, */
    /* or among the first `n_exact`, or differs within its leading `bucket_bits`. */
    PAV_SHORTCUT_DISTRIBUTION = 4,
    /* Only whole pairs matter. A source that takes the query may pair the rows itself, and give
     * only those pairs that the consumers of `result` want. A beginning replaces one with its key.
     * The result has the beginning's fields in their places, `duration`, and the end's `ret`. */
    PAV_SHORTCUT_PAIRS = 5
};

/* Work that a source may do in a detector's place, so as to deliver fewer rows. */
struct pav_shortcut {
    uint32_t size;
    uint32_t kind;
    int64_t window;                /* Of repeats; as in struct pav_declaration. */
    uint32_t n_exact, bucket_bits; /* Of a distribution. */

    /* Of pairs. The end is that of host->pair. */
    const struct pav_event *result;
    /* Longer pairs are wanted in any case, with their stacks if the input has any. */
    int64_t above;
    uint32_t max_open;
    uint32_t n_keys;
    uint32_t begin_keys[4], end_keys[4]; /* The fields that have to be equal. */
};

/* One event that goes into a query. Any of the pointers but `event` may be NULL. */
struct pav_query_input {
    uint32_t size;
    uint32_t flags; /* pav_input_flags; PAV_INPUT_STACKS if they are needed for any reason. */
    const struct pav_event *event;
    const struct pav_query *from; /* The query whose result the event is. */
    const struct pav_expression *value;
    const struct pav_expression *condition; /* Rows that fail it do not matter. */
    /* Rows that fail it become no findings, and need no stacks. They do not matter at all, unless
     * there is PAV_INPUT_BELOW_LIMIT. */
    const struct pav_expression *limit;
    const struct pav_expression *const *keys;
    uint32_t n_keys;
    uint32_t pair_flags;
    const struct pav_event *end; /* What ends that which the event begins; see host->pair. */
    const struct pav_shortcut *shortcut; /* From host->allow. */
};

/* What one detector or action does with its events. A rule is a chain of these: its own, and one
 * for each function that it calls. */
struct pav_query {
    uint32_t size;
    uint32_t n_inputs;
    const char *name;             /* The instance's. */
    const char *plugin;           /* Its name. */
    const char *function;         /* As in struct pav_instance, */
    const char *const *arguments; /* as are these. */
    const struct pav_query_input *const *inputs;
    /* Only for host->log and host->counter, with which a source accounts for the work that it does
     * in the instance's place. */
    struct pav_instance *instance;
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
    PAV_RUN_LIVE = 1 << 0,    /* The axis is CLOCK_MONOTONIC, now. */
    PAV_RUN_LISTING = 1 << 1, /* --list-events: there may be no target, and nothing will start. */
    PAV_RUN_ONELINE = 1 << 2, /* --oneline: whoever prints findings gives each one line. */
    PAV_RUN_FOLLOW = 1 << 3,  /* Processes of the name or cgroup come and go; there may be none. */
    /* A reload has added the instance to a run that was under way. */
    PAV_RUN_RELOAD = 1 << 4,
    PAV_RUN_CHILDREN = 1 << 5 /* The processes' descendants are the target's, however old. */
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

    /* Since release 1.1; each may be NULL. */
    const int32_t *processes; /* Those of a live PAV_TARGET_PROCESS at planning, ending with 0. */
    /* The folder of the v2 cgroup whose members are the target. It may be removed and made again.
     * host->next_process gives each member a little after it has appeared. */
    const char *cgroup;
    /* Fixed with `origin`: the zone of a recording's dates, in seconds east of UTC, if `dated`. */
    int32_t utc_offset;
    uint32_t dated;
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
    PAV_INPUT_ORDERED = 1 << 5,  /* In time order with its other inputs, even across sources. */
    /* Its batches' `groups` mean nothing, and `forget` is not called. A detector that needs more
     * than PAV_MAX_GROUPS keys wants each of self->keys by name, and keeps a table of its own. */
    PAV_INPUT_UNGROUPED = 1 << 6,
    PAV_INPUT_BELOW_LIMIT = 1 << 7,  /* Also the rows that fail `require` or `compare`. */
    PAV_INPUT_ALREADY_OPEN = 1 << 8, /* Also the rows of PAV_BATCH_ALREADY_OPEN. */
    PAV_INPUT_PARTIAL = 1 << 9,      /* Also all partial windows; see pav_partial_flags. */
    /* Of any event but a metric, just the rows that are emitted for others. It adds no demand. */
    PAV_INPUT_BYSTANDER = 1 << 10,
    /* Set by the core, in a query: a sample of the rows that fail the limit is welcome. */
    PAV_INPUT_SOME_BELOW_LIMIT = 1 << 11
};

enum pav_want_flags {
    PAV_WANT_OPTIONAL = 1 << 0, /* Absent, rather than a mistake, in events that lack the field. */
    PAV_WANT_NAMED = 1 << 1     /* A rule has named it, so a private field is in rows too. */
};

enum pav_level {
    PAV_LOG_PLAN = 1,    /* Shown by --check only. */
    PAV_LOG_NOTE = 2,    /* To standard error, now. */
    PAV_LOG_WARNING = 3, /* Likewise. */
    PAV_LOG_ERROR = 4,   /* Likewise; the run goes on, and exits with status 1. */
    PAV_LOG_SUMMARY = 5  /* A line of the closing summary, such as "wrote chart.html". */
};

enum pav_output_flags {
    PAV_OUTPUT_APPEND = 1 << 0,  /* What it holds is kept, so it may be shared with the like. */
    PAV_OUTPUT_PRIVATE = 1 << 1, /* A new file that only its owner can read. */
    PAV_OUTPUT_OPTIONAL = 1 << 2 /* A failure to open it is a warning, not given to `fail`. */
};

struct pav_host;

enum pav_instance_flags {
    /* Its rule has `for`. The test is taken to hold for each row that the detector reports while it
     * consumes it, and for no other, so it should hold none back. */
    PAV_INSTANCE_FOR = 1 << 0
};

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
    const char *by;       /* The field that `by` names; of several, all that follows `by`. */
    const char *function; /* If a rule function made this instance, its name in lower case, */
    const char *const *arguments; /* and its arguments as typed, ending with NULL. Those that
                                   * are key=value become options instead. */

    /* Since release 1.1. The keys of `by`, ending with NULL; never NULL for a detector. The events
     * of its main inputs have a field of each name, which the core adds if it has to compute it.
     * The list is final from the first `bind` on. */
    const char *const *keys;
    uint64_t flags; /* pav_instance_flags */
};

#define PAV_MAX_KEYS 4

typedef void (*pav_counter_visitor)(void *context, const char *instance, const char *name,
                                    uint64_t value);

typedef void (*pav_message_visitor)(void *context, uint32_t level, const char *text);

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
    /* Likewise for a condition, as after a rule's `where`. Returns PAV_OK, or PAV_ERROR with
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
     * is open, such as that between two recordings. While a gap lasts, call it again, with the
     * time that you are about to reach, before each `emit` or `advance`. */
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
     * is followed across restarts gains more, so ask again now and then. Of a command, it
     * gives only the first process, and none of its children. */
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

    /* -- Since release 1.1, as is all that follows. For detectors -- */

    /* In `create`: as `require` of the subject, and also returns a column that holds `limit`, in
     * the subject's unit. `limit` may be any expression. With a test that is no plain comparison,
     * such as one of flags, the column is absent. */
    uint32_t (*compare)(struct pav_instance *self, uint32_t input, uint32_t op, const char *limit);
    /* In `create` of a rule function: the constant with which the rule compares its result, whose
     * default field will be `field`, in nanoseconds or bytes if it has a unit. Returns the
     * pav_operator, or 0 if there is no such test. An instance that asks serves that rule alone. */
    uint32_t (*limit)(struct pav_instance *self, const char *field, struct pav_value *value);
    /* In `prepare`: tells the sources that `end` ends what `begin` begins. Both were given to
     * `bind`, and `flags` are pav_pair_flags. */
    void (*pair)(struct pav_instance *self, const struct pav_event *begin,
                 const struct pav_event *end, uint32_t flags);

    /* -- Output files, for every plugin. "-" is standard output -- */

    /* [plan] Says that the instance will write this file, and changes nothing. Returns PAV_ERROR,
     * with the reason given to `fail`, if the run reads the file, another output writes it, or
     * `open_output` would refuse it. `flags` are pav_output_flags. */
    int32_t (*claim_output)(struct pav_instance *self, const char *path, uint32_t flags);
    /* [any] Opens or creates a file, with O_APPEND and O_NONBLOCK; emptying it is left to you. As
     * root it refuses what another user may have planted, and under sudo it gives a new file to
     * the user. Blocks until a FIFO has a reader, or SIGINT or SIGTERM has come. Returns a
     * descriptor to close, unless it is 1, or PAV_ERROR with the reason given to `fail`. */
    int32_t (*open_output)(struct pav_instance *self, const char *path, uint32_t flags);
    /* [any] Blocks until it has written at least a part. Returns the bytes written, or a negated
     * errno: -ECANCELED if a signal is ending the run, and a pipe's reader has stalled. */
    int64_t (*write_output)(struct pav_instance *self, int32_t fd, const void *data, uint64_t size);

    /* -- For actions with PAV_PLUGIN_ANNOTATES, in their [own] callbacks -- */

    /* Adds to the finding that `finding` is being given, or to one that is held. */
    void (*annotate)(struct pav_instance *self, const struct pav_finding *finding,
                     const struct pav_annotation *annotation);
    /* In `finding`: keeps it valid, and from the other actions, until `release` or the end of
     * `finish`. Their later findings wait behind it. If one's queue fills up, or the time of
     * `limit_hold` runs out, they go on without. */
    void (*hold)(struct pav_instance *self, const struct pav_finding *finding);
    void (*release)(struct pav_instance *self, const struct pav_finding *finding);
    /* In `create`: for how long after its report a finding of a live run may be kept from the other
     * actions. The default is PAV_HOLD_LIMIT. Of several, the longest counts. */
    void (*limit_hold)(struct pav_instance *self, int64_t limit);

    /* -- For live sources -- */

    /* In `prepare`: puts `words`, which end with NULL and start with a program's path, before those
     * of the target's command. A run that is stopped then ends the command before `finish`, so that
     * the source can read what that program has left. */
    void (*wrap_command)(struct pav_instance *self, const char *const *words);
    /* In `finish`: names a running process that the target has forked, so that the sources of a
     * reload are given it even if its parent has gone. */
    void (*keep_process)(struct pav_instance *self, int32_t pid);

    /* -- For doing a part of a query in its source -- */

    /* In a detector's `bind` or `prepare`: allows a shortcut for an event that was given to `bind`
     * of this input. */
    void (*allow)(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                  const struct pav_shortcut *shortcut);
    /* For a source, from `prepare` on: while it has taken a query, that gets of its batches only
     * those that name it. */
    void (*take)(struct pav_instance *self, const struct pav_query *query, uint32_t is_taken);
    /* As `lose`, for events that only this taken query lacks. Other rules hear nothing of it. */
    void (*lose_for)(struct pav_instance *self, const struct pav_query *query, int64_t time,
                     uint64_t events);
    /* In `find` or `bind`, and later: word number `index` of those by which the rules may name a
     * field, such as "str(buf, 16)"; NULL past the last. A provider that can work out such a value
     * declares a private field of that very name. */
    const char *(*mention)(struct pav_instance *self, uint32_t index);

    /* -- For pages that are read apart from the console -- */

    /* [any] Visits the warnings and errors so far, and the notes and summaries of sources and
     * detectors, without repeats. `visit` must not call the host. */
    void (*each_message)(struct pav_instance *self, pav_message_visitor visit, void *context);
    /* For a source, with `set_origin`: its recording has dates, in this zone. The first counts. */
    void (*set_zone)(struct pav_instance *self, int32_t utc_offset);
};

#define PAV_HOLD_LIMIT INT64_C(30000000000) /* 30 s */

/* ---- The plugin ------------------------------------------------------------------------------ */

enum pav_plugin_kind { PAV_SOURCE = 1, PAV_DETECTOR = 2, PAV_ACTION = 3 };

enum pav_plugin_flags {
    PAV_PLUGIN_NEEDS_TARGET = 1 << 0,    /* Source: without recordings, it needs a target. */
    PAV_PLUGIN_SELECTS_PROCESS = 1 << 1, /* Source: it honours -p in its recordings. */
    /* Detector: as a rule function it takes over the rule's `where`, and shares its `by`. Its event
     * has to carry the `by` field. It takes several keys if its inputs are PAV_INPUT_UNGROUPED. */
    PAV_PLUGIN_AGGREGATES = 1 << 2,
    PAV_PLUGIN_ALL_FINDINGS = 1 << 3, /* Action: `findings: all` is its default. */
    PAV_PLUGIN_WAITS = 1 << 4,        /* Action: `overflow: wait` is its default. */
    /* Action: it has no queue, and its [own] callbacks are [stream] ones. If it stops the run, no
     * later finding is reported. */
    PAV_PLUGIN_IMMEDIATE = 1 << 5,
    /* Action: it gets a finding before the others do, so that it can annotate it. Several take
     * their turns in the order of --list-plugins. */
    PAV_PLUGIN_ANNOTATES = 1 << 6,
    /* Action: the history that it needs may lack most of the rows that fail the limit. */
    PAV_PLUGIN_SPARSE_HISTORY = 1 << 7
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

    /* -- Since release 1.1 -- */

    /* [plan] For a source, before its `prepare`: once for each query that its events reach, by any
     * way. It may use all of a query, part of it or none, to capture less or better. The detectors
     * still run, and their findings have to be the same. The query lives until `destroy`. */
    int32_t (*offer)(struct pav_instance *self, const struct pav_query *query);
    /* [own] For an action, after a burst of findings: no window that they are of has any more to
     * come. The same holds at `finish`. */
    int32_t (*settle)(struct pav_instance *self);
    /* [own] For an action: a finding that was firing is over. This has the same detector and key.
     * Its row is the one that failed the test or, if there is a `message`, has only the keys. */
    int32_t (*resolved)(struct pav_instance *self, const struct pav_finding *finding);
    /* [own] For an action: a result of the aggregate that one of its rules tests, in the form of a
     * finding, whether it passes or not. For a window of the whole run, the result so far. */
    int32_t (*measurement)(struct pav_instance *self, const struct pav_finding *finding);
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
