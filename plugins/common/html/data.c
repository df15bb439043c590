/* The data that pages have in common: the run, and its findings. */
#include "html.h"

#include "common/output/json.h"

#include <pavcore/helpers.h>

static char *describe_target(const struct pav_run *run)
{
    if (run->command)
        return g_strjoinv(" ", (char **)run->command);
    if (run->process_name)
        return g_strdup(run->process_name);
    if (run->target == PAV_TARGET_PROCESS)
        return g_strdup_printf("Process %d", run->pid);
    return g_strdup(run->flags & PAV_RUN_LIVE ? g_get_host_name() : "Recording");
}

GString *html_data_new(struct pav_instance *self)
{
    GString *data = g_string_new("{");
    g_autofree char *title = describe_target(self->run);
    json_put_member(data, "title", pav_text(title));
    if (self->run->origin_unix) {
        g_autoptr(GDateTime) start =
            g_date_time_new_from_unix_utc(self->run->origin_unix / PAV_SECOND);
        g_autofree char *started = g_date_time_format(start, "%F %T UTC");
        json_put_member(data, "started", pav_text(started));
    }
    return data;
}

void html_put_detector(GString *data, const struct pav_finding *finding)
{
    json_put_member(data, "title", pav_text(finding->rule ? finding->rule : finding->detector));
    json_put_member(data, "description", pav_text(finding->description));
}

static void put_labelled(GString *data, const char *label, const struct pav_value *value,
                         const char *unit)
{
    char number[PAV_NUMBER_TEXT];
    g_autofree char *text = g_strconcat(
        label, " ",
        value->kind == PAV_TEXT ? value->as.text : pav_number_format(value, unit, number), NULL);
    json_put_text(data, text);
}

static void put_thread(GString *data, const struct pav_row *row)
{
    const struct pav_value *comm = pav_row_role(row, PAV_ROLE_COMM);
    const struct pav_value *tid = pav_row_role(row, PAV_ROLE_TID);
    if (tid->kind == PAV_NONE)
        return;
    json_put_key(data, "thread");
    put_labelled(data, comm->kind == PAV_TEXT ? comm->as.text : "thread", tid, NULL);
}

void html_put_finding(GString *data, struct pav_instance *self, const struct pav_finding *finding)
{
    json_put_key(data, "time");
    json_put_seconds(data, finding->time - self->run->origin);
    json_put_member(data, "event", pav_text(finding->event));
    json_put_member(data, "field", pav_text(finding->field));
    json_put_member(data, "unit", pav_text(finding->unit));
    json_put_member(data, "value", finding->value);
    json_put_member(data, "limit", finding->limit);
    json_put_member(data, "message", pav_text(finding->message));
    if (finding->by) {
        json_put_key(data, "key");
        put_labelled(data, finding->by, &finding->key, NULL);
    }
    if (finding->row)
        put_thread(data, finding->row);

    json_put_key(data, "details");
    g_string_append_c(data, '[');
    for (uint32_t i = 0; i < finding->n_details; i++) {
        const struct pav_detail *detail = &finding->details[i];
        json_put_next(data);
        put_labelled(data, detail->name, &detail->value, detail->unit);
    }
    g_string_append_c(data, ']');
}
