/* Comparing values. */
#include "memory.h"

#include <pavcore/helpers.h>

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

static const struct {
    const char *word;
    uint32_t op;
} operators[] = {
    {"==", PAV_EQUAL},
    {"!=", PAV_NOT_EQUAL},
    {"<", PAV_LESS},
    {"<=", PAV_LESS_EQUAL},
    {">", PAV_GREATER},
    {">=", PAV_GREATER_EQUAL},
    {"~", PAV_GLOB},
    {"=", PAV_EQUAL},
    {"equal", PAV_EQUAL},
    {"equals", PAV_EQUAL},
    {"notequal", PAV_NOT_EQUAL},
    {"lessthan", PAV_LESS},
    {"lessthanequalto", PAV_LESS_EQUAL},
    {"lessthanorequalto", PAV_LESS_EQUAL},
    {"greaterthan", PAV_GREATER},
    {"greaterthanequalto", PAV_GREATER_EQUAL},
    {"greaterthanorequalto", PAV_GREATER_EQUAL},
};
#define N_OPERATORS (sizeof operators / sizeof operators[0])

uint32_t pav_operator_parse(const char *word)
{
    for (size_t i = 0; i < N_OPERATORS; i++)
        if (strcasecmp(operators[i].word, word) == 0)
            return operators[i].op;
    return 0;
}

const char *pav_operator_symbol(uint32_t op)
{
    for (size_t i = 0; i < N_OPERATORS; i++)
        if (operators[i].op == op)
            return operators[i].word;
    return "?";
}

/* A long double holds every 64-bit integer exactly, on x86-64 and on aarch64. */
static long double widen(const struct pav_value *value)
{
    if (value->kind == PAV_FLOAT)
        return value->as.f;
    return value->kind == PAV_UINT ? (long double)value->as.u : (long double)value->as.i;
}

static bool order_holds(int order, uint32_t op)
{
    switch (op) {
    case PAV_EQUAL:
        return order == 0;
    case PAV_NOT_EQUAL:
        return order != 0;
    case PAV_LESS:
        return order < 0;
    case PAV_LESS_EQUAL:
        return order <= 0;
    case PAV_GREATER:
        return order > 0;
    case PAV_GREATER_EQUAL:
        return order >= 0;
    default:
        return false;
    }
}

static bool test_strings(const struct pav_value *left, uint32_t op, const struct pav_value *right)
{
    if (op == PAV_GLOB && left->kind == PAV_TEXT)
        return fnmatch(right->as.text, left->as.text, 0) == 0;
    if (op == PAV_GLOB) {
        char *text = pav_checked(strndup(left->as.text, left->length));
        bool matches = fnmatch(right->as.text, text, 0) == 0;
        free(text);
        return matches;
    }
    uint32_t shared = left->length < right->length ? left->length : right->length;
    int order = memcmp(left->as.text, right->as.text, shared);
    if (order == 0)
        order = (left->length > right->length) - (left->length < right->length);
    return order_holds(order, op);
}

/* A table's column may hold both `404` and `timeout`, and `~ "4*"` should see the first as text. */
static bool test_number_as_text(const struct pav_value *left, uint32_t op,
                                const struct pav_value *right)
{
    char digits[PAV_NUMBER_TEXT];
    if (left->kind == PAV_BOOL)
        snprintf(digits, sizeof digits, "%s", left->as.i ? "true" : "false");
    else
        snprintf(digits, sizeof digits, "%.*Lg", left->kind == PAV_FLOAT ? 15 : 20, widen(left));
    struct pav_value text = pav_text(digits);
    return test_strings(&text, op, right);
}

bool pav_value_test(const struct pav_value *left, uint32_t op, const struct pav_value *right)
{
    if (pav_is_number(left) && pav_is_number(right)) {
        long double a = widen(left);
        long double b = widen(right);
        return !isunordered(a, b) && order_holds((a > b) - (a < b), op);
    }
    if (!pav_is_string(right))
        return false;
    if (pav_is_number(left))
        return test_number_as_text(left, op, right);
    return pav_is_string(left) && test_strings(left, op, right);
}
