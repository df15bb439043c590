#include "needs.h"

#include "common/tracepoints/tracepoint.h"

static void clear_clause(void *clause)
{
    g_free((struct pav_test *)((struct pav_clause *)clause)->tests);
}

static void free_needs(void *needs)
{
    g_array_unref(((struct needs *)needs)->clauses);
    g_ptr_array_unref(((struct needs *)needs)->rationed);
    g_free(needs);
}

static struct needs *add_needs(GHashTable *all, const struct pav_event *event)
{
    struct needs *needs = g_hash_table_lookup(all, event);
    if (needs)
        return needs;
    needs = g_new0(struct needs, 1);
    needs->clauses = g_array_new(FALSE, FALSE, sizeof(struct pav_clause));
    g_array_set_clear_func(needs->clauses, clear_clause);
    needs->rationed = g_ptr_array_new();
    g_hash_table_insert(all, (void *)event, needs);
    return needs;
}

/* ---- Filters --------------------------------------------------------------------------------- */

/* Appends the plain tests that every row passes for which the condition holds. */
static void collect_tests(GArray *tests, const struct pav_expression *condition)
{
    if (!condition)
        return;
    const struct pav_expression *left = condition->left, *right = condition->right;
    if (condition->kind == PAV_EXPRESSION_AND) {
        collect_tests(tests, left);
        collect_tests(tests, right);
    } else if (condition->kind == PAV_EXPRESSION_TEST && left->kind == PAV_EXPRESSION_FIELD &&
               right->kind == PAV_EXPRESSION_CONSTANT) {
        struct pav_test test = {left->field, condition->op, right->constant};
        g_array_append_val(tests, test);
    }
}

static void add_clause(struct needs *needs, const struct pav_query_input *input)
{
    GArray *tests = g_array_new(FALSE, FALSE, sizeof(struct pav_test));
    collect_tests(tests, input->condition);
    collect_tests(tests, input->limit);
    struct pav_clause clause = {.n_tests = tests->len};
    clause.tests = (const struct pav_test *)g_array_free(tests, FALSE);
    g_array_append_val(needs->clauses, clause);
    needs->filter = (struct pav_filter){sizeof needs->filter, needs->clauses->len,
                                        (const struct pav_clause *)needs->clauses->data};
}

/* ---- Calls ----------------------------------------------------------------------------------- */

/* Only between the two ends of one system call is a thread's user stack sure to stay as it is. */
static bool is_system_call(const struct pav_query_input *input)
{
    const struct pav_event *entry = input->event, *exit = input->end;
    return exit && input->pair_flags & PAV_PAIR_SAME_THREAD && exit->rows &&
           exit->rows->n_clauses == 0 && g_str_has_prefix(entry->name, SYSCALL_ENTRY_PREFIX) &&
           g_str_has_prefix(exit->name, SYSCALL_EXIT_PREFIX) &&
           g_str_equal(entry->name + strlen(SYSCALL_ENTRY_PREFIX),
                       exit->name + strlen(SYSCALL_EXIT_PREFIX));
}

/* The set of the queries all of whose results are told apart by their stacks. */
static GHashTable *find_keyed_by_stack(const GPtrArray *queries)
{
    GHashTable *keyed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < queries->len; i++) {
        const struct pav_query *query = queries->pdata[i];
        for (uint32_t at = 0; at < query->n_inputs; at++) {
            const struct pav_query_input *input = query->inputs[at];
            for (uint32_t key = 0; key < input->n_keys && !input->limit; key++)
                if (input->keys[key]->kind == PAV_EXPRESSION_STACK)
                    g_hash_table_add(keyed, (void *)input->from);
        }
    }
    return keyed;
}

static void add_input(GHashTable *all, const struct pav_query_input *input, bool is_keyed)
{
    struct needs *needs = add_needs(all, input->event);
    needs->already_open |= (input->flags & PAV_INPUT_ALREADY_OPEN) != 0;
    if (!(input->flags & PAV_INPUT_STACKS))
        return;
    bool is_call = is_system_call(input);
    if (is_call) {
        needs->call_exit = input->end;
        add_needs(all, input->end)->closes_call = true;
    }
    if (!is_call || is_keyed)
        add_clause(needs, input);
    else
        g_ptr_array_add(needs->rationed, (void *)input);
}

GHashTable *needs_collect(const GPtrArray *queries)
{
    GHashTable *all = g_hash_table_new_full(NULL, NULL, NULL, free_needs);
    g_autoptr(GHashTable) keyed = find_keyed_by_stack(queries);
    for (guint i = 0; i < queries->len; i++) {
        const struct pav_query *query = queries->pdata[i];
        for (uint32_t at = 0; at < query->n_inputs; at++)
            add_input(all, query->inputs[at], g_hash_table_contains(keyed, query));
    }
    return all;
}

const struct needs *needs_of(GHashTable *all, const struct pav_event *event)
{
    static const struct needs none = {0};
    const struct needs *needs = g_hash_table_lookup(all, event);
    return needs ? needs : &none;
}

const struct pav_filter *needs_stacks(const struct needs *needs, const struct pav_event *event)
{
    if (!needs->call_exit)
        return event->stacks;
    return needs->clauses->len > 0 ? &needs->filter : NULL;
}

bool needs_rations(GHashTable *all, const struct pav_query_input *input)
{
    const struct needs *needs = needs_of(all, input->event);
    return needs->rationed && g_ptr_array_find(needs->rationed, input, NULL);
}
