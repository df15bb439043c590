#include "query/literal.h"

#include "query/syntax.h"
#include "query/units.h"

#include <arpa/inet.h>

static bool is_equality(uint32_t op)
{
    return op == PAV_EQUAL || op == PAV_NOT_EQUAL;
}

static const struct pav_expression *
test_constant(struct pool *pool, const struct literal_test *test, struct pav_value value)
{
    return expression_test(pool, test->left, test->op,
                           expression_constant(pool, value, test->left->type));
}

/* ---- Notations ------------------------------------------------------------------------------- */

static const struct pav_constant *find_constant(const struct pav_notation *notation,
                                                const char *name)
{
    for (const struct pav_constant *constant = notation->constants; constant && constant->name;
         constant++)
        if (strcmp(constant->name, name) == 0)
            return constant;
    return NULL;
}

static const struct pav_expression *test_flags(struct pool *pool, struct literal_test *test)
{
    g_auto(GStrv) names = g_strsplit(test->value, "|", -1);
    uint64_t bits = 0, mask = 0;
    for (char **name = names; *name; name++) {
        const struct pav_constant *flag = find_constant(test->left->type->notation, *name);
        if (!flag)
            return NULL;
        bits |= flag->value;
        mask |= flag->mask ? flag->mask : (uint64_t)flag->value;
    }
    if (test->op == OPERATOR_HAS || test->op == PAV_GLOB)
        return expression_test_bits(pool, test->left, mask ? mask : UINT64_MAX, PAV_EQUAL, bits);
    if (is_equality(test->op) && names[0] && !names[1] && mask)
        test->warning = "is compared with all of the flags; use & to ask whether it is among them";
    return test_constant(pool, test, pav_uint(bits));
}

static const struct pav_expression *test_network(struct pool *pool, const struct literal_test *test)
{
    g_auto(GStrv) parts = g_strsplit(test->value, "/", 2);
    uint8_t address[16] = {[10] = 0xff, [11] = 0xff};
    bool is_ipv4 = parts[0] && inet_pton(AF_INET, parts[0], address + 12) == 1;
    guint64 most = is_ipv4 ? 32 : 128, prefix = most;
    if (!parts[0] || (!is_ipv4 && inet_pton(AF_INET6, parts[0], address) != 1) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, most, &prefix, NULL)) ||
        (!is_equality(test->op) && test->op != PAV_GLOB))
        return NULL;
    struct pav_value network = {PAV_BYTES, sizeof address, {.text = (const char *)address}};
    return expression_new(
        pool, (struct pav_expression){
                  .kind = PAV_EXPRESSION_NETWORK,
                  .op = test->op == PAV_NOT_EQUAL ? PAV_NOT_EQUAL : PAV_EQUAL,
                  .constant = pool_value(pool, network),
                  .left = test->left,
                  .right = expression_constant(pool, pav_int((int64_t)(128 - most + prefix)), NULL),
              });
}

static const struct pav_expression *test_decoded(struct pool *pool, const struct literal_test *test)
{
    static const struct pav_field text = PAV_FIELD(.name = "", .kind = PAV_TEXT);
    struct literal_test decoded = *test;
    decoded.left = expression_new(
        pool,
        (struct pav_expression){.kind = PAV_EXPRESSION_DECODE, .left = test->left, .type = &text});
    return test_constant(pool, &decoded, pav_text(test->value));
}

/* NULL if the value is not written in the field's notation. */
static const struct pav_expression *test_in_notation(struct pool *pool, struct literal_test *test)
{
    const struct pav_notation *notation = test->left->type->notation;
    const struct pav_expression *condition = NULL;
    if (notation->kind == PAV_NOTATION_FLAGS) {
        condition = test_flags(pool, test);
    } else if (notation->kind == PAV_NOTATION_ENUM) {
        const struct pav_constant *constant = find_constant(notation, test->value);
        if (constant && test->op != PAV_GLOB && test->op != OPERATOR_HAS)
            condition = test_constant(pool, test, pav_int(constant->value));
    } else {
        condition = test_network(pool, test);
    }
    /* A glob that has no letter keeps to the digits of a number, where it may match them. */
    bool on_digits = test->left->type->kind == PAV_NONE && notation->kind == PAV_NOTATION_ENUM &&
                     !strpbrk(test->value, G_CSET_a_2_z G_CSET_A_2_Z);
    bool has_port = notation->kind == PAV_NOTATION_SOCKET && strchr(test->value, ':');
    if (!condition && ((test->op == PAV_GLOB && !on_digits) || (has_port && is_equality(test->op))))
        return test_decoded(pool, test);
    return condition;
}

static const char *describe_notation(struct pool *pool, const struct literal_test *test)
{
    const struct pav_notation *notation = test->left->type->notation;
    if (notation->kind == PAV_NOTATION_IP || notation->kind == PAV_NOTATION_SOCKET)
        return "is no address such as 127.0.0.1, ::1 or 10.0.0.0/8";
    const struct pav_constant *constants = notation->constants;
    if (!constants || !constants->name)
        return "is not a number";
    struct pav_guess guess = {.word = test->value};
    for (const struct pav_constant *constant = constants; constant->name; constant++)
        pav_guess_offer(&guess, constant->name);
    if (guess.best)
        return pool_format(pool, "is none of the field's constants; did you mean %s?", guess.best);
    return pool_format(pool, "is neither a number nor a constant such as %s", constants->name);
}

/* ---- Numbers and text ------------------------------------------------------------------------ */

static bool parse_before_suffix(const char *text, const char *suffix, const char *unit,
                                struct pav_value *value)
{
    g_autofree char *number =
        g_strndup(text, strlen(text) - g_str_has_suffix(text, suffix) * strlen(suffix));
    return !pav_literal_parse(number, &(struct pav_field){.kind = PAV_FLOAT, .unit = unit},
                              PAV_LESS, value);
}

bool literal_percentage(const char *text, struct pav_value *value)
{
    if (!g_str_has_suffix(text, "%") || !parse_before_suffix(text, "%", "%", value))
        return false;
    *value = pav_float(pav_to_double(value) / 100);
    return true;
}

static const char *parse_plainly(struct pool *pool, const struct literal_test *test,
                                 struct pav_value *value)
{
    const struct pav_field *type = test->left->type;
    bool is_computed = type->flags & PAV_FIELD_COMPUTED;
    bool is_ratio = g_strcmp0(type->unit, "") == 0;
    if (!test->may_be_text)
        return "join tests with `and` or `or`, and put text in quotes";
    /* These are the units that arithmetic gives. */
    if (g_strcmp0(type->unit, "B/s") == 0 && parse_before_suffix(test->value, "/s", "B", value))
        return NULL;
    if ((is_ratio || (is_computed && !type->unit)) && literal_percentage(test->value, value))
        return NULL;
    struct pav_field target = *type;
    target.kind = is_computed ? PAV_FLOAT : type->kind;
    target.unit = is_computed && is_ratio ? "times" : type->unit;
    const char *problem = pav_literal_parse(test->value, &target,
                                            test->op == OPERATOR_HAS ? PAV_LESS : test->op, value);
    bool units_clash = problem && target.unit && test->op != PAV_GLOB &&
                       parse_before_suffix(test->value, "", NULL, value);
    return units_clash ? pool_format(pool, "%s, but %s", problem, unit_describe(pool, type->unit))
                       : problem;
}

static bool looks_like_expression(const char *typed)
{
    return g_regex_match_simple("^\\$|^\\(.*(\\$| [-+*/] )|^\\w+\\(.*\\)", typed, 0, 0);
}

static bool is_count(const struct pav_field *type)
{
    return (type->flags & PAV_FIELD_TOTAL) && type->kind == PAV_UINT && !type->unit;
}

static const char *find_warning(struct pool *pool, const struct literal_test *test,
                                const struct pav_value *value)
{
    const char *typed = test->value;
    if (is_equality(test->op) && g_ascii_isalnum(*typed) && strchr(typed, '*'))
        return "is compared letter for letter; use ~ for a glob, or put it in quotes";
    if (test->op == PAV_GLOB && g_regex_match_simple("^[\"']?\\^|\\$[\"']$", typed, 0, 0))
        return "is a glob, not a regular expression; it has to match all of the text";
    if (pav_is_string(value) && test->left->type->notation && test->op != PAV_GLOB)
        return describe_notation(pool, test);
    if (pav_is_string(value) && looks_like_expression(typed))
        return "is compared as text; put it in quotes if that is meant, and otherwise write "
               "`A - B == 0`, or $FIELD with no parentheses";
    if (test->left->kind == PAV_EXPRESSION_CONSTANT && !(test->left->type->flags & PAV_FIELD_LABEL))
        return "is compared with a constant; the field goes on the left, or is written $FIELD";
    if (is_count(test->left->type) && !g_ascii_isdigit(typed[strlen(typed) - 1]) &&
        !g_str_has_prefix(typed, "0x"))
        return "is compared with a count; for the values, use a percentile, as in hist(...).p99";
    enum pav_dimension dimension = PAV_PLAIN;
    if (test->left->type->kind == PAV_NONE && !test->left->type->unit &&
        !pav_quantity_parse(typed, &(struct pav_value){0}, &dimension) && dimension != PAV_PLAIN)
        return pool_format(
            pool,
            "is compared with a field that has no unit, which is taken to count %s; if it does "
            "not, "
            "leave out the unit, or state the field's (for a table: --set table.unit=COLUMN:%s)",
            dimension == PAV_DURATION ? "nanoseconds" : "bytes",
            dimension == PAV_DURATION ? "ms" : "KiB");
    if (g_strcmp0(test->left->type->unit, "ns") == 0 && *typed != '0' &&
        g_ascii_string_to_unsigned(typed, 10, 1, 999, NULL, NULL))
        return "means nanoseconds; give it a unit, as in 20ms";
    return NULL;
}

const struct pav_expression *literal_test(struct pool *pool, struct literal_test *test)
{
    const struct pav_notation *notation = test->left->type->notation;
    if (notation) {
        struct literal_test bare = *test;
        bare.value = span_unquote(pool, span_of(test->value));
        const struct pav_expression *condition = test_in_notation(pool, &bare);
        test->warning = bare.warning;
        if (condition)
            return condition;
    }
    struct pav_value value;
    test->problem = parse_plainly(pool, test, &value);
    if (test->problem && notation)
        test->problem = pool_format(pool, "it %s", describe_notation(pool, test));
    else if (!test->problem && test->op == OPERATOR_HAS && value.kind != PAV_INT &&
             value.kind != PAV_UINT)
        test->problem = "& takes flags, or a whole number";
    if (test->problem)
        return NULL;
    test->warning = find_warning(pool, test, &value);
    if (test->op == OPERATOR_HAS)
        return expression_test_bits(pool, test->left, value.as.u, PAV_EQUAL, value.as.u);
    return test_constant(pool, test, value);
}
