/* Replays .nettrace files. */
#pragma once

#include "common/dotnet/catalog.h"

struct recordings;

struct recordings *recordings_new(struct pav_instance *self, struct dotnet_catalog *catalog);
/* Takes NULL. */
void recordings_free(struct recordings *recordings);

/* Declares the events of the files that can be read twice, and checks -p against them. */
int32_t recordings_survey(struct recordings *recordings);
int32_t recordings_replay(struct recordings *recordings);
