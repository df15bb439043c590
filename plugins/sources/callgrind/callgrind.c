/* Exact counts of instructions, jumps and calls, from a command that runs under valgrind's
 * callgrind or from the files that it writes. */
#include "collect.h"

#define KEEP_INTERVAL_MS 20
#define CERTAIN 100

struct callgrind {
    struct events events;
    struct valgrind valgrind;
};

static bool is_live(struct pav_instance *self)
{
    return !self->host->file(self, 0);
}

static uint32_t callgrind_recognise(const struct pav_file *file)
{
    g_autoptr(LineReader) lines = line_reader_new_for_text(file->head, file->head_size);
    struct line line;
    /* Before valgrind 3.13, the first line was the version. */
    for (int i = 0; i < 2 && line_reader_next(lines, 0, &line) == LINE_READ; i++) {
        if (g_str_equal(line.text, "# callgrind format") ||
            g_str_has_prefix(line.text, "creator: callgrind"))
            return CERTAIN;
    }
    return 0;
}

static int32_t callgrind_create(struct pav_instance *self)
{
    struct callgrind *callgrind = self->state;
    return is_live(self) ? PAV_OK : events_declare(&callgrind->events, self, 0);
}

static int32_t callgrind_find(struct pav_instance *self, const char *name,
                              const char *const *request)
{
    struct callgrind *callgrind = self->state;
    /* No glob may make a command fifty times as slow by accident. */
    bool needs_request = is_live(self) && !(self->run->flags & PAV_RUN_LISTING);
    if (needs_request && !g_str_has_prefix(name, EVENT_PREFIX))
        return PAV_NO;
    if (events_declare(&callgrind->events, self, needs_request ? PAV_EVENT_ON_REQUEST : 0) < 0)
        return PAV_ERROR;
    if (request && !callgrind->valgrind.good)
        callgrind->valgrind.good = g_strdupv((char **)request);
    for (enum record_kind kind = 0; kind < N_RECORD_KINDS; kind++) {
        if (pav_name_matches(name, callgrind->events.declared[kind]->name))
            return PAV_OK;
    }
    return PAV_NO;
}

static int32_t callgrind_prepare(struct pav_instance *self)
{
    struct callgrind *callgrind = self->state;
    if (!is_live(self))
        return PAV_OK;
    if (events_declare(&callgrind->events, self, PAV_EVENT_ON_REQUEST) != PAV_OK)
        return PAV_ERROR;
    return valgrind_plan(&callgrind->valgrind, self);
}

static int32_t callgrind_start(struct pav_instance *self)
{
    struct callgrind *callgrind = self->state;
    if (!is_live(self))
        return PAV_OK;
    /* Otherwise the first call of each library function would include the dynamic linker's work. */
    self->host->set_environment(self, "LD_BIND_NOW", "1");
    return inbox_create(&callgrind->valgrind.inbox, self);
}

static int32_t callgrind_run(struct pav_instance *self)
{
    struct callgrind *callgrind = self->state;
    while (is_live(self) && !pav_wait_for_stop(self, KEEP_INTERVAL_MS))
        valgrind_keep_dumps(&callgrind->valgrind);

    const struct pav_file *file;
    for (uint32_t i = 0; (file = self->host->file(self, i)); i++) {
        g_autoptr(LineReader) lines = line_reader_new(self, file);
        events_emit_file(&callgrind->events, lines, file->name, i + 1);
    }
    return PAV_OK;
}

/* Only now has a wrapped command surely ended. */
static int32_t callgrind_finish(struct pav_instance *self)
{
    struct callgrind *callgrind = self->state;
    if (is_live(self))
        collect_outputs(&callgrind->valgrind, &callgrind->events);
    return PAV_OK;
}

static void callgrind_destroy(struct pav_instance *self)
{
    struct callgrind *callgrind = self->state;
    valgrind_clear(&callgrind->valgrind);
    events_clear(&callgrind->events);
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static const char *const offers[] = {EVENT_PREFIX "*", NULL};
    static const struct pav_option options[] = {
        PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES,
                   .help = "Files that valgrind --tool=callgrind has written."),
        PAV_OPTION(.name = "valgrind", .type = PAV_OPTION_TEXT, .fallback = "valgrind",
                   .help = "The valgrind program."),
        PAV_OPTION(.name = "options", .type = PAV_OPTION_COMMAND,
                   .help = "Further options for valgrind, such as --toggle-collect=FUNCTION."),
        {0},
    };
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_SOURCE,
        .flags = PAV_PLUGIN_NEEDS_TARGET,
        .name = "callgrind",
        .summary = "Exact counts of instructions, jumps and calls, from valgrind",
        .options = options,
        .offers = offers,
        .state_size = sizeof(struct callgrind),
        .create = callgrind_create,
        .prepare = callgrind_prepare,
        .start = callgrind_start,
        .finish = callgrind_finish,
        .destroy = callgrind_destroy,
        .recognise = callgrind_recognise,
        .find = callgrind_find,
        .run = callgrind_run,
    };
    return &plugin;
}
