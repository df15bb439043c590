/* One use of a plugin: its options, its callbacks, and what it tells the core. */
#pragma once

#include "graph/graph.h"

/* Checks `keys` against the plugin's options and adds the instance to the graph. */
struct instance *instance_new(struct graph *graph, const struct plugin *plugin, const char *name,
                              const struct node *keys, GError **error);
/* Its counters and its place in the plan remain. It may be called again. */
void instance_destroy(struct instance *instance);
void detector_set_keys(struct detector *detector, struct keys *keys);

/* Every call into a plugin stands between these two. instance_leave returns `status`, with any
 * negative one as PAV_ERROR. */
const struct plugin *instance_enter(struct instance *instance);
int32_t instance_leave(struct instance *instance, const struct plugin *outer, int32_t status);
/* Calls a callback that returns a status, if the plugin has it. */
#define instance_call(instance, callback, ...)                                                     \
    __extension__({                                                                                \
        const struct plugin *outer_ = instance_enter(instance);                                    \
        instance_leave(instance, outer_,                                                           \
                       (instance)->plugin->api.callback                                            \
                           ? (instance)->plugin->api.callback(&(instance)->self, ##__VA_ARGS__)    \
                           : PAV_OK);                                                              \
    })
/* Likewise for one that returns nothing. */
#define instance_tell(instance, callback, ...)                                                     \
    do {                                                                                           \
        const struct plugin *outer_ = instance_enter(instance);                                    \
        if ((instance)->plugin->api.callback)                                                      \
            (instance)->plugin->api.callback(&(instance)->self, ##__VA_ARGS__);                    \
        instance_leave(instance, outer_, PAV_OK);                                                  \
    } while (0)

/* The reason that the plugin last gave, or NULL; the caller frees it. */
char *instance_take_reason(struct instance *instance);
/* Before the run: turns PAV_ERROR into an error. */
bool instance_check(struct instance *instance, int32_t status, GError **error);
/* During the run: on PAV_ERROR, tells the user and retires the instance. */
void instance_supervise(struct instance *instance, int32_t status);
/* Sets an error about the instance, at the place of one of its keys if that is not NULL. */
PAV_PRINTF(4)
void instance_error(const struct instance *instance, const char *key, GError **error,
                    const char *format, ...);

void host_fail(struct pav_instance *self, const char *option, const char *message);
void host_log(struct pav_instance *self, uint32_t level, const char *message);
const struct pav_value *host_option(struct pav_instance *self, const char *name, uint32_t index);
void host_stop(struct pav_instance *self, const char *reason);
int32_t host_next_process(struct pav_instance *self);
void host_keep_process(struct pav_instance *self, int32_t pid);
void host_set_environment(struct pav_instance *self, const char *name, const char *value);
void host_wrap_command(struct pav_instance *self, const char *const *words);
