#include "plan/wiring.h"

#include "instance.h"
#include "message.h"

enum { MAX_EVENTS = 65536, MAX_FIELDS = 16384 };

static struct event *event_new(struct instance *provider, const struct pav_declaration *given)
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
        .id = graph->events->len,
    };
    if (graph->census)
        event->public.rows = &every_row;
    event->provider = provider;
    event->aliases = pool_texts(pool, declaration.aliases);
    event->bindings = pool_list(pool);
    g_ptr_array_add(graph->events, event);
    return event;
}

const struct pav_event *host_declare(struct pav_instance *self,
                                     const struct pav_declaration *declaration)
{
    struct instance *provider = instance_of(self);
    struct graph *graph = provider->graph;
    bool locks = instance_kind(provider) == PAV_SOURCE;
    if (locks)
        g_mutex_lock(&graph->lock);
    struct event *event = event_new(provider, declaration);
    if (event) {
        wiring_settle(graph);
        event->final = graph->planned;
    }
    if (locks)
        g_mutex_unlock(&graph->lock);
    return event ? &event->public : NULL;
}

bool event_answers_to(const struct event *event, const char *pattern)
{
    for (const char *const *alias = event->aliases; alias && *alias; alias++)
        if (pav_name_matches(pattern, *alias))
            return true;
    return pav_name_matches(pattern, event->public.name);
}

struct link *link_between(struct instance *provider, struct instance *consumer)
{
    FOR_EACH (struct link, link, consumer->providers)
        if (link->provider == provider)
            return link;
    struct link *link = pool_new(provider->graph->pool, struct link, 1);
    *link = (struct link){provider, consumer, pool_list(provider->graph->pool)};
    g_ptr_array_add(provider->consumers, link);
    g_ptr_array_add(consumer->providers, link);
    return link;
}

bool feeds(const struct instance *from, const struct instance *to)
{
    FOR_EACH (const struct link, link, from->consumers)
        if (feeds(link->consumer, to))
            return true;
    return from == to;
}

/* Asks the consumer whether it takes the event. */
static bool is_accepted(struct binding *binding)
{
    struct instance *owner = binding->input->owner;
    if (owner->graph->planned && instance_kind(owner) == PAV_ACTION)
        return true;
    int32_t status = instance_call(owner, bind, binding->input->number, &binding->event->public,
                                   g_array_index(binding->columns, int32_t, 0));
    if (owner->graph->planned)
        instance_supervise(owner, status);
    else if (status == PAV_ERROR)
        owner->retired = true;
    return status == PAV_OK;
}

/* In mid-stream, a later event of the name may still fit, but the user should hear of it now. */
static void note_problem(struct input *input, const struct reading *reading, const char *problem)
{
    bool first = input->owner->graph->planned && !input->reading && !input->warned_of_problem;
    if (first && !(input->flags & PAV_INPUT_OPTIONAL) && !strpbrk(reading->event, "*?[")) {
        say(PAV_LOG_WARNING, "%s matches nothing so far: %s", input->owner->origin, problem);
        input->warned_of_problem = true;
    }
    input->problem = problem;
}

static void try_reading(struct input *input, struct event *event, const struct reading *reading)
{
    struct binding *binding = pool_new(input->owner->graph->pool, struct binding, 1);
    *binding = (struct binding){.input = input, .event = event};
    const char *problem = binding_resolve(binding, reading);
    if (problem) {
        note_problem(input, reading, problem);
        return;
    }
    input->reading = reading;
    g_ptr_array_add(input->bindings, binding);
    if (!is_accepted(binding)) {
        g_ptr_array_remove(input->bindings, binding);
        return;
    }
    if (!(input->flags & PAV_INPUT_PASSIVE))
        event->provider->tentative = false;
    g_ptr_array_add(event->bindings, binding);
    g_ptr_array_add(link_between(event->provider, input->owner)->bindings, binding);
    demand_update(event);
}

static void try_event(struct input *input, struct event *event)
{
    /* A function's event is for those who called it. */
    const struct instance *function = event->provider->self.function ? event->provider : NULL;
    if (event->final || function != input->function || !input->subject.function != !function)
        return;
    FOR_EACH (const struct reading, reading, input->subject.readings) {
        if (input->reading && reading != input->reading)
            continue;
        if (!function && !event_answers_to(event, reading->event))
            continue;
        if (feeds(input->owner, event->provider))
            input->hint = "its events would come back to it in a circle";
        else
            try_reading(input, event, reading);
        return;
    }
}

void wiring_settle(struct graph *graph)
{
    for (bool progress = graph->wiring; progress;) {
        progress = false;
        FOR_EACH (struct input, input, graph->inputs) {
            const struct instance *owner = input->owner;
            while (input->events_tried < graph->events->len && !owner->in_callback &&
                   !owner->retired) {
                try_event(input, graph->events->pdata[input->events_tried++]);
                progress = true;
            }
        }
    }
}

void wiring_finalise(struct graph *graph)
{
    FOR_EACH (struct event, event, graph->events)
        event->final = true;
}
