/* For a build without libbpf, or for another processor than x86-64. */
#include "kernel.h"

struct kernel_walkers *kernel_walkers_new(const struct target_set *target, walk_receiver receive,
                                          void *context, GError **error)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS, WALK_IMPOSSIBLE_CAUSE);
    return NULL;
}

void kernel_walkers_free(struct kernel_walkers *kernel)
{
}

int kernel_walkers_calls_fd(struct kernel_walkers *kernel, enum bpf_prog_type type)
{
    return -1;
}

int kernel_walkers_filter_fd(struct kernel_walkers *kernel, bool is_rationed)
{
    return -1;
}

bool kernel_walkers_share(struct kernel_walkers *kernel, struct bpf_object *object, GError **error)
{
    return true;
}

bool kernel_walkers_attach(struct kernel_walkers *kernel, const char *gate, GError **error)
{
    return true;
}

bool kernel_walkers_load(struct kernel_walkers *kernel, GError **error)
{
    return true;
}

bool kernel_walkers_set(struct kernel_walkers *kernel, int32_t pid,
                        const struct walk_settings *settings, GError **error)
{
    return true;
}

struct walk_losses kernel_walkers_drain(struct kernel_walkers *kernel)
{
    return (struct walk_losses){0};
}
