/* Turns the names and literals of an input into an event's field numbers and values. */
#include "message.h"
#include "plan/wiring.h"

static struct pool *pool_of(const struct binding *binding)
{
    return binding->input->owner->graph->pool;
}

static const char *suggest_field(const struct binding *binding, const char *word)
{
    const struct pav_event *event = &binding->event->public;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t i = 0; i < event->n_fields; i++)
        g_ptr_array_add(names, (void *)event->fields[i]->name);
    return suggest(pool_of(binding), word, names, "fields");
}

static const char *lacks_field(const struct binding *binding, const char *name)
{
    return pool_format(pool_of(binding), "%s has no field \"%s\"%s", binding->event->public.name,
                       name, suggest_field(binding, name));
}

static const char *find_field(struct binding *binding, const char *name, int32_t *field)
{
    *field = pav_event_field(&binding->event->public, name);
    if (*field < 0)
        return lacks_field(binding, name);
    binding->named[*field] = true;
    return NULL;
}

static const char *lacks_value(const struct binding *binding)
{
    const char *event = binding->event->public.name;
    return pool_format(pool_of(binding),
                       "%s has no value of its own, so name a field, as in %s.FIELD%s", event,
                       event, suggest_field(binding, ""));
}

static const char *resolve_subject(struct binding *binding, const char *name, int32_t *subject)
{
    const struct pav_event *event = &binding->event->public;
    *subject = -1;
    for (uint32_t i = 0; i < event->n_fields; i++)
        if (event->fields[i]->flags & PAV_FIELD_DEFAULT)
            *subject = (int32_t)i;
    const char *problem = name ? find_field(binding, name, subject) : NULL;
    if (problem || !(binding->input->flags & PAV_INPUT_NUMERIC))
        return problem;
    if (*subject < 0)
        return lacks_value(binding);
    const struct pav_field *field = event->fields[*subject];
    if (field->kind == PAV_TEXT || field->kind == PAV_BYTES)
        return pool_format(pool_of(binding), "%s.%s is text, and a number is needed", event->name,
                           field->name);
    return NULL;
}

/* Lawful tests that seldom mean what they say. */
static void warn_of_slips(struct binding *binding, const struct pav_test *test, const char *typed)
{
    struct input *input = binding->input;
    const char *unit = binding->event->public.fields[test->field]->unit;
    bool is_equality = test->op == PAV_EQUAL || test->op == PAV_NOT_EQUAL;
    const char *slip = NULL;
    if (is_equality && g_ascii_isalnum(*typed) && strchr(typed, '*'))
        slip = "is compared letter for letter; use ~ for a glob, or put it in quotes";
    else if (g_strcmp0(unit, "ns") == 0 && *typed != '0' &&
             g_ascii_string_to_unsigned(typed, 10, 1, 999, NULL, NULL))
        slip = "means nanoseconds; give it a unit, as in 20ms";
    if (slip && !input->warned_of_slip)
        say(PAV_LOG_WARNING, "%s: %s %s", input->owner->origin, typed, slip);
    input->warned_of_slip |= slip != NULL;
}

static const char *add_test(struct binding *binding, const struct condition *condition)
{
    int32_t field = g_array_index(binding->columns, int32_t, 0);
    const char *problem = condition->field ? find_field(binding, condition->field, &field) : NULL;
    if (problem || field < 0)
        return problem ? problem : lacks_value(binding);

    const struct pav_event *event = &binding->event->public;
    struct pav_test test = {.field = field, .op = condition->op};
    problem = pav_literal_parse(condition->value, event->fields[field], test.op, &test.value);
    const char *colon = strchr(condition->value, ':');
    if (problem && colon && g_ascii_isalpha(colon[1]))
        problem = "put a space after the colon that starts the actions";
    if (problem)
        return pool_format(pool_of(binding), "cannot compare %s.%s with %s: %s", event->name,
                           event->fields[field]->name, condition->value, problem);
    warn_of_slips(binding, &test, condition->value);
    test.value = pool_value(pool_of(binding), test.value);
    g_array_append_val(binding->tests, test);
    return NULL;
}

static const char *add_tests(struct binding *binding, const GPtrArray *conditions)
{
    const char *problem = NULL;
    FOR_EACH (const struct condition, condition, conditions)
        problem = problem ? problem : add_test(binding, condition);
    return problem;
}

static bool is_delivered(const struct event *event, int32_t field)
{
    for (uint64_t i = 0; i < event->public.n_wanted; i++)
        if (event->public.wanted[i] == (uint32_t)field)
            return true;
    return !event->final;
}

const char *binding_resolve_wants(struct binding *binding)
{
    const GPtrArray *wants = binding->input->wants;
    const struct pav_event *event = &binding->event->public;
    const char *problem = NULL;
    while (binding->columns->len <= wants->len) {
        const struct want *want = wants->pdata[binding->columns->len - 1];
        int32_t field =
            want->field ? pav_event_field(event, want->field) : pav_event_role(event, want->role);
        if (!problem && want->field && field < 0 && !(want->flags & PAV_WANT_OPTIONAL))
            problem = lacks_field(binding, want->field);
        field = is_delivered(binding->event, field) ? field : -1;
        g_array_append_val(binding->columns, field);
    }
    return problem;
}

const char *binding_resolve(struct binding *binding, const struct reading *reading)
{
    struct pool *pool = pool_of(binding);
    const struct input *input = binding->input;
    binding->columns = pool_array(pool, sizeof(int32_t));
    binding->tests = pool_array(pool, sizeof(struct pav_test));
    binding->named = pool_new(pool, bool, binding->event->public.n_fields);
    binding->by = -1;

    int32_t subject;
    const char *problem = resolve_subject(binding, reading->field, &subject);
    g_array_append_val(binding->columns, subject);
    if (!problem && (input->flags & PAV_INPUT_MAIN)) {
        problem = add_tests(binding, input->owner->where);
        if (!problem && input->owner->self.by)
            problem = find_field(binding, input->owner->self.by, &binding->by);
    }
    binding->n_where = binding->tests->len;
    problem = problem ? problem : add_tests(binding, input->required);
    return problem ? problem : binding_resolve_wants(binding);
}
