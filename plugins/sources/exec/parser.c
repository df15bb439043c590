#include "parser.h"

#include "figure.h"

static char *const just_value[] = {"value", NULL};

/* GRegex cannot list its names, so this offers it every word that might be one. */
static GPtrArray *group_names(GRegex *regex)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(names, g_regex_get_capture_count(regex) + 1);
    g_auto(GStrv) words = g_strsplit_set(g_regex_get_pattern(regex), "<>'", -1);
    for (char **word = words; *word; word++) {
        int group = g_regex_get_string_number(regex, *word);
        if (group > 0 && !names->pdata[group])
            names->pdata[group] = g_strdup(*word);
    }
    return names;
}

/* The fields are the named groups or, if there is none, all groups. */
static int32_t declare_groups(struct parser *parser)
{
    g_autoptr(GPtrArray) names = group_names(parser->regex);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (int group = 1; group < (int)names->len; group++) {
        if (names->pdata[group]) {
            g_strv_builder_add(builder, names->pdata[group]);
            g_array_append_val(parser->groups, group);
        }
    }
    if (parser->groups->len == 0 && names->len <= 2)
        return metric_declare(parser->metric, just_value, NULL);
    if (parser->groups->len == 0) {
        for (int group = 1; group < (int)names->len; group++) {
            g_autofree char *name = g_strdup_printf("value%d", group);
            g_strv_builder_add(builder, group == 1 ? "value" : name);
            g_array_append_val(parser->groups, group);
        }
    }
    g_auto(GStrv) fields = g_strv_builder_end(builder);
    return metric_declare(parser->metric, fields, NULL);
}

static int32_t use_regex(struct parser *parser, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    parser->regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_NEWLINE_ANYCRLF, 0, &error);
    if (!parser->regex)
        return pav_fail_option(parser->metric->self, "regex", "%s", error->message);
    parser->groups = g_array_new(FALSE, FALSE, sizeof(int));
    return declare_groups(parser);
}

int32_t parser_init(struct parser *parser, struct metric *metric)
{
    struct pav_instance *self = metric->self;
    const char *pattern = pav_option_text(self, "regex");
    const char *format = pav_option_text(self, "format");
    bool has_columns = pav_option_item(self, "columns", 0) != NULL;
    bool is_grid = format ? strcmp(format, "number") != 0 : has_columns;

    parser->metric = metric;
    if (pattern && is_grid)
        return pav_fail_option(self, "regex", "use either a regex, or `format` and `columns`");
    if (has_columns && !is_grid)
        return pav_fail_option(self, "columns", "columns need `format: csv` or `format: table`");
    if (pattern)
        return use_regex(parser, pattern);
    if (!is_grid)
        return metric_declare(metric, just_value, NULL);
    parser->grid = grid_new(metric, g_strcmp0(format, "table") == 0);
    return has_columns ? grid_declare_columns(parser->grid) : PAV_OK;
}

void parser_clear(struct parser *parser)
{
    g_clear_pointer(&parser->regex, g_regex_unref);
    g_clear_pointer(&parser->groups, g_array_unref);
    g_clear_pointer(&parser->grid, grid_free);
}

/* Whether more digits follow that may belong to it, as in 1,234. */
static bool goes_on(const struct figure *figure)
{
    return !*figure->suffix && *figure->end && strchr(",.'", *figure->end) &&
           g_ascii_isdigit(figure->end[1]);
}

static void read_one_number(struct metric *metric, int64_t time, const char *text)
{
    struct figure figure;
    struct figure other;
    if (!figure_find(text, text, metric->point, &figure)) {
        metric_gap(metric, "there is no number in \"%.80s\"", text);
        return;
    }
    const char *start = figure.start;
    while (metric->knows_point && goes_on(&figure) &&
           figure_find(text, figure.end + 1, metric->point, &other))
        figure = other;
    if (goes_on(&figure) || figure_find(text, figure.end, metric->point, &other)) {
        metric_gap(metric, "there are several numbers in \"%.80s\" (%s)", text,
                   goes_on(&figure)
                       ? "set `decimal` to point or comma, or `columns` if they are CSV"
                       : "choose with `regex`, `format` or `columns`");
        return;
    }
    g_autofree char *cell = g_strndup(start, figure.end - start);
    metric_add(metric, time, &cell);
}

static void read_match(struct parser *parser, int64_t time, const GMatchInfo *match)
{
    if (parser->groups->len == 0) {
        g_autofree char *text = g_match_info_fetch(match, g_regex_get_capture_count(parser->regex));
        read_one_number(parser->metric, time, text ? text : "");
        return;
    }
    g_auto(GStrv) cells = g_new0(char *, parser->groups->len + 1);
    for (guint i = 0; i < parser->groups->len; i++) {
        char *text = g_match_info_fetch(match, g_array_index(parser->groups, int, i));
        cells[i] = text ? g_strstrip(text) : g_strdup("");
    }
    metric_add(parser->metric, time, cells);
}

static void read_matches(struct parser *parser, int64_t time, const char *text)
{
    /* Without tags, nothing could tell one match's sample from another's. */
    bool every_match = pav_option_item(parser->metric->self, "tags", 0) != NULL;
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(parser->regex, text, 0, &match)) {
        metric_gap(parser->metric, "the regex does not match \"%.80s\"", text);
        return;
    }
    do
        read_match(parser, time, match);
    while (every_match && g_match_info_next(match, NULL));
}

static void read_sample(struct parser *parser, int64_t time, const char *text)
{
    if (parser->regex)
        read_matches(parser, time, text);
    else
        read_one_number(parser->metric, time, text);
}

/* A colour code has digits, which would pass for the metric. */
static char *remove_colours(char *text)
{
    char *out = text;
    for (const char *at = text; *at;) {
        if (at[0] == '\033' && at[1] == '[') {
            at += 2 + strspn(at + 2, "0123456789;:?");
            at += g_ascii_isalpha(*at);
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
    return text;
}

static char *to_text(const char *bytes, size_t length)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t skip = length >= 3 && memcmp(bytes, byte_order_mark, 3) == 0 ? 3 : 0;
    return g_strchomp(remove_colours(g_utf8_make_valid(bytes + skip, length - skip)));
}

int32_t parser_read_all(struct parser *parser, int64_t time, const char *bytes, size_t length)
{
    g_autofree char *text = to_text(bytes, length);
    if (!parser->grid) {
        read_sample(parser, time, text);
        return PAV_OK;
    }
    grid_restart(parser->grid);
    char *rest = NULL;
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest))
        if (grid_read_line(parser->grid, time, line) != PAV_OK)
            return PAV_ERROR;
    grid_finish(parser->grid);
    return PAV_OK;
}

void parser_restart(struct parser *parser)
{
    if (parser->grid)
        grid_restart(parser->grid);
}

int32_t parser_read_line(struct parser *parser, int64_t time, const char *bytes, size_t length)
{
    g_autofree char *text = to_text(bytes, length);
    if (parser->grid)
        return grid_read_line(parser->grid, time, text);
    if (*text)
        read_sample(parser, time, text);
    return PAV_OK;
}

void parser_finish(struct parser *parser)
{
    if (parser->grid)
        grid_finish(parser->grid);
}
