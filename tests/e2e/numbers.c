/* A source for the core's tests, so that they need no optional library. Row N of the event named
 * after the instance has n = N, and comes at N * step. */
#include <pavcore/helpers.h>

#include <arpa/inet.h>
#include <stdio.h>

static const struct pav_option options[] = {
    PAV_OPTION(.name = "count", .type = PAV_OPTION_INT, .fallback = "100", .minimum = "0",
               .help = "Rows"),
    PAV_OPTION(.name = "batch", .type = PAV_OPTION_INT, .fallback = "1024", .minimum = "1",
               .maximum = "1024", .help = "Rows in a batch"),
    PAV_OPTION(.name = "step", .type = PAV_OPTION_DURATION, .fallback = "1ms",
               .help = "Time between rows"),
    PAV_OPTION(.name = "mode", .type = PAV_OPTION_TEXT, .fallback = "once",
               .help = "When to declare and end",
               .choices = (const char *const[]){"once", "late", "linger", "broken", NULL}),
    PAV_OPTION(.name = "token", .type = PAV_OPTION_TEXT, .flags = PAV_OPTION_SECRET,
               .help = "Unused"),
    {0},
};

static bool in_mode(struct pav_instance *self, const char *mode)
{
    return strcmp(pav_option_text(self, "mode"), mode) == 0;
}

static void declare(struct pav_instance *self)
{
    static const struct pav_constant errors[] = {{"-EPERM", -1}, {"-ENOENT", -2}, {0}};
    static const struct pav_constant modes[] = {
        {"O_RDONLY", 0, 3}, {"O_WRONLY", 1, 3}, {"O_CREAT", 4}, {"O_EXCL", 8}, {0}};
    static const struct pav_notation error = {sizeof error, PAV_NOTATION_ENUM, errors};
    static const struct pav_notation mode = {sizeof mode, PAV_NOTATION_FLAGS, modes};
    static const struct pav_notation address = {sizeof address, PAV_NOTATION_IP};
    static const struct pav_field fields[] = {
        PAV_FIELD(.name = "n", .kind = PAV_INT, .flags = PAV_FIELD_DEFAULT),
        PAV_FIELD(.name = "size", .kind = PAV_UINT, .unit = "B"),
        PAV_FIELD(.name = "huge", .kind = PAV_UINT),
        PAV_FIELD(.name = "wait [ms]", .kind = PAV_FLOAT, .unit = "ms"),
        PAV_FIELD(.name = "parity", .kind = PAV_TEXT),
        PAV_FIELD(.name = "noise", .kind = PAV_INT),
        PAV_FIELD(.name = "data", .kind = PAV_TEXT, .flags = PAV_FIELD_PRIVATE),
        PAV_FIELD(.name = "ret", .kind = PAV_INT, .flags = PAV_FIELD_QUIET, .notation = &error),
        PAV_FIELD(.name = "flags", .kind = PAV_UINT, .flags = PAV_FIELD_QUIET, .notation = &mode),
        PAV_FIELD(.name = "peer", .kind = PAV_UINT, .flags = PAV_FIELD_QUIET, .notation = &address),
        {0},
    };
    struct pav_declaration event = {.size = sizeof event, .name = self->name, .fields = fields};
    self->state = (void *)self->host->declare(self, &event);
}

static int32_t create(struct pav_instance *self)
{
    if (!in_mode(self, "late"))
        declare(self);
    return PAV_OK;
}

static int32_t find(struct pav_instance *self, const char *name, const char *const *request)
{
    return in_mode(self, "late") ? PAV_LATER : strcmp(name, self->name) == 0 ? PAV_OK : PAV_NO;
}

static int32_t prepare(struct pav_instance *self)
{
    const struct pav_event *event = self->state;
    if (event && event->rows && event->rows->n_clauses > 0)
        pav_log(self, PAV_LOG_PLAN, "filter of %u clauses", event->rows->n_clauses);
    else if (event && event->rows)
        pav_log(self, PAV_LOG_PLAN, "no filter: %s", event->rows->reason);
    return PAV_OK;
}

static int32_t offer(struct pav_instance *self, const struct pav_query *query)
{
    for (uint32_t i = 0; i < query->n_inputs; i++) {
        const struct pav_query_input *input = query->inputs[i];
        pav_log(self, PAV_LOG_PLAN, "offer: %s of %s from %s, %u keys%s%s%s%s", query->plugin,
                input->value ? input->value->type->name : "nothing",
                input->from ? input->from->plugin : "here", input->n_keys,
                input->condition ? ", condition" : "", input->limit ? ", limit" : "",
                input->flags & PAV_INPUT_STACKS ? ", stacks" : "", input->end ? ", paired" : "");
    }
    return PAV_OK;
}

static int32_t start(struct pav_instance *self)
{
    return in_mode(self, "broken") ? pav_fail(self, "it is broken") : PAV_OK;
}

static int32_t run(struct pav_instance *self)
{
    if (in_mode(self, "late"))
        declare(self);
    int64_t count = pav_option_int(self, "count"), batch = pav_option_int(self, "batch");
    int64_t step = pav_option_int(self, "step");
    struct pav_writer *writer = pav_writer_new(self);
    for (int64_t n = 0; n < count; n++) {
        struct pav_value values[] = {
            pav_int(n),
            pav_uint(n * 1024),
            pav_uint(UINT64_MAX - n),
            pav_float((double)n / 2),
            pav_text(n % 2 ? "odd one" : "even"),
            pav_int(n * n * 7919 % 1009),
            pav_text("confidential"),
            pav_int(1 - n % 4),
            pav_uint(n % 16),
            pav_uint(htonl(10 << 24 | n % 256)),
        };
        pav_writer_add(writer, self->state, self->run->origin + n * step, values, NULL);
        if (n % batch == batch - 1)
            pav_writer_flush(writer);
    }
    pav_writer_flush(writer);
    pav_writer_free(writer);
    if (in_mode(self, "linger")) {
        pav_log(self, PAV_LOG_NOTE, "lingering");
        pav_wait_for_stop(self, -1);
    }
    return PAV_OK;
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {"numbers", NULL};
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .name = "numbers",
        .summary = "Counts",
        .options = options,
        .offers = offers,
        .create = create,
        .find = find,
        .prepare = prepare,
        .start = start,
        .run = run,
        .offer = offer,
    };
    return &plugin;
}
