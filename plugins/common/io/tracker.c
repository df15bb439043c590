#include "tracker.h"

#include "handles.h"

#include <errno.h>

enum {
    ACCESS_FLAGS = IO_APPEND | IO_SYNCHRONOUS | IO_READ_ONLY | IO_SPECIAL,
    MAX_MPI_THREADS = 4096, /* In one process. */
};

struct io_tracker {
    struct process_table processes;
    uint64_t n_accesses;
    uint32_t gaps;
    struct access *closed; /* Kept so that its name outlives the call that closed it. */
};

/* A call on its way through the tracker. */
struct step {
    struct io_tracker *tracker;
    struct process *process;
    const struct io_call *call;
    const char *name;
    bool nested;
};

/* ---- File identity --------------------------------------------------------------------------- */

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

/* Fits a signed integer, which is all that some databases have. */
static uint64_t as_id(uint64_t hash)
{
    return hash >> 1 | 1;
}

uint64_t io_file_id(uint16_t host, uint64_t device, uint64_t inode)
{
    return as_id(mix(mix(mix(1, host), device), inode));
}

uint64_t io_path_id(uint16_t host, const char *path)
{
    uint64_t hash = mix(UINT64_MAX, host);
    for (; *path; path++)
        hash = mix(hash, (unsigned char)*path);
    return as_id(hash);
}

static bool names_device(const char *path)
{
    static const char *const ordinary[] = {"/dev/shm/", "/dev/fd/", "/dev/std"};
    for (size_t i = 0; i < G_N_ELEMENTS(ordinary); i++)
        if (g_str_has_prefix(path, ordinary[i]))
            return false;
    return g_str_has_prefix(path, "/dev/");
}

/* ---- Handles --------------------------------------------------------------------------------- */

static char *name_after_handle(const struct handle *handle)
{
    if (handle->kind == IO_STREAM)
        return g_strdup_printf("<stream 0x%" G_GINT64_MODIFIER "x>", handle->value);
    return g_strdup_printf("<%s %" G_GUINT64_FORMAT ">",
                           handle->kind == IO_MPI_FILE ? "MPI file" : "descriptor", handle->value);
}

static struct handle *set_handle(const struct step *step, struct handle handle)
{
    return handle_set(&step->tracker->processes, step->process, handle);
}

/* Gives the handle an access of its own, about which nothing is known yet. */
static struct handle *add_access(const struct step *step, enum io_handle_kind kind, uint64_t value)
{
    struct access *access = g_rc_box_new0(struct access);
    struct handle handle = {.kind = kind, .value = value, .access = access};
    access->id = ++step->tracker->n_accesses;
    access->file_id = access->id * 2; /* No other id is even. */
    access->name = step->name ? g_strdup(step->name) : name_after_handle(&handle);
    access->flags = names_device(access->name) ? IO_SPECIAL : 0;
    access->cursor = IO_UNKNOWN;
    access->gaps = step->tracker->gaps;
    struct handle *stored = set_handle(step, handle);
    access_unref(access);
    return stored;
}

/* The handle that holds the access. A stream's descriptor is looked up at each use, because the
 * program may have redirected it. */
static struct handle *resolve(const struct step *step, enum io_handle_kind kind, uint64_t value)
{
    struct handle *handle = handle_find(step->process, kind, value);
    if (!handle)
        return add_access(step, kind, value);
    return handle->access ? handle : resolve(step, IO_DESCRIPTOR, handle->descriptor);
}

static void alias_stream(const struct step *step, uint64_t descriptor)
{
    struct handle alias = {.kind = IO_STREAM, .value = step->call->handle};
    alias.descriptor = descriptor;
    set_handle(step, alias);
}

static struct handle *open_access(const struct step *step)
{
    const struct io_call *call = step->call;
    /* freopen keeps the stream's descriptor. */
    struct handle *old = handle_find(step->process, call->handle_kind, call->handle);
    struct handle *handle = old && !old->access ? add_access(step, IO_DESCRIPTOR, old->descriptor)
                                                : add_access(step, call->handle_kind, call->handle);
    struct access *access = handle->access;
    handle->cloexec = call->flags & IO_CLOEXEC;
    access->flags |= call->flags & ACCESS_FLAGS;
    access->cursor = call->flags & IO_LOSES_PLACE ? IO_UNKNOWN : 0;
    access->opened = true;
    access->nested = step->nested;
    if (call->file_id)
        access->file_id = call->file_id;
    return handle;
}

static void learn_descriptor(const struct step *step)
{
    uint64_t descriptor = step->call->number;
    struct handle *stream = handle_find(step->process, IO_STREAM, step->call->handle);
    if (stream && stream->access &&
        (stream->access->opened || !handle_find(step->process, IO_DESCRIPTOR, descriptor))) {
        struct handle shared = *stream;
        shared.kind = IO_DESCRIPTOR;
        shared.value = descriptor;
        set_handle(step, shared);
    }
    alias_stream(step, descriptor);
}

/* Makes the changes that come before the call's own handle can be looked up. */
static struct handle *enter_handle(const struct step *step)
{
    const struct io_call *call = step->call;
    switch (call->flags & IO_FAILED ? IO_QUERY : call->operation) {
    case IO_OPEN:
        return open_access(step);
    case IO_PIPE:
        if (call->number >= 0)
            add_access(step, IO_DESCRIPTOR, call->number)->access->flags = IO_SPECIAL;
        add_access(step, IO_DESCRIPTOR, call->handle)->access->flags = IO_SPECIAL;
        break;
    case IO_STANDARD_DESCRIPTOR:
        step->process->standard_streams = 0;
        step->process->execing = false;
        break;
    case IO_STANDARD_STREAM:
        alias_stream(step, step->process->standard_streams++ % 3);
        break;
    case IO_FDOPEN:
        alias_stream(step, call->number);
        break;
    case IO_FILENO:
        learn_descriptor(step);
        break;
    default:
        break;
    }
    return resolve(step, call->handle_kind, call->handle);
}

static void close_handle(const struct step *step, struct handle *handle)
{
    struct io_tracker *tracker = step->tracker;
    access_unref(tracker->closed);
    tracker->closed = g_rc_box_acquire(handle->access);
    handle_remove(&tracker->processes, step->process, handle->kind, handle->value);
    handle_remove(&tracker->processes, step->process, step->call->handle_kind, step->call->handle);
}

static void duplicate(const struct step *step, const struct handle *handle)
{
    struct handle copy = {.kind = IO_DESCRIPTOR,
                          .value = step->call->number,
                          .cloexec = step->call->flags & IO_CLOEXEC,
                          .access = handle->access};
    if (!(handle->kind == copy.kind && handle->value == copy.value))
        set_handle(step, copy);
}

/* ---- Cursors --------------------------------------------------------------------------------- */

static int64_t move(int64_t position, int64_t distance)
{
    int64_t sum;
    if (position < 0 || __builtin_add_overflow(position, distance, &sum) || sum < 0)
        return IO_UNKNOWN;
    return sum;
}

static uint32_t transfer(struct access *access, const struct io_call *call, int64_t *offset)
{
    bool writes = call->operation == IO_WRITE;
    uint16_t flags = access->flags | call->flags;
    uint32_t effects = writes ? IO_EFFECT_WRITES : IO_EFFECT_READS;
    if (call->bytes <= 0 || call->flags & IO_FAILED || (writes && flags & IO_SYNCHRONOUS))
        effects |= IO_EFFECT_ENDS_RUN;
    if (!(call->flags & IO_POSITIONAL))
        effects |= IO_EFFECT_AT_CURSOR;

    if (call->flags & IO_FAILED) {
        *offset = IO_UNKNOWN;
    } else if (writes && flags & IO_APPEND) {
        effects |= IO_EFFECT_APPENDS;
        *offset = access->cursor = IO_UNKNOWN;
    } else if (call->flags & IO_POSITIONAL) {
        *offset = access->viewed ? IO_UNKNOWN : move(0, call->number);
    } else if (call->flags & IO_LOSES_PLACE) {
        *offset = access->cursor = IO_UNKNOWN;
    } else {
        *offset = access->cursor;
        access->cursor = move(access->cursor, call->bytes);
    }
    if (move(*offset, MAX(call->bytes, 0)) == IO_UNKNOWN)
        *offset = IO_UNKNOWN;
    return effects;
}

static uint32_t seek(struct access *access, const struct io_call *call)
{
    int64_t before = access->cursor;
    access->cursor = move(call->flags & IO_RELATIVE ? before : 0, call->number);
    if (call->flags & IO_LOSES_PLACE || access->viewed)
        access->cursor = IO_UNKNOWN;
    bool stayed = call->flags & IO_STAYS || (before != IO_UNKNOWN && access->cursor == before);
    return (call->flags & IO_FROM_END ? IO_EFFECT_SEES_SIZE : IO_EFFECT_SEEKS) |
           (stayed ? 0 : IO_EFFECT_ENDS_RUN);
}

/* For a call that succeeded and is no transfer. Returns its effects. */
static uint32_t operate(const struct step *step, struct handle *handle)
{
    const struct io_call *call = step->call;
    struct access *access = handle->access;
    bool buffered = call->handle_kind == IO_STREAM && !(access->flags & IO_READ_ONLY);
    switch (call->operation) {
    case IO_OPEN:
        return call->flags & IO_TRUNCATING ? IO_EFFECT_TRUNCATES : 0;
    case IO_CLOSE:
        close_handle(step, handle);
        return IO_EFFECT_ENDS_RUN | IO_EFFECT_CLOSES | (buffered ? IO_EFFECT_FLUSHES : 0);
    case IO_SEEK:
        return seek(access, call);
    case IO_TELL:
        access->cursor = move(0, call->number);
        return 0;
    case IO_UNGET:
        access->cursor = move(access->cursor, -1);
        return IO_EFFECT_ENDS_RUN;
    case IO_SYNC:
        return IO_EFFECT_ENDS_RUN | IO_EFFECT_SYNCS;
    case IO_FLUSH:
        return IO_EFFECT_ENDS_RUN | (buffered ? IO_EFFECT_FLUSHES : 0);
    case IO_STAT:
        return IO_EFFECT_SEES_SIZE;
    case IO_LOCK:
        return IO_EFFECT_ENDS_RUN;
    case IO_TRUNCATE:
        return IO_EFFECT_ENDS_RUN | IO_EFFECT_TRUNCATES;
    case IO_MAP:
        return IO_EFFECT_MAPS;
    case IO_SET_VIEW:
        access->viewed = true;
        access->cursor = IO_UNKNOWN;
        return IO_EFFECT_ENDS_RUN;
    case IO_SET_STATUS:
        access->flags = (access->flags & ~IO_APPEND) | (call->flags & IO_APPEND);
        return 0;
    case IO_FDOPEN:
        access->flags |= call->flags & (IO_APPEND | IO_READ_ONLY);
        return 0;
    case IO_SET_CLOEXEC:
        handle->cloexec = call->flags & IO_CLOEXEC;
        return 0;
    case IO_DUP:
        duplicate(step, handle);
        return 0;
    default:
        return 0;
    }
}

static void apply_to_handle(const struct step *step, struct io_place *place)
{
    const struct io_call *call = step->call;
    struct handle *handle = enter_handle(step);
    struct access *access = handle->access;
    if (access->gaps != step->tracker->gaps) {
        access->gaps = step->tracker->gaps;
        access->cursor = IO_UNKNOWN;
    }
    if (call->flags & IO_SPECIAL || call->error == ESPIPE)
        access->flags |= IO_SPECIAL;

    if (call->operation == IO_READ || call->operation == IO_WRITE) {
        place->effects |= transfer(access, call, &place->offset);
    } else {
        place->effects |= call->flags & IO_FAILED ? IO_EFFECT_ENDS_RUN : operate(step, handle);
        place->offset = access->cursor;
    }
    place->effects |= (access->flags & IO_SPECIAL ? IO_EFFECT_SPECIAL : 0) |
                      (access->nested ? IO_EFFECT_NESTED : 0);
    place->file = access->name;
    place->file_id = access->file_id;
    place->access = access->id;
    place->cursor = access->cursor;
}

/* ---- Processes ------------------------------------------------------------------------------- */

static void apply_to_process(const struct step *step)
{
    const struct io_call *call = step->call;
    struct process_table *processes = &step->tracker->processes;
    if (call->operation == IO_FORK && call->number > 0 && call->number <= INT32_MAX) {
        process_fork(processes, step->process, call->host, (int32_t)call->number);
    } else if (call->operation == IO_EXEC) {
        process_exec(processes, step->process);
        step->process->execing = call->flags & IO_EXIT_FOLLOWS;
    } else if (call->operation == IO_EXIT && !step->process->execing) {
        process_remove(processes, step->process);
    }
}

/* Whether the call lies within an MPI call of its thread. */
static bool is_nested(struct process *process, const struct io_call *call)
{
    void *thread = GINT_TO_POINTER(call->tid);
    if (call->flags & IO_MPI) {
        if (!process->mpi_ends)
            process->mpi_ends = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        if (g_hash_table_size(process->mpi_ends) == MAX_MPI_THREADS)
            g_hash_table_remove_all(process->mpi_ends);
        g_hash_table_insert(process->mpi_ends, thread, g_memdup2(&call->end, sizeof call->end));
        return false;
    }
    const int64_t *end = process->mpi_ends ? g_hash_table_lookup(process->mpi_ends, thread) : NULL;
    return end && call->start < *end;
}

void io_tracker_apply(struct io_tracker *tracker, const struct io_call *call, const char *name,
                      struct io_place *place)
{
    struct process *process = process_get(&tracker->processes, call->host, call->pid);
    struct step step = {tracker, process, call, name, is_nested(process, call)};
    *place = (struct io_place){
        .file = name,
        .file_id = call->file_id,
        .offset = IO_UNKNOWN,
        .cursor = IO_UNKNOWN,
        .effects = (step.nested ? IO_EFFECT_NESTED : 0) |
                   (call->flags & IO_MPI ? IO_EFFECT_MPI : 0) |
                   (call->handle_kind == IO_STREAM ? IO_EFFECT_STDIO : 0),
    };
    bool failed = call->flags & IO_FAILED;
    if (call->handle_kind == IO_NO_HANDLE) {
        if (!failed)
            apply_to_process(&step);
    } else if (!failed || handle_find(process, call->handle_kind, call->handle)) {
        apply_to_handle(&step, place);
    }
}

void io_tracker_close_range(struct io_tracker *tracker, const struct io_call *call)
{
    struct process *process = process_get(&tracker->processes, call->host, call->pid);
    handle_close_range(&tracker->processes, process, call->handle, call->number,
                       call->flags & IO_CLOEXEC);
}

void io_tracker_note_gap(struct io_tracker *tracker)
{
    tracker->gaps++;
}

const char *io_tracker_file(struct io_tracker *tracker, const struct io_call *call)
{
    struct process *process = process_find(&tracker->processes, call->host, call->pid);
    struct handle *handle = process ? handle_find(process, call->handle_kind, call->handle) : NULL;
    return handle && handle->access ? handle->access->name : NULL;
}

uint64_t io_tracker_forgotten(const struct io_tracker *tracker)
{
    return tracker->processes.forgotten;
}

struct io_tracker *io_tracker_new(void)
{
    struct io_tracker *tracker = g_new0(struct io_tracker, 1);
    process_table_init(&tracker->processes);
    return tracker;
}

void io_tracker_free(struct io_tracker *tracker)
{
    if (!tracker)
        return;
    process_table_clear(&tracker->processes);
    access_unref(tracker->closed);
    g_free(tracker);
}
