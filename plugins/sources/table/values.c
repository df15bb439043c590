#include "values.h"

#include "common/parse/amount.h"
#include "common/parse/number.h"

static bool parse_bool(const char *text, size_t length, struct pav_value *value)
{
    bool truth = length == strlen("true") && g_ascii_strncasecmp(text, "true", length) == 0;
    if (!truth && (length != strlen("false") || g_ascii_strncasecmp(text, "false", length) != 0))
        return false;
    *value = pav_bool(truth);
    return true;
}

/* The base unit, "ns" or "B", if rules know the unit; else the unit itself. */
static const char *base_unit(const char *unit)
{
    g_autofree char *one = g_strconcat("1", unit, NULL);
    struct pav_value value;
    enum pav_dimension dimension = PAV_PLAIN;
    if (pav_quantity_parse(one, &value, &dimension) || dimension == PAV_PLAIN)
        return unit;
    return dimension == PAV_DURATION ? "ns" : "B";
}

/* As Grafana and people spell durations. */
static void abbreviate_unit(struct amount *amount)
{
    static const struct {
        const char *word, *unit;
        double factor;
    } words[] = {{"sec", "s", 1},    {"second", "s", 1}, {"min", "min", 1}, {"minute", "min", 1},
                 {"hr", "h", 1},     {"hour", "h", 1},   {"day", "d", 1},   {"week", "d", 7},
                 {"year", "d", 365}, {"byte", "B", 1}};
    for (size_t i = 0; *amount->unit && i < G_N_ELEMENTS(words); i++) {
        size_t length = strlen(words[i].word);
        if (g_ascii_strncasecmp(amount->unit, words[i].word, length) != 0 ||
            amount->unit[length + (amount->unit[length] == 's')])
            continue;
        g_strlcpy(amount->unit, words[i].unit, sizeof amount->unit);
        struct pav_value *readings[] = {&amount->with_point, &amount->with_comma};
        for (size_t j = 0; j < G_N_ELEMENTS(readings) && words[i].factor != 1; j++)
            if (readings[j]->kind != PAV_NONE)
                *readings[j] = pav_float(pav_to_double(readings[j]) * words[i].factor);
    }
}

/* 192.168.100.200 is a number only where points are known to group digits. */
static bool parse_amount(const char *text, size_t length, char mark, struct amount *amount)
{
    if (!amount_parse(text, length, amount))
        return false;
    abbreviate_unit(amount);
    if (mark == ',' || amount->with_point.kind != PAV_NONE)
        return true;
    g_autofree char *copy = g_strndup(text, length);
    return !g_hostname_is_ip_address(copy);
}

/* A unit with letters is believed only if most numbers have it, lest "3rd" or "2xx" become one, and
 * none but 0 is bare. */
static void learn_column(struct columns *columns, struct column *column, char fixed_mark)
{
    guint n_numbers = 0;
    guint n_words = 0;
    guint n_with_unit = 0;
    bool has_bare = false;
    g_autofree char *unit = NULL;
    for (guint i = 0; i < column->sample->len; i++) {
        const char *text = column->sample->pdata[i];
        struct amount amount;
        struct pav_value value;
        if (!parse_amount(text, strlen(text), fixed_mark, &amount)) {
            bool number =
                number_parse(text, strlen(text), &value) || parse_bool(text, strlen(text), &value);
            n_numbers += number;
            has_bare |= number;
            n_words += !number && !amount_is_missing(text, strlen(text));
            continue;
        }
        const char *base = base_unit(amount.unit);
        bool credible = base != amount.unit || !g_ascii_isalpha(*base) || strchr(text, ' ');
        n_numbers += credible;
        n_words += !credible;
        if (credible && *base && !unit)
            unit = g_strdup(base);
        bool is_zero =
            !*base && amount.with_point.kind != PAV_NONE && pav_to_double(&amount.with_point) == 0;
        n_with_unit += is_zero || g_strcmp0(unit, base) == 0;
        has_bare |= !*base && !is_zero;
        if (credible && !column->decimal_mark)
            column->decimal_mark = amount_evident_mark(&amount);
    }
    column->has_numbers = n_numbers > 0;
    column->has_words = n_words > n_numbers;
    if (unit && !column->unit && !column->has_words && !has_bare && 2 * n_with_unit > n_numbers) {
        column->unit = g_steal_pointer(&unit);
        columns->changed = true;
    }
}

/* Columns may disagree, as one of versions does with one of decimal commas. */
void values_learn(struct columns *columns, struct notation *notation)
{
    bool points = false;
    bool commas = false;
    for (uint32_t i = 0; i < columns->count; i++) {
        struct column *column = columns->all[i];
        learn_column(columns, column, notation->decimal_mark);
        points |= !column->has_words && column->decimal_mark == '.';
        commas |= !column->has_words && column->decimal_mark == ',';
    }
    if (!notation->fixed && points != commas)
        notation->decimal_mark = points ? '.' : ',';
    if (points && commas)
        notation->doubt = DOUBT_STRONG;
}

char notation_mark(const struct notation *notation, const struct column *column)
{
    return notation->fixed || !column->decimal_mark ? notation->decimal_mark : column->decimal_mark;
}

static bool convert_unit(const struct column *column, const char *unit, struct pav_value *value)
{
    if (!*unit || g_strcmp0(unit, column->unit) == 0)
        return true;
    if (!column->unit)
        return strcmp(unit, "%") == 0;
    g_autofree char *text = g_strdup_printf("%.15g%s", pav_to_double(value), unit);
    const struct pav_field field = {.kind = PAV_FLOAT, .unit = column->unit};
    return pav_literal_parse(text, &field, PAV_LESS, value) == NULL;
}

static enum value_status read_amount(const struct entry *entry, const struct notation *notation,
                                     struct pav_value *value)
{
    struct column *column = entry->column;
    struct amount amount;
    if (!parse_amount(entry->text, entry->length, notation_mark(notation, column), &amount))
        return VALUE_NOT_A_NUMBER;
    char evident = amount_evident_mark(&amount);
    if (!column->decimal_mark)
        column->decimal_mark = evident;
    char mark = evident && !notation->fixed ? evident : notation_mark(notation, column);
    bool ambiguous = !mark && amount_is_ambiguous(&amount);
    if (ambiguous && (notation->doubt == DOUBT_STRONG || memchr(entry->text, ',', entry->length)))
        return VALUE_AMBIGUOUS;
    *value = mark == ',' ? amount.with_comma : amount.with_point;
    if (value->kind == PAV_NONE || !convert_unit(column, amount.unit, value))
        return VALUE_NOT_A_NUMBER;
    if (!ambiguous || notation->doubt == DOUBT_NONE)
        return VALUE_READ;
    column->takes_points = true;
    return VALUE_DOUBTFUL;
}

/* Most cells are of this kind. */
static bool read_plain(const struct entry *entry, const struct notation *notation,
                       struct pav_value *value)
{
    if (!number_parse(entry->text, entry->length, value))
        return parse_bool(entry->text, entry->length, value);
    char mark = notation_mark(notation, entry->column);
    bool is_decimal =
        mark ? mark == '.' : notation->doubt == DOUBT_NONE || entry->column->takes_points;
    return value->kind != PAV_FLOAT || is_decimal || !memchr(entry->text, '.', entry->length);
}

enum value_status value_read(const struct entry *entry, const struct notation *notation,
                             struct pav_value *value)
{
    struct column *column = entry->column;
    enum value_status status = VALUE_READ;
    *value = entry->value;
    if (value->kind != PAV_NONE)
        return VALUE_READ;
    if (!column->only_text && !column->compared_with_text && (column->wanted || !notation->json)) {
        if (read_plain(entry, notation, value)) {
            column->has_numbers = true;
            return VALUE_READ;
        }
        *value = pav_none();
        if (!column->has_words && amount_is_missing(entry->text, entry->length))
            return VALUE_READ;
        if (!column->has_words || column->has_numbers) {
            status = read_amount(entry, notation, value);
            if (status == VALUE_READ || status == VALUE_DOUBTFUL)
                return status;
        }
    }
    *value = (struct pav_value){.kind = PAV_TEXT, .length = entry->length, .as.text = entry->text};
    return status == VALUE_NOT_A_NUMBER && !column->has_numbers ? VALUE_READ : status;
}
