/* The pprof action: the profile in the format of Go's tools, Pyroscope and Parca. */
#include "builder.h"
#include "common/output/file.h"
#include "common/output/first-input.h"

#include <gio/gio.h>
#include <pavcore/helpers.h>

struct pprof {
    const char *path;
    struct builder *builder;
    GHashTable *first_inputs;
    struct output_file file;
};

static int32_t pprof_create(struct pav_instance *self)
{
    struct pprof *pprof = self->state;
    pprof->path = pav_option_text(self, "path");
    if (!pprof->path) {
        pav_log(self, PAV_LOG_PLAN, "writes nothing unless %s.path is set", self->name);
        return PAV_OK;
    }
    pprof->builder = builder_new();
    pprof->first_inputs = g_hash_table_new(NULL, NULL);
    self->host->subscribe(self, PROFILE_ON_CPU_EVENT, PAV_INPUT_STACKS);
    self->host->subscribe(self, PROFILE_OFF_CPU_EVENT, PAV_INPUT_STACKS);
    return output_file_check(self, pprof->path);
}

static int32_t pprof_row(struct pav_instance *self, const struct pav_row *row)
{
    struct pprof *pprof = self->state;
    if (!pprof->path || !row_is_from_first_input(pprof->first_inputs, row))
        return PAV_OK;
    struct profile_entry entry = profile_entry_read(self, row);
    if (profile_entry_is_time(&entry))
        builder_add(pprof->builder, &entry);
    return PAV_OK;
}

static void put_gzipped(GString *out, const GString *plain)
{
    g_autoptr(GZlibCompressor) gzip = g_zlib_compressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP, -1);
    gsize n_read, n_written = 0;
    /* zlib's own bound is lower. */
    g_string_set_size(out, plain->len + plain->len / 8 + 128);
    g_converter_convert(G_CONVERTER(gzip), plain->str, plain->len, out->str, out->len,
                        G_CONVERTER_INPUT_AT_END, &n_read, &n_written, NULL);
    g_string_truncate(out, n_written);
}

static int32_t pprof_finish(struct pav_instance *self)
{
    struct pprof *pprof = self->state;
    if (!pprof->path)
        return PAV_OK;
    if (output_file_open(&pprof->file, self, pprof->path, false) != PAV_OK)
        return PAV_ERROR;
    if (builder_is_empty(pprof->builder))
        pav_log(self, PAV_LOG_WARNING, "%s has no samples, as none were taken", pprof->path);
    if (builder_is_full(pprof->builder))
        pav_log(self, PAV_LOG_WARNING, "beyond %d distinct stacks, the rest are added up as one",
                BUILDER_MAX_SAMPLES);
    g_autoptr(GString) message = g_string_new(NULL);
    builder_finish(pprof->builder, self->run->origin_unix, message);
    put_gzipped(pprof->file.text, message);
    return output_file_finish(&pprof->file);
}

static void pprof_destroy(struct pav_instance *self)
{
    struct pprof *pprof = self->state;
    builder_free(pprof->builder);
    g_clear_pointer(&pprof->first_inputs, g_hash_table_unref);
    output_file_close(&pprof->file);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT,
                   .help = "The file to write, such as cpu.pb.gz; unset, nothing is written"),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "pprof",
        .summary = "Writes the profile for go tool pprof, Pyroscope and Parca",
        .options = options,
        .state_size = sizeof(struct pprof),
        .create = pprof_create,
        .row = pprof_row,
        .finish = pprof_finish,
        .destroy = pprof_destroy,
    };
    return &plugin;
}
