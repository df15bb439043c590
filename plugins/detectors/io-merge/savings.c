#include "savings.h"

#include "common/io/event.h"

#include <inttypes.h>

enum { MAX_FILES = 100000, MAX_KEPT_STACKS = 4096 };

enum column {
    FILE_NAME,
    CALLS_SAVED,
    TIME_SAVED,
    MEAN_SIZE,
    UNSAFE,
    UNSURE,
    OBSTACLE,
    CALLER,
    N_COLUMNS
};

static const char *const column_names[N_COLUMNS] = {
    "file", "calls saved", "time saved", "mean size", "unsafe", "unsure", "why", "called from",
};
static const char *const column_units[N_COLUMNS] = {[TIME_SAVED] = "ns", [MEAN_SIZE] = "B"};

static void free_total(void *data)
{
    struct file_total *total = data;
    g_free(total->key);
    g_free(total->file);
    g_free(total->host);
    g_free(total);
}

void savings_init(struct savings *savings, struct pav_instance *self)
{
    savings->self = self;
    savings->totals = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_total);
    savings->min_calls = pav_option_int(self, "min-calls");
}

void savings_clear(struct savings *savings)
{
    GHashTableIter iter;
    struct file_total *total;
    g_hash_table_iter_init(&iter, savings->totals);
    while (g_hash_table_iter_next(&iter, NULL, (void **)&total))
        if (total->longest.row)
            savings->self->host->row_unref(total->longest.row);
    g_hash_table_unref(savings->totals);
}

struct file_total *savings_total(struct savings *savings, const char *host, const char *file,
                                 const char *layer)
{
    static const char others[] = "<other files>";
    g_autofree char *key = g_strjoin("\n", layer, host ? host : "", file, NULL);
    struct file_total *total = g_hash_table_lookup(savings->totals, key);
    if (total)
        return total;
    if (g_hash_table_size(savings->totals) >= MAX_FILES && file != others)
        return savings_total(savings, NULL, others, layer);
    total = g_new(struct file_total, 1);
    *total = (struct file_total){g_steal_pointer(&key), g_strdup(file), g_strdup(host), layer};
    g_hash_table_insert(savings->totals, total->key, total);
    return total;
}

/* ---- Findings -------------------------------------------------------------------------------- */

/* The data has to move anyway. The quickest call shows what a call costs beyond that. */
static uint64_t time_saved_by(const struct run *run)
{
    return (run->calls - 1) * run->shortest;
}

static uint64_t mean(uint64_t sum, uint64_t count)
{
    return (sum + count / 2) / count;
}

static const char *format_number(uint64_t number, const char *unit, char *buffer)
{
    struct pav_value value = pav_uint(number);
    return pav_number_format(&value, unit, buffer);
}

static char *describe(const struct run *run, const char *file)
{
    char size[PAV_NUMBER_TEXT], time[PAV_NUMBER_TEXT];
    bool writes = run->effects & IO_EFFECT_WRITES;
    g_autofree char *name = pav_text_printable(file, strlen(file), false);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRIu64 " small %s %s, of %s on average, can be merged: %s.\n",
                    run->calls, writes ? "writes to" : "reads from", name,
                    format_number(mean(run->bytes, run->calls), "B", size),
                    reason_text(run->reason));
    g_string_append_printf(text, "That saves up to %" PRIu64 " call%s", run->calls - 1,
                           run->calls > 2 ? "s" : "");
    if (run->shortest > 0)
        g_string_append_printf(text, " and about %s",
                               format_number(time_saved_by(run), "ns", time));
    g_string_append(text, run->effects & IO_EFFECT_STDIO
                              ? ", but no system calls: stdio buffers these already."
                              : ".");
    return g_string_free(text, FALSE);
}

static void report(struct pav_instance *self, const struct file_total *total, const struct run *run)
{
    const struct pav_value *file = pav_row_field(run->row, "file");
    g_autofree char *message = describe(run, file->kind == PAV_TEXT ? file->as.text : total->file);
    const struct pav_detail details[] = {
        {"category", NULL, pav_int(reason_category(run->reason))},
        {"reason", NULL, pav_text(reason_text(run->reason))},
        {"first_offset", "B", io_value(run->offset)},
        {"total_bytes", "B", pav_uint(run->bytes)},
        {"total_duration", "ns", pav_uint(run->duration)},
        {"calls_saved", NULL, pav_uint(run->calls - 1)},
        {"time_saved", "ns", pav_uint(time_saved_by(run))},
    };
    struct pav_finding finding = {
        .size = sizeof finding,
        .n_details = G_N_ELEMENTS(details),
        .details = details,
        .message = message,
        .time = run->time,
        .row = run->row,
        .field = "calls",
        .value = pav_uint(run->calls),
    };
    self->host->report(self, NULL, 0, &finding);
}

void savings_add_run(struct savings *savings, struct file_total *total, struct run *run)
{
    if (run->calls >= savings->min_calls)
        report(savings->self, total, run);
    total->time_saved += time_saved_by(run);

    struct run dropped = *run;
    if (run->calls > total->longest.calls && savings->self->host->row_has_stack(run->row) &&
        (total->longest.row || savings->n_kept_stacks++ < MAX_KEPT_STACKS)) {
        dropped = total->longest;
        total->longest = *run;
    }
    if (dropped.row)
        savings->self->host->row_unref(dropped.row);
    *run = (struct run){0};
}

/* ---- Tables ---------------------------------------------------------------------------------- */

static uint64_t calls_saved_in(const struct file_total *total)
{
    return total->pairs[CAN_MERGE] + total->pairs[CAN_MERGE_DESPITE];
}

static int by_savings(const void *left, const void *right)
{
    const struct file_total *a = *(void *const *)left, *b = *(void *const *)right;
    if (calls_saved_in(a) != calls_saved_in(b))
        return calls_saved_in(a) > calls_saved_in(b) ? -1 : 1;
    if (a->time_saved != b->time_saved)
        return a->time_saved > b->time_saved ? -1 : 1;
    return strcmp(a->key, b->key);
}

static bool is_runtime(const struct pav_frame *frame)
{
    static const char *const modules[] = {"libc.so",   "libc-",  "libpthread",
                                          "libstdc++", "libc++", "ld-"};
    for (size_t i = 0; frame->module && i < G_N_ELEMENTS(modules); i++)
        if (g_str_has_prefix(frame->module, modules[i]))
            return true;
    return frame->flags & PAV_FRAME_KERNEL ||
           (frame->file && g_str_has_prefix(frame->file, "/usr/include/"));
}

/* The innermost frame that is the program's own; NULL if there is none. */
static char *name_caller(struct pav_instance *self, const struct pav_row *row)
{
    const struct pav_frames *stack = row ? self->host->row_frames(row) : NULL;
    for (uint64_t i = 0; stack && i < stack->count; i++) {
        const struct pav_frame *frame = stack->frames[i];
        if (is_runtime(frame))
            continue;
        if (!frame->function || !frame->file)
            return g_strdup(frame->function ? frame->function : frame->module);
        g_autofree char *file = g_path_get_basename(frame->file);
        return g_strdup_printf("%s (%s:%" PRIu64 ")", frame->function, file, frame->line);
    }
    return NULL;
}

/* `texts` takes what the row's values point to. */
static void fill_row(struct pav_instance *self, const struct file_total *total, bool with_host,
                     struct pav_value *row, GPtrArray *texts)
{
    char *name = with_host && total->host ? g_strconcat(total->host, ":", total->file, NULL)
                                          : g_strdup(total->file);
    char *caller = name_caller(self, total->longest.row);
    uint64_t pairs = calls_saved_in(total) + total->pairs[CANNOT_MERGE] + total->pairs[CANNOT_TELL];
    g_ptr_array_add(texts, name);
    g_ptr_array_add(texts, caller);
    row[FILE_NAME] = pav_text(name);
    row[CALLS_SAVED] = pav_uint(calls_saved_in(total));
    row[TIME_SAVED] = pav_uint(total->time_saved);
    row[MEAN_SIZE] = pav_uint(mean(total->bytes, pairs));
    row[UNSAFE] = pav_uint(total->pairs[CANNOT_MERGE]);
    row[UNSURE] = pav_uint(total->pairs[CANNOT_TELL]);
    row[OBSTACLE] = pav_text(total->obstacle ? reason_text(total->obstacle) : NULL);
    row[CALLER] = pav_text(caller);
}

/* Leaves out the columns in which no row has a value. */
static void publish_rows(struct pav_instance *self, struct pav_table table,
                         struct pav_value *values)
{
    bool used[N_COLUMNS] = {0};
    const char *names[N_COLUMNS], *units[N_COLUMNS];
    size_t n_cells = table.n_rows * N_COLUMNS;
    for (size_t i = 0; i < n_cells; i++)
        used[i % N_COLUMNS] |= values[i].kind != PAV_NONE;
    for (size_t i = 0, kept = 0; i < n_cells; i++)
        if (used[i % N_COLUMNS])
            values[kept++] = values[i];
    for (size_t i = 0; i < N_COLUMNS; i++) {
        names[table.n_columns] = column_names[i];
        units[table.n_columns] = column_units[i];
        table.n_columns += used[i];
    }
    table.columns = names;
    table.units = units;
    table.values = values;
    self->host->publish(self, &table);
}

static void publish_table(struct savings *savings, bool stdio, const char *name, const char *title)
{
    g_autoptr(GPtrArray) totals = g_ptr_array_new();
    GHashTableIter iter;
    struct file_total *total;
    bool several_hosts = false;
    g_hash_table_iter_init(&iter, savings->totals);
    while (g_hash_table_iter_next(&iter, NULL, (void **)&total)) {
        if ((strcmp(total->layer, io_layer_name(IO_EFFECT_STDIO)) == 0) != stdio)
            continue;
        g_ptr_array_add(totals, total);
        several_hosts |= g_strcmp0(total->host, ((struct file_total *)totals->pdata[0])->host) != 0;
    }
    if (totals->len == 0)
        return;
    g_ptr_array_sort(totals, by_savings);

    guint n_rows = MIN(totals->len, (guint)pav_option_int(savings->self, "top"));
    g_autofree char *heading = n_rows < totals->len ? g_strdup_printf("%s (the top %u of %u files)",
                                                                      title, n_rows, totals->len)
                                                    : g_strdup(title);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct pav_value *values = g_new(struct pav_value, (size_t)n_rows * N_COLUMNS);
    for (size_t i = 0; i < n_rows; i++)
        fill_row(savings->self, totals->pdata[i], several_hosts, values + i * N_COLUMNS, texts);
    struct pav_table table = {.size = sizeof table, .name = name, .title = heading};
    table.n_rows = n_rows;
    publish_rows(savings->self, table, values);
}

void savings_publish(struct savings *savings)
{
    publish_table(savings, false, "files", "Small I/O: what merging would save");
    publish_table(savings, true, "stdio",
                  "Small stdio calls: libc merges these, so only call overhead is to be saved");
}
