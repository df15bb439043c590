/* The clauses of a rule. Everything here is syntax: the planner gives the names their meaning. */
#pragma once

#include "config/node.h"
#include "query/syntax.h"

/* What follows `by`. A rule and the aggregates in it share one. */
struct keys {
    const char *text;
    GPtrArray *syntax;
    const char *names[PAV_MAX_KEYS + 1];
    bool settled; /* An event has been bound with them. */
};

struct rule {
    struct span subject;
    const struct syntax *test;  /* Of the subject; may be NULL, */
    const char *detector;       /* as may the word after isAnomaly. */
    struct node *options;       /* Its key=value, as a map. */
    const char *hold;           /* The duration after `for`; may be NULL, */
    const struct syntax *where; /* as may this, */
    struct keys *keys;          /* and this. */
    GPtrArray *shown;           /* struct syntax */
    GPtrArray *actions;         /* As typed; empty if the rule names none. */
};

bool rule_parse(struct pool *pool, const char *text, struct rule *rule, GError **error);
/* These read a clause that an entry gives as a key of its own. The first returns NULL on error. */
const struct syntax *rule_parse_where(struct pool *pool, const char *text, GError **error);
struct keys *rule_parse_keys(struct pool *pool, const char *text);
/* Reads NAME(key=value, ...) into `options`, and returns the name. */
const char *rule_parse_action(struct pool *pool, const char *text, struct node *options,
                              GError **error);

/* Takes all of the text for one key. A field may be called "a,b". */
void keys_make_single(struct pool *pool, struct keys *keys);
