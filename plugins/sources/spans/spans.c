/* The spans source. Files are read twice, so that only one is in memory at a time: first for their
 * baselines and extras, and then, in order, for their spans. */
#include "event.h"
#include "recording.h"

#include "common/output/file.h"

#include <glib/gstdio.h>

struct spans {
    struct span_event event;
    struct json_tree *tree;
    GArray *recordings;
    char *folder; /* For the dump of a command. */
    char *dump;
    uint64_t *runs;
    uint64_t *bad_runs;
};

/* Reports a run that cannot be read, and returns false. */
static bool load(struct pav_instance *self, const struct recording *recording, struct run *run)
{
    struct spans *spans = self->state;
    size_t length = 0;
    g_autofree char *problem = recording_read(recording, &run->text, &length);
    if (!problem)
        problem = run_read(run, spans->tree, length);
    if (problem) {
        pav_log(self, PAV_LOG_ERROR, "%s: %s; this run is left out", recording->name, problem);
        pav_count(spans->bad_runs, 1);
    }
    return !problem;
}

static int compare_baselines(const void *first, const void *second)
{
    const struct recording *a = first, *b = second;
    return (a->baseline > b->baseline) - (a->baseline < b->baseline);
}

/* Learns the extras, drops the bad runs, and puts the others in order. */
static void survey(struct pav_instance *self)
{
    struct spans *spans = self->state;
    for (guint i = 0; i < spans->recordings->len;) {
        struct recording *recording = &g_array_index(spans->recordings, struct recording, i);
        g_auto(SpanRun) run = {0};
        if (load(self, recording, &run)) {
            span_event_learn(&spans->event, &run);
            recording->baseline = run.baseline;
            i++;
        } else {
            g_array_remove_index(spans->recordings, i);
        }
    }
    g_array_sort(spans->recordings, compare_baselines);
}

static bool is_live(struct pav_instance *self)
{
    return !self->host->file(self, 0);
}

static int32_t spans_create(struct pav_instance *self)
{
    struct spans *spans = self->state;
    spans->tree = json_tree_new();
    spans->recordings = g_array_new(FALSE, FALSE, sizeof(struct recording));
    g_array_set_clear_func(spans->recordings, recording_clear);
    spans->runs = self->host->counter(self, "runs");
    spans->bad_runs = self->host->counter(self, "bad-runs");
    span_event_init(&spans->event, self);

    const struct pav_file *file;
    for (uint32_t i = 0; (file = self->host->file(self, i)); i++)
        if (recording_list(self, file, spans->recordings) != PAV_OK)
            return PAV_ERROR;
    survey(self);
    return span_event_declare(&spans->event);
}

/* A command's extras are known only once it has run. */
static int32_t spans_find(struct pav_instance *self, const char *name, const char *const *request)
{
    if (!pav_name_matches(name, "span"))
        return PAV_NO;
    return is_live(self) ? PAV_LATER : PAV_OK;
}

static int32_t spans_prepare(struct pav_instance *self)
{
    if (is_live(self) && self->run->target && self->run->target != PAV_TARGET_COMMAND)
        return pav_fail(
            self, "spans come from a command that pavcore starts, or from a dump; "
                  "start the program after --, or with PAVCORE_SPANS=FILE and give that to -i");
    const char *save = pav_option_text(self, "save");
    return save && is_live(self) ? output_file_check(self, save) : PAV_OK;
}

static int32_t spans_start(struct pav_instance *self)
{
    struct spans *spans = self->state;
    if (!is_live(self))
        return PAV_OK;
    g_autoptr(GError) error = NULL;
    const char *save = pav_option_text(self, "save");
    if (!save && !(spans->folder = g_dir_make_tmp("pavcore-spans-XXXXXX", &error)))
        return pav_fail(self, "%s; set TMPDIR, or spans.save", error->message);
    spans->dump = save ? g_canonicalize_filename(save, NULL)
                       : g_build_filename(spans->folder, "run.json", NULL);
    self->host->set_environment(self, "PAVCORE_SPANS", spans->dump);
    return PAV_OK;
}

static int32_t replay(struct pav_instance *self)
{
    struct spans *spans = self->state;
    int64_t reached = INT64_MIN;
    for (guint i = 0; i < spans->recordings->len; i++) {
        const struct recording *recording = &g_array_index(spans->recordings, struct recording, i);
        g_auto(SpanRun) run = {0};
        if (!load(self, recording, &run))
            continue;
        pav_count(spans->runs, 1);
        if (run.n_unpaired > 0) {
            pav_log(self, PAV_LOG_WARNING,
                    "%s: %u spans lack their beginning or their end, and are left out",
                    recording->name, run.n_unpaired);
            self->host->lose(self, MAX(reached, 0), run.n_unpaired);
        }
        if (run.spans->len == 0)
            continue;
        const struct span *first = run.in_order->pdata[0],
                          *last = run.in_order->pdata[run.in_order->len - 1];
        int64_t zero = run.baseline;
        if (is_live(self))
            zero += self->run->origin - self->run->origin_unix;
        else if (reached == INT64_MIN)
            self->host->set_origin(self, zero ? zero : first->start, zero);
        /* Runs may have overlapped, and time must not step back. */
        if (zero + first->start < reached && reached < INT64_MAX / 3)
            zero = reached - first->start;
        reached = zero + last->start;
        if (span_event_emit(&spans->event, &run, spans->folder ? "this run" : recording->name,
                            *spans->runs, zero) == PAV_STOP)
            break;
    }
    return PAV_OK;
}

static int32_t spans_run(struct pav_instance *self)
{
    struct spans *spans = self->state;
    if (!is_live(self))
        return replay(self);

    pav_wait_for_stop(self, -1);
    if (g_file_test(spans->dump, G_FILE_TEST_EXISTS))
        g_array_append_vals(spans->recordings, &(struct recording){g_strdup(spans->dump), -1}, 1);
    survey(self);
    /* An older dump under the name of `save` is not this run's. */
    if (spans->recordings->len == 0 ||
        g_array_index(spans->recordings, struct recording, 0).baseline <
            self->run->origin_unix - PAV_MILLISECOND) {
        pav_log(self, PAV_LOG_WARNING,
                "the command left no spans; they come from pavcore-span or the span library, when "
                "the command exits by itself");
        return PAV_OK;
    }
    if (!spans->folder)
        pav_log(self, PAV_LOG_SUMMARY, "wrote %s", pav_option_text(self, "save"));
    return span_event_declare(&spans->event) == PAV_OK ? replay(self) : PAV_ERROR;
}

static void remove_tree(const char *path)
{
    g_autoptr(GDir) listing =
        g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        remove_tree(inner);
    }
    g_remove(path);
}

static void spans_destroy(struct pav_instance *self)
{
    struct spans *spans = self->state;
    if (spans->folder)
        remove_tree(spans->folder);
    g_free(spans->folder);
    g_free(spans->dump);
    g_array_unref(spans->recordings);
    json_tree_free(spans->tree);
    span_event_clear(&spans->event);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {"span", NULL};
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES,
                   .help = "Span dumps, Chrome traces, or folders of them"),
        PAV_OPTION(.name = "save", .type = PAV_OPTION_TEXT,
                   .help = "Keep the dump of a command in this file, to compare later"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_NEEDS_TARGET,
        .name = "spans",
        .summary = "The timed steps of a command, of span dumps and of Chrome traces",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct spans),
        .create = spans_create,
        .prepare = spans_prepare,
        .start = spans_start,
        .destroy = spans_destroy,
        .recognise = recording_recognise,
        .find = spans_find,
        .run = spans_run,
    };
    return &plugin;
}
