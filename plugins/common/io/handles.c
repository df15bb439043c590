#include "handles.h"

/* A trace need not show exits and closes, so neither may be relied on to free memory. */
enum { MAX_PROCESSES = 65536, MAX_HANDLES = 1 << 19 };

static void clear_access(void *access)
{
    g_free(((struct access *)access)->name);
}

void access_unref(struct access *access)
{
    if (access)
        g_rc_box_release_full(access, clear_access);
}

static guint hash_handle(const void *key)
{
    const struct handle *handle = key;
    return (guint)(handle->value ^ handle->value >> 32) * 4 + handle->kind;
}

static gboolean same_handle(const void *left, const void *right)
{
    const struct handle *a = left, *b = right;
    return a->value == b->value && a->kind == b->kind;
}

static void free_handle(void *handle)
{
    access_unref(((struct handle *)handle)->access);
    g_free(handle);
}

struct handle *handle_find(struct process *process, enum io_handle_kind kind, uint64_t value)
{
    return g_hash_table_lookup(process->handles, &(struct handle){.kind = kind, .value = value});
}

static void remove_idlest(struct process_table *table)
{
    process_remove(table, g_queue_peek_tail(&table->by_use));
    table->forgotten++;
}

struct handle *handle_set(struct process_table *table, struct process *process,
                          struct handle handle)
{
    struct handle *copy = g_memdup2(&handle, sizeof handle);
    if (copy->access)
        g_rc_box_acquire(copy->access);
    /* The two most recent processes stay: they may be the parent and the child of a fork. */
    while (table->n_handles >= MAX_HANDLES && table->by_use.length > 2)
        remove_idlest(table);
    if (g_hash_table_size(process->handles) >= MAX_HANDLES) {
        table->n_handles -= g_hash_table_size(process->handles);
        g_hash_table_remove_all(process->handles);
        table->forgotten++;
    }
    table->n_handles += g_hash_table_add(process->handles, copy);
    return copy;
}

void handle_remove(struct process_table *table, struct process *process, enum io_handle_kind kind,
                   uint64_t value)
{
    struct handle key = {.kind = kind, .value = value};
    table->n_handles -= g_hash_table_remove(process->handles, &key);
}

void handle_close_range(struct process_table *table, struct process *process, uint64_t first,
                        uint64_t last, bool at_exec)
{
    GHashTableIter iter;
    struct handle *handle;
    g_hash_table_iter_init(&iter, process->handles);
    while (g_hash_table_iter_next(&iter, (void **)&handle, NULL)) {
        if (handle->kind != IO_DESCRIPTOR || handle->value < first || handle->value > last)
            continue;
        handle->cloexec = true;
        if (!at_exec) {
            g_hash_table_iter_remove(&iter);
            table->n_handles--;
        }
    }
}

static void free_process(void *data)
{
    struct process *process = data;
    g_hash_table_unref(process->handles);
    g_clear_pointer(&process->mpi_ends, g_hash_table_unref);
    g_free(process);
}

void process_table_init(struct process_table *table)
{
    table->by_key = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_process);
}

void process_table_clear(struct process_table *table)
{
    g_hash_table_unref(table->by_key);
}

static uint64_t process_key(uint16_t host, int32_t pid)
{
    /* The host is mixed into the low half too, which is all that older g_int64_hash looks at. */
    return (uint64_t)host << 32 | ((uint32_t)pid ^ host * 0x9e3779b1U);
}

struct process *process_find(struct process_table *table, uint16_t host, int32_t pid)
{
    uint64_t key = process_key(host, pid);
    struct process *process = g_queue_peek_head(&table->by_use);
    if (process && process->key == key)
        return process;
    process = g_hash_table_lookup(table->by_key, &key);
    if (process) {
        g_queue_unlink(&table->by_use, &process->link);
        g_queue_push_head_link(&table->by_use, &process->link);
    }
    return process;
}

struct process *process_get(struct process_table *table, uint16_t host, int32_t pid)
{
    struct process *process = process_find(table, host, pid);
    if (process)
        return process;
    if (table->by_use.length == MAX_PROCESSES)
        remove_idlest(table);
    process = g_new0(struct process, 1);
    process->key = process_key(host, pid);
    process->link.data = process;
    process->handles = g_hash_table_new_full(hash_handle, same_handle, free_handle, NULL);
    g_hash_table_insert(table->by_key, &process->key, process);
    g_queue_push_head_link(&table->by_use, &process->link);
    return process;
}

void process_remove(struct process_table *table, struct process *process)
{
    table->n_handles -= g_hash_table_size(process->handles);
    g_queue_unlink(&table->by_use, &process->link);
    g_hash_table_remove(table->by_key, &process->key);
}

void process_fork(struct process_table *table, struct process *parent, uint16_t host, int32_t pid)
{
    struct process *namesake = process_find(table, host, pid);
    if (namesake == parent)
        return;
    if (namesake)
        process_remove(table, namesake);
    struct process *child = process_get(table, host, pid);

    GHashTableIter iter;
    struct handle *handle;
    g_hash_table_iter_init(&iter, parent->handles);
    while (g_hash_table_iter_next(&iter, (void **)&handle, NULL))
        handle_set(table, child, *handle);
}

static gboolean ends_at_exec(void *key, void *value, void *unused)
{
    const struct handle *handle = key;
    return handle->kind != IO_DESCRIPTOR || handle->cloexec;
}

void process_exec(struct process_table *table, struct process *process)
{
    table->n_handles -= g_hash_table_foreach_remove(process->handles, ends_at_exec, NULL);
}
