/* The exec source: metrics from a command or a file. */
#include "sampler.h"

#define DEFAULT_TIMEOUT (5 * PAV_SECOND)

static const struct pav_option options[] = {
    PAV_OPTION(.name = "command", .type = PAV_OPTION_COMMAND,
               .help = "The program that prints the metric, and its arguments. No shell runs it"),
    PAV_OPTION(.name = "path", .type = PAV_OPTION_TEXT,
               .help = "A file to read instead; may be a pattern that matches one file"),
    PAV_OPTION(.name = "interval", .type = PAV_OPTION_DURATION, .fallback = "1s", .minimum = "1ms",
               .maximum = "365d",
               .help = "The time between samples, or before a stream is restarted"),
    PAV_OPTION(.name = "stream", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "Keep the command running, and take a sample from each line"),
    PAV_OPTION(.name = "restart", .type = PAV_OPTION_TEXT, .fallback = "on-failure",
               .choices = (const char *const[]){"on-failure", "always", "never", NULL},
               .help = "When to run a stream's command again"),
    PAV_OPTION(.name = "count", .type = PAV_OPTION_INT, .minimum = "1",
               .help = "End after this many samples, gaps included"),
    PAV_OPTION(.name = "timeout", .type = PAV_OPTION_DURATION, .minimum = "1ms", .maximum = "365d",
               .help = "End a command that takes longer (by default 5s), or a stream that is "
                       "silent for longer (by default never)"),
    PAV_OPTION(.name = "max-output", .type = PAV_OPTION_SIZE, .fallback = "1MiB", .minimum = "1",
               .maximum = "64MiB", .help = "The most output in one run, or in a line of a stream"),
    PAV_OPTION(.name = "user", .type = PAV_OPTION_TEXT,
               .help = "Run the command as this user, with that user's groups"),
    PAV_OPTION(.name = "format", .type = PAV_OPTION_TEXT,
               .choices = (const char *const[]){"number", "csv", "table", NULL},
               .help = "The output is one number (the default), CSV, or a table aligned with "
                       "spaces"),
    PAV_OPTION(.name = "columns", .type = PAV_OPTION_LIST,
               .help = "Names for the columns, instead of a header's; implies CSV"),
    PAV_OPTION(.name = "regex", .type = PAV_OPTION_TEXT,
               .help = "Finds the number in the output; named groups are fields"),
    PAV_OPTION(.name = "tags", .type = PAV_OPTION_LIST,
               .help = "The fields that say what a sample is about, such as a device's index"),
    PAV_OPTION(.name = "decimal", .type = PAV_OPTION_TEXT,
               .choices = (const char *const[]){"point", "comma", NULL},
               .help = "The decimal mark in the output, by default a point. Once it is set, 1,234 "
                       "can be read"),
    PAV_OPTION(.name = "unit", .type = PAV_OPTION_TEXT,
               .help = "The unit after `scale` and `rate`, where no header gives one"),
    PAV_OPTION(.name = "units", .type = PAV_OPTION_MAP, .help = "Likewise, for each field by name"),
    PAV_OPTION(.name = "scale", .type = PAV_OPTION_FLOAT, .fallback = "1",
               .help = "Multiplies every number but the tags"),
    PAV_OPTION(.name = "rate", .type = PAV_OPTION_BOOL, .fallback = "false",
               .help = "The numbers are counters: give their growth per second"),
    PAV_OPTION(.name = "wrap", .type = PAV_OPTION_TEXT,
               .help = "The number at which a counter returns to 0, or a file that holds it"),
    {0},
};

static int32_t read_command(struct pav_instance *self, struct command *command)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *word = NULL;
    for (uint32_t i = 0; (word = pav_option_item(self, "command", i)); i++)
        g_strv_builder_add(builder, word);
    command->argv = g_strv_builder_end(builder);

    const char *user = pav_option_text(self, "user");
    if (user && !command_set_user(command, user))
        return pav_fail_option(self, "user", "there is no user \"%s\"", user);
    g_autofree char *program = g_find_program_in_path(command->argv[0]);
    if (!program)
        pav_log(self, PAV_LOG_PLAN, "cannot find %s, so every sample would be a gap",
                command->argv[0]);
    return PAV_OK;
}

static int32_t check_mode(struct pav_instance *self)
{
    bool has_command = pav_option_item(self, "command", 0) != NULL;
    bool has_path = pav_option_text(self, "path") != NULL;
    if (has_command == has_path)
        return pav_fail(self, "give either a `command` or a `path`");
    if (has_path && pav_option_bool(self, "stream"))
        return pav_fail_option(self, "stream", "only a command streams; try `tail -F` as one");
    if (has_path && pav_option_text(self, "user"))
        return pav_fail_option(self, "user", "only a command runs as a user; try `cat` as one");
    return PAV_OK;
}

static int32_t exec_create(struct pav_instance *self)
{
    struct sampler *sampler = self->state;
    sampler->output = g_string_new(NULL);
    sampler->path = pav_option_text(self, "path");
    sampler->interval = pav_option_int(self, "interval");
    sampler->timeout = pav_option_int(self, "timeout");
    sampler->max_output = pav_option_int(self, "max-output");
    sampler->count = pav_option_int(self, "count");
    if (sampler->timeout == 0 && !pav_option_bool(self, "stream"))
        sampler->timeout = DEFAULT_TIMEOUT;

    if (check_mode(self) != PAV_OK || metric_init(&sampler->metric, self) != PAV_OK)
        return PAV_ERROR;
    if (!sampler->path && read_command(self, &sampler->command) != PAV_OK)
        return PAV_ERROR;
    return parser_init(&sampler->parser, &sampler->metric);
}

static int32_t exec_find(struct pav_instance *self, const char *name, const char *const *request)
{
    const struct sampler *sampler = self->state;
    if (!pav_name_matches(name, self->name))
        return PAV_NO;
    return sampler->metric.event ? PAV_OK : PAV_LATER;
}

static int32_t exec_run(struct pav_instance *self)
{
    struct sampler *sampler = self->state;
    int32_t status = pav_option_bool(self, "stream") ? sampler_run_stream(sampler)
                                                     : sampler_run_periodically(sampler);
    pav_writer_flush(sampler->metric.writer);
    uint64_t gaps = *sampler->metric.gaps;
    if (gaps > 0)
        pav_log(self, PAV_LOG_SUMMARY, "%" G_GUINT64_FORMAT " %s", gaps,
                gaps == 1 ? "gap" : "gaps");
    return status;
}

static void exec_destroy(struct pav_instance *self)
{
    struct sampler *sampler = self->state;
    parser_clear(&sampler->parser);
    metric_clear(&sampler->metric);
    command_clear(&sampler->command);
    if (sampler->output)
        g_string_free(sampler->output, TRUE);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .name = "exec",
        .summary = "Samples a metric from a command or a file",
        .options = options,
        .state_size = sizeof(struct sampler),
        .create = exec_create,
        .find = exec_find,
        .run = exec_run,
        .destroy = exec_destroy,
    };
    return &plugin;
}
