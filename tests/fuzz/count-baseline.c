#include "targets.h"

#include "detectors/relational/counts/analysis.h"
#include "detectors/relational/counts/baseline.h"
#include "detectors/relational/counts/branch.h"

static void compare(const struct recording *good, const struct recording *bad,
                    const struct locations *locations)
{
    g_autoptr(Analysis) analysis = analyse(good, bad, locations, 0);
    FOR_ELEMENTS (const struct suspect, suspect, analysis->suspects)
        branch_find(&analysis->graph, suspect->growth->ratio);
}

void fuzz_count_baseline(const char *path)
{
    struct routines routines;
    struct locations locations;
    routines_init(&routines);
    locations_init(&locations, &routines);
    struct recording *given = recording_load(path, &locations, NULL);
    if (given) {
        struct recording *known = recording_load(CORPUS "/baselines/ledger.json", &locations, NULL);
        g_assert(known);
        compare(given, known, &locations);
        compare(known, given, &locations);
        recording_free(known);
    }
    recording_free(given);
    locations_clear(&locations);
    routines_clear(&routines);
}
