/* What the lines above a row say about it. A file with several sections has many of these. */
#pragma once

#include <glib.h>

/* Counted, and never changed once a row has been read under it. */
struct heading {
    GPtrArray *columns; /* The struct column of each cell; NULL if no header has come. */
    GDate date;         /* Of a report; may be invalid. */
    char *stamp;        /* iostat's, for all rows below it; or NULL. */
};

/* A copy of `model`, or an empty one for NULL. */
struct heading *heading_new(const struct heading *model);
void heading_release(struct heading *heading);
/* Puts a copy in the heading's place, and returns that for changing. */
struct heading *heading_renew(struct heading **heading);
