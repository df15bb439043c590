/* A plugin with one fault, which the variable FAULT chooses. With none, it reports every row. */
#include <pavcore/helpers.h>

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static bool has(const char *fault)
{
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0;
}

static int32_t create(struct pav_instance *self)
{
    static const struct pav_field fields[] = {PAV_FIELD(.name = "text", .kind = PAV_TEXT), {0}};
    if (has("silent-error"))
        return PAV_ERROR;
    if (has("undeclared-option"))
        pav_option_int(self, "undeclared");
    if (has("backwards") || has("unterminated"))
        self->state = (void *)self->host->declare(
            self, &(struct pav_declaration){
                      .size = sizeof(struct pav_declaration), .name = "odd", .fields = fields});
    else
        self->host->subscribe(self, has("calls-itself") ? self->subject : NULL, 0);
    if (has("bad-function") && self->function)
        return PAV_ERROR;
    if (has("pries"))
        self->host->want(self, 0, "data", PAV_ROLE_NONE, 0);
    return has("odd-status") ? 42 : PAV_OK;
}

static uint32_t recognise(const struct pav_file *file)
{
    abort();
}

static int32_t run(struct pav_instance *self)
{
    const struct pav_event *event = self->state;
    int64_t times[] = {pav_now(), has("backwards") ? 0 : pav_now()};
    uint32_t ids[] = {event->id, event->id};
    struct pav_value texts[] = {pav_text("abc"), pav_text("abc")};
    texts[1].length -= has("unterminated");
    const struct pav_value *columns[] = {texts};
    struct pav_batch batch = {
        .size = sizeof batch, .n_rows = 2, .times = times, .ids = ids, .columns = columns};
    self->host->emit(self, &batch);
    return PAV_OK;
}

static int32_t consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct pav_finding finding = {.size = has("no-size") ? 0 : sizeof finding};
    if (has("crash"))
        abort();
    if (has("past-end"))
        return *(volatile char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    if (has("exit"))
        _exit(9);
    if (has("leak"))
        self->host->retain(self, batch, 0);
    if (has("late-subscription"))
        self->host->subscribe(self, "more", 0);
    if (has("own-value")) {
        finding.row = self->host->retain(self, batch, batch->n_rows - 1);
        finding.value = pav_int(-7);
        finding.severity = "critical";
        self->host->report(self, NULL, 0, &finding);
        self->host->row_unref(finding.row);
        return PAV_OK;
    }
    for (uint32_t row = has("skips-first"); row < batch->n_rows; row++)
        self->host->report(self, batch, row, &finding);
    return PAV_OK;
}

const struct pav_plugin *pav_plugin_entry(void)
{
    static struct pav_option options[] = {
        PAV_OPTION(.name = "level", .type = PAV_OPTION_INT, .fallback = "1", .help = "Unused"),
        {0},
    };
    static const char *const functions[] = {"faulty", NULL};
    static struct pav_plugin plugin = {.size = sizeof plugin,
                                       .name = "faulty",
                                       .summary = "Has a fault",
                                       .options = options,
                                       .create = create};
    bool is_source = has("backwards") || has("unterminated") || has("crash-on-file");
    plugin.abi_version = has("abi") ? 99 : PAV_ABI_VERSION;
    plugin.kind = is_source ? PAV_SOURCE : PAV_DETECTOR;
    plugin.functions = is_source ? NULL : functions;
    plugin.run = is_source ? run : NULL;
    plugin.consume = is_source || has("no-consume") ? NULL : consume;
    options[0].name = has("reserved-key") ? "where" : options[0].name;
    options[0].fallback = has("bad-default") ? "high" : options[0].fallback;
    if (has("crash-on-file")) {
        options[0] = (struct pav_option)PAV_OPTION(.name = "path", .type = PAV_OPTION_FILES);
        plugin.recognise = recognise;
    }
    if (has("crash-on-load"))
        abort();
    if (has("exit-on-load"))
        _exit(0);
    return &plugin;
}
