#include "query/partial.h"

#include <limits.h>

enum { IRREGULAR = INT_MIN };

/* The power of the time observed with which a value grows: 1 for a count, and 0 for a mean or for
 * the ratio of two counts. */
static int growth_of(const struct pav_expression *value)
{
    if (value->kind == PAV_EXPRESSION_FIELD)
        return (value->type->flags & PAV_FIELD_TOTAL) != 0;
    if (value->kind == PAV_EXPRESSION_CONSTANT)
        return pav_is_number(&value->constant) && pav_to_double(&value->constant) < 0 ? IRREGULAR
                                                                                      : 0;
    if (!value->left || !value->right)
        return IRREGULAR;
    int left = growth_of(value->left), right = growth_of(value->right);
    if (left == IRREGULAR || right == IRREGULAR)
        return IRREGULAR;
    if (value->kind == PAV_EXPRESSION_MULTIPLY || value->kind == PAV_EXPRESSION_DIVIDE)
        return value->kind == PAV_EXPRESSION_MULTIPLY ? left + right : left - right;
    return left == right ? left : IRREGULAR;
}

static bool uses_totals(const struct pav_expression *value)
{
    if (!value)
        return false;
    if (value->kind == PAV_EXPRESSION_FIELD)
        return value->type->flags & PAV_FIELD_TOTAL;
    return uses_totals(value->left) || uses_totals(value->right);
}

/* Whether missing events could make it larger. */
static bool may_rise_with_loss(const struct pav_expression *value)
{
    bool inverts =
        value && (value->kind == PAV_EXPRESSION_SUBTRACT || value->kind == PAV_EXPRESSION_DIVIDE);
    return value && ((inverts && uses_totals(value->right)) || may_rise_with_loss(value->left) ||
                     may_rise_with_loss(value->right));
}

static bool looks_for_high_values(const struct pav_expression *limit)
{
    if (limit->kind == PAV_EXPRESSION_AND)
        return looks_for_high_values(limit->left) && looks_for_high_values(limit->right);
    return limit->kind == PAV_EXPRESSION_TEST &&
           (limit->op == PAV_GREATER || limit->op == PAV_GREATER_EQUAL) &&
           growth_of(limit->left) >= 0 && !uses_totals(limit->right);
}

/* The flags of which any one makes a window misleading. */
static uint64_t misleading_flags(const struct pav_expression *subject,
                                 const struct pav_expression *limit, uint32_t flags)
{
    bool is_high = limit && looks_for_high_values(limit);
    uint64_t loss = limit && (!is_high || may_rise_with_loss(limit)) ? PAV_PARTIAL_LOSS : 0;
    if (subject && growth_of(subject) == 0 && !(limit && uses_totals(limit->right)))
        return loss;
    /* Whoever keeps state learns from the values that fail its test, too. */
    if (!limit || (flags & PAV_INPUT_BELOW_LIMIT))
        return PAV_PARTIAL_FELL | loss;
    return is_high ? loss : loss | PAV_PARTIAL_FELL | PAV_PARTIAL_FIRST;
}

const struct pav_expression *partial_condition(struct pool *pool, const struct pav_event *event,
                                               const struct pav_expression *subject,
                                               const struct pav_expression *limit, uint32_t flags)
{
    int32_t field = pav_event_role(event, PAV_ROLE_PARTIAL);
    if (field < 0 || (flags & PAV_INPUT_PARTIAL) || !(uses_totals(subject) || uses_totals(limit)))
        return NULL;
    uint64_t mask = misleading_flags(subject, limit, flags);
    if (mask == 0)
        return NULL;
    const struct pav_expression *partial = expression_field(pool, event, field);
    /* What only shows a window says that events were lost in it. */
    const uint64_t tail = PAV_PARTIAL_CUT | PAV_PARTIAL_FELL;
    bool only_shows = !limit && !(flags & PAV_INPUT_NUMERIC);
    return expression_not(pool, only_shows
                                    ? expression_test_bits(pool, partial, tail, PAV_EQUAL, tail)
                                    : expression_test_bits(pool, partial, mask, PAV_NOT_EQUAL, 0));
}
