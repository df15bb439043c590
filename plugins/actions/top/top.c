/* The top action: a sorted table of each rule's findings, for each window. */
#include "common/output/console.h"
#include "layout.h"
#include "screen.h"

/* How soon the screen recovers from a new size, or from what others have written on it. */
#define REFRESH_INTERVAL PAV_SECOND

struct rule {
    char *name;
    struct ranking *open;  /* Findings may still join it. */
    struct ranking *shown; /* The last whole window, on the screen. */
    struct panel *panel;
};

struct top {
    struct output_file file;
    struct ranking_order order;
    uint64_t frames;
    GPtrArray *rules; /* In the order of their names. */
    GHashTable *by_name;
    uint64_t *tables;
    uint64_t *redraws; /* NULL if tables are appended. */
    int64_t next_refresh;
};

static void rule_free(void *pointer)
{
    struct rule *rule = pointer;
    g_free(rule->name);
    ranking_free(rule->open);
    ranking_free(rule->shown);
    panel_free(rule->panel);
    g_free(rule);
}

static int64_t window_of(const struct ranking *ranking)
{
    return ranking ? finding_window(&ranking->first->finding) : 0;
}

/* ---- Output ---------------------------------------------------------------------------------- */

/* With `fitted`, it is no taller than a panel. */
static GString *draw(struct pav_instance *self, const struct ranking *ranking, bool fitted)
{
    struct top *top = self->state;
    struct printout printout = printout_for(g_string_new(NULL), top->file.fd);
    struct layout layout = {self->run->origin, top->frames};
    if (top->redraws) {
        struct screen_room room = screen_room();
        printout.width = room.width;
        layout.height = fitted ? MAX(room.height, 1) : 0;
    }
    if (self->run->flags & PAV_RUN_ONELINE)
        layout_put_lines(&printout, ranking, self->run->origin);
    else
        layout_put_table(&printout, ranking, layout);
    return printout.text;
}

static int32_t print(struct pav_instance *self, const struct ranking *ranking, bool fitted)
{
    struct top *top = self->state;
    g_autoptr(GString) text = draw(self, ranking, fitted);
    if (top->redraws)
        return screen_draw(&top->file, text->str);
    g_string_append(top->file.text, text->str);
    return output_file_commit(&top->file);
}

/* Single events have no window to wait for, so their table is shown as it stands. */
static const struct ranking *ranking_on_screen(const struct rule *rule)
{
    return rule->open && !window_of(rule->open) ? rule->open : rule->shown;
}

static int32_t refresh(struct pav_instance *self)
{
    struct top *top = self->state;
    bool any = false;
    for (guint i = 0; i < top->rules->len; i++) {
        struct rule *rule = top->rules->pdata[i];
        if (ranking_on_screen(rule) && !rule->panel)
            rule->panel = panel_new(rule->name);
        any |= rule->panel != NULL;
    }
    if (!any)
        return PAV_OK;
    for (guint i = 0; i < top->rules->len; i++) {
        struct rule *rule = top->rules->pdata[i];
        if (rule->panel)
            panel_set(rule->panel, draw(self, ranking_on_screen(rule), true));
    }
    top->next_refresh = pav_now() + REFRESH_INTERVAL;
    pav_count(top->redraws, 1);
    return screen_draw(&top->file, NULL);
}

static int32_t close_ranking(struct pav_instance *self, struct rule *rule)
{
    struct top *top = self->state;
    struct ranking *ranking = g_steal_pointer(&rule->open);
    pav_count(top->tables, 1);
    /* What stays on the screen should not be the stub of a window. */
    if (rule->shown && ranking->adds_up && (ranking->partial & PAV_PARTIAL_CUT)) {
        ranking_free(ranking);
        return PAV_OK;
    }
    if (top->redraws && window_of(ranking) && window_of(ranking) != PAV_WHOLE_RUN) {
        ranking_free(rule->shown);
        rule->shown = ranking;
        return refresh(self);
    }
    g_clear_pointer(&rule->panel, panel_free);
    int32_t status = print(self, ranking, false);
    ranking_free(ranking);
    return status;
}

/* ---- Findings -------------------------------------------------------------------------------- */

static int compare_rules(const void *one, const void *other)
{
    return strverscmp((*(struct rule *const *)one)->name, (*(struct rule *const *)other)->name);
}

static void warn_of_order(struct pav_instance *self, const struct pav_finding *finding)
{
    const char *field = ((struct top *)self->state)->order.field;
    if (field && !finding_field(finding, field))
        pav_log(self, PAV_LOG_WARNING,
                "%s has no field \"%s\" to sort by, so it is sorted by its value; --audit FILE "
                "shows its fields",
                finding->detector, field);
    else if (!field && finding->row && !finding_window(finding) && !pav_is_number(&finding->value))
        pav_log(self, PAV_LOG_WARNING,
                "%s has no number to sort by, so its first findings are shown; name a field, or "
                "count them with `count(%s, all) by %s`",
                finding->detector, finding->event, finding->by ? finding->by : "FIELD");
}

static struct rule *rule_of(struct pav_instance *self, const struct pav_finding *finding)
{
    struct top *top = self->state;
    struct rule *rule = g_hash_table_lookup(top->by_name, finding->detector);
    if (rule)
        return rule;
    rule = g_new0(struct rule, 1);
    rule->name = g_strdup(finding->detector);
    g_hash_table_insert(top->by_name, rule->name, rule);
    g_ptr_array_add(top->rules, rule);
    g_ptr_array_sort(top->rules, compare_rules);
    warn_of_order(self, finding);
    return rule;
}

static int32_t top_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct top *top = self->state;
    struct rule *rule = rule_of(self, finding);
    if (rule->open && !ranking_takes(rule->open, finding) && close_ranking(self, rule) != PAV_OK)
        return PAV_ERROR;
    if (!rule->open)
        rule->open = ranking_new(self->host, top->order, finding);
    ranking_add(rule->open, finding);
    return PAV_OK;
}

static int32_t top_settle(struct pav_instance *self)
{
    struct top *top = self->state;
    for (guint i = 0; i < top->rules->len; i++) {
        struct rule *rule = top->rules->pdata[i];
        if (window_of(rule->open) && close_ranking(self, rule) != PAV_OK)
            return PAV_ERROR;
    }
    return PAV_OK;
}

static int32_t top_tick(struct pav_instance *self)
{
    struct top *top = self->state;
    if (top->redraws && pav_now() >= top->next_refresh)
        return refresh(self);
    return output_file_flush(&top->file);
}

/* ---- Life cycle ------------------------------------------------------------------------------ */

static int32_t top_create(struct pav_instance *self)
{
    struct top *top = self->state;
    int64_t frames = pav_option_int(self, "frames");
    top->frames = frames > 0 ? (uint64_t)frames : UINT64_MAX;
    top->order = (struct ranking_order){
        .rows = (uint32_t)pav_option_int(self, "rows"),
        .field = pav_option_text(self, "sort"),
        .ascending = strcmp(pav_option_text(self, "order"), "ascending") == 0,
    };
    top->rules = g_ptr_array_new_with_free_func(rule_free);
    top->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    top->tables = self->host->counter(self, "tables");
    if (pav_option_bool(self, "redraw") && !(self->run->flags & PAV_RUN_ONELINE) &&
        screen_is_usable())
        top->redraws = self->host->counter(self, CONSOLE_REDRAWS);
    return PAV_OK;
}

static int32_t top_start(struct pav_instance *self)
{
    struct top *top = self->state;
    return output_file_open(&top->file, self, "-", true);
}

static int32_t top_finish(struct pav_instance *self)
{
    struct top *top = self->state;
    if (top->file.failed)
        return PAV_OK;
    int32_t status = top_settle(self);
    for (guint i = 0; i < top->rules->len && status == PAV_OK; i++) {
        struct rule *rule = top->rules->pdata[i];
        g_clear_pointer(&rule->panel, panel_free);
        if (rule->open)
            status = close_ranking(self, rule);
        else if (rule->shown)
            status = print(self, rule->shown, true);
    }
    if (top->redraws && !(self->run->flags & PAV_RUN_LIVE) && *top->tables > top->rules->len)
        pav_log(self, PAV_LOG_SUMMARY, "only the last window is left; top(redraw=false) keeps all");
    return status == PAV_OK ? output_file_finish(&top->file) : status;
}

static void top_destroy(struct pav_instance *self)
{
    struct top *top = self->state;
    output_file_close(&top->file);
    g_clear_pointer(&top->by_name, g_hash_table_unref);
    g_clear_pointer(&top->rules, g_ptr_array_unref);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "rows", .type = PAV_OPTION_INT, .fallback = "20", .minimum = "1",
               .maximum = "100000", .help = "How many rows to show; one more line has the rest"),
    PAV_OPTION(.name = "sort", .type = PAV_OPTION_TEXT,
               .help = "The field or key to sort by, such as p99; by default the rule's value"),
    PAV_OPTION(.name = "order", .type = PAV_OPTION_TEXT, .fallback = "descending",
               .choices = (const char *const[]){"descending", "ascending", NULL},
               .help = "Whether the largest come first, or the smallest"),
    PAV_OPTION(.name = "frames", .type = PAV_OPTION_INT, .fallback = "0", .minimum = "0",
               .help = "With `by stack`, how many frames to show of each; 0 shows all"),
    PAV_OPTION(.name = "redraw", .type = PAV_OPTION_BOOL, .fallback = "true",
               .help = "On a terminal, draw each window's table over the one before"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_WAITS,
        .name = "top",
        .summary = "Prints a sorted table of a rule's findings, for each window",
        .options = options,
        .state_size = sizeof(struct top),
        .create = top_create,
        .start = top_start,
        .finish = top_finish,
        .destroy = top_destroy,
        .finding = top_finding,
        .tick = top_tick,
        .settle = top_settle,
    };
    return &plugin;
}
