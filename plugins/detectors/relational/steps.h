/* The way from a cause to its symptom: as lines of a finding, and as source code for the page. */
#pragma once

#include "finding-builder.h"
#include "source-text.h"

/* A step is shown with this many lines on either side. */
#define STEP_MARGIN 4
#define STEP_LINES (2 * STEP_MARGIN + 1)

struct step_line {
    bool is_counted;
    bool is_edited;
    double counts[N_RUNS];
};

struct step {
    char *words;
    struct source_line place;
    struct step_line lines[STEP_LINES]; /* Its own is the one in the middle. */
};

/* A new array of struct step. */
GArray *steps_new(void);
/* Takes over `words`. The result is valid until the next is added. */
struct step *steps_add(GArray *steps, char *words, struct source_line place);
/* Adds them to the message, and publishes them as a table with the view "source". The text of a
 * file that was modified after `built` is left out. */
void steps_put(const GArray *steps, struct finding_builder *builder, gint64 built);
