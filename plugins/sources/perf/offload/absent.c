/* Stands in for this folder in a build without libbpf. */
#include "offload.h"

bool offload_check(GError **error)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS,
                        "this pavcore was built without libbpf");
    return false;
}

void offload_add_fields(struct tracepoint *tracepoint, struct pav_instance *self)
{
}

struct offload *offload_new(struct plan *plan, const struct events *events, GPtrArray *queries)
{
    return NULL;
}

void offload_free(struct offload *offload)
{
}
void offload_plan(struct offload *offload)
{
}

bool offload_has_event(const struct offload *offload, const struct pav_event *event)
{
    return false;
}

bool offload_add_probe(struct offload *offload, const struct probe *probe)
{
    return false;
}

bool offload_open(struct offload *offload, GError **error)
{
    return true;
}

bool offload_start(struct offload *offload, const struct target_set *target, GError **error)
{
    return true;
}

bool offload_arm(struct offload *offload, const struct probe *probe, GError **error)
{
    return true;
}

void offload_disarm(struct offload *offload, const struct probe *probe)
{
}
void offload_update(struct offload *offload)
{
}
void offload_stop(struct offload *offload)
{
}
void offload_take_sample(struct offload *offload, const struct moment *moment)
{
}

int64_t offload_next_duty(const struct offload *offload)
{
    return INT64_MAX;
}

void offload_reach(struct offload *offload, int64_t time)
{
}
void offload_finish(struct offload *offload)
{
}

void offload_close(struct offload *offload)
{
}
