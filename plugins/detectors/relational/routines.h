/* The names that relations are made of: the functions of this build and of the baseline's, or the
 * two events of a pair. Both runs use the same numbers for them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Stands for whatever lies outside all probed calls. */
#define ROUTINE_ROOT 0
#define ROUTINE_NONE UINT32_MAX

enum run { GOOD, BAD, N_RUNS };

struct routine {
    char *name;
    bool built[N_RUNS];  /* The run's program has it. */
    bool probed[N_RUNS]; /* The run counted its calls. */
};

struct routines {
    GPtrArray *all;
    GHashTable *by_name;
};

void routines_init(struct routines *routines);
void routines_clear(struct routines *routines);
/* Returns the name's number, which is new only if the name is. */
uint32_t routines_add(struct routines *routines, const char *name);
/* ROUTINE_NONE if there is no such name. */
uint32_t routines_find(const struct routines *routines, const char *name);

static inline uint32_t routines_count(const struct routines *routines)
{
    return routines->all->len;
}

static inline struct routine *routines_at(const struct routines *routines, uint32_t number)
{
    return routines->all->pdata[number];
}

/* `patterns` are globs, and end with NULL. */
bool name_matches_any(const char *const *patterns, const char *name);
