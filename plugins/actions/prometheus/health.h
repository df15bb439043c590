/* The counters of all parts of the run, as metrics. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

void health_put(struct pav_instance *self, GString *out);
