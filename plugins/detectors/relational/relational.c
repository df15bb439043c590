/* Says why a program got slower: names the ratio between two events that changed. */
#include "caveats.h"
#include "common/output/file.h"
#include "findings.h"

/* The first windows, when they are measured in events: entries and returns, or references. */
#define WINDOW_PROBE_HITS 6000
#define WINDOW_REFERENCES 30

static struct question question_of(const struct study *study)
{
    return (struct question){
        .runs = {study->baseline ? &study->baseline->census : NULL, &study->census},
        .routines = &study->routines,
        .symptom = study->symptom,
    };
}

static void report_shift(void *study, const struct question *question,
                         const struct diagnosis *diagnosis)
{
    findings_report(study, question, diagnosis);
}

static void go_online(struct study *study)
{
    for (uint32_t i = 0; i < routines_count(&study->routines); i++) {
        struct routine *routine = routines_at(&study->routines, i);
        routine->built[GOOD] = routine->built[BAD];
        routine->probed[GOOD] = routine->probed[BAD];
    }
    struct online_settings settings = {
        .duration = pav_option_int(study->self, "window"),
        .min_events = study->pair ? WINDOW_REFERENCES : WINDOW_PROBE_HITS,
        .learn = pav_option_int(study->self, "learn"),
    };
    struct question question = question_of(study);
    study->online = online_new(&settings, &question, &study->census, report_shift, study);
}

static int32_t relational_create(struct pav_instance *self)
{
    struct study *study = self->state;
    study->self = self;
    routines_init(&study->routines);
    census_init(&study->census);

    const char *save = pav_option_text(self, "save");
    if ((save && output_file_check(self, save) != PAV_OK) || study_plan(study) != PAV_OK)
        return PAV_ERROR;
    if (!save && !study->baseline)
        go_online(study);
    return PAV_OK;
}

static int32_t relational_consume(struct pav_instance *self, const struct pav_batch *batch)
{
    struct study *study = self->state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        study->now = batch->times[row];
        if (study->online)
            online_advance(study->online, study->now);
        if (study->pair)
            pair_take(study->pair, batch, row);
        else
            calls_take(study->calls, batch, row);
    }
    return PAV_OK;
}

static void relational_lost(struct pav_instance *self, const struct pav_loss *loss)
{
    struct study *study = self->state;
    study->lost += loss->events;
    if (study->pair) {
        /* The reference that the gap falls in is dropped, and the others are exact. */
        pair_lose(study->pair);
        study->census.lost = 1;
    } else {
        calls_lose(study->calls);
        study->census.lost += loss->events;
    }
}

static int32_t save_baseline(const struct study *study, const char *path)
{
    if (study->census.events == 0)
        return pav_fail_option(
            study->self, "save", "%s was not written: there was nothing to count, as %s never %s",
            path, study->pair ? pav_option_text(study->self, "reference") : study->program->path,
            study->pair ? "occurred" : "called a probed function");
    struct output_file file = {0};
    int32_t status = output_file_open(&file, study->self, path, false);
    if (status == PAV_OK) {
        baseline_write(file.text, &study->census, &study->routines,
                       study->program ? study->program->path : NULL, study->zoom);
        status = output_file_finish(&file);
    }
    output_file_close(&file);
    return status;
}

static void compare_with_baseline(struct study *study)
{
    census_thin_samples(&study->baseline->census, study->census.sample_period);
    census_thin_samples(&study->census, study->baseline->census.sample_period);
    struct question question = question_of(study);
    g_autoptr(Diagnosis) diagnosis = diagnose(&question);
    findings_report(study, &question, diagnosis);
    caveats_of_diagnosis(study, diagnosis);
}

static int32_t relational_finish(struct pav_instance *self)
{
    struct study *study = self->state;
    study->now = MAX(study->now, self->run->origin);
    if (study->pair)
        pair_finish(study->pair);
    else
        calls_finish(study->calls);

    if (study->online) {
        online_finish(study->online);
        pav_count(self->host->counter(self, "windows"), online_compared(study->online));
    }
    if (study->baseline)
        compare_with_baseline(study);
    pav_count(self->host->counter(self, "contexts"), tree_size(&study->census.tree) - 1);
    caveats_of_run(study);
    const char *save = pav_option_text(self, "save");
    return save ? save_baseline(study, save) : PAV_OK;
}

static void relational_destroy(struct pav_instance *self)
{
    struct study *study = self->state;
    online_free(study->online);
    baseline_free(study->baseline);
    pair_free(study->pair);
    calls_free(study->calls);
    zoom_free(study->zoom);
    executable_free(study->program);
    census_clear(&study->census);
    routines_clear(&study->routines);
}

static const struct pav_option options[] = {
    PAV_OPTION(.name = "save", .type = PAV_OPTION_TEXT,
               .help = "Writes this run to a file, as a baseline."),
    PAV_OPTION(.name = "baseline", .type = PAV_OPTION_TEXT,
               .help = "Compares this run with a saved one. With neither this nor `save`, the run "
                       "is compared with its own beginning."),
    PAV_OPTION(.name = "symptom", .type = PAV_OPTION_TEXT,
               .help = "The function whose extra calls are to be explained. By default it is all "
                       "the extra CPU time."),
    PAV_OPTION(.name = "zoom", .type = PAV_OPTION_TEXT,
               .help = "A function whose branches are counted too. Both runs need it."),
    PAV_OPTION(.name = "program", .type = PAV_OPTION_TEXT,
               .help = "The executable or library to probe, if it is not the target's own."),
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
               .help = "How returns are seen. The trampoline is faster, but fatal to a program "
                       "that throws exceptions or switches stacks."),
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
        .state_size = sizeof(struct study),
        .create = relational_create,
        .finish = relational_finish,
        .destroy = relational_destroy,
        .lost = relational_lost,
        .consume = relational_consume,
    };
    return &plugin;
}
