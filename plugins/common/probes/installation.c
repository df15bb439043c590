#include "common/probes/installation.h"

#include <errno.h>
#include <inttypes.h>

#include "common/probes/define.h"
#include "common/probes/guard.h"

/* Beyond this many releases that are still on disk, the oldest loses its probes once it is idle. */
#define MAX_RELEASES 16
/* The kernel reuses an event's id, which has to wait until the old records have been read. */
#define UNDEFINE_DELAY (2 * PAV_SECOND)

struct installed {
    struct probe *probe;
    bool is_armed; /* Under the guard's lock. */
    int64_t retired_at;
    int32_t user; /* For file_is_running. */
};

struct installation {
    struct pav_instance *self;
    const char *tracefs;
    struct probe_hooks hooks;
    struct guard *guard;
    GPtrArray *current; /* Of struct installed, oldest first. It changes under the guard's lock. */
    GQueue retired;
    GPtrArray *written;
    bool told_of_refusal;
};

static struct place *place_in(const struct probe *probe, const struct guarded_file *file)
{
    for (guint i = 0; i < probe->places->len; i++)
        if (probe_place(probe, i)->guarded == file)
            return probe_place(probe, i);
    return NULL;
}

static void disarm(struct installation *installation, struct installed *installed)
{
    if (installed->is_armed)
        installation->hooks.disarm(installation->hooks.context, installed->probe);
    installed->is_armed = false;
}

static void make_way_for_writer(void *context, struct guarded_file *file)
{
    struct installation *installation = context;
    const struct place *any = NULL;
    for (guint i = 0; i < installation->current->len; i++) {
        struct installed *installed = installation->current->pdata[i];
        const struct place *place = place_in(installed->probe, file);
        if (place)
            disarm(installation, installed);
        any = place ? place : any;
    }
    if (any)
        g_ptr_array_add(installation->written, probed_file_ref(any->file));
}

struct installation *installation_new(struct pav_instance *self, const char *tracefs,
                                      struct probe_hooks hooks, GError **error)
{
    struct installation *installation = g_new(struct installation, 1);
    *installation = (struct installation){self, tracefs, hooks, .current = g_ptr_array_new(),
                                          .written = probed_files_new()};
    installation->guard = guard_new(make_way_for_writer, installation, error);
    if (!installation->guard)
        g_clear_pointer(&installation, installation_free);
    return installation;
}

/* Call it under the guard's lock. */
static void retire(struct installation *installation, guint index)
{
    struct installed *installed = g_ptr_array_remove_index(installation->current, index);
    disarm(installation, installed);
    installed->retired_at = pav_now();
    g_queue_push_tail(&installation->retired, installed);
}

static void undefine_retired(struct installation *installation, int64_t until)
{
    for (struct installed *oldest;
         (oldest = g_queue_peek_head(&installation->retired)) && oldest->retired_at <= until;) {
        probe_undefine(oldest->probe, installation->tracefs);
        g_array_set_size(oldest->probe->places, 0);
        g_free(g_queue_pop_head(&installation->retired));
    }
}

void installation_stop(struct installation *installation)
{
    if (!installation->guard)
        return;
    guard_lock(installation->guard);
    while (installation->current->len > 0)
        retire(installation, installation->current->len - 1);
    guard_unlock(installation->guard);
    g_clear_pointer(&installation->guard, guard_free);
}

void installation_free(struct installation *installation)
{
    if (!installation)
        return;
    undefine_retired(installation, INT64_MAX);
    g_ptr_array_unref(installation->current);
    g_ptr_array_unref(installation->written);
    g_free(installation);
}

/* ---- Adding ---------------------------------------------------------------------------------- */

bool installation_reserve(struct installation *installation, const struct probed_file *file)
{
    g_autoptr(GError) error = NULL;
    return guard_add(installation->guard, file->path, &error) || error->code != G_FILE_ERROR_AGAIN;
}

static struct guarded_file *guard_file(struct installation *installation,
                                       const struct probed_file *file, GError **error)
{
    struct guarded_file *guarded = guard_add(installation->guard, file->path, error);
    if (!guarded)
        return NULL;
    if (!file_is_same(&guarded->version, &file->version) ||
        !file_is_unchanged(&guarded->version, &file->version) ||
        file_version_of(guarded->fd).changed != file->version.changed) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_AGAIN, "%s changed while it was being read",
                    file->origin);
        return NULL;
    }
    if (guarded->refusal && !installation->told_of_refusal)
        pav_log(installation->self, PAV_LOG_WARNING,
                "no lease on %s (%s), so its probes come out only just after it is overwritten; "
                "replace it by renaming a new file over it%s",
                file->origin, g_strerror(guarded->refusal),
                guarded->refusal == EACCES ? ", or give pavcore CAP_LEASE" : "");
    installation->told_of_refusal |= guarded->refusal != 0;
    return guarded;
}

static char *key_of(const struct place *place)
{
    return g_strdup_printf("%p %" PRIx64 " %d %" PRIx32, (void *)place->guarded, place->offset,
                           place->role, place->function);
}

static GHashTable *places_called(const struct installation *installation, const char *name)
{
    GHashTable *keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < installation->current->len; i++) {
        const struct probe *probe = ((struct installed *)installation->current->pdata[i])->probe;
        for (guint j = 0; j < probe->places->len && g_str_equal(probe->tracepoint->name, name); j++)
            if (probe_place(probe, j)->guarded)
                g_hash_table_add(keys, key_of(probe_place(probe, j)));
    }
    return keys;
}

/* Only the first hit closes a call, so such a place may be there twice. It is, since the probe of
 * an old release takes its exits in a library with it when it goes. */
static int leave_out_known(const struct installation *installation, struct probe *probe)
{
    g_autoptr(GHashTable) known = places_called(installation, probe->tracepoint->name);
    int n_new = 0;
    bool has_new_start = false;
    for (guint i = 0; i < probe->places->len; i++) {
        struct place *place = probe_place(probe, i);
        g_autofree char *key = key_of(place);
        place->is_essential = !place->is_unsafe && !g_hash_table_contains(known, key);
        n_new += place->is_essential;
        has_new_start |= place->is_essential && place->role != PLACE_CLOSES;
        if (place->is_unsafe || (!place->is_essential && place->role != PLACE_CLOSES))
            place->guarded = NULL;
    }
    for (guint i = 0; i < probe->places->len && has_new_start; i++)
        probe_place(probe, i)->is_essential &= probe_place(probe, i)->role != PLACE_CLOSES;
    return n_new;
}

int installation_claim(struct installation *installation, struct probe *probe,
                       struct probed_file **stale, GError **error)
{
    g_autoptr(GHashTable) guarded = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < probe->places->len; i++) {
        struct place *place = probe_place(probe, i);
        place->guarded = g_hash_table_lookup(guarded, place->file);
        if (!place->guarded && !(place->guarded = guard_file(installation, place->file, error))) {
            *stale = place->file;
            return -1;
        }
        g_hash_table_insert(guarded, place->file, place->guarded);
    }
    return leave_out_known(installation, probe);
}

/* A writer that has come since the claim is dealt with as if it had come just after this. */
static bool arm(struct installation *installation, struct installed *installed, GError **error)
{
    for (guint i = 0; i < installed->probe->places->len; i++) {
        const struct place *place = probe_place(installed->probe, i);
        if (place->guarded && place->guarded->is_written) {
            g_ptr_array_add(installation->written, probed_file_ref(place->file));
            return true;
        }
    }
    /* Even a hook that fails may have got somewhere. */
    installed->is_armed = true;
    return installation->hooks.arm(installation->hooks.context, installed->probe, error);
}

bool installation_add(struct installation *installation, struct probe *probe, GError **error)
{
    struct installed *installed = g_new0(struct installed, 1);
    installed->probe = probe;
    const struct probe_hooks *hooks = &installation->hooks;
    probe->is_bare = hooks->fetches_values && hooks->fetches_values(hooks->context, probe);
    bool is_defined = probe_define(probe, installation->tracefs, error);
    guard_lock(installation->guard);
    g_ptr_array_add(installation->current, installed);
    bool is_added = is_defined && arm(installation, installed, error);
    if (!is_added)
        retire(installation, installation->current->len - 1);
    guard_unlock(installation->guard);
    return is_added;
}

bool installation_has_inode(const struct installation *installation, uint64_t inode)
{
    const GPtrArray *files = guard_files(installation->guard);
    for (guint i = 0; i < files->len; i++)
        if (((struct guarded_file *)files->pdata[i])->version.inode == inode)
            return true;
    return false;
}

bool installation_covers(const struct installation *installation, const char *name,
                         const struct probed_file *file)
{
    for (guint i = 0; i < installation->current->len; i++) {
        const struct probe *probe = ((struct installed *)installation->current->pdata[i])->probe;
        for (guint j = 0; j < probe->places->len && g_str_equal(probe->tracepoint->name, name);
             j++) {
            const struct guarded_file *guarded = probe_place(probe, j)->guarded;
            if (guarded && file_is_same(&guarded->version, &file->version))
                return true;
        }
    }
    return false;
}

/* ---- Removing -------------------------------------------------------------------------------- */

static struct displaced *displaced_new(const struct installation *installation,
                                       const struct probe *probe)
{
    struct displaced *displaced = g_new(struct displaced, 1);
    *displaced = (struct displaced){probe->tracepoint->name, probed_files_new()};
    const GPtrArray *files = guard_files(installation->guard);
    for (guint i = 0; i < files->len; i++) {
        const struct place *place = place_in(probe, files->pdata[i]);
        struct probed_file *file = place ? probed_file_pin(place->file, place->guarded->fd) : NULL;
        if (file)
            g_ptr_array_add(displaced->files, file);
        else if (place)
            pav_log(installation->self, PAV_LOG_WARNING,
                    "%s may stay unwatched in processes that run an old %s: %s", displaced->name,
                    place->file->origin, g_strerror(errno));
    }
    return displaced;
}

void displaced_free(struct displaced *displaced)
{
    g_ptr_array_unref(displaced->files);
    g_free(displaced);
}

GPtrArray *installation_take_written(struct installation *installation, GPtrArray *displaced)
{
    guard_lock(installation->guard);
    for (guint i = installation->current->len; i-- > 0;) {
        const struct installed *installed = installation->current->pdata[i];
        if (installed->is_armed)
            continue;
        g_ptr_array_add(displaced, displaced_new(installation, installed->probe));
        retire(installation, i);
    }
    GPtrArray *written = installation->written;
    installation->written = probed_files_new();
    guard_unlock(installation->guard);
    return written;
}

static guint count_successors(const struct installation *installation, guint index)
{
    struct installed **all = (struct installed **)installation->current->pdata;
    guint count = 0;
    for (guint i = index + 1; i < installation->current->len; i++)
        count += g_str_equal(all[i]->probe->tracepoint->name, all[index]->probe->tracepoint->name);
    return count;
}

/* Adds its files to `files` if it is. */
static bool is_obsolete(struct installed *installed, bool is_outnumbered, GPtrArray *files)
{
    g_autoptr(GPtrArray) idle = probed_files_new();
    for (guint i = 0; i < installed->probe->places->len; i++) {
        const struct place *place = probe_place(installed->probe, i);
        if (!place->is_essential || g_ptr_array_find(idle, place->file, NULL))
            continue;
        if ((!is_outnumbered && file_version_of(place->guarded->fd).n_links > 0) ||
            file_is_running(place->file->version.inode, &installed->user))
            return false;
        g_ptr_array_add(idle, probed_file_ref(place->file));
    }
    g_ptr_array_extend_and_steal(files, g_steal_pointer(&idle));
    return true;
}

GPtrArray *installation_evict(struct installation *installation)
{
    GPtrArray *files = probed_files_new();
    for (guint i = installation->current->len; i-- > 0;) {
        bool is_outnumbered = count_successors(installation, i) >= MAX_RELEASES;
        if (!is_obsolete(installation->current->pdata[i], is_outnumbered, files))
            continue;
        guard_lock(installation->guard);
        retire(installation, i);
        guard_unlock(installation->guard);
    }
    return files;
}

void installation_tidy(struct installation *installation)
{
    const GPtrArray *files = guard_files(installation->guard);
    for (guint i = files->len; i-- > 0;) {
        bool is_needed = false;
        for (guint j = 0; j < installation->current->len && !is_needed; j++)
            is_needed = place_in(((struct installed *)installation->current->pdata[j])->probe,
                                 files->pdata[i]);
        if (!is_needed)
            guard_remove(installation->guard, files->pdata[i]);
    }
    undefine_retired(installation, pav_now() - UNDEFINE_DELAY);
}
