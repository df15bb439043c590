/* A plugin that is made to order with -D, and says whose it is when a run chooses it. */
#include <pavcore/plugin.h>

#ifndef WHOSE
#define WHOSE "nobody's"
#endif
#ifndef KIND
#define KIND PAV_DETECTOR
#endif
#ifndef NAME
#define NAME "other"
#endif
#ifndef ALIAS
#define ALIAS "other-alias"
#endif
#ifndef FUNCTION
#define FUNCTION "other-function"
#endif
#ifndef EVENT
#define EVENT "other-event"
#endif

static int32_t own_up(struct pav_instance *self)
{
    self->host->fail(self, 0, "chose " WHOSE);
    return PAV_ERROR;
}

static int32_t consume(struct pav_instance *self, const struct pav_batch *batch)
{
    return PAV_OK;
}

static int32_t finding(struct pav_instance *self, const struct pav_finding *found)
{
    return PAV_OK;
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_alias aliases[] = {PAV_ALIAS(.name = ALIAS), {0}};
    static const char *const functions[] = {FUNCTION, 0}, *const offers[] = {EVENT, 0};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = KIND,
        .name = NAME,
        .summary = WHOSE,
        .aliases = aliases,
        .offers = offers,
        .functions = functions,
        .create = own_up,
        .run = own_up,
        .consume = consume,
        .finding = finding,
    };
    return &plugin;
}
