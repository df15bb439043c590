/* Reports the functions and waits that take more or less time in a second profile than in a first.
 */
#include "flame.h"

#include <math.h>
#include <pavcore/helpers.h>

#define TABLE_ROWS 20

static int32_t diff_create(struct pav_instance *self)
{
    comparison_init(self->state);
    self->host->subscribe(self, PROFILE_ON_CPU_EVENT "." PROFILE_RECORDING_FIELD, PAV_INPUT_STACKS);
    self->host->subscribe(self, PROFILE_OFF_CPU_EVENT "." PROFILE_RECORDING_FIELD,
                          PAV_INPUT_STACKS);
    return PAV_OK;
}

static int32_t diff_prepare(struct pav_instance *self)
{
    if (g_strv_length((char **)self->run->recordings) != N_SIDES)
        return pav_fail(self,
                        "it compares two recordings of `perf record`; give -i BEFORE -i AFTER");
    return PAV_OK;
}

static int32_t diff_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    for (uint32_t i = 0; i < batch->n_rows; i++) {
        const struct pav_row *row = self->host->retain(self, batch, i);
        struct profile_entry entry = profile_entry_read(self, row);
        comparison_add(self->state, batch->columns[0][i].as.i == 1 ? BEFORE : AFTER, &entry);
        self->host->row_unref(row);
    }
    return PAV_OK;
}

static const char *format_time(double time, char text[PAV_NUMBER_TEXT])
{
    struct pav_value value = pav_float(time);
    return pav_number_format(&value, "ns", text);
}

static bool has_grown(const struct change *change)
{
    return change->sides[AFTER].time > change->expected;
}

static void report(struct pav_instance *self, const struct change *change, double scale)
{
    char texts[3][PAV_NUMBER_TEXT];
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "%s%s%s %s from %s to %s", change->is_wait ? "the wait in " : "",
                    change->name, change->has_callees ? ", with what it calls," : "",
                    has_grown(change) ? "grew" : "shrank",
                    format_time(change->sides[BEFORE].time, texts[0]),
                    format_time(change->sides[AFTER].time, texts[1]));
    if (scale != 1)
        g_string_append_printf(message, "; in step with the rest, it would be %s",
                               format_time(change->expected, texts[2]));
    const struct pav_detail details[] = {
        {"function", NULL, pav_text(change->name)},
        {"change", NULL, pav_text(has_grown(change) ? "grew" : "shrank")},
        {"state", NULL, pav_text(change->is_wait ? "off-cpu" : "on-cpu")},
        {"time", NULL, pav_text(change->has_callees ? "total" : "self")},
        {"before", "ns", pav_int((int64_t)change->sides[BEFORE].time)},
        {"after", "ns", pav_int((int64_t)change->sides[AFTER].time)},
    };
    struct pav_finding finding = {.size = sizeof finding,
                                  .n_details = G_N_ELEMENTS(details),
                                  .details = details,
                                  .message = message->str,
                                  .severity = has_grown(change) ? "warning" : "info"};
    self->host->report(self, NULL, 0, &finding);
}

static void publish_table(struct pav_instance *self, const struct changes *changes)
{
    static const char *const columns[] = {"before",  "after",  "change",
                                          "verdict", "module", "function"};
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    guint n_rows = MIN(changes->all->len, TABLE_ROWS);
    for (guint i = 0; i < n_rows; i++) {
        const struct change *change = &g_array_index(changes->all, struct change, i);
        const char *verdict = !change->is_significant ? "within noise"
                              : change->has_callees   ? (has_grown(change) ? "grew, with callees"
                                                                           : "shrank, with callees")
                              : has_grown(change)     ? "grew"
                                                      : "shrank";
        const struct pav_value row[] = {pav_float(change->sides[BEFORE].time),
                                        pav_float(change->sides[AFTER].time),
                                        pav_float(change->sides[AFTER].time - change->expected),
                                        pav_text(verdict),
                                        pav_text(change->is_wait ? "(waiting)" : change->module),
                                        pav_text(change->name)};
        g_array_append_vals(values, row, G_N_ELEMENTS(row));
    }
    char texts[2][PAV_NUMBER_TEXT];
    g_autoptr(GString) title = g_string_new(NULL);
    g_string_printf(title, "Largest changes, of %s on the CPU before and %s after",
                    format_time(changes->on_cpu[BEFORE], texts[0]),
                    format_time(changes->on_cpu[AFTER], texts[1]));
    if (changes->scale != 1)
        g_string_append_printf(title, ", given that most functions take %.2f times as long",
                               changes->scale);
    struct pav_table table = {.size = sizeof table,
                              .n_columns = G_N_ELEMENTS(columns),
                              .name = "changes",
                              .title = title->str,
                              .columns = columns,
                              .units = (const char *const[]){"ns", "ns", "ns", NULL, NULL, NULL},
                              .values = (const struct pav_value *)values->data,
                              .n_rows = n_rows};
    self->host->publish(self, &table);
}

static int32_t diff_finish(struct pav_instance *self)
{
    const struct comparison *comparison = self->state;
    for (enum side side = BEFORE; side < N_SIDES; side++)
        if (comparison->tallies[side]->len == 0)
            return pav_fail(self, "%s has no samples of CPU time; record it with `perf record -g`",
                            self->run->recordings[side]);
    if (comparison->stacks->full)
        pav_log(self, PAV_LOG_WARNING, STACKS_FULL_WARNING);

    struct changes changes = comparison_changes(
        comparison, pav_option_float(self, "threshold") / 100, pav_option_bool(self, "scale"));
    bool reports_gains = pav_option_bool(self, "shrank");
    for (guint i = 0; i < changes.all->len; i++) {
        const struct change *change = &g_array_index(changes.all, struct change, i);
        if (change->is_significant && (reports_gains || has_grown(change)))
            report(self, change, changes.scale);
    }
    if (changes.scale != 1)
        pav_log(self, PAV_LOG_WARNING,
                "most functions take %.2f times as long, which is put down to the length of the "
                "recording or the machine; if both did the same work, set %s.scale=false",
                changes.scale, self->name);
    publish_table(self, &changes);
    flame_publish(self, comparison, changes.scale);
    g_array_unref(changes.all);
    return PAV_OK;
}

static void diff_destroy(struct pav_instance *self)
{
    comparison_clear(self->state);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "threshold", .type = PAV_OPTION_FLOAT, .flags = PAV_OPTION_PERCENT,
                   .fallback = "25", .minimum = "0",
                   .help = "The least change in a function's time that counts, in per cent"),
        PAV_OPTION(.name = "scale", .type = PAV_OPTION_BOOL, .fallback = "true",
                   .help = "Allow for a change that is common to most functions, as in a longer "
                           "recording"),
        PAV_OPTION(.name = "shrank", .type = PAV_OPTION_BOOL, .fallback = "true",
                   .help = "Whether what shrank is a finding too"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "diff",
        .summary = "Compares two profiles, and reports what grew and what shrank",
        .options = options,
        .state_size = sizeof(struct comparison),
        .create = diff_create,
        .prepare = diff_prepare,
        .consume = diff_consume,
        .finish = diff_finish,
        .destroy = diff_destroy,
    };
    return &plugin;
}
