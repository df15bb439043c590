#include "query/types.h"

#include "base/message.h"
#include "query/literal.h"
#include "query/units.h"

#include <math.h>

static bool is_text(const struct pav_field *type)
{
    return type->kind == PAV_TEXT || type->kind == PAV_BYTES;
}

/* ---- Arithmetic ------------------------------------------------------------------------------ */

/* Whole factors and their inverses keep integers exact. */
static const struct pav_expression *scale(const struct scope *scope,
                                          const struct pav_expression *value, double factor,
                                          const struct pav_field *type)
{
    double size = factor < 1 ? 1 / factor : factor;
    bool is_whole = size < 0x1p63 && fabs(size - round(size)) < size * 1e-12;
    if (is_whole && round(size) == 1)
        return value;
    struct pav_value constant = is_whole ? pav_int(llround(size)) : pav_float(size);
    return expression_new(scope->pool,
                          (struct pav_expression){
                              .kind = factor < 1 ? PAV_EXPRESSION_DIVIDE : PAV_EXPRESSION_MULTIPLY,
                              .left = value,
                              .right = expression_constant(scope->pool, constant, NULL),
                              .type = type});
}

/* Only arithmetic says with an empty unit that there is none. */
static const char *unit_of(const struct pav_expression *value)
{
    const char *unit = value->type->unit;
    return unit && (*unit || (value->type->flags & PAV_FIELD_COMPUTED)) ? unit : NULL;
}

/* Puts `right` into the unit of `left`. */
static const struct pav_expression *convert(struct scope *scope, const struct syntax *syntax,
                                            const struct pav_expression *left,
                                            const struct pav_expression *right)
{
    double factor = unit_conversion(unit_of(right), unit_of(left));
    if (factor != 0)
        return scale(scope, right, factor, left->type);
    return scope_refuse(scope, syntax->right->span, "the units clash: %s is %s, and %s is %s",
                        left->type->name, unit_describe(scope->pool, unit_of(left)),
                        right->type->name, unit_describe(scope->pool, unit_of(right)));
}

static const struct pav_expression *type_number(struct scope *scope, const struct syntax *syntax)
{
    const struct pav_expression *value = type_value(scope, syntax);
    if (value && is_text(value->type))
        return scope_refuse(scope, syntax->span, "%s is text, and arithmetic needs a number",
                            value->type->name);
    return value;
}

static const struct pav_expression *type_arithmetic(struct scope *scope,
                                                    const struct syntax *syntax)
{
    struct pav_expression result = {.kind = syntax->op, .left = type_number(scope, syntax->left)};
    result.right = result.left ? type_number(scope, syntax->right) : NULL;
    if (!result.right)
        return NULL;
    const char *left = unit_of(result.left), *right = unit_of(result.right);
    const char *unit = left ? left : right;
    double factor = 1;
    if (syntax->op == PAV_EXPRESSION_DIVIDE && !left && g_strcmp0(right, "ns") == 0 &&
        result.right->kind == PAV_EXPRESSION_CONSTANT)
        return scope_refuse(
            scope, syntax->right->span,
            "%s has no unit, so this could be a rate or a ratio; divide by a plain number",
            result.left->type->name);
    if (syntax->op == PAV_EXPRESSION_MULTIPLY || syntax->op == PAV_EXPRESSION_DIVIDE)
        unit = unit_combine(scope->pool, left, right, syntax->op == PAV_EXPRESSION_DIVIDE, &factor);
    else if (!(result.right = convert(scope, syntax, result.left, result.right)))
        return NULL;
    result.type = scope_computed_type(scope, syntax->span, unit);
    return scale(scope, expression_new(scope->pool, result), factor, result.type);
}

const struct pav_expression *type_value(struct scope *scope, const struct syntax *syntax)
{
    const struct pav_expression *field = scope_find(scope, syntax->span);
    if (field)
        return field;
    if (syntax->kind == SYNTAX_WORD)
        return scope_word(scope, syntax->span);
    if (syntax->kind == SYNTAX_ARITHMETIC)
        return type_arithmetic(scope, syntax);
    scope->problem = syntax->problem;
    return syntax->left ? type_value(scope, syntax->left) : NULL;
}

const struct pav_expression *type_optional_value(struct scope *scope, const struct syntax *syntax)
{
    scope->names_are_optional = scope->optional_names;
    const struct pav_expression *value = type_value(scope, syntax);
    scope->names_are_optional = false;
    return value;
}

/* ---- Conditions ------------------------------------------------------------------------------ */

static const struct pav_expression *test_values(struct scope *scope, const struct syntax *syntax,
                                                const struct pav_expression *left)
{
    const struct pav_expression *right = type_value(scope, syntax->right);
    if (!right)
        return NULL;
    const struct pav_field *a = left->type, *b = right->type;
    bool is_ordering = syntax->op >= PAV_LESS && syntax->op <= PAV_GREATER_EQUAL;
    bool b_is_number = (b->kind != PAV_NONE && !is_text(b)) || (b->flags & PAV_FIELD_COMPUTED);
    if ((is_text(a) && b_is_number) || (is_text(b) && a->kind != PAV_NONE && !is_text(a)))
        return scope_refuse(scope, syntax->span, "the types clash: %s is text, and %s is a number",
                            (is_text(a) ? a : b)->name, (is_text(a) ? b : a)->name);
    if (is_ordering && (is_text(a) || is_text(b)))
        return scope_refuse(scope, syntax->span, "%s is text, which takes ==, != or ~",
                            (is_text(a) ? a : b)->name);
    if (syntax->op == OPERATOR_HAS || (syntax->op == PAV_GLOB && b_is_number))
        return scope_refuse(scope, syntax->right->span, "%s",
                            syntax->op == PAV_GLOB ? "~ takes text" : "& takes flags, or a number");
    right = convert(scope, syntax, left, right);
    return right ? expression_test(scope->pool, left, syntax->op, right) : NULL;
}

/* A field of text whose name holds that of this one, as one for a pointer's text may. */
static const char *find_text_version(const struct scope *scope, const struct pav_field *type)
{
    for (uint32_t i = 0; i < scope->event->n_fields; i++) {
        const struct pav_field *field = scope->event->fields[i];
        if (is_text(field) && !is_text(type) && strstr(field->name, type->name))
            return field->name;
    }
    return NULL;
}

static const struct pav_expression *refuse_literal(struct scope *scope, const struct syntax *value,
                                                   const struct literal_test *test)
{
    const char *problem = test->problem, *colon = strchr(test->value, ':');
    if (colon && g_ascii_isalpha(colon[1]))
        problem = "put a space after the colon that starts the actions";
    else if (pav_event_field(scope->event, test->value) >= 0)
        problem = pool_format(scope->pool, "write $%s for the field of that name", test->value);
    else if (g_ascii_isalpha(*test->value) && strchr(test->value, '('))
        problem = "to compare two aggregates, write A - B > 0";
    else if (test->op == PAV_GLOB && find_text_version(scope, test->left->type))
        problem = pool_format(scope->pool, "%s; did you mean %s?", problem,
                              find_text_version(scope, test->left->type));
    else if (g_ascii_isalpha(*test->value) && strpbrk(test->value, "+*/"))
        problem = "write arithmetic with spaces, and a field with $, as in $count / 2";
    bool is_field = test->left->kind == PAV_EXPRESSION_FIELD;
    return scope_refuse(scope, value->span, "cannot compare %s%s%s with %s: %s",
                        is_field ? scope->event->name : "", is_field ? "." : "",
                        test->left->type->name, test->value, problem);
}

static const struct pav_expression *type_test(struct scope *scope, const struct syntax *syntax)
{
    const struct syntax *value = syntax->right;
    struct literal_test test = {
        .left = syntax->left ? type_value(scope, syntax->left) : scope->subject,
        .op = syntax->op,
        .value = span_text(scope->pool, value->span),
        .may_be_text = value->may_be_literal,
    };
    if (!test.left && !syntax->left)
        scope_refuse_default(scope, value->span);
    if (!test.left)
        return NULL;
    if (test.left->kind == PAV_EXPRESSION_CONSTANT && test.left->constant.kind == PAV_NONE)
        return expression_test(scope->pool, test.left, PAV_EQUAL, test.left);
    bool is_expression = value->kind != SYNTAX_WORD || *test.value == '$';
    if (is_expression && !value->may_be_literal)
        return test_values(scope, syntax, test.left);

    const struct pav_expression *condition = literal_test(scope->pool, &test);
    if (!condition)
        return is_expression ? test_values(scope, syntax, test.left)
                             : refuse_literal(scope, value, &test);
    if (!test.warning && expression_is_simple_test(condition) &&
        pav_is_string(&condition->right->constant) &&
        pav_event_field(scope->event, test.value) >= 0)
        test.warning = "is text here; put it in quotes, or put $ before it for the field";
    if (test.warning && !scope->warning)
        scope->warning = pool_format(scope->pool, "%s %s", test.value, test.warning);
    return condition;
}

static const struct pav_expression *type_logic(struct scope *scope, const struct syntax *syntax)
{
    const struct pav_expression *left = type_condition(scope, syntax->left);
    if (!left || syntax->kind == SYNTAX_NOT)
        return left ? expression_not(scope->pool, left) : NULL;
    const struct pav_expression *right = type_condition(scope, syntax->right);
    uint32_t kind = syntax->kind == SYNTAX_AND ? PAV_EXPRESSION_AND : PAV_EXPRESSION_OR;
    if (!right)
        return NULL;
    return expression_new(scope->pool,
                          (struct pav_expression){.kind = kind, .left = left, .right = right});
}

const struct pav_expression *type_condition(struct scope *scope, const struct syntax *syntax)
{
    if (syntax->kind == SYNTAX_TEST)
        return type_test(scope, syntax);
    bool were_optional = scope->names_are_optional;
    scope->names_are_optional |= scope->optional_names && syntax->kind != SYNTAX_AND;
    const struct pav_expression *condition = type_logic(scope, syntax);
    scope->names_are_optional = were_optional;
    return condition;
}
