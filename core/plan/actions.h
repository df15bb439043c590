/* Finds or makes the actions that a detector names. */
#pragma once

#include "graph/graph.h"

bool actions_read(struct detector *detector, GError **error);
/* Gives a detector the actions that take all findings, and learns what its actions need. */
void actions_connect(struct detector *detector);
