#include "report.h"

#include <pavcore/helpers.h>

#define BLANKS " \t"
#define HALF_DAY (12 * 3600 * PAV_SECOND)

/* "Linux 6.1.0 (web1) \t12/27/26 \t_x86_64_\t(2 CPU)". Returns the date, or NULL. */
static char *date_in_banner(const char *line)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_str_has_prefix(line, "Linux "))
        return NULL;
    g_autoptr(GRegex) banner = g_regex_new(
        "^Linux \\S+ \\(.*?\\)\\s+(.+?)\\s+_\\w+_\\s+\\(\\d+ CPU", G_REGEX_RAW, 0, NULL);
    return g_regex_match(banner, line, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* vmstat's "procs ---memory--- ---swap--". */
static bool names_groups(const char *line)
{
    return strstr(line, "---") && !strpbrk(line, G_CSET_DIGITS);
}

/* As text that was copied from a web page has. */
static char *replace_no_break_spaces(char *line)
{
    for (char *at = line; (at = strstr(at, "\u00a0"));)
        at[0] = at[1] = ' ';
    return line;
}

bool report_begins_with(const char *text)
{
    g_autofree char *line = replace_no_break_spaces(g_strdup(text));
    g_autofree char *date = date_in_banner(line);
    return date ||
           g_regex_match_simple("^\\s*(-*procs-* +-+memory|disk- +-+reads)", line, G_REGEX_RAW, 0);
}

/* ---- Dates and times ------------------------------------------------------------------------- */

/* These programs write dates as the locale does, which by default has the month first. */
static enum date_status parse_date(struct report *report, const char *text, int64_t *time)
{
    struct date_reader reader = {report->order, .knows_offset = true};
    enum date_status status = date_parse(&reader, text, strlen(text), time);
    if (status != DATE_AMBIGUOUS) {
        report->order = reader.order;
        return status;
    }
    report->guessed_order = true;
    report->order = DATE_MONTH_FIRST;
    return parse_date(report, text, time);
}

static void begin_section(struct report *report, struct heading **heading)
{
    report->time_of_day = 0;
    heading_renew(heading)->date = report->first_date;
}

static void take_banner(struct report *report, struct heading **heading, const char *date)
{
    int64_t time;
    g_date_clear(&report->first_date, 1);
    if (parse_date(report, date, &time) == DATE_READ && time > 0) {
        g_date_set_dmy(&report->first_date, 1, G_DATE_JANUARY, 1970);
        g_date_add_days(&report->first_date, (guint)(time / (2 * HALF_DAY)));
    }
    begin_section(report, heading);
}

/* Cuts off the "06:10:31" or "06:10:31 PM" with which a line may start, and returns it. */
static char *cut_time(char **line, int64_t *time)
{
    char *start = *line, *end = start + strcspn(start, BLANKS);
    if (!g_ascii_isdigit(*start) || !memchr(start, ':', (size_t)(end - start)))
        return NULL;
    if (g_ascii_strncasecmp(end, " AM ", 4) == 0 || g_ascii_strncasecmp(end, " PM ", 4) == 0)
        end += strlen(" AM");
    if (!*end || date_parse(&(struct date_reader){0}, start, (size_t)(end - start), time) !=
                     DATE_TIME_OF_DAY)
        return NULL;
    *end = '\0';
    *line = end + 1;
    return start;
}

static void stamp_row(struct report *report, struct heading **heading, const char *clock,
                      int64_t time_of_day)
{
    if (!clock) {
        g_strlcpy(report->time, (*heading)->stamp ? (*heading)->stamp : "", sizeof report->time);
        return;
    }
    bool has_date = g_date_valid(&(*heading)->date);
    if (has_date && time_of_day < report->time_of_day - HALF_DAY)
        g_date_add_days(&heading_renew(heading)->date, 1);
    report->time_of_day = time_of_day;
    const GDate *date = &(*heading)->date;
    if (has_date)
        g_snprintf(report->time, sizeof report->time, "%04d-%02d-%02d %s", g_date_get_year(date),
                   g_date_get_month(date), g_date_get_day(date), clock);
    else
        g_strlcpy(report->time, clock, sizeof report->time);
}

/* ---- Lines ----------------------------------------------------------------------------------- */

static bool has_number(const char *line)
{
    for (const char *word = line; *(word += strspn(word, BLANKS)); word += strcspn(word, BLANKS))
        if (g_ascii_isdigit(*word) &&
            strspn(word, G_CSET_DIGITS ".,%kMGT") == strcspn(word, BLANKS))
            return true;
    return false;
}

/* The last cell has the rest of the line, as a command with its arguments needs. */
static void split(GPtrArray *cells, char *line, guint most)
{
    g_ptr_array_set_size(cells, 0);
    while (*(line += strspn(line, BLANKS))) {
        g_ptr_array_add(cells, line);
        line += cells->len < most ? strcspn(line, BLANKS) : strlen(line);
        if (*line)
            *line++ = '\0';
    }
}

static enum report_line take_header(struct report *report, char *line)
{
    GPtrArray *cells = report->cells;
    split(cells, line, G_MAXUINT);
    char *first = cells->pdata[0];
    if (g_str_equal(first, "avg-cpu:"))
        g_ptr_array_remove_index(cells, 0);
    else if (g_str_has_suffix(first, ":"))
        first[strlen(first) - 1] = '\0';
    /* vmstat -t has the zone above its times. */
    if (report->has_timestamps && cells->len > 0)
        cells->pdata[cells->len - 1] = "time";
    return REPORT_HEADER;
}

/* "Average:", in whatever language, starts the lines that sum up a section. */
static bool sums_up(const char *line)
{
    const char *colon = strchr(line, ':');
    return colon && !g_ascii_isdigit(*line) &&
           (size_t)(colon - line) <= strcspn(line, BLANKS) + 1 &&
           !g_str_has_prefix(line, "avg-cpu:") && !g_str_has_prefix(line, "Device:");
}

enum report_line report_take(struct report *report, struct heading **heading, char *line)
{
    if (!report->cells)
        report->cells = g_ptr_array_new();
    line = g_strstrip(replace_no_break_spaces(line));
    g_autofree char *date = date_in_banner(line);
    int64_t time = 0;
    const char *clock = cut_time(&line, &time);
    if (date) {
        take_banner(report, heading, date);
    } else if (!clock && names_groups(line)) {
        report->has_timestamps = strstr(line, "timestamp");
    } else if (!clock && sums_up(line)) {
        begin_section(report, heading);
    } else if (!clock && strchr(line, ':') && parse_date(report, line, &time) == DATE_READ) {
        g_free(heading_renew(heading)->stamp);
        (*heading)->stamp = g_strdup(line);
    } else if (g_str_has_prefix(line, "# Time ")) {
        return take_header(report, line + strlen("# Time"));
    } else if (line[strspn(line, BLANKS)] && !strstr(line, "LINUX RESTART") && *line != '#') {
        if (!has_number(line))
            return take_header(report, line);
        if (!(*heading)->columns)
            return REPORT_NOTHING;
        split(report->cells, line, (*heading)->columns->len);
        stamp_row(report, heading, clock, time);
        return REPORT_ROW;
    }
    return REPORT_NOTHING;
}

void report_clear(struct report *report)
{
    g_clear_pointer(&report->cells, g_ptr_array_unref);
}
