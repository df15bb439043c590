/* What the names in a rule mean for one event. */
#pragma once

#include "query/expression.h"
#include "query/span.h"

struct scope {
    struct pool *pool;
    const struct pav_event *event;
    const char *event_as_typed;           /* It may stand before a field, or for the default one. */
    const struct pav_expression *subject; /* May be NULL. */
    /* If the rule takes several kinds of event, one that lacks a field is still of use under `or`,
     * `not` and `show`. Such names are then added here, each with the problem that it would have
     * been, or with NULL once any event has had it. May be NULL. */
    GHashTable *optional_names;
    bool names_are_optional;

    const char *problem; /* Set by a function that returns NULL. */
    const char *warning; /* The first valid test that is probably a mistake. */
};

/* Sets the problem, at a span. It is an expression that is NULL. */
#define scope_refuse(scope, ...) ((scope)->problem = span_point((scope)->pool, __VA_ARGS__), NULL)
/* Sets the problem of an event with no default field. */
void scope_refuse_default(struct scope *scope, struct span place);

/* These two return NULL, which is no problem, if there is no such field. Whatever spells a field's
 * name is that field, even if it looks like a number or a difference. */
const struct pav_expression *scope_find(const struct scope *scope, struct span span);
const struct pav_expression *scope_default(const struct scope *scope);

/* A field by its name, which was typed at `place`. */
const struct pav_expression *scope_field(struct scope *scope, const char *name, struct span place);
/* A word that spells no field: a number, `event` or `stack`. */
const struct pav_expression *scope_word(struct scope *scope, struct span span);
/* The type of a value that is worked out, named as it was typed. */
const struct pav_field *scope_computed_type(const struct scope *scope, struct span span,
                                            const char *unit);
