#include "figure.h"

#include "common/parse/number.h"

#include <glib.h>
#include <math.h>

enum { MAX_DIGITS = 100 };

long double value_widen(const struct pav_value *value)
{
    if (value->kind == PAV_FLOAT)
        return value->as.f;
    return value->kind == PAV_UINT ? (long double)value->as.u : (long double)value->as.i;
}

struct pav_value value_narrow(long double number)
{
    if (number != floorl(number) || number < INT64_MIN || number > UINT64_MAX)
        return pav_float((double)number);
    return number > INT64_MAX ? pav_uint((uint64_t)number) : pav_int((int64_t)number);
}

static bool starts_number(const char *at, char point)
{
    at += *at == '-' || *at == '+';
    return g_ascii_isdigit(at[*at == point]);
}

static const char *read_suffix(const char *at, char suffix[MAX_SUFFIX + 1])
{
    const char *word = at + strspn(at, " ");
    size_t length = 0;
    while (g_ascii_isalpha(word[length]) || word[length] == '%' || (word[length] & 0x80) ||
           (length > 0 && word[length] == '/'))
        length++;
    if (length > MAX_SUFFIX || g_ascii_isdigit(word[length]))
        length = 0;
    memcpy(suffix, word, length);
    suffix[length] = '\0';
    return length > 0 ? word + length : at;
}

static bool read_figure(const char *at, char point, struct figure *figure)
{
    if (!starts_number(at, point))
        return false;
    char digits[MAX_DIGITS + 1] = "";
    memcpy(digits, at, strnlen(at, MAX_DIGITS));
    if (point != '.')
        g_strdelimit(g_strdelimit(digits, ".", ' '), (char[]){point, '\0'}, '.');

    size_t length = number_scan(digits, strlen(digits), &figure->value);
    if (g_ascii_strncasecmp(digits, "0x", 2) == 0 && g_ascii_isxdigit(digits[2])) {
        length = 2 + strspn(digits + 2, "0123456789abcdefABCDEF");
        if (!number_parse(digits, length, &figure->value))
            return false;
    }
    if (length == 0 || !isfinite(pav_to_double(&figure->value)))
        return false;
    figure->start = at;
    figure->end = read_suffix(at + length, figure->suffix);
    return true;
}

/* Whether `at` carries on a word, as in GPU0, cpu_1, node-2 and v1.5. */
static bool continues_word(const char *text, const char *at)
{
    if (at > text && (at[-1] == '-' || at[-1] == '.'))
        at--;
    return at > text && (g_ascii_isalnum(at[-1]) || at[-1] == '_');
}

bool figure_find(const char *text, const char *from, char point, struct figure *figure)
{
    for (const char *at = from; *at; at++) {
        /* Straight after a number, as in 1.2.3 and 10-20, it is another and not part of a word. */
        bool follows_number = at == from && at > text;
        if ((follows_number || !continues_word(text, at)) && read_figure(at, point, figure))
            return true;
    }
    return false;
}

bool figure_parse(const char *cell, char point, struct figure *figure)
{
    return read_figure(cell, point, figure) && *figure->end == '\0';
}

bool figure_is_missing(const char *cell)
{
    static const char *const words[] = {"", "-", "--", "n/a", "na", "nan", "-nan", "null", "err!"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(cell, words[i]) == 0)
            return true;
    /* nvidia-smi has many: [N/A], [Not Supported], [Unknown Error]... */
    return cell[0] == '[' && g_str_has_suffix(cell, "]");
}
