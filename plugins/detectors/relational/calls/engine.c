/* Compares the calls that probes have seen, or the occurrences of two events. */
#include "detectors/relational/engine.h"
#include "caveats.h"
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

static int32_t create(void *state, struct pav_instance *self)
{
    struct study *study = state;
    study->self = self;
    routines_init(&study->routines);
    census_init(&study->census);

    if (study_plan(study) != PAV_OK)
        return PAV_ERROR;
    if (!pav_option_text(self, "save") && !study->baseline)
        go_online(study);
    return PAV_OK;
}

static void consume(void *state, const struct pav_batch *batch)
{
    struct study *study = state;
    for (uint32_t row = 0; row < batch->n_rows; row++) {
        study->now = batch->times[row];
        if (study->online)
            online_advance(study->online, study->now);
        if (study->pair)
            pair_take(study->pair, batch, row);
        else
            calls_take(study->calls, batch, row);
    }
}

static void lose(void *state, const struct pav_loss *loss)
{
    struct study *study = state;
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
    g_autoptr(GString) text = g_string_new(NULL);
    baseline_write(text, &study->census, &study->routines,
                   study->program ? study->program->path : NULL, study->zoom);
    return baseline_file_save(study->self, path, text);
}

static void describe_command(struct study *study)
{
    const struct pav_run *run = study->self->run;
    if (!run->command || !study->program)
        return;
    study->census.duration = study->now - run->origin;
    study->census.arguments = g_strjoinv(" ", (char **)run->command + 1);
    study->census.build_id = g_strdup(binary_build_id(study->program->binary));
}

static void compare_with_baseline(struct study *study)
{
    census_thin_samples(&study->baseline->census, study->census.sample_period);
    census_thin_samples(&study->census, study->baseline->census.sample_period);
    struct question question = question_of(study);
    g_autoptr(Diagnosis) diagnosis = diagnose(&question);
    /* Time in a function with no probe is only a reason to run again with one. */
    if (study->program && caveats_missed_symptom(study) == ROUTINE_NONE)
        diagnosis_rank_slowdown(diagnosis, &question);
    findings_report(study, &question, diagnosis);
    caveats_of_diagnosis(study, diagnosis);
}

static int32_t finish(void *state)
{
    struct study *study = state;
    struct pav_instance *self = study->self;
    study->now = MAX(study->now, self->run->origin);
    if (study->pair)
        pair_finish(study->pair);
    else
        calls_finish(study->calls);

    if (study->online) {
        online_finish(study->online);
        pav_count(self->host->counter(self, "windows"), online_compared(study->online));
    }
    describe_command(study);
    if (study->baseline)
        compare_with_baseline(study);
    pav_count(self->host->counter(self, "contexts"), tree_size(&study->census.tree) - 1);
    caveats_of_run(study);
    const char *save = pav_option_text(self, "save");
    return save ? save_baseline(study, save) : PAV_OK;
}

static void destroy(void *state)
{
    struct study *study = state;
    online_free(study->online);
    baseline_free(study->baseline);
    pair_free(study->pair);
    calls_free(study->calls);
    hotspots_free(study->hotspots);
    zoom_free(study->zoom);
    executable_free(study->program);
    census_clear(&study->census);
    routines_clear(&study->routines);
}

const struct engine calls_engine = {
    .pipeline = "-c relational",
    .options = (const char *const[]){"symptom", "zoom", "functions", "exclude", "keys", "reference",
                                     "reference-where", "reference-stamp", "window", NULL},
    .state_size = sizeof(struct study),
    .create = create,
    .consume = consume,
    .lost = lose,
    .finish = finish,
    .destroy = destroy,
};
