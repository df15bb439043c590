#include "query/filter.h"

enum { MAX_CLAUSES = 64, MAX_TESTS = 64 };

static GArray *clauses_of_test(struct pool *pool, const struct pav_expression *condition)
{
    struct pav_test test = {condition->left->field, condition->op, condition->right->constant};
    struct pav_clause clause = {pool_copy(pool, &test, sizeof test), 1};
    GArray *clauses = pool_array(pool, sizeof clause);
    return g_array_append_val(clauses, clause);
}

static struct pav_clause concatenate(struct pool *pool, const struct pav_clause *left,
                                     const struct pav_clause *right)
{
    if (left->n_tests + right->n_tests > MAX_TESTS)
        return *right;
    struct pav_test *tests = pool_new(pool, struct pav_test, left->n_tests + right->n_tests);
    memcpy(mempcpy(tests, left->tests, left->n_tests * sizeof *tests), right->tests,
           right->n_tests * sizeof *tests);
    return (struct pav_clause){tests, left->n_tests + right->n_tests};
}

static GArray *clauses_of_both(struct pool *pool, GArray *left, GArray *right)
{
    if (!left || !right)
        return left ? left : right;
    if (left->len * right->len > MAX_CLAUSES)
        return left->len < right->len ? left : right;
    GArray *clauses = pool_array(pool, sizeof(struct pav_clause));
    for (guint i = 0; i < left->len * right->len; i++) {
        struct pav_clause clause =
            concatenate(pool, &g_array_index(left, struct pav_clause, i / right->len),
                        &g_array_index(right, struct pav_clause, i % right->len));
        g_array_append_val(clauses, clause);
    }
    return clauses;
}

GArray *filter_clauses(struct pool *pool, const struct pav_expression *condition)
{
    if (condition && expression_is_simple_test(condition))
        return clauses_of_test(pool, condition);
    if (!condition ||
        (condition->kind != PAV_EXPRESSION_AND && condition->kind != PAV_EXPRESSION_OR))
        return NULL;
    GArray *left = filter_clauses(pool, condition->left);
    GArray *right = filter_clauses(pool, condition->right);
    if (condition->kind == PAV_EXPRESSION_AND)
        return clauses_of_both(pool, left, right);
    if (!left || !right || left->len + right->len > MAX_CLAUSES)
        return NULL;
    return g_array_append_vals(left, right->data, right->len);
}

static bool is_weaker(const struct pav_test *test, const struct pav_test *other)
{
    return pav_value_test(&test->value, test->op == PAV_GREATER ? PAV_LESS : PAV_LESS_EQUAL,
                          &other->value);
}

static const struct pav_test *floor_of_clause(const struct pav_clause *clause, uint32_t field)
{
    const struct pav_test *floor = NULL;
    for (const struct pav_test *test = clause->tests; test < clause->tests + clause->n_tests;
         test++)
        if (test->field == field && (test->op == PAV_GREATER || test->op == PAV_GREATER_EQUAL) &&
            pav_is_number(&test->value) && (!floor || is_weaker(floor, test)))
            floor = test;
    return floor;
}

const struct pav_test *filter_floor(const GArray *clauses, uint32_t field)
{
    const struct pav_test *weakest = NULL;
    for (guint i = 0; i < clauses->len; i++) {
        const struct pav_test *floor =
            floor_of_clause(&g_array_index(clauses, struct pav_clause, i), field);
        if (!floor)
            return NULL;
        weakest = !weakest || is_weaker(floor, weakest) ? floor : weakest;
    }
    return weakest;
}
