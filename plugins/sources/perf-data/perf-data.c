/* The perf-data source: what `perf record` wrote. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/perf/tasks.h"
#include "common/tracepoints/context.h"
#include "replay.h"

struct perf_data {
    GPtrArray *recordings;
    struct profile_events profile;
    struct timeline_events timeline;
};

static bool has_magic(const void *head, size_t size)
{
    static const char *const magics[] = {RECORDING_MAGIC, RECORDING_SWAPPED_MAGIC,
                                         RECORDING_OLD_MAGIC};
    for (size_t i = 0; i < G_N_ELEMENTS(magics) && size >= RECORDING_MAGIC_SIZE; i++)
        if (memcmp(head, magics[i], RECORDING_MAGIC_SIZE) == 0)
            return true;
    return false;
}

static uint32_t recognise(const struct pav_file *file)
{
    if (!file->directory)
        return has_magic(file->head, file->head_size) ? 100 : 0;
    int fd = openat(file->fd, "data", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return 0;
    char head[RECORDING_MAGIC_SIZE];
    ssize_t size = pread(fd, head, sizeof head, 0);
    close(fd);
    return size > 0 && has_magic(head, size) ? 100 : 0;
}

static int32_t create(struct pav_instance *self)
{
    struct perf_data *state = self->state;
    state->recordings = g_ptr_array_new_with_free_func((GDestroyNotify)recording_close);
    const char *symfs = pav_option_text(self, "symfs");
    if (symfs && !g_file_test(symfs, G_FILE_TEST_IS_DIR))
        return pav_fail_option(self, "symfs", "%s is not a folder", symfs);
    if (!self->host->file(self, 0))
        return pav_fail(self, "there is no recording to read; give one with -i FILE");

    const struct pav_file *file;
    for (uint32_t i = 0; (file = self->host->file(self, i)); i++) {
        struct recording *recording = recording_open(self, file);
        if (!recording)
            return PAV_ERROR;
        g_ptr_array_add(state->recordings, recording);
    }
    return PAV_OK;
}

/* A snapshot has its timeline among its events. */
static bool has_own_timeline(const struct recording *recording)
{
    const GPtrArray *channels = recording->stream->channels.all;
    for (guint i = 0; i < channels->len; i++) {
        const struct channel *channel = channels->pdata[i];
        if (channel->event && g_str_has_prefix(channel->event->name, TIMELINE_PREFIX))
            return true;
    }
    return false;
}

static int32_t find_timeline(struct pav_instance *self, const char *name)
{
    struct perf_data *state = self->state;
    for (guint i = 0; i < state->recordings->len; i++)
        if (!has_own_timeline(state->recordings->pdata[i]))
            return timeline_events_find(&state->timeline, self, name);
    return PAV_NO;
}

/* A recording's own events have all been declared. */
static int32_t find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct perf_data *state = self->state;
    if (g_str_has_prefix(name, PROFILE_PREFIX))
        return profile_events_find(&state->profile, self, name);
    if (g_str_has_prefix(name, TIMELINE_PREFIX))
        return find_timeline(self, name);
    int32_t best = PAV_NO;
    for (guint i = 0; raw_calls_own(name) && i < state->recordings->len && best != PAV_ERROR; i++) {
        struct recording *recording = state->recordings->pdata[i];
        int32_t status = metadata_find_calls(&recording->metadata, name);
        best = status == PAV_NO ? best : status;
    }
    return best;
}

static const struct pav_event *event_with_stacks(const struct channel *channel)
{
    for (size_t slot = 0; channel->calls && slot < N_CALL_SLOTS; slot++)
        if (channel->calls[slot] && channel->calls[slot]->event->stacks)
            return channel->calls[slot]->event;
    return channel->event && channel->event->stacks ? channel->event : NULL;
}

static void warn_of_missing_stacks(const struct recording *recording)
{
    const GPtrArray *channels = recording->stream->channels.all;
    for (guint i = 0; i < channels->len; i++) {
        const struct channel *channel = channels->pdata[i];
        const struct pav_event *event = event_with_stacks(channel);
        if (event && !channel_has_stacks(channel)) {
            pav_log(recording->self, PAV_LOG_WARNING,
                    "%s has no stacks for %s; record it with --call-graph dwarf",
                    recording->file->name, event->name);
            return;
        }
    }
}

static int32_t prepare(struct pav_instance *self)
{
    const struct perf_data *state = self->state;
    struct context_warnings warnings = {0};
    if (state->recordings->len > 1 && profile_events_merge_recordings(&state->profile))
        pav_log(self, PAV_LOG_WARNING,
                "the profile adds up %u recordings, one after another; to compare two, use -c diff",
                state->recordings->len);
    for (guint i = 0; i < state->recordings->len; i++) {
        struct recording *recording = state->recordings->pdata[i];
        const GPtrArray *channels = recording->stream->channels.all;
        for (guint at = 0; at < channels->len; at++) {
            struct channel *channel = channels->pdata[at];
            channel_add_calls(channel);
            context_warn(&warnings, self, channel->event);
        }
        warn_of_missing_stacks(recording);
        if (profile_events_are_wanted(&state->profile)) {
            recording->profiler = profiler_new(recording->stream, &state->profile);
            profiler_use_recording(recording->profiler, &recording->stream->channels);
        }
        if (timeline_events_are_wanted(&state->timeline) && !has_own_timeline(recording)) {
            struct scheduler_inputs inputs =
                scheduler_inputs_of_recording(recording->stream, recording->file->name);
            recording->scheduler = scheduler_new(recording->stream, &state->timeline, &inputs);
        }
        recording->player->unix_offset = recording->metadata.unix_offset;
        if (self->run->target == PAV_TARGET_PROCESS)
            threads_select(&recording->stream->threads, self->run->pid, self->run->process_name);
    }
    return PAV_OK;
}

static void report_damage(const struct recording *recording)
{
    const char *name = recording->file->name;
    uint64_t bad_records = recording->stream->bad_records;
    pav_count(recording->self->host->counter(recording->self, "bad-records"), bad_records);
    if (recording->damage)
        pav_log(recording->self, PAV_LOG_ERROR, "%s: %s", name, recording->damage);
    if (bad_records > 0)
        pav_log(recording->self, PAV_LOG_WARNING,
                "%s: %" PRIu64 " records were left out as too short or of no known event", name,
                bad_records);
    const struct player *player = recording->player;
    if (player->n_detached > 0)
        pav_log(recording->self, PAV_LOG_WARNING,
                "%s lacks the events of %s%s: " TASK_DETACHED_CAUSE ". Record with -a", name,
                player->detached_name, player->n_detached > 1 ? " and other processes" : "");
}

static int32_t fail_to_select(struct pav_instance *self)
{
    g_autofree char *pid = g_strdup_printf("%d", self->run->pid);
    return pav_fail(self,
                    "the recording has no events of the process \"%s\"; "
                    "`perf report --sort pid,comm` lists those that it has",
                    self->run->process_name ? self->run->process_name : pid);
}

static int32_t run(struct pav_instance *self)
{
    struct perf_data *state = self->state;
    int32_t status = PAV_OK;
    int64_t now = 0;
    bool found_process = self->run->target != PAV_TARGET_PROCESS;
    for (guint i = 0; i < state->recordings->len && status == PAV_OK; i++) {
        struct recording *recording = state->recordings->pdata[i];
        if (i > 0)
            self->host->lose(self, now, 0); /* Nothing pairs up across recordings. */
        state->profile.recording = i + 1;
        recording->stream->now = now;
        status = replay_events(recording);
        now = recording->stream->now;
        found_process |= recording->player->saw_selected;
        report_damage(recording);
    }
    if (status == PAV_OK && !found_process)
        return fail_to_select(self);
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

static void destroy(struct pav_instance *self)
{
    struct perf_data *state = self->state;
    g_clear_pointer(&state->recordings, g_ptr_array_unref);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES,
               .help = "The recordings, which -i also gives."),
    PAV_OPTION(.name = "symfs", .type = PAV_OPTION_TEXT,
               .help = "A folder that stands for / when looking for the recorded binaries."),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_SELECTS_PROCESS,
        .name = "perf-data",
        .summary = "Recordings of perf record: files and pipes, plain or compressed",
        .options = options,
        .state_size = sizeof(struct perf_data),
        .recognise = recognise,
        .create = create,
        .find = find,
        .prepare = prepare,
        .run = run,
        .destroy = destroy,
    };
    return &plugin;
}
