/* The probes of one source, from a name in a rule to their removal. */
#include "common/probes/probe.h"
#include "common/tracepoints/tracefs.h"

#if HAVE_LIBDW
#include "common/probes/function.h"
#endif

#define ENTRY_PREFIX "func:"
#define RETURN_PREFIX "return:"
#define RAW_PREFIX "probes:"

struct probes {
    struct pav_instance *self;
    bool everywhere;
    GHashTable *by_name;
    struct program *program; /* Read for the first function, and dropped when the run starts. */
    const char *tracefs;
};

struct probes *probes_new(struct pav_instance *self, bool everywhere)
{
    struct probes *probes = g_new0(struct probes, 1);
    probes->self = self;
    probes->everywhere = everywhere || self->run->target == PAV_TARGET_MACHINE;
    probes->by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)probe_free);
    return probes;
}

bool probes_own(const char *name)
{
    return g_str_has_prefix(name, ENTRY_PREFIX) || g_str_has_prefix(name, RETURN_PREFIX) ||
           g_str_has_prefix(name, RAW_PREFIX);
}

/* Takes over the probe. */
static int32_t declare(struct probes *probes, struct probe *probe, GPtrArray *declared)
{
    struct pav_instance *self = probes->self;
    const char *name = probe->tracepoint->name;
    g_hash_table_insert(probes->by_name, (gpointer)name, probe);
    if (probe->places->len > PROBE_MAX_PLACES)
        return pav_fail(self, "%s needs %u probes, and the limit is %d; use a narrower name", name,
                        probe->places->len, PROBE_MAX_PLACES);
    probe->event = tracepoint_declare(probe->tracepoint, self, NULL);
    if (!probe->event)
        return PAV_ERROR;
    g_ptr_array_add(declared, probe);
    return PAV_OK;
}

static int32_t find_raw(struct probes *probes, const char *name, const char *const *request,
                        GPtrArray *declared)
{
    if (!request || !*request)
        return pav_decline(probes->self,
                           "a detector defines such an event for itself; try func:NAME");
    const char *bad_line = NULL;
    struct probe *probe = probe_parse(name, request, &bad_line);
    if (!probe)
        return pav_fail(probes->self,
                        "cannot read the probe `%s`: write `p PATH:OFFSET NAME=FETCH:TYPE...`, "
                        "with the same letter, names and types in each line",
                        bad_line);
    return declare(probes, probe, declared);
}

#if HAVE_LIBDW

static void forget_program(struct probes *probes)
{
    g_clear_pointer(&probes->program, program_free);
}

/* A rule with a glob also gets the events of other rules whose names the glob matches. Its own
 * event leaves those functions out, so that it sees each call once. */
static void avoid_overlaps(struct probes *probes, struct probe *probe)
{
    g_autoptr(GList) all = g_hash_table_get_values(probes->by_name);
    for (const GList *link = all; link; link = link->next) {
        struct probe *other = link->data;
        if (pav_name_matches(probe->tracepoint->name, other->tracepoint->name))
            probe_yield_to(probe, other);
        if (pav_name_matches(other->tracepoint->name, probe->tracepoint->name))
            probe_yield_to(other, probe);
    }
}

static int32_t declare_functions(struct probes *probes, const char *name, const GArray *matches,
                                 GPtrArray *declared)
{
    struct pav_instance *self = probes->self;
    if (matches->len > PROBE_MAX_PLACES)
        return pav_fail(self, "%s means %u functions, and the limit is %d; use a narrower name",
                        name, matches->len, PROBE_MAX_PLACES);
    g_autoptr(GError) error = NULL;
    g_autofree char *warning = NULL;
    struct probe *probe;
    if (g_str_has_prefix(name, ENTRY_PREFIX))
        probe = entry_probe_new(name, matches);
    else if (!(probe = return_probe_new(name, matches, probes->program, &warning, &error)))
        return pav_fail(self, "%s", error->message);
    if (self->run->flags & PAV_RUN_LISTING)
        return declare(probes, probe, declared);
    avoid_overlaps(probes, probe);
    if (warning)
        pav_log(self, PAV_LOG_WARNING, "%s", warning);
    pav_log(self, PAV_LOG_PLAN, "%s: %u %s in %s", name, probe->places->len,
            probe->places->len == 1 ? "probe" : "probes",
            binary_path(g_array_index(matches, struct match, 0).part->binary));
    return declare(probes, probe, declared);
}

/* A rule's glob is one event, but a listing shows each function with its own arguments. */
static int32_t list_functions(struct probes *probes, const char *pattern, const GArray *matches,
                              GPtrArray *declared)
{
    const char *spec = strchr(pattern, ':') + 1;
    int prefix_length = (int)(lookup_name_of(spec) - pattern);
    g_autoptr(GArray) one = g_array_new(FALSE, FALSE, sizeof(struct match));
    g_array_set_size(one, 1);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        g_autofree char *name = g_strdup_printf("%.*s%s", prefix_length, pattern, match->name);
        g_array_index(one, struct match, 0) = *match;
        if (!g_hash_table_contains(probes->by_name, name))
            declare_functions(probes, name, one, declared);
    }
    return PAV_OK;
}

static int32_t find_functions(struct probes *probes, const char *name, GPtrArray *declared)
{
    if (!probes->program)
        probes->program = program_new(probes->self->run, probes->everywhere);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) matches = lookup_functions(probes->program, strchr(name, ':') + 1, &error);
    if (!matches)
        return pav_decline(probes->self, "%s", error->message);
    if (probes->self->run->flags & PAV_RUN_LISTING && strpbrk(name, "*?["))
        return list_functions(probes, name, matches, declared);
    return declare_functions(probes, name, matches, declared);
}

#else

static void forget_program(struct probes *probes)
{
}

static int32_t find_functions(struct probes *probes, const char *name, GPtrArray *declared)
{
    return pav_decline(probes->self, "finding a function needs a pavcore built with libdw");
}

#endif

int32_t probes_find(struct probes *probes, const char *name, const char *const *request,
                    GPtrArray *declared)
{
    if (g_hash_table_contains(probes->by_name, name))
        return PAV_OK;
    g_autoptr(GError) error = NULL;
    probes->tracefs = tracefs_root(&error);
    if (!probes->tracefs && !(probes->self->run->flags & PAV_RUN_LISTING))
        return tracefs_refuse(probes->self, name, error);
    if (g_str_has_prefix(name, RAW_PREFIX))
        return find_raw(probes, name, request, declared);
    return find_functions(probes, name, declared);
}

/* Text is copied out of the program only if a rule names it. */
static void skip_unwanted_text(struct probe *probe)
{
    for (uint32_t i = 0; i < probe->tracepoint->n_fields; i++) {
        bool needed = !(probe->tracepoint->fields[i].declared.flags & PAV_FIELD_PRIVATE);
        for (uint64_t j = 0; j < probe->event->n_wanted; j++)
            needed |= probe->event->wanted[j] == i;
        for (guint j = 0; j < probe->places->len && !needed; j++) {
            GPtrArray *fetches = g_array_index(probe->places, struct place, j).fetches;
            g_free(fetches->pdata[i]);
            fetches->pdata[i] = g_strdup(FETCH_NO_TEXT);
        }
    }
}

int32_t probes_install(struct probes *probes)
{
    forget_program(probes);
    g_autoptr(GList) all = g_hash_table_get_values(probes->by_name);
    for (const GList *link = all; link; link = link->next) {
        struct probe *probe = link->data;
        if (!probe->event || !probe->event->rows)
            continue;
        skip_unwanted_text(probe);
        g_autoptr(GError) error = NULL;
        if (!probe_define(probe, probes->tracefs, &error))
            return pav_fail(probes->self, "%s: %s", probe->tracepoint->name, error->message);
    }
    return PAV_OK;
}

void probes_free(struct probes *probes)
{
    if (!probes)
        return;
    GHashTableIter each;
    gpointer probe;
    for (g_hash_table_iter_init(&each, probes->by_name);
         g_hash_table_iter_next(&each, NULL, &probe);)
        if (((struct probe *)probe)->kernel_name)
            probe_undefine(probe, probes->tracefs);
    g_hash_table_unref(probes->by_name);
    forget_program(probes);
    g_free(probes);
}
