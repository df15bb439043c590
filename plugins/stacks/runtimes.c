#include "stacks/runtimes.h"

#include <errno.h>
#include <fnmatch.h>

#include "common/symbols/process.h"
#include "stacks/exports.h"
#include "stacks/module.h"
#include "stacks/providers.h"

/* A provider that says PAV_LATER is asked again after a quarter of the time since it first did. */
enum { RETRY_FRACTION = 4, LONGEST_RETRY = G_USEC_PER_SEC };

struct attachment {
    struct runtime runtime; /* First, as is its `process`. */
    char *path;
    _Atomic bool has_ended;
    /* During `attach`. */
    const struct space *space;
    const struct exports *exports;
};

struct runtimes {
    gatomicrefcount references;
    int32_t pid;
    bool has_ended;
    struct attachment *attached[MAX_RUNTIMES];
    size_t count;

    uint32_t settled;       /* A bit for each provider that has said yes or no. */
    uint64_t space_version; /* As of the last search, */
    size_t n_providers;     /* as is this. */
    int64_t pending_since;  /* Monotonic times. This one is 0 unless a provider is pending. */
    int64_t next_try;
};

struct runtimes *runtimes_new(int32_t pid)
{
    struct runtimes *runtimes = g_new0(struct runtimes, 1);
    g_atomic_ref_count_init(&runtimes->references);
    runtimes->pid = pid;
    return runtimes;
}

struct runtimes *runtimes_ref(struct runtimes *runtimes)
{
    if (runtimes)
        g_atomic_ref_count_inc(&runtimes->references);
    return runtimes;
}

static void attachment_free(struct attachment *attachment)
{
    g_mutex_clear(&attachment->runtime.lock);
    g_free(attachment->path);
    g_free(attachment);
}

void runtimes_unref(struct runtimes *runtimes)
{
    if (!runtimes || !g_atomic_ref_count_dec(&runtimes->references))
        return;
    for (size_t i = 0; i < runtimes->count; i++) {
        const struct runtime *runtime = runtimes_get(runtimes, i);
        if (runtime->provider->detach)
            runtime->provider->detach(runtime->state);
        attachment_free(runtimes->attached[i]);
    }
    g_free(runtimes);
}

struct runtime *runtimes_get(struct runtimes *runtimes, size_t index)
{
    return &runtimes->attached[index]->runtime;
}

/* ---- What a provider may ask of the process -------------------------------------------------- */

static int32_t read_memory(const struct pav_process *process, uint64_t address, void *buffer,
                           uint64_t size)
{
    const struct attachment *attachment = (const struct attachment *)process;
    return attachment->has_ended ? -ESRCH
                                 : process_read_memory(process->pid, address, buffer, size);
}

static uint64_t find_symbol(const struct pav_process *process, const char *module, const char *name)
{
    const struct attachment *attachment = (const struct attachment *)process;
    if (!module || !attachment->space)
        return exports_find(attachment->exports, name);
    size_t n_regions;
    const struct region *regions = space_regions(attachment->space, &n_regions);
    uint64_t address = 0;
    for (size_t i = 0; i < n_regions && !address; i++) {
        if (fnmatch(module, regions[i].module->name, 0) != 0)
            continue;
        struct exports *exports = exports_open(&regions[i], process->pid);
        address = exports_find(exports, name);
        exports_close(exports);
    }
    return address;
}

/* ---- Attaching ------------------------------------------------------------------------------- */

/* A bit for each provider whose marker the region's file exports. */
static uint32_t providers_of(const struct region *region, int32_t pid, size_t n_providers)
{
    struct module *module = region->module;
    if (module->n_providers_tried == n_providers)
        return module->providers;
    struct exports *exports = exports_open(region, pid);
    for (size_t i = module->n_providers_tried; i < n_providers; i++) {
        const struct pav_runtime *provider = providers_get(i);
        if (provider && exports_find(exports, provider->marker))
            module->providers |= UINT32_C(1) << i;
    }
    module->n_providers_tried = n_providers;
    exports_close(exports);
    return module->providers;
}

static int32_t attach(struct runtimes *runtimes, const struct pav_runtime *provider,
                      const struct space *space, const struct region *region)
{
    bool is_possible = provider && runtimes->count < MAX_RUNTIMES;
    struct exports *exports = is_possible ? exports_open(region, runtimes->pid) : NULL;
    if (!exports)
        return PAV_NO;
    struct attachment *attachment = g_new0(struct attachment, 1);
    struct runtime *runtime = &attachment->runtime;
    g_mutex_init(&runtime->lock);
    attachment->path = g_strdup(region->module->path);
    attachment->has_ended = runtimes->has_ended;
    runtime->provider = provider;
    runtime->module = region->module;
    runtime->process =
        (struct pav_process){sizeof runtime->process, runtimes->pid, attachment->path,
                             exports_bias(exports),   read_memory,   find_symbol};

    attachment->space = space;
    attachment->exports = exports;
    int32_t status = provider->attach(&runtime->process, &runtime->state);
    attachment->space = NULL;
    attachment->exports = NULL;
    exports_close(exports);
    if (status == PAV_OK)
        runtimes->attached[runtimes->count++] = attachment;
    else
        attachment_free(attachment);
    return status;
}

static void announce(const struct runtime *runtime, struct runtime_watcher watcher)
{
    if (!watcher.visit || !runtime->provider->capture_settings)
        return;
    uint64_t size = 0;
    const void *settings = runtime->provider->capture_settings(runtime->state, &size);
    if (settings)
        watcher.visit(watcher.context, runtime->process.pid, runtime->provider->name, settings,
                      size);
}

/* V8 maps a piece of its own binary a second time, elsewhere. That tells nothing of the bias. */
static bool is_start_of_code(const struct region *region, const struct region *all, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (all[i].module == region->module && all[i].offset < region->offset)
            return false;
    return true;
}

/* Returns whether any provider is to be asked again. */
static bool search(struct runtimes *runtimes, const struct space *space,
                   struct runtime_watcher watcher)
{
    size_t n_regions;
    const struct region *regions = space_regions(space, &n_regions);
    uint32_t pending = 0;
    for (const struct region *region = regions; region < regions + n_regions; region++) {
        uint32_t marked = providers_of(region, runtimes->pid, runtimes->n_providers);
        marked &= ~(runtimes->settled | pending);
        for (; marked && is_start_of_code(region, regions, n_regions); marked &= marked - 1) {
            int index = __builtin_ctz(marked);
            int32_t status = attach(runtimes, providers_get(index), space, region);
            *(status == PAV_LATER ? &pending : &runtimes->settled) |= UINT32_C(1) << index;
            if (status == PAV_OK && !runtimes->has_ended)
                announce(runtimes_get(runtimes, runtimes->count - 1), watcher);
        }
    }
    return pending;
}

void runtimes_update(struct runtimes *runtimes, const struct space *space,
                     struct runtime_watcher watcher)
{
    size_t n_providers = providers_count();
    if (runtimes->space_version == space_version(space) && runtimes->n_providers == n_providers &&
        (!runtimes->pending_since || g_get_monotonic_time() < runtimes->next_try))
        return;
    runtimes->space_version = space_version(space);
    runtimes->n_providers = n_providers;
    if (!search(runtimes, space, watcher) || runtimes->has_ended) {
        runtimes->pending_since = 0;
        return;
    }
    int64_t now = g_get_monotonic_time();
    if (!runtimes->pending_since)
        runtimes->pending_since = now;
    runtimes->next_try = now + MIN((now - runtimes->pending_since) / RETRY_FRACTION, LONGEST_RETRY);
}

bool runtimes_are_pending(const struct runtimes *runtimes)
{
    return runtimes->pending_since;
}

void runtimes_stop(struct runtimes *runtimes)
{
    for (size_t i = 0; i < runtimes->count; i++) {
        struct runtime *runtime = runtimes_get(runtimes, i);
        if (!PAV_HAS(runtime->provider, stop) || !runtime->provider->stop)
            continue;
        g_mutex_lock(&runtime->lock);
        runtime->provider->stop(runtime->state);
        g_mutex_unlock(&runtime->lock);
    }
}

void runtimes_end(struct runtimes *runtimes, struct runtime_watcher watcher)
{
    for (size_t i = 0; i < runtimes->count && !runtimes->has_ended; i++) {
        const struct pav_runtime *provider = runtimes_get(runtimes, i)->provider;
        runtimes->attached[i]->has_ended = true;
        if (watcher.visit && provider->capture_settings)
            watcher.visit(watcher.context, runtimes->pid, provider->name, NULL, 0);
    }
    runtimes->has_ended = true;
}

size_t runtimes_capture(struct runtimes *runtimes, const struct pav_capture *capture,
                        uint8_t *buffer, struct runtime_data data[MAX_RUNTIMES])
{
    for (size_t i = 0; i < runtimes->count; i++, buffer += PAV_MAX_RUNTIME_DATA) {
        struct runtime *runtime = runtimes_get(runtimes, i);
        data[i] = (struct runtime_data){capture->runtime_data, capture->runtime_data_size};
        if (!runtime->provider->capture)
            continue;
        g_mutex_lock(&runtime->lock);
        uint64_t size = runtime->provider->capture(runtime->state, capture, buffer);
        g_mutex_unlock(&runtime->lock);
        data[i] = (struct runtime_data){buffer, MIN(size, PAV_MAX_RUNTIME_DATA)};
    }
    return runtimes->count;
}
