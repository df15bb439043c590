/* Stands between the core and the plugin's callbacks. */
#include "checker.h"
#include "graph/instance.h"
#include "host.h"

static struct pav_plugin real;
static _Thread_local const char *running;

const char *current_callback(void)
{
    return running;
}

static int32_t check_status(struct pav_instance *self, int32_t status)
{
    bool is_find = strcmp(running, "find") == 0;
    bool valid = status == PAV_OK || status == PAV_ERROR ||
                 (status == PAV_NO && (is_find || strcmp(running, "bind") == 0)) ||
                 (status == PAV_LATER && is_find) ||
                 (status == PAV_STOP && strcmp(running, "run") == 0);
    if (!valid)
        breach("`%s` returned %d, which is not a status that it may return", running, status);
    if (status == PAV_ERROR && !instance_of(self)->failure)
        breach("`%s` returned PAV_ERROR without giving host->fail a reason", running);
    running = NULL;
    return status;
}

static void enter(struct pav_instance *self, const char *callback)
{
    if (self->host == &host)
        self->host = watched_host(&host);
    running = callback;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): they are lists of parameters */
#define WATCHED(name, parameters, arguments)                                                       \
    static int32_t watch_##name parameters                                                         \
    {                                                                                              \
        enter(self, #name);                                                                        \
        return check_status(self, real.name arguments);                                            \
    }
#define WATCHED_VOID(name, parameters, arguments)                                                  \
    static void watch_##name parameters                                                            \
    {                                                                                              \
        enter(self, #name);                                                                        \
        real.name arguments;                                                                       \
        running = NULL;                                                                            \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
WATCHED(create, (struct pav_instance *self), (self))
WATCHED(prepare, (struct pav_instance *self), (self))
WATCHED(start, (struct pav_instance *self), (self))
WATCHED(finish, (struct pav_instance *self), (self))
WATCHED(run, (struct pav_instance *self), (self))
WATCHED(tick, (struct pav_instance *self), (self))
WATCHED(reopen, (struct pav_instance *self), (self))
WATCHED(settle, (struct pav_instance *self), (self))
WATCHED(offer, (struct pav_instance *self, const struct pav_query *query), (self, query))
WATCHED(find, (struct pav_instance *self, const char *name, const char *const *request), (self, name, request))
WATCHED(bind, (struct pav_instance *self, uint32_t input, const struct pav_event *event, int32_t field), (self, input, event, field))
WATCHED(consume, (struct pav_instance *self, const struct pav_batch *batch), (self, batch))
WATCHED(advance, (struct pav_instance *self, int64_t time), (self, time))
WATCHED(finding, (struct pav_instance *self, const struct pav_finding *finding), (self, finding))
WATCHED(row, (struct pav_instance *self, const struct pav_row *row), (self, row))
WATCHED(table, (struct pav_instance *self, const struct pav_table *table), (self, table))
WATCHED_VOID(destroy, (struct pav_instance *self), (self))
WATCHED_VOID(lost, (struct pav_instance *self, const struct pav_loss *loss), (self, loss))
WATCHED_VOID(forget, (struct pav_instance *self, uint32_t group), (self, group))
/* clang-format on */

#define WATCH(name) (plugin->api.name = real.name ? watch_##name : NULL)

void watch_callbacks(struct plugin *plugin)
{
    real = plugin->api;
    WATCH(create);
    WATCH(prepare);
    WATCH(start);
    WATCH(finish);
    WATCH(run);
    WATCH(tick);
    WATCH(reopen);
    WATCH(settle);
    WATCH(offer);
    WATCH(find);
    WATCH(bind);
    WATCH(consume);
    WATCH(advance);
    WATCH(finding);
    WATCH(row);
    WATCH(table);
    WATCH(destroy);
    WATCH(lost);
    WATCH(forget);
}
