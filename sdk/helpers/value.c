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
        if (left->kind == PAV_INT && right->kind == PAV_INT)
            return order_holds((left->as.i > right->as.i) - (left->as.i < right->as.i), op);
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

/* A product carries only upwards, so the shift brings the top half back down. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t hash_key(uint64_t hash, const struct pav_value *key)
{
    if (key->kind == PAV_FLOAT && key->as.f == trunc(key->as.f) && key->as.f >= -0x1p63 &&
        key->as.f < 0x1p64)
        return mix(hash, key->as.f < 0 ? (uint64_t)(int64_t)key->as.f : (uint64_t)key->as.f);
    if (!pav_is_string(key))
        return mix(hash, key->kind == PAV_NONE ? 0 : key->as.u);
    const char *bytes = key->as.text;
    uint32_t left = key->length;
    uint64_t word;
    for (; left >= sizeof word; left -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix(hash, word);
    }
    for (word = left; left > 0; left--)
        word = word << 8 | (uint8_t)*bytes++;
    return mix(hash, word);
}

static bool key_equal(const struct pav_value *left, const struct pav_value *right)
{
    if (pav_is_string(left) || pav_is_string(right))
        return pav_is_string(left) && pav_is_string(right) && left->length == right->length &&
               memcmp(left->as.text, right->as.text, left->length) == 0;
    if (left->kind == right->kind && (left->kind == PAV_NONE || left->as.u == right->as.u))
        return true;
    return pav_value_test(left, PAV_EQUAL, right);
}

uint64_t pav_keys_hash(const struct pav_value *keys, uint32_t count)
{
    uint64_t hash = 0;
    for (uint32_t i = 0; i < count; i++)
        hash = hash_key(hash, &keys[i]);
    return hash;
}

bool pav_keys_equal(const struct pav_value *left, const struct pav_value *right, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (!key_equal(&left[i], &right[i]))
            return false;
    return true;
}

struct pav_value *pav_keys_copy(const struct pav_value *keys, uint32_t count)
{
    size_t total = count * sizeof *keys;
    for (uint32_t i = 0; i < count; i++)
        total += pav_is_string(&keys[i]) ? (size_t)keys[i].length + 1 : 0;
    struct pav_value *copy = pav_checked(calloc(1, total + 1));
    char *text = (char *)(copy + count);
    for (uint32_t i = 0; i < count; i++) {
        copy[i] = keys[i];
        if (pav_is_string(&keys[i]) && keys[i].length > 0)
            memcpy(text, keys[i].as.text, keys[i].length);
        if (pav_is_string(&keys[i])) {
            copy[i].as.text = text;
            text += (size_t)keys[i].length + 1;
        }
    }
    return copy;
}
