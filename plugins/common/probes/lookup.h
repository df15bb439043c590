/* From the name in a rule to the functions that it means. */
#pragma once

#include "common/probes/program.h"

struct match {
    struct part *part;
    const struct function *function;
    const char *name;
};

/* `spec` is NAME or MODULE:NAME. Returns a new array of at least one struct match, or NULL with an
 * error that says what to do. */
GArray *lookup_functions(struct program *program, const char *spec, GError **error);
/* The NAME within a `spec`. */
const char *lookup_name_of(const char *spec);
/* Whether that NAME is an address, such as 0x1a40. */
bool lookup_is_address(const char *spec);
/* The function to which the loader binds a symbol. False if there is none, or it is an IFUNC. */
bool lookup_export(struct program *program, const char *symbol, struct match *match);
