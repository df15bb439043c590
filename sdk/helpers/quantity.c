/* Numbers with units, to and from text. */
#include <pavcore/helpers.h>

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct unit {
    const char *name;
    enum pav_dimension dimension;
    uint64_t factor;
};

static const struct unit units[] = {
    {"", PAV_PLAIN, 1},
    {"ns", PAV_DURATION, 1},
    {"us", PAV_DURATION, PAV_MICROSECOND},
    {"\xc2\xb5s", PAV_DURATION, PAV_MICROSECOND}, /* micro sign */
    {"\xce\xbcs", PAV_DURATION, PAV_MICROSECOND}, /* Greek mu */
    {"ms", PAV_DURATION, PAV_MILLISECOND},
    {"s", PAV_DURATION, PAV_SECOND},
    {"sec", PAV_DURATION, PAV_SECOND},
    {"min", PAV_DURATION, 60 * PAV_SECOND},
    {"h", PAV_DURATION, 3600 * PAV_SECOND},
    {"d", PAV_DURATION, 86400 * PAV_SECOND},
    {"B", PAV_SIZE, 1},
    {"kB", PAV_SIZE, 1000},
    {"MB", PAV_SIZE, 1000000},
    {"GB", PAV_SIZE, 1000000000},
    {"TB", PAV_SIZE, 1000000000000},
    {"KiB", PAV_SIZE, UINT64_C(1) << 10},
    {"MiB", PAV_SIZE, UINT64_C(1) << 20},
    {"GiB", PAV_SIZE, UINT64_C(1) << 30},
    {"TiB", PAV_SIZE, UINT64_C(1) << 40},
};

static const struct unit *find_unit(const char *name)
{
    for (size_t i = 0; i < sizeof units / sizeof units[0]; i++)
        if (strcasecmp(units[i].name, name) == 0)
            return &units[i];
    return NULL;
}

/* `plain` is the number as a double would have read it, which rounding twice might miss. */
static struct pav_value narrow(long double number, double plain)
{
    long double whole = roundl(number);
    /* 1.1ms is meant as a whole number of nanoseconds, although 1.1 has no exact binary form. */
    if (fabsl(number - whole) > fabsl(number) * 2 * LDBL_EPSILON)
        return pav_float(plain);
    if (whole >= (long double)INT64_MIN && whole <= (long double)INT64_MAX)
        return pav_int((int64_t)whole);
    if (whole > 0 && whole <= (long double)UINT64_MAX)
        return pav_uint((uint64_t)whole);
    return pav_float(plain);
}

/* Outside a rule, `m` can only be minutes. In one it may be a million, or a slip for `ms`. */
static const char *parse_in_unit(const char *text, const struct unit *target, bool m_is_minutes,
                                 struct pav_value *value, enum pav_dimension *dimension)
{
    const char *digits = text + (*text == '-' || *text == '+');
    char *end = NULL;
    long double number = strtold(text, &end);
    if (end == text || !(isdigit((unsigned char)*digits) || *digits == '.'))
        return "it is not a number";
    if (*end == ',')
        return "write numbers with a decimal point and no thousands separator";
    const char *name = end + strspn(end, " ");
    const struct unit *unit = find_unit(m_is_minutes && strcmp(name, "m") == 0 ? "min" : name);
    if (!unit)
        return "the units are ns, us, ms, s, min, h and d; B, kB, MB, GB and TB; KiB, MiB, GiB and "
               "TiB";
    double plain = strtod(text, NULL);
    if (unit->dimension != PAV_PLAIN) {
        number *= (long double)unit->factor;
        if (target)
            number /= (long double)target->factor;
        plain = (double)number;
    }
    if (!isfinite(plain))
        return "it is too large";
    *value = narrow(number, plain);
    *dimension = unit->dimension;
    return NULL;
}

const char *pav_quantity_parse(const char *text, struct pav_value *value,
                               enum pav_dimension *dimension)
{
    return parse_in_unit(text, NULL, true, value, dimension);
}

static const char *parse_number(const char *text, const struct pav_field *field,
                                struct pav_value *value)
{
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        *value = pav_bool(strcasecmp(text, "true") == 0);
        return NULL;
    }
    bool has_unit = field->unit && *field->unit;
    const struct unit *own = has_unit ? find_unit(field->unit) : NULL;
    enum pav_dimension dimension = PAV_PLAIN;
    if (has_unit && !own) {
        /* A unit that only the field knows, as in `power > 300W`. */
        char *end = NULL;
        double number = strtod(text, &end);
        if (end != text && strcmp(end + strspn(end, " "), field->unit) == 0) {
            *value = pav_float(number);
            return NULL;
        }
    }
    const char *problem = parse_in_unit(text, own, false, value, &dimension);
    if (problem || !has_unit || dimension == PAV_PLAIN || (own && own->dimension == dimension))
        return problem;
    return dimension == PAV_DURATION ? "the field is not a duration" : "the field is not a size";
}

const char *pav_literal_parse(const char *text, const struct pav_field *field, uint32_t op,
                              struct pav_value *value)
{
    size_t length = strlen(text);
    bool quoted = length >= 2 && (*text == '"' || *text == '\'') && text[length - 1] == *text;
    bool ordering = op != PAV_EQUAL && op != PAV_NOT_EQUAL && op != PAV_GLOB;
    bool textual = field->kind == PAV_TEXT || field->kind == PAV_BYTES;

    if (field->kind != PAV_NONE && !textual) {
        if (op == PAV_GLOB)
            return "~ matches text, and the field is a number";
        return quoted ? "the field is a number, so leave out the quotes"
                      : parse_number(text, field, value);
    }
    if (textual && ordering)
        return "the field is text, which takes ==, != or ~";
    if (!textual && !quoted && op != PAV_GLOB) {
        const char *problem = parse_number(text, field, value);
        if (!problem || ordering)
            return problem;
    }
    *value = pav_text(text);
    if (quoted) {
        value->as.text++;
        value->length -= 2;
    }
    return NULL;
}

/* The largest of `names` that leaves at least 1 before the point. */
static void format_scaled(double number, const char *const *names, const char *suffix, char *buffer)
{
    const struct unit *best = find_unit(*names);
    for (; *names; names++)
        if (fabs(number) >= (double)find_unit(*names)->factor)
            best = find_unit(*names);
    double scaled = number / (double)best->factor;
    snprintf(buffer, PAV_NUMBER_TEXT, fabs(scaled) < 1000 ? "%.4g %s%s" : "%.0f %s%s", scaled,
             best->name, suffix);
}

const char *pav_number_format(const struct pav_value *value, const char *unit,
                              char buffer[PAV_NUMBER_TEXT])
{
    static const char *const durations[] = {"ns", "us", "ms", "s", NULL};
    static const char *const sizes[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    const char *space = unit && *unit ? " " : "";
    unit = unit ? unit : "";

    if (!pav_is_number(value))
        snprintf(buffer, PAV_NUMBER_TEXT, "-");
    else if (value->kind == PAV_BOOL)
        snprintf(buffer, PAV_NUMBER_TEXT, "%s", value->as.i ? "true" : "false");
    else if (strcmp(unit, "ns") == 0)
        format_scaled(pav_to_double(value), durations, "", buffer);
    else if (strcmp(unit, "B") == 0 || strcmp(unit, "B/s") == 0)
        format_scaled(pav_to_double(value), sizes, unit + 1, buffer);
    else if (value->kind == PAV_INT)
        snprintf(buffer, PAV_NUMBER_TEXT, "%" PRId64 "%s%s", value->as.i, space, unit);
    else if (value->kind == PAV_UINT)
        snprintf(buffer, PAV_NUMBER_TEXT, "%" PRIu64 "%s%s", value->as.u, space, unit);
    else if (fabs(value->as.f) >= 1e6 && fabs(value->as.f) < 1e15)
        snprintf(buffer, PAV_NUMBER_TEXT, "%.0f%s%s", value->as.f, space, unit);
    else
        snprintf(buffer, PAV_NUMBER_TEXT, "%.6g%s%s", value->as.f, space, unit);
    return buffer;
}
