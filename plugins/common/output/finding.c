#include "common/output/finding.h"

#include "common/output/json.h"

#include <inttypes.h>

uint64_t row_partial(const struct pav_row *row)
{
    if (!row || !row->event->window)
        return 0;
    const struct pav_value *flags = pav_row_role(row, PAV_ROLE_PARTIAL);
    return pav_is_number(flags) ? flags->as.u & (PAV_PARTIAL_CUT | PAV_PARTIAL_LOSS) : 0;
}

const char *finding_explain_partial(uint64_t partial)
{
    static const char *const words[] = {
        [PAV_PARTIAL_CUT] = "window cut short",
        [PAV_PARTIAL_LOSS] = "events were lost",
        [PAV_PARTIAL_CUT | PAV_PARTIAL_LOSS] = "window cut short, and events were lost",
    };
    return words[partial];
}

const char *finding_remark(const struct pav_finding *finding)
{
    if (finding_window(finding))
        return finding_explain_partial(row_partial(finding->row));
    return finding->row && g_str_has_prefix(finding->row->event->name, "pending(") ? "still open"
                                                                                   : NULL;
}

const struct pav_field *finding_field(const struct pav_finding *finding, const char *name)
{
    int32_t index = finding->row && name ? pav_event_field(finding->row->event, name) : -1;
    return index < 0 ? NULL : finding->row->event->fields[index];
}

bool finding_is_by_stack(const struct pav_finding *finding)
{
    for (const char *const *key = finding->keys; key && *key; key++) {
        const struct pav_field *field = finding_field(finding, *key);
        if (field && field->role == PAV_ROLE_STACK)
            return true;
    }
    return false;
}

static bool is_among(const struct pav_finding *finding, const struct pav_field *field,
                     const char *const *names)
{
    for (; names && *names; names++)
        if (finding_field(finding, *names) == field)
            return true;
    return false;
}

bool finding_is_other_field(const struct pav_finding *finding, uint32_t index)
{
    const struct pav_field *field = finding->row->event->fields[index];
    bool has_own_place = field_names_process(field) || field->role == PAV_ROLE_PARTIAL ||
                         field->role == PAV_ROLE_BUCKETS || field->role == PAV_ROLE_STACK;
    return !has_own_place && !(field->flags & PAV_FIELD_QUIET) &&
           field != finding_field(finding, finding->field) &&
           !is_among(finding, field, finding->keys) && !is_among(finding, field, finding->shown);
}

char *finding_subject(const struct pav_finding *finding)
{
    const char *event = finding->event ? finding->event : "";
    const char *name = finding->field ? finding->field : "";
    const struct pav_field *field = finding_field(finding, name);
    if (field && (field->flags & PAV_FIELD_COMPUTED))
        return g_strdup(name);
    /* A function's value goes without saying. */
    if ((finding_window(finding) ? strchr(event, '(') != NULL : g_str_has_suffix(event, ")")) &&
        strcmp(name, "value") == 0)
        name = "";
    return g_strconcat(event, *event && *name ? "." : "", name, NULL);
}

char *field_decode(const struct pav_field *field, const struct pav_value *value)
{
    char buffer[PAV_NOTATION_TEXT];
    const char *name = field ? pav_notation_format(field->notation, value, buffer) : NULL;
    return name ? pav_text_printable(name, strlen(name), false) : NULL;
}

char *field_format(const struct pav_field *field, const struct pav_value *value)
{
    char *name = field_decode(field, value);
    return name
               ? name
               : printout_format_value(value, field ? field->unit : NULL, field ? field->flags : 0);
}

char *field_format_exactly(const struct pav_field *field, const struct pav_value *value)
{
    char *name = field_decode(field, value);
    if (name || value->kind == PAV_NONE)
        return name;
    if (value->kind == PAV_TEXT)
        return g_strdup(value->as.text);
    if (value->kind == PAV_BYTES || (field && (field->flags & PAV_FIELD_HEX)))
        return field_format(field, value);
    GString *number = g_string_new(NULL);
    json_put_value(number, value);
    return g_string_free(number, FALSE);
}

char *finding_format(const struct pav_finding *finding, const struct pav_value *value)
{
    const struct pav_field *field = finding_field(finding, finding->field);
    char *name = field_decode(field, value);
    return name ? name : printout_format_value(value, finding->unit, field ? field->flags : 0);
}

char *finding_describe_keys(const struct pav_finding *finding)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool in_row = false;
    for (const char *const *key = finding->keys; key && *key; key++) {
        const struct pav_field *field = finding_field(finding, *key);
        in_row |= field != NULL;
        if (!field || field->role == PAV_ROLE_STACK)
            continue;
        g_autofree char *value = field_format(field, pav_row_field(finding->row, *key));
        g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", *key, value);
    }
    if (!in_row && finding->by) {
        g_autofree char *value = printout_format_value(&finding->key, NULL, 0);
        g_string_printf(text, "%s %s", finding->by, value);
    }
    return text->len ? g_strdup(text->str) : NULL;
}

static char *format_role(const struct pav_row *row, uint32_t role)
{
    const struct pav_value *value = row ? pav_row_role(row, role) : NULL;
    return value && value->kind != PAV_NONE ? printout_format_value(value, NULL, 0) : NULL;
}

char *finding_describe_process(const struct pav_finding *finding)
{
    g_autofree char *comm = format_role(finding->row, PAV_ROLE_COMM);
    g_autofree char *pid = format_role(finding->row, PAV_ROLE_PID);
    g_autofree char *tid = format_role(finding->row, PAV_ROLE_TID);
    g_autoptr(GString) ids = g_string_new(NULL);
    if (pid)
        g_string_append_printf(ids, "pid %s", pid);
    if (tid && g_strcmp0(tid, pid) != 0)
        g_string_append_printf(ids, "%stid %s", pid ? ", " : "", tid);
    if (ids->len == 0)
        return g_steal_pointer(&comm);
    return comm ? g_strdup_printf("%s (%s)", comm, ids->str) : g_strdup(ids->str);
}

char *finding_describe_time(const struct pav_finding *finding, int64_t origin)
{
    int64_t time = finding->time - origin;
    return finding_is_untimed(finding) ? g_strdup_printf("row %" PRId64, time / PAV_SECOND)
                                       : g_strdup_printf("%.6f s", (double)time / PAV_SECOND);
}
