/* Makes a recording from a tally and the binaries that ran. */
#pragma once

#include "tally.h"

struct assembly;

/* Adds the code that ran. Warns of binaries that are gone or have been rebuilt, and makes do with
 * callgrind's own names and lines for those. `run` is as in "the good run". */
struct assembly *assembly_new(struct pav_instance *self, struct tally *tally,
                              struct locations *locations, const char *run);
const struct recording *assembly_recording(const struct assembly *assembly);
/* Adds the shapes of the code that did not run, if its function ran here or in another
 * recording. With NULL, of all. */
void assembly_add_idle(struct assembly *assembly, const struct recording *other);
/* Frees the assembly. */
struct recording *assembly_finish(struct assembly *assembly);
