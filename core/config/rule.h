/* The rule language. Everything here is syntax: the planner gives the names their meaning. */
#pragma once

#include "config/node.h"

/* FIELD OP VALUE, with the value still as it was typed. */
struct condition {
    const char *field; /* NULL for the subject's. */
    uint32_t op;
    const char *value;
};

struct rule {
    const char *subject;
    struct condition test; /* op is 0 if there is none. */
    const char *detector;  /* After isAnomaly, or NULL, */
    struct node *options;  /* and its key=value, as a map. */
    GPtrArray *where;      /* struct condition */
    const char *by;
    GPtrArray *actions; /* Words; empty if the rule names none. */
};

/* Names hold dots too, so `a.b.c` may be an event, field c of a.b, or field b.c of a. */
struct reading {
    const char *event;
    const char *field; /* NULL if it names none. */
};

struct subject {
    /* The longest event name first. A call has one, whose event is the call. */
    GPtrArray *readings;
    const char *function; /* In lower case; NULL unless it is a call. */
    GPtrArray *arguments; /* Its plain ones, */
    struct node *options; /* and its key=value, as a map. */
};

bool rule_parse(struct pool *pool, const char *text, struct rule *rule, GError **error);
/* Adds the conditions of `TEST {and TEST}` to `where`. */
bool rule_parse_where(struct pool *pool, const char *text, GPtrArray *where, GError **error);
bool subject_parse(struct pool *pool, const char *text, struct subject *subject, GError **error);
/* The subject for a field of an event, with the field in quotes if it needs them. */
const char *subject_join(struct pool *pool, const char *event, const char *field);
