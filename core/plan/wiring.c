#include "plan/wiring.h"

#include "base/message.h"
#include "graph/instance.h"
#include "plan/binding.h"
#include "plan/demand.h"
#include "plan/events.h"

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

static bool was_accepted_before_reload(const struct binding *binding)
{
    for (const struct input *input = binding->input; (input = input->predecessor);)
        FOR_EACH (const struct binding, earlier, input->bindings)
            if (strcmp(earlier->view->name, binding->view->name) == 0)
                return true;
    return false;
}

/* Asks the consumer whether it takes the event. */
static bool is_accepted(struct binding *binding)
{
    struct instance *owner = binding->input->owner;
    if (owner->graph->planned && instance_kind(owner) == PAV_ACTION)
        return true;
    int32_t status =
        instance_call(owner, bind, binding->input->number, binding->view, binding->subject);
    if (owner->graph->planned)
        instance_supervise(owner, status);
    else if (status == PAV_ERROR)
        owner->retired = true;
    return status == PAV_OK || (status == PAV_NO && was_accepted_before_reload(binding));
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
    if (input->owner->graph->planned && input_problem(input) && !input->warned_of_problem) {
        say(PAV_LOG_WARNING, "%s: so far, %s", input->owner->origin, input_problem(input));
        input->warned_of_problem = true;
    }
    g_ptr_array_add(input->bindings, binding);
    if (!is_accepted(binding)) {
        g_ptr_array_remove(input->bindings, binding);
        return;
    }
    if (!(input->flags & PAV_INPUT_PASSIVE))
        event->provider->tentative = false;
    g_ptr_array_add(event->bindings, binding);
    g_ptr_array_add(link_between(event->provider, input->owner)->bindings, binding);
    binding->accepted = true;
    demand_add(binding);
}

/* `func:twice<char*>` is a name if an event has it, and only otherwise a glob. */
static bool has_namesake(const struct event *event, const char *name)
{
    return strcmp(event->public.name, name) != 0 &&
           g_hash_table_contains(event->provider->graph->event_names, name);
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
        if (!function && strpbrk(reading->event, "*?[") && has_namesake(event, reading->event))
            return;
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
