/* Finds the diagnostics socket of a running process. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Where one process listens. Counted, and safe to use from any thread. */
struct endpoint;

/* NULL, with the error set, if the process cannot be inspected. The socket need not exist yet. */
struct endpoint *endpoint_new(int pid, GError **error);
struct endpoint *endpoint_ref(struct endpoint *endpoint);
void endpoint_unref(struct endpoint *endpoint);

/* A new connection, or -1 and an error that says what is wrong with the process. */
int endpoint_connect(const struct endpoint *endpoint, GError **error);
/* After that error: whether the process is so young that it may just not be listening yet. */
bool endpoint_may_appear(int pid, const GError *error);
