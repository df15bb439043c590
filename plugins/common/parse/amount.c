#include "common/parse/amount.h"

#include "common/parse/number.h"

#include <glib.h>
#include <inttypes.h>
#include <pavcore/helpers.h>

#define MINUS_SIGN "\xe2\x88\x92"

/* Reads the digits and marks from `at` to `end`. Groups have to be of three digits. */
static struct pav_value read_with_mark(const char *at, const char *end, char mark, bool negative)
{
    char plain[AMOUNT_LONGEST + 2] = {negative ? '-' : '+'};
    size_t length = 1;
    const char *group = at;
    bool grouped = false;
    for (; at < end && *at != mark; at++) {
        if (g_ascii_isdigit(*at)) {
            plain[length++] = *at;
            continue;
        }
        if (grouped ? at - group != 3 : at == group || at - group > 3 || *group == '0')
            return pav_none();
        grouped = true;
        group = at + 1;
    }
    if (grouped && at - group != 3)
        return pav_none();
    for (const char *point = at; at < end; at++)
        plain[length++] = at == point ? '.' : *at;
    struct pav_value value;
    return number_parse(plain, length, &value) ? value : pav_none();
}

static const char *skip_prefix(const char *at, bool *negative)
{
    for (; *at; at = g_utf8_next_char(at)) {
        if (*at == '-' || g_str_has_prefix(at, MINUS_SIGN))
            *negative = true;
        else if (*at != '+' && *at != ' ' &&
                 g_unichar_type(g_utf8_get_char(at)) != G_UNICODE_CURRENCY_SYMBOL)
            break;
    }
    return at;
}

/* Takes the exponent of 1,5E+03 into the value, and returns what follows. */
static const char *apply_exponent(const char *start, const char *end, bool negative,
                                  struct amount *amount)
{
    char plain[AMOUNT_LONGEST + 1];
    if (g_ascii_tolower(*end) != 'e')
        return end;
    g_strlcpy(plain, start, sizeof plain);
    struct pav_value value;
    size_t length = number_scan(g_strdelimit(plain, ",", '.'), strlen(plain), &value);
    if (start + length <= end)
        return end;
    value = pav_float(negative ? -value.as.f : value.as.f);
    amount->with_point = memchr(start, ',', end - start) ? pav_none() : value;
    amount->with_comma = memchr(start, '.', end - start) ? pav_none() : value;
    return start + length;
}

static bool parse_normalised(char *text, struct amount *amount)
{
    size_t length = strlen(g_strstrip(text));
    if (length == 0 || length >= AMOUNT_LONGEST)
        return false;
    bool bracketed = text[0] == '(' && text[length - 1] == ')';
    bool negative = bracketed || text[length - 1] == '-';
    if (negative)
        text[length - 1] = '\0';
    const char *start = skip_prefix(text + bracketed, &negative);
    const char *end = start;
    while (g_ascii_isdigit(*end) || (*end && strchr(".,' ", *end) && g_ascii_isdigit(end[1])))
        end++;
    amount->with_point = read_with_mark(start, end, '.', negative);
    amount->with_comma = read_with_mark(start, end, ',', negative);
    end = apply_exponent(start, end, negative, amount);
    g_strlcpy(amount->unit, end + strspn(end, " "), sizeof amount->unit);
    return !strpbrk(amount->unit, "0123456789 ") &&
           (amount->with_point.kind != PAV_NONE || amount->with_comma.kind != PAV_NONE);
}

bool amount_parse(const char *text, size_t length, struct amount *amount)
{
    if (length >= AMOUNT_LONGEST || g_ascii_isalpha(*text) ||
        !g_utf8_validate_len(text, length, NULL))
        return false;
    g_autofree char *copy = g_strndup(text, length);
    if (g_str_is_ascii(copy))
        return parse_normalised(copy, amount);
    /* Turns full-width digits and no-break spaces into plain ones. */
    g_autofree char *normalised = g_utf8_normalize(copy, -1, G_NORMALIZE_NFKC);
    return parse_normalised(normalised, amount);
}

char *amount_spell_plainly(const struct amount *amount, char mark)
{
    const struct pav_value *value = mark == ',' ? &amount->with_comma : &amount->with_point;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (value->kind == PAV_NONE)
        return NULL;
    if (value->kind == PAV_FLOAT)
        g_ascii_dtostr(digits, sizeof digits, value->as.f);
    else if (value->kind == PAV_UINT)
        g_snprintf(digits, sizeof digits, "%" PRIu64, value->as.u);
    else
        g_snprintf(digits, sizeof digits, "%" PRId64, value->as.i);
    return g_strconcat(digits, amount->unit, NULL);
}

char amount_evident_mark(const struct amount *amount)
{
    if (amount->with_comma.kind == PAV_NONE)
        return '.';
    return amount->with_point.kind == PAV_NONE ? ',' : 0;
}

bool amount_is_ambiguous(const struct amount *amount)
{
    return pav_value_test(&amount->with_point, PAV_NOT_EQUAL, &amount->with_comma);
}

bool amount_is_missing(const char *text, size_t length)
{
    static const char *const words[] = {"-", "na", "n/a", "#n/a", "[n/a]", "null", "none"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (length == strlen(words[i]) && g_ascii_strncasecmp(text, words[i], length) == 0)
            return true;
    return length == 0;
}
