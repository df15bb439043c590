/* The etl source: .NET events from recordings that were made on Windows. */
#include "buffers.h"
#include "log.h"
#include "unpack.h"

#include "common/parse/spool.h"

#include <unistd.h>

struct etl {
    struct dotnet_catalog *catalog;
    GPtrArray *logs;
};

/* TraceEvent's own index of a trace, which it serialises under the name of its class. */
static bool is_etlx(const struct pav_file *file)
{
    static const char serializer[] = "\x14\0\0\0!FastSerialization.1";
    static const char class[] = "TraceLog";
    return g_str_has_suffix(file->name, ".etlx") ||
           (file->head_size >= sizeof serializer &&
            memcmp(file->head, serializer, sizeof serializer - 1) == 0 &&
            memmem(file->head, file->head_size, class, strlen(class)));
}

static bool is_plain_etl(const struct pav_file *file)
{
    return buffer_starts_log(file->head, file->head_size, &(struct log_header){0});
}

static uint32_t etl_recognise(const struct pav_file *file)
{
    return is_plain_etl(file) || unpack_recognises(file) || is_etlx(file) ? 90 : 0;
}

static int32_t refuse_etlx(struct pav_instance *self, const char *name)
{
    g_autofree char *original = g_str_has_suffix(name, ".etlx") ? g_strndup(name, strlen(name) - 1)
                                                                : g_strdup("the .etl file");
    return pav_fail(self,
                    "%s is an .etlx, TraceEvent's private index of a trace; give %s instead, or "
                    "the .etl.zip or .nettrace that it was made from",
                    name, original);
}

/* A descriptor of the plain file, or -1 with the reason given. */
static int open_plain(struct pav_instance *self, const struct pav_file *file)
{
    int fd = spool_if_pipe(self, file);
    if (fd < 0 || !unpack_recognises(file))
        return fd;
    int unpacked = unpack_etl(self, file, fd);
    close(fd);
    return unpacked;
}

static int32_t etl_create(struct pav_instance *self)
{
    struct etl *source = self->state;
    source->catalog = dotnet_catalog_new(self);
    source->logs = g_ptr_array_new_with_free_func((GDestroyNotify)log_free);
    g_autoptr(GString) processes = g_string_new(NULL);
    bool any_selected = false;
    const struct pav_file *file;
    for (uint32_t i = 0; (file = self->host->file(self, i)); i++) {
        if (!is_plain_etl(file) && is_etlx(file))
            return refuse_etlx(self, file->name);
        int fd = open_plain(self, file);
        if (fd < 0)
            return PAV_ERROR;
        struct log *log = log_open(self, source->catalog, file->name, fd);
        if (!log)
            return pav_fail(self, "%s does not start with the header of an .etl file", file->name);
        g_ptr_array_add(source->logs, log);
        any_selected |= processes_select(log->processes, self, processes);
        if (log->index->len == 0 && !log->problem)
            pav_log(self, PAV_LOG_WARNING,
                    "%s has no events of the .NET runtime, which are all that pavcore reads of an "
                    ".etl file; record with the provider %s",
                    file->name, dotnet_provider_names[DOTNET_RUNTIME]);
    }
    return any_selected ? PAV_OK : dotnet_fail_selection(self, processes);
}

static int32_t etl_find(struct pav_instance *self, const char *name, const char *const *request)
{
    struct etl *source = self->state;
    if (self->run->flags & PAV_RUN_LISTING)
        return PAV_OK;
    int32_t status = dotnet_catalog_find(source->catalog, name);
    if (status == PAV_LATER)
        return pav_decline(self, "of an .etl file, pavcore reads only the .NET runtime's events");
    return status;
}

static int32_t etl_run(struct pav_instance *self)
{
    struct etl *source = self->state;
    struct dotnet_timeline *timeline = dotnet_timeline_new(self, source->catalog);
    int32_t status = PAV_OK;
    for (guint i = 0; i < source->logs->len && status == PAV_OK; i++)
        status = log_replay(source->logs->pdata[i], timeline);
    dotnet_timeline_free(timeline);
    return status == PAV_ERROR ? PAV_ERROR : PAV_OK;
}

static void etl_destroy(struct pav_instance *self)
{
    struct etl *source = self->state;
    g_clear_pointer(&source->logs, g_ptr_array_unref);
    dotnet_catalog_free(source->catalog);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES, .flags = PAV_OPTION_REQUIRED,
               .help = ".etl, .etl.zip or .etl.gz files"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_SELECTS_PROCESS,
        .name = "etl",
        .summary = ".NET events and managed stacks from a Windows .etl recording",
        .options = options,
        .state_size = sizeof(struct etl),
        .create = etl_create,
        .destroy = etl_destroy,
        .recognise = etl_recognise,
        .find = etl_find,
        .run = etl_run,
    };
    return &plugin;
}
