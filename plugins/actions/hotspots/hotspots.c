/* The hotspots action: a profile's hottest functions and longest waits, as text. */
#include "common/output/file.h"
#include "common/output/first-input.h"
#include "common/output/printout.h"
#include "common/profile/totals.h"

#include <unistd.h>

struct hotspots {
    struct stacks *stacks;
    GArray *tallies; /* By node. */
    GHashTable *first_inputs;
    bool is_brief;
};

/* A function, or a place that waits. */
struct spot {
    char *name;
    const char *module;
    struct tally own;
    double total;       /* With its callees. */
    uint32_t last_node; /* That was added to `total`, so that recursion counts once. */
};

static int32_t hotspots_create(struct pav_instance *self)
{
    struct hotspots *hotspots = self->state;
    hotspots->stacks = stacks_new();
    hotspots->tallies = g_array_new(FALSE, TRUE, sizeof(struct tally));
    hotspots->first_inputs = g_hash_table_new(NULL, NULL);
    hotspots->is_brief = pav_option_bool(self, "brief");
    uint32_t flags = PAV_INPUT_STACKS | (hotspots->is_brief ? PAV_INPUT_OPTIONAL : 0);
    self->host->subscribe(self, PROFILE_ON_CPU_EVENT, flags);
    self->host->subscribe(self, PROFILE_OFF_CPU_EVENT, flags);
    return PAV_OK;
}

static int32_t hotspots_row(struct pav_instance *self, const struct pav_row *row)
{
    struct hotspots *hotspots = self->state;
    if (!row_is_from_first_input(hotspots->first_inputs, row))
        return PAV_OK;
    struct profile_entry entry = profile_entry_read(self, row);
    /* The summary shows no function's total, so it can do without the callers. */
    struct pav_frames innermost;
    if (hotspots->is_brief && entry.kind == PROFILE_ON_CPU && entry.frames->count > 1) {
        innermost =
            (struct pav_frames){sizeof innermost, .frames = entry.frames->frames, .count = 1};
        entry.frames = &innermost;
    }
    if (profile_entry_is_time(&entry))
        tallies_add(hotspots->tallies, hotspots->stacks,
                    stacks_add_entry(hotspots->stacks, STACKS_ROOT, &entry),
                    entry.end - entry.start);
    return PAV_OK;
}

/* ---- Adding up ------------------------------------------------------------------------------- */

static void spot_clear(gpointer spot)
{
    g_free(((struct spot *)spot)->name);
}

static GArray *spots_new(void)
{
    GArray *spots = g_array_new(FALSE, TRUE, sizeof(struct spot));
    g_array_set_clear_func(spots, spot_clear);
    return spots;
}

static int compare_spots(gconstpointer a, gconstpointer b)
{
    const struct spot *left = a, *right = b;
    return left->own.time != right->own.time ? (left->own.time < right->own.time ? 1 : -1)
                                             : g_strcmp0(left->name, right->name);
}

static GArray *list_functions(const struct hotspots *hotspots)
{
    const struct stacks *stacks = hotspots->stacks;
    GArray *spots = g_array_set_size(spots_new(), stacks->functions->len);
    for (uint32_t node = 1; node < hotspots->tallies->len; node++) {
        struct tally tally = tallies_at(hotspots->tallies, node);
        if (!tally.count || node_is_wait(stacks, node))
            continue;
        for (uint32_t at = node; at != STACKS_ROOT; at = stacks_parent(stacks, at)) {
            const struct stacks_function *function = stacks_function(stacks, at);
            struct spot *spot = &g_array_index(spots, struct spot, function->number);
            if (!spot->name)
                *spot = (struct spot){g_strdup(function->name), function->module};
            if (at == node)
                tally_add(&spot->own, tally);
            spot->total += spot->last_node == node ? 0 : tally.time;
            spot->last_node = node;
        }
    }
    g_array_sort(spots, compare_spots);
    return spots;
}

static GArray *list_waits(const struct hotspots *hotspots)
{
    GArray *spots = spots_new();
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t node = 1; node < hotspots->tallies->len; node++) {
        if (!node_is_wait(hotspots->stacks, node))
            continue;
        g_autofree char *name = node_describe_wait(hotspots->stacks, node);
        gpointer number;
        if (!g_hash_table_lookup_extended(numbers, name, NULL, &number)) {
            number = GUINT_TO_POINTER(spots->len);
            g_hash_table_insert(numbers, name, number);
            struct spot spot = {g_steal_pointer(&name)};
            g_array_append_val(spots, spot);
        }
        tally_add(&g_array_index(spots, struct spot, GPOINTER_TO_UINT(number)).own,
                  tallies_at(hotspots->tallies, node));
    }
    g_array_sort(spots, compare_spots);
    return spots;
}

/* ---- Showing --------------------------------------------------------------------------------- */

/* The spots that are shown, and the time of all. */
struct selection {
    const struct spot *spots;
    guint count;
    double time;
};

static struct selection select_spots(struct pav_instance *self, const GArray *spots)
{
    struct selection selection = {(const struct spot *)spots->data};
    for (guint i = 0; i < spots->len && selection.spots[i].own.time > 0; i++) {
        selection.time += selection.spots[i].own.time;
        selection.count += i < pav_option_int(self, "rows");
    }
    return selection;
}

static struct pav_value percentage(double part, double whole)
{
    return pav_float((double)(int64_t)(1000 * part / whole + 0.5) / 10);
}

static void put_table(struct printout *printout, struct pav_table table, const char *what,
                      struct selection selection, GArray *values)
{
    struct pav_value time = pav_float(selection.time);
    char digits[PAV_NUMBER_TEXT];
    g_autofree char *title =
        g_strdup_printf("%s, of %s in all", what, pav_number_format(&time, "ns", digits));
    table.size = sizeof table;
    table.title = title;
    table.values = (const struct pav_value *)values->data;
    table.n_rows = selection.count;
    table.n_columns = selection.count ? values->len / selection.count : 0;
    if (selection.count) {
        printout_put_table(printout, &table);
        printout_end_line(printout);
    }
    g_array_unref(values);
}

static void put_functions(struct printout *printout, struct selection functions)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    for (const struct spot *spot = functions.spots; spot < functions.spots + functions.count;
         spot++) {
        const struct pav_value row[] = {
            pav_float(spot->own.time), percentage(spot->own.time, functions.time),
            percentage(spot->total, functions.time), pav_text(spot->module), pav_text(spot->name)};
        g_array_append_vals(values, row, G_N_ELEMENTS(row));
    }
    struct pav_table table = {
        .columns = (const char *const[]){"self", "share", "with callees", "module", "function"},
        .units = (const char *const[]){"ns", "%", "%", NULL, NULL}};
    put_table(printout, table, "Hottest functions on the CPU", functions, values);
}

static void put_waits(struct printout *printout, struct selection waits)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    for (const struct spot *spot = waits.spots; spot < waits.spots + waits.count; spot++) {
        const struct pav_value row[] = {pav_float(spot->own.time), pav_uint(spot->own.count),
                                        pav_float(spot->own.longest), pav_text(spot->name)};
        g_array_append_vals(values, row, G_N_ELEMENTS(row));
    }
    struct pav_table table = {.columns =
                                  (const char *const[]){"total", "waits", "longest", "where"},
                              .units = (const char *const[]){"ns", NULL, "ns", NULL}};
    put_table(printout, table, "Longest waits", waits, values);
}

static int32_t print_tables(struct pav_instance *self, struct selection functions,
                            struct selection waits)
{
    struct output_file file = {0};
    int32_t status = output_file_open(&file, self, "-", true);
    if (status == PAV_OK) {
        struct printout printout = printout_for(file.text, STDOUT_FILENO);
        put_functions(&printout, functions);
        put_waits(&printout, waits);
        status = output_file_flush(&file);
    }
    output_file_close(&file);
    return status;
}

static void summarise(struct pav_instance *self, struct selection selection, const char *state)
{
    for (const struct spot *spot = selection.spots; spot < selection.spots + selection.count;
         spot++) {
        struct pav_value time = pav_float(spot->own.time);
        char digits[PAV_NUMBER_TEXT];
        pav_log(self, PAV_LOG_SUMMARY, "%9s %s %s", pav_number_format(&time, "ns", digits), state,
                spot->name);
    }
}

static int32_t hotspots_finish(struct pav_instance *self)
{
    const struct hotspots *hotspots = self->state;
    g_autoptr(GArray) all_functions = list_functions(hotspots);
    g_autoptr(GArray) all_waits = list_waits(hotspots);
    struct selection functions = select_spots(self, all_functions),
                     waits = select_spots(self, all_waits);
    if (hotspots->is_brief) {
        waits.count = MIN(waits.count, 1);
        summarise(self, functions, "running in");
        summarise(self, waits, "waiting in");
        return PAV_OK;
    }
    if (!functions.count && !waits.count)
        pav_log(self, PAV_LOG_WARNING,
                "nothing was sampled; run for longer, or record cpu-clock or cycles");
    if (hotspots->stacks->full)
        pav_log(self, PAV_LOG_WARNING, STACKS_FULL_WARNING);
    return print_tables(self, functions, waits);
}

static void hotspots_destroy(struct pav_instance *self)
{
    struct hotspots *hotspots = self->state;
    stacks_free(hotspots->stacks);
    g_clear_pointer(&hotspots->tallies, g_array_unref);
    g_clear_pointer(&hotspots->first_inputs, g_hash_table_unref);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "rows", .type = PAV_OPTION_INT, .fallback = "15", .minimum = "0",
                   .help = "How many functions, and how many waits, to show"),
        PAV_OPTION(.name = "brief", .type = PAV_OPTION_BOOL, .fallback = "false",
                   .help = "Add a line for each function, and the longest wait, to the summary, "
                           "and print no tables"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "hotspots",
        .summary = "Prints the profile's hottest functions and longest waits",
        .options = options,
        .state_size = sizeof(struct hotspots),
        .create = hotspots_create,
        .row = hotspots_row,
        .finish = hotspots_finish,
        .destroy = hotspots_destroy,
    };
    return &plugin;
}
