#include "common/output/finding-text.h"

#include "common/output/frames.h"
#include "common/output/histogram.h"

#define INDENT "  "

static enum printout_style style_of_severity(const char *severity)
{
    if (g_strcmp0(severity, "critical") == 0)
        return STYLE_CRITICAL;
    return g_strcmp0(severity, "info") == 0 ? STYLE_INFO : STYLE_WARNING;
}

/* The local time, and two spaces; nothing if the printout does not show it. */
static char *describe_clock(const struct printout *printout, int64_t unix_time)
{
    struct tm parts;
    time_t seconds = unix_time / PAV_SECOND;
    char text[64];
    if (!printout->shows_clock || !unix_time || !localtime_r(&seconds, &parts) ||
        !strftime(text, sizeof text, "%F %T", &parts))
        return g_strdup("");
    return g_strdup_printf("%s.%03d  ", text, (int)(unix_time % PAV_SECOND / PAV_MILLISECOND));
}

static void put_state(struct printout *printout, const struct pav_finding *finding)
{
    char buffer[PAV_NUMBER_TEXT];
    struct pav_value lasted = pav_int(finding->time - finding->since);
    printout_printf(printout, STYLE_STRONG, " %s", finding_state(finding));
    if (finding->state == PAV_STATE_RESOLVED && !finding_is_untimed(finding))
        printout_printf(printout, STYLE_FAINT, " after %s",
                        pav_number_format(&lasted, "ns", buffer));
}

static void put_detector(struct printout *printout, const struct pav_finding *finding,
                         int64_t origin)
{
    if (!finding_is_verdict(finding)) {
        g_autofree char *time = finding_describe_time(finding, origin);
        g_autofree char *clock = describe_clock(printout, finding->unix_time);
        printout_printf(printout, STYLE_FAINT, "[%s%s] ", clock, time);
    }
    printout_put(printout, style_of_severity(finding->severity), finding->detector);
    if (finding->severity)
        printout_printf(printout, style_of_severity(finding->severity), " (%s)", finding->severity);
    if (finding->state)
        put_state(printout, finding);
}

void finding_put_title(struct printout *printout, const struct pav_finding *finding, int64_t origin)
{
    put_detector(printout, finding, origin);
    if (finding->rule)
        printout_printf(printout, STYLE_PLAIN, "  %s", finding->rule);
    printout_end_line(printout);
    if (finding->description)
        printout_put_paragraphs(printout, STYLE_PLAIN, INDENT, finding->description);
}

static void put_value(struct printout *printout, const struct pav_finding *finding)
{
    g_autofree char *value = finding_format(finding, &finding->value);
    printout_put(printout, STYLE_PLAIN, " = ");
    printout_put(printout, STYLE_STRONG, value);
    if (g_strcmp0(finding->unit, "B") == 0 && pav_is_number(&finding->value) &&
        g_str_has_suffix(value, "iB"))
        printout_printf(printout, STYLE_FAINT, " (%.0f)", pav_to_double(&finding->value));
    /* A rule shows its limit itself. */
    if (!finding->rule && pav_is_number(&finding->limit)) {
        g_autofree char *limit = finding_format(finding, &finding->limit);
        printout_printf(printout, STYLE_FAINT, ", limit %s", limit);
    }
}

/* A histogram's count is one statistic among the others, rather than its value. */
static bool is_count_of_histogram(const struct pav_finding *finding)
{
    return histogram_of(finding->row).n_buckets > 0 && g_strcmp0(finding->field, "count") == 0;
}

static void put_subject(struct printout *printout, const struct pav_finding *finding)
{
    g_autofree char *subject = finding_subject(finding);
    printout_printf(printout, STYLE_PLAIN, INDENT "%s",
                    is_count_of_histogram(finding) ? finding->event : subject);
    if (finding->value.kind != PAV_NONE && !is_count_of_histogram(finding))
        put_value(printout, finding);
    g_autofree char *process = finding_describe_process(finding);
    if (process) {
        printout_put(printout, STYLE_FAINT, " in ");
        printout_put(printout, STYLE_PLACE, process);
    }
    const char *remark = finding_remark(finding);
    if (remark)
        printout_printf(printout, STYLE_PLAIN, ", %s", remark);
}

void finding_put_headline(struct printout *printout, const struct pav_finding *finding,
                          int64_t origin)
{
    finding_put_title(printout, finding, origin);
    if (!finding->event && !finding->field)
        return;
    put_subject(printout, finding);
    printout_end_line(printout);
}

/* A line of NAME=VALUE, which wraps at the printout's width. */
struct pairs {
    struct printout *printout;
    size_t column;
};

static void put_pair(struct pairs *pairs, const char *name, const char *value, bool is_text,
                     enum printout_style style)
{
    struct printout *printout = pairs->printout;
    const char *quote = is_text && (!*value || strchr(value, ' ')) ? "\"" : "";
    size_t width =
        strlen(INDENT "=") + strlen(name) + printout_text_width(value) + 2 * strlen(quote);
    if (printout->width > 0 && pairs->column > 0 && pairs->column + width > printout->width) {
        printout_end_line(printout);
        pairs->column = 0;
    }
    printout_printf(printout, STYLE_FAINT, INDENT "%s=", name);
    printout_printf(printout, style, "%s%s%s", quote, value, quote);
    pairs->column += width;
}

static void put_field(struct pairs *pairs, const struct pav_field *field,
                      const struct pav_value *value, enum printout_style style)
{
    bool is_formula = (field->flags & PAV_FIELD_COMPUTED) && strchr(field->name, ' ') &&
                      !g_str_has_suffix(field->name, ")");
    g_autofree char *bracketed = is_formula ? g_strdup_printf("(%s)", field->name) : NULL;
    g_autofree char *text = field_format(field, value);
    put_pair(pairs, is_formula ? bracketed : field->name, text, pav_is_string(value), style);
}

static void end_pairs(struct pairs *pairs)
{
    if (pairs->column > 0)
        printout_end_line(pairs->printout);
    pairs->column = 0;
}

static void put_other_fields(struct pairs *pairs, const struct pav_finding *finding)
{
    const struct pav_row *row = finding->row;
    for (uint32_t i = 0; row && i < row->event->n_fields; i++)
        if (row->values[i].kind != PAV_NONE && finding_is_other_field(finding, i))
            put_field(pairs, row->event->fields[i], &row->values[i], STYLE_PLAIN);
}

/* What the rule names comes first, and even if it is absent. */
static void put_fields(struct pairs *pairs, const struct pav_finding *finding)
{
    for (const char *const *key = finding->keys; key && *key; key++) {
        const struct pav_field *field = finding_field(finding, *key);
        if (field && !field_names_process(field) && field->role != PAV_ROLE_STACK)
            put_field(pairs, field, pav_row_field(finding->row, *key), STYLE_STRONG);
    }
    for (const char *const *name = finding->shown; name && *name; name++) {
        const struct pav_field *field = finding_field(finding, *name);
        if (field)
            put_field(pairs, field, pav_row_field(finding->row, *name), STYLE_STRONG);
    }
    if (is_count_of_histogram(finding))
        put_field(pairs, &(struct pav_field){.name = "count"}, &finding->value, STYLE_PLAIN);
    put_other_fields(pairs, finding);
}

static void put_details(struct pairs *pairs, const struct pav_finding *finding)
{
    for (uint32_t i = 0; i < finding->n_details; i++) {
        const struct pav_detail *detail = &finding->details[i];
        if (detail->value.kind != PAV_NONE)
            put_field(pairs, &(struct pav_field){.name = detail->name, .unit = detail->unit},
                      &detail->value, STYLE_PLAIN);
    }
}

char *finding_describe_other_fields(const struct pav_finding *finding)
{
    struct printout printout = {.text = g_string_new(NULL)};
    put_other_fields(&(struct pairs){&printout}, finding);
    return g_strchug(g_string_free(printout.text, FALSE));
}

void finding_put_context(struct printout *printout, const struct pav_finding *finding)
{
    struct pairs pairs = {printout};
    if (finding->message)
        printout_put_paragraphs(printout, STYLE_PLAIN, INDENT, finding->message);
    put_fields(&pairs, finding);
    end_pairs(&pairs);
    put_details(&pairs, finding);
    end_pairs(&pairs);
    for (uint32_t i = 0; i < finding->n_annotations; i++) {
        const struct pav_annotation *annotation = finding->annotations[i];
        printout_printf(printout, STYLE_FAINT, INDENT "%s: ", annotation->name);
        printout_put(printout, STYLE_PLAIN, annotation->text);
        printout_end_line(printout);
    }
    struct histogram histogram = histogram_of(finding->row);
    histogram_put_bars(printout, &histogram, UINT32_MAX);
}

static void put_text_pair(struct pairs *pairs, const char *name, const char *text)
{
    if (!text)
        return;
    g_autofree char *safe = pav_text_printable(text, strlen(text), false);
    put_pair(pairs, name, safe, true, STYLE_PLAIN);
}

void finding_put_line(struct printout *printout, const struct pav_finding *finding, int64_t origin,
                      const struct pav_frames *stack)
{
    struct printout line = {
        .text = printout->text, .colour = printout->colour, .shows_clock = printout->shows_clock};
    struct pairs pairs = {&line};
    put_detector(&line, finding, origin);
    if (finding->event || finding->field)
        put_subject(&line, finding);
    put_fields(&pairs, finding);
    put_details(&pairs, finding);

    struct histogram histogram = histogram_of(finding->row);
    g_autofree char *buckets = histogram_join(&histogram);
    g_autofree char *frames = frames_join(stack);
    put_text_pair(&pairs, "buckets", buckets);
    put_text_pair(&pairs, "message", finding->message);
    for (uint32_t i = 0; i < finding->n_annotations; i++)
        put_text_pair(&pairs, finding->annotations[i]->name, finding->annotations[i]->text);
    put_text_pair(&pairs, "stack", frames);
    printout_end_line(&line);
}
