/* Reads what valgrind has left, once the command has ended. */
#pragma once

#include "events.h"
#include "valgrind.h"

/* Emits the counts, and says what is missing from them. */
void collect_outputs(const struct valgrind *valgrind, struct events *events);
