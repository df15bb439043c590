/* A probe's definition in the kernel, which does nothing until a source enables its event. */
#pragma once

#include "common/probes/probe.h"

/* `version` is such as "5.4". */
bool kernel_is_at_least(const char *version);
/* Defines the places that have a `guarded` file, and sets the probe's kernel name and id. Undefine
 * it even if this fails. */
bool probe_define(struct probe *probe, const char *tracefs, GError **error);
/* Takes one that was never defined. */
void probe_undefine(struct probe *probe, const char *tracefs);
