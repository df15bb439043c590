/* Learns where a .NET process has its methods, on a thread of its own. One rundown lists those that
 * exist, and a session on the diagnostics socket then tells of each new one. */
#pragma once

#include "common/dotnet/methods.h"

struct listener;

struct listener *listener_start(int32_t pid);
/* Has the session end once the rundown is in, and does not wait. What is known stays known. */
void listener_stop(struct listener *listener);
/* Ends the session now. */
void listener_free(struct listener *listener);

/* The method that was at the address at `time`. It waits for the news of that time to arrive, and
 * longer unless the code may be a stub, of which there will be none. */
bool listener_find(struct listener *listener, uint64_t address, int64_t time, bool may_be_stub,
                   struct dotnet_method *method);
/* Likewise, from what is known now. */
bool listener_peek(struct listener *listener, uint64_t address, int64_t time,
                   struct dotnet_method *method);
/* Why methods may be unknown, for the user; or NULL. It lives as long as the listener. */
const char *listener_problem(struct listener *listener);
