/* Decides what becomes of each record of a recording, once it is its turn. The clock is the
 * recording's: where it starts and how far it goes does not depend on which events are wanted. */
#pragma once

#include "common/perf/stream.h"
#include "scan.h"

struct player {
    struct stream stream;
    struct scanner scanner;
    int64_t unix_offset; /* Leads from the records' clock to the wall clock; 0 if unknown. */
    bool saw_selected;   /* Whether threads_select has let a sample through. */
    /* Processes that the kernel stopped recording (see TASK_DETACHED), and the first one's name. */
    uint64_t n_detached;
    char detached_name[COMM_SIZE];

    /* The rest is private. */
    bool takes_shortcuts;
};

/* `symfs` is as for symbols_new. */
struct player *player_new(struct pav_instance *self, const char *symfs);
/* Its stacks must all have been released, so wait for `destroy`. */
void player_free(struct player *player);

/* Emits all that has been scanned and is no newer than `horizon`. Returns as host->emit. */
int32_t player_release(struct player *player, int64_t horizon);
/* Emits all that is left. */
int32_t player_finish(struct player *player);
