/* A recording as a baseline of version 2; docs/relational.md has the format. */
#pragma once

#include "detectors/relational/baseline-file.h"
#include "recording.h"

/* Adds its names and places to `locations`. Returns a new recording, or NULL. */
struct recording *recording_load(const char *path, struct locations *locations, GError **error);
void recording_write(GString *out, const struct recording *recording,
                     const struct locations *locations);
