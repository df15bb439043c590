/* Places in the source, each with the chain of inlined calls that leads to it. Both runs share one
 * table, in which a location has a number. */
#pragma once

#include "detectors/relational/containers.h"
#include "detectors/relational/routines.h"
#include "detectors/relational/source-text.h"

#define LOCATION_NONE 0
#define MAX_INLINING 64

struct location {
    uint32_t caller;   /* The call that `function` was inlined at, or LOCATION_NONE. */
    uint32_t function; /* A routine. */
    int32_t offset; /* In lines, from the function's first. Unlike the line, it survives edits. */
    uint32_t depth; /* How many callers it has. Set by the table. */
    struct source_line line;
};

struct locations {
    struct routines *routines;
    GPtrArray *all;
    GHashTable *numbers;
    GStringChunk *files;
};

void locations_init(struct locations *locations, struct routines *routines);
void locations_clear(struct locations *locations);
/* A copy that lives as long as the table. Takes NULL. */
const char *locations_file(struct locations *locations, const char *path);
/* The file has to come from locations_file. */
uint32_t locations_add(struct locations *locations, struct location location);

static inline const struct location *locations_at(const struct locations *locations,
                                                  uint32_t number)
{
    return locations->all->pdata[number];
}

static inline const char *locations_name(const struct locations *locations, uint32_t function)
{
    return routines_at(locations->routines, function)->name;
}

/* The location itself, or the one among its callers that has at most this depth. */
uint32_t locations_at_depth(const struct locations *locations, uint32_t number, uint32_t depth);
