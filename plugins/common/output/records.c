/* Most of a line is the same for every finding of a detector, event of a type or repeat of a stack.
 * Those parts are made once, and copied. */
#include "common/output/records.h"

#include "common/output/finding.h"
#include "common/output/histogram.h"
#include "common/output/json.h"

#include <inttypes.h>
#include <pavcore/helpers.h>

/* A prime, since the places are chosen by address. */
enum { RECENT_STACKS = 251 };

/* A field that is written under a key. */
struct member {
    GString *key; /* With its quotes and colon. */
    uint32_t field;
};

/* What is written of a type of event: arrays of struct member. */
struct layout {
    GArray *process;
    GArray *fields;
};

/* A source may give many rows the very same frames. */
struct recent_stack {
    const struct pav_row *row; /* Keeps the frames alive, and their address from being reused. */
    const struct pav_frames *frames;
    GString *text;
};

struct records {
    struct pav_instance *self;
    GHashTable *openings; /* How a detector's lines start, by the address of its name: after a
                           * reload, the name itself may stand for another rule. */
    GPtrArray *layouts;   /* By the event's id. */
    struct recent_stack recent[RECENT_STACKS];
};

static void text_free(void *text)
{
    if (text)
        g_string_free(text, TRUE);
}

/* ---- The detector ---------------------------------------------------------------------------- */

static void put_actions(GString *out, const char *const *actions)
{
    json_put_key(out, "actions");
    g_string_append_c(out, '[');
    for (; actions && *actions; actions++) {
        json_put_next(out);
        json_put_text(out, *actions);
    }
    g_string_append_c(out, ']');
}

static const GString *opening_of(struct records *records, const struct pav_finding *finding)
{
    GString *opening = g_hash_table_lookup(records->openings, finding->detector);
    if (opening)
        return opening;
    opening = g_string_new("{");
    json_put_member(opening, "detector", pav_text(finding->detector));
    json_put_member(opening, "rule", pav_text(finding->rule));
    json_put_member(opening, "description", pav_text(finding->description));
    put_actions(opening, finding->actions);
    g_hash_table_insert(records->openings, (void *)finding->detector, opening);
    return opening;
}

static void put_details(GString *out, const struct pav_finding *finding)
{
    if (finding->n_details == 0)
        return;
    json_put_key(out, "details");
    g_string_append_c(out, '{');
    for (uint32_t i = 0; i < finding->n_details; i++)
        json_put_member(out, finding->details[i].name, finding->details[i].value);
    g_string_append_c(out, '}');
}

static void put_unix_time(GString *out, int64_t time)
{
    if (time == 0)
        return;
    json_put_syntax(out, ", \"unix_time\": ");
    json_put_seconds(out, time);
}

static void put_annotations(GString *out, const struct pav_finding *finding)
{
    for (uint32_t i = 0; i < finding->n_annotations; i++) {
        const struct pav_annotation *annotation = finding->annotations[i];
        json_put_key(out, annotation->name);
        if (annotation->json)
            json_put_syntax(out, annotation->json);
        else
            json_put_text(out, annotation->text);
    }
}

/* ---- The event ------------------------------------------------------------------------------- */

static void member_clear(void *member)
{
    text_free(((struct member *)member)->key);
}

static GArray *members_new(void)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(struct member));
    g_array_set_clear_func(members, member_clear);
    return members;
}

static void members_add(GArray *members, const char *key, int32_t field)
{
    if (field < 0)
        return;
    struct member member = {g_string_new(NULL), field};
    json_put_key(member.key, key);
    g_array_append_val(members, member);
}

static void members_put(const GArray *members, GString *out, const struct pav_row *row)
{
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = &g_array_index(members, struct member, i);
        if (row->values[member->field].kind == PAV_NONE)
            continue;
        json_put_next(out);
        json_put_bytes(out, member->key->str, member->key->len);
        json_put_value(out, &row->values[member->field]);
    }
}

static struct layout *layout_new(const struct pav_event *event)
{
    struct layout *layout = g_new(struct layout, 1);
    *layout = (struct layout){members_new(), members_new()};
    members_add(layout->process, "pid", pav_event_role(event, PAV_ROLE_PID));
    members_add(layout->process, "tid", pav_event_role(event, PAV_ROLE_TID));
    members_add(layout->process, "comm", pav_event_role(event, PAV_ROLE_COMM));
    for (uint32_t i = 0; i < event->n_fields; i++) {
        const struct pav_field *field = event->fields[i];
        if (field->role != PAV_ROLE_BUCKETS && field->role != PAV_ROLE_PARTIAL)
            members_add(layout->fields, field->name, (int32_t)i);
    }
    return layout;
}

static void layout_free(void *pointer)
{
    struct layout *layout = pointer;
    if (!layout)
        return;
    g_array_unref(layout->process);
    g_array_unref(layout->fields);
    g_free(layout);
}

static void put_buckets(GString *out, const struct pav_row *row)
{
    if (pav_event_role(row->event, PAV_ROLE_BUCKETS) < 0)
        return;
    struct histogram histogram = histogram_of(row);
    json_put_syntax(out, ", \"buckets\": [");
    for (uint32_t i = 0; i < histogram.n_buckets; i++) {
        struct pav_bucket bucket = histogram_bucket(&histogram, i);
        json_put_next(out);
        g_string_append_c(out, '{');
        json_put_member(out, "from", pav_float(bucket.from));
        json_put_member(out, "to", pav_float(bucket.to));
        json_put_member(out, "count", pav_uint(bucket.count));
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void put_partial(GString *out, const struct pav_row *row)
{
    static const char *const lists[] = {
        [PAV_PARTIAL_CUT] = "[\"cut\"]",
        [PAV_PARTIAL_LOSS] = "[\"loss\"]",
        [PAV_PARTIAL_CUT | PAV_PARTIAL_LOSS] = "[\"cut\", \"loss\"]",
    };
    const char *list = lists[row_partial(row)];
    if (list) {
        json_put_key(out, "partial");
        json_put_syntax(out, list);
    }
}

static void put_fields(struct records *records, GString *out, const struct pav_row *row)
{
    uint32_t id = row->event->id;
    if (id >= records->layouts->len)
        g_ptr_array_set_size(records->layouts, (int)id + 1);
    if (!records->layouts->pdata[id])
        records->layouts->pdata[id] = layout_new(row->event);
    const struct layout *layout = records->layouts->pdata[id];
    members_put(layout->process, out, row);
    json_put_syntax(out, ", \"fields\": {");
    members_put(layout->fields, out, row);
    json_put_syntax(out, "}");
    if (row->event->window) {
        put_buckets(out, row);
        put_partial(out, row);
    }
}

/* ---- The stack ------------------------------------------------------------------------------- */

static void put_flag(GString *out, const char *key, bool set)
{
    if (set)
        json_put_member(out, key, pav_bool(true));
}

static void put_frame(GString *out, const struct pav_frame *frame)
{
    json_put_next(out);
    g_string_append_c(out, '{');
    json_put_member(out, "module", pav_text(frame->module));
    json_put_member(out, "function", pav_text(frame->function));
    json_put_member(out, "file", pav_text(frame->file));
    if (frame->line > 0)
        json_put_member(out, "line", pav_uint(frame->line));
    if (!frame->function) {
        json_put_key(out, "address");
        g_string_append_printf(out, "\"0x%" PRIx64 "\"", frame->address);
    }
    put_flag(out, "inlined", frame->flags & PAV_FRAME_INLINED);
    put_flag(out, "kernel", frame->flags & PAV_FRAME_KERNEL);
    g_string_append_c(out, '}');
}

void records_put_frames(GString *out, const struct pav_frames *stack)
{
    json_put_key(out, "stack");
    g_string_append_c(out, '[');
    for (uint64_t i = 0; i < stack->count; i++)
        put_frame(out, stack->frames[i]);
    g_string_append_c(out, ']');
    put_flag(out, "stack_lost", stack->flags & PAV_FRAMES_LOST);
    put_flag(out, "stack_truncated", stack->flags & PAV_FRAMES_TRUNCATED);
    json_put_member(out, "stack_note", pav_text(stack->note));
}

static void put_stack(struct records *records, GString *out, const struct pav_row *row)
{
    const struct pav_host *host = records->self->host;
    const struct pav_frames *frames = host->row_frames(row);
    if (!frames)
        return;
    struct recent_stack *recent = &records->recent[(uintptr_t)frames % RECENT_STACKS];
    if (recent->frames != frames) {
        host->row_unref(recent->row);
        GString *text = recent->text ? g_string_truncate(recent->text, 0) : g_string_new(NULL);
        *recent = (struct recent_stack){host->row_ref(row), frames, text};
        records_put_frames(text, frames);
    }
    json_put_next(out);
    json_put_bytes(out, recent->text->str, recent->text->len);
}

/* ---- Lines ----------------------------------------------------------------------------------- */

struct records *records_new(struct pav_instance *self)
{
    struct records *records = g_new0(struct records, 1);
    records->self = self;
    records->openings = g_hash_table_new_full(NULL, NULL, NULL, text_free);
    records->layouts = g_ptr_array_new_with_free_func(layout_free);
    return records;
}

void records_forget_stacks(struct records *records)
{
    for (size_t i = 0; i < RECENT_STACKS; i++) {
        records->self->host->row_unref(records->recent[i].row);
        text_free(records->recent[i].text);
        records->recent[i] = (struct recent_stack){0};
    }
}

void records_free(struct records *records)
{
    if (!records)
        return;
    records_forget_stacks(records);
    g_hash_table_unref(records->openings);
    g_ptr_array_unref(records->layouts);
    g_free(records);
}

void records_put_finding(struct records *records, GString *out, const struct pav_finding *finding)
{
    const GString *opening = opening_of(records, finding);
    json_put_bytes(out, opening->str, opening->len);
    json_put_member(out, "severity", pav_text(finding->severity));
    json_put_syntax(out, ", \"time\": ");
    json_put_seconds(out, finding->time - records->self->run->origin);
    put_unix_time(out, finding->unix_time);
    if (finding->state) {
        json_put_member(out, "state", pav_text(finding_state(finding)));
        json_put_key(out, "since");
        json_put_seconds(out, finding->since - records->self->run->origin);
    }
    json_put_member(out, "event", pav_text(finding->event));
    json_put_member(out, "field", pav_text(finding->field));
    json_put_member(out, "value", finding->value);
    if (finding->row)
        put_fields(records, out, finding->row);
    put_details(out, finding);
    json_put_member(out, "message", pav_text(finding->message));
    put_annotations(out, finding);
    if (finding->row)
        put_stack(records, out, finding->row);
    json_put_syntax(out, "}\n");
}

void records_put_row(struct records *records, GString *out, const struct pav_row *row)
{
    const struct pav_run *run = records->self->run;
    json_put_syntax(out, "{\"time\": ");
    json_put_seconds(out, row->time - run->origin);
    if (run->origin_unix && !(row->event->flags & PAV_EVENT_UNTIMED))
        put_unix_time(out, (int64_t)((uint64_t)row->time - run->origin + run->origin_unix));
    json_put_member(out, "event", pav_text(row->event->name));
    put_fields(records, out, row);
    put_stack(records, out, row);
    json_put_syntax(out, "}\n");
}
