/* Reads a point of line protocol, as libiotrace sends it or as InfluxDB exports it. */
#pragma once

#include "record.h"

#define POINT_MEASUREMENT "libiotrace"

struct point {
    struct piece series; /* The measurement and the tags. */
    struct piece fields;
    int64_t time; /* 0 if it has none. */
    unsigned n_fields;
};

/* Finds the parts of the point, and checks them without changing the text. Returns NULL, or a
 * static text that says what is wrong. */
const char *point_parse(struct piece text, struct point *point, struct record *record);
/* Completes the record of a good point: adds what only the tags say, and unescapes strings in the
 * text itself, which has to be writable. */
void point_finish(const struct point *point, struct record *record);
