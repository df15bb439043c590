/* Findings and events as lines of JSON. README.md lists the keys. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

struct records *records_new(struct pav_instance *self);
/* Takes NULL. */
void records_free(struct records *records);

/* Each appends one line, and may block while its stack is named. */
void records_put_finding(struct records *records, GString *out, const struct pav_finding *finding);
void records_put_row(struct records *records, GString *out, const struct pav_row *row);
