/* A rule's `for`. An episode is the time during which the test holds for one key: it is pending
 * until it has lasted long enough, then firing, and resolved when it ends. The stream is locked for
 * all of these, and they do nothing for a detector without `for`. */
#pragma once

#include "graph/graph.h"
#include "query/expression.h"

/* The test holds for a row. Returns whether that makes its episode fire, and when that began. */
bool episodes_extend(const struct binding *binding, const struct row_context *row, int64_t *since);
/* It does not hold. */
void episodes_break(const struct binding *binding, const struct row_context *context);
/* Ends those whose key should have had another value before `time`. */
void episodes_advance(struct detector *detector, int64_t time);
void episodes_lose(struct detector *detector, const struct pav_loss *loss);
/* Resolves all that are firing, as the rule is going away. */
void episodes_abandon(struct detector *detector, int64_t time);
/* Tells an action that has only just begun of those that are firing. */
void episodes_announce(struct detector *detector, struct action *action, int64_t time);
/* Takes NULL. */
void episodes_free(struct episodes *episodes);
