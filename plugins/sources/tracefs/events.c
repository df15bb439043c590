#include "events.h"

#include "common/tracepoints/context.h"
#include "common/tracepoints/tracefs.h"

struct event {
    const struct pav_event *declared; /* NULL if only the source needs it. */
    struct tracepoint *tracepoint;
    char *filter;
};

static const char *const task_events[] = {FTRACE_TASK_EVENTS, NULL};
static const char *const stack_events[] = {FTRACE_STACK_EVENTS, NULL};

static void event_free(gpointer data)
{
    struct event *event = data;
    tracepoint_free(event->tracepoint);
    g_free(event->filter);
    g_free(event);
}

void events_init(struct events *events, struct pav_instance *self)
{
    *events = (struct events){.self = self,
                              .all = g_ptr_array_new_with_free_func(event_free),
                              .by_name = g_hash_table_new(g_str_hash, g_str_equal),
                              .probes = probes_new(self)};
}

void events_clear(struct events *events)
{
    g_clear_pointer(&events->by_name, g_hash_table_unref);
    g_clear_pointer(&events->all, g_ptr_array_unref);
    g_clear_pointer(&events->probes, probes_free);
}

static struct event *add_event(struct events *events, struct event event)
{
    struct event *added = g_memdup2(&event, sizeof event);
    g_ptr_array_add(events->all, added);
    g_hash_table_insert(events->by_name, added->tracepoint->name, added);
    return added;
}

/* NULL if the kernel has no such event. */
static struct event *load_event(struct events *events, const char *root, const char *name)
{
    struct event *event = g_hash_table_lookup(events->by_name, name);
    struct tracepoint *tracepoint = event ? NULL : tracefs_load(root, name);
    return tracepoint ? add_event(events, (struct event){.tracepoint = tracepoint}) : event;
}

static int32_t find_tracepoints(struct events *events, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    const char *root = tracefs_root(&error);
    if (!root)
        return tracefs_refuse(events->self, pattern, error);
    int32_t status = PAV_NO;
    g_autoptr(GPtrArray) names = tracefs_match(root, pattern);
    for (guint i = 0; i < names->len && status != PAV_ERROR; i++) {
        struct event *event = load_event(events, root, names->pdata[i]);
        if (event && !event->declared)
            event->declared = tracepoint_declare(event->tracepoint, events->self, NULL);
        if (event)
            status = event->declared ? PAV_OK : PAV_ERROR;
    }
    g_autofree char *guess = status == PAV_NO ? tracefs_suggest(root, pattern) : NULL;
    return guess ? pav_decline(events->self, "did you mean %s?", guess) : status;
}

int32_t events_find(struct events *events, const char *name, const char *const *request)
{
    if (probes_own(name))
        return probes_find(events->probes, name, request);
    return strchr(name, '.') ? PAV_NO : find_tracepoints(events, name);
}

static bool is_wanted(const struct event *event)
{
    return event->declared && event->declared->rows;
}

/* A new filter for the kernel, or NULL. */
static char *plan_event(struct events *events, const struct tracepoint *tracepoint,
                        const struct pav_event *declared)
{
    g_autofree char *why = NULL;
    char *filter = tracepoint_filter(tracepoint, declared, declared->rows, &why);
    events->needs_stacks |= declared->stacks != NULL;
    pav_log(events->self, PAV_LOG_PLAN, "%s: %s: %s", declared->name,
            filter ? "kernel filter" : "no kernel filter", filter ? filter : why);
    return filter;
}

void events_plan(struct events *events)
{
    struct context_warnings warnings = {0};
    for (guint i = 0; i < events->all->len; i++) {
        struct event *event = events->all->pdata[i];
        if (!is_wanted(event))
            continue;
        if (g_strv_contains(task_events, event->declared->name))
            event->tracepoint->unfiltered = "following threads takes every event";
        context_warn(&warnings, events->self, event->declared);
        event->filter = plan_event(events, event->tracepoint, event->declared);
    }
    g_autoptr(GPtrArray) probes = probes_wanted(events->probes);
    for (guint i = 0; i < probes->len; i++) {
        const struct probe *probe = probes->pdata[i];
        g_free(plan_event(events, probe->tracepoint, probe->event));
    }
}

static bool write_setting(const struct instance *instance, const char *event, const char *setting,
                          const char *text, GError **error)
{
    g_autofree char *file =
        g_strdelimit(g_build_filename("events", event, setting, NULL), ":", '/');
    return instance_write(instance, file, text, error);
}

static bool enable(struct events *events, const char *name, const char *filter,
                   const struct instance *instance, GError **error)
{
    if (filter && !write_setting(instance, name, "filter", filter, NULL))
        pav_log(events->self, PAV_LOG_NOTE, "%s: the kernel refused `%s`, so it delivers them all",
                name, filter);
    return write_setting(instance, name, "enable", "1", error);
}

bool events_enable_probe(struct events *events, struct probe *probe,
                         const struct instance *instance, struct ftrace *ftrace, GError **error)
{
    /* The id may have been that of an earlier probe. */
    struct kind *kind = ftrace_add_kind(ftrace, probe->tracepoint);
    if (kind) {
        kind->tracepoint = probe->tracepoint;
        kind->event = probe->event;
        kind->admits = probe->is_sifted ? probe_admits : NULL;
        kind->context = probe;
    }
    ftrace->reads_cgroups |= task_cgroup_is_wanted(probe->event, probe->tracepoint->n_fields);
    g_autofree char *filter = plan_event(events, probe->tracepoint, probe->event);
    return enable(events, probe->kernel_name, filter, instance, error);
}

void events_disable_probe(const struct probe *probe, const struct instance *instance)
{
    write_setting(instance, probe->kernel_name, "enable", "0", NULL);
}

bool events_enable(struct events *events, const char *root, const struct instance *instance,
                   struct ftrace *ftrace, GError **error)
{
    for (const char *const *name = task_events; *name; name++)
        load_event(events, root, *name);
    for (const char *const *name = stack_events; *name; name++)
        load_event(events, root, *name);

    for (guint i = 0; i < events->all->len; i++) {
        const struct event *event = events->all->pdata[i];
        const char *name = event->tracepoint->name;
        bool needs_switch = is_wanted(event) || g_strv_contains(task_events, name);
        if (needs_switch && !enable(events, name, event->filter, instance, error))
            return false;
        struct kind *kind = needs_switch || g_strv_contains(stack_events, name)
                                ? ftrace_add_kind(ftrace, event->tracepoint)
                                : NULL;
        if (kind)
            kind->event = event->declared;
        ftrace->reads_cgroups |=
            is_wanted(event) && task_cgroup_is_wanted(event->declared, event->tracepoint->n_fields);
    }
    return true;
}
