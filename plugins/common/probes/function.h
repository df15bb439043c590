/* The probes behind func:NAME and return:NAME. */
#pragma once

#include "common/probes/lookup.h"
#include "common/probes/probe.h"

/* `matches` is an array of struct match. */
struct probe *entry_probe_new(const char *name, const GArray *matches);
/* Sets `warning`, to be freed, if some returns will be reported early. */
struct probe *return_probe_new(const char *name, const GArray *matches, struct program *program,
                               char **warning, GError **error);

/* ---- What the two share ---------------------------------------------------------------------- */

/* Adds the field `function`, which a place fills with an index into `matches`. */
void function_add_name_field(struct probe *probe, const GArray *matches);
/* Adds a field of the parameter's type. */
struct tracepoint_field *function_add_value_field(struct probe *probe, const char *name,
                                                  const struct parameter *type);
/* Makes `type` one that holds `other` too. A type of size 0 holds nothing yet. */
void function_widen_type(struct parameter *type, const struct parameter *other);

struct place *function_add_place(struct probe *probe, const struct part *part, uint64_t address,
                                 bool on_return);
void place_fetch_number(struct place *place, uint64_t number);
void place_fetch_register(struct place *place, unsigned number);
