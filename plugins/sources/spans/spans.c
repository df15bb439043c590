/* The spans source. Files are read twice, so that only one is in memory at a time: first for their
 * baselines and extras, and then, in order, for their spans. */
#include "event.h"
#include "recording.h"

#include "common/output/file.h"
#include "common/parse/inbox.h"

#include <fcntl.h>
#include <unistd.h>

#define DUMP_NAME "run.json"
#define STEPS_SUFFIX ".steps"

struct spans {
    struct span_event event;
    struct json_tree *tree;
    GArray *recordings;
    struct inbox inbox;
    bool missed_dump;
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
    inbox_plan(&spans->inbox, "spans");
    if (inbox_create(&spans->inbox, self) != PAV_OK)
        return PAV_ERROR;
    g_autofree char *dump = g_build_filename(spans->inbox.folder, DUMP_NAME, NULL);
    self->host->set_environment(self, "PAVCORE_SPANS", dump);
    self->host->set_environment(self, "PAVCORE_SPANS_PIDS", "1");
    return PAV_OK;
}

static bool has_span(const struct run *run, const char *id)
{
    for (guint i = 0; i < run->spans->len; i++)
        if (g_strcmp0(run_span(run, i)->id, id) == 0)
            return true;
    return false;
}

/* Steps leave a copy beside the dump, in case a program above them writes that in its own way.
 * Returns how many spans have been lost so. */
static guint count_overwritten(struct pav_instance *self, const char *name, const struct run *run)
{
    struct spans *spans = self->state;
    g_autofree char *path = g_strconcat(name, STEPS_SUFFIX, NULL);
    int fd = is_live(self) ? inbox_open(&spans->inbox, DUMP_NAME STEPS_SUFFIX)
                           : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return 0;
    g_auto(SpanRun) steps = {0};
    size_t length = 0;
    struct json_tree *tree = json_tree_new();
    g_autofree char *problem = recording_read(&(struct recording){.fd = fd}, &steps.text, &length);
    if (!problem)
        problem = run_read(&steps, tree, length);
    bool is_lost = !problem && steps.spans->len > 0 &&
                   (is_live(self) || steps.baseline >= run->baseline) &&
                   !has_span(run, run_span(&steps, 0)->id);
    json_tree_free(tree);
    close(fd);
    if (is_lost)
        pav_log(
            self, PAV_LOG_WARNING,
            "%s lacks %u spans of the program's children, as it overwrote their dump%s%s; let it "
            "take its spans with the span library or the Python module",
            name, steps.spans->len, is_live(self) ? "" : ", of which a copy is in ",
            is_live(self) ? "" : path);
    return is_lost ? steps.spans->len : 0;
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
        guint n_overwritten = count_overwritten(self, recording->name, &run);
        if (n_overwritten > 0)
            self->host->lose(self, MAX(reached, 0), n_overwritten);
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
        if (span_event_emit(&spans->event, &run, recording->name, *spans->runs, zero) == PAV_STOP)
            break;
    }
    return PAV_OK;
}

static int32_t copy_dump(struct pav_instance *self, int fd, const char *path)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    g_autofree char *problem = recording_read(&(struct recording){.fd = fd}, &text, &length);
    if (problem)
        return pav_fail(self, "%s was not written: %s", path, problem);
    struct output_file file = {0};
    int32_t status = output_file_open(&file, self, path, false);
    if (status == PAV_OK) {
        g_string_append_len(file.text, text, (gssize)length);
        status = output_file_finish(&file);
    }
    output_file_close(&file);
    return status;
}

static int32_t spans_run(struct pav_instance *self)
{
    struct spans *spans = self->state;
    if (!is_live(self))
        return replay(self);

    pav_wait_for_stop(self, -1);
    struct recording dump = {.fd = inbox_open(&spans->inbox, DUMP_NAME), .owns_fd = true};
    spans->missed_dump = dump.fd < 0;
    if (spans->missed_dump) {
        pav_log(self, PAV_LOG_WARNING,
                "the command left no spans; they come from pavcore-span or the span library, when "
                "the command exits by itself");
        return PAV_OK;
    }
    const char *save = pav_option_text(self, "save");
    int32_t saved = save ? copy_dump(self, dump.fd, save) : PAV_OK;
    dump.name = save ? g_canonicalize_filename(save, NULL) : g_strdup("this run");
    g_array_append_val(spans->recordings, dump);
    survey(self);
    return span_event_declare(&spans->event) == PAV_OK && replay(self) == PAV_OK ? saved
                                                                                 : PAV_ERROR;
}

/* A command that pavcore had to end writes its dump only after the sources have finished. */
static void save_late_dump(struct pav_instance *self)
{
    struct spans *spans = self->state;
    const char *save = pav_option_text(self, "save");
    int fd = save && spans->missed_dump ? inbox_open(&spans->inbox, DUMP_NAME) : -1;
    if (fd < 0)
        return;
    if (copy_dump(self, fd, save) != PAV_OK)
        pav_log(self, PAV_LOG_WARNING, "cannot write %s", save);
    close(fd);
}

static void spans_destroy(struct pav_instance *self)
{
    struct spans *spans = self->state;
    save_late_dump(self);
    inbox_remove(&spans->inbox);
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
