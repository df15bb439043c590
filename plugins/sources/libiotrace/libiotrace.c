/* The libiotrace source. */
#include "receiver.h"
#include "recording.h"

#include "common/io/event.h"

struct source {
    struct decoder decoder;
    struct emitter *emitter;
    struct sorter *calls;  /* For recordings, once they have been loaded. */
    struct server *server; /* For `listen`. */
};

static int32_t create(struct pav_instance *self)
{
    struct source *source = self->state;
    const char *address = pav_option_text(self, "listen");
    const struct pav_file *file = self->host->file(self, 0);
    g_autoptr(GError) error = NULL;
    if (address && file)
        return pav_fail_option(self, "listen", "cannot both listen and read %s; leave one out",
                               file->name);
    if (address && !server_check_address(address, &error))
        return pav_fail_option(self, "listen", "%s", error->message);
    if (file && self->run->process_name)
        return pav_fail(self, "libiotrace records no process names; give -p a pid");
    if (address)
        pav_log(self, PAV_LOG_PLAN, "listens on %s", address);
    decoder_init(&source->decoder);
    source->emitter = emitter_new(self, &source->decoder);
    return PAV_OK;
}

static int32_t load(struct pav_instance *self)
{
    struct source *source = self->state;
    if (source->calls)
        return PAV_OK;
    source->calls = sorter_new(pav_option_int(self, "buffer-size"));
    return recording_load(self, &source->decoder, source->calls);
}

static int32_t declare_recorded_functions(struct pav_instance *self)
{
    struct source *source = self->state;
    if (load(self) == PAV_ERROR)
        return PAV_ERROR;
    const struct names *functions = &source->decoder.functions;
    for (unsigned i = 0; i < functions->count; i++)
        if (source->decoder.kinds[i]->shape != SHAPE_START_UP &&
            !emitter_declare(source->emitter, functions->texts[i]))
            return PAV_ERROR;
    return PAV_OK;
}

static int32_t find_glob(struct pav_instance *self, const char *glob)
{
    struct source *source = self->state;
    if (self->run->flags & PAV_RUN_LISTING && self->host->file(self, 0))
        return declare_recorded_functions(self);
    if (!g_str_has_prefix(glob, IO_EVENT_PREFIX) && glob[0] != '*')
        return PAV_NO;
    /* All have the same fields, so these two let a rule's fields be checked beforehand. */
    if (!emitter_declare(source->emitter, "read") || !emitter_declare(source->emitter, "write"))
        return PAV_ERROR;
    return PAV_LATER;
}

static int32_t find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct source *source = self->state;
    if (!self->host->file(self, 0) && !pav_option_text(self, "listen") &&
        !(self->run->flags & PAV_RUN_LISTING))
        return PAV_NO;
    if (strchr(name, '.') || strcmp(name, IO_PAIR_EVENT) == 0)
        return PAV_NO;
    if (strpbrk(name, "*?["))
        return find_glob(self, name);
    if (!g_str_has_prefix(name, IO_EVENT_PREFIX))
        return PAV_NO;

    const char *function = name + strlen(IO_EVENT_PREFIX);
    if (function_kind_of(function)->shape != SHAPE_UNKNOWN)
        return emitter_declare(source->emitter, function) ? PAV_OK : PAV_ERROR;
    g_autofree char *meant = function_suggest(function);
    return meant ? pav_decline(self, "did you mean " IO_EVENT_PREFIX "%s?", meant) : PAV_LATER;
}

/* Points a command that is run with libiotrace at this receiver. */
static void set_environment(struct pav_instance *self, const struct server *server)
{
    const char *token = pav_option_text(self, "token");
    bool anywhere = strcmp(server_host(server), "0.0.0.0") == 0;
    self->host->set_environment(self, "IOTRACE_DATABASE_IP",
                                anywhere ? "127.0.0.1" : server_host(server));
    self->host->set_environment(self, "IOTRACE_DATABASE_PORT", server_port(server));
    self->host->set_environment(self, "IOTRACE_INFLUX_TOKEN", token ? token : "none");
    self->host->set_environment(self, "IOTRACE_INFLUX_BUCKET", "pavcore");
    self->host->set_environment(self, "IOTRACE_INFLUX_ORGANIZATION", "pavcore");
}

static int32_t start(struct pav_instance *self)
{
    struct source *source = self->state;
    const char *address = pav_option_text(self, "listen");
    if (!address)
        return PAV_OK;
    g_autoptr(GError) error = NULL;
    source->server = server_new(address, pav_option_text(self, "token"), &error);
    if (!source->server)
        return pav_fail_option(self, "listen", "%s", error->message);
    if (self->run->target == PAV_TARGET_COMMAND)
        set_environment(self, source->server);
    pav_log(self, PAV_LOG_NOTE, "listening on %s:%s", server_host(source->server),
            server_port(source->server));
    return PAV_OK;
}

static int32_t run(struct pav_instance *self)
{
    struct source *source = self->state;
    if (source->server)
        return receiver_run(self, source->server, &source->decoder, source->emitter);
    if (!self->host->file(self, 0))
        return pav_fail(self, "has nothing to read; give it a log with -i, or set `listen`");
    int32_t status = load(self);
    if (status == PAV_OK)
        status = recording_emit(self, source->calls, source->emitter);
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct source *source = self->state;
    server_free(source->server);
    sorter_free(source->calls);
    emitter_free(source->emitter);
    decoder_clear(&source->decoder);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES,
               .help = "Logs, saved line protocol or InfluxDB exports, which are merged by time"),
    PAV_OPTION(.name = "listen", .type = PAV_OPTION_TEXT,
               .help = "Receive calls live: a port on 127.0.0.1, or ADDRESS:PORT. Port 0 picks a "
                       "free one"),
    PAV_OPTION(.name = "token", .type = PAV_OPTION_TEXT, .flags = PAV_OPTION_SECRET,
               .help = "Take only requests that carry this IOTRACE_INFLUX_TOKEN"),
    PAV_OPTION(.name = "delay", .type = PAV_OPTION_DURATION, .fallback = "1s", .minimum = "0s",
               .maximum = "600s",
               .help = "How long a received call waits for earlier ones from other connections"),
    PAV_OPTION(.name = "buffer-size", .type = PAV_OPTION_SIZE, .fallback = "32MiB",
               .minimum = "32KiB", .maximum = "2GiB",
               .help = "The size of the buffer in which calls are put in order"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {IO_EVENT_PREFIX "*", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_SELECTS_PROCESS,
        .name = "libiotrace",
        .summary = "Reads or receives the libc and MPI-IO calls that libiotrace records",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct source),
        .create = create,
        .start = start,
        .destroy = destroy,
        .recognise = recording_recognise,
        .find = find,
        .run = run,
    };
    return &plugin;
}
