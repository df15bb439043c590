/* Tests against a value as people write it for a field: a number with its unit, text, a constant
 * such as -ENOENT, flags, or a network. */
#pragma once

#include "query/expression.h"

struct literal_test {
    const struct pav_expression *left;
    uint32_t op;
    const char *value;   /* As typed. */
    bool may_be_text;    /* If not, only a constant will do. */
    const char *problem; /* Results: why there is no such test, */
    const char *warning; /* or why it is probably a mistake. Both go on from the value. */
};

/* Returns the condition, or NULL with `problem` set. */
const struct pav_expression *literal_test(struct pool *pool, struct literal_test *test);
/* Reads `5%` as 0.05. */
bool literal_percentage(const char *text, struct pav_value *value);
