#include "recording.h"

#include "point.h"
#include "reader.h"

#include "common/parse/lines.h"

#include <errno.h>

/* Times from 2001 on are taken for Unix times; a build without REALTIME counts from boot. */
#define EARLIEST_UNIX_TIME (1000000000 * PAV_SECOND)

struct loading {
    struct pav_instance *self;
    struct reader *reader;
    struct sorter *calls;
    GError *error;
};

uint32_t recording_recognise(const struct pav_file *file)
{
    g_autoptr(LineReader) lines = line_reader_new_for_text(file->head, file->head_size);
    struct line line;
    while (line_reader_next(lines, -1, &line) == LINE_READ) {
        const char *text = g_strchug(line.text);
        bool record = text[0] == '{' && strstr(text, "\"function_name\"") &&
                      strstr(text, "\"time_start\"") && strstr(text, "\"hostname\"");
        if (record || g_str_has_prefix(text, POINT_MEASUREMENT ",") ||
            g_str_has_prefix(text, POINT_MEASUREMENT "_filesystem,") ||
            g_str_has_prefix(text, POINT_MEASUREMENT "_control,"))
            return 95;
        /* In the export of a whole database, other measurements may come first. */
        if (g_str_has_prefix(text, "# INFLUXDB EXPORT"))
            return 60;
    }
    return 0;
}

static void keep_call(void *context, const struct packed_call *packed, size_t size)
{
    struct loading *loading = context;
    if (!loading->error)
        sorter_add(loading->calls, packed->call.start, packed, size, &loading->error);
}

static int32_t load_file(struct loading *loading, const struct pav_file *file)
{
    g_autoptr(LineReader) lines = line_reader_new(loading->self, file);
    struct line line;
    while (!loading->error) {
        switch (line_reader_next(lines, -1, &line)) {
        case LINE_READ:
            reader_add_line(loading->reader, line.text, line.length, line.number);
            break;
        case LINE_TOO_LONG:
            reader_flush(loading->reader);
            reader_reject(loading->reader, line.number, "it is longer than 1 MiB");
            break;
        case LINE_PENDING:
            break;
        case LINE_END:
            return PAV_OK;
        case LINE_STOPPED:
            return PAV_STOP;
        case LINE_FAILED:
            return pav_fail(loading->self, "cannot read %s: %s", file->name, g_strerror(errno));
        }
    }
    return PAV_OK;
}

int32_t recording_load(struct pav_instance *self, struct decoder *decoder, struct sorter *calls)
{
    struct loading loading = {.self = self, .calls = calls};
    loading.reader = reader_new(self, decoder, keep_call, &loading);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    int32_t status = PAV_OK;
    const struct pav_file *file;
    for (uint32_t i = 0; status == PAV_OK && (file = self->host->file(self, i)); i++) {
        g_ptr_array_add(places, g_strconcat(file->name, ":", NULL));
        reader_set_place(loading.reader, places->pdata[i]);
        status = load_file(&loading, file);
        reader_flush(loading.reader);
    }

    g_autoptr(GError) error = NULL;
    if (!reader_finish(loading.reader, &error) || loading.error)
        status = pav_fail(self, "%s", (error ? error : loading.error)->message);
    else if (status == PAV_OK && reader_count_records(loading.reader) == 0)
        status = pav_fail(self,
                          "%s has no libiotrace records; give the log named "
                          "PREFIX_iotrace.log, or points of the measurement libiotrace",
                          self->host->file(self, 0)->name);
    reader_free(loading.reader);
    g_clear_error(&loading.error);
    return status;
}

int32_t recording_emit(struct pav_instance *self, struct sorter *calls, struct emitter *emitter)
{
    g_autoptr(GError) error = NULL;
    const struct sorted_item *item = sorter_next(calls, &error);
    if (item)
        self->host->set_origin(self, item->key, item->key >= EARLIEST_UNIX_TIME ? item->key : 0);
    int64_t end = INT64_MIN;
    for (; item; item = sorter_next(calls, &error)) {
        end = item->key;
        int32_t status = emitter_add(emitter, (const void *)item->data, item->key);
        if (status != PAV_OK)
            return status;
    }
    int32_t status = emitter_flush(emitter);
    /* The recording lasts until its last call, whether or not that is wanted. */
    if (status == PAV_OK && end != INT64_MIN)
        status = self->host->advance(self, end);
    return error ? pav_fail(self, "%s", error->message) : status;
}
