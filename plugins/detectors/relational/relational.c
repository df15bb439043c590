/* Says why a program got slower: names the ratio between two events that changed. One of two
 * engines does the work. */
#include "common/output/file.h"
#include "engine.h"

struct relational {
    const struct engine *engine;
    void *state;
};

static int32_t refuse_options(struct pav_instance *self, const struct engine *other)
{
    for (const char *const *name = other->options; *name; name++) {
        if (self->host->option(self, *name, 0))
            return pav_fail_option(
                self, *name, "this is an option of %s; use that, or leave it out", other->pipeline);
    }
    return PAV_OK;
}

static int32_t relational_create(struct pav_instance *self)
{
    struct relational *relational = self->state;
    bool counts = g_str_equal(pav_option_text(self, "engine"), "counts");
    if (self->by)
        return pav_fail(self, "relations are not kept for each %s; leave out `by`", self->by);
    const char *save = pav_option_text(self, "save");
    if (refuse_options(self, counts ? &calls_engine : &counts_engine) != PAV_OK ||
        (save && output_file_check(self, save) != PAV_OK))
        return PAV_ERROR;
    relational->engine = counts ? &counts_engine : &calls_engine;
    relational->state = g_malloc0(relational->engine->state_size);
    return relational->engine->create(relational->state, self);
}

static int32_t relational_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct relational *relational = self->state;
    relational->engine->consume(relational->state, batch);
    return PAV_OK;
}

static void relational_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct relational *relational = self->state;
    relational->engine->lost(relational->state, loss);
}

static int32_t relational_finish(struct pav_instance *self)
{
    struct relational *relational = self->state;
    return relational->engine->finish(relational->state);
}

static void relational_destroy(struct pav_instance *self)
{
    struct relational *relational = self->state;
    if (relational->engine)
        relational->engine->destroy(relational->state);
    g_free(relational->state);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "engine", .type = PAV_OPTION_TEXT, .fallback = "calls",
               .choices = (const char *const[]){"calls", "counts", NULL},
               .help = "What is compared: calls, seen through probes, or valgrind's counts of "
                       "instructions, as with -c cause."),
    PAV_OPTION(.name = "save", .type = PAV_OPTION_TEXT,
               .help = "Writes this run to a file, as a baseline."),
    PAV_OPTION(.name = "baseline", .type = PAV_OPTION_TEXT,
               .help = "Compares this run with a saved one. With neither this nor `save`, the "
                       "calls of a run are compared with its own beginning."),
    PAV_OPTION(.name = "good", .type = PAV_OPTION_COMMAND,
               .help = "With counts, a command that is run first, and is the good run."),
    PAV_OPTION(.name = "threshold", .type = PAV_OPTION_FLOAT, .flags = PAV_OPTION_PERCENT,
               .fallback = "5", .minimum = "0",
               .help = "With counts, by how many per cent the work may grow with no finding."),
    PAV_OPTION(.name = "symptom", .type = PAV_OPTION_TEXT,
               .help = "The function whose extra calls are to be explained. By default it is all "
                       "the extra CPU time."),
    PAV_OPTION(.name = "zoom", .type = PAV_OPTION_TEXT,
               .help = "A function whose branches are counted too. Both runs need it."),
    PAV_OPTION(.name = "program", .type = PAV_OPTION_TEXT,
               .help = "The executable or library to study, if it is not the target's own."),
    PAV_OPTION(.name = "budget", .type = PAV_OPTION_INT, .fallback = "3000", .minimum = "1",
               .maximum = "50000", .help = "The most functions to probe."),
    PAV_OPTION(.name = "functions", .type = PAV_OPTION_LIST,
               .help = "Globs of the functions that may be probed; by default, all."),
    PAV_OPTION(.name = "exclude", .type = PAV_OPTION_LIST,
               .help = "Globs of functions not to probe."),
    PAV_OPTION(.name = "keys", .type = PAV_OPTION_LIST,
               .help = "Values to follow besides the addresses that debug information reveals, as "
                       "FUNCTION.argN or FUNCTION.ret. FUNCTION may be a glob."),
    PAV_OPTION(.name = "returns", .type = PAV_OPTION_TEXT, .fallback = "auto",
               .choices = (const char *const[]){"auto", "instructions", "trampoline", NULL},
               .help = "How returns are seen; auto means instructions. The trampoline is faster, "
                       "but may kill a program that has exceptions, coroutines, Go code or a "
                       "seccomp filter."),
    PAV_OPTION(.name = "reference", .type = PAV_OPTION_TEXT,
               .help = "An event. The entry's `event` is counted for each of these, and no "
                       "function is probed."),
    PAV_OPTION(.name = "reference-where", .type = PAV_OPTION_TEXT,
               .help = "Tests that a reference has to pass, written as for `where`."),
    PAV_OPTION(.name = "reference-stamp", .type = PAV_OPTION_TEXT,
               .choices = (const char *const[]){"start", "end", NULL},
               .help = "Which end of its duration a reference's time marks. By default the end, "
                       "unless its source says otherwise, as `spans` does."),
    PAV_OPTION(.name = "same-thread", .type = PAV_OPTION_BOOL, .fallback = "true",
               .help = "A reference with a duration holds only the events of its own thread."),
    PAV_OPTION(.name = "window", .type = PAV_OPTION_DURATION, .minimum = "1ms",
               .help = "Without a baseline file, the length of a window. By default windows are "
                       "measured in events, and grow with what has been learnt."),
    PAV_OPTION(.name = "learn", .type = PAV_OPTION_INT, .fallback = "3", .minimum = "1",
               .maximum = "1000000",
               .help = "Without a baseline file, the windows to learn from, after a first one that "
                       "is discarded."),
    {0},
};

const struct pav_plugin *pav_plugin_entry(void)
{
    static const struct pav_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = PAV_ABI_VERSION,
        .kind = PAV_DETECTOR,
        .name = "relational",
        .summary = "Says why a program got slower: the ratio between two events that changed",
        .options = options,
        .state_size = sizeof(struct relational),
        .create = relational_create,
        .finish = relational_finish,
        .destroy = relational_destroy,
        .lost = relational_lost,
        .consume = relational_consume,
    };
    return &plugin;
}
