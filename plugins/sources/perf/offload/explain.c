/* Tells --check which part of each rule runs in the kernel, and why the rest does not. */
#include <inttypes.h>

#include "view.h"

static void append_constant(GString *text, const struct pav_value *value)
{
    if (pav_is_string(value)) {
        g_autofree char *printable = pav_text_printable(value->as.text, value->length, false);
        g_string_append_printf(text, "\"%s\"", printable);
    } else if (value->kind == PAV_FLOAT) {
        g_string_append_printf(text, "%g", value->as.f);
    } else if (value->kind == PAV_UINT) {
        g_string_append_printf(text, "%" PRIu64, value->as.u);
    } else {
        g_string_append_printf(text, "%" PRId64, value->as.i);
    }
}

static void append_value(GString *text, const struct view *view, const struct pav_expression *value)
{
    static const char symbols[] = {[PAV_EXPRESSION_ADD] = '+',
                                   [PAV_EXPRESSION_SUBTRACT] = '-',
                                   [PAV_EXPRESSION_MULTIPLY] = '*',
                                   [PAV_EXPRESSION_DIVIDE] = '/',
                                   [PAV_EXPRESSION_BIT_AND] = '&'};
    if (value->kind == PAV_EXPRESSION_FIELD) {
        g_string_append(text, view->event->fields[value->field]->name);
    } else if (value->kind == PAV_EXPRESSION_CONSTANT) {
        append_constant(text, &value->constant);
    } else if (value->kind < G_N_ELEMENTS(symbols)) {
        g_string_append_c(text, '(');
        append_value(text, view, value->left);
        g_string_append_printf(text, " %c ", symbols[value->kind]);
        append_value(text, view, value->right);
        g_string_append_c(text, ')');
    } else if (value->left) {
        append_value(text, view, value->left);
    } else {
        g_string_append(text, "stack");
    }
}

/* Takes over both, either of which may be NULL for one that holds back nothing. */
static char *join(char *left, bool is_and, char *right)
{
    g_autofree char *first = left, *second = right;
    if (first && second)
        return g_strdup_printf(is_and ? "%s && %s" : "(%s || %s)", first, second);
    return is_and ? g_strdup(first ? first : second) : NULL;
}

/* What the kernel tests of a condition, or NULL. Adds the subjects of other tests to `left_out`. */
static char *describe(const struct view *view, const struct pav_expression *condition,
                      bool is_negated, GString *left_out)
{
    if (!condition)
        return NULL;
    if (condition->kind == PAV_EXPRESSION_NOT)
        return describe(view, condition->left, !is_negated, left_out);
    if (condition->kind == PAV_EXPRESSION_AND || condition->kind == PAV_EXPRESSION_OR) {
        char *left = describe(view, condition->left, is_negated, left_out);
        return join(left, (condition->kind == PAV_EXPRESSION_AND) != is_negated,
                    describe(view, condition->right, is_negated, left_out));
    }
    if (condition_certainty(view, condition) == CERTAIN_NEVER) {
        g_string_append(left_out, left_out->len ? ", `" : "`");
        append_value(left_out, view, condition->left);
        g_string_append_c(left_out, '`');
        return NULL;
    }
    GString *text = g_string_new(is_negated ? "!(" : NULL);
    append_value(text, view, condition->left);
    g_string_append_printf(text, " %s ", pav_operator_symbol(condition->op));
    append_value(text, view, condition->right);
    return g_string_free(g_string_append(text, is_negated ? ")" : ""), FALSE);
}

struct description {
    char *tests;         /* NULL if they hold back nothing, */
    const char *culprit; /* because of this consumer. */
    char *left_out;
};

static void description_clear(struct description *description)
{
    g_free(description->tests);
    g_free(description->left_out);
}

static struct description describe_all(const struct view *view, const GArray *clauses)
{
    g_autoptr(GString) all = g_string_new(NULL);
    GString *left_out = g_string_new(NULL);
    const char *culprit = NULL;
    for (guint i = 0; i < clauses->len && !culprit; i++) {
        const struct clause *clause = &g_array_index(clauses, struct clause, i);
        g_autoptr(GString) own = g_string_new(NULL);
        char *first = describe(view, clause->condition, false, own);
        g_autofree char *tests = join(first, true, describe(view, clause->limit, false, own));
        if (tests) {
            g_string_append_printf(all, "%s%s", i ? " || " : "", tests);
        } else {
            culprit = clause->consumer;
            g_string_truncate(left_out, 0);
        }
        g_string_append_printf(left_out, "%s%s", left_out->len && own->len ? ", " : "", own->str);
    }
    return (struct description){culprit ? NULL : g_strdup(all->str), culprit,
                                g_string_free(left_out, FALSE)};
}

bool clauses_filter(const struct view *view, const GArray *clauses)
{
    struct description description = describe_all(view, clauses);
    description_clear(&description);
    return !description.culprit;
}

static void explain_rows(struct pav_instance *self, const struct view *view, const GArray *clauses)
{
    const char *name = view->event->name;
    struct description rows = describe_all(view, clauses);
    if (rows.tests)
        pav_log(self, PAV_LOG_PLAN, "%s: kernel filter: %s%s%s", name, rows.tests,
                *rows.left_out ? "; only pavcore can make the test of " : "", rows.left_out);
    else if (*rows.left_out)
        pav_log(self, PAV_LOG_PLAN, "%s: no kernel filter: the kernel cannot make this test of %s",
                name, rows.left_out);
    else
        pav_log(self, PAV_LOG_PLAN, "%s: no kernel filter: %s needs every event", name,
                rows.culprit);
    description_clear(&rows);
}

static void explain_demand(struct pav_instance *self, const struct view *view,
                           const struct demand *demand)
{
    static const char *const verbs[] = {"counted", "counted", "summed up", "summed up",
                                        "put into a histogram"};
    const char *name = view->event->name;
    if (demand->rows->len > 0)
        explain_rows(self, view, demand->rows);
    for (guint i = 0; i < demand->tally.clauses->len; i++)
        pav_log(self, PAV_LOG_PLAN, "%s: %s in the kernel for %s", name, verbs[demand->tally.kind],
                g_array_index(demand->tally.clauses, struct clause, i).consumer);
    FOR_EACH (const char, note, demand->notes)
        pav_log(self, PAV_LOG_PLAN, "%s: %s", name, note);
    if (demand->stacks->len > 0) {
        struct description stacks = describe_all(view, demand->stacks);
        pav_log(self, PAV_LOG_PLAN, "%s: stacks %s%s", name,
                stacks.tests ? "where " : "of all that are delivered",
                stacks.tests ? stacks.tests : "");
        description_clear(&stacks);
    }
    if (demand->has_rationed_stacks)
        pav_log(self, PAV_LOG_PLAN, "%s: " PLAN_RATIONED_STACKS, name);
}

void explain_site(const struct offload *offload, const struct site *site)
{
    struct pav_instance *self = offload->plan->self;
    struct view view = view_of_site(site);
    explain_demand(self, &view, &site->demand);
    FOR_EACH (const struct pairing, pairing, site->begins) {
        view = view_of_pairing(pairing);
        pav_log(self, PAV_LOG_PLAN, "%s: paired in the kernel", view.event->name);
        explain_demand(self, &view, &pairing->demand);
    }
}
