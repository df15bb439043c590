/* Writes findings and events as JSON Lines. */
#include "common/output/json.h"
#include "common/output/file.h"

#include <inttypes.h>
#include <pavcore/helpers.h>

/* A prime, since the places are chosen by address. */
enum { RECENT_STACKS = 251 };

/* A source may give many rows the very same frames, whose text is then made once. */
struct recent_stack {
    const struct pav_row *row; /* Keeps the frames alive, and their address from being reused. */
    const struct pav_frames *frames;
    GString *text;
};

struct json {
    struct output_file file;
    uint64_t *written;
    uint64_t buffered;
    struct recent_stack recent[RECENT_STACKS];
};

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

static void put_time(GString *out, const struct pav_run *run, int64_t time)
{
    json_put_key(out, "time");
    json_put_seconds(out, time - run->origin);
}

static void put_row(GString *out, const struct pav_row *row)
{
    json_put_member(out, "pid", *pav_row_role(row, PAV_ROLE_PID));
    json_put_member(out, "tid", *pav_row_role(row, PAV_ROLE_TID));
    json_put_member(out, "comm", *pav_row_role(row, PAV_ROLE_COMM));
    json_put_key(out, "fields");
    g_string_append_c(out, '{');
    for (uint32_t i = 0; i < row->event->n_fields; i++)
        json_put_member(out, row->event->fields[i]->name, row->values[i]);
    g_string_append_c(out, '}');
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

static void put_frames(GString *out, const struct pav_frames *stack)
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

static void put_stack(struct pav_instance *self, GString *out, const struct pav_row *row)
{
    const struct pav_frames *frames = self->host->row_frames(row);
    if (!frames)
        return;
    struct json *json = self->state;
    struct recent_stack *recent = &json->recent[(uintptr_t)frames % RECENT_STACKS];
    if (recent->frames != frames) {
        self->host->row_unref(recent->row);
        GString *text = recent->text ? g_string_truncate(recent->text, 0) : g_string_new(NULL);
        *recent = (struct recent_stack){self->host->row_ref(row), frames, text};
        put_frames(text, frames);
    }
    json_put_next(out);
    g_string_append_len(out, recent->text->str, (gssize)recent->text->len);
}

/* Lines count as written once they have left the buffer. */
static int32_t count_written(struct json *json, int32_t status)
{
    if (json->file.text->len == 0) {
        pav_count(json->written, json->file.failed ? 0 : json->buffered);
        json->buffered = 0;
    }
    return status;
}

static int32_t end_line(struct json *json)
{
    g_string_append(json->file.text, "}\n");
    json->buffered++;
    return count_written(json, output_file_commit(&json->file));
}

static int32_t json_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct json *json = self->state;
    GString *out = json->file.text;
    g_string_append_c(out, '{');
    json_put_member(out, "detector", pav_text(finding->detector));
    json_put_member(out, "rule", pav_text(finding->rule));
    json_put_member(out, "description", pav_text(finding->description));
    json_put_member(out, "severity", pav_text(finding->severity));
    put_actions(out, finding->actions);
    put_time(out, self->run, finding->time);
    json_put_member(out, "event", pav_text(finding->event));
    json_put_member(out, "field", pav_text(finding->field));
    json_put_member(out, "value", finding->value);
    if (finding->row)
        put_row(out, finding->row);
    put_details(out, finding);
    json_put_member(out, "message", pav_text(finding->message));
    if (finding->row)
        put_stack(self, out, finding->row);
    return end_line(json);
}

static int32_t json_row(struct pav_instance *self, const struct pav_row *row)
{
    struct json *json = self->state;
    GString *out = json->file.text;
    g_string_append_c(out, '{');
    put_time(out, self->run, row->time);
    json_put_member(out, "event", pav_text(row->event->name));
    put_row(out, row);
    put_stack(self, out, row);
    return end_line(json);
}

static int32_t json_create(struct pav_instance *self)
{
    struct json *json = self->state;
    json->written = self->host->counter(self, "written");
    if (pav_option_bool(self, "stacks"))
        self->host->need_stacks(self);
    return output_file_check(self, pav_option_text(self, "path"));
}

static int32_t json_start(struct pav_instance *self)
{
    struct json *json = self->state;
    return output_file_open(&json->file, self, pav_option_text(self, "path"),
                            pav_option_bool(self, "append"));
}

static int32_t json_tick(struct pav_instance *self)
{
    struct json *json = self->state;
    return count_written(json, output_file_flush(&json->file));
}

static int32_t json_reopen(struct pav_instance *self)
{
    struct json *json = self->state;
    return count_written(json, output_file_reopen(&json->file));
}

static int32_t json_finish(struct pav_instance *self)
{
    struct json *json = self->state;
    return count_written(json, output_file_finish(&json->file));
}

static void json_destroy(struct pav_instance *self)
{
    struct json *json = self->state;
    output_file_close(&json->file);
    for (struct recent_stack *recent = json->recent; recent < json->recent + RECENT_STACKS;
         recent++) {
        self->host->row_unref(recent->row);
        if (recent->text)
            g_string_free(recent->text, TRUE);
    }
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT, .fallback = "-",
               .help = "The file to write; - is standard output"),
    PAV_OPTION(.name = "append", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Keep what the file holds already"),
    PAV_OPTION(.name = "stacks", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Ask for call stacks, even if no other action does"),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .flags = PAV_PLUGIN_WAITS,
        .name = "json",
        .summary = "Writes each finding or event as a line of JSON",
        .options = options,
        .state_size = sizeof(struct json),
        .create = json_create,
        .start = json_start,
        .finish = json_finish,
        .destroy = json_destroy,
        .finding = json_finding,
        .row = json_row,
        .tick = json_tick,
        .reopen = json_reopen,
    };
    return &plugin;
}
