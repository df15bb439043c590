/* Makes the probes for func:NAME and return:NAME out of one reading of the target's files. */
#pragma once

#include "common/probes/probe.h"

struct resolver;

/* Reads `files`, a list of struct probed_file, or else the process, or else the run's target. */
struct resolver *resolver_new(struct pav_instance *self, const GPtrArray *files, int32_t pid);
void resolver_free(struct resolver *resolver);
typedef struct resolver Resolver;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolver, resolver_free)

/* A new list of the struct probed_file of the executable and its libraries. */
GPtrArray *resolver_files(const struct resolver *resolver);
/* A new list of new probes: one or, for a listing, one for each function. G_FILE_ERROR_NOENT means
 * that there is no such function. */
GPtrArray *resolver_find(struct resolver *resolver, const char *name, GError **error);
