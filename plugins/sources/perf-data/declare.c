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

static const struct pav_event *
declare_tracepoint(struct metadata *metadata, struct channel *channel, struct tracepoint *format)
{
    if (!metadata->has_borrowed)
        tracepoint_set_platform(format, metadata->platform);
    format->lacks_cgroup = !channel->layout.cgroup;
    channel->tracepoint = format;
    g_autofree char *function = function_alias(channel->tracepoint->name);
    const char *recorded = g_hash_table_lookup(metadata->names, channel);
    const char *aliases[] = {function ? function : recorded, NULL};
    return tracepoint_declare(channel->tracepoint, metadata->stream->self, aliases);
}

/* perf writes the formats last, so a file that was cut short has none. Ids differ between kernels:
 * these are right only if this one made the recording. */
static void warn_of_borrowing(struct metadata *metadata, const char *file)
{
    const char *root = tracefs_root(NULL);
    pav_log(metadata->stream->self, PAV_LOG_WARNING,
            root ? "%s lacks the formats of its tracepoints, so this kernel's are used; names and "
                   "fields are wrong if another kernel recorded it"
                 : "%s lacks the formats of its tracepoints, so they have only numbers; with sudo "
                   "on the machine that recorded it, they are taken from the kernel",
            file);
}

static struct tracepoint *find_format(struct metadata *metadata, uint64_t id, const char *file)
{
    if (g_hash_table_size(metadata->tracepoints) == 0 && !metadata->has_borrowed) {
        metadata->has_borrowed = true;
        warn_of_borrowing(metadata, file);
    }
    const char *root = metadata->has_borrowed ? tracefs_root(NULL) : NULL;
    struct tracepoint *borrowed = root ? tracefs_load_by_id(root, id) : NULL;
    if (borrowed)
        metadata_keep_format(metadata, borrowed);
    return g_hash_table_lookup(metadata->tracepoints, GUINT_TO_POINTER(id));
}

int32_t metadata_declare(struct metadata *metadata, const char *file)
{
    const GPtrArray *channels = metadata->stream->channels.all;
    if (metadata->n_declared == 0)
        pav_symbolizer_set_host(metadata->stream->symbols, metadata->host, metadata->release);
    while (metadata->n_declared < channels->len) {
        struct channel *channel = channels->pdata[metadata->n_declared++];
        const struct perf_event_attr *attr = &channel->attr;
        if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
            continue; /* It only carries the records of threads and mappings. */
        struct tracepoint *format =
            attr->type == PERF_TYPE_TRACEPOINT ? find_format(metadata, attr->config, file) : NULL;
        channel->event = format ? declare_tracepoint(metadata, channel, format)
                                : declare_counter(metadata, channel);
        if (!channel->event)
            return PAV_ERROR;
    }
    return PAV_OK;
}

int32_t metadata_find_calls(struct metadata *metadata, const char *pattern)
{
    const GPtrArray *channels = metadata->stream->channels.all;
    for (guint i = 0; i < channels->len; i++) {
        const struct channel *channel = channels->pdata[i];
        if (channel->event && raw_calls_own(channel->event->name))
            return PAV_NO;
    }
    int32_t best = PAV_NO;
    for (guint i = 0; i < channels->len && best != PAV_ERROR; i++) {
        struct channel *channel = channels->pdata[i];
        if (!channel->raw_calls)
            channel->raw_calls = raw_calls_new(channel->tracepoint);
        int32_t status = channel->raw_calls
                             ? raw_calls_find(channel->raw_calls, metadata->stream->self, pattern)
                             : PAV_NO;
        best = status == PAV_NO ? best : status;
    }
    return best;
}
