/* InfluxDB exports each field of a point on a line of its own, far from the others. This sorts such
 * fragments by time, and joins them into points again. */
#pragma once

#include "point.h"
#include "sorter.h"

enum { MAX_FRAGMENT_LENGTH = SORTER_MAX_ITEM / 2 };

/* Where a line was, for messages. */
struct line_place {
    const char *prefix; /* What goes before the number. */
    uint64_t number;
};

/* The text is borrowed, and may be rewritten. The place is that of its first fragment. */
typedef void (*point_sink)(void *context, struct piece text, struct line_place place);

struct joiner;

struct joiner *joiner_new(size_t memory);
void joiner_free(struct joiner *joiner);
/* Its series and field have to fit into MAX_FRAGMENT_LENGTH. A failure shows in joiner_finish(). */
void joiner_add(struct joiner *joiner, const struct point *point, struct line_place place);
/* Delivers the points. False if they could not be sorted. */
bool joiner_finish(struct joiner *joiner, point_sink sink, void *context, GError **error);
