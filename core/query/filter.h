/* The filters that providers get, derived from conditions. A filter has only simple tests, so it
 * may admit more rows than its condition, but never fewer. */
#pragma once

#include "query/expression.h"

/* Returns struct pav_clause, at least one of which holds wherever the condition does. Returns NULL
 * if that says nothing, as for a NULL condition. */
GArray *filter_clauses(struct pool *pool, const struct pav_expression *condition);
/* The weakest `>` or `>=` of a field, if each of the clauses has one; else NULL. */
const struct pav_test *filter_floor(const GArray *clauses, uint32_t field);
