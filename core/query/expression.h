/* Typed expressions: making them, and working out their values for a row. */
#pragma once

#include "base/pool.h"

/* A row of a batch that is being emitted. */
struct row_context {
    const struct pav_batch *batch;
    uint32_t row;
    struct pool *scratch; /* Holds the text that is worked out. */
};

const struct pav_expression *expression_field(struct pool *pool, const struct pav_event *event,
                                              uint32_t field);
/* `type` may be NULL for a number with no unit. */
const struct pav_expression *expression_constant(struct pool *pool, struct pav_value value,
                                                 const struct pav_field *type);
/* Arithmetic on constants gives a constant. */
const struct pav_expression *expression_new(struct pool *pool, struct pav_expression expression);
const struct pav_expression *expression_test(struct pool *pool, const struct pav_expression *left,
                                             uint32_t op, const struct pav_expression *right);
/* Whether those bits of `value` that are in `mask` are, or are not, `bits`. */
const struct pav_expression *expression_test_bits(struct pool *pool,
                                                  const struct pav_expression *value, uint64_t mask,
                                                  uint32_t op, uint64_t bits);
const struct pav_expression *expression_not(struct pool *pool,
                                            const struct pav_expression *condition);
/* Either may be NULL, for a condition that always holds. */
const struct pav_expression *expression_and(struct pool *pool, const struct pav_expression *left,
                                            const struct pav_expression *right);

/* Whether it is FIELD OP CONSTANT, which providers can test too. */
static inline bool expression_is_simple_test(const struct pav_expression *expression)
{
    return expression->kind == PAV_EXPRESSION_TEST &&
           expression->left->kind == PAV_EXPRESSION_FIELD &&
           expression->right->kind == PAV_EXPRESSION_CONSTANT;
}

struct pav_value expression_value(const struct pav_expression *expression,
                                  const struct row_context *context);
bool expression_holds(const struct pav_expression *condition, const struct row_context *context);
