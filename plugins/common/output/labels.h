/* The labels by which Prometheus and Alertmanager tell series and alerts apart. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

/* Names and values in turn. All values are valid UTF-8 with no control characters. */
GPtrArray *labels_new(void);
/* Whether Prometheus takes it as a label's name, and does not keep it for itself. */
bool label_name_is_valid(const char *name);
bool labels_have(const GPtrArray *labels, const char *name);
/* Does nothing if `value` is NULL or empty, or the name is there already. */
void labels_add(GPtrArray *labels, const char *name, const char *value);
/* Adds the keys of `by`. One whose name is taken, or is among `reserved`, gets by_ before it. */
void labels_add_keys(GPtrArray *labels, const struct pav_finding *finding,
                     const char *const *reserved);
