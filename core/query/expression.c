#include "query/expression.h"

#include <math.h>

/* ---- Making ---------------------------------------------------------------------------------- */

static bool is_constant(const struct pav_expression *expression)
{
    return expression && expression->kind == PAV_EXPRESSION_CONSTANT;
}

const struct pav_expression *expression_new(struct pool *pool, struct pav_expression expression)
{
    if (expression.type && is_constant(expression.left) && is_constant(expression.right))
        return expression_constant(pool, expression_value(&expression, NULL), expression.type);
    expression.size = sizeof expression;
    return pool_copy(pool, &expression, sizeof expression);
}

const struct pav_expression *expression_field(struct pool *pool, const struct pav_event *event,
                                              uint32_t field)
{
    return expression_new(pool, (struct pav_expression){.kind = PAV_EXPRESSION_FIELD,
                                                        .field = field,
                                                        .type = event->fields[field]});
}

const struct pav_expression *expression_constant(struct pool *pool, struct pav_value value,
                                                 const struct pav_field *type)
{
    static const struct pav_field number = PAV_FIELD(.name = "");
    return expression_new(pool, (struct pav_expression){.kind = PAV_EXPRESSION_CONSTANT,
                                                        .constant = pool_value(pool, value),
                                                        .type = type ? type : &number});
}

const struct pav_expression *expression_test(struct pool *pool, const struct pav_expression *left,
                                             uint32_t op, const struct pav_expression *right)
{
    return expression_new(pool,
                          (struct pav_expression){
                              .kind = PAV_EXPRESSION_TEST, .op = op, .left = left, .right = right});
}

const struct pav_expression *expression_test_bits(struct pool *pool,
                                                  const struct pav_expression *value, uint64_t mask,
                                                  uint32_t op, uint64_t bits)
{
    static const struct pav_field type = PAV_FIELD(.name = "", .kind = PAV_UINT);
    struct pav_expression masked = {.kind = PAV_EXPRESSION_BIT_AND,
                                    .left = value,
                                    .right = expression_constant(pool, pav_uint(mask), &type),
                                    .type = &type};
    return expression_test(pool, expression_new(pool, masked), op,
                           expression_constant(pool, pav_uint(bits), &type));
}

const struct pav_expression *expression_not(struct pool *pool,
                                            const struct pav_expression *condition)
{
    return expression_new(pool,
                          (struct pav_expression){.kind = PAV_EXPRESSION_NOT, .left = condition});
}

const struct pav_expression *expression_and(struct pool *pool, const struct pav_expression *left,
                                            const struct pav_expression *right)
{
    if (!left || !right)
        return left ? left : right;
    return expression_new(
        pool, (struct pav_expression){.kind = PAV_EXPRESSION_AND, .left = left, .right = right});
}

/* ---- Evaluating ------------------------------------------------------------------------------ */

__extension__ typedef __int128 wide;

static bool is_integer(const struct pav_value *value)
{
    return pav_is_number(value) && value->kind != PAV_FLOAT;
}

static wide widen(const struct pav_value *value)
{
    return value->kind == PAV_UINT ? (wide)value->as.u : (wide)value->as.i;
}

/* False if the result is no 64-bit integer. */
static bool calculate_exactly(uint32_t kind, wide a, wide b, struct pav_value *result)
{
    wide number = kind == PAV_EXPRESSION_ADD ? a + b : a - b;
    if (kind == PAV_EXPRESSION_MULTIPLY && __builtin_mul_overflow(a, b, &number))
        return false;
    if (kind == PAV_EXPRESSION_DIVIDE && (b == 0 || (number = a / b) * b != a))
        return false;
    *result = number > INT64_MAX ? pav_uint((uint64_t)number) : pav_int((int64_t)number);
    return number >= INT64_MIN && number <= UINT64_MAX;
}

static struct pav_value calculate(uint32_t kind, struct pav_value left, struct pav_value right)
{
    bool integers = is_integer(&left) && is_integer(&right);
    struct pav_value result;
    if (kind == PAV_EXPRESSION_BIT_AND)
        return integers ? pav_uint(left.as.u & right.as.u) : pav_none();
    if (integers && calculate_exactly(kind, widen(&left), widen(&right), &result))
        return result;
    if (!pav_is_number(&left) || !pav_is_number(&right))
        return pav_none();
    double a = pav_to_double(&left), b = pav_to_double(&right);
    double number = kind == PAV_EXPRESSION_ADD        ? a + b
                    : kind == PAV_EXPRESSION_SUBTRACT ? a - b
                    : kind == PAV_EXPRESSION_MULTIPLY ? a * b
                    : b != 0                          ? a / b
                                                      : NAN;
    return isfinite(number) ? pav_float(number) : pav_none();
}

static struct pav_value decode(const struct pav_expression *operand,
                               const struct row_context *context)
{
    char buffer[PAV_NOTATION_TEXT];
    struct pav_value value = expression_value(operand, context);
    const char *text = pav_notation_format(operand->type->notation, &value, buffer);
    return text ? pav_text(pool_text(context->scratch, text)) : value;
}

static void append_frame(GString *text, const struct pav_frame *frame)
{
    if (text->len > 0)
        g_string_append_c(text, ';');
    if (frame->function)
        g_string_append(text, frame->function);
    else
        g_string_append_printf(text, "%s+%#" G_GINT64_MODIFIER "x",
                               frame->module ? frame->module : "", frame->address);
    if (frame->line) {
        /* printf would take most of the time of `by stack`. */
        char digits[24], *first = digits + sizeof digits;
        for (uint64_t line = frame->line; line; line /= 10)
            *--first = (char)('0' + line % 10);
        *--first = ':';
        g_string_append_len(text, first, digits + sizeof digits - first);
    }
}

static struct pav_value stack_as_text(const struct row_context *context)
{
    const struct pav_batch *batch = context->batch;
    struct pav_stack *stack = batch->stack ? batch->stack(batch->context, context->row) : NULL;
    if (!stack)
        return pav_none();
    const struct pav_frames *frames = stack->resolve(stack);
    GString *text = g_string_sized_new(255);
    for (uint64_t i = 0; frames && i < frames->count; i++)
        append_frame(text, frames->frames[i]);
    if (frames && frames->count == 0 && (frames->flags & PAV_FRAMES_LOST))
        g_string_append(text, "(lost)");
    stack->release(stack);
    const char *kept = pool_adopt(context->scratch, g_string_free(text, FALSE), g_free);
    return pav_text(*kept ? kept : NULL);
}

struct pav_value expression_value(const struct pav_expression *expression,
                                  const struct row_context *context)
{
    switch (expression->kind) {
    case PAV_EXPRESSION_FIELD:
        return context->batch->columns[expression->field][context->row];
    case PAV_EXPRESSION_CONSTANT:
        return expression->constant;
    case PAV_EXPRESSION_DECODE:
        return decode(expression->left, context);
    case PAV_EXPRESSION_STACK:
        return stack_as_text(context);
    default:
        return calculate(expression->kind, expression_value(expression->left, context),
                         expression_value(expression->right, context));
    }
}

static bool test_network(const struct pav_expression *test, const struct row_context *context)
{
    uint8_t address[16];
    struct pav_value value = expression_value(test->left, context);
    if (!pav_notation_address(test->left->type->notation, &value, address))
        return false;
    const uint8_t *network = (const uint8_t *)test->constant.as.text;
    int64_t bytes = test->right->constant.as.i / 8, bits = test->right->constant.as.i % 8;
    bool inside = memcmp(address, network, bytes) == 0 &&
                  (bits == 0 || (address[bytes] ^ network[bytes]) >> (8 - bits) == 0);
    return inside == (test->op == PAV_EQUAL);
}

bool expression_holds(const struct pav_expression *condition, const struct row_context *context)
{
    const struct pav_expression *left = condition->left, *right = condition->right;
    switch (condition->kind) {
    case PAV_EXPRESSION_AND:
        return expression_holds(left, context) && expression_holds(right, context);
    case PAV_EXPRESSION_OR:
        return expression_holds(left, context) || expression_holds(right, context);
    case PAV_EXPRESSION_NOT:
        return !expression_holds(left, context);
    case PAV_EXPRESSION_NETWORK:
        return test_network(condition, context);
    default: {
        struct pav_value a = expression_value(left, context), b = expression_value(right, context);
        return pav_value_test(&a, condition->op, &b);
    }
    }
}
