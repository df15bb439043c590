/* Stands in for target-set.c in a build without libbpf. There is never a set to ask about. */
#include "target-set.h"

struct target_set *target_set_new(struct pav_instance *self, GError **error)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS,
                        "this pavcore was built without libbpf");
    return NULL;
}

void target_set_free(struct target_set *set)
{
}

bool target_set_add(struct target_set *set, const int32_t *pids, size_t count, GError **error)
{
    g_assert_not_reached();
}

bool target_set_follow(struct target_set *set, GError **error)
{
    g_assert_not_reached();
}

bool target_set_has(const struct target_set *set, int32_t pid)
{
    g_assert_not_reached();
}

GArray *target_set_take_joined(struct target_set *set)
{
    g_assert_not_reached();
}

int target_set_bell(struct target_set *set, bool for_all)
{
    g_assert_not_reached();
}

int target_set_filter_fd(const struct target_set *set)
{
    g_assert_not_reached();
}
