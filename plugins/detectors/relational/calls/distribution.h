/* Publishes a cause's distribution in both runs, as a bar chart. */
#pragma once

#include "wording.h"

void distribution_publish(const struct wording *wording, const struct cause *cause, unsigned rank);
