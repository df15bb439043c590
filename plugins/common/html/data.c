/* The data that pages have in common: the run, and its findings. */
#include "html.h"

#include "common/io/event.h"
#include "common/output/finding.h"
#include "common/output/frames.h"
#include "common/output/histogram.h"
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
    if (run->cgroup)
        return g_path_get_basename(run->cgroup);
    if (run->process_name)
        return g_strdup(run->process_name);
    if (run->target == PAV_TARGET_PROCESS)
        return g_strdup_printf("Process %d", run->pid);
    return run->flags & PAV_RUN_LIVE ? g_strdup(g_get_host_name())
                                     : describe_recordings(run->recordings);
}

/* In the zone of the recording's dates, or else in the local one. */
static void put_clock(GString *data, const struct pav_run *run)
{
    g_autoptr(GTimeZone) zone =
        run->dated ? g_time_zone_new_offset(run->utc_offset) : g_time_zone_new_local();
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(run->origin_unix / PAV_SECOND);
    g_autoptr(GDateTime) start = g_date_time_to_timezone(utc, zone);
    int64_t offset = g_date_time_get_utc_offset(start) / G_TIME_SPAN_SECOND;
    g_autofree char *name = g_date_time_format(start, offset ? "UTC%:z" : "UTC");
    g_autofree char *date = g_date_time_format(start, "%F %T");
    g_autofree char *started = g_strconcat(date, " ", name, NULL);
    json_put_member(data, "started", pav_text(started));
    g_string_append(data, ",\"clock\":{");
    json_put_member(data, "origin",
                    pav_float((double)run->origin_unix / PAV_SECOND + (double)offset));
    json_put_member(data, "zone", pav_text(name));
    json_put_member(data, "dated", pav_bool(run->dated));
    g_string_append_c(data, '}');
}

static void put_message(void *data, uint32_t level, const char *text)
{
    json_put_next(data);
    g_string_append_c(data, '{');
    json_put_member(data, "text", pav_text(text));
    json_put_member(data, "warns", pav_bool(level == PAV_LOG_WARNING || level == PAV_LOG_ERROR));
    g_string_append_c(data, '}');
}

GString *html_data_new(struct pav_instance *self, const char *title)
{
    GString *data = g_string_new("{");
    g_autofree char *target = describe_target(self->run);
    json_put_member(data, "title", pav_text(title ? title : target));
    if (self->run->origin_unix)
        put_clock(data, self->run);
    g_string_append(data, ",\"messages\":[");
    self->host->each_message(self, put_message, data);
    return g_string_append_c(data, ']');
}

static void add_lost(void *total, const char *instance, const char *name, uint64_t value)
{
    if (strcmp(name, "lost") == 0)
        *(uint64_t *)total += value;
}

uint64_t html_count_lost(struct pav_instance *self)
{
    uint64_t total = 0;
    self->host->each_counter(self, add_lost, &total);
    return total;
}

void html_put_detector(GString *data, const struct pav_finding *finding)
{
    json_put_member(data, "title", pav_text(finding->rule ? finding->rule : finding->detector));
    json_put_member(data, "description", pav_text(finding->description));
}

static void put_fact(GString *data, const struct pav_field *field, const struct pav_value *value)
{
    g_autofree char *formatted = field_format(field, value);
    g_autofree char *text = g_strconcat(field->name, " ", formatted, NULL);
    json_put_next(data);
    json_put_text(data, text);
}

static void put_detail(GString *data, const struct pav_detail *detail)
{
    if (detail->value.kind != PAV_NONE)
        put_fact(data, &(struct pav_field){.name = detail->name, .unit = detail->unit},
                 &detail->value);
}

static void put_row_facts(GString *data, const struct pav_finding *finding)
{
    const struct pav_row *row = finding->row;
    for (const char *const *name = finding->shown; name && *name; name++)
        if (finding_field(finding, *name))
            put_fact(data, finding_field(finding, *name), pav_row_field(row, *name));
    const struct pav_value *comm = pav_row_role(row, PAV_ROLE_COMM);
    const char *thread = comm->kind == PAV_TEXT ? comm->as.text : "thread";
    put_detail(data, &(struct pav_detail){thread, NULL, *pav_row_role(row, PAV_ROLE_TID)});
    /* A detector that has words of its own has picked out what matters. */
    for (uint32_t i = 0; !finding->message && i < row->event->n_fields; i++)
        if (row->values[i].kind != PAV_NONE && finding_is_other_field(finding, i))
            put_fact(data, row->event->fields[i], &row->values[i]);
}

static void put_key(GString *data, struct pav_instance *self, const struct pav_finding *finding)
{
    g_autofree char *keys = finding_describe_keys(finding);
    g_autofree char *stack =
        finding_is_by_stack(finding) ? frames_join(self->host->row_frames(finding->row)) : NULL;
    g_autofree char *both = keys && stack ? g_strconcat(keys, ", ", stack, NULL) : NULL;
    json_put_member(data, "key", pav_text(both ? both : keys ? keys : stack));
}

void html_put_finding(GString *data, struct pav_instance *self, const struct pav_finding *finding)
{
    g_autofree char *subject = finding_subject(finding);
    g_autofree char *decoded =
        field_decode(finding_field(finding, finding->field), &finding->value);
    json_put_key(data, "time");
    json_put_seconds(data, finding->time - self->run->origin);
    json_put_member(data, "verdict", pav_bool(finding_is_verdict(finding)));
    json_put_member(data, "untimed", pav_bool(finding_is_untimed(finding)));
    json_put_member(data, "subject", pav_text(subject));
    json_put_member(data, "unit", pav_text(finding->unit));
    json_put_member(data, "value", finding->value);
    json_put_member(data, "limit", finding->limit);
    json_put_member(data, "message", pav_text(finding->message));
    json_put_member(data, "decoded", pav_text(decoded));
    json_put_member(data, "remark", pav_text(finding_remark(finding)));
    put_key(data, self, finding);
    if (finding->row && g_str_has_prefix(finding->row->event->name, IO_EVENT_PREFIX))
        json_put_member(data, "access", *pav_row_field(finding->row, "access"));

    json_put_key(data, "facts");
    g_string_append_c(data, '[');
    if (finding->row)
        put_row_facts(data, finding);
    for (uint32_t i = 0; i < finding->n_details; i++)
        put_detail(data, &finding->details[i]);
    for (uint32_t i = 0; i < finding->n_annotations; i++)
        put_detail(data, &(struct pav_detail){finding->annotations[i]->name, NULL,
                                              pav_text(finding->annotations[i]->text)});
    g_string_append_c(data, ']');
}

void html_put_buckets(GString *data, const struct pav_finding *finding)
{
    struct histogram histogram = histogram_of(finding->row);
    g_autoptr(GArray) buckets = histogram_without_gaps(&histogram);
    g_string_append(data, ",\"buckets\":[");
    for (guint i = 0; i < buckets->len; i++) {
        const struct pav_bucket *bucket = &g_array_index(buckets, struct pav_bucket, i);
        g_autofree char *label = histogram_label(&histogram, bucket);
        json_put_next(data);
        g_string_append_c(data, '[');
        json_put_text(data, label);
        json_put_next(data);
        json_put_uint(data, bucket->count);
        g_string_append_c(data, ']');
    }
    g_string_append_c(data, ']');
}
