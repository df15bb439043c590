#include "common/parse/number.h"

#include <glib.h>
#include <math.h>
#include <pavcore/helpers.h>

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int64_t exponent;
    bool negative;
    bool integer; /* It was written with digits only. */
    bool rounded; /* Its last digits did not fit. */
};

static bool is_digit(const char *at, const char *end)
{
    return at < end && *at >= '0' && *at <= '9';
}

static const char *scan_sign(const char *at, const char *end, bool *negative)
{
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

/* `scale` is -1 after the point, and 0 before it. */
static inline const char *scan_digits(const char *at, const char *end, int scale,
                                      struct decimal *decimal)
{
    const char *start = at;
    uint64_t digits = decimal->digits;
    for (; is_digit(at, end) && digits < UINT64_MAX / 10; at++)
        digits = digits * 10 + (*at - '0');
    decimal->digits = digits;
    decimal->exponent += scale * (at - start);
    for (; G_UNLIKELY(is_digit(at, end)); at++) {
        unsigned digit = *at - '0';
        if (!decimal->rounded && decimal->digits == UINT64_MAX / 10 && digit <= UINT64_MAX % 10) {
            decimal->digits = decimal->digits * 10 + digit;
            decimal->exponent += scale;
        } else {
            decimal->rounded = true;
            decimal->exponent += scale + 1;
        }
    }
    return at;
}

static const char *scan_exponent(const char *start, const char *end, struct decimal *decimal)
{
    enum { BEYOND_ANY_DOUBLE = 1000000000 };
    if (start == end || (*start != 'e' && *start != 'E'))
        return start;
    bool negative = false;
    const char *at = scan_sign(start + 1, end, &negative);
    if (!is_digit(at, end))
        return start;
    int64_t exponent = 0;
    for (; is_digit(at, end); at++)
        exponent = MIN(exponent * 10 + (*at - '0'), BEYOND_ANY_DOUBLE);
    decimal->exponent += negative ? -exponent : exponent;
    return at;
}

G_ALWAYS_INLINE static inline size_t scan_decimal(const char *text, size_t length,
                                                  struct decimal *decimal)
{
    const char *end = text + length;
    const char *first = scan_sign(text, end, &decimal->negative);
    const char *point = scan_digits(first, end, 0, decimal);
    const char *at = point;
    if (point < end && *point == '.' && (point > first || is_digit(point + 1, end)))
        at = scan_digits(point + 1, end, -1, decimal);
    if (at == first)
        return 0;
    at = scan_exponent(at, end, decimal);
    decimal->integer = at == point;
    return at - text;
}

static double to_double(const struct decimal *decimal, const char *text, size_t length)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    /* When both operands are exact, one operation rounds correctly. */
    size_t power = ABS(decimal->exponent);
    if (decimal->digits <= UINT64_C(1) << DBL_MANT_DIG && power < G_N_ELEMENTS(powers)) {
        double size = decimal->exponent < 0 ? (double)decimal->digits / powers[power]
                                            : (double)decimal->digits * powers[power];
        return decimal->negative ? -size : size;
    }
    g_autofree char *copy = g_strndup(text, length);
    return g_ascii_strtod(copy, NULL);
}

size_t number_scan(const char *text, size_t length, struct pav_value *value)
{
    struct decimal decimal = {0};
    size_t used = scan_decimal(text, length, &decimal);
    if (used == 0)
        return 0;
    bool exact = decimal.integer && !decimal.rounded;
    if (exact && decimal.digits <= (uint64_t)INT64_MAX + decimal.negative)
        *value = pav_int((int64_t)(decimal.negative ? -decimal.digits : decimal.digits));
    else if (exact && !decimal.negative)
        *value = pav_uint(decimal.digits);
    else
        *value = pav_float(to_double(&decimal, text, used));
    return used;
}

static bool parse_hex(const char *text, size_t length, struct pav_value *value)
{
    if (length < strlen("0x0") || length > strlen("0x") + 16 || text[0] != '0' ||
        g_ascii_tolower(text[1]) != 'x')
        return false;
    uint64_t number = 0;
    for (size_t i = strlen("0x"); i < length; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return false;
        number = number << 4 | (unsigned)g_ascii_xdigit_value(text[i]);
    }
    *value = pav_uint(number);
    return true;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && g_ascii_strncasecmp(text, word, length) == 0;
}

static bool parse_not_finite(const char *text, size_t length, struct pav_value *value)
{
    bool negative = false;
    const char *word = scan_sign(text, text + length, &negative);
    length -= word - text;
    if (is_word(word, length, "nan"))
        *value = pav_float(NAN);
    else if (is_word(word, length, "inf") || is_word(word, length, "infinity"))
        *value = pav_float(negative ? -INFINITY : INFINITY);
    else
        return false;
    return true;
}

bool number_parse(const char *text, size_t length, struct pav_value *value)
{
    return (length > 0 && number_scan(text, length, value) == length) ||
           parse_hex(text, length, value) || parse_not_finite(text, length, value);
}

bool number_parse_time(const char *text, size_t length, int64_t unit, int64_t *time)
{
    struct decimal decimal = {0};
    if (length == 0 || scan_decimal(text, length, &decimal) != length)
        return false;
    unsigned __int128 size = (unsigned __int128)decimal.digits * (uint64_t)unit;
    unsigned __int128 divisor = 1;
    for (; decimal.exponent > 0 && size > 0 && size <= INT64_MAX; decimal.exponent--)
        size *= 10;
    for (; decimal.exponent < 0 && divisor <= size; decimal.exponent++)
        divisor *= 10;
    size = decimal.exponent < 0 ? 0 : (size + divisor / 2) / divisor;
    if (size > INT64_MAX)
        return false;
    *time = decimal.negative ? -(int64_t)size : (int64_t)size;
    return true;
}
