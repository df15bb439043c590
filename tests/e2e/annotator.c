/* An action that holds each finding until some more have come, and notes how many did. */
#include <glib.h>
#include <pavcore/helpers.h>
#include <unistd.h>

static void release_beyond(struct pav_instance *self, int64_t most)
{
    GQueue *held = self->state;
    while (held->length > most) {
        const struct pav_finding *finding = g_queue_pop_head(held);
        g_autofree char *text = g_strdup_printf("%u came later", held->length);
        g_autofree char *json = g_strdup_printf("{\"later\": %u}", held->length);
        struct pav_annotation note = {.size = sizeof note, .name = "note", text, json};
        self->host->annotate(self, finding, &note);
        self->host->release(self, finding);
    }
}

static int32_t annotator_create(struct pav_instance *self)
{
    if (pav_option_int(self, "limit"))
        self->host->limit_hold(self, pav_option_int(self, "limit"));
    return PAV_OK;
}

static int32_t annotator_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    const char *gate = pav_option_text(self, "gate");
    while (gate && access(gate, F_OK) != 0)
        usleep(1000);
    self->host->hold(self, finding);
    g_queue_push_tail(self->state, (void *)finding);
    release_beyond(self, pav_option_int(self, "hold"));
    return PAV_OK;
}

static int32_t annotator_finish(struct pav_instance *self)
{
    release_beyond(self, 0);
    return PAV_OK;
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "hold", .type = PAV_OPTION_INT, .fallback = "0"),
        PAV_OPTION(.name = "limit", .type = PAV_OPTION_DURATION, .fallback = "0s"),
        PAV_OPTION(.name = "gate", .type = PAV_OPTION_TEXT),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_ANNOTATES,
        .name = "annotator",
        .options = options,
        .state_size = sizeof(GQueue),
        .create = annotator_create,
        .finish = annotator_finish,
        .finding = annotator_finding,
    };
    return &plugin;
}
