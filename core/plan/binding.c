#include "plan/binding.h"

#include "base/message.h"
#include "plan/events.h"
#include "query/partial.h"
#include "query/types.h"

static struct pool *pool_of(const struct binding *binding)
{
    return binding->input->owner->graph->pool;
}

/* Notes the fields that a rule names, and whether it needs stacks. Takes NULL. */
static void note_uses(struct binding *binding, const struct pav_expression *expression)
{
    if (!expression)
        return;
    if (expression->kind == PAV_EXPRESSION_FIELD)
        binding->named[expression->field] = true;
    binding->reads_stacks |= expression->kind == PAV_EXPRESSION_STACK;
    note_uses(binding, expression->left);
    note_uses(binding, expression->right);
}

/* The field of the view that holds a value under this name. */
static int32_t field_for(struct binding *binding, const struct pav_expression *value,
                         const char *name)
{
    const struct pav_event *event = &binding->event->public;
    note_uses(binding, value);
    if (value->kind == PAV_EXPRESSION_FIELD &&
        (!name || pav_event_field(event, name) == (int32_t)value->field))
        return (int32_t)value->field;
    name = name ? name : value->type->name;
    FOR_EACH (const struct pav_expression, earlier, binding->computed)
        if (strcmp(earlier->type->name, name) == 0)
            return (int32_t)(event->n_fields + earlier_index);

    struct pav_field *type = pool_copy(pool_of(binding), value->type, sizeof *type);
    type->name = name;
    type->flags &= ~(PAV_FIELD_DEFAULT | PAV_FIELD_PRIVATE);
    type->role = type->role == PAV_ROLE_STACK ? PAV_ROLE_STACK : PAV_ROLE_NONE;
    struct pav_expression *computed = pool_copy(pool_of(binding), value, sizeof *value);
    computed->type = type;
    g_ptr_array_add(binding->computed, computed);
    return (int32_t)(event->n_fields + binding->computed->len - 1);
}

static void resolve_subject(struct binding *binding, struct scope *scope,
                            const struct reading *reading)
{
    const struct subject *subject = &binding->input->subject;
    bool is_named = subject->arithmetic || reading->field;
    scope->subject = subject->arithmetic ? type_value(scope, subject->arithmetic)
                     : reading->field    ? scope_field(scope, reading->field, subject->span)
                                         : scope_default(scope);
    if (scope->subject)
        binding->subject =
            is_named ? field_for(binding, scope->subject, NULL) : (int32_t)scope->subject->field;
    if (scope->problem || !(binding->input->flags & PAV_INPUT_NUMERIC))
        return;
    if (!scope->subject)
        scope_refuse_default(scope, subject->span);
    else if (scope->subject->type->kind == PAV_TEXT || scope->subject->type->kind == PAV_BYTES)
        scope->problem =
            span_point(scope->pool, subject->span, "%s.%s is text, and a number is needed",
                       scope->event->name, scope->subject->type->name);
}

/* NULL if there is no condition, or a problem. */
static const struct pav_expression *resolve_condition(struct binding *binding, struct scope *scope,
                                                      const struct syntax *syntax)
{
    const struct pav_expression *condition =
        syntax && !scope->problem ? type_condition(scope, syntax) : NULL;
    note_uses(binding, condition);
    return condition;
}

static void resolve_limit(struct binding *binding, struct scope *scope)
{
    const struct input *input = binding->input;
    const struct pav_expression *required = resolve_condition(binding, scope, input->required);
    const struct pav_expression *compared = resolve_condition(binding, scope, input->compared);
    binding->limit = expression_and(scope->pool, required, compared);
    if (compared && compared->kind == PAV_EXPRESSION_TEST && compared->left == scope->subject)
        binding->comparand = compared->right;
    else if (compared && (input->flags & PAV_INPUT_BELOW_LIMIT))
        scope->problem = span_point(scope->pool, input->compared->span,
                                    "with these options it takes only a plain comparison");
}

static void resolve_keys(struct binding *binding, struct scope *scope, struct keys *keys)
{
    const struct input *input = binding->input;
    if (!keys->settled && keys->names[1] && pav_event_field(scope->event, keys->text) >= 0)
        keys_make_single(scope->pool, keys);
    if (keys->names[1] && (input->owner->plugin->api.flags & PAV_PLUGIN_AGGREGATES) &&
        !(input->flags & PAV_INPUT_UNGROUPED))
        scope->problem = pool_format(scope->pool, "the %s detector takes only one key after `by`",
                                     input->owner->plugin->name);
    FOR_EACH (const struct syntax, key, keys->syntax) {
        const struct pav_expression *value = scope->problem ? NULL : type_value(scope, key);
        if (!value)
            return;
        binding->reads_stacks |= value->type->role == PAV_ROLE_STACK;
        binding->keys[binding->n_keys++] = field_for(binding, value, keys->names[key_index]);
    }
    keys->settled = true;
}

static void resolve_shown(struct binding *binding, struct scope *scope, const GPtrArray *shown)
{
    FOR_EACH (const struct syntax, item, shown) {
        const struct pav_expression *value =
            scope->problem ? NULL : type_optional_value(scope, item);
        if (!value)
            return;
        int32_t field = field_for(binding, value, syntax_name(scope->pool, item));
        g_ptr_array_add(binding->shown_names, (void *)binding_column(binding, field)->type->name);
    }
}

const struct pav_expression *binding_column(const struct binding *binding, int32_t field)
{
    const struct pav_event *event = &binding->event->public;
    if (field < 0)
        return NULL;
    if ((uint32_t)field >= event->n_fields)
        return binding->computed->pdata[field - event->n_fields];
    return expression_field(pool_of(binding), event, field);
}

static bool is_provided(const struct event *event, int32_t field)
{
    for (uint64_t i = 0; i < event->public.n_wanted; i++)
        if (event->public.wanted[i] == (uint32_t)field)
            return true;
    return !event->final || (uint32_t)field >= event->public.n_fields;
}

const char *binding_resolve_wants(struct binding *binding)
{
    const GPtrArray *wants = binding->input->wants;
    const struct pav_event *view = binding->view;
    struct scope scope = {.pool = pool_of(binding), .event = view};
    while (binding->columns->len <= wants->len) {
        const struct want *want = wants->pdata[binding->columns->len - 1];
        int32_t field = want->field          ? pav_event_field(view, want->field)
                        : want->is_comparand ? -1
                                             : pav_event_role(view, want->role);
        if (!scope.problem && want->field && field < 0 && !(want->flags & PAV_WANT_OPTIONAL))
            scope_field(&scope, want->field, span_find(binding->input->place, want->field));
        const struct pav_expression *column =
            want->is_comparand
                ? binding->comparand
                : binding_column(binding, is_provided(binding->event, field) ? field : -1);
        if (want->flags & PAV_WANT_NAMED)
            note_uses(binding, column);
        g_ptr_array_add(binding->columns, (void *)column);
    }
    return scope.problem;
}

static void resolve_rule(struct binding *binding, struct scope *scope)
{
    const struct input *input = binding->input;
    const struct detector *detector =
        input->flags & PAV_INPUT_MAIN ? as_detector(input->owner) : NULL;
    if (!input->passed_where_on)
        binding->where = resolve_condition(binding, scope, input_where(input));
    if (detector && detector->by && !scope->problem)
        resolve_keys(binding, scope, detector->by);
    if (detector && detector->shown)
        resolve_shown(binding, scope, detector->shown);
    resolve_limit(binding, scope);
    if (!scope->problem && input_has_for(input) && scope->event->window == PAV_WHOLE_RUN)
        scope->problem = span_point(scope->pool, input->subject.span,
                                    "it has one value, at the end of the run, so `for` does not "
                                    "apply; give it a window's length, such as 10s");
    if (!scope->problem)
        binding->is_whole = partial_condition(scope->pool, scope->event, scope->subject,
                                              binding->limit, input->flags);
}

const char *binding_resolve(struct binding *binding, const struct reading *reading)
{
    struct pool *pool = pool_of(binding);
    struct input *input = binding->input;
    struct scope scope = {pool, &binding->event->public, reading->event};
    if (input->owner->graph->planned || strpbrk(reading->event, "*?["))
        scope.optional_names = input->optional_names;
    binding->subject = -1;
    binding->computed = pool_list(pool);
    binding->columns = pool_list(pool);
    binding->shown_names = pool_list(pool);
    binding->named = pool_new(pool, bool, scope.event->n_fields);
    resolve_subject(binding, &scope, reading);
    resolve_rule(binding, &scope);
    if (scope.problem)
        return scope.problem;

    if (scope.warning && !input->warned_of_test)
        say(PAV_LOG_WARNING, "%s: %s", input->owner->origin, scope.warning);
    input->warned_of_test |= scope.warning != NULL;
    binding->view = event_view(binding->event, binding->computed);
    g_ptr_array_add(binding->shown_names, NULL);
    for (uint32_t i = 0; i < binding->n_keys; i++)
        binding->key_names[i] = binding->view->fields[binding->keys[i]]->name;
    g_ptr_array_add(binding->columns, (void *)binding_column(binding, binding->subject));
    return binding_resolve_wants(binding);
}
