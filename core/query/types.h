/* Turns a syntax tree into an expression for one event, and checks its types and units. */
#pragma once

#include "query/scope.h"
#include "query/syntax.h"

/* Each returns NULL, with the scope's problem set, if the tree does not fit the event. */
const struct pav_expression *type_value(struct scope *scope, const struct syntax *syntax);
/* Likewise, where the event need not have the fields. */
const struct pav_expression *type_optional_value(struct scope *scope, const struct syntax *syntax);
const struct pav_expression *type_condition(struct scope *scope, const struct syntax *syntax);
