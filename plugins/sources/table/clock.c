#include "clock.h"

#include "common/parse/amount.h"
#include "common/parse/number.h"

#include <math.h>

#define DAY (86400 * PAV_SECOND)
#define SPREADSHEET_EPOCH (-25569 * DAY)

enum { DAYS_UNTIL_2010 = 40179, DAYS_UNTIL_2040 = 51136 }; /* As spreadsheets count them. */

/* The number with a decimal point and no groups, to g_free. */
static char *spell_plainly(const char *text, size_t length, char mark)
{
    g_autofree char *pointed = g_strdelimit(g_strndup(text, length), ",", '.');
    bool grouped = mark && memchr(text, mark == ',' ? '.' : ',', length);
    struct pav_value value;
    struct amount amount;
    char *plain = NULL;
    /* An amount is a double, which would lose the nanoseconds of a Unix time. */
    if ((grouped || !number_parse(pointed, length, &value)) && amount_parse(text, length, &amount))
        plain = amount_spell_plainly(&amount, mark);
    return plain ? plain : g_steal_pointer(&pointed);
}

static char *plain_sample(const struct column *column, guint index, char mark)
{
    return spell_plainly(column->sample->pdata[index], strlen(column->sample->pdata[index]), mark);
}

static bool parse_number(const struct clock *clock, const struct entry *entry, int64_t *time)
{
    if (clock->decimal_mark != ',' &&
        number_parse_time(entry->text, entry->length, clock->unit, time))
        return true;
    g_autofree char *plain = spell_plainly(entry->text, entry->length, clock->decimal_mark);
    if (number_parse_time(plain, strlen(plain), clock->unit, time))
        return true;
    struct pav_value value;
    enum pav_dimension dimension = PAV_PLAIN;
    if (pav_quantity_parse(plain, &value, &dimension) || dimension != PAV_DURATION ||
        value.kind != PAV_INT)
        return false;
    *time = value.as.i;
    return true;
}

/* The word, alone or with a unit after it, as in `time_ms` or `Time [s]`. */
static bool is_called(const struct column *column, const char *word)
{
    size_t length = strlen(word);
    if (g_ascii_strncasecmp(column->name, word, length) != 0)
        return false;
    const char *rest = column->name + length;
    return !*rest ||
           (column->unit && !strpbrk(rest + strspn(rest, " _"), " _") && strchr(" _[(", *rest));
}

/* Most of them, since there may be a row of units or of totals. */
static bool holds_dates(const struct column *column, struct date_reader *dates)
{
    guint n_dates = 0;
    for (guint i = 0; i < column->sample->len; i++) {
        const char *text = column->sample->pdata[i];
        int64_t time = 0;
        /* Eight bare digits are more often a count. */
        if (text[strspn(text, "0123456789")] || is_called(column, "date"))
            n_dates += date_parse(dates, text, strlen(text), &time) != DATE_INVALID;
    }
    return n_dates > 0 && 2 * n_dates >= column->sample->len;
}

/* A `time` that often steps back is how long something took. */
static bool mostly_rises(const struct column *column, char mark)
{
    enum { MOST_FALLS_IN_TEN = 2 };
    guint falls = 0;
    double previous = -INFINITY;
    for (guint i = 0; i < column->sample->len; i++) {
        g_autofree char *text = plain_sample(column, i, mark);
        struct pav_value value;
        if (pav_quantity_parse(text, &value, &(enum pav_dimension){0}))
            continue;
        falls += pav_to_double(&value) < previous;
        previous = pav_to_double(&value);
    }
    return isfinite(previous) && 10 * falls <= MOST_FALLS_IN_TEN * column->sample->len;
}

static int64_t unit_named(const char *name)
{
    g_autofree char *one = g_strconcat("1", name, NULL);
    struct pav_value value;
    enum pav_dimension dimension = PAV_PLAIN;
    bool known = !pav_quantity_parse(one, &value, &dimension) && dimension == PAV_DURATION;
    return known ? value.as.i : 0;
}

static double first_number(const struct column *column, char mark)
{
    for (guint i = 0; i < column->sample->len; i++) {
        g_autofree char *text = plain_sample(column, i, mark);
        struct pav_value value;
        if (number_scan(text, strlen(text), &value) > 0)
            return pav_to_double(&value);
    }
    return 0;
}

/* Unless told, seconds; but what would then lie beyond the year 2200 counts something smaller. */
static void choose_unit(struct clock *clock, struct pav_instance *self)
{
    static const double earliest_unix = 1e17;
    static const double latest_unix = 7.3e18;
    const char *option = pav_option_text(self, "time-unit");
    double first = first_number(clock->column, clock->decimal_mark);
    clock->unit = unit_named(option ? option : clock->column->unit);
    bool like_days = clock->unit == 0 && first >= DAYS_UNTIL_2010 && first < DAYS_UNTIL_2040;
    if (like_days && strcasestr(clock->column->name, "date"))
        clock->unit = DAY;
    clock->may_be_days = like_days && clock->unit == 0;
    if (clock->unit == 0)
        for (clock->unit = PAV_SECOND;
             clock->unit > 1 && first * (double)clock->unit > latest_unix;)
            clock->unit /= 1000;
    clock->epoch = clock->unit == DAY ? SPREADSHEET_EPOCH : 0;
    clock->is_unix = first * (double)clock->unit + (double)clock->epoch >= earliest_unix;
}

static bool date_in_sample(const struct column *column, guint index, struct date_reader *dates,
                           int64_t *time)
{
    const char *text = index < column->sample->len ? column->sample->pdata[index] : "";
    return column->has_words && date_parse(dates, text, strlen(text), time) == DATE_READ;
}

/* Unlike the dates on which, say, the accounts in a list were opened. */
static bool holds_rising_dates(const struct column *column, struct date_reader dates)
{
    guint n_rising = 0;
    int64_t previous = INT64_MIN, time;
    for (guint i = 0; i < column->sample->len; i++) {
        if (!date_in_sample(column, i, &dates, &time))
            continue;
        n_rising += time >= previous;
        previous = time;
    }
    return n_rising > 0 && 10 * n_rising >= 9 * column->sample->len;
}

/* The first row has none before it to be judged by. */
static void check_first_year(struct clock *clock)
{
    struct date_reader dates = clock->dates;
    int64_t times[3];
    for (guint i = 0; i < G_N_ELEMENTS(times); i++)
        if (!date_in_sample(clock->column, i, &dates, &times[i]))
            return;
    double leap = fabs((double)times[0] - (double)times[1]),
           step = (double)times[2] - (double)times[1];
    if (step >= 0 && leap > 300.0 * DAY && leap > CLOCK_LEAP_IN_STEPS * step && times[0] > times[1])
        clock->second_time = times[1];
}

static const struct column *find_called(const struct columns *columns, const char *word)
{
    for (uint32_t i = 0; i < columns->count; i++)
        if (columns->all[i]->sample->len > 0 && is_called(columns->all[i], word))
            return columns->all[i];
    return NULL;
}

static const struct column *guess_column(struct clock *clock, const struct columns *columns,
                                         const struct notation *notation)
{
    static const char *const names[] = {"timestamp",  "@timestamp", "datetime", "time",
                                        "ts",         "date",       "_time",    "time_iso8601",
                                        "time_local", "msec"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct column *column = find_called(columns, names[i]);
        if (column && (holds_dates(column, &clock->dates) ||
                       mostly_rises(column, notation_mark(notation, column))))
            return column;
        clock->unfit = clock->unfit ? clock->unfit : column;
    }
    const struct column *first = columns->count > 0 ? columns->all[0] : NULL;
    if (first && first->has_words && holds_dates(first, &clock->dates))
        return first;
    for (uint32_t i = 1; i < columns->count; i++) {
        const struct column *column = columns->all[i];
        if (g_regex_match_simple("time|date|_at$", column->name, G_REGEX_CASELESS | G_REGEX_RAW,
                                 0) &&
            holds_rising_dates(column, clock->dates))
            return column;
    }
    return NULL;
}

static int32_t find_named(struct clock *clock, struct pav_instance *self,
                          const struct columns *columns, const char *file)
{
    struct pav_guess guess = {.word = pav_option_text(self, "time")};
    for (uint32_t i = 0; i < columns->count; i++)
        pav_guess_offer(&guess, columns->all[i]->name);
    clock->column = g_hash_table_lookup(columns->by_name, guess.word);
    if (!clock->column && guess.best && guess.distance == 0)
        clock->column = g_hash_table_lookup(columns->by_name, guess.best);
    if (clock->column || columns->count == 0)
        return PAV_OK;
    return pav_fail_option(self, "time", "%s has no column \"%s\"; %s%s%s", file, guess.word,
                           guess.best ? "did you mean " : "--list-events shows its columns",
                           guess.best ? guess.best : "", guess.best ? "?" : "");
}

bool clock_is_arrival(struct pav_instance *self)
{
    return (self->run->flags & PAV_RUN_LIVE) ||
           strcmp(pav_option_text(self, "clock"), "arrival") == 0;
}

int32_t clock_choose(struct clock *clock, struct pav_instance *self, const struct columns *columns,
                     const struct notation *notation, enum date_order order, const char *file)
{
    const char *kind = pav_option_text(self, "clock");
    bool arrival = clock_is_arrival(self);
    *clock = (struct clock){.kind = arrival ? CLOCK_ARRIVAL : CLOCK_ROWS};
    if (arrival || strcmp(kind, "rows") == 0)
        return PAV_OK;
    clock->dates.order = order;
    if (!pav_option_text(self, "time"))
        clock->column = guess_column(clock, columns, notation);
    else if (find_named(clock, self, columns, file) != PAV_OK)
        return PAV_ERROR;
    if (!clock->column)
        return PAV_OK;

    clock->decimal_mark = notation_mark(notation, clock->column);
    clock->kind = holds_dates(clock->column, &clock->dates) ? CLOCK_DATES : CLOCK_NUMBERS;
    const struct column *date = find_called(columns, "date");
    if (clock->kind == CLOCK_NUMBERS)
        choose_unit(clock, self);
    else if (date && date != clock->column && holds_dates(date, &clock->dates))
        clock->date_column = date;
    check_first_year(clock);
    return PAV_OK;
}

static const struct entry *find_entry(const struct record *record, const struct column *column)
{
    for (size_t i = 0; i < record->n_entries; i++)
        if (record->entries[i].column == column)
            return &record->entries[i];
    return NULL;
}

static enum clock_status read_date(struct clock *clock, const struct record *record, int64_t *time,
                                   const struct entry **entry)
{
    enum date_status status = date_parse(&clock->dates, (*entry)->text, (*entry)->length, time);
    const struct entry *date = clock->date_column ? find_entry(record, clock->date_column) : NULL;
    if (status == DATE_TIME_OF_DAY && date) {
        g_autofree char *both = g_strdup_printf("%.*s %.*s", (int)date->length, date->text,
                                                (int)(*entry)->length, (*entry)->text);
        status = date_parse(&clock->dates, both, strlen(both), time);
        *entry = date;
    }
    if (status == DATE_TIME_OF_DAY) {
        if (*time < clock->last_time_of_day - DAY / 2 && clock->epoch < INT64_MAX - 3 * DAY)
            clock->epoch += DAY;
        clock->last_time_of_day = *time;
        *time += clock->epoch;
    }
    clock->is_unix = status == DATE_READ;
    if (status == DATE_AMBIGUOUS)
        return CLOCK_AMBIGUOUS;
    return status == DATE_INVALID ? CLOCK_UNREADABLE : CLOCK_READ;
}

enum clock_status clock_read(struct clock *clock, const struct record *record, int64_t *time,
                             const struct entry **entry)
{
    *entry = find_entry(record, clock->column);
    if (!*entry)
        return CLOCK_BLANK;
    if (clock->kind == CLOCK_DATES)
        return read_date(clock, record, time, entry);
    bool read =
        parse_number(clock, *entry, time) && !__builtin_add_overflow(*time, clock->epoch, time);
    return read ? CLOCK_READ : CLOCK_UNREADABLE;
}
