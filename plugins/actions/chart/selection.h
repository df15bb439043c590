/* The findings that a chart keeps: the first, the latest, the highest and the lowest. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum criterion { KEEP_FIRST, KEEP_LATEST, KEEP_HIGHEST, KEEP_LOWEST, N_CRITERIA };

struct selection {
    GSequence *kept[N_CRITERIA]; /* Each with its weakest finding first. */
    guint room[N_CRITERIA];
};

void selection_init(struct selection *selection, guint most);
void selection_clear(struct selection *selection);
/* Takes over `json`. `value` is NaN if the finding has none. */
void selection_add(struct selection *selection, uint64_t number, double value, char *json);
/* Appends them to an open JSON array, in no order. */
void selection_put(const struct selection *selection, GString *data);
