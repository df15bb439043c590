/* pavcore --test-plugin: runs a plugin under the real core, with every call between them watched.
 */
#pragma once

#include "graph/graph.h"

/* Reports a breach of the contract, once however often it happens. */
PAV_PRINTF(1) void breach(const char *format, ...);

/* What can be told without running it. */
void inspect_description(struct pool *pool, const struct plugin *plugin);

/* Puts a check around each of the plugin's callbacks, and around each service that it calls. */
void watch_callbacks(struct plugin *plugin);
/* The callback that the plugin is in on this thread; NULL if none. */
const char *current_callback(void);
const struct pav_host *watched_host(const struct pav_host *host);
/* After the plugin is destroyed. */
void check_rows_released(void);

/* Adds the plugins that stand around the one under test: a source `test-source` with the event
 * `test`, a detector `test-detector` that takes every event, and an action `test-action`. */
void add_partners(struct loader *loader, uint32_t batch_rows);
/* A digest of the findings that `test-action` got. */
uint64_t partners_digest(void);
/* Whether a finding about an event, or one from the plugin itself, has reached the action. */
bool partners_heard_of_any(void);
