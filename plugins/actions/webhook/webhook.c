/* The webhook action: posts findings to a web server, to Slack or to Alertmanager. */
#include "common/http/http.h"
#include "common/output/labels.h"
#include "destination.h"
#include "notes.h"
#include "outbox.h"

static const struct pav_option options[] = {
    PAV_OPTION(.name = "url", .type = PAV_OPTION_TEXT,
               .flags = PAV_OPTION_REQUIRED | PAV_OPTION_SECRET,
               .help = "Where to post; only its server is ever shown"),
    PAV_OPTION(.name = "format", .type = PAV_OPTION_TEXT, .fallback = "json",
               .choices = (const char *const[]){"json", "slack", "alertmanager", NULL},
               .help = "What the receiver expects"),
    PAV_OPTION(.name = "token", .type = PAV_OPTION_TEXT, .flags = PAV_OPTION_SECRET,
               .help = "A bearer token, best taken from the environment: ${HOOK_TOKEN}"),
    PAV_OPTION(.name = "headers", .type = PAV_OPTION_MAP, .flags = PAV_OPTION_SECRET,
               .help = "Further headers for every request"),
    PAV_OPTION(.name = "host", .type = PAV_OPTION_TEXT,
               .help = "What to call this machine; by default its own name"),
    PAV_OPTION(.name = "job", .type = PAV_OPTION_TEXT,
               .help = "What to call the target; by default its name, or pavcore"),
    PAV_OPTION(.name = "tags", .type = PAV_OPTION_MAP, .help = "Further labels for every finding"),
    PAV_OPTION(.name = "stacks", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Ask for call stacks, even if no other action does"),
    PAV_OPTION(.name = "flush-interval", .type = PAV_OPTION_DURATION, .fallback = "1s",
               .minimum = "0s", .maximum = "1d",
               .help = "After a request, how long findings gather for the next"),
    PAV_OPTION(.name = "repeat-interval", .type = PAV_OPTION_DURATION, .fallback = "1min",
               .minimum = "100ms", .maximum = "1d",
               .help = "How often Alertmanager is reminded of what is still firing"),
    HTTP_OPTIONS,
    PAV_OPTION(.name = "buffer-size", .type = PAV_OPTION_SIZE, .fallback = "16MiB",
               .minimum = "1KiB", .help = "The findings to hold in memory during an outage"),
    PAV_OPTION(.name = "drain-timeout", .type = PAV_OPTION_DURATION, .fallback = "10s",
               .minimum = "0s", .maximum = "1d", .help = "How long to keep trying at exit"),
    {0},
};

static const struct format *format_named(const char *name)
{
    if (strcmp(name, slack_format.name) == 0)
        return &slack_format;
    return strcmp(name, alertmanager_format.name) == 0 ? &alertmanager_format : &json_format;
}

static int32_t read_tags(struct pav_instance *self, GPtrArray *tags)
{
    const char *name;
    for (uint32_t i = 0; (name = pav_option_item(self, "tags", i)); i += 2) {
        if (!label_name_is_valid(name))
            return pav_fail_option(
                self, "tags", "\"%s\" is no name for a label; use letters, digits and `_`", name);
        labels_add(tags, name, pav_option_item(self, "tags", i + 1));
    }
    return PAV_OK;
}

static const char *job_of(struct pav_instance *self)
{
    const struct pav_run *run = self->run;
    const char *job = pav_option_text(self, "job");
    const char *path = run->process_name ? run->process_name : run->program;
    if (job || !path)
        return job ? job : "pavcore";
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static int32_t webhook_create(struct pav_instance *self)
{
    struct webhook *webhook = self->state;
    const char *host = pav_option_text(self, "host");
    *webhook = (struct webhook){
        .self = self,
        .format = format_named(pav_option_text(self, "format")),
        .host = host ? host : g_get_host_name(),
        .job = job_of(self),
        .tags = labels_new(),
        .records = records_new(self),
        .notes = notes_new(),
        .firing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    webhook->destination = destination_new(self, webhook->format->path);
    if (!webhook->destination)
        return PAV_ERROR;
    if (pav_option_bool(self, "stacks"))
        self->host->need_stacks(self);
    pav_log(self, PAV_LOG_PLAN, "posts to %s", webhook->destination->server);
    return read_tags(self, webhook->tags);
}

static int32_t webhook_start(struct pav_instance *self)
{
    struct webhook *webhook = self->state;
    if (http_start(self) != PAV_OK)
        return PAV_ERROR;
    webhook->outbox = outbox_new(webhook);
    return PAV_OK;
}

static int32_t webhook_finding(struct pav_instance *self, const struct pav_finding *finding)
{
    struct webhook *webhook = self->state;
    enum item_kind kind = finding->state ? ITEM_CHANGE : ITEM_FINDING;
    bool fits = outbox_admit(webhook->outbox, kind);
    g_autoptr(GString) item = g_string_new(NULL);
    /* The format keeps track of what is firing, even if that cannot be sent now. */
    if (fits || kind == ITEM_CHANGE)
        webhook->format->put_item(webhook, item, finding);
    if (fits)
        outbox_add(webhook->outbox, kind, item->str);
    return PAV_OK;
}

static int32_t webhook_tick(struct pav_instance *self)
{
    struct webhook *webhook = self->state;
    if (pav_now() < webhook->next_repeat || outbox_is_failing(webhook->outbox))
        return PAV_OK;
    webhook->next_repeat = pav_now() + pav_option_int(self, "repeat-interval");
    notes_expire(webhook->notes);
    GHashTableIter firing;
    g_hash_table_iter_init(&firing, webhook->firing);
    for (void *item; g_hash_table_iter_next(&firing, NULL, &item);)
        if (outbox_admit(webhook->outbox, ITEM_REPEAT))
            outbox_add(webhook->outbox, ITEM_REPEAT, item);
    return PAV_OK;
}

static int32_t webhook_reopen(struct pav_instance *self)
{
    struct webhook *webhook = self->state;
    records_forget_stacks(webhook->records);
    outbox_retry_now(webhook->outbox);
    return PAV_OK;
}

static int32_t webhook_finish(struct pav_instance *self)
{
    struct webhook *webhook = self->state;
    return outbox_drain(webhook->outbox);
}

static void webhook_destroy(struct pav_instance *self)
{
    struct webhook *webhook = self->state;
    if (webhook->outbox) {
        outbox_free(webhook->outbox);
        http_end();
    }
    destination_free(webhook->destination);
    notes_free(webhook->notes);
    records_free(webhook->records);
    g_hash_table_unref(webhook->firing);
    g_ptr_array_unref(webhook->tags);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_ACTION,
        .name = "webhook",
        .summary = "Posts findings as JSON, to Slack or to Alertmanager",
        .options = options,
        .state_size = sizeof(struct webhook),
        .create = webhook_create,
        .start = webhook_start,
        .finish = webhook_finish,
        .destroy = webhook_destroy,
        .finding = webhook_finding,
        .resolved = webhook_finding,
        .tick = webhook_tick,
        .reopen = webhook_reopen,
    };
    return &plugin;
}
