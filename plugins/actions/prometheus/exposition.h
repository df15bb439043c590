/* Prometheus's text format. */
#pragma once

#include <glib.h>

/* `name="value",...` for labels as in labels.h, to g_free. */
char *exposition_join_labels(const GPtrArray *labels);
/* The lines that introduce a family. */
void exposition_put_family(GString *out, const char *name, const char *type, const char *help);
void exposition_put_number(GString *out, double number);
/* NAMESUFFIX{labels} value */
void exposition_put_sample(GString *out, const char *name, const char *suffix, const char *labels,
                           double value);
