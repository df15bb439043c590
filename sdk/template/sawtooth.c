/* A source: the event `sawtooth`, whose level climbs and then falls back to 0.
 *
 *     pavcore --plugin-dir build -r 'sawtooth > 8' */
#include <pavcore/helpers.h>

struct sawtooth {
    const struct pav_event *event;
};

static const struct pav_option options[] = {
    PAV_OPTION(.name = "count", .type = PAV_OPTION_INT, .fallback = "30", .minimum = "1",
               .help = "How many events to emit"),
    PAV_OPTION(.name = "period", .type = PAV_OPTION_INT, .fallback = "10", .minimum = "1",
               .help = "After how many events the level falls back"),
    {0},
};

static int32_t create(struct pav_instance *self)
{
    static const struct pav_field fields[] = {
        PAV_FIELD(.name = "level", .kind = PAV_INT, .flags = PAV_FIELD_DEFAULT),
        PAV_FIELD(.name = "tooth", .kind = PAV_INT, .help = "How often it has fallen back"),
        {0},
    };
    struct pav_declaration event = {.size = sizeof event, .name = "sawtooth", .fields = fields};
    struct sawtooth *sawtooth = self->state;
    sawtooth->event = self->host->declare(self, &event);
    return sawtooth->event ? PAV_OK : PAV_ERROR;
}

/* Runs on a thread of its own. */
static int32_t run(struct pav_instance *self)
{
    const struct sawtooth *sawtooth = self->state;
    int64_t count = pav_option_int(self, "count");
    int64_t period = pav_option_int(self, "period");
    struct pav_writer *writer = pav_writer_new(self);
    for (int64_t i = 0; i < count && !pav_wait_for_stop(self, 0); i++) {
        struct pav_value values[] = {pav_int(i % period), pav_int(i / period)};
        pav_writer_add(writer, sawtooth->event, pav_now(), values, NULL);
    }
    pav_writer_flush(writer);
    pav_writer_free(writer);
    return PAV_OK;
}

const struct pav_plugin *pav_plugin_entry(void)
{
    /* With this, a rule that names the event needs no `sources:` entry. */
    static const char *const offers[] = {"sawtooth", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .name = "sawtooth",
        .summary = "A level that climbs and falls back",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct sawtooth),
        .create = create,
        .run = run,
    };
    return &plugin;
}
