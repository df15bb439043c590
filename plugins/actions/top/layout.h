/* A ranking as lines of text. */
#pragma once

#include "common/output/ranking.h"

struct layout {
    int64_t origin;
    uint64_t frames; /* The most lines for a stack. */
    size_t height;   /* The most lines in all; 0 for any number. */
};

/* A title, a table and an empty line. Columns are left out to fit the printout's width. */
void layout_put_table(struct printout *printout, const struct ranking *ranking,
                      struct layout layout);
/* For --oneline: each of its findings on a line that stands alone. */
void layout_put_lines(struct printout *printout, const struct ranking *ranking, int64_t origin);
