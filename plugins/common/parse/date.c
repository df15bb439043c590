#include "common/parse/date.h"

#include <glib.h>
#include <pavcore/helpers.h>
#include <time.h>

enum { LONGEST_DATE = 64, MINUTE = 60, HOUR = 3600, DAY = 86400 };

struct number {
    int value;
    int digits;
};

/* The parts of a date, before it is known which number is which. */
struct parts {
    struct number numbers[3];
    int n_numbers;
    int named_month; /* From 1; 0 for none. */
    bool dotted;
    bool has_clock;
    int seconds; /* Since midnight. */
    int nanoseconds;
    bool has_zone;
    int offset; /* Seconds east of UTC. */
};

static struct number scan_number(const char **at, int most_digits)
{
    struct number number = {0};
    for (; g_ascii_isdigit(**at) && number.digits < most_digits; (*at)++, number.digits++)
        number.value = number.value * 10 + (**at - '0');
    return number;
}

static bool skip_char(const char **at, char c)
{
    bool found = **at == c;
    *at += found;
    return found;
}

static bool skip_word(const char **at, const char *word)
{
    bool found = g_ascii_tolower(**at) == *word &&
                 g_ascii_strncasecmp(*at, word, strlen(word)) == 0 &&
                 !g_ascii_isalpha((*at)[strlen(word)]);
    *at += found ? strlen(word) : 0;
    return found;
}

static void scan_fraction(const char **at, struct parts *parts)
{
    if ((**at != '.' && **at != ',') || !g_ascii_isdigit((*at)[1]))
        return;
    (*at)++;
    for (int worth = PAV_SECOND / 10; g_ascii_isdigit(**at); (*at)++, worth /= 10)
        parts->nanoseconds += (**at - '0') * worth;
}

static bool scan_offset(const char **at, struct parts *parts)
{
    int sign = *(*at)++ == '-' ? -1 : 1;
    struct number hours = scan_number(at, 2);
    skip_char(at, ':');
    struct number minutes = scan_number(at, 2);
    parts->has_zone = true;
    parts->offset = sign * (hours.value * HOUR + minutes.value * MINUTE);
    return hours.digits > 0 && hours.value < 24 && minutes.value < 60;
}

/* Takes 1:05 PM, 13:05:00.25 and ISO 8601's 130500. */
static bool scan_clock(const char **at, struct parts *parts)
{
    int hour = scan_number(at, 2).value;
    bool colons = skip_char(at, ':');
    struct number minute = scan_number(at, 2);
    struct number second = {0, 2};
    if (colons ? skip_char(at, ':') : g_ascii_isdigit(**at)) {
        second = scan_number(at, 2);
        scan_fraction(at, parts);
    }
    if (parts->has_clock || minute.digits != 2 || second.digits != 2 || g_ascii_isdigit(**at))
        return false;
    skip_char(at, ' ');
    bool afternoon = skip_word(at, "pm") || skip_word(at, "p.m.");
    if (afternoon || skip_word(at, "am") || skip_word(at, "a.m.")) {
        if (hour > 12)
            return false;
        hour = hour % 12 + (afternoon ? 12 : 0);
    }
    parts->has_clock = true;
    parts->seconds = hour * HOUR + minute.value * MINUTE + second.value;
    return hour < 24 && minute.value < 60 && second.value <= 60;
}

/* Which of `names` the word is or abbreviates, from 1; or 0. */
static int find_name(const char *word, size_t length, const char *const *names)
{
    for (int i = 0; length >= 3 && names[i]; i++)
        if (g_ascii_strncasecmp(word, names[i], length) == 0)
            return i + 1;
    return 0;
}

static bool scan_word(const char **at, struct parts *parts)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    static const char *const fillers[] = {"st", "nd", "rd", "th", "of", "at"};
    if (g_ascii_tolower(**at) == 't' && g_ascii_isdigit((*at)[1])) {
        (*at)++;
        return scan_clock(at, parts);
    }
    if (skip_word(at, "z") || skip_word(at, "utc") || skip_word(at, "gmt")) {
        parts->has_zone = true;
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fillers); i++)
        if (skip_word(at, fillers[i]))
            return true;
    const char *word = *at;
    while (g_ascii_isalpha(**at))
        (*at)++;
    int month = find_name(word, *at - word, months);
    if (month == 0 || parts->named_month != 0)
        return find_name(word, *at - word, weekdays) != 0;
    parts->named_month = month;
    return true;
}

static bool scan_digits(const char **at, struct parts *parts)
{
    const char *start = *at;
    struct number number = scan_number(at, 8);
    if (**at == ':' && number.digits <= 2) {
        *at = start;
        return scan_clock(at, parts);
    }
    if (number.digits == 8 && parts->n_numbers == 0) {
        for (; parts->n_numbers < 3; parts->n_numbers++)
            parts->numbers[parts->n_numbers] = scan_number(&start, parts->n_numbers == 0 ? 4 : 2);
        return !g_ascii_isdigit(**at);
    }
    if (number.digits > 4 || parts->n_numbers == 3)
        return false;
    parts->dotted |= parts->n_numbers == 0 && **at == '.';
    parts->numbers[parts->n_numbers++] = number;
    return true;
}

static bool scan_parts(const char *at, struct parts *parts)
{
    bool valid = true;
    while (valid && *at) {
        if (g_ascii_isdigit(*at))
            valid = scan_digits(&at, parts);
        else if (g_ascii_isalpha(*at))
            valid = scan_word(&at, parts);
        else if (parts->has_clock && (*at == '+' || *at == '-'))
            valid = scan_offset(&at, parts);
        else
            valid = strchr(" -/.,:_", *at++) != NULL;
    }
    return valid;
}

static int full_year(struct number year)
{
    enum { FIRST_YEAR_OF_1900S = 69 }; /* As in POSIX. */
    if (year.digits != 2)
        return year.value;
    return year.value + (year.value < FIRST_YEAR_OF_1900S ? 2000 : 1900);
}

static enum date_status set_date(GDate *date, struct number year, int month, int day)
{
    enum { FIRST_YEAR = 1678, LAST_YEAR = 2261 }; /* What 64 bits of nanoseconds span. */
    int number = full_year(year);
    if (number < FIRST_YEAR || number > LAST_YEAR || day > 31 ||
        !g_date_valid_dmy(day, month, number))
        return DATE_INVALID;
    g_date_set_dmy(date, day, month, number);
    return DATE_READ;
}

static enum date_status arrange_date(struct date_reader *reader, const struct parts *parts,
                                     GDate *date)
{
    const struct number *numbers = parts->numbers;
    bool year_first = numbers[0].digits == 4;
    if (parts->n_numbers != (parts->named_month ? 2 : 3))
        return DATE_INVALID;
    if (parts->named_month)
        return set_date(date, numbers[!year_first], parts->named_month, numbers[year_first].value);
    if (year_first)
        return set_date(date, numbers[0], numbers[1].value, numbers[2].value);

    int first = numbers[0].value;
    int second = numbers[1].value;
    if (reader->order == DATE_MONTH_FIRST)
        return set_date(date, numbers[2], first, second);
    if (reader->order == DATE_DAY_FIRST || parts->dotted || first == second)
        return set_date(date, numbers[2], second, first);
    bool can_be_day_first = set_date(date, numbers[2], second, first) == DATE_READ;
    bool can_be_month_first = set_date(date, numbers[2], first, second) == DATE_READ;
    if (can_be_day_first == can_be_month_first)
        return can_be_day_first ? DATE_AMBIGUOUS : DATE_INVALID;
    reader->order = can_be_day_first ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return DATE_READ;
}

static int64_t local_offset(struct date_reader *reader, int64_t local_seconds)
{
    if (!reader->knows_offset) {
        struct tm fields;
        gmtime_r(&(time_t){local_seconds}, &fields);
        fields.tm_isdst = -1;
        reader->local_offset = local_seconds - mktime(&fields);
        reader->knows_offset = true;
    }
    return reader->local_offset;
}

enum date_status date_parse(struct date_reader *reader, const char *text, size_t length,
                            int64_t *time)
{
    enum { JULIAN_DAY_OF_1970 = 719163 };
    char copy[LONGEST_DATE + 1];
    struct parts parts = {0};
    if (length > LONGEST_DATE)
        return DATE_INVALID;
    *(char *)mempcpy(copy, text, length) = '\0';
    if (!scan_parts(copy, &parts))
        return DATE_INVALID;
    if (parts.has_clock && parts.n_numbers == 0 && !parts.named_month) {
        *time = parts.seconds * PAV_SECOND + parts.nanoseconds;
        return DATE_TIME_OF_DAY;
    }
    GDate date;
    g_date_clear(&date, 1);
    enum date_status status = arrange_date(reader, &parts, &date);
    if (status != DATE_READ)
        return status;
    int64_t seconds =
        ((int64_t)g_date_get_julian(&date) - JULIAN_DAY_OF_1970) * DAY + parts.seconds;
    reader->offset = parts.has_zone ? parts.offset : local_offset(reader, seconds);
    reader->has_read_date = true;
    seconds -= reader->offset;
    *time = seconds * PAV_SECOND + parts.nanoseconds;
    return DATE_READ;
}
