#include "recordings.h"

#include "common/dotnet/eventpipe/trace.h"

#include "common/parse/spool.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* After this long without input, a pipe's events are not held back for their order any longer. */
enum { PIPE_PATIENCE_MS = 1000 };

struct recording {
    const struct pav_file *file;
    int fd; /* The file's, a temporary copy's, or -1 for a pipe that is read as it comes. */
    struct dotnet_process *process;
};

struct recordings {
    struct pav_instance *self;
    struct dotnet_catalog *catalog;
    GArray *list;
};

static void clear_recording(void *data)
{
    struct recording *recording = data;
    if (!recording->file->regular && recording->fd >= 0)
        close(recording->fd);
    dotnet_process_free(recording->process);
}

struct recordings *recordings_new(struct pav_instance *self, struct dotnet_catalog *catalog)
{
    struct recordings *recordings = g_new(struct recordings, 1);
    *recordings = (struct recordings){self, catalog};
    recordings->list = g_array_new(false, false, sizeof(struct recording));
    g_array_set_clear_func(recordings->list, clear_recording);
    const struct pav_file *file;
    for (uint32_t i = 0; (file = self->host->file(self, i)); i++) {
        struct recording recording = {file, file->regular ? file->fd : -1,
                                      dotnet_process_new(0, NULL)};
        g_array_append_val(recordings->list, recording);
    }
    return recordings;
}

void recordings_free(struct recordings *recordings)
{
    if (recordings)
        g_array_unref(recordings->list);
    g_free(recordings);
}

static struct recording *recording_at(const struct recordings *recordings, guint index)
{
    return &g_array_index(recordings->list, struct recording, index);
}

/* Returns as host->read. */
static int64_t read_chunk(struct pav_instance *self, const struct recording *recording,
                          struct nettrace *reader)
{
    uint8_t *space = nettrace_space(reader);
    if (recording->fd < 0)
        return self->host->read(self, recording->file, space, NETTRACE_CHUNK, PIPE_PATIENCE_MS);
    ssize_t size = pread(recording->fd, space, NETTRACE_CHUNK, reader->offset + reader->size);
    return size < 0 ? -errno : size;
}

/* Reads to the end of the file, of its good part, or of the run, which gives PAV_STOP. */
static int32_t make_pass(struct pav_instance *self, const struct recording *recording,
                         struct trace *trace)
{
    int32_t status = PAV_OK;
    while (status == PAV_OK && trace->reader.state == NETTRACE_READING) {
        int64_t size = read_chunk(self, recording, &trace->reader);
        if (size == 0)
            break;
        if (size == -ECANCELED || (trace->timeline && pav_wait_for_stop(self, 0)))
            return PAV_STOP;
        if (size == -EAGAIN) {
            status = dotnet_timeline_release(trace->timeline, INT64_MAX);
            continue;
        }
        if (size < 0)
            return pav_fail(self, "%s: %s", recording->file->name, g_strerror((int)-size));
        nettrace_feed(&trace->reader, (size_t)size);
        if (trace->delivers)
            status = dotnet_timeline_allow(trace->timeline, trace->ordered);
    }
    if (trace->reader.state == NETTRACE_UNSUPPORTED)
        return pav_fail(self, "%s: %s", recording->file->name, trace->reader.problem);
    return status;
}

static int32_t scan(struct pav_instance *self, const struct recording *recording,
                    struct trace trace)
{
    trace_open(&trace);
    int32_t status = make_pass(self, recording, &trace);
    trace_close(&trace);
    return status;
}

static int32_t survey(struct recordings *recordings, struct recording *recording)
{
    if (recording->fd < 0)
        recording->fd = spool_file(recordings->self, recording->file, UINT64_MAX);
    if (recording->fd < 0)
        return PAV_ERROR;
    return scan(recordings->self, recording,
                (struct trace){.catalog = recordings->catalog, .process = recording->process});
}

static gboolean is_other_selected(void *pid, void *process, void *run)
{
    return dotnet_process_is_selected(process, run);
}

static void list_other(void *pid, void *process, void *list)
{
    dotnet_process_list(process, list);
}

/* The name comes last, so a trace that was cut short has none; it gets the benefit of the doubt. */
static bool is_selected(const struct recording *recording, const struct pav_run *run)
{
    const struct dotnet_process *first = recording->process;
    if (dotnet_process_is_selected(first, run))
        return true;
    return first->others ? g_hash_table_find(first->others, is_other_selected, (void *)run) != NULL
                         : run->process_name && !first->name;
}

int32_t recordings_survey(struct recordings *recordings)
{
    struct pav_instance *self = recordings->self;
    bool needs_contents =
        self->run->target == PAV_TARGET_PROCESS || self->run->flags & PAV_RUN_LISTING;
    g_autoptr(GString) processes = g_string_new(NULL);
    bool any_selected = false;
    for (guint i = 0; i < recordings->list->len; i++) {
        struct recording *recording = recording_at(recordings, i);
        if ((recording->fd >= 0 || needs_contents) && survey(recordings, recording) == PAV_ERROR)
            return PAV_ERROR;
        any_selected |= is_selected(recording, self->run);
        dotnet_process_list(recording->process, processes);
        if (recording->process->others)
            g_hash_table_foreach(recording->process->others, list_other, processes);
        else if (self->run->process_name && !recording->process->name)
            pav_log(self, PAV_LOG_NOTE, "%s does not name its process, which is taken to be %s",
                    recording->file->name, self->run->process_name);
    }
    return any_selected ? PAV_OK : dotnet_fail_selection(self, processes);
}

static void report_ending(struct pav_instance *self, const char *name,
                          const struct nettrace *reader)
{
    if (reader->state == NETTRACE_DAMAGED)
        pav_log(self, PAV_LOG_ERROR, "%s: %s; the events before that were used", name,
                reader->problem);
    else if (reader->state == NETTRACE_READING)
        pav_log(self, PAV_LOG_ERROR,
                "%s: truncated at byte %" PRIu64 ", as when the process is killed or a copy is cut "
                "short; the events so far were used",
                name, reader->offset + reader->size);
}

static int32_t deliver(struct recordings *recordings, const struct recording *recording,
                       struct dotnet_timeline *timeline)
{
    struct pav_instance *self = recordings->self;
    struct trace trace = {
        .catalog = recordings->catalog,
        .process = recording->process,
        .methods = recording->fd < 0 ? recording->process->methods : NULL,
        .timeline = timeline,
        .delivers = true,
        .selection = recording->process->others ? self->run : NULL,
    };
    trace_open(&trace);
    int32_t status = make_pass(self, recording, &trace);
    if (status == PAV_OK)
        status = dotnet_timeline_release(timeline, INT64_MAX);
    if (status == PAV_OK)
        report_ending(self, recording->file->name, &trace.reader);
    if (trace.undeclared > 0)
        dotnet_timeline_add_loss(timeline, NULL, trace.newest, trace.undeclared);
    dotnet_timeline_release(timeline, INT64_MAX);
    /* The recording lasts until its last event, whether or not that is wanted. */
    if (status == PAV_OK)
        status = dotnet_timeline_advance(timeline, trace.newest);
    trace_close(&trace);
    return status;
}

/* Many methods are named only at the end of a trace, so stacks take a pass of their own. */
static int32_t replay(struct recordings *recordings, struct recording *recording,
                      struct dotnet_timeline *timeline)
{
    int32_t status = PAV_OK;
    if (dotnet_catalog_needs_stacks(recordings->catalog)) {
        if (recording->fd < 0)
            status = survey(recordings, recording);
        struct trace methods = {.process = recording->process,
                                .methods = recording->process->methods,
                                .timeline = timeline};
        if (status == PAV_OK)
            status = scan(recordings->self, recording, methods);
    }
    return status == PAV_OK ? deliver(recordings, recording, timeline) : status;
}

int32_t recordings_replay(struct recordings *recordings)
{
    struct dotnet_timeline *timeline = dotnet_timeline_new(recordings->self, recordings->catalog);
    int32_t status = PAV_OK;
    for (guint i = 0; i < recordings->list->len && status == PAV_OK; i++)
        if (is_selected(recording_at(recordings, i), recordings->self->run))
            status = replay(recordings, recording_at(recordings, i), timeline);
    dotnet_timeline_free(timeline);
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}
