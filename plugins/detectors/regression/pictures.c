#include "pictures.h"

enum { LINES_IN_A_PLOT = 8, MOST_PLOTS = 8 };

static void publish(struct pav_instance *self, struct pav_table table, const GArray *values)
{
    table.size = sizeof table;
    table.values = (const struct pav_value *)values->data;
    table.n_rows = values->len / table.n_columns;
    if (table.n_rows > 0)
        self->host->publish(self, &table);
}

/* A step that failed is shown, however short it was. */
static int compare_longest_first(const void *first, const void *second)
{
    const struct bar *a = *(const struct bar *const *)first,
                     *b = *(const struct bar *const *)second;
    if (!a->exit_status != !b->exit_status)
        return a->exit_status ? -1 : 1;
    return (a->duration < b->duration) - (a->duration > b->duration);
}

static int compare_places(const void *first, const void *second)
{
    const struct bar *a = *(const struct bar *const *)first,
                     *b = *(const struct bar *const *)second;
    return (a > b) - (a < b);
}

/* Parallel spans may have one path. If they have no numbers, prefer one that is still open. */
static const struct bar *parent_among(const GPtrArray *shown, const struct bar *bar)
{
    const struct bar *best = NULL;
    for (guint i = 0; i < shown->len; i++) {
        const struct bar *other = shown->pdata[i];
        bool holds = other->start <= bar->start &&
                     other->start + other->duration >= bar->start + bar->duration;
        if (other->step == bar->step->parent &&
            (bar->number ? other->number == bar->parent : !best || holds))
            best = other;
    }
    return best;
}

static void add_bars_under(const GPtrArray *shown, const struct bar *const *parents,
                           const struct bar *parent, int64_t depth, int64_t origin, GArray *values,
                           GPtrArray *names)
{
    for (guint i = 0; i < shown->len; i++) {
        const struct bar *bar = shown->pdata[i];
        if (parents[i] != parent)
            continue;
        char *name = g_strconcat(parent ? bar->step->message : bar->step->path,
                                 *bar->extras ? " " : NULL, bar->extras, NULL);
        g_ptr_array_add(names, name);
        struct pav_value row[] = {pav_text(name),
                                  pav_int(depth),
                                  pav_int(bar->start - origin),
                                  pav_int(bar->duration),
                                  bar->pid ? pav_int(bar->pid) : pav_none(),
                                  bar->exit_status ? pav_int(bar->exit_status) : pav_none()};
        g_array_append_vals(values, row, G_N_ELEMENTS(row));
        add_bars_under(shown, parents, bar, depth + 1, origin, values, names);
    }
}

void pictures_waterfall(struct pav_instance *self, const GArray *bars, guint most)
{
    static const char *const columns[] = {"step",     "depth", "start",
                                          "duration", "pid",   "exit_status"};
    static const char *const units[] = {NULL, NULL, "ns", "ns", NULL, NULL};
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < bars->len; i++)
        g_ptr_array_add(shown, &g_array_index(bars, struct bar, i));
    g_ptr_array_sort(shown, compare_longest_first);
    g_ptr_array_set_size(shown, (int)MIN(shown->len, most));
    g_ptr_array_sort(shown, compare_places);

    g_autofree const struct bar **parents = g_new0(const struct bar *, shown->len + 1);
    for (guint i = 0; i < shown->len; i++)
        parents[i] = parent_among(shown, shown->pdata[i]);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    add_bars_under(shown, parents, NULL, 0, self->run->origin, values, names);
    g_autofree char *title = shown->len < bars->len ? g_strdup_printf("The %u longest of %u steps",
                                                                      shown->len, bars->len)
                                                    : g_strdup("Steps");
    publish(self,
            (struct pav_table){.name = "waterfall",
                               .title = title,
                               .view = "waterfall",
                               .n_columns = G_N_ELEMENTS(columns),
                               .columns = columns,
                               .units = units},
            values);
}

static char *name_run(const struct past_run *run)
{
    g_autofree char *file = g_path_get_basename(run->name);
    return run->date ? g_strdup_printf("%s (%.10s)", file, run->date) : g_steal_pointer(&file);
}

static void plot(struct pav_instance *self, const struct history *history, const char *title,
                 const struct step *const *steps, guint count)
{
    static const char *const columns[] = {"step", "run", "duration", "run_name"};
    static const char *const units[] = {NULL, NULL, "ns", NULL};
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < history->runs->len; i++)
        g_ptr_array_add(names, name_run(history_run(history, i)));
    for (const struct step *const *step = steps; step < steps + MIN(count, LINES_IN_A_PLOT);
         step++) {
        for (guint i = 0; i < (*step)->runs->len; i++) {
            struct pav_value row[] = {
                pav_text((*step)->path), pav_int(history_run(history, step_run(*step, i))->number),
                pav_int((int64_t)g_array_index((*step)->durations, double, i)),
                pav_text(names->pdata[step_run(*step, i)])};
            g_array_append_vals(values, row, G_N_ELEMENTS(row));
        }
    }
    publish(self,
            (struct pav_table){.name = "trend",
                               .title = title,
                               .view = "lines",
                               .n_columns = G_N_ELEMENTS(columns),
                               .columns = columns,
                               .units = units},
            values);
}

static int compare_latest_durations(const void *first, const void *second)
{
    const GArray *a = (*(const struct step *const *)first)->durations,
                 *b = (*(const struct step *const *)second)->durations;
    double difference = g_array_index(b, double, b->len - 1) - g_array_index(a, double, a->len - 1);
    return (difference > 0) - (difference < 0);
}

void pictures_trends(struct pav_instance *self, const struct history *history,
                     const GArray *changes)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    for (guint i = 0; i < changes->len && steps->len < LINES_IN_A_PLOT; i++)
        if (!g_ptr_array_find(steps, g_array_index(changes, struct change, i).step, NULL))
            g_ptr_array_add(steps, (void *)g_array_index(changes, struct change, i).step);
    if (steps->len > 0)
        plot(self, history, "The steps that changed", (const struct step *const *)steps->pdata,
             steps->len);

    /* Steps of about one length share a plot, so that none is flattened by the others' scale. */
    g_ptr_array_set_size(steps, 0);
    g_ptr_array_extend(steps, history->steps, NULL, NULL);
    g_ptr_array_sort(steps, compare_latest_durations);
    for (guint i = 0; i < MIN(steps->len, MOST_PLOTS * LINES_IN_A_PLOT); i += LINES_IN_A_PLOT) {
        g_autofree char *title = g_strdup_printf("Steps %u to %u of %u, by length", i + 1,
                                                 MIN(i + LINES_IN_A_PLOT, steps->len), steps->len);
        plot(self, history, title, (const struct step *const *)steps->pdata + i, steps->len - i);
    }
}
