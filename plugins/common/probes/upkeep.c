/* Keeps the probes on whatever the target runs, and says when they were not. */
#include "common/probes/probes-private.h"

#define UPDATE_INTERVAL (10 * PAV_MILLISECOND)
#define EVICTION_INTERVAL (2 * PAV_SECOND)

static struct request *request_of(const struct probes *probes, const struct probe *probe)
{
    return g_hash_table_lookup(probes->by_name, probe->tracepoint->name);
}

/* ---- Installing ------------------------------------------------------------------------------ */

/* Text is copied out of the program only if a rule names it. */
static void skip_unwanted_text(struct probe *probe)
{
    for (uint32_t i = 0; i < probe->tracepoint->n_fields; i++) {
        const struct pav_field *field = &probe->tracepoint->fields[i].declared;
        bool needed = !(field->flags & PAV_FIELD_PRIVATE) || field->kind != PAV_TEXT;
        for (uint64_t j = 0; j < probe->event->n_wanted; j++)
            needed |= probe->event->wanted[j] == i;
        for (guint j = 0; j < probe->places->len && !needed; j++) {
            GPtrArray *fetches = probe_place(probe, j)->fetches;
            g_free(fetches->pdata[probe_fetch_index(probe, i)]);
            fetches->pdata[probe_fetch_index(probe, i)] = g_strdup(FETCH_NO_TEXT);
        }
    }
}

/* As installation_claim. A file that cannot be had now is tried again later; or by the caller, if
 * that gives `is_stale`, which is then set instead of the error. */
static int claim(struct probes *probes, struct probe *probe, bool *is_stale, GError **error)
{
    for (guint i = 0; i < probe->places->len; i++) {
        struct probed_file *file = probe_place(probe, i)->file;
        if (file->pin < 0 && (i == 0 || file != probe_place(probe, i - 1)->file))
            releases_watch(probes->releases, file);
    }
    struct probed_file *stale = NULL;
    int n_new = installation_claim(probes->installation, probe, &stale, error);
    if (!stale || (*error)->code != G_FILE_ERROR_AGAIN)
        return n_new;
    if (is_stale) {
        *is_stale = true;
        g_clear_error(error);
    } else {
        releases_invalidate(probes->releases, stale);
        processes_forget_programs(probes->processes);
    }
    return n_new;
}

static bool install(struct probes *probes, struct probe *probe, GError **error)
{
    struct request *request = request_of(probes, probe);
    probe->follows_gap = request->has_gap;
    request->has_gap = false;
    skip_unwanted_text(probe);
    return installation_add(probes->installation, probe, error);
}

static void warn_unwatched(struct probes *probes, const char *name, const GError *error)
{
    pav_log(probes->self, PAV_LOG_WARNING, "%s is not watched%s: %s", name,
            error->code == G_FILE_ERROR_AGAIN ? " for now" : " in what the target runs now",
            error->message);
}

static int32_t install_planned(struct probes *probes)
{
    g_autoptr(GPtrArray) wanted = probes_wanted(probes);
    probes_sort_for_arming(wanted);
    for (guint i = 0; i < wanted->len; i++) {
        struct probe *probe = wanted->pdata[i];
        g_autoptr(GError) error = NULL;
        if (claim(probes, probe, NULL, &error) >= 0 && install(probes, probe, &error))
            continue;
        if (error->code != G_FILE_ERROR_AGAIN || request_of(probes, probe)->is_raw)
            return pav_fail(probes->self, "%s: %s", probe->tracepoint->name, error->message);
        warn_unwatched(probes, probe->tracepoint->name, error);
    }
    return PAV_OK;
}

/* Takes over the probe. Returns whether it had anything to add. `is_stale` is claim's. */
static bool install_late(struct probes *probes, struct probe *probe, bool *is_stale)
{
    struct request *request = request_of(probes, probe);
    g_autoptr(GError) error = NULL;
    if (claim(probes, probe, is_stale, &error) <= 0 ||
        !request_bind(request, probe, probes->self, &error)) {
        probe_free(probe);
    } else {
        g_ptr_array_add(probes->all, probe);
        probes_warn_of(probes, probe);
        if (!probe->event->rows)
            g_set_error(&error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                        "it lacks a field that the rule needs; --list-events shows what it has");
        else if (install(probes, probe, &error))
            return true;
    }
    if (error && !request_is_misreading(request, probes->requests))
        warn_unwatched(probes, request->name, error);
    return false;
}

static void error_free(gpointer error)
{
    g_clear_error((GError **)&error);
}

static bool was_displaced(const struct probes *probes, const struct probed_file *file)
{
    for (guint i = 0; i < probes->displaced->len; i++) {
        const GPtrArray *files = ((struct displaced *)probes->displaced->pdata[i])->files;
        for (guint j = 0; j < files->len; j++)
            if (file_is_same(&((struct probed_file *)files->pdata[j])->version, &file->version))
                return true;
    }
    return false;
}

/* Tells of each file that is not yet in `told`, and in which the probe has new places. One lookup
 * may find several new files, whichever of them it was made for. */
static void tell_of_files(struct probes *probes, const struct probe *probe, bool is_for_process,
                          GHashTable *told)
{
    for (guint i = 0; i < probe->places->len; i++) {
        const struct place *place = probe_place(probe, i);
        char *origin = place->file->origin;
        if (!place->is_essential || !g_hash_table_add(told, origin))
            continue;
        if (g_hash_table_remove(probes->written, origin) || was_displaced(probes, place->file))
            pav_log(probes->self, PAV_LOG_NOTE, "the probes are back in %s", origin);
        else if (!is_for_process)
            pav_log(probes->self, PAV_LOG_WARNING,
                    "%s is new, and has probes from now on; any calls in it until now were missed",
                    origin);
    }
}

/* A new list of new probes, in the order for arming. Adds a GError or NULL for each request. */
static GPtrArray *find_all(const struct probes *probes, struct resolver *resolver,
                           GPtrArray *errors)
{
    GPtrArray *fresh = g_ptr_array_new();
    for (guint i = 0; i < probes->requests->len; i++) {
        const struct request *request = probes->requests->pdata[i];
        GError *error = NULL;
        g_autoptr(GPtrArray) found =
            request->is_raw ? NULL : resolver_find(resolver, request->name, &error);
        if (found)
            probes_add_without_overlap(fresh, found->pdata[0]);
        g_ptr_array_add(errors, error);
    }
    probes_sort_for_arming(fresh);
    return fresh;
}

/* Where the target is several programs, most of them lack any one function. */
static bool is_expected_absence(const struct probes *probes, const GError *error, int32_t pid)
{
    const struct pav_run *run = probes->self->run;
    bool is_several = run->cgroup || (run->processes && run->processes[0] && run->processes[1]);
    return pid && is_several && error->code == G_FILE_ERROR_NOENT &&
           (run->cgroup || !(run->flags & PAV_RUN_FOLLOW));
}

/* Finds each function again. Returns whether any probe was added. `is_stale` is claim's. */
static bool resolve(struct probes *probes, const GPtrArray *files, int32_t pid, bool *is_stale)
{
    g_autoptr(Resolver) resolver = resolver_new(probes->self, files, pid);
    releases_set_program(probes->releases, resolver_files(resolver));
    g_autoptr(GPtrArray) errors = g_ptr_array_new_with_free_func(error_free);
    g_autoptr(GPtrArray) fresh = find_all(probes, resolver, errors);
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    for (guint i = 0; i < fresh->len; i++)
        if (install_late(probes, fresh->pdata[i], is_stale))
            g_ptr_array_add(added, fresh->pdata[i]);
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < added->len; i++)
        tell_of_files(probes, added->pdata[i], pid != 0, told);
    for (guint i = 0; i < errors->len && !(is_stale && *is_stale); i++) {
        const struct request *request = probes->requests->pdata[i];
        if (errors->pdata[i] && !request_is_misreading(request, probes->requests) &&
            !is_expected_absence(probes, errors->pdata[i], pid))
            warn_unwatched(probes, request->name, errors->pdata[i]);
    }
    return added->len > 0;
}

/* ---- Processes ------------------------------------------------------------------------------- */

void probes_add_process(struct probes *probes, int32_t pid)
{
    if (!probes->is_running || !processes_add(probes->processes, pid))
        return;
    /* After a deploy during the lookup, only a second one leads to the file that it still runs. */
    bool is_stale = false;
    bool is_new = resolve(probes, NULL, pid, &is_stale);
    if (is_stale)
        is_new |= resolve(probes, NULL, pid, NULL);
    if (is_new)
        pav_log(probes->self, PAV_LOG_NOTE,
                "process %d runs a new program, whose calls are seen from now on", pid);
    installation_tidy(probes->installation);
}

void probes_note_mapping(struct probes *probes, int32_t pid, const struct pav_mapping *mapping)
{
    if (probes->is_running && mapping->inode &&
        !installation_has_inode(probes->installation, mapping->inode))
        releases_note_mapping(probes->releases, pid, mapping);
}

/* ---- Files ----------------------------------------------------------------------------------- */

static bool has_origin(const struct probe *probe, const char *origin)
{
    for (guint i = 0; probe && i < probe->places->len; i++)
        if (g_str_equal(probe_place(probe, i)->file->origin, origin))
            return true;
    return false;
}

/* A probe comes out as a whole, also of the files that nobody writes. */
static void warn_of_other_files(struct probes *probes, const struct displaced *displaced)
{
    g_autoptr(GString) others = g_string_new(NULL);
    for (guint i = 0; i < displaced->files->len; i++) {
        const char *origin = ((struct probed_file *)displaced->files->pdata[i])->origin;
        if (!g_hash_table_contains(probes->written, origin))
            g_string_append_printf(others, "%s%s", others->len ? ", " : "", origin);
    }
    if (others->len)
        pav_log(probes->self, PAV_LOG_WARNING, "until then, %s is not watched in %s either",
                displaced->name, others->str);
}

/* Returns whether there were any. */
static bool take_written(struct probes *probes)
{
    guint n_waiting = probes->displaced->len;
    g_autoptr(GPtrArray) written =
        installation_take_written(probes->installation, probes->displaced);
    for (guint i = 0; i < written->len; i++) {
        struct probed_file *file = written->pdata[i];
        pav_log(probes->self, PAV_LOG_WARNING,
                "%s was opened for writing, so its probes were taken out; its calls are missed "
                "until they are back",
                file->origin);
        g_hash_table_add(probes->written, g_strdup(file->origin));
        releases_invalidate(probes->releases, file);
        processes_forget_programs(probes->processes);
        for (guint j = 0; j < probes->requests->len; j++) {
            struct request *request = probes->requests->pdata[j];
            request->has_gap |= has_origin(request->latest, file->origin);
        }
    }
    for (guint i = n_waiting; i < probes->displaced->len; i++)
        warn_of_other_files(probes, probes->displaced->pdata[i]);
    return written->len > 0;
}

static void warn_of_raw_probes(struct probes *probes, const struct probed_file *file)
{
    for (guint i = 0; i < probes->requests->len; i++) {
        const struct request *request = probes->requests->pdata[i];
        if (request->is_raw && (request->has_gap || has_origin(request->latest, file->origin)))
            probes_warn(probes,
                        "%s has changed, and a detector's own probes hold only for what it was; "
                        "start pavcore again to watch the new release",
                        file->origin);
    }
}

static void adopt(struct probes *probes, struct probed_file *file)
{
    warn_of_raw_probes(probes, file);
    g_autoptr(GPtrArray) files = releases_adopt(probes->releases, file);
    resolve(probes, files, 0, NULL);
}

/* A file of a displaced probe that has no other in its place, though `*user` runs it; or NULL. */
static const struct probed_file *find_unwatched(const struct probes *probes,
                                                const struct displaced *displaced, int32_t *user)
{
    for (guint i = 0; i < displaced->files->len; i++) {
        const struct probed_file *file = displaced->files->pdata[i];
        if (!installation_covers(probes->installation, displaced->name, file) &&
            file_is_running(file->version.inode, user))
            return file;
    }
    return NULL;
}

/* The other names are looked up too, as a glob leaves their functions to them. */
static void resolve_old(struct probes *probes, const struct displaced *displaced)
{
    g_autoptr(GPtrArray) files = releases_recall(probes->releases, displaced->files);
    g_autoptr(Resolver) resolver = resolver_new(probes->self, files, 0);
    g_autoptr(GPtrArray) errors = g_ptr_array_new_with_free_func(error_free);
    g_autoptr(GPtrArray) fresh = find_all(probes, resolver, errors);
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < fresh->len; i++) {
        struct probe *probe = fresh->pdata[i];
        if (!g_str_equal(probe->tracepoint->name, displaced->name)) {
            probe_free(probe);
            continue;
        }
        request_of(probes, probe)->has_gap = true;
        if (install_late(probes, probe, NULL))
            tell_of_files(probes, probe, true, told);
    }
}

/* Puts a probe back into an old release that still runs. False while a writer is at work. */
static bool restore(struct probes *probes, const struct displaced *displaced)
{
    for (guint i = 0; i < displaced->files->len; i++) {
        struct probed_file *file = displaced->files->pdata[i];
        if (!installation_reserve(probes->installation, file))
            return false;
        file->version = file_version_of(file->pin);
    }
    int32_t user = 0;
    const struct probed_file *old = find_unwatched(probes, displaced, &user);
    if (!old)
        return true;
    resolve_old(probes, displaced);
    const struct probed_file *lost = find_unwatched(probes, displaced, &user);
    if (lost)
        pav_log(probes->self, PAV_LOG_WARNING,
                "%s is no longer watched in the %s that process %d runs", displaced->name,
                lost->origin, user);
    else
        pav_log(probes->self, PAV_LOG_NOTE, "%s is watched again in the %s that still runs",
                displaced->name, old->origin);
    return true;
}

/* In the order in which they were armed, which is the reverse of the list's. */
static void restore_displaced(struct probes *probes)
{
    for (guint i = probes->displaced->len; i-- > 0;)
        if (restore(probes, probes->displaced->pdata[i]))
            g_ptr_array_remove_index(probes->displaced, i);
}

static void evict(struct probes *probes)
{
    g_autoptr(GPtrArray) files = installation_evict(probes->installation);
    for (guint i = 0; i < files->len; i++) {
        releases_forget(probes->releases, files->pdata[i]);
        processes_forget_programs(probes->processes);
    }
}

void probes_update(struct probes *probes)
{
    int64_t now = pav_now();
    if (!probes->is_running || now < probes->next_update)
        return;
    probes->next_update = now + UPDATE_INTERVAL;
    int32_t pid = processes_poll(probes->processes);
    if (pid)
        probes_add_process(probes, pid);
    if (take_written(probes))
        installation_tidy(probes->installation);
    g_autoptr(GPtrArray) fresh = releases_poll(probes->releases);
    for (guint i = 0; i < fresh->len; i++)
        if (installation_reserve(probes->installation, fresh->pdata[i]))
            adopt(probes, fresh->pdata[i]);
    bool restores = probes->displaced->len > 0;
    restore_displaced(probes);
    bool evicts = now >= probes->next_eviction;
    if (evicts) {
        probes->next_eviction = now + EVICTION_INTERVAL;
        evict(probes);
    }
    if (evicts || restores || fresh->len > 0)
        installation_tidy(probes->installation);
}

/* ---- Start and end --------------------------------------------------------------------------- */

/* Names that were only listed, or that nothing uses, are not looked up again. */
static void drop_unwanted(struct probes *probes)
{
    for (guint i = probes->requests->len; i-- > 0;) {
        const struct request *request = probes->requests->pdata[i];
        if (request->event && !request_is_wanted(request)) {
            g_hash_table_remove(probes->by_name, request->name);
            g_ptr_array_remove_index(probes->requests, i);
        }
    }
}

int32_t probes_start(struct probes *probes, struct probe_hooks hooks)
{
    struct pav_instance *self = probes->self;
    g_autoptr(Resolver) resolver = g_steal_pointer(&probes->resolver);
    drop_unwanted(probes);
    if (probes->requests->len == 0)
        return PAV_OK;
    g_autoptr(GError) error = NULL;
    probes->installation = installation_new(self, probes->tracefs, hooks, &error);
    if (!probes->installation)
        return pav_fail(self, "%s", error->message);
    if (resolver) {
        GPtrArray *files = resolver_files(resolver);
        if (self->run->target == PAV_TARGET_COMMAND && files->len > 0)
            processes_add_command(probes->processes, self->run->pid, files->pdata[0]);
        releases_set_program(probes->releases, files);
    }
    if (self->run->target == PAV_TARGET_PROCESS && self->run->pid)
        processes_add(probes->processes, self->run->pid);
    probes->is_running = install_planned(probes) == PAV_OK;
    return probes->is_running ? PAV_OK : PAV_ERROR;
}

void probes_stop(struct probes *probes)
{
    if (probes->is_running) {
        take_written(probes);
        g_autoptr(GPtrArray) fresh = releases_poll(probes->releases);
        for (guint i = 0; i < fresh->len; i++) {
            const char *origin = ((struct probed_file *)fresh->pdata[i])->origin;
            if (!g_hash_table_contains(probes->written, origin))
                pav_log(probes->self, PAV_LOG_WARNING, "%s is new, and any calls in it were missed",
                        origin);
        }
    }
    probes->is_running = false;
    if (probes->installation)
        installation_stop(probes->installation);
}
