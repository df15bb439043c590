#include "caveats.h"

#include <inttypes.h>
#include <math.h>

#include "detectors/relational/thresholds.h"
#include "wording.h"

/* Beyond this many calls, the probes have cost the target several seconds. */
#define MANY_CALLS 1000000
/* Scheduling alone can hold a run up by this many nanoseconds. */
#define MIN_DELAY 2e8

static void warn_of_few_samples(const struct study *study, const struct diagnosis *diagnosis)
{
    const struct comparison *comparison = &diagnosis->comparison;
    const struct relation *relation = &diagnosis->untested;
    if (relation->event == CONTEXT_ROOT) {
        pav_log(study->self, PAV_LOG_WARNING,
                "too few samples to compare the runs: a relation needs %d references in each; "
                "give both runs more work",
                MIN_REFERENCES);
        return;
    }
    g_autofree char *ratio = wording_ratio(&(struct wording){study, comparison}, relation);
    pav_log(study->self, PAV_LOG_WARNING,
            "too few samples to test %s: it has %.0f references in the baseline and %.0f in this "
            "run, and needs %d in each; give both runs more work",
            ratio, relation_fraction(comparison, relation, GOOD).references,
            relation_fraction(comparison, relation, BAD).references, MIN_REFERENCES);
}

static double count_samples(const struct census *census)
{
    double samples = 0;
    for (uint32_t i = 0; i < tree_size(&census->tree); i++)
        samples += (double)tree_at(&census->tree, i)->samples;
    return samples;
}

uint32_t caveats_missed_symptom(const struct study *study)
{
    if (study->symptom != ROUTINE_NONE)
        return ROUTINE_NONE;
    double greatest = 2 * MIN_SHARE * count_samples(&study->census);

    uint32_t missed = ROUTINE_NONE;
    for (uint32_t i = 1; i < routines_count(&study->routines); i++) {
        double good = (double)census_read_unprobed(&study->baseline->census, i);
        double bad = (double)census_read_unprobed(&study->census, i);
        if (bad - good > greatest && bad - good >= MIN_Z * sqrt(bad + good)) {
            greatest = bad - good;
            missed = i;
        }
    }
    return missed;
}

static void warn_of_missed_symptom(const struct study *study)
{
    const char *self = study->self->name;
    uint32_t missed = caveats_missed_symptom(study);
    if (missed != ROUTINE_NONE)
        pav_log(study->self, PAV_LOG_WARNING,
                "time grew most in %s, on which the baseline has no probe; rerun both cases with "
                "--set %s.symptom=%s, or with a larger %s.budget",
                study_name(study, missed), self, study_name(study, missed), self);
}

/* Calls do not show all work, so that none rose is not to say that nothing got slower. */
static void explain_silence(const struct study *study)
{
    const struct census *good = &study->baseline->census;
    const struct census *bad = &study->census;
    double samples[N_RUNS] = {count_samples(good) + 1, count_samples(bad)};
    if (samples[BAD] >= MIN_SLOWDOWN * samples[GOOD] &&
        samples[BAD] - samples[GOOD] >= MIN_Z * sqrt(samples[BAD] + samples[GOOD]))
        pav_log(study->self, PAV_LOG_WARNING,
                "this run took %s times the baseline's CPU time, but its calls do not show why; "
                "-c cause also counts loops, inlined functions and the work of libraries",
                figure(samples[BAD] / samples[GOOD]).text);
    else if (good->duration > 0 &&
             (double)bad->duration >= MIN_SLOWDOWN * (double)good->duration + MIN_DELAY)
        pav_log(study->self, PAV_LOG_WARNING,
                "this run took %s times as long as the baseline, but its calls do not show why; "
                "-c profile shows what it waited for, and -c cause what else it did",
                figure((double)bad->duration / (double)good->duration).text);
    else
        pav_log(study->self, PAV_LOG_SUMMARY, "no relation rose against the baseline");
}

void caveats_of_diagnosis(const struct study *study, const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict == VERDICT_TOO_FEW)
        warn_of_few_samples(study, diagnosis);
    if (diagnosis->verdict == VERDICT_UNCHANGED)
        explain_silence(study);
    if (diagnosis->comparison.lossy)
        pav_log(study->self, PAV_LOG_WARNING,
                "%s lost events, so the growth of the input is unknown%s",
                study->lost > 0 ? "this run" : "the baseline",
                diagnosis->verdict == VERDICT_MORE_INPUT ? "; no relation rose" : "");
    warn_of_missed_symptom(study);
}

static void name_busiest(const struct study *study)
{
    const struct tree *tree = &study->census.tree;
    g_autofree uint64_t *calls = g_new0(uint64_t, routines_count(&study->routines));
    uint32_t busiest = ROUTINE_ROOT;
    for (uint32_t i = 0; i < tree_size(tree); i++) {
        uint32_t routine = tree_at(tree, i)->routine;
        calls[routine] += tree_at(tree, i)->calls;
        if (calls[routine] > calls[busiest])
            busiest = routine;
    }
    if (busiest != ROUTINE_ROOT)
        pav_log(study->self, PAV_LOG_SUMMARY,
                "%s had the most calls, %" PRIu64 "; a baseline saved with --set %s.exclude=%s "
                "spares them the probes",
                study_name(study, busiest), calls[busiest], study->self->name,
                study_name(study, busiest));
}

void caveats_of_run(const struct study *study)
{
    struct pav_instance *self = study->self;
    if (study->lost > 0)
        pav_log(self, PAV_LOG_WARNING, "%" PRIu64 " events were lost, so the means are less exact",
                study->lost);
    if (study->program && (study->lost > 0 || tree_total_calls(&study->census.tree) > MANY_CALLS))
        name_busiest(study);
    if (tree_size(&study->census.tree) == TREE_MAX_CONTEXTS)
        pav_log(self, PAV_LOG_WARNING,
                "calls in any but the first %d contexts were not counted; probe fewer functions",
                TREE_MAX_CONTEXTS);
    if (study->online && online_compared(study->online) == 0)
        pav_log(self, PAV_LOG_WARNING,
                "too few samples: the run ended while it was still learning; let it run longer, or "
                "compare two runs with %s.save and %s.baseline",
                self->name, self->name);
}
