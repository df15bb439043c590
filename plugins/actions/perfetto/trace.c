#include "trace.h"

#include "common/output/json.h"

#include <pavcore/helpers.h>

/* A longer time with neither a sample nor a wait ends a thread's slices. */
#define LONGEST_GAP (20 * PAV_MILLISECOND)

struct thread {
    int32_t pid;
    int32_t tid;
    char *name;
    GArray *open; /* The nodes of its open slices, outermost first. */
    int64_t end;  /* Of the latest entry. The next starts no earlier, since slices have to nest. */
};

static void thread_free(void *pointer)
{
    struct thread *thread = pointer;
    g_free(thread->name);
    g_array_unref(thread->open);
    g_free(thread);
}

void trace_start(struct trace *trace, GString *text)
{
    *trace = (struct trace){
        .text = g_string_append(text, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":["),
        .stacks = stacks_new(),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
        .path = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
}

void trace_clear(struct trace *trace)
{
    g_clear_pointer(&trace->stacks, stacks_free);
    g_clear_pointer(&trace->threads, g_hash_table_unref);
    g_clear_pointer(&trace->path, g_array_unref);
}

void trace_open_event(struct trace *trace, const char *phase, const char *name, int64_t time,
                      int32_t pid, int32_t tid)
{
    g_string_append(trace->text, trace->has_events ? ",\n{" : "\n{");
    trace->has_events = true;
    json_put_member(trace->text, "ph", pav_text(phase));
    json_put_member(trace->text, "name", pav_text(name));
    json_put_member(trace->text, "pid", pav_int(pid));
    json_put_member(trace->text, "tid", pav_int(tid));
    lldiv_t microseconds = lldiv(MAX(time, 0), PAV_MICROSECOND);
    g_string_append_printf(trace->text, ",\"ts\":%lld.%03lld", microseconds.quot, microseconds.rem);
}

/* Slices are written as pairs: readers keep the order of those, even where times are equal. */
static void put_slice_edge(struct trace *trace, const struct thread *thread, const char *phase,
                           uint32_t node, int64_t time)
{
    const struct stacks_function *function = stacks_function(trace->stacks, node);
    trace_open_event(trace, phase, function->name, time, thread->pid, thread->tid);
    json_put_member(trace->text, "cat", pav_text(*function->module ? function->module : "profile"));
    g_string_append_c(trace->text, '}');
}

static void close_slices(struct trace *trace, struct thread *thread, guint kept, int64_t time)
{
    for (guint depth = thread->open->len; depth-- > kept;)
        put_slice_edge(trace, thread, "E", g_array_index(thread->open, uint32_t, depth), time);
    g_array_set_size(thread->open, kept);
}

static struct thread *thread_of(struct trace *trace, const struct profile_entry *entry)
{
    struct thread *thread = g_hash_table_lookup(trace->threads, GINT_TO_POINTER(entry->tid));
    if (!thread) {
        thread = g_new0(struct thread, 1);
        thread->pid = entry->pid;
        thread->tid = entry->tid;
        thread->open = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_hash_table_insert(trace->threads, GINT_TO_POINTER(entry->tid), thread);
    }
    if (g_strcmp0(thread->name, entry->comm) != 0) {
        g_free(thread->name);
        thread->name = g_strdup(entry->comm);
    }
    return thread;
}

/* Sets trace->path to the nodes of a stack, outermost first. */
static void find_path(struct trace *trace, uint32_t leaf)
{
    guint depth = 0;
    for (uint32_t node = leaf; node != STACKS_ROOT; node = stacks_parent(trace->stacks, node))
        depth++;
    g_array_set_size(trace->path, depth);
    for (uint32_t node = leaf; node != STACKS_ROOT; node = stacks_parent(trace->stacks, node))
        g_array_index(trace->path, uint32_t, --depth) = node;
}

void trace_add_entry(struct trace *trace, const struct profile_entry *entry)
{
    struct thread *thread = thread_of(trace, entry);
    if (entry->end <= thread->end)
        return;
    int64_t start = MAX(entry->start, thread->end);
    if (start - thread->end > LONGEST_GAP)
        close_slices(trace, thread, 0, thread->end);

    find_path(trace, stacks_add_entry(trace->stacks, STACKS_ROOT, entry));
    const uint32_t *path = &g_array_index(trace->path, uint32_t, 0);
    guint shared = 0;
    while (shared < MIN(thread->open->len, trace->path->len) &&
           g_array_index(thread->open, uint32_t, shared) == path[shared])
        shared++;
    /* A wait that follows a wait is another one: the thread ran in between. */
    if (entry->kind == PROFILE_OFF_CPU && shared == trace->path->len && shared > 0)
        shared--;

    close_slices(trace, thread, shared, thread->end);
    for (guint depth = shared; depth < trace->path->len; depth++) {
        put_slice_edge(trace, thread, "B", path[depth], start);
        g_array_append_val(thread->open, path[depth]);
    }
    thread->end = entry->end;
}

static void put_name(struct trace *trace, const struct thread *thread, const char *what)
{
    trace_open_event(trace, "M", what, 0, thread->pid, thread->tid);
    g_string_append(trace->text, ",\"args\":{");
    json_put_member(trace->text, "name", pav_text(thread->name));
    g_string_append(trace->text, "}}");
}

static void finish_thread(void *tid, void *pointer, void *trace)
{
    struct thread *thread = pointer;
    close_slices(trace, thread, 0, thread->end);
    put_name(trace, thread, "thread_name");
    if (thread->tid == thread->pid)
        put_name(trace, thread, "process_name");
}

void trace_end_thread(struct trace *trace, const struct profile_entry *entry)
{
    finish_thread(NULL, thread_of(trace, entry), trace);
    g_hash_table_remove(trace->threads, GINT_TO_POINTER(entry->tid));
}

void trace_finish(struct trace *trace)
{
    g_hash_table_foreach(trace->threads, finish_thread, trace);
    g_string_append(trace->text, "\n]}\n");
}
