/* Alerts for version 2 of Alertmanager's API.
 *
 * An alert has no end until it is resolved. Alertmanager ends it by itself once it has not heard of
 * it for its resolve_timeout, so those that are firing are kept, to be sent again. */
#include "common/output/finding.h"
#include "common/output/frames.h"
#include "common/output/json.h"
#include "common/output/labels.h"
#include "format.h"
#include "notes.h"

/* A JSON object, left open for the severity. */
static char *describe_labels(const struct webhook *webhook, const struct pav_finding *finding)
{
    static const char *const reserved[] = {"severity", NULL};
    g_autoptr(GPtrArray) labels = labels_new();
    for (guint i = 0; i < webhook->tags->len; i += 2)
        labels_add(labels, webhook->tags->pdata[i], webhook->tags->pdata[i + 1]);
    labels_add(labels, "alertname", finding->detector);
    labels_add(labels, "instance", webhook->host);
    labels_add(labels, "job", webhook->job);
    labels_add_keys(labels, finding, reserved);
    GString *out = g_string_new("{");
    for (guint i = 0; i < labels->len; i += 2)
        json_put_member(out, labels->pdata[i], pav_text(labels->pdata[i + 1]));
    return g_string_free(out, FALSE);
}

static char *summarise(const struct pav_finding *finding)
{
    g_autofree char *subject = finding_subject(finding);
    g_autofree char *value = finding_format(finding, &finding->value);
    g_autofree char *process = finding_describe_process(finding);
    bool has_value = finding->value.kind != PAV_NONE;
    return g_strconcat(*subject ? subject : finding->detector, has_value ? " = " : "",
                       has_value ? value : "", process ? " in " : "", process, NULL);
}

static void put_annotations(const struct webhook *webhook, GString *out, const char *labels,
                            const struct pav_finding *finding)
{
    g_autofree char *summary = summarise(finding);
    g_autofree char *stack =
        finding->row ? frames_join(webhook->self->host->row_frames(finding->row)) : NULL;
    json_put_syntax(out, ", \"annotations\": {");
    json_put_member(out, "summary", pav_text(summary));
    json_put_member(out, "description", pav_text(finding->description));
    json_put_member(out, "rule", pav_text(finding->rule));
    json_put_member(out, "message", pav_text(finding->message));
    json_put_member(out, "stack", pav_text(stack));
    g_autoptr(GPtrArray) shown = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *name = finding->shown; *name; name++) {
        g_autofree char *value =
            field_format(finding_field(finding, *name), pav_row_field(finding->row, *name));
        g_ptr_array_add(shown, g_strconcat(*name, "=", value, NULL));
    }
    g_ptr_array_add(shown, NULL);
    g_autofree char *values = g_strjoinv(", ", (char **)shown->pdata);
    json_put_member(out, "values", pav_text(*values ? values : NULL));
    notes_put(webhook->notes, out, labels, finding);
    json_put_syntax(out, "}");
}

/* Without a clock, Alertmanager's own has to do. */
static void put_time(GString *out, const char *key, int64_t unix_time)
{
    g_autoptr(GDateTime) seconds = g_date_time_new_from_unix_utc(unix_time / PAV_SECOND);
    g_autofree char *text = unix_time > 0 && seconds ? g_date_time_format(seconds, "%FT%T") : NULL;
    if (text)
        g_string_append_printf(out, ", \"%s\": \"%s.%03dZ\"", key, text,
                               (int)(unix_time % PAV_SECOND / PAV_MILLISECOND));
}

static void put_alert(const struct webhook *webhook, GString *out, const char *labels,
                      const struct pav_finding *finding)
{
    g_string_append_printf(out, "{\"labels\": %s", labels);
    if (!labels_have(webhook->tags, "severity"))
        json_put_member(out, "severity", pav_text(finding->severity));
    json_put_syntax(out, "}");
    put_annotations(webhook, out, labels, finding);
    int64_t lasted = finding->state ? finding->time - finding->since : 0;
    put_time(out, "startsAt", finding->unix_time ? finding->unix_time - lasted : 0);
    json_put_syntax(out, "}");
}

/* What is resolved is the alert as it fired, since a detector's severity may differ by now. */
static void put_item(struct webhook *webhook, GString *out, const struct pav_finding *finding)
{
    g_autofree char *labels = describe_labels(webhook, finding);
    bool is_resolved = finding->state == PAV_STATE_RESOLVED;
    const char *fired = is_resolved ? g_hash_table_lookup(webhook->firing, labels) : NULL;
    if (fired)
        g_string_append(out, fired);
    else
        put_alert(webhook, out, labels, finding);
    if (finding->state == PAV_STATE_FIRING)
        g_hash_table_insert(webhook->firing, g_steal_pointer(&labels), g_strdup(out->str));
    if (!is_resolved)
        return;
    g_hash_table_remove(webhook->firing, labels);
    g_string_truncate(out, out->len - strlen("}"));
    put_time(out, "endsAt",
             finding->unix_time ? finding->unix_time : g_get_real_time() * PAV_MICROSECOND);
    json_put_syntax(out, "}");
}

static void put_request(const struct webhook *webhook, GString *out, const char *items,
                        uint64_t n_omitted)
{
    g_string_append_printf(out, "[\n%s\n]\n", items);
}

const struct format alertmanager_format = {
    .name = "alertmanager",
    .path = "/api/v2/alerts",
    .most_items = 500,
    .put_item = put_item,
    .put_request = put_request,
    .separator = ",\n",
};
