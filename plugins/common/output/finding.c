#include "common/output/finding.h"

#include <inttypes.h>

#define INDENT "  "

static enum page_style style_of_severity(const char *severity)
{
    if (g_strcmp0(severity, "critical") == 0)
        return PAGE_CRITICAL;
    return g_strcmp0(severity, "info") == 0 ? PAGE_INFO : PAGE_WARNING;
}

static void put_time(struct page *page, const struct pav_finding *finding, int64_t origin)
{
    int64_t time = finding->time - origin;
    if (finding_is_untimed(finding))
        page_printf(page, PAGE_FAINT, "[row %" PRId64 "] ", time / PAV_SECOND);
    else
        page_printf(page, PAGE_FAINT, "[%.6f s] ", (double)time / PAV_SECOND);
}

static void put_title(struct page *page, const struct pav_finding *finding)
{
    page_put(page, style_of_severity(finding->severity), finding->detector);
    if (finding->severity)
        page_printf(page, style_of_severity(finding->severity), " (%s)", finding->severity);
    if (finding->rule)
        page_printf(page, PAGE_PLAIN, "  %s", finding->rule);
    page_end_line(page);
    if (finding->description)
        page_put_paragraphs(page, PAGE_PLAIN, INDENT, finding->description);
}

static int32_t subject_index(const struct pav_finding *finding)
{
    return finding->row && finding->field ? pav_event_field(finding->row->event, finding->field)
                                          : -1;
}

char *finding_subject(const struct pav_finding *finding)
{
    const char *event = finding->event ? finding->event : "";
    const char *field = finding->field ? finding->field : "";
    /* A function's value goes without saying. */
    if (g_str_has_suffix(event, ")") && strcmp(field, "value") == 0)
        field = "";
    return g_strconcat(event, *event && *field ? "." : "", field, NULL);
}

bool finding_is_other_field(const struct pav_finding *finding, uint32_t index)
{
    const struct pav_field *field = finding->row->event->fields[index];
    bool names_process =
        field->role == PAV_ROLE_PID || field->role == PAV_ROLE_TID || field->role == PAV_ROLE_COMM;
    return (int32_t)index != subject_index(finding) && !names_process &&
           !(field->flags & PAV_FIELD_QUIET);
}

static void put_value(struct page *page, const struct pav_finding *finding)
{
    int32_t index = subject_index(finding);
    uint32_t flags = index < 0 ? 0 : finding->row->event->fields[index]->flags;
    g_autofree char *value = page_format_value(&finding->value, finding->unit, flags);
    page_put(page, PAGE_PLAIN, " = ");
    page_put(page, PAGE_STRONG, value);
    if (g_strcmp0(finding->unit, "B") == 0 && pav_is_number(&finding->value) &&
        !g_str_has_suffix(value, " B"))
        page_printf(page, PAGE_FAINT, " (%.0f)", pav_to_double(&finding->value));
    /* A rule shows its limit itself. */
    if (!finding->rule && pav_is_number(&finding->limit)) {
        g_autofree char *limit = page_format_value(&finding->limit, finding->unit, flags);
        page_printf(page, PAGE_FAINT, ", limit %s", limit);
    }
}

static char *format_role(const struct pav_row *row, uint32_t role)
{
    const struct pav_value *value = pav_row_role(row, role);
    return value->kind == PAV_NONE ? NULL : page_format_value(value, NULL, 0);
}

static void put_process(struct page *page, const struct pav_row *row)
{
    g_autofree char *comm = format_role(row, PAV_ROLE_COMM);
    g_autofree char *pid = format_role(row, PAV_ROLE_PID);
    g_autofree char *tid = format_role(row, PAV_ROLE_TID);
    g_autoptr(GString) ids = g_string_new(NULL);
    if (pid)
        g_string_append_printf(ids, "pid %s", pid);
    if (tid && g_strcmp0(tid, pid) != 0)
        g_string_append_printf(ids, "%stid %s", pid ? ", " : "", tid);
    if (!comm && ids->len == 0)
        return;
    page_put(page, PAGE_FAINT, " in ");
    page_put(page, PAGE_PLACE, comm ? comm : ids->str);
    if (comm && ids->len > 0)
        page_printf(page, PAGE_FAINT, " (%s)", ids->str);
}

void finding_put_headline(struct page *page, const struct pav_finding *finding, int64_t origin)
{
    if (!finding_is_verdict(finding))
        put_time(page, finding, origin);
    put_title(page, finding);
    if (!finding->event && !finding->field)
        return;
    g_autofree char *subject = finding_subject(finding);
    page_printf(page, PAGE_PLAIN, INDENT "%s", subject);
    if (finding->value.kind != PAV_NONE)
        put_value(page, finding);
    if (finding->row)
        put_process(page, finding->row);
    page_end_line(page);
}

/* `column` is how far the line has got. */
static void put_pair(struct page *page, size_t *column, const struct pav_detail *pair,
                     uint32_t flags)
{
    if (pair->value.kind == PAV_NONE)
        return;
    g_autofree char *value = page_format_value(&pair->value, pair->unit, flags);
    const char *quote = pav_is_string(&pair->value) && (!*value || strchr(value, ' ')) ? "\"" : "";
    size_t width =
        strlen(INDENT "=") + strlen(pair->name) + page_text_width(value) + 2 * strlen(quote);
    if (page->width > 0 && *column > 0 && *column + width > page->width) {
        page_end_line(page);
        *column = 0;
    }
    page_printf(page, PAGE_FAINT, INDENT "%s=", pair->name);
    page_printf(page, PAGE_PLAIN, "%s%s%s", quote, value, quote);
    *column += width;
}

static void put_other_fields(struct page *page, const struct pav_finding *finding)
{
    const struct pav_row *row = finding->row;
    size_t column = 0;
    for (uint32_t i = 0; i < row->event->n_fields; i++) {
        const struct pav_field *field = row->event->fields[i];
        if (finding_is_other_field(finding, i))
            put_pair(page, &column, &(struct pav_detail){field->name, field->unit, row->values[i]},
                     field->flags);
    }
    if (column > 0)
        page_end_line(page);
}

void finding_put_context(struct page *page, const struct pav_finding *finding)
{
    if (finding->message)
        page_put_paragraphs(page, PAGE_PLAIN, INDENT, finding->message);
    if (finding->row)
        put_other_fields(page, finding);
    size_t column = 0;
    for (uint32_t i = 0; i < finding->n_details; i++)
        put_pair(page, &column, &finding->details[i], 0);
    if (column > 0)
        page_end_line(page);
}
