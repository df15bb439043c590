/* The functions that walkers have described, by id. Those that fall out of use are forgotten. */
#pragma once

#include <glib.h>

#include "format.h"

struct function {
    uint64_t id;
    const char *name; /* UTF-8. NULL if it could not be read, */
    const char *file; /* as is this, also if it has none. Equal files tend to share a pointer. */
    uint32_t line;    /* Where it starts; 0 if unknown. */
    uint32_t lines_size;
    uint8_t lines[]; /* Python's table. */
};

struct functions;

struct functions *functions_new(void);
void functions_free(struct functions *functions);

/* Copies what it needs. `lines` stands in for the description's own. */
void functions_add(struct functions *functions, const struct walk_description *description,
                   uint32_t line, const uint8_t *lines, uint32_t lines_size);
/* NULL if unknown. It lasts until the next functions_age. */
const struct function *functions_find(const struct functions *functions, uint64_t id);
/* Whether it is sure to be found for a while yet. */
bool functions_has_fresh(const struct functions *functions, uint64_t id);
void functions_age(struct functions *functions, int64_t now);
