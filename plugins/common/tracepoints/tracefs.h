/* The running kernel's tracefs. */
#pragma once

#include "tracepoint.h"

/* Where tracefs is. If root finds it unmounted, that is a mount that no other process sees, since
 * planning must change nothing. The text lives for ever. Without access it returns NULL, and the
 * error says how to get it. */
const char *tracefs_root(GError **error);
/* For `start`: if tracefs_root had to make a mount, this puts it in the usual place, where the
 * machine's owner can see what is being traced. */
void tracefs_mount(void);
/* False in a pid namespace, since tracefs knows only the host's pids. */
bool tracefs_has_our_pids(void);
/* What a source's `find` returns for a name when tracefs_root has given `error`. */
int32_t tracefs_refuse(struct pav_instance *self, const char *name, const GError *error);

/* The names, as "system:event" and sorted, that `pattern` means; perhaps none. It may be a glob.
 * The tracers' own records, `ftrace:*`, cannot be switched on and are left out. */
GPtrArray *tracefs_match(const char *root, const char *pattern);
/* The format of "system:event"; NULL if there is no such event. */
struct tracepoint *tracefs_load(const char *root, const char *name);
/* Likewise by its id. The ids are read once, so later probes are not found. */
struct tracepoint *tracefs_load_by_id(const char *root, uint64_t id);
/* The event that a mistyped name was meant to be, to be freed; or NULL. */
char *tracefs_suggest(const char *root, const char *name);
