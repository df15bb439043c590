/* Writes findings and events as JSON Lines. */
#include "common/output/file.h"
#include "common/output/records.h"

#include <pavcore/helpers.h>

struct json {
    struct records *records;
    struct output_file file;
    uint64_t *written;
    uint64_t buffered;
};

/* Lines count as written once they have left the buffer. */
static int32_t count_written(struct json *json, int32_t status)
{
    if (json->file.text->len == 0) {
        pav_count(json->written, json->file.failed ? 0 : json->buffered);
        json->buffered = 0;
    }
    return status;
}

static int32_t commit_line(struct json *json)
{
    json->buffered++;
    return count_written(json, output_file_commit(&json->file));
}

static int32_t json_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct json *json = self->state;
    records_put_finding(json->records, json->file.text, finding);
    return commit_line(json);
}

static int32_t json_row(struct pav_instance *self, const struct pav_row *row)
{
    struct json *json = self->state;
    records_put_row(json->records, json->file.text, row);
    return commit_line(json);
}

static int32_t json_create(struct pav_instance *self)
{
    struct json *json = self->state;
    json->records = records_new(self);
    json->written = self->host->counter(self, "written");
    if (pav_option_bool(self, "stacks"))
        self->host->need_stacks(self);
    return self->host->claim_output(self, pav_option_text(self, "path"),
                                    pav_option_bool(self, "append") ? PAV_OUTPUT_APPEND : 0);
}

static int32_t json_start(struct pav_instance *self)
{
    struct json *json = self->state;
    return output_file_open(&json->file, self, pav_option_text(self, "path"),
                            pav_option_bool(self, "append") || (self->run->flags & PAV_RUN_RELOAD));
}

static int32_t json_tick(struct pav_instance *self)
{
    struct json *json = self->state;
    return count_written(json, output_file_flush(&json->file));
}

static int32_t json_reopen(struct pav_instance *self)
{
    struct json *json = self->state;
    records_forget_stacks(json->records);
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
    records_free(json->records);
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
        .resolved = json_finding,
        .row = json_row,
        .tick = json_tick,
        .reopen = json_reopen,
    };
    return &plugin;
}
