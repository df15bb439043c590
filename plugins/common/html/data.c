/* The data that pages have in common: the run, and its findings. */
#include "html.h"

#include "common/output/finding.h"
#include "common/output/json.h"

/* Without the program's folder, which would crowd out its arguments. */
static char *describe_command(const char *const *command)
{
    const char *slash = strrchr(command[0], '/');
    g_autofree char *whole = g_strjoinv(" ", (char **)command);
    return g_strdup(whole + (slash ? slash + 1 - command[0] : 0));
}

static char *describe_recordings(const char *const *names)
{
    g_autofree char *first = g_path_get_basename(names[0]);
    guint others = g_strv_length((char **)names) - 1;
    return others ? g_strdup_printf("%s and %u more", first, others) : g_steal_pointer(&first);
}

static char *describe_target(const struct pav_run *run)
{
    if (run->command)
        return describe_command(run->command);
    if (run->process_name)
        return g_strdup(run->process_name);
    if (run->target == PAV_TARGET_PROCESS)
        return g_strdup_printf("Process %d", run->pid);
    return run->flags & PAV_RUN_LIVE ? g_strdup(g_get_host_name())
                                     : describe_recordings(run->recordings);
}

GString *html_data_new(struct pav_instance *self, const char *title)
{
    GString *data = g_string_new("{");
    g_autofree char *target = describe_target(self->run);
    json_put_member(data, "title", pav_text(title ? title : target));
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

static void put_labelled(GString *data, const struct pav_detail *fact, uint32_t flags)
{
    g_autofree char *value = page_format_value(&fact->value, fact->unit, flags);
    g_autofree char *text = g_strconcat(fact->name, " ", value, NULL);
    json_put_text(data, text);
}

static void put_fact(GString *data, const struct pav_detail *fact, uint32_t flags)
{
    if (fact->value.kind == PAV_NONE)
        return;
    json_put_next(data);
    put_labelled(data, fact, flags);
}

static void put_row_facts(GString *data, const struct pav_finding *finding)
{
    const struct pav_row *row = finding->row;
    const struct pav_value *comm = pav_row_role(row, PAV_ROLE_COMM);
    const char *thread = comm->kind == PAV_TEXT ? comm->as.text : "thread";
    put_fact(data, &(struct pav_detail){thread, NULL, *pav_row_role(row, PAV_ROLE_TID)}, 0);
    /* A detector that has words of its own has picked out what matters. */
    for (uint32_t i = 0; !finding->message && i < row->event->n_fields; i++) {
        const struct pav_field *field = row->event->fields[i];
        if (finding_is_other_field(finding, i) && g_strcmp0(field->name, finding->by) != 0)
            put_fact(data, &(struct pav_detail){field->name, field->unit, row->values[i]},
                     field->flags);
    }
}

void html_put_finding(GString *data, struct pav_instance *self, const struct pav_finding *finding)
{
    g_autofree char *subject = finding_subject(finding);
    json_put_key(data, "time");
    json_put_seconds(data, finding->time - self->run->origin);
    json_put_member(data, "verdict", pav_bool(finding_is_verdict(finding)));
    json_put_member(data, "untimed", pav_bool(finding_is_untimed(finding)));
    json_put_member(data, "subject", pav_text(subject));
    json_put_member(data, "unit", pav_text(finding->unit));
    json_put_member(data, "value", finding->value);
    json_put_member(data, "limit", finding->limit);
    json_put_member(data, "message", pav_text(finding->message));
    if (finding->by) {
        json_put_key(data, "key");
        put_labelled(data, &(struct pav_detail){finding->by, NULL, finding->key}, 0);
    }

    json_put_key(data, "facts");
    g_string_append_c(data, '[');
    if (finding->row)
        put_row_facts(data, finding);
    for (uint32_t i = 0; i < finding->n_details; i++)
        put_fact(data, &finding->details[i], 0);
    g_string_append_c(data, ']');
}
