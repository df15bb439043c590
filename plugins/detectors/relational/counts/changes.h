/* How the code of two runs differs. Paths are never compared, so the builds may come from anywhere.
 */
#pragma once

#include "alignment.h"
#include "recording.h"

/* How sure it is that a function of the source has changed. */
#define CHANGE_OF_LAYOUT 0.2 /* Its machine code differs, perhaps only through what it inlines. */
#define CHANGE_SLIGHT 0.3
#define CHANGE_LIKELY 0.5
#define CHANGE_CERTAIN 1.0

struct change {
    double weight;               /* One of the above, or 0. */
    bool is_unknown;             /* A run has not described its code. */
    bool exists[N_RUNS];         /* Debug information shows it in the build, inlined or not. */
    bool text_was_edited;        /* Then `alignment` is of the source's text. */
    struct alignment *alignment; /* NULL if its lines keep their places. */
};

struct changes {
    struct change *functions; /* By routine. */
    uint32_t n_functions;
    GHashTable *twins; /* Both ways between machine functions that have one shape, and both ran. */
};

void changes_init(struct changes *changes, const struct recording *const runs[N_RUNS],
                  const struct locations *locations);
void changes_clear(struct changes *changes);

static inline const struct machine_function *changes_twin(const struct changes *changes,
                                                          const struct machine_function *function)
{
    return g_hash_table_lookup(changes->twins, function);
}

/* Moves an offset from the good build's lines to the bad one's. False if that line is gone. */
bool changes_move_line(const struct changes *changes, uint32_t function, int32_t *offset);
/* Whether the source shows that a line of the bad build is new or edited. */
bool changes_has_edited(const struct changes *changes, uint32_t function, int64_t offset);
