#include "targets.h"

#include "detectors/relational/calls/baseline.h"
#include "detectors/relational/calls/diagnosis.h"

/* Stands in for the run that the baseline is compared with. */
static struct baseline *load_bad_run(struct routines *routines)
{
    struct baseline *run = baseline_load(CORPUS "/baselines/store.json", routines, NULL);
    g_assert(run);
    for (uint32_t i = 1; i < routines_count(routines); i++) {
        struct routine *routine = routines_at(routines, i);
        routine->built[BAD] = routine->probed[BAD] = true;
        routine->built[GOOD] = routine->probed[GOOD] = false;
    }
    return run;
}

void fuzz_baseline(const char *path)
{
    struct routines routines;
    routines_init(&routines);
    struct baseline *bad = load_bad_run(&routines);
    struct baseline *good = baseline_load(path, &routines, NULL);
    if (good)
        diagnosis_free(
            diagnose(&(struct question){{&good->census, &bad->census}, &routines, ROUTINE_NONE}));
    baseline_free(good);
    baseline_free(bad);
    routines_clear(&routines);
    fuzz_count_baseline(path);
}
