/* Walks over a recording's records. What is wrong with them goes into recording->damage. */
#pragma once

#include "recording.h"

/* Reads the records with which the pipe format describes its events, and stops at the first other.
 */
void replay_preamble(struct recording *recording);
/* Emits all events. Returns as host->emit. */
int32_t replay_events(struct recording *recording);
