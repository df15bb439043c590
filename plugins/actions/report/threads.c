#include "threads.h"

#include "common/output/json.h"

#include <pavcore/helpers.h>

enum { NO_THREAD = -1, MAX_SPAWN_FRAMES = 64, MAX_COMMAND_SIZE = 1000, MAX_COMMANDS = 4000 };

struct thread {
    int32_t pid;
    int32_t tid;
    const char *name;
    int64_t start;
    int64_t end;
    int parent;          /* The number of the thread that spawned it. */
    const char *spawn;   /* The stack that did, as lines of text; or NULL. */
    const char *command; /* Of a main thread; or NULL. */
};

struct threads threads_new(bool reads_commands)
{
    return (struct threads){
        .all = g_array_new(FALSE, FALSE, sizeof(struct thread)),
        .latest = g_hash_table_new(NULL, NULL),
        .texts = g_string_chunk_new(1 << 12),
        .reads_commands = reads_commands,
    };
}

void threads_clear(struct threads *threads)
{
    g_clear_pointer(&threads->all, g_array_unref);
    g_clear_pointer(&threads->latest, g_hash_table_unref);
    g_clear_pointer(&threads->texts, g_string_chunk_free);
}

static int find_thread(const struct threads *threads, int32_t tid)
{
    void *number = NULL;
    return g_hash_table_lookup_extended(threads->latest, GINT_TO_POINTER(tid), NULL, &number)
               ? GPOINTER_TO_INT(number)
               : NO_THREAD;
}

static const char *describe_stack(struct threads *threads, const struct pav_frames *frames)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint64_t i = 0; i < MIN(frames->count, MAX_SPAWN_FRAMES); i++) {
        const struct pav_frame *frame = frames->frames[i];
        if (frame->flags & PAV_FRAME_KERNEL)
            continue;
        g_string_append_printf(text, "%s!%s", frame->module ? frame->module : "?",
                               frame->function ? frame->function : "?");
        if (frame->file)
            g_string_append_printf(text, "  %s:%" G_GUINT64_FORMAT, frame->file, frame->line);
        g_string_append_c(text, '\n');
    }
    return text->len > 0 ? g_string_chunk_insert_const(threads->texts, text->str) : NULL;
}

static int start_thread(struct threads *threads, const struct profile_entry *entry,
                        const struct pav_row *row)
{
    struct thread thread = {.name = "[other threads]", .start = entry->start, .parent = NO_THREAD};
    if (threads->all->len >= THREADS_MAX) {
        g_hash_table_remove(threads->latest, GINT_TO_POINTER(entry->tid));
        if (threads->all->len == THREADS_MAX)
            g_array_append_val(threads->all, thread);
        return THREADS_MAX;
    }

    thread.pid = entry->pid;
    thread.tid = entry->tid;
    const struct pav_value *parent =
        entry->kind == PROFILE_THREAD_START ? pav_row_field(row, "parent_tid") : NULL;
    if (parent && pav_is_number(parent)) {
        thread.parent = find_thread(threads, (int32_t)parent->as.i);
        thread.spawn = describe_stack(threads, entry->frames);
    }
    int number = (int)threads->all->len;
    g_array_append_val(threads->all, thread);
    g_hash_table_insert(threads->latest, GINT_TO_POINTER(entry->tid), GINT_TO_POINTER(number));
    return number;
}

static char *read_proc(int32_t pid, const char *name, gsize *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

/* Rows come late. If the process has since exited or taken another name, this returns NULL. */
static const char *read_command(struct threads *threads, const struct thread *thread)
{
    gsize size = 0, comm_size = 0;
    g_autofree char *words = read_proc(thread->pid, "cmdline", &size);
    g_autofree char *comm = read_proc(thread->pid, "comm", &comm_size);
    if (size == 0 || !comm || !g_str_equal(g_strchomp(comm), thread->name))
        return NULL;
    for (gsize i = 0; i < size; i++)
        words[i] = words[i] ? words[i] : ' ';
    g_autofree char *command = g_strdup_printf("%.*s%s", MAX_COMMAND_SIZE, g_strchomp(words),
                                               size > MAX_COMMAND_SIZE + 1 ? "…" : "");
    threads->n_commands++;
    return g_string_chunk_insert_const(threads->texts, command);
}

static void name_thread(struct threads *threads, struct thread *thread, const char *name)
{
    thread->name = g_string_chunk_insert_const(threads->texts, name);
    bool reads = threads->reads_commands && threads->n_commands < MAX_COMMANDS;
    thread->command = reads && thread->pid == thread->tid ? read_command(threads, thread) : NULL;
}

uint16_t threads_add(struct threads *threads, const struct profile_entry *entry,
                     const struct pav_row *row)
{
    int number = find_thread(threads, entry->tid);
    if (number == NO_THREAD || entry->kind == PROFILE_THREAD_START)
        number = start_thread(threads, entry, row);
    struct thread *thread = &g_array_index(threads->all, struct thread, number);
    thread->start = MIN(thread->start, entry->start);
    thread->end = MAX(thread->end, entry->end);
    if (number < THREADS_MAX && strcmp(thread->name, entry->comm) != 0)
        name_thread(threads, thread, entry->comm);
    return (uint16_t)number;
}

void threads_put(const struct threads *threads, GString *data)
{
    json_put_key(data, "threads");
    g_string_append_c(data, '[');
    for (guint i = 0; i < threads->all->len; i++) {
        const struct thread *thread = &g_array_index(threads->all, struct thread, i);
        json_put_next(data);
        g_string_append_c(data, '{');
        json_put_member(data, "pid", pav_int(thread->pid));
        json_put_member(data, "tid", pav_int(thread->tid));
        json_put_member(data, "name", pav_text(thread->name));
        json_put_member(data, "parent", pav_int(thread->parent));
        json_put_member(data, "spawn", pav_text(thread->spawn));
        json_put_member(data, "command", pav_text(thread->command));
        json_put_key(data, "start");
        json_put_seconds(data, thread->start);
        json_put_key(data, "end");
        json_put_seconds(data, thread->end);
        g_string_append_c(data, '}');
    }
    g_string_append_c(data, ']');
}
