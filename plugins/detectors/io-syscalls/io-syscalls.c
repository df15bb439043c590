/* The io-syscalls detector: joins the entries and returns of system calls into `io:FUNCTION`. */
#include "files.h"
#include "syscalls.h"

#include "common/io/event.h"

#include <fcntl.h>

enum column { PID = 1, TID, COMM, ARGUMENTS };

enum { MAX_THREADS = 65536, MAX_ERRNO = 4095 };

enum role { ENTRY, RETURN, FORK, EXEC, EXIT };

struct input {
    enum role role;
    const struct syscall *syscall;
    const struct pav_event *event; /* The one that it leads to, if any. */
    const struct pav_event *bound; /* The last that it has been given. */
};

/* The call that a thread is in. */
struct thread {
    struct invocation invocation; /* Its `syscall` is NULL between calls. */
    const struct pav_event *event;
    int64_t start;
    char *path;
    const struct pav_row *row; /* Of the entry, for its stack. */
};

struct detector {
    struct pav_instance *self;
    GArray *inputs; /* The return of a system call follows its entry. */
    GHashTable *threads;
    struct files files;
    struct pav_writer *writer;
    bool has_unknown_file;
};

/* A row of the batch being consumed. */
struct moment {
    int64_t time;
    int32_t pid;
    int32_t tid;
    const char *comm;
};

static struct input *input_at(const struct detector *detector, uint32_t number)
{
    return &g_array_index(detector->inputs, struct input, number);
}

/* ---- Completed calls ------------------------------------------------------------------------- */

static void set_descriptor(struct io_call *call, int64_t argument)
{
    call->handle_kind = (int32_t)argument < 0 ? IO_NO_HANDLE : IO_DESCRIPTOR;
    call->handle = (uint32_t)argument;
}

/* Only a write through another opening can forbid a merge, so the loader's reads need no word. */
static void warn_of_unknown_file(struct detector *detector, const struct invocation *invocation,
                                 const struct io_call *call)
{
    bool may_write =
        !invocation->syscall->arguments[1] || (invocation->arguments[1] & O_ACCMODE) != O_RDONLY;
    if (!may_write || (call->flags & IO_FAILED) || detector->has_unknown_file)
        return;
    detector->has_unknown_file = true;
    pav_log(detector->self, PAV_LOG_WARNING,
            "this kernel does not give the path of an open, and a file was not found in /proc "
            "either; such files have no name, may be devices, and two openings of one count as two "
            "files");
}

static void emit(struct detector *detector, const struct thread *thread, const struct moment *now,
                 const struct io_call *call, const char *name)
{
    if (call->handle_kind == IO_DESCRIPTOR && call->operation != IO_OPEN &&
        call->operation != IO_CLOSE && !(call->flags & IO_FAILED))
        files_adopt(&detector->files, call);
    struct io_place place;
    io_tracker_apply(detector->files.tracker, call, name, &place);
    if (!thread->event->rows)
        return;
    struct io_row row = {thread->event, now->time, call, &place, .comm = now->comm};
    /* What is missing from a recording was not asked for; in a live run, it was lost. */
    if (thread->row && (detector->files.live || detector->self->host->row_has_stack(thread->row)))
        row.stack = pav_stack_of_row(detector->self, thread->row);
    io_event_write(detector->writer, &row);
}

static void emit_copy(struct detector *detector, const struct thread *thread,
                      const struct moment *now, const struct io_call *common)
{
    const int64_t *arguments = thread->invocation.arguments;
    for (size_t side = 0; side < 2; side++) {
        struct io_call call = *common;
        call.operation = side == 0 ? IO_READ : IO_WRITE;
        call.bytes = call.end == IO_UNKNOWN ? IO_UNKNOWN : MAX(thread->invocation.result, 0);
        /* A position is passed by pointer, so it cannot be seen. */
        call.flags |= (arguments[2 * side + 1] ? IO_POSITIONAL : 0) |
                      (call.bytes == IO_UNKNOWN ? IO_LOSES_PLACE : 0);
        set_descriptor(&call, arguments[2 * side]);
        emit(detector, thread, now, &call, NULL);
    }
}

static void complete(struct detector *detector, const struct thread *thread,
                     const struct moment *now, bool returned)
{
    const struct invocation *invocation = &thread->invocation;
    const struct syscall *syscall = invocation->syscall;
    int64_t first = syscall->arguments[0] ? invocation->arguments[0] : AT_FDCWD;
    struct io_call call = {.start = thread->start,
                           .end = returned ? now->time : IO_UNKNOWN,
                           .bytes = IO_UNKNOWN,
                           .number = IO_UNKNOWN,
                           .pid = now->pid,
                           .tid = now->tid,
                           .operation = syscall->operation};
    set_descriptor(&call, first);
    if (invocation->result < 0) {
        call.flags = IO_FAILED;
        call.error = -MAX(invocation->result, -MAX_ERRNO);
    }
    if (syscall->describe && !syscall->describe(invocation, &call))
        return;

    g_autofree char *name = NULL;
    switch (syscall->duty) {
    case DUTY_OPEN:
        name = files_identify(&detector->files, &call, (int32_t)first, thread->path);
        if (!name)
            warn_of_unknown_file(detector, invocation, &call);
        G_GNUC_FALLTHROUGH;
    case DUTY_NONE:
        emit(detector, thread, now, &call, name);
        break;
    case DUTY_COPY:
        emit_copy(detector, thread, now, &call);
        break;
    case DUTY_CLOSE_RANGE:
        io_tracker_close_range(detector->files.tracker, &call);
        break;
    case DUTY_CHANGE_DIRECTORY:
        if (!(call.flags & IO_FAILED))
            files_change_directory(&detector->files, &call, thread->path);
        break;
    }
}

/* ---- Threads --------------------------------------------------------------------------------- */

static void leave_call(struct detector *detector, struct thread *thread)
{
    if (thread->row)
        detector->self->host->row_unref(thread->row);
    g_free(thread->path);
    *thread = (struct thread){0};
}

static gboolean drop_thread(void *tid, void *thread, void *detector)
{
    leave_call(detector, thread);
    return TRUE;
}

static struct thread *thread_of(struct detector *detector, int32_t tid)
{
    struct thread *thread = g_hash_table_lookup(detector->threads, GINT_TO_POINTER(tid));
    if (thread)
        return thread;
    if (g_hash_table_size(detector->threads) == MAX_THREADS)
        g_hash_table_foreach_remove(detector->threads, drop_thread, detector);
    thread = g_new0(struct thread, 1);
    g_hash_table_insert(detector->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static int64_t integer_of(const struct pav_value *value, int64_t fallback)
{
    return value->kind == PAV_INT || value->kind == PAV_UINT || value->kind == PAV_BOOL
               ? value->as.i
               : fallback;
}

static void enter(struct detector *detector, const struct pav_batch *batch, uint32_t row,
                  const struct moment *now)
{
    const struct input *input = input_at(detector, batch->ids[row]);
    const struct syscall *syscall = input->syscall;
    struct thread *thread = thread_of(detector, now->tid);
    leave_call(detector, thread);
    thread->invocation.syscall = syscall;
    thread->event = input->event;
    thread->start = now->time;
    for (size_t i = 0, column = ARGUMENTS; i < MAX_ARGUMENTS; i++) {
        if (!syscall->arguments[i])
            continue;
        const struct pav_value *value = &batch->columns[column++][row];
        thread->invocation.arguments[i] = integer_of(value, 0);
        if (i == PATH_ARGUMENT && pav_is_string(value) && value->length > 0)
            thread->path = g_strndup(value->as.text, value->length);
    }
    if (input->event && input->event->stacks)
        thread->row = detector->self->host->retain(detector->self, batch, row);

    if (syscall->at_entry || !input[1].bound) {
        complete(detector, thread, now, false);
        leave_call(detector, thread);
    }
}

static void come_back(struct detector *detector, const struct syscall *syscall, int64_t result,
                      const struct moment *now)
{
    struct thread *thread = thread_of(detector, now->tid);
    thread->invocation.result = result;
    if (thread->invocation.syscall == syscall)
        complete(detector, thread, now, true);
    leave_call(detector, thread);
}

/* A new thread looks like a fork, so it has had a table under its tid that nothing used. */
static void end_thread(struct detector *detector, const struct moment *now, bool last_of_process)
{
    leave_call(detector, thread_of(detector, now->tid));
    g_hash_table_remove(detector->threads, GINT_TO_POINTER(now->tid));
    if (now->tid != now->pid)
        files_exit(&detector->files, now->tid);
    if (last_of_process)
        files_exit(&detector->files, now->pid);
}

static int32_t consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct detector *detector = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        const struct input *input = input_at(detector, batch->ids[row]);
        const struct pav_value *comm = &batch->columns[COMM][row];
        const struct pav_value *argument = &batch->columns[ARGUMENTS][row];
        struct moment now = {batch->times[row],
                             .comm = comm->kind == PAV_TEXT ? comm->as.text : NULL};
        now.tid = (int32_t)integer_of(&batch->columns[TID][row], 0);
        now.pid = (int32_t)integer_of(&batch->columns[PID][row], now.tid);
        switch (input->role) {
        case ENTRY:
            enter(detector, batch, row, &now);
            break;
        case RETURN:
            come_back(detector, input->syscall, integer_of(argument, -1), &now);
            break;
        case FORK:
            files_fork(&detector->files, now.pid, (int32_t)integer_of(argument, 0));
            break;
        case EXEC:
            files_exec(&detector->files, now.pid);
            break;
        case EXIT:
            end_thread(detector, &now, integer_of(argument, now.tid == now.pid));
            break;
        }
    }
    pav_writer_flush(detector->writer);
    return PAV_OK;
}

static void lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct detector *detector = self->state;
    g_hash_table_foreach_remove(detector->threads, drop_thread, detector);
    io_tracker_note_gap(detector->files.tracker);
    detector->files.complete = false;
}

/* ---- The plan -------------------------------------------------------------------------------- */

static void subscribe(struct detector *detector, struct input input, const char *event,
                      const char *const fields[MAX_ARGUMENTS])
{
    struct pav_instance *self = detector->self;
    /* Kernels and recordings have different sets. Insisting on one says why there are none. */
    bool needed = detector->inputs->len == 0 && self->run->flags & PAV_RUN_LIVE;
    uint32_t number = self->host->subscribe(self, event, needed ? 0 : PAV_INPUT_OPTIONAL);
    g_array_append_val(detector->inputs, input);
    self->host->want(self, number, NULL, PAV_ROLE_PID, 0);
    self->host->want(self, number, NULL, PAV_ROLE_TID, 0);
    self->host->want(self, number, NULL, PAV_ROLE_COMM, 0);
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        if (fields[i])
            self->host->want(self, number, fields[i], PAV_ROLE_NONE, PAV_WANT_OPTIONAL);
}

#define FIELDS(...) ((const char *const[MAX_ARGUMENTS]){__VA_ARGS__})

static int32_t add_syscall(struct detector *detector, const struct syscall *syscall)
{
    struct input input = {ENTRY, syscall};
    if (syscall->duty != DUTY_CLOSE_RANGE && syscall->duty != DUTY_CHANGE_DIRECTORY) {
        input.event =
            io_event_declare(detector->self, syscall->function ? syscall->function : syscall->name);
        if (!input.event)
            return PAV_ERROR;
    }
    g_autofree char *entry = g_strconcat("syscalls:sys_enter_", syscall->name, NULL);
    g_autofree char *exit = g_strconcat("syscalls:sys_exit_", syscall->name, NULL);
    subscribe(detector, input, entry, syscall->arguments);
    if (!syscall->at_entry)
        subscribe(detector, (struct input){RETURN, syscall}, exit, FIELDS("ret"));
    return PAV_OK;
}

static int32_t create(struct pav_instance *self)
{
    struct detector *detector = self->state;
    detector->self = self;
    detector->inputs = g_array_new(FALSE, FALSE, sizeof(struct input));
    detector->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    detector->writer = pav_writer_new(self);
    files_init(&detector->files, self->run->flags & PAV_RUN_LIVE);
    for (size_t i = 0; i < n_syscalls; i++)
        if (add_syscall(detector, &syscalls[i]) != PAV_OK)
            return PAV_ERROR;
    subscribe(detector, (struct input){FORK}, "sched:sched_process_fork", FIELDS("child_pid"));
    subscribe(detector, (struct input){EXEC}, "sched:sched_process_exec", FIELDS(NULL));
    subscribe(detector, (struct input){EXIT}, "sched:sched_process_exit", FIELDS("group_dead"));
    return PAV_OK;
}

static int32_t bind(struct pav_instance *self, uint32_t input, const struct pav_event *event,
                    int32_t field)
{
    input_at(self->state, input)->bound = event;
    return PAV_OK;
}

static int32_t prepare(struct pav_instance *self)
{
    struct detector *detector = self->state;
    for (guint i = 0; i < detector->inputs->len; i++) {
        const struct input *input = input_at(detector, i);
        if (input->event && input->event->stacks)
            self->host->add_flags(self, i, PAV_INPUT_STACKS);
        if (input->role == RETURN && input->bound && input[-1].bound)
            self->host->pair(self, input[-1].bound, input->bound, PAV_PAIR_SAME_THREAD);
    }
    return PAV_OK;
}

static int32_t start(struct pav_instance *self)
{
    struct detector *detector = self->state;
    if (self->run->target == PAV_TARGET_COMMAND && detector->files.live)
        files_adopt_command(&detector->files, self->run->pid);
    return PAV_OK;
}

static bool has_input(const struct detector *detector, enum role role, enum io_operation operation)
{
    for (guint i = 0; i < detector->inputs->len; i++) {
        const struct input *input = input_at(detector, i);
        if (input->bound && input->role == role && input->syscall->operation == operation)
            return true;
    }
    return false;
}

/* A recording that comes through a pipe shows only as it goes what it has. */
static int32_t finish(struct pav_instance *self)
{
    const struct detector *detector = self->state;
    if (!has_input(detector, ENTRY, IO_READ) && !has_input(detector, ENTRY, IO_WRITE))
        return pav_fail(self, "the input has no reads or writes; record the events "
                              "syscalls:sys_enter_NAME and syscalls:sys_exit_NAME for read, write, "
                              "openat, close and lseek");
    if (!has_input(detector, ENTRY, IO_OPEN) || !has_input(detector, RETURN, IO_OPEN) ||
        !has_input(detector, ENTRY, IO_CLOSE) || !has_input(detector, ENTRY, IO_SEEK))
        pav_log(self, PAV_LOG_WARNING,
                "the recording lacks openat, close or lseek, so files and offsets are unsure; "
                "record their syscalls:sys_enter_ and sys_exit_ events too");
    return PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct detector *detector = self->state;
    if (!detector->self)
        return;
    g_hash_table_foreach_remove(detector->threads, drop_thread, detector);
    g_hash_table_unref(detector->threads);
    g_array_unref(detector->inputs);
    pav_writer_free(detector->writer);
    files_clear(&detector->files);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {IO_EVENT_PREFIX "*", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "io-syscalls",
        .summary = "Turns system calls into io:FUNCTION events, with files and offsets",
        .offers = offers,
        .state_size = sizeof(struct detector),
        .create = create,
        .prepare = prepare,
        .start = start,
        .finish = finish,
        .destroy = destroy,
        .bind = bind,
        .lost = lost,
        .consume = consume,
    };
    return &plugin;
}
