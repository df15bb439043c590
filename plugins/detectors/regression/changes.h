/* What changed in a history: steps that got slower, appeared or vanished. */
#pragma once

#include "history.h"
#include "shift.h"

struct change {
    enum change_kind { CHANGE_SLOWER, CHANGE_APPEARED, CHANGE_VANISHED } kind;
    const struct step *step;
    guint run; /* In which it began. */
    double before, after;
    double noise;
};

/* Each slowdown is put down to the deepest step that explains it. `least_time` is the smallest
 * that counts, and the settings' false alarms are for all steps together. Largest first. */
GArray *changes_find(const struct history *history, struct shift_settings settings,
                     double least_time);
