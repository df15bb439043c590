#include "recording.h"

#include <glib/gstdio.h>
#include <inttypes.h>
#include <trace-cmd.h>
#include <unistd.h>

#include "buffer.h"

#define COPY_SIZE (256 * 1024)

struct format {
    char *name; /* "system:event" */
    struct tep_event *parsed;
    struct tracepoint *tracepoint; /* NULL until first needed. */
    bool asked_for;                /* By name, so that its absence is worth a word. */
};

struct recording {
    struct pav_instance *self;
    const char *name;
    int fd;
    struct index index;
    struct tracecmd_input *headers;
    struct tep_handle *tep;
    GArray *formats;
    GPtrArray *buffers;
    struct ftrace *ftrace;
};

/* ---- Formats --------------------------------------------------------------------------------- */

static void format_clear(gpointer data)
{
    struct format *format = data;
    tracepoint_free(format->tracepoint);
    g_free(format->name);
}

static struct format *format_at(const struct recording *recording, guint index)
{
    return &g_array_index(recording->formats, struct format, index);
}

static void list_formats(struct recording *recording)
{
    struct tep_event **events = tep_list_events(recording->tep, TEP_EVENT_SORT_SYSTEM);
    for (; events && *events; events++) {
        struct format format = {g_strconcat((*events)->system, ":", (*events)->name, NULL),
                                *events};
        g_array_append_val(recording->formats, format);
    }
}

static struct kind *kind_of(struct recording *recording, struct format *format)
{
    if (!format->tracepoint) {
        format->tracepoint = tracepoint_new(format->name, (uint32_t)format->parsed->id);
        format->tracepoint->swapped = recording->ftrace->swapped;
        for (struct tep_format_field *field = format->parsed->format.fields; field;
             field = field->next) {
            bool in_place =
                field->flags & TEP_FIELD_IS_ARRAY && !(field->flags & TEP_FIELD_IS_DYNAMIC);
            g_autofree char *declaration =
                g_strdup_printf("%s %s%s", field->type, field->name, in_place ? "[]" : "");
            tracepoint_add_field(format->tracepoint, declaration, (uint32_t)field->offset,
                                 (uint32_t)field->size, field->flags & TEP_FIELD_IS_SIGNED);
        }
    }
    return ftrace_add_kind(recording->ftrace, format->tracepoint);
}

static bool declare(struct recording *recording, struct format *format)
{
    struct kind *kind = kind_of(recording, format);
    if (kind && !kind->event)
        kind->event = tracepoint_declare(kind->tracepoint, recording->self, NULL);
    return !kind || kind->event;
}

/* What no rule has named is declared as it turns up. */
static void discover(void *context, uint32_t id)
{
    struct recording *recording = context;
    const struct tep_event *parsed = tep_find_event(recording->tep, (int)id);
    for (guint i = 0; parsed && i < recording->formats->len; i++) {
        struct format *format = format_at(recording, i);
        if (format->parsed == parsed)
            declare(recording, format);
    }
}

/* ---- Opening --------------------------------------------------------------------------------- */

static const char *thread_name(void *tep, int32_t tid)
{
    return tep_is_pid_registered(tep, tid) ? tep_data_comm_from_pid(tep, tid) : NULL;
}

static const char *kernel_function(void *tep, uint64_t address)
{
    return tep_find_function(tep, address);
}

static void describe_machine(struct recording *recording)
{
    const struct pav_run *run = recording->self->run;
    struct ftrace *ftrace = recording->ftrace;
    struct tep_handle *tep = recording->tep;
    ftrace->swapped = recording->index.swapped;
    ftrace->long_size = tep_get_header_page_size(tep) == sizeof(uint32_t) ? 4 : 8;
    ftrace->discover = discover;
    ftrace->context = recording;
    ftrace->threads.recorded_name = thread_name;
    ftrace->threads.context = tep;
    if (run->target == PAV_TARGET_PROCESS)
        threads_select(&ftrace->threads, run->pid, run->process_name);
    symbols_set_host(ftrace->symbols, "", "");
    symbols_set_kernel_namer(ftrace->symbols, kernel_function, tep);
}

/* A trace.dat has its index at the end, so a pipe is first copied to a file with no name. */
static bool open_seekable(struct recording *recording, const struct pav_file *file, GError **error)
{
    if (file->regular) {
        recording->fd = dup(file->fd);
        return true;
    }
    g_autofree char *name = NULL;
    recording->fd = g_file_open_tmp("pavcore-XXXXXX", &name, error);
    if (recording->fd < 0)
        return false;
    g_unlink(name);

    struct pav_instance *self = recording->self;
    g_autofree char *bytes = g_malloc(COPY_SIZE);
    int64_t size;
    do
        size = self->host->read(self, file, bytes, COPY_SIZE, -1);
    while (size > 0 && write(recording->fd, bytes, (size_t)size) == size);
    if (size)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO, "cannot copy it into %s: %s",
                    g_get_tmp_dir(),
                    size < 0 ? g_strerror((int)-size) : "set TMPDIR to a folder with more room");
    return size == 0;
}

static bool read_headers(struct recording *recording, GError **error)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(recording->fd, FALSE, error);
    if (!mapped ||
        !index_read(&recording->index, (const uint8_t *)g_mapped_file_get_contents(mapped),
                    g_mapped_file_get_length(mapped), error))
        return false;

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", recording->fd);
    tracecmd_set_loglevel(TEP_LOG_NONE);
    recording->headers = tracecmd_open_head(path, TRACECMD_FL_LOAD_NO_PLUGINS);
    if (!recording->headers) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "libtracecmd cannot read its formats; `trace-cmd dump --all -i FILE` shows how "
                    "far they are intact");
        return false;
    }
    recording->tep = tracecmd_get_tep(recording->headers);
    return true;
}

struct recording *recording_open(struct pav_instance *self, const struct pav_file *file)
{
    struct recording *recording = g_new0(struct recording, 1);
    recording->self = self;
    recording->name = file->name;
    recording->formats = g_array_new(FALSE, FALSE, sizeof(struct format));
    g_array_set_clear_func(recording->formats, format_clear);
    recording->buffers = g_ptr_array_new_with_free_func((GDestroyNotify)buffer_free);
    recording->ftrace = ftrace_new(self, false);

    g_autoptr(GError) error = NULL;
    if (!open_seekable(recording, file, &error) || !read_headers(recording, &error)) {
        pav_fail(self, "%s: %s", file->name, error->message);
        recording_close(recording);
        return NULL;
    }
    describe_machine(recording);
    list_formats(recording);
    const struct index *index = &recording->index;
    for (guint i = 0; i < index->extents->len; i++) {
        struct buffer *buffer =
            buffer_new(recording->fd, index, &g_array_index(index->extents, struct extent, i),
                       recording->ftrace->long_size);
        g_ptr_array_add(recording->buffers, buffer);
        ftrace_add_lane(recording->ftrace, &buffer->lane);
    }
    return recording;
}

void recording_close(struct recording *recording)
{
    ftrace_free(recording->ftrace);
    g_ptr_array_unref(recording->buffers);
    g_array_unref(recording->formats);
    g_clear_pointer(&recording->headers, tracecmd_close);
    g_clear_pointer(&recording->index.extents, g_array_unref);
    if (recording->fd >= 0)
        close(recording->fd);
    g_free(recording);
}

/* ---- Events ---------------------------------------------------------------------------------- */

/* A file may hold the formats of all of the kernel's events, so only its records tell which were
 * recorded. */
static int32_t list_recorded(struct recording *recording, const char *pattern)
{
    g_autoptr(GHashTable) recorded = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < recording->buffers->len; i++) {
        struct lane *lane = recording->buffers->pdata[i];
        while (lane->pull(lane))
            if (lane->size >= sizeof(uint16_t))
                g_hash_table_add(recorded,
                                 GUINT_TO_POINTER(load_number(lane->data, sizeof(uint16_t),
                                                              recording->index.swapped)));
    }
    for (guint i = 0; i < recording->formats->len; i++) {
        struct format *format = format_at(recording, i);
        if (g_hash_table_contains(recorded, GINT_TO_POINTER(format->parsed->id)) &&
            pav_name_matches(pattern, format->name) && !declare(recording, format))
            return PAV_ERROR;
    }
    return PAV_OK;
}

int32_t recording_find(struct recording *recording, const char *pattern)
{
    if (recording->self->run->flags & PAV_RUN_LISTING)
        return list_recorded(recording, pattern);
    if (g_str_equal(pattern, "*"))
        return PAV_LATER;
    int32_t status = PAV_NO;
    for (guint i = 0; i < recording->formats->len && status != PAV_ERROR; i++) {
        struct format *format = format_at(recording, i);
        format->asked_for |= g_str_equal(pattern, format->name);
        if (pav_name_matches(pattern, format->name))
            status = declare(recording, format) ? PAV_OK : PAV_ERROR;
    }
    return status;
}

void recording_suggest(struct recording *recording, struct pav_guess *guess)
{
    for (guint i = 0; i < recording->formats->len; i++) {
        const struct format *format = format_at(recording, i);
        if (g_str_equal(format->parsed->name, guess->word)) {
            *guess = (struct pav_guess){guess->word, format->name};
            return;
        }
        pav_guess_offer(guess, format->name);
    }
}

static void report_damage(const struct recording *recording)
{
    const char *damage = recording->index.missing_at ? "an instance is missing" : NULL;
    uint64_t offset = recording->index.missing_at;
    for (guint i = 0; i < recording->buffers->len; i++) {
        const struct buffer *buffer = recording->buffers->pdata[i];
        if (buffer->damage && (!damage || buffer->damage_at <= offset)) {
            damage = buffer->damage;
            offset = buffer->damage_at;
        }
    }
    if (damage)
        pav_log(recording->self, PAV_LOG_ERROR,
                "%s: %s at offset %" PRIu64 "; all events that are intact were read",
                recording->name, damage, offset);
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
    for (guint i = 0; i < recording->formats->len; i++) {
        struct format *format = format_at(recording, i);
        const struct kind *kind = format->asked_for ? kind_of(recording, format) : NULL;
        if (kind && kind->event && kind->event->rows && !kind->n_seen)
            pav_log(self, PAV_LOG_WARNING, "%s has no %s events; --list-events shows those it has",
                    recording->name, format->name);
    }
}

int32_t recording_play(struct recording *recording, int64_t *now)
{
    struct ftrace *ftrace = recording->ftrace;
    int64_t first;
    if (ftrace_peek(ftrace, &first)) {
        first = CLAMP(first, 0, INT64_MAX / 2);
        if (!*now)
            recording->self->host->set_origin(recording->self, first, 0);
        ftrace->shift = MAX(0, *now - first);
    }
    int32_t status = ftrace_release(ftrace, INT64_MAX);
    *now = MAX(*now, ftrace->now);
    if (status == PAV_OK)
        report_problems(recording);
    return status;
}
