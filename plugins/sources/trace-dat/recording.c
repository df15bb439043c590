#include "recording.h"

#include <inttypes.h>
#include <unistd.h>

#include "buffer.h"
#include "common/parse/spool.h"
#include "common/tracepoints/context.h"
#include "headers.h"

struct recording {
    struct pav_instance *self;
    const char *name;
    int fd;
    struct index index;
    struct headers headers;
    GList *formats;      /* Those of the headers, by name. */
    GPtrArray *expected; /* The kinds that were asked for by name: their absence is worth a word. */
    GPtrArray *buffers;
    enum { CALLS_UNCHECKED, CALLS_OWN, CALLS_RAW } calls; /* Where syscalls:* come from. */
    struct ftrace *ftrace;
};

/* ---- Formats --------------------------------------------------------------------------------- */

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct tracepoint *)left)->name,
                  ((const struct tracepoint *)right)->name);
}

/* NULL, with the reason given to the core, on failure. */
static struct kind *declare(struct recording *recording, const struct tracepoint *format)
{
    struct kind *kind = ftrace_add_kind(recording->ftrace, format);
    if (!kind->event)
        kind->event = tracepoint_declare(format, recording->self, NULL);
    return kind->event ? kind : NULL;
}

/* What no rule has named is declared as it turns up. */
static void discover(void *context, uint32_t id)
{
    struct recording *recording = context;
    const struct tracepoint *format =
        g_hash_table_lookup(recording->headers.formats, GUINT_TO_POINTER(id));
    if (format)
        declare(recording, format);
}

/* ---- Opening --------------------------------------------------------------------------------- */

static void describe_machine(struct recording *recording)
{
    const struct pav_run *run = recording->self->run;
    struct ftrace *ftrace = recording->ftrace;
    for (const GList *link = recording->formats; link; link = link->next) {
        struct tracepoint *format = link->data;
        format->lacks_cgroup = true;
        printk_add_message(&recording->headers.printk, format);
        tracepoint_set_platform(format, recording->index.platform);
    }
    ftrace->swapped = recording->index.swapped;
    ftrace->long_size = recording->headers.long_size;
    ftrace->discover = discover;
    ftrace->context = recording;
    ftrace->threads.recorded_name = headers_thread_name;
    ftrace->threads.context = &recording->headers;
    if (run->target == PAV_TARGET_PROCESS)
        threads_select(&ftrace->threads, run->pid, run->process_name);
    pav_symbolizer_set_host(ftrace->symbols, "", "");
    g_autofree char *kallsyms = g_steal_pointer(&recording->headers.kallsyms);
    pav_symbolizer_set_kallsyms(ftrace->symbols, kallsyms);
}

static bool read_headers(struct recording *recording, GError **error)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(recording->fd, FALSE, error);
    g_autoptr(GBytes) file = mapped ? g_mapped_file_get_bytes(mapped) : NULL;
    return file && index_read(&recording->index, file, error) &&
           headers_read(&recording->headers, file, &recording->index, error);
}

static struct buffer *open_buffer(const struct recording *recording, guint extent)
{
    const struct index *index = &recording->index;
    return buffer_new(recording->fd, index, &g_array_index(index->extents, struct extent, extent),
                      recording->ftrace->long_size);
}

struct recording *recording_open(struct pav_instance *self, const struct pav_file *file)
{
    int fd = spool_if_pipe(self, file); /* The index is at the end. */
    if (fd < 0)
        return NULL;
    struct recording *recording = g_new0(struct recording, 1);
    recording->fd = fd;
    recording->self = self;
    recording->name = file->name;
    recording->expected = g_ptr_array_new();
    recording->buffers = g_ptr_array_new_with_free_func((GDestroyNotify)buffer_free);
    recording->ftrace = ftrace_new(self, false);

    g_autoptr(GError) error = NULL;
    if (!read_headers(recording, &error)) {
        pav_fail(self, "%s: %s", file->name, error->message);
        recording_close(recording);
        return NULL;
    }
    recording->formats =
        g_list_sort(g_hash_table_get_values(recording->headers.formats), compare_names);
    describe_machine(recording);
    for (guint i = 0; i < recording->index.extents->len; i++) {
        struct buffer *buffer = open_buffer(recording, i);
        g_ptr_array_add(recording->buffers, buffer);
        ftrace_add_lane(recording->ftrace, &buffer->lane);
    }
    return recording;
}

void recording_close(struct recording *recording)
{
    ftrace_free(recording->ftrace);
    g_ptr_array_unref(recording->buffers);
    g_ptr_array_unref(recording->expected);
    g_list_free(recording->formats);
    headers_clear(&recording->headers);
    g_clear_pointer(&recording->index.extents, g_array_unref);
    if (recording->fd >= 0)
        close(recording->fd);
    g_free(recording);
}

/* ---- Events ---------------------------------------------------------------------------------- */

/* A file may hold the formats of all of the kernel's events, so only its records tell which were
 * recorded. Returns the set of their formats; it stops early at one that matches `enough`. */
static GHashTable *survey(const struct recording *recording, const char *enough)
{
    GHashTable *recorded = g_hash_table_new(NULL, NULL);
    bool goes_on = true;
    for (guint i = 0; goes_on && i < recording->buffers->len; i++) {
        struct buffer *buffer = open_buffer(recording, i);
        for (struct lane *lane = &buffer->lane; goes_on && lane->pull(lane);) {
            if (lane->size < sizeof(uint16_t))
                continue;
            uint64_t id = load_number(lane->data, sizeof(uint16_t), recording->index.swapped);
            struct tracepoint *format =
                g_hash_table_lookup(recording->headers.formats, GUINT_TO_POINTER(id));
            if (format && g_hash_table_add(recorded, format))
                goes_on = !pav_name_matches(enough, format->name);
        }
        buffer_free(buffer);
    }
    return recorded;
}

static int32_t list_recorded(struct recording *recording, const char *pattern)
{
    g_autoptr(GHashTable) recorded = survey(recording, "");
    for (const GList *link = recording->formats; link; link = link->next) {
        const struct tracepoint *format = link->data;
        if (g_hash_table_contains(recorded, format) && pav_name_matches(pattern, format->name) &&
            !declare(recording, format))
            return PAV_ERROR;
    }
    return PAV_OK;
}

static gboolean has_name(void *format, void *unused, void *pattern)
{
    return pav_name_matches(pattern, ((const struct tracepoint *)format)->name);
}

static bool has_only_raw_calls(struct recording *recording)
{
    if (recording->calls == CALLS_UNCHECKED) {
        g_autoptr(GHashTable) recorded = survey(recording, "syscalls:*");
        bool is_raw = g_hash_table_find(recorded, has_name, "raw_syscalls:*") &&
                      !g_hash_table_find(recorded, has_name, "syscalls:*");
        recording->calls = is_raw ? CALLS_RAW : CALLS_OWN;
    }
    return recording->calls == CALLS_RAW;
}

static int32_t find_calls(struct recording *recording, const char *pattern)
{
    int32_t best = PAV_NO;
    for (const GList *link = recording->formats; link && best != PAV_ERROR; link = link->next) {
        if (!tracepoint_is_raw_call(link->data))
            continue;
        struct kind *kind = declare(recording, link->data);
        int32_t status = kind ? ftrace_find_calls(recording->ftrace, kind, pattern) : PAV_ERROR;
        best = status == PAV_NO ? best : status;
    }
    return best;
}

int32_t recording_find(struct recording *recording, const char *pattern)
{
    if (raw_calls_own(pattern) && has_only_raw_calls(recording))
        return find_calls(recording, pattern);
    if (recording->self->run->flags & PAV_RUN_LISTING)
        return list_recorded(recording, pattern);
    if (g_str_equal(pattern, "*"))
        return PAV_LATER;
    int32_t status = PAV_NO;
    for (const GList *link = recording->formats; link; link = link->next) {
        const struct tracepoint *format = link->data;
        if (!pav_name_matches(pattern, format->name))
            continue;
        struct kind *kind = declare(recording, format);
        if (!kind)
            return PAV_ERROR;
        if (g_str_equal(pattern, format->name) &&
            !g_ptr_array_find(recording->expected, kind, NULL))
            g_ptr_array_add(recording->expected, kind);
        status = PAV_OK;
    }
    return status;
}

void recording_suggest(struct recording *recording, struct pav_guess *guess)
{
    for (const GList *link = recording->formats; link; link = link->next) {
        const struct tracepoint *format = link->data;
        if (g_str_equal(strchr(format->name, ':') + 1, guess->word)) {
            *guess = (struct pav_guess){guess->word, format->name};
            return;
        }
        pav_guess_offer(guess, format->name);
    }
}

static void report_damage(const struct recording *recording)
{
    struct damage first = recording->index.damage;
    damage_note(&first, recording->headers.damage.what, recording->headers.damage.offset);
    for (guint i = 0; i < recording->buffers->len; i++) {
        const struct buffer *buffer = recording->buffers->pdata[i];
        damage_note(&first, buffer->damage.what, buffer->damage.offset);
    }
    if (first.what)
        pav_log(recording->self, PAV_LOG_ERROR,
                "%s: %s at offset %" PRIu64 "; all events that are intact were read",
                recording->name, first.what, first.offset);
}

static void report_problems(struct recording *recording)
{
    struct pav_instance *self = recording->self;
    const struct ftrace *ftrace = recording->ftrace;
    report_damage(recording);
    if (ftrace->bad_records)
        pav_log(self, PAV_LOG_ERROR,
                "%s: skipped %" PRIu64 " records that match none of its formats", recording->name,
                ftrace->bad_records);
    pav_count(self->host->counter(self, "bad-records"), ftrace->bad_records);

    if (ftrace->threads.selected && !ftrace->saw_selected)
        pav_log(self, PAV_LOG_WARNING, "%s has no events of the process that -p names",
                recording->name);
    for (guint i = 0; i < recording->expected->len; i++) {
        const struct kind *kind = recording->expected->pdata[i];
        if (kind->event->rows && !kind->n_seen)
            pav_log(self, PAV_LOG_WARNING, "%s has no %s events; --list-events shows those it has",
                    recording->name, kind->event->name);
    }
}

int32_t recording_play(struct recording *recording, int64_t *now)
{
    struct ftrace *ftrace = recording->ftrace;
    struct context_warnings warnings = {0};
    for (const GList *link = recording->formats; link; link = link->next) {
        const struct kind *kind = ftrace_kind(ftrace, ((const struct tracepoint *)link->data)->id);
        context_warn(&warnings, recording->self, kind ? kind->event : NULL);
    }
    int64_t first;
    if (ftrace_peek(ftrace, &first)) {
        first = CLAMP(first, 0, INT64_MAX / 2);
        if (!*now)
            recording->self->host->set_origin(recording->self, first, 0);
        ftrace->shift = MAX(0, *now - first);
    }
    int32_t status = ftrace_replay(ftrace);
    *now = MAX(*now, ftrace->now);
    if (status == PAV_OK)
        report_problems(recording);
    return status;
}
