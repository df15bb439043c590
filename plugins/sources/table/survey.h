/* Learns from the start of a file all that it takes to read the rest. */
#pragma once

#include "clock.h"
#include "values.h"

#define IDLE_MILLISECONDS 50

struct survey {
    struct layout layout;
    struct notation notation;
    struct clock clock;
    bool guessed_date_order;
};

/* Adds the file's columns to `columns`. Returns PAV_LATER if it takes more lines. */
int32_t survey_make(struct survey *survey, struct pav_instance *self, struct columns *columns,
                    const char *file, const struct sample *sample);
/* Likewise, reading as much of the file as that takes into `start`. Blocks. Returns PAV_STOP if the
 * run ends first. */
int32_t survey_read(struct survey *survey, struct pav_instance *self, struct columns *columns,
                    const struct pav_file *file, GString *start);
