/* Follows the extra work down the graph, from a suspect to where it is done. */
#pragma once

#include "analysis.h"
#include "detectors/relational/steps.h"

/* Where a suspect is best looked at. */
struct suspect_place {
    uint32_t host;     /* The function that it was inlined in, or itself. */
    uint32_t location; /* LOCATION_NONE if it is unknown. */
    int32_t shift;     /* The line is this many after the location's. */
};

struct suspect_place path_find_place(const struct analysis *analysis,
                                     const struct suspect *suspect);
struct source_line path_line_of(const struct analysis *analysis, struct suspect_place place);
/* Adds to an array of struct step. Returns the symptom: the function that it ends in. */
uint32_t path_add_steps(const struct analysis *analysis, const struct suspect *suspect,
                        GArray *steps);
