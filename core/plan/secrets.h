/* A rule's text goes into every finding and into messages, but its actions may be given secrets. */
#pragma once

#include "graph/graph.h"

/* As rule_parse, but nothing holds a secret except `rule->actions`: not the spans, the error, or
 * `*shown`, which is set to the rule's text even if that is wrong. */
bool secrets_parse_rule(struct graph *graph, const struct node *text, struct rule *rule,
                        const char **shown, GError **error);
/* As rule_parse_action. The error holds no secret, nor does an option's `written` hold one in a
 * URL. */
const char *secrets_parse_action(struct graph *graph, const char *action, struct node *options,
                                 GError **error);
