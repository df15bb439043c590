/* resolver.h for a build without libdw. */
#include "common/probes/resolver.h"

struct resolver *resolver_new(struct pav_instance *self, const GPtrArray *files, int32_t pid)
{
    return NULL;
}

void resolver_free(struct resolver *resolver)
{
}

GPtrArray *resolver_files(const struct resolver *resolver)
{
    return g_ptr_array_new();
}

GPtrArray *resolver_find(struct resolver *resolver, const char *name, GError **error)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS,
                "finding a function needs a pavcore built with libdw");
    return NULL;
}
