/* The eventpipe source: .NET events from .nettrace files and from running processes. */
#include "common/dotnet/eventpipe/nettrace.h"
#include "live.h"
#include "recordings.h"

struct eventpipe {
    struct dotnet_catalog *catalog;
    struct recordings *recordings; /* NULL when live. */
    struct demand demand;
    struct port *port;
};

static uint32_t eventpipe_recognise(const struct pav_file *file)
{
    return g_str_has_prefix((const char *)file->head, NETTRACE_MAGIC) ? 100 : 0;
}

static int32_t eventpipe_create(struct pav_instance *self)
{
    struct eventpipe *source = self->state;
    source->catalog = dotnet_catalog_new(self);
    demand_init(&source->demand);
    if (!self->host->file(self, 0))
        return PAV_OK;
    source->recordings = recordings_new(self, source->catalog);
    return recordings_survey(source->recordings);
}

static int32_t eventpipe_find(struct pav_instance *self, const char *name,
                              const char *const *request)
{
    struct eventpipe *source = self->state;
    if (source->recordings && self->run->flags & PAV_RUN_LISTING)
        return PAV_OK;
    int32_t status = dotnet_catalog_find(source->catalog, name);
    if (status == PAV_LATER && !source->recordings)
        return demand_add_event(&source->demand, self, name);
    return status;
}

static int32_t eventpipe_prepare(struct pav_instance *self)
{
    struct eventpipe *source = self->state;
    if (source->recordings)
        return PAV_OK;
    if (self->run->target == PAV_TARGET_MACHINE)
        return pav_fail(self, ".NET events come from one program at a time; instead of -a, give "
                              "-p PID, -p NAME or -- COMMAND");
    return demand_complete(&source->demand, self, source->catalog);
}

static int32_t eventpipe_start(struct pav_instance *self)
{
    struct eventpipe *source = self->state;
    if (source->recordings || self->run->target != PAV_TARGET_COMMAND)
        return PAV_OK;
    source->port = port_open(self);
    return source->port ? PAV_OK : PAV_ERROR;
}

static int32_t eventpipe_run(struct pav_instance *self)
{
    struct eventpipe *source = self->state;
    if (source->recordings)
        return recordings_replay(source->recordings);
    int32_t status = live_run(self, source->catalog, &source->demand, source->port);
    g_clear_pointer(&source->port, port_close);
    return status;
}

static void eventpipe_destroy(struct pav_instance *self)
{
    struct eventpipe *source = self->state;
    port_close(source->port);
    demand_clear(&source->demand);
    recordings_free(source->recordings);
    dotnet_catalog_free(source->catalog);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES,
               .help = ".nettrace files to read instead of a running process"),
    PAV_OPTION(.name = "buffer-size", .type = PAV_OPTION_SIZE, .fallback = "256MiB",
               .minimum = "1MiB", .maximum = "64GiB",
               .help =
                   "the most memory that a process spends on unsent events before it drops any"),
    PAV_OPTION(.name = "interval", .type = PAV_OPTION_DURATION, .fallback = "1s",
               .minimum = "100ms", .maximum = "24h", .help = "how often EventCounters are read"),
    PAV_OPTION(.name = "providers", .type = PAV_OPTION_LIST,
               .help = "NAME:KEYWORDS:LEVEL:ARGUMENTS, each replacing what the rules would enable "
                       "of that provider"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {"*/*", DOTNET_PERF_AVORE_PAUSE, NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_NEEDS_TARGET | PAV_PLUGIN_SELECTS_PROCESS,
        .name = "eventpipe",
        .summary = ".NET events and managed stacks, from a process or a .nettrace file",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct eventpipe),
        .create = eventpipe_create,
        .prepare = eventpipe_prepare,
        .start = eventpipe_start,
        .destroy = eventpipe_destroy,
        .recognise = eventpipe_recognise,
        .find = eventpipe_find,
        .run = eventpipe_run,
    };
    return &plugin;
}
