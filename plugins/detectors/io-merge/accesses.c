#include "accesses.h"

/* Each call is shown to each access that waits on its file, so their number bounds its cost. */
enum { MAX_ACCESSES = 65536, MAX_WAITING = 1024 };

void access_table_init(struct access_table *table, struct savings *savings)
{
    table->savings = savings;
    table->forgotten = savings->self->host->counter(savings->self, "forgotten-accesses");
    table->accesses = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    table->files = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

void access_table_clear(struct access_table *table)
{
    for (GList *link = table->by_use.head; link; link = link->next) {
        const struct access *access = link->data;
        if (access->run.row)
            table->savings->self->host->row_unref(access->run.row);
    }
    g_hash_table_unref(table->accesses);
    g_hash_table_unref(table->files);
}

void access_table_end_all(struct access_table *table)
{
    while (table->by_use.tail)
        access_end(table, table->by_use.tail->data);
}

struct file *access_table_file(struct access_table *table, uint64_t id)
{
    return g_hash_table_lookup(table->files, &id);
}

struct access *access_find(struct access_table *table, uint64_t id)
{
    struct access *access = table->by_use.head ? table->by_use.head->data : NULL;
    if (access && access->id == id)
        return access;
    access = g_hash_table_lookup(table->accesses, &id);
    if (access) {
        g_queue_unlink(&table->by_use, &access->in_table);
        g_queue_push_head_link(&table->by_use, &access->in_table);
    }
    return access;
}

struct access *access_add(struct access_table *table, uint64_t id, uint64_t file_id)
{
    if (table->by_use.length == MAX_ACCESSES) {
        access_end(table, table->by_use.tail->data);
        pav_count(table->forgotten, 1);
    }
    struct file *file = access_table_file(table, file_id);
    if (!file) {
        file = g_new0(struct file, 1);
        file->id = file_id;
        g_hash_table_insert(table->files, &file->id, file);
    }
    file->n_accesses++;

    struct access *access = g_new(struct access, 1);
    *access = (struct access){.id = id, .file = file, .in_table = {.data = access}};
    g_hash_table_insert(table->accesses, &access->id, access);
    g_queue_push_head_link(&table->by_use, &access->in_table);
    return access;
}

static void stop_waiting(struct access *access)
{
    if (access->in_file.data)
        g_queue_unlink(&access->file->waiting, &access->in_file);
    access->in_file.data = NULL;
}

void access_end_run(struct access_table *table, struct access *access)
{
    if (access->run.row)
        savings_add_run(table->savings, access->total, &access->run);
}

void access_end(struct access_table *table, struct access *access)
{
    access_end_run(table, access);
    stop_waiting(access);
    if (--access->file->n_accesses == 0)
        g_hash_table_remove(table->files, &access->file->id);
    g_queue_unlink(&table->by_use, &access->in_table);
    g_hash_table_remove(table->accesses, &access->id);
}

void access_wait(struct access *access, const struct touch *first)
{
    struct file *file = access->file;
    verdict_begin(&access->verdict, first);
    if (file->latest.end > first->start && file->latest_owner != access->id)
        verdict_observe(&access->verdict, &file->latest);

    stop_waiting(access);
    if (file->waiting.length == MAX_WAITING) {
        struct access *oldest = file->waiting.head->data;
        oldest->verdict.reason = TOO_CROWDED;
        stop_waiting(oldest);
    }
    access->in_file.data = access;
    g_queue_push_tail_link(&file->waiting, &access->in_file);
}

void file_observe(struct file *file, uint64_t access, const struct touch *call)
{
    for (GList *link = file->waiting.head; link; link = link->next) {
        struct access *waiting = link->data;
        if (waiting->id != access)
            verdict_observe(&waiting->verdict, call);
    }
    if (call->end >= file->latest.end) {
        file->latest = *call;
        file->latest_owner = access;
    }
}
