#include "plan/succession.h"

#include "graph/instance.h"
#include "plan/inputs.h"
#include "plan/wiring.h"

/* ---- Finding twins --------------------------------------------------------------------------- */

/* The names of functions, and of actions with options, are numbered by their place. */
static void put_identity(GString *out, const struct instance *instance)
{
    const struct detector *detector = as_detector(instance);
    const struct action *action = as_action(instance);
    const char *name = instance->self.function ? instance->self.subject
                       : action && action->use ? action->use
                                               : instance->self.name;
    g_string_append_printf(out, "%s %zu:%s", instance->plugin->name, strlen(name), name);
    node_put_identity(out, instance->keys);
    if (detector && detector->exclusive)
        put_identity(out, detector->caller->owner);
}

static char *identify(const struct instance *instance)
{
    GString *identity = g_string_new(NULL);
    put_identity(identity, instance);
    return g_string_free(identity, FALSE);
}

/* The gap voids all that it knows. */
static bool makes_pairs(const struct instance *instance)
{
    FOR_EACH (const struct input, input, instance->inputs)
        FOR_EACH (const struct binding, binding, input->bindings)
            if (binding->end)
                return true;
    return false;
}

static void match(struct succession *succession, const GPtrArray *running, const GPtrArray *planned)
{
    g_autoptr(GHashTable) by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (struct instance, instance, running)
        if (!instance->retired)
            g_hash_table_insert(by_identity, identify(instance), instance);
    FOR_EACH (struct instance, twin, planned) {
        g_autofree char *identity = identify(twin);
        struct instance *instance = g_hash_table_lookup(by_identity, identity);
        g_hash_table_remove(by_identity, identity);
        if (instance && (makes_pairs(instance) || instance->inputs->len != twin->inputs->len)) {
            g_hash_table_insert(succession->renewed, instance, twin);
        } else if (instance) {
            g_hash_table_insert(succession->kept, twin, instance);
            g_hash_table_add(succession->staying, instance);
        }
    }
}

void succession_plan(struct succession *succession, struct graph *graph, struct graph *next)
{
    *succession = (struct succession){graph, next, g_hash_table_new(NULL, NULL),
                                      g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    LOCK_SCOPE(&graph->lock);
    match(succession, graph->detectors, next->detectors);
    match(succession, graph->actions, next->actions);
}

void succession_clear(struct succession *succession)
{
    g_clear_pointer(&succession->kept, g_hash_table_unref);
    g_clear_pointer(&succession->staying, g_hash_table_unref);
    g_clear_pointer(&succession->renewed, g_hash_table_unref);
}

/* ---- Taking their places --------------------------------------------------------------------- */

static struct instance *heir_of(const struct succession *succession, struct instance *instance)
{
    struct instance *kept = g_hash_table_lookup(succession->kept, instance);
    return kept ? kept : instance;
}

static void replace_twins(const struct succession *succession, GPtrArray *instances)
{
    FOR_EACH (struct instance, instance, instances)
        instances->pdata[instance_index] = heir_of(succession, instance);
}

static void take_inputs(struct instance *kept, const struct instance *twin)
{
    FOR_EACH (struct input, input, twin->inputs) {
        const struct input *earlier = input->predecessor = kept->inputs->pdata[input_index];
        if (kept->needs_history == twin->needs_history)
            input->history = earlier->history;
        input->n_partial = earlier->n_partial;
        /* What it wanted of an event that came in mid-stream, it may not ask for again. */
        FOR_EACH (const struct want, want, earlier->wants)
            if (want_index >= input->wants->len)
                input_add_want(input, want);
    }
    kept->inputs = twin->inputs;
}

static void take_wiring(struct instance *kept, const struct instance *twin)
{
    take_inputs(kept, twin);
    kept->consumers = twin->consumers;
    kept->providers = twin->providers;
    kept->taken_by = twin->taken_by;
    kept->query = twin->query;
    if (kept->query)
        ((struct pav_query *)kept->query)->instance = &kept->self;
    if (strcmp(kept->self.name, twin->self.name) != 0)
        kept->self.name = twin->self.name;
    if (!as_detector(kept))
        return;
    kept->needs_stacks = twin->needs_stacks;
    kept->needs_history = twin->needs_history;
    as_detector(kept)->actions = as_detector(twin)->actions;
    as_detector(kept)->is_measured = as_detector(twin)->is_measured;
    as_detector(kept)->caller = as_detector(twin)->caller;
}

static void point_past_twins(const struct succession *succession)
{
    struct graph *next = succession->next;
    FOR_EACH (struct event, event, next->events)
        event->provider = heir_of(succession, event->provider);
    FOR_EACH (struct input, input, next->inputs) {
        input->owner = heir_of(succession, input->owner);
        input->function = heir_of(succession, input->function);
        FOR_EACH (struct link, link, input->owner->providers) {
            link->provider = heir_of(succession, link->provider);
            link->consumer = input->owner;
        }
    }
    FOR_EACH (struct detector, detector, next->detectors)
        replace_twins(succession, detector->actions);
    replace_twins(succession, next->detectors);
    replace_twins(succession, next->actions);
    GHashTableIter names;
    g_hash_table_iter_init(&names, next->instances_by_name);
    for (void *instance; g_hash_table_iter_next(&names, NULL, &instance);)
        g_hash_table_iter_replace(&names, heir_of(succession, instance));
}

static void move_plan(struct graph *graph, struct graph *next)
{
    LOCK_SCOPE(&graph->notes_lock);
    graph->pool = next->pool;
    graph->pipeline = next->pipeline;
    graph->claims = next->claims;
    graph->mentions = next->mentions;
    graph->sources = next->sources;
    graph->detectors = next->detectors;
    graph->actions = next->actions;
    graph->inputs = next->inputs;
    graph->events = next->events;
    graph->instances_by_name = next->instances_by_name;
    graph->event_names = next->event_names;
    graph->census = next->census;
    graph->row_by_row = next->row_by_row;
    g_ptr_array_unref(graph->events_by_id);
    graph->events_by_id = g_steal_pointer(&next->events_by_id);
    g_ptr_array_extend(graph->summary, next->summary, NULL, NULL);
    graph->failed |= next->failed;
}

/* ---- The events of a detector that goes on --------------------------------------------------- */

static struct event *event_like(const struct instance *twin, const struct pav_event *known)
{
    FOR_EACH (struct event, event, twin->declared)
        if (strcmp(event->public.name, known->name) == 0 &&
            event->public.n_fields == known->n_fields)
            return event;
    return NULL;
}

static void copy_demand(struct pav_event *to, const struct pav_event *from)
{
    to->rows = from->rows;
    to->stacks = from->stacks;
    to->wanted = from->wanted;
    to->n_wanted = from->n_wanted;
    to->interval = from->interval;
}

/* The twin has not got as far as declaring it, so it appears as if in mid-stream. */
static void declare_again(struct graph *graph, struct event *event)
{
    *event = (struct event){.public = event->public,
                            .provider = event->provider,
                            .aliases = event->aliases,
                            .bindings = pool_list(graph->pool)};
    copy_demand(&event->public, &(struct pav_event){0});
    g_ptr_array_add(graph->events, event);
    g_hash_table_add(graph->event_names, (void *)event->public.name);
}

/* The plugin goes on emitting the ids that it knows. */
static void take_events(struct instance *kept, const struct instance *twin)
{
    FOR_EACH (struct event, known, kept->declared) {
        struct event *planned = event_like(twin, &known->public);
        if (planned)
            copy_demand(&known->public, &planned->public);
        else
            declare_again(kept->graph, known);
        graph_set_event(kept->graph, known->public.id, planned ? planned : known);
    }
}

/* The twin has accepted them, so this only tells it of them. */
static void bind_again(struct instance *detector)
{
    FOR_EACH (const struct input, input, detector->inputs)
        FOR_EACH (const struct binding, binding, input->bindings)
            instance_supervise(detector, instance_call(detector, bind, input->number, binding->view,
                                                       binding->subject));
}

void succession_apply(const struct succession *succession)
{
    struct graph *graph = succession->graph, *next = succession->next;
    g_autoptr(GPtrArray) planned = g_ptr_array_new();
    g_ptr_array_extend(planned, next->sources, NULL, NULL);
    g_ptr_array_extend(planned, next->detectors, NULL, NULL);
    g_ptr_array_extend(planned, next->actions, NULL, NULL);
    FOR_EACH (struct instance, twin, planned)
        if (heir_of(succession, twin) != twin)
            take_wiring(heir_of(succession, twin), twin);
    point_past_twins(succession);
    move_plan(graph, next);
    FOR_EACH (struct instance, instance, planned)
        instance->graph = graph;

    FOR_EACH (struct instance, twin, planned)
        if (heir_of(succession, twin) != twin)
            take_events(heir_of(succession, twin), twin);
    FOR_EACH (struct instance, detector, graph->detectors)
        if (g_hash_table_contains(succession->staying, detector))
            bind_again(detector);
    wiring_settle(graph);
    wiring_finalise(graph);
}
