#include "plan/inputs.h"

#include "plan/wiring.h"

enum { MAX_HISTORY = 10000 };

static struct input *input_at(struct pav_instance *self, uint32_t number)
{
    const GPtrArray *inputs = instance_of(self)->inputs;
    if (number >= inputs->len)
        g_error("%s used input %u, to which it has not subscribed", self->name, number);
    return inputs->pdata[number];
}

uint32_t host_subscribe(struct pav_instance *self, const char *subject, uint32_t flags)
{
    struct instance *owner = instance_of(self);
    struct pool *pool = owner->graph->pool;
    if (!subject || (self->function && (owner->plugin->api.flags & PAV_PLUGIN_AGGREGATES)))
        flags |= PAV_INPUT_MAIN;
    const char *own = self->function ? self->arguments[0] : self->subject;
    struct input *input = pool_new(pool, struct input, 1);
    *input = (struct input){
        .owner = owner,
        .number = owner->inputs->len,
        .flags = flags & PAV_INPUT_PASSIVE ? flags | PAV_INPUT_OPTIONAL : flags,
        .text = subject ? pool_text(pool, subject) : own,
        .wants = pool_list(pool),
        .required = pool_list(pool),
        .bindings = pool_list(pool),
    };
    g_autoptr(GError) error = NULL;
    if (!input->text || !subject_parse(pool, input->text, &input->subject, &error)) {
        input->subject = (struct subject){.readings = pool_list(pool)};
        input->problem = error            ? pool_text(pool, error->message)
                         : self->function ? "the function needs an event between its parentheses"
                                          : "it needs the key \"event\"";
    }
    g_ptr_array_add(owner->inputs, input);
    g_ptr_array_add(owner->graph->inputs, input);
    return input->number;
}

void host_add_flags(struct pav_instance *self, uint32_t number, uint32_t flags)
{
    struct input *input = input_at(self, number);
    input->flags |= flags;
    FOR_EACH (struct binding, binding, input->bindings)
        demand_update(binding->event);
}

uint32_t host_want(struct pav_instance *self, uint32_t number, const char *field, uint32_t role,
                   uint32_t flags)
{
    struct input *input = input_at(self, number);
    struct pool *pool = input->owner->graph->pool;
    struct want *want = pool_new(pool, struct want, 1);
    *want = (struct want){.field = pool_text(pool, field), .role = role, .flags = flags};
    g_ptr_array_add(input->wants, want);
    FOR_EACH (struct binding, binding, input->bindings) {
        /* The event has been taken already, so the column is absent if it lacks the field. */
        binding_resolve_wants(binding);
        demand_update(binding->event);
    }
    return input->wants->len;
}

void host_require(struct pav_instance *self, uint32_t number, const char *field, uint32_t op,
                  const char *value)
{
    struct pool *pool = instance_of(self)->graph->pool;
    struct condition *condition = pool_new(pool, struct condition, 1);
    *condition = (struct condition){pool_text(pool, field), op, pool_text(pool, value)};
    g_ptr_array_add(input_at(self, number)->required, condition);
}

int32_t host_require_where(struct pav_instance *self, uint32_t number, const char *tests)
{
    g_autoptr(GError) error = NULL;
    if (rule_parse_where(instance_of(self)->graph->pool, tests, input_at(self, number)->required,
                         &error))
        return PAV_OK;
    return pav_fail(self, "`%s`: %s", tests, error->message);
}

void host_request(struct pav_instance *self, uint32_t number, const char *const *lines)
{
    input_at(self, number)->request = pool_texts(instance_of(self)->graph->pool, lines);
}

uint32_t host_names_field(struct pav_instance *self, uint32_t number)
{
    const struct reading *reading = input_at(self, number)->reading;
    return reading && reading->field;
}

void host_need_stacks(struct pav_instance *self)
{
    instance_of(self)->needs_stacks = true;
}

void host_need_history(struct pav_instance *self, uint32_t points)
{
    instance_of(self)->needs_history = MIN(points, MAX_HISTORY);
}
