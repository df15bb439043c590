/* Loads one plugin, and checks what it says of itself. */
#include "base/message.h"
#include "base/sized.h"
#include "config/options.h"
#include "load/crash.h"
#include "load/loader.h"
#include "load/ownership.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *check_options(struct pool *pool, const struct plugin *plugin)
{
    static const char *const reserved[] = {PAV_RESERVED_KEYS, NULL};
    bool takes_files = false;
    FOR_EACH (const struct pav_option, option, plugin->options) {
        if (!option->name || !option_type_name(option->type))
            return pool_format(pool, "its option number %u lacks a name or a known type",
                               option_index + 1);
        if (g_strv_contains(reserved, option->name))
            return pool_format(pool, "its option \"%s\" has a name that the core reserves",
                               option->name);
        takes_files |= option->type == PAV_OPTION_FILES;
    }
    FOR_EACH (const struct pav_alias, alias, plugin->aliases)
        if (!alias->name)
            return "one of its aliases has no name";
    return plugin->api.recognise && !takes_files
               ? "it has `recognise`, but no PAV_OPTION_FILES option"
               : NULL;
}

static const char *check_description(struct pool *pool, const struct plugin *plugin)
{
    const struct pav_plugin *api = &plugin->api;
    if (api->abi_version != PAV_ABI_VERSION)
        return pool_format(pool,
                           "it was built for ABI version %u, and this pavcore has version %d; "
                           "rebuild it against this pavcore's SDK",
                           api->abi_version, PAV_ABI_VERSION);
    if (!api->name || !*api->name || api->name[strspn(api->name, G_CSET_a_2_z G_CSET_DIGITS "-_")])
        return "its name has to consist of lower-case letters, digits, - and _";
    if (api->kind < PAV_SOURCE || api->kind > PAV_ACTION)
        return "its kind is not PAV_SOURCE, PAV_DETECTOR or PAV_ACTION";
    if (api->kind == PAV_SOURCE && !api->run)
        return "it is a source, but lacks the callback `run`";
    if (api->kind == PAV_DETECTOR && !api->consume)
        return "it is a detector, but lacks the callback `consume`";
    if (api->kind == PAV_ACTION && !api->finding && !api->row)
        return "it is an action, but has neither of the callbacks `finding` and `row`";
    return NULL;
}

static const char *load(struct pool *pool, struct plugin *plugin)
{
    g_autofree char *path = realpath(plugin->path, NULL);
    if (!path)
        return plugin->package ? pool_format(pool,
                                             "it is not installed; install the package %s, or "
                                             "build pavcore with the libraries that it needs",
                                             plugin->package)
                               : "there is no such file";
    const char *unsafe = ownership_problem(pool, path);
    if (!unsafe && strcmp(path, plugin->path) != 0)
        unsafe = ownership_problem(pool, plugin->path);
    if (unsafe)
        return unsafe;

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return pool_format(pool, "%s; install the library that it needs, or rebuild it", dlerror());
    const struct pav_plugin *(*entry)(void) = dlsym(library, "pav_plugin_entry");
    if (!entry)
        return "it does not export the symbol pav_plugin_entry; define that, as <pavcore/plugin.h> "
               "declares it";
    const struct pav_plugin *description = entry();
    if (!description || description->size < offsetof(struct pav_plugin, create))
        return "pav_plugin_entry has to return a struct pav_plugin whose `size` is set";

    struct pav_plugin known = plugin->api;
    sized_copy(&plugin->api, sizeof plugin->api, description);
    const char *problem = check_description(pool, plugin);
    if (problem) {
        plugin->api = known;
        return problem;
    }
    plugin->name = plugin->api.name;
    plugin->options = sized_list(pool, plugin->api.options, sizeof(struct pav_option));
    plugin->aliases = sized_list(pool, plugin->api.aliases, sizeof(struct pav_alias));
    return check_options(pool, plugin);
}

void plugin_load(struct pool *pool, struct plugin *plugin)
{
    const struct plugin *outer = crash_blame(plugin);
    plugin->tried = true;
    plugin->problem = load(pool, plugin);
    crash_blame(outer);
}

/* Forks, so that a third party's code can be tried where a fault in it ends no run. */
static pid_t begin_trial(void)
{
    enum { PATIENCE_SECONDS = 10 };
    pid_t pid = fork();
    if (pid == 0) {
        crash_quietly();
        alarm(PATIENCE_SECONDS);
    }
    return pid;
}

/* In the child it does not return. Returns the plugin's problem, or NULL. */
static const char *end_trial(struct pool *pool, pid_t pid, const char *activity)
{
    if (pid == 0)
        raise(SIGKILL); /* Unlike an exit, a plugin is unlikely to do this itself. */
    int status = SIGKILL;
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    const char *fault = "ended the process";
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        return NULL;
    if (WIFSIGNALED(status))
        fault = WTERMSIG(status) == SIGALRM
                    ? "hung"
                    : pool_format(pool, "crashed with SIG%s", sigabbrev_np(WTERMSIG(status)));
    return pool_format(pool, "it %s as it %s; report that to its authors", fault, activity);
}

void plugin_load_with_care(struct pool *pool, struct plugin *plugin)
{
    pid_t pid = begin_trial();
    if (pid == 0)
        load(pool, plugin);
    plugin->tried = true;
    plugin->problem = end_trial(pool, pid, "loaded");
    if (!plugin->problem)
        plugin_load(pool, plugin);
}

uint32_t plugin_recognise(struct pool *pool, struct plugin *plugin, const struct pav_file *file)
{
    if (!plugin->package) {
        pid_t pid = begin_trial();
        if (pid == 0)
            plugin->api.recognise(file);
        plugin->problem = end_trial(pool, pid, pool_format(pool, "looked at %s", file->name));
    }
    if (plugin->problem) {
        say(PAV_LOG_WARNING, "ignoring %s: %s", plugin->path, plugin->problem);
        return 0;
    }
    const struct plugin *outer = crash_blame(plugin);
    uint32_t score = plugin->api.recognise(file);
    crash_blame(outer);
    return score;
}

GPtrArray *option_names(struct pool *pool, const struct plugin *plugin)
{
    GPtrArray *names = pool_list(pool);
    FOR_EACH (const struct pav_option, option, plugin->options)
        g_ptr_array_add(names, (void *)option->name);
    return names;
}
