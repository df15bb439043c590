/* The spans source. Files are read twice, so that only one is in memory at a time: first for their
 * baselines and extras, and then, in order, for their spans. */
#include "event.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 512 << 20 };

struct recording {
    char *name;
    GString *piped; /* What cannot be read twice. */
    int64_t baseline;
};

struct spans {
    struct span_event event;
    struct json_tree *tree;
    GArray *recordings;
    char *folder; /* For the dump of a command. */
    char *dump;
    uint64_t *runs;
    uint64_t *bad_runs;
};

static void clear_recording(void *pointer)
{
    struct recording *recording = pointer;
    g_free(recording->name);
    if (recording->piped)
        g_string_free(recording->piped, TRUE);
}

/* Reads `file` or, if that is NULL, `path`. Returns NULL, or a problem to g_free. */
static char *read_text(struct pav_instance *self, const struct pav_file *file, const char *path,
                       GString *text)
{
    int fd = file ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    int64_t size = file || fd >= 0 ? 1 : -errno;
    struct stat status;
    bool is_huge = fd >= 0 && fstat(fd, &status) == 0 && status.st_size > MAX_FILE_SIZE;
    char block[64 * 1024];
    while (size > 0 && !is_huge && text->len <= MAX_FILE_SIZE) {
        size = file ? self->host->read(self, file, block, sizeof block, -1)
                    : read(fd, block, sizeof block);
        size = size < 0 && !file ? -errno : size;
        g_string_append_len(text, block, MAX(size, 0));
    }
    if (fd >= 0)
        close(fd);
    if (size > 0)
        return g_strdup_printf("it is over %d MiB; record fewer spans", MAX_FILE_SIZE >> 20);
    return size < 0 ? g_strdup_printf("cannot read it: %s", g_strerror((int)-size)) : NULL;
}

static void skip_run(struct pav_instance *self, const char *name, char *problem)
{
    struct spans *spans = self->state;
    pav_log(self, PAV_LOG_ERROR, "%s: %s; this run is left out", name, problem);
    pav_count(spans->bad_runs, 1);
    g_free(problem);
}

/* `text` holds what `run` points into. */
static bool load(struct pav_instance *self, const struct recording *recording, GString *text,
                 struct run *run)
{
    struct spans *spans = self->state;
    char *problem = NULL;
    if (recording->piped)
        g_string_append_len(text, recording->piped->str, (gssize)recording->piped->len);
    else
        problem = read_text(self, NULL, recording->name, text);
    size_t length = text->len;
    g_string_append_len(text, "\0\0", 2);
    problem = problem ? problem : run_read(run, spans->tree, text->str, length);
    if (problem)
        skip_run(self, recording->name, problem);
    return !problem;
}

static void survey(struct pav_instance *self, struct recording recording)
{
    struct spans *spans = self->state;
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(SpanRun) run = {0};
    if (!load(self, &recording, text, &run)) {
        clear_recording(&recording);
        return;
    }
    span_event_learn(&spans->event, &run);
    recording.baseline = run.baseline;
    g_array_append_val(spans->recordings, recording);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static GPtrArray *list_dumps(const char *folder)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        const char *ending = strrchr(name, '.');
        if (*name != '.' && ending && g_ascii_strcasecmp(ending, ".json") == 0)
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    }
    g_ptr_array_sort(paths, compare_names);
    return paths;
}

static void survey_file(struct pav_instance *self, const struct pav_file *file)
{
    if (file->directory) {
        g_autoptr(GPtrArray) paths = list_dumps(file->name);
        for (guint i = 0; i < paths->len; i++)
            survey(self, (struct recording){.name = g_strdup(paths->pdata[i])});
        return;
    }
    struct recording recording = {.name = g_strdup(file->name)};
    char *problem = NULL;
    if (!file->regular || !g_file_test(file->name, G_FILE_TEST_IS_REGULAR))
        problem = read_text(self, file, NULL, recording.piped = g_string_new(NULL));
    if (problem) {
        skip_run(self, file->name, problem);
        clear_recording(&recording);
    } else {
        survey(self, recording);
    }
}

static int compare_baselines(const void *first, const void *second)
{
    const struct recording *a = first, *b = second;
    return (a->baseline > b->baseline) - (a->baseline < b->baseline);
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
    g_array_set_clear_func(spans->recordings, clear_recording);
    spans->runs = self->host->counter(self, "runs");
    spans->bad_runs = self->host->counter(self, "bad-runs");
    span_event_init(&spans->event, self);

    const struct pav_file *file;
    for (uint32_t i = 0; (file = self->host->file(self, i)); i++)
        survey_file(self, file);
    g_array_sort(spans->recordings, compare_baselines);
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
    return PAV_OK;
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
        g_autoptr(GString) text = g_string_new(NULL);
        g_auto(SpanRun) run = {0};
        if (!load(self, recording, text, &run))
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
        survey(self, (struct recording){.name = g_strdup(spans->dump)});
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

static uint32_t spans_recognise(const struct pav_file *file)
{
    static const char *const shapes[] = {
        "\\{\\s*\"__meta__\"\\s*:",
        "\\{\\s*\"[^\"]*\"\\s*:\\s*\\{(?=.*\"msg\"\\s*:)(?=.*\"tstart\"\\s*:)",
        "\\{\\s*\"[0-9a-f]{32}\"\\s*:\\s*\\{",
        "\\{\\s*(\"[0-9a-f]*\"?:?\\s*)?$", /* A dump that was cut off at its start. */
        "\\{.*\"traceEvents\"\\s*:\\s*\\[",
        "\\[\\s*\\{(?=.*\"ph\"\\s*:)(?=.*\"(ts|pid)\"\\s*:)",
    };
    if (file->directory) {
        g_autoptr(GPtrArray) dumps = list_dumps(file->name);
        return dumps->len > 0 ? 60 : 0;
    }
    const char *head = (const char *)file->head;
    head += strspn(head, "\xef\xbb\xbf \t\r\n");
    for (size_t i = 0; i < G_N_ELEMENTS(shapes) && (*head == '{' || *head == '['); i++)
        if (g_regex_match_simple(shapes[i], head, G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_ANCHORED,
                                 0))
            return 100;
    return 0;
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
        .recognise = spans_recognise,
        .find = spans_find,
        .run = spans_run,
    };
    return &plugin;
}
