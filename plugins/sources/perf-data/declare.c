/* Names a recording's events so that a rule for a live program finds them too. */
#include <inttypes.h>

#include "common/perf/counters.h"
#include "common/tracepoints/tracefs.h"
#include "metadata.h"

#define RETURN_SUFFIX "__return"

/* "cycles" of "cycles:pp", "cpu/cycles/P" and "cycles/period=1000/". */
static char *bare_name(const char *name)
{
    g_auto(GStrv) parts = g_strsplit_set(name, ":/,", 3);
    bool starts_with_pmu = name[strlen(parts[0])] == '/' && *parts[1] && !strchr(parts[1], '=');
    return g_strdup(parts[starts_with_pmu]);
}

static const struct pav_event *declare_counter(struct metadata *metadata,
                                               const struct channel *channel)
{
    const struct perf_event_attr *attr = &channel->attr;
    const struct counter *known = counter_by_attr(attr);
    g_autofree char *numbered =
        g_strdup_printf("%s:%" PRIu64, attr->type == PERF_TYPE_TRACEPOINT ? "tracepoint" : "raw",
                        (uint64_t)attr->config);
    const char *name = g_hash_table_lookup(metadata->names, channel);
    if (!name)
        name = known ? known->name : numbered;
    g_autofree char *bare = bare_name(name);
    const char *aliases[] = {bare, known ? known->name : NULL, known ? known->alias : NULL, NULL};
    return counter_declare(attr, metadata->stream->self, name, aliases);
}

/* `perf probe -x app NAME` makes probe_app:NAME and, with %return, probe_app:NAME__return. */
static char *function_alias(const char *name)
{
    if (!g_str_has_prefix(name, "probe_"))
        return NULL;
    const char *function = strchr(name, ':') + 1;
    if (!g_str_has_suffix(function, RETURN_SUFFIX))
        return g_strconcat("func:", function, NULL);
    return g_strdup_printf("return:%.*s", (int)(strlen(function) - strlen(RETURN_SUFFIX)),
                           function);
}

static const struct pav_event *declare_tracepoint(struct metadata *metadata,
                                                  const struct channel *channel)
{
    g_autofree char *function = function_alias(channel->tracepoint->name);
    const char *recorded = g_hash_table_lookup(metadata->names, channel);
    const char *aliases[] = {function ? function : recorded, NULL};
    return tracepoint_declare(channel->tracepoint, metadata->stream->self, aliases);
}

/* perf writes the formats last, so a file that was cut short has none. Ids differ between kernels:
 * these are right only if this one made the recording. */
static void borrow_formats(struct metadata *metadata, const char *file)
{
    const char *root = tracefs_root(NULL);
    pav_log(metadata->stream->self, PAV_LOG_WARNING,
            root ? "%s lacks the formats of its tracepoints, so this kernel's are used; names and "
                   "fields are wrong if another kernel recorded it"
                 : "%s lacks the formats of its tracepoints, so they have only numbers; with sudo "
                   "on the machine that recorded it, they are taken from the kernel",
            file);
    g_autoptr(GPtrArray) names = root ? tracefs_match(root, "*") : g_ptr_array_new();
    for (guint i = 0; i < names->len; i++) {
        struct tracepoint *format = tracefs_load(root, names->pdata[i]);
        if (format)
            metadata_keep_format(metadata, format);
    }
}

static const struct tracepoint *find_format(struct metadata *metadata, uint64_t id,
                                            const char *file)
{
    if (g_hash_table_size(metadata->tracepoints) == 0 && !metadata->has_borrowed) {
        metadata->has_borrowed = true;
        borrow_formats(metadata, file);
    }
    return g_hash_table_lookup(metadata->tracepoints, GUINT_TO_POINTER(id));
}

int32_t metadata_declare(struct metadata *metadata, const char *file)
{
    const GPtrArray *channels = metadata->stream->channels.all;
    if (metadata->n_declared == 0)
        symbols_set_host(metadata->stream->symbols, metadata->host, metadata->release);
    while (metadata->n_declared < channels->len) {
        struct channel *channel = channels->pdata[metadata->n_declared++];
        const struct perf_event_attr *attr = &channel->attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
            continue; /* It only carries the records of threads and mappings. */
        if (attr->type == PERF_TYPE_TRACEPOINT)
            channel->tracepoint = find_format(metadata, attr->config, file);
        channel->event = channel->tracepoint ? declare_tracepoint(metadata, channel)
                                             : declare_counter(metadata, channel);
        if (!channel->event)
            return PAV_ERROR;
    }
    return PAV_OK;
}
