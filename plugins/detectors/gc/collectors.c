#include "collectors.h"

#include "common/probes/lookup.h"

#include <stdlib.h>

enum { MAX_PROOFS = 3, MAX_PROCESSES = 64 };

/* The first that fits a binary is taken. Functions are named as `func:` takes them. */
static const struct recipe {
    const char *runtime;
    const char *marker;   /* An exported symbol; NULL if the names of the functions say enough. */
    const char *provider; /* If it is not NULL, `begin` and `end` are static probes. */
    const char *begin;
    const char *end; /* NULL for the return of `begin`. */
    const char *proofs[MAX_PROOFS];
    bool may_migrate;
} recipes[] = {
    {"python", "PyGC_Collect", "python", "gc__start", "gc__done"},
    {"python", "PyGC_Collect", .begin = "gc_collect_main"},
    {"python", "PyGC_Collect", .begin = "collect"},       /* Up to 3.9 */
    {"python", "PyGC_Collect", .begin = "_PyGC_Collect"}, /* The incremental collector */
    /* From the request for a safepoint, since threads stop one by one. The Serial collector lacks
     * the first two proofs, and ZGC's pauses the third. */
    {"java",
     "gHotSpotVMStructs",
     NULL,
     "SafepointSynchronize::begin",
     "SafepointSynchronize::end",
     {"IsGCActiveMark::IsGCActiveMark", "IsSTWGCActiveMark::IsSTWGCActiveMark",
      "TraceMemoryManagerStats::TraceMemoryManagerStats"}},
    {"node", "v8dbg_*", NULL, "v8::internal::GCTracer::StartObservablePause",
     "v8::internal::GCTracer::StopObservablePause"},
    {"node", "v8dbg_*", .begin = "v8::internal::Heap::CollectGarbage"},
    {"go",
     NULL,
     NULL,
     "runtime.stopTheWorldWithSema",
     "runtime.startTheWorldWithSema",
     {"runtime.finishsweep_m", "runtime.gcMarkTermination"},
     .may_migrate = true},
};

struct search {
    struct pav_instance *self;
    GArray *triggers;
    GHashTable *seen; /* The names of the binaries that have been looked at. */
    char *stripped;   /* One that is a runtime, but lacks the symbols. */
    bool has_dotnet;
};

static bool has_function(struct program *program, const char *module, const char *name)
{
    g_autofree char *spec = g_strconcat(module, ":", name, NULL);
    g_autoptr(GArray) matches = lookup_functions(program, spec, NULL);
    return matches;
}

static bool has_static_probe(struct part *part, const char *provider, const char *name)
{
    const GArray *sites = part_usdt_sites(part);
    for (guint i = 0; i < sites->len; i++) {
        const struct usdt_site *site = &g_array_index(sites, struct usdt_site, i);
        if (g_str_equal(site->provider, provider) && g_str_equal(site->name, name))
            return true;
    }
    return false;
}

static void add_trigger(struct search *search, const struct recipe *recipe, enum role role,
                        const char *kind, const char *module, const char *name)
{
    char *event = recipe->provider
                      ? g_strdup_printf("usdt:%s:%s:%s", module, recipe->provider, name)
                      : g_strdup_printf("%s:%s:%s", kind, module, name);
    struct trigger trigger = {
        event, role, recipe->runtime, recipe->proofs[0], recipe->may_migrate, !recipe->end};
    g_array_append_val(search->triggers, trigger);
}

/* `module` is how a rule names the binary. */
static bool try_recipe(struct search *search, const struct recipe *recipe, struct program *program,
                       struct part *part, const char *module)
{
    if (recipe->provider ? !has_static_probe(part, recipe->provider, recipe->begin)
                         : !has_function(program, module, recipe->begin))
        return false;
    add_trigger(search, recipe, ROLE_BEGIN, "func", module, recipe->begin);
    add_trigger(search, recipe, ROLE_END, recipe->end ? "func" : "return", module,
                recipe->end ? recipe->end : recipe->begin);
    for (size_t i = 0; i < MAX_PROOFS && recipe->proofs[i]; i++)
        if (has_function(program, module, recipe->proofs[i]))
            add_trigger(search, recipe, ROLE_PROOF, "func", module, recipe->proofs[i]);
    return true;
}

static void add_dotnet(struct search *search)
{
    if (!search->has_dotnet)
        g_array_append_val(search->triggers,
                           ((struct trigger){g_strdup("GC/Pause"), ROLE_WHOLE, "dotnet"}));
    search->has_dotnet = true;
}

static void search_part(struct search *search, struct program *program, struct part *part,
                        const char *module)
{
    if (!g_hash_table_add(search->seen, g_strdup(part->name)))
        return;
    if (binary_find_export(part->binary, "g_dacTable"))
        add_dotnet(search);
    bool is_runtime = false;
    for (const struct recipe *recipe = recipes; recipe < recipes + G_N_ELEMENTS(recipes);
         recipe++) {
        bool is_marked = recipe->marker && binary_find_export(part->binary, recipe->marker);
        bool may_fit = recipe->marker ? is_marked : part == program->parts->pdata[0];
        if (may_fit && try_recipe(search, recipe, program, part, module))
            return;
        is_runtime |= is_marked;
    }
    if (is_runtime && !search->stripped)
        search->stripped = g_strdup(part->name);
}

static bool search_file(struct search *search, const char *path, GError **error)
{
    struct program *program = program_new(&(struct pav_run){.size = sizeof(struct pav_run)});
    g_autoptr(GPtrArray) parts = program_parts(program, path, "gc.runtime=PATH", error);
    if (parts)
        search_part(search, program, parts->pdata[0], path);
    program_free(program);
    return parts;
}

/* The launchers of Java and .NET load the runtime later, from a place near their own. */
static void search_beside(struct search *search, const char *launcher)
{
    g_autofree char *path = realpath(launcher, NULL);
    if (!path)
        return;
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *settings = g_strconcat(path, ".runtimeconfig.json", NULL);
    g_autofree char *jvm = g_canonicalize_filename("../../lib/server/libjvm.so", path);
    if (g_str_equal(name, "dotnet") || g_file_test(settings, G_FILE_TEST_EXISTS))
        add_dotnet(search);
    else if (g_file_test(jvm, G_FILE_TEST_EXISTS))
        search_file(search, jvm, NULL);
}

/* Rules find the first process's binaries by name, which goes on working when it is restarted. */
static void search_program(struct search *search, struct program *program, bool is_first)
{
    for (guint i = 0; i < program->n_linked; i++) {
        struct part *part = program->parts->pdata[i];
        search_part(search, program, part, is_first ? part->name : part->file->path);
    }
    program_free(program);
}

static void search_target(struct search *search)
{
    struct pav_instance *self = search->self;
    search_program(search, program_new(self->run), true);
    if (search->triggers->len == 0 && self->run->program)
        search_beside(search, self->run->program);
    if (self->run->target != PAV_TARGET_PROCESS)
        return;
    for (int32_t pid, i = 0; i < MAX_PROCESSES && (pid = self->host->next_process(self)); i++)
        if (pid != self->run->pid)
            search_program(search, program_of_process(pid), false);
}

static bool search_all(struct search *search)
{
    struct pav_instance *self = search->self;
    if (!(self->run->flags & PAV_RUN_LIVE)) {
        add_dotnet(search); /* No other runtime's recordings have such events. */
        return true;
    }
    const char *path;
    for (uint32_t i = 0; (path = pav_option_item(self, "runtime", i)); i++) {
        g_autoptr(GError) error = NULL;
        if (!search_file(search, path, &error)) {
            pav_fail_option(self, "runtime", "%s", error->message);
            return false;
        }
    }
    if (!pav_option_item(self, "runtime", 0))
        search_target(search);
    if (search->stripped)
        pav_fail(self,
                 "%s does not name its collector's functions; use a build with symbols, or "
                 "install its debug file",
                 search->stripped);
    else if (search->triggers->len == 0)
        pav_fail(self, "found no CPython, HotSpot, Node, .NET or Go in the target. If a script "
                       "starts it, or it is yet to run, give its binary or library: "
                       "--set gc.runtime=/PATH/TO/libjvm.so");
    return !search->stripped && search->triggers->len > 0;
}

static void clear_trigger(void *trigger)
{
    g_free(((struct trigger *)trigger)->event);
}

GArray *collectors_find(struct pav_instance *self)
{
    g_autoptr(GArray) triggers = g_array_new(FALSE, FALSE, sizeof(struct trigger));
    g_array_set_clear_func(triggers, clear_trigger);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct search search = {self, triggers, seen};
    bool found = search_all(&search);
    g_free(search.stripped);
    return found ? g_steal_pointer(&triggers) : NULL;
}
