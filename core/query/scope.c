#include "query/scope.h"

#include "base/message.h"
#include "query/literal.h"

static const char *suggest_field(const struct scope *scope, const char *word)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (uint32_t i = 0; i < scope->event->n_fields; i++)
        if (scope->event->fields[i]->role != PAV_ROLE_PARTIAL)
            g_ptr_array_add(names, (void *)scope->event->fields[i]->name);
    if (strstr(word, "stack") && pav_event_field(scope->event, "stack") < 0)
        g_ptr_array_add(names, "stack");
    return suggest(scope->pool, word, names, "fields");
}

static const struct pav_expression *find_field(const struct scope *scope, const char *name)
{
    int32_t field = pav_event_field(scope->event, name);
    return field < 0 ? NULL : expression_field(scope->pool, scope->event, field);
}

const struct pav_expression *scope_field(struct scope *scope, const char *name, struct span place)
{
    const struct pav_expression *field = find_field(scope, name);
    if (field)
        return field;
    if (g_str_has_prefix(name, "str("))
        return scope_refuse(scope, place,
                            "%s cannot give %s; write str(POINTER[, LENGTH]), with a field of a "
                            "live system call or probe, and a number or a field for the length%s",
                            scope->event->name, name, suggest_field(scope, ""));
    return scope_refuse(scope, place, "%s has no field \"%s\"%s", scope->event->name, name,
                        suggest_field(scope, name));
}

const struct pav_expression *scope_default(const struct scope *scope)
{
    for (uint32_t i = scope->event->n_fields; i-- > 0;)
        if (scope->event->fields[i]->flags & PAV_FIELD_DEFAULT)
            return expression_field(scope->pool, scope->event, i);
    return NULL;
}

void scope_refuse_default(struct scope *scope, struct span place)
{
    const char *event = scope->event->name;
    scope->problem = span_point(scope->pool, place,
                                "%s has no value of its own, so name a field, as in %s.FIELD%s",
                                event, event, suggest_field(scope, ""));
}

/* What follows the event's name and a dot, or else the name itself. */
static const char *without_event(const struct scope *scope, const char *name)
{
    size_t length = strlen(scope->event_as_typed);
    bool has_event = strncmp(name, scope->event_as_typed, length) == 0 && name[length] == '.';
    return has_event ? name + length + 1 : name;
}

static const struct pav_expression *find_name(const struct scope *scope, const char *name)
{
    const struct pav_expression *field = find_field(scope, name);
    if (!field && strcmp(name, scope->event_as_typed) == 0)
        return scope_default(scope);
    return field ? field : find_field(scope, without_event(scope, name + (*name == '$')));
}

const struct pav_expression *scope_find(const struct scope *scope, struct span span)
{
    struct pool names = {0};
    const struct pav_expression *field = find_name(scope, span_unquote(&names, span));
    field = field ? field : find_name(scope, span_text(&names, span));
    pool_clear(&names);
    if (field && scope->names_are_optional)
        g_hash_table_insert(scope->optional_names, (void *)span_text(scope->pool, span), NULL);
    return field;
}

/* What every event has, although no field holds it. */
static const struct pav_expression *find_builtin(const struct scope *scope, const char *name)
{
    static const struct pav_field event =
        PAV_FIELD(.name = "event", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL);
    static const struct pav_field stack =
        PAV_FIELD(.name = "stack", .kind = PAV_TEXT, .role = PAV_ROLE_STACK,
                  .flags = PAV_FIELD_QUIET);
    if (strcmp(name, event.name) == 0)
        return expression_constant(scope->pool, pav_text(scope->event->name), &event);
    if (strcmp(name, stack.name) != 0)
        return NULL;
    return expression_new(scope->pool,
                          (struct pav_expression){.kind = PAV_EXPRESSION_STACK, .type = &stack});
}

const struct pav_field *scope_computed_type(const struct scope *scope, struct span span,
                                            const char *unit)
{
    struct pav_field type =
        PAV_FIELD(.name = span_text(scope->pool, span), .unit = unit, .flags = PAV_FIELD_COMPUTED);
    return pool_copy(scope->pool, &type, sizeof type);
}

static const struct pav_expression *find_number(const struct scope *scope, struct span span)
{
    static const struct pav_field number = PAV_FIELD(.kind = PAV_FLOAT);
    static const char *const units[] = {[PAV_DURATION] = "ns", [PAV_SIZE] = "B"};
    const char *text = span_text(scope->pool, span);
    struct pav_value value;
    enum pav_dimension dimension;
    if (literal_percentage(text, &value))
        return expression_constant(scope->pool, value, scope_computed_type(scope, span, NULL));
    if (pav_literal_parse(text, &number, PAV_LESS, &value) ||
        pav_quantity_parse(text, &value, &dimension))
        return NULL;
    return expression_constant(scope->pool, value,
                               scope_computed_type(scope, span, units[dimension]));
}

const struct pav_expression *scope_word(struct scope *scope, struct span span)
{
    const char *name = span_unquote(scope->pool, span);
    if (strcmp(name, scope->event_as_typed) == 0) {
        scope_refuse_default(scope, span);
        return NULL;
    }
    name = without_event(scope, name + (*name == '$'));
    const struct pav_expression *found = find_builtin(scope, name);
    found = found ? found : find_number(scope, span);
    found = found ? found : scope_field(scope, name, span);
    if (found || !scope->names_are_optional)
        return found;
    const char *spelling = span_text(scope->pool, span);
    if (!g_hash_table_contains(scope->optional_names, spelling))
        g_hash_table_insert(scope->optional_names, (void *)spelling, (void *)scope->problem);
    scope->problem = NULL;
    struct pav_field type = PAV_FIELD(.name = name, .flags = PAV_FIELD_LABEL);
    return expression_constant(scope->pool, pav_none(), pool_copy(scope->pool, &type, sizeof type));
}
