/* The trace-dat source: the recordings of trace-cmd. */
#include "index.h"
#include "recording.h"

struct source {
    GPtrArray *recordings;
};

static uint32_t recognise(const struct pav_file *file)
{
    /* perf's own tracing data starts alike, with the version "0.5" or "0.6". */
    size_t length = strlen(TRACE_DAT_MAGIC);
    bool matches = file->head_size >= length && memcmp(file->head, TRACE_DAT_MAGIC, length) == 0;
    return matches && file->head[length] != '0' ? 100 : 0;
}

static int32_t create(struct pav_instance *self)
{
    struct source *source = self->state;
    source->recordings = g_ptr_array_new_with_free_func((GDestroyNotify)recording_close);
    const struct pav_file *file;
    for (uint32_t i = 0; (file = self->host->file(self, i)); i++) {
        if (!recognise(file))
            return pav_fail_option(self, "path", "%s is not a trace.dat", file->name);
        struct recording *recording = recording_open(self, file);
        if (!recording)
            return PAV_ERROR;
        g_ptr_array_add(source->recordings, recording);
    }
    return PAV_OK;
}

static int32_t find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct source *source = self->state;
    int32_t best = PAV_NO;
    for (guint i = 0; i < source->recordings->len && best != PAV_ERROR; i++) {
        int32_t status = recording_find(source->recordings->pdata[i], name);
        best = status == PAV_NO ? best : status;
    }
    struct pav_guess guess = {.word = name};
    for (guint i = 0; i < source->recordings->len && best == PAV_NO; i++)
        recording_suggest(source->recordings->pdata[i], &guess);
    if (guess.best)
        return pav_decline(self, "did you mean %s?", guess.best);
    if (best == PAV_NO && strchr(name, ':'))
        return pav_decline(self, "it was not recorded; --list-events shows what was");
    return best;
}

static int32_t run(struct pav_instance *self)
{
    struct source *source = self->state;
    int32_t status = PAV_OK;
    int64_t now = 0;
    for (guint i = 0; i < source->recordings->len && status == PAV_OK; i++) {
        /* No pair may span two recordings. */
        if (i > 0)
            self->host->lose(self, now, 0);
        status = recording_play(source->recordings->pdata[i], &now);
    }
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct source *source = self->state;
    g_clear_pointer(&source->recordings, g_ptr_array_unref);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES, .flags = PAV_OPTION_REQUIRED,
               .help = "The recordings, which are read in turn."),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_SELECTS_PROCESS,
        .name = "trace-dat",
        .summary = "The kernel events in a trace.dat from trace-cmd",
        .options = options,
        .state_size = sizeof(struct source),
        .create = create,
        .recognise = recognise,
        .find = find,
        .run = run,
        .destroy = destroy,
    };
    return &plugin;
}
