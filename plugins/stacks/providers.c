#include "stacks/providers.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bundled-runtimes.h"

static GMutex lock;
static struct pav_runtime providers[MAX_PROVIDERS];
static _Atomic bool is_replaced[MAX_PROVIDERS];
static _Atomic size_t n_providers;

static bool add(const struct pav_runtime *runtime)
{
    if (!runtime || !PAV_HAS(runtime, attach) || runtime->abi_version != PAV_ABI_VERSION ||
        !runtime->name || !runtime->marker || !runtime->attach)
        return false;
    struct pav_runtime copy = {0};
    memcpy(&copy, runtime, MIN(runtime->size, sizeof copy));

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    for (size_t i = 0; i < n_providers; i++)
        if (!is_replaced[i] && memcmp(&providers[i], &copy, sizeof copy) == 0)
            return true;
    if (n_providers == MAX_PROVIDERS)
        return false;
    for (size_t i = 0; i < n_providers; i++)
        if (g_str_equal(providers[i].name, copy.name))
            is_replaced[i] = true;
    providers[n_providers] = copy;
    n_providers++;
    return true;
}

/* Whoever can write to a provider can run code as pavcore. */
static bool is_owned_like(const char *path, const struct stat *library)
{
    struct stat status;
    return stat(path, &status) == 0 && (status.st_uid == 0 || status.st_uid == library->st_uid) &&
           !(status.st_mode & (S_IWGRP | S_IWOTH) & ~library->st_mode);
}

/* Returns NULL, or why it could not. */
static const char *load(const char *path)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct pav_runtime *(*entry)(void) = module ? dlsym(module, "pav_runtime_entry") : NULL;
    if (!entry)
        return dlerror();
    return add(entry()) ? NULL : "it is incomplete, or for another ABI, or one too many";
}

static void load_installed(void)
{
    Dl_info self;
    struct stat library;
    if (!dladdr(providers, &self) || stat(self.dli_fname, &library) != 0)
        return;
    g_autofree char *beside = g_path_get_dirname(self.dli_fname);
    g_autofree char *folder = g_build_filename(beside, "pavcore", "runtimes", NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_suffix(name, ".so"))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        const char *problem = is_owned_like(folder, &library) && is_owned_like(path, &library)
                                  ? load(path)
                                  : "other users can write to it, or to its folder";
        if (problem)
            fprintf(stderr, "pavcore: warning: the provider of frames %s is not used: %s\n", path,
                    problem);
    }
}

size_t providers_count(void)
{
    static gsize is_loaded;
    if (g_once_init_enter(&is_loaded)) {
        static const struct pav_runtime *const bundled[] = {BUNDLED_RUNTIMES NULL};
        for (size_t i = 0; bundled[i]; i++)
            add(bundled[i]);
        load_installed();
        g_once_init_leave(&is_loaded, true);
    }
    return n_providers;
}

const struct pav_runtime *providers_get(size_t index)
{
    return is_replaced[index] ? NULL : &providers[index];
}

int32_t pav_runtime_register(const struct pav_runtime *runtime)
{
    providers_count();
    return add(runtime) ? PAV_OK : PAV_ERROR;
}
