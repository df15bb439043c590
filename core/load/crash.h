/* Names the plugin in whose code pavcore crashed. */
#pragma once

#include "load/loader.h"

void crash_prepare(void);
/* Says whose code this thread is about to run, or NULL, and returns the previous one. */
const struct plugin *crash_blame(const struct plugin *plugin);
/* In a forked child: a crash is to leave no message and no core dump, and nothing is printed. */
void crash_quietly(void);
