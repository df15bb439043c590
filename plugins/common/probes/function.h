/* The probes behind func:NAME and return:NAME. */
#pragma once

#include "common/probes/lookup.h"
#include "common/probes/probe.h"

/* `matches` is an array of struct match. `mentions` are the words by which rules name fields. */
struct probe *entry_probe_new(const char *name, const GArray *matches, const char *const *mentions);
/* With the kernel's return probe, which only the user may ask for. */
struct probe *trampoline_probe_new(const char *name, const GArray *matches);
struct probe *return_probe_new(const char *name, const GArray *matches, struct program *program,
                               GError **error);

/* ---- What the two share ---------------------------------------------------------------------- */

/* Adds the field `function`, which a place fills with an index into `matches`. */
void function_add_name_field(struct probe *probe, const GArray *matches);
/* Adds a field of the parameter's type. */
struct tracepoint_field *function_add_value_field(struct probe *probe, const char *name,
                                                  const struct parameter *type);
/* Makes `type` one that holds `other` too. A type of size 0 holds nothing yet. */
void function_widen_type(struct parameter *type, const struct parameter *other);

struct place *function_add_place(struct probe *probe, struct part *part, uint64_t address);
void place_fetch_number(struct place *place, uint64_t number);
void place_fetch_register(struct place *place, unsigned number);
/* A new fetch of an argument that is no constant, at the entry. */
char *fetch_of_parameter(const struct parameter *parameter);
