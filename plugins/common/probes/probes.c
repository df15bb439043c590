/* The probes of one source, as far as planning goes. upkeep.c runs them. */
#include "common/probes/instruction.h"
#include "common/probes/probes-private.h"
#include "common/tracepoints/tracefs.h"

#define MAX_REMEMBERED_WARNINGS 1024

struct probes *probes_new(struct pav_instance *self)
{
    struct probes *probes = g_new(struct probes, 1);
    *probes = (struct probes){
        .self = self,
        .requests = g_ptr_array_new_with_free_func((GDestroyNotify)request_free),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .all = g_ptr_array_new_with_free_func((GDestroyNotify)probe_free),
        .warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .releases = releases_new(),
        .processes = processes_new(),
        .displaced = g_ptr_array_new_with_free_func((GDestroyNotify)displaced_free),
        .written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return probes;
}

void probes_free(struct probes *probes)
{
    if (!probes)
        return;
    installation_free(probes->installation);
    releases_free(probes->releases);
    g_clear_pointer(&probes->resolver, resolver_free);
    processes_free(probes->processes);
    g_ptr_array_unref(probes->displaced);
    g_hash_table_unref(probes->written);
    g_hash_table_unref(probes->warnings);
    g_hash_table_unref(probes->by_name);
    g_ptr_array_unref(probes->all);
    g_ptr_array_unref(probes->requests);
    g_free(probes);
}

void probes_warn(struct probes *probes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_size(probes->warnings) == MAX_REMEMBERED_WARNINGS)
        g_hash_table_remove_all(probes->warnings);
    if (g_hash_table_add(probes->warnings, g_strdup(text)))
        pav_log(probes->self, PAV_LOG_WARNING, "%s", text);
}

void probes_warn_of(struct probes *probes, const struct probe *probe)
{
    for (guint i = 0; i < probe->warnings->len; i++)
        probes_warn(probes, "%s", (const char *)probe->warnings->pdata[i]);
}

bool probes_own(const char *name)
{
    return g_str_has_prefix(name, PROBE_ENTRY_PREFIX) ||
           g_str_has_prefix(name, PROBE_RETURN_PREFIX) ||
           g_str_has_prefix(name, PROBE_USDT_PREFIX) || g_str_has_prefix(name, PROBE_RAW_PREFIX);
}

static struct request *add_request(struct probes *probes, const char *name)
{
    struct request *request = request_new(name);
    g_ptr_array_add(probes->requests, request);
    g_hash_table_insert(probes->by_name, request->name, request);
    return request;
}

/* Takes over the probe. */
static int32_t declare(struct probes *probes, struct probe *probe)
{
    struct pav_instance *self = probes->self;
    const char *name = probe->tracepoint->name;
    bool is_function = !g_str_has_prefix(name, PROBE_RAW_PREFIX);
    if (is_function && !(self->run->flags & PAV_RUN_LISTING)) {
        probes_add_without_overlap(probes->all, probe);
        probes_warn_of(probes, probe);
        pav_log(self, PAV_LOG_PLAN, "%s: %u %s in %s", name, probe->places->len,
                probe->places->len == 1 ? "probe" : "probes", probe_place(probe, 0)->file->path);
    } else {
        g_ptr_array_add(probes->all, probe);
    }
    g_autoptr(GError) error = NULL;
    if (g_hash_table_contains(probes->by_name, name) ||
        request_bind(add_request(probes, name), probe, self, &error))
        return PAV_OK;
    return pav_fail(self, "%s", error->message);
}

static int32_t find_raw(struct probes *probes, const char *name, const char *const *lines)
{
    if (!lines || !*lines)
        return pav_decline(probes->self,
                           "a detector defines such an event for itself; try func:NAME");
    const char *bad_line = NULL;
    struct probe *probe = probe_parse(name, lines, &bad_line);
    if (!probe)
        return pav_fail(probes->self,
                        "cannot read the probe `%s`: write `p PATH:OFFSET NAME=FETCH:TYPE...`, "
                        "with the same letter, names and types in each line",
                        bad_line);
    g_autoptr(GError) error = NULL;
    if (!probe_leave_out_unsafe(probe, &error)) {
        probe_free(probe);
        return pav_fail(probes->self, "%s", error->message);
    }
    probes_warn_of(probes, probe);
    return declare(probes, probe);
}

static bool awaits_target(const struct pav_run *run)
{
    return run->target == PAV_TARGET_PROCESS && !run->pid && !(run->flags & PAV_RUN_LISTING);
}

/* Takes over the probes. */
static void list_functions(struct probes *probes, const GPtrArray *found)
{
    guint n_listed = 0;
    while (n_listed < found->len && declare(probes, found->pdata[n_listed]) == PAV_OK)
        n_listed++;
    /* If none fits, another source has listed the same ones, and has said this. */
    if (n_listed > 0 && n_listed < found->len)
        probes_warn(probes, "%u functions are too many to list them all; use a narrower name",
                    found->len);
    for (guint i = n_listed + 1; i < found->len; i++)
        probe_free(found->pdata[i]);
}

/* The first process of a service may be only a shell that starts it. */
static GPtrArray *find_in_other_programs(struct pav_instance *self, const char *name)
{
    const int32_t *pids = self->run->processes;
    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; pids && pids[i]; i++) {
        g_autofree char *link = g_strdup_printf("/proc/%d/exe", pids[i]);
        char *program = g_file_read_link(link, NULL);
        if (!program || !g_hash_table_add(tried, program) || i == 0)
            continue;
        g_autoptr(Resolver) resolver = resolver_new(self, NULL, pids[i]);
        g_autoptr(GError) ignored = NULL;
        GPtrArray *found = resolver_find(resolver, name, &ignored);
        if (found)
            return found;
    }
    return NULL;
}

static int32_t find_functions(struct probes *probes, const char *name)
{
    struct pav_instance *self = probes->self;
    if (!probes->resolver)
        probes->resolver = resolver_new(self, NULL, 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) found = resolver_find(probes->resolver, name, &error);
    if (!found && error->code == G_FILE_ERROR_NOENT)
        found = find_in_other_programs(self, name);
    if (!found && error->code == G_FILE_ERROR_NOENT && awaits_target(self->run)) {
        add_request(probes, name);
        return PAV_LATER;
    }
    if (!found)
        return (error->code == G_FILE_ERROR_INVAL ? pav_fail : pav_decline)(self, "%s",
                                                                            error->message);
    if (found->len == 1)
        return declare(probes, found->pdata[0]);
    list_functions(probes, found);
    return PAV_OK;
}

int32_t probes_find(struct probes *probes, const char *name, const char *const *request)
{
    const struct request *known = g_hash_table_lookup(probes->by_name, name);
    if (known)
        return known->event ? PAV_OK : PAV_LATER;
    g_autoptr(GError) error = NULL;
    probes->tracefs = tracefs_root(&error);
    if (!probes->tracefs && !(probes->self->run->flags & PAV_RUN_LISTING))
        return tracefs_refuse(probes->self, name, error);
    if (g_str_has_prefix(name, PROBE_RAW_PREFIX))
        return find_raw(probes, name, request);
    return find_functions(probes, name);
}

GPtrArray *probes_wanted(const struct probes *probes)
{
    GPtrArray *wanted = g_ptr_array_new();
    for (guint i = 0; i < probes->requests->len; i++) {
        const struct request *request = probes->requests->pdata[i];
        if (request_is_wanted(request))
            g_ptr_array_add(wanted, request->latest);
    }
    return wanted;
}

bool probes_await_target(const struct probes *probes)
{
    for (guint i = 0; i < probes->requests->len; i++)
        if (!((const struct request *)probes->requests->pdata[i])->event)
            return true;
    return false;
}

bool probes_in_use(const struct probes *probes)
{
    g_autoptr(GPtrArray) wanted = probes_wanted(probes);
    return wanted->len > 0 || probes_await_target(probes);
}
