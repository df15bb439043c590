/* Decides which of an event's rows are delivered, which with a stack, and which are only counted.
 */
#include "../needs.h"
#include "view.h"

enum { MAX_COUNTED = CHAR_BIT * sizeof((struct key_head){0}.conditions) };
/* In a shorter window, too few rows are alike. */
#define MIN_WINDOW PAV_MILLISECOND

static void demand_init(struct demand *demand)
{
    *demand = (struct demand){
        .rows = g_array_new(FALSE, FALSE, sizeof(struct clause)),
        .stacks = g_array_new(FALSE, FALSE, sizeof(struct clause)),
        .tally = {.clauses = g_array_new(FALSE, FALSE, sizeof(struct clause)),
                  .subject = -1,
                  .window = PAV_WHOLE_RUN,
                  .key_fields = g_array_new(FALSE, FALSE, sizeof(uint32_t))},
        .notes = g_ptr_array_new_with_free_func(g_free),
    };
}

void demand_clear(struct demand *demand)
{
    g_clear_pointer(&demand->rows, g_array_unref);
    g_clear_pointer(&demand->stacks, g_array_unref);
    g_clear_pointer(&demand->tally.clauses, g_array_unref);
    g_clear_pointer(&demand->tally.key_fields, g_array_unref);
    g_clear_pointer(&demand->notes, g_ptr_array_unref);
}

/* ---- Counting -------------------------------------------------------------------------------- */

static bool is_keyed_by_stack(const struct pav_query_input *input)
{
    for (uint32_t i = 0; i < input->n_keys; i++)
        if (input->keys[i]->kind == PAV_EXPRESSION_STACK)
            return true;
    return false;
}

/* Makes rows that differ in the value differ in their keys. Takes NULL. */
static bool add_to_key(struct tally *tally, const struct view *view,
                       const struct pav_expression *value)
{
    if (!value || value->kind != PAV_EXPRESSION_FIELD)
        return !value ||
               (value->kind != PAV_EXPRESSION_STACK && add_to_key(tally, view, value->left) &&
                add_to_key(tally, view, value->right));
    for (guint i = 0; i < tally->key_fields->len; i++)
        if (g_array_index(tally->key_fields, uint32_t, i) == value->field)
            return true;
    g_array_append_val(tally->key_fields, value->field);
    return view_key_words(view, value->field) >= 0;
}

static bool add_value(struct tally *tally, const struct view *view,
                      const struct pav_query_input *input)
{
    const struct pav_expression *value = input->value;
    uint32_t kind = input->shortcut->kind;
    struct number_type type = value && value->kind == PAV_EXPRESSION_FIELD
                                  ? view_number_type(view, value->field)
                                  : (struct number_type){0};
    if (kind == PAV_SHORTCUT_COUNT && type.n_bits && !type.may_be_absent)
        return true;
    if (kind == PAV_SHORTCUT_COUNT || !type.n_bits ||
        (tally->subject >= 0 && tally->subject != (int32_t)value->field))
        return add_to_key(tally, view, value);
    /* A window's stack is that of its greatest value. */
    uint32_t least = input->flags & PAV_INPUT_STACKS ? PAV_SHORTCUT_EXTREMES : PAV_SHORTCUT_SUM;
    tally->subject = (int32_t)value->field;
    tally->kind = MAX(tally->kind, MAX(kind, least));
    return true;
}

/* The longest windows of which both kinds are made. */
static int64_t common_window(int64_t one, int64_t other)
{
    if (one == PAV_WHOLE_RUN || other == PAV_WHOLE_RUN)
        return MIN(one, other);
    return other == 0 ? one : common_window(other, one % other);
}

static uint32_t count_key_words(const struct tally *tally, const struct view *view)
{
    uint32_t count =
        1 + (tally->window != PAV_WHOLE_RUN) + (tally->kind == PAV_SHORTCUT_DISTRIBUTION);
    for (guint i = 0; i < tally->key_fields->len; i++)
        count += view_key_words(view, g_array_index(tally->key_fields, uint32_t, i));
    return count;
}

/* Returns why it cannot be done, or NULL. */
static const char *widen_tally(struct tally *tally, const struct view *view,
                               const struct pav_query_input *input)
{
    if (is_keyed_by_stack(input))
        return "stacks are unwound by pavcore";
    if (tally->clauses->len == MAX_COUNTED)
        return "too many rules count this event";
    tally->window = common_window(tally->window, input->shortcut->window);
    if (tally->window < MIN_WINDOW)
        return "its windows are too short, or out of step with another rule's";
    tally->n_exact = MAX(tally->n_exact, MIN(input->shortcut->n_exact, INT32_MAX));
    tally->bucket_bits = MAX(tally->bucket_bits, MIN(input->shortcut->bucket_bits, 63));
    bool fits = add_value(tally, view, input);
    if (condition_certainty(view, input->condition) != CERTAIN_ALWAYS)
        fits = fits && add_to_key(tally, view, input->condition);
    for (uint32_t i = 0; i < input->n_keys; i++)
        fits = fits && add_to_key(tally, view, input->keys[i]);
    if (!fits)
        return "the kernel cannot read one of its fields";
    tally->n_key_words = count_key_words(tally, view);
    return tally->n_key_words > MAX_KEY_WORDS ? "its keys are too long" : NULL;
}

static bool count_in_kernel(struct demand *demand, const struct view *view, const struct use *use)
{
    const struct pav_query_input *input = use->input;
    if (!input->shortcut || input->shortcut->kind > PAV_SHORTCUT_DISTRIBUTION || input->limit)
        return false;
    struct tally *tally = &demand->tally, before = *tally;
    guint n_key_fields = tally->key_fields->len;
    const char *why = widen_tally(tally, view, input);
    if (why) {
        *tally = before;
        g_array_set_size(tally->key_fields, n_key_fields);
        g_ptr_array_add(demand->notes,
                        g_strdup_printf("counted by pavcore for %s: %s", use->query->name, why));
        return false;
    }
    struct clause clause = {input->condition, .consumer = use->query->name};
    g_array_append_val(tally->clauses, clause);
    return true;
}

/* If every row is delivered anyway, none is left to count. */
static void drop_idle_tally(struct demand *demand, const struct view *view)
{
    if (demand->tally.clauses->len == 0 || clauses_filter(view, demand->rows))
        return;
    g_array_set_size(demand->tally.clauses, 0);
    g_ptr_array_add(demand->notes, g_strdup("counted by pavcore, which gets every event anyway"));
}

/* ---- Consumers ------------------------------------------------------------------------------- */

static void add_use(struct offload *offload, struct demand *demand, const struct view *view,
                    const struct use *use, bool may_count)
{
    const struct pav_query_input *input = use->input;
    struct clause found = {input->condition, input->limit, use->query->name}, needed = found;
    if (input->flags & PAV_INPUT_BELOW_LIMIT)
        needed.limit = NULL;
    if (!may_count || !count_in_kernel(demand, view, use))
        g_array_append_val(demand->rows, needed);
    demand->welcomes_samples |= (input->flags & PAV_INPUT_SOME_BELOW_LIMIT) != 0;
    if (!(input->flags & PAV_INPUT_STACKS))
        return;
    if (needs_rations(offload->plan->needs, input))
        demand->has_rationed_stacks = true;
    else
        g_array_append_vals(demand->stacks, is_keyed_by_stack(input) ? &needed : &found, 1);
}

static bool is_taken(const struct offload *offload, const struct pav_query *query)
{
    FOR_EACH (const struct taken, taken, offload->taken)
        if (taken->query == query)
            return true;
    return false;
}

static void add_uses(struct offload *offload, struct demand *demand, const struct view *view,
                     bool may_count)
{
    const GArray *uses = g_hash_table_lookup(offload->uses, view->event);
    for (guint i = 0; uses && i < uses->len; i++)
        if (!is_taken(offload, g_array_index(uses, struct use, i).query))
            add_use(offload, demand, view, &g_array_index(uses, struct use, i), may_count);
    drop_idle_tally(demand, view);
}

static const struct pav_expression *keep(struct offload *offload, struct pav_expression expression)
{
    g_ptr_array_add(offload->expressions, g_memdup2(&expression, sizeof expression));
    return offload->expressions->pdata[offload->expressions->len - 1];
}

static const struct pav_expression *expression_of(struct offload *offload, struct pav_test test)
{
    struct pav_expression field = {.kind = PAV_EXPRESSION_FIELD, .field = test.field};
    struct pav_expression constant = {.kind = PAV_EXPRESSION_CONSTANT, .constant = test.value};
    return keep(offload, (struct pav_expression){.kind = PAV_EXPRESSION_TEST,
                                                 .op = test.op,
                                                 .left = keep(offload, field),
                                                 .right = keep(offload, constant)});
}

/* Takes NULL, which no row passes. */
static void add_filter(struct offload *offload, GArray *clauses, const struct pav_filter *filter)
{
    for (uint32_t i = 0; filter && i < MAX(filter->n_clauses, 1); i++) {
        struct clause clause = {.consumer = "a rule"};
        for (uint64_t j = 0; filter->n_clauses && j < filter->clauses[i].n_tests; j++) {
            struct pav_expression both = {.kind = PAV_EXPRESSION_AND,
                                          .left = clause.condition,
                                          .right =
                                              expression_of(offload, filter->clauses[i].tests[j])};
            clause.condition = both.left ? keep(offload, both) : both.right;
        }
        g_array_append_val(clauses, clause);
    }
}

/* No query has been offered for an event that appears during the run. */
void demand_of_site(struct offload *offload, struct site *site)
{
    struct demand *demand = &site->demand;
    struct view view = view_of_site(site);
    bool is_sifted = site->probe && site->probe->is_sifted;
    demand_init(demand);
    if (offload->is_planned) {
        add_filter(offload, demand->rows, site->event->rows);
        add_filter(offload, demand->stacks, site->event->stacks);
    } else {
        add_uses(offload, demand, &view, !is_sifted);
    }
    struct clause all = {.consumer = "following a call from function to function"};
    if (is_sifted)
        g_array_prepend_val(demand->rows, all);
    if (site->taken->len > 0 && clauses_filter(&view, demand->rows) &&
        clauses_filter(&view, demand->tally.clauses))
        site->seen_by = site->taken->pdata[0];
}

void demand_of_pairing(struct offload *offload, struct pairing *pairing)
{
    struct demand *demand = &pairing->demand;
    struct view view = view_of_pairing(pairing);
    demand_init(demand);
    if (pairing->shortcut->above < INT64_MAX) {
        struct pav_test test = {pav_event_field(view.event, "duration"), PAV_GREATER,
                                pav_int(pairing->shortcut->above)};
        struct clause longer = {expression_of(offload, test), NULL, pairing->taken->query->name};
        g_array_append_val(demand->rows, longer);
        if (pairing->taken->has_stacks)
            g_array_append_val(demand->stacks, longer);
    }
    add_uses(offload, demand, &view, true);
}
