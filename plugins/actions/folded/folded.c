/* The folded action: a profile as one line for each stack, which flame graph tools read. */
#include "common/output/file.h"
#include "common/output/first-input.h"
#include "common/profile/stacks.h"

#include <pavcore/helpers.h>

struct folded {
    const char *path;
    const char *weight; /* "wall", "on-cpu", "off-cpu", or the name of an event. */
    int64_t from;
    int64_t to;
    struct stacks *stacks;
    GArray *weights; /* For each node, a uint64_t of nanoseconds or events. */
    GHashTable *first_inputs;
    struct output_file file;
};

static bool weighs_time(const struct folded *folded)
{
    static const char *const times[] = {"wall", "on-cpu", "off-cpu", NULL};
    return g_strv_contains(times, folded->weight);
}

static int32_t folded_create(struct pav_instance *self)
{
    struct folded *folded = self->state;
    folded->path = pav_option_text(self, "path");
    folded->weight = pav_option_text(self, "weight");
    folded->from = pav_option_int(self, "from");
    folded->to = self->host->option(self, "to", 0) ? pav_option_int(self, "to") : INT64_MAX;
    if (folded->to <= folded->from)
        return pav_fail_option(self, "to", "the slice is empty: `to` has to be later than `from`");
    if (!folded->path) {
        pav_log(self, PAV_LOG_PLAN, "writes nothing unless %s.path is set", self->name);
        return PAV_OK;
    }

    folded->stacks = stacks_new();
    folded->stacks->awaits_names = true;
    folded->weights = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    folded->first_inputs = g_hash_table_new(NULL, NULL);
    if (!weighs_time(folded))
        self->host->subscribe(self, folded->weight, PAV_INPUT_STACKS);
    if (g_str_equal(folded->weight, "wall") || g_str_equal(folded->weight, "on-cpu"))
        self->host->subscribe(self, PROFILE_ON_CPU_EVENT, PAV_INPUT_STACKS);
    if (g_str_equal(folded->weight, "wall") || g_str_equal(folded->weight, "off-cpu"))
        self->host->subscribe(self, PROFILE_OFF_CPU_EVENT, PAV_INPUT_STACKS);
    return output_file_check(self, folded->path);
}

static uint64_t weight_in_slice(const struct folded *folded, const struct profile_entry *entry)
{
    if (!profile_entry_is_time(entry))
        return !weighs_time(folded) && entry->end >= folded->from && entry->end < folded->to
                   ? entry->count
                   : 0;
    int64_t overlap = MIN(entry->end, folded->to) - MAX(entry->start, folded->from);
    return (uint64_t)MAX(overlap, 0);
}

static int32_t folded_row(struct pav_instance *self, const struct pav_row *row)
{
    struct folded *folded = self->state;
    if (!folded->path || !row_is_from_first_input(folded->first_inputs, row))
        return PAV_OK;
    struct profile_entry entry = profile_entry_read(self, row);
    uint64_t weight = weight_in_slice(folded, &entry);
    if (weight == 0)
        return PAV_OK;
    uint32_t thread = stacks_add_label(folded->stacks, STACKS_ROOT, entry.comm);
    uint32_t node = stacks_add_entry(folded->stacks, thread, &entry);
    g_array_set_size(folded->weights, folded->stacks->nodes->len);
    g_array_index(folded->weights, uint64_t, node) += weight;
    return PAV_OK;
}

/* The format has no escapes, so a semicolon in a name becomes a colon. */
static void put_stack(GString *line, const struct stacks *stacks, uint32_t node)
{
    if (stacks_parent(stacks, node) != STACKS_ROOT) {
        put_stack(line, stacks, stacks_parent(stacks, node));
        g_string_append_c(line, ';');
    }
    const struct stacks_function *function = stacks_function(stacks, node);
    g_autofree char *name = pav_text_printable(function->name, strlen(function->name), false);
    g_string_append(line, g_strdelimit(name, ";", ':'));
    if (function->flags & PAV_FRAME_KERNEL && *name != '[')
        g_string_append(line, "_[k]");
    else if (function->flags & PAV_FRAME_JIT)
        g_string_append(line, "_[j]");
}

static int compare_lines(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static GPtrArray *sorted_lines(const struct folded *folded)
{
    uint64_t unit = weighs_time(folded) ? PAV_MICROSECOND : 1;
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t node = 0; node < folded->weights->len; node++) {
        uint64_t weight = (g_array_index(folded->weights, uint64_t, node) + unit / 2) / unit;
        if (weight == 0)
            continue;
        GString *line = g_string_new(NULL);
        put_stack(line, folded->stacks, node);
        g_string_append_printf(line, " %" G_GUINT64_FORMAT "\n", weight);
        g_ptr_array_add(lines, g_string_free(line, FALSE));
    }
    g_ptr_array_sort(lines, compare_lines);
    return lines;
}

static void take_late_names(struct folded *folded)
{
    g_autofree uint32_t *numbers = stacks_take_late_names(folded->stacks);
    if (!numbers)
        return;
    g_autoptr(GArray) old = folded->weights;
    folded->weights = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    g_array_set_size(folded->weights, folded->stacks->nodes->len);
    for (guint i = 0; i < old->len; i++)
        g_array_index(folded->weights, uint64_t, numbers[i]) += g_array_index(old, uint64_t, i);
}

static int32_t folded_finish(struct pav_instance *self)
{
    struct folded *folded = self->state;
    if (!folded->path)
        return PAV_OK;
    if (output_file_open(&folded->file, self, folded->path, false) != PAV_OK)
        return PAV_ERROR;
    take_late_names(folded);
    g_autoptr(GPtrArray) lines = sorted_lines(folded);
    for (guint i = 0; i < lines->len; i++) {
        g_string_append(folded->file.text, lines->pdata[i]);
        if (output_file_commit(&folded->file) != PAV_OK)
            return PAV_ERROR;
    }
    if (lines->len == 0)
        pav_log(self, PAV_LOG_WARNING, "%s is empty: nothing was sampled%s", folded->path,
                folded->from > 0 || folded->to < INT64_MAX ? " between `from` and `to`" : "");
    if (folded->stacks->full)
        pav_log(self, PAV_LOG_WARNING, STACKS_FULL_WARNING);
    return output_file_finish(&folded->file);
}

static void folded_destroy(struct pav_instance *self)
{
    struct folded *folded = self->state;
    stacks_free(folded->stacks);
    g_clear_pointer(&folded->weights, g_array_unref);
    g_clear_pointer(&folded->first_inputs, g_hash_table_unref);
    output_file_close(&folded->file);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT,
                   .help =
                       "The file to write, or - for standard output; unset, nothing is written"),
        PAV_OPTION(.name = "weight", .type = PAV_OPTION_TEXT, .fallback = "wall",
                   .help = "What to add up: wall, on-cpu or off-cpu microseconds, or an event such "
                           "as page-faults"),
        PAV_OPTION(.name = "from", .type = PAV_OPTION_DURATION, .fallback = "0s", .minimum = "0s",
                   .help = "Leave out what came before this time, counted from the start"),
        PAV_OPTION(.name = "to", .type = PAV_OPTION_DURATION, .minimum = "0s",
                   .help = "Leave out what came after this time, counted from the start"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "folded",
        .summary = "Writes the profile as folded stacks, for flame graph tools",
        .options = options,
        .state_size = sizeof(struct folded),
        .create = folded_create,
        .row = folded_row,
        .finish = folded_finish,
        .destroy = folded_destroy,
    };
    return &plugin;
}
