/* Findings and events as lines of JSON. The json action's README lists the keys. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

struct records *records_new(struct pav_instance *self);
/* Takes NULL. */
void records_free(struct records *records);
/* Drops the rows that it keeps, which would keep their source alive after a reload. */
void records_forget_stacks(struct records *records);

/* Each appends one line, and may block while its stack is named. */
void records_put_finding(struct records *records, GString *out, const struct pav_finding *finding);
void records_put_row(struct records *records, GString *out, const struct pav_row *row);
/* Appends `stack`, and the keys that go with it, to an object that is open. */
void records_put_frames(GString *out, const struct pav_frames *stack);
