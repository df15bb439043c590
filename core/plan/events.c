#include "plan/events.h"

#include "base/sized.h"

enum { MAX_EVENTS = 1 << 20, MAX_FIELDS = 16384 };

/* No id is used twice in a process, since a plugin may outlast the graph that it began in. */
static void add_event(struct graph *graph, struct event *event)
{
    static atomic_uint n_events;
    event->public.id = n_events++;
    g_ptr_array_add(graph->events, event);
    graph_set_event(graph, event->public.id, event);
}

struct event *event_new(struct instance *provider, const struct pav_declaration *given)
{
    struct graph *graph = provider->graph;
    struct pool *pool = graph->pool;
    static const struct pav_filter every_row = {.size = sizeof every_row,
                                                .reason = "there is no rule, so all are counted"};
    struct pav_declaration declaration;
    sized_copy(&declaration, sizeof declaration, given);
    GPtrArray *fields = sized_list(pool, declaration.fields, sizeof(struct pav_field));
    if (graph->events->len >= MAX_EVENTS || fields->len > MAX_FIELDS || !declaration.name) {
        pav_fail(
            &provider->self,
            "an event needs a name, and the limits are %d types of event and %d fields in each",
            MAX_EVENTS, MAX_FIELDS);
        return NULL;
    }
    FOR_EACH (struct pav_field, field, fields) {
        field->name = pool_text(pool, field->name ? field->name : "");
        field->unit = pool_text(pool, field->unit);
        field->help = pool_text(pool, field->help);
    }
    struct event *event = pool_new(pool, struct event, 1);
    event->public = (struct pav_event){
        .size = sizeof event->public,
        .flags = declaration.flags,
        .name = pool_text(pool, declaration.name),
        .help = pool_text(pool, declaration.help),
        .provider = provider->self.name,
        .fields = (const struct pav_field *const *)fields->pdata,
        .n_fields = fields->len,
        .window = declaration.window,
    };
    if (graph->census)
        event->public.rows = &every_row;
    event->provider = provider;
    event->aliases = pool_texts(pool, declaration.aliases);
    event->bindings = pool_list(pool);
    g_hash_table_add(graph->event_names, (void *)event->public.name);
    g_ptr_array_add(provider->declared, event);
    add_event(graph, event);
    return event;
}

const struct pav_event *event_view(struct event *event, const GPtrArray *computed)
{
    if (computed->len == 0)
        return &event->public;
    struct graph *graph = event->provider->graph;
    GPtrArray *fields = pool_list(graph->pool);
    for (uint32_t i = 0; i < event->public.n_fields; i++)
        g_ptr_array_add(fields, (void *)event->public.fields[i]);
    FOR_EACH (const struct pav_expression, expression, computed)
        g_ptr_array_add(fields, (void *)expression->type);
    struct event *view = pool_new(graph->pool, struct event, 1);
    *view = (struct event){.public = event->public,
                           .provider = event->provider,
                           .bindings = pool_list(graph->pool),
                           .final = true};
    view->public.fields = (const struct pav_field *const *)fields->pdata;
    view->public.n_fields = fields->len;
    add_event(graph, view);
    return &view->public;
}

bool event_answers_to(const struct event *event, const char *pattern)
{
    const char *name = event->public.name;
    if (event->public.flags & PAV_EVENT_ON_REQUEST &&
        strncmp(pattern, name, strcspn(name, ":") + 1) != 0)
        return false;
    for (const char *const *alias = event->aliases; alias && *alias; alias++)
        if (pav_name_matches(pattern, *alias))
            return true;
    return pav_name_matches(pattern, name);
}
