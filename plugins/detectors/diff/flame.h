/* The table behind a differential flame graph. */
#pragma once

#include "comparison.h"

void flame_publish(struct pav_instance *self, const struct comparison *comparison, double scale);
