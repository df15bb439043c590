#include "history.h"

enum { MAX_STEPS = 200000, MAX_PATH_BYTES = 64 << 20 };

static void free_step(void *pointer)
{
    struct step *step = pointer;
    g_free(step->path);
    g_ptr_array_unref(step->children);
    g_array_unref(step->runs);
    g_array_unref(step->durations);
    g_free(step);
}

static void clear_run(void *run)
{
    g_free(((struct past_run *)run)->name);
    g_free(((struct past_run *)run)->date);
}

void history_init(struct history *history)
{
    history->runs = g_array_new(FALSE, FALSE, sizeof(struct past_run));
    g_array_set_clear_func(history->runs, clear_run);
    history->steps = g_ptr_array_new_with_free_func(free_step);
    history->by_path = g_hash_table_new(g_str_hash, g_str_equal);
}

void history_clear(struct history *history)
{
    g_hash_table_unref(history->by_path);
    g_ptr_array_unref(history->steps);
    g_array_unref(history->runs);
}

void history_enter_run(struct history *history, int64_t number, const char *name, const char *date,
                       int64_t time)
{
    if (history->runs->len > 0 && history_run(history, history->runs->len - 1)->number == number)
        return;
    struct past_run run = {g_strdup(name), g_strdup(date), number, time};
    g_array_append_val(history->runs, run);
}

static struct step *add_step(struct history *history, const char *path, size_t message_length)
{
    struct step *step = g_new0(struct step, 1);
    step->path = g_strdup(path);
    step->message = step->path + strlen(path) - MIN(message_length, strlen(path));
    step->children = g_ptr_array_new();
    step->runs = g_array_new(FALSE, FALSE, sizeof(guint));
    step->durations = g_array_new(FALSE, TRUE, sizeof(double));
    history->path_bytes += strlen(path);
    g_ptr_array_add(history->steps, step);
    g_hash_table_insert(history->by_path, step->path, step);
    return step;
}

struct step *history_add(struct history *history, const char *path, size_t message_length,
                         double duration)
{
    struct step *step = g_hash_table_lookup(history->by_path, path);
    if (!step && (history->steps->len == MAX_STEPS || history->path_bytes >= MAX_PATH_BYTES))
        return NULL;
    step = step ? step : add_step(history, path, message_length);
    guint run = history->runs->len - 1;
    if (step->runs->len == 0 || step_run(step, step->runs->len - 1) != run) {
        g_array_append_val(step->runs, run);
        g_array_set_size(step->durations, step->runs->len);
    }
    g_array_index(step->durations, double, step->runs->len - 1) += duration;
    return step;
}

void history_link(struct history *history)
{
    for (guint i = 0; i < history->steps->len; i++) {
        struct step *step = history->steps->pdata[i];
        g_autofree char *above = step->message > step->path
                                     ? g_strndup(step->path, step->message - step->path - 1)
                                     : NULL;
        step->parent = above ? g_hash_table_lookup(history->by_path, above) : NULL;
        if (step->parent)
            g_ptr_array_add(step->parent->children, step);
    }
}

double step_mean(const struct step *step, guint from, guint to)
{
    double sum = 0;
    for (guint i = 0; i < step->runs->len; i++)
        if (step_run(step, i) >= from && step_run(step, i) < to)
            sum += g_array_index(step->durations, double, i);
    return sum / (to - from);
}
