/* Asks a running process for its methods. A session reports only those that are compiled while it
 * lasts; older and precompiled ones are listed when a session ends. So this starts one and ends it.
 */
#pragma once

#include "common/dotnet/eventpipe/endpoint.h"

#include "common/dotnet/methods.h"

/* Blocks until the methods that exist now have been added, and says whether they were. It gives up
 * if `cancel_fd` (or -1) becomes readable. */
bool rundown_run(const struct endpoint *endpoint, struct dotnet_methods *methods, int cancel_fd);

/* Repeats that when a stack has an unknown address, with rests in between. */
struct rundown;

/* The result belongs to whoever is given `finder`. */
struct rundown *rundown_new(struct endpoint *endpoint, uint64_t *counter,
                            struct dotnet_method_finder *finder);
/* As rundown_run. */
bool rundown_take(struct rundown *rundown, struct dotnet_methods *methods);
/* The main session has ended, with its own rundown if any: ask the process no more. */
void rundown_close(struct rundown *rundown);
