#include "plan/inputs.h"

#include "plan/binding.h"
#include "plan/demand.h"
#include "query/types.h"

enum { MAX_HISTORY = 10000 };

static struct input *input_at(struct pav_instance *self, uint32_t number)
{
    const GPtrArray *inputs = instance_of(self)->inputs;
    if (number >= inputs->len)
        g_error("%s used input %u, to which it has not subscribed", self->name, number);
    return inputs->pdata[number];
}

/* A function hands on its arguments as text. Found in the rule again, they get its columns. */
static struct span locate(struct input *input)
{
    const struct detector *detector = as_detector(input->owner);
    struct span around = detector ? detector->subject : (struct span){0};
    struct span text = span_find(around, input->text);
    input->place = around.source && text.source != around.source ? around : text;
    return text;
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
        .optional_names = pool_table_by_name(pool),
        .bindings = pool_list(pool),
    };
    g_autoptr(GError) error = NULL;
    if (!input->text || !subject_parse(pool, locate(input), &input->subject, &error)) {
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
        demand_add(binding);
}

static uint32_t add_want(struct input *input, struct want want)
{
    g_ptr_array_add(input->wants, pool_copy(input->owner->graph->pool, &want, sizeof want));
    FOR_EACH (struct binding, binding, input->bindings) {
        /* The event has been taken already, so the column is absent if it lacks the field. */
        binding_resolve_wants(binding);
        demand_add(binding);
    }
    return input->wants->len;
}

void input_add_want(struct input *input, const struct want *want)
{
    add_want(input, *want);
}

uint32_t host_want(struct pav_instance *self, uint32_t number, const char *field, uint32_t role,
                   uint32_t flags)
{
    struct pool *pool = instance_of(self)->graph->pool;
    return add_want(input_at(self, number), (struct want){pool_text(pool, field), role, flags});
}

void host_require(struct pav_instance *self, uint32_t number, const char *field, uint32_t op,
                  const char *value)
{
    struct pool *pool = instance_of(self)->graph->pool;
    struct input *input = input_at(self, number);
    input->required = syntax_and(pool, input->required, syntax_test(pool, field, op, value));
}

int32_t host_require_where(struct pav_instance *self, uint32_t number, const char *tests)
{
    struct pool *pool = instance_of(self)->graph->pool;
    struct input *input = input_at(self, number);
    g_autoptr(GError) error = NULL;
    const struct syntax *condition = rule_parse_where(pool, tests, &error);
    input->required = syntax_and(pool, input->required, condition);
    return condition ? PAV_OK : pav_fail(self, "`%s`: %s", tests, error->message);
}

uint32_t host_compare(struct pav_instance *self, uint32_t number, uint32_t op, const char *limit)
{
    struct pool *pool = instance_of(self)->graph->pool;
    const struct detector *detector = as_detector(instance_of(self));
    const struct syntax *test = detector ? detector->test : NULL;
    struct input *input = input_at(self, number);
    bool is_the_rules =
        test && test->op == op && strcmp(span_text(pool, test->right->span), limit) == 0;
    input->compared = is_the_rules ? test : syntax_test(pool, NULL, op, limit);
    return add_want(input, (struct want){.is_comparand = true});
}

uint32_t host_limit(struct pav_instance *self, const char *field, struct pav_value *value)
{
    struct detector *function = as_detector(instance_of(self));
    const struct input *caller = function ? function->caller : NULL;
    if (!caller)
        return 0;
    function->exclusive = true;
    const struct reading *reading = caller->subject.readings->pdata[0];
    if (!caller->compared || caller->subject.arithmetic ||
        (reading->field && strcmp(reading->field, field) != 0))
        return 0;
    struct scope scope = {instance_of(self)->graph->pool, &(struct pav_event){.name = ""}, ""};
    const struct pav_expression *limit = type_value(&scope, caller->compared->right);
    if (!limit || limit->kind != PAV_EXPRESSION_CONSTANT || !pav_is_number(&limit->constant))
        return 0;
    *value = limit->constant;
    return caller->compared->op;
}

void host_pair(struct pav_instance *self, const struct pav_event *begin,
               const struct pav_event *end, uint32_t flags)
{
    const struct pav_event *declared_end = NULL;
    FOR_EACH (const struct input, input, instance_of(self)->inputs)
        FOR_EACH (const struct binding, binding, input->bindings)
            declared_end = binding->view == end ? &binding->event->public : declared_end;
    FOR_EACH (const struct input, input, instance_of(self)->inputs) {
        FOR_EACH (struct binding, binding, input->bindings) {
            if (binding->view == begin) {
                binding->end = declared_end;
                binding->pair_flags = flags;
            }
        }
    }
}

void host_request(struct pav_instance *self, uint32_t number, const char *const *lines)
{
    input_at(self, number)->request = pool_texts(instance_of(self)->graph->pool, lines);
}

uint32_t host_names_field(struct pav_instance *self, uint32_t number)
{
    const struct input *input = input_at(self, number);
    return input->reading && (input->reading->field || input->subject.arithmetic);
}

void host_need_stacks(struct pav_instance *self)
{
    instance_of(self)->needs_stacks = true;
}

void host_need_history(struct pav_instance *self, uint32_t points)
{
    struct instance *instance = instance_of(self);
    instance->needs_history = MIN(points, MAX_HISTORY);
    instance->needs_whole_history =
        points > 0 && !(instance->plugin->api.flags & PAV_PLUGIN_SPARSE_HISTORY);
}
