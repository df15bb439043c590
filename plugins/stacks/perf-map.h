/* Names for generated code, from the /tmp/perf-PID.map that a runtime writes. */
#pragma once

#include <pavcore/plugin.h>

struct resolver;

/* The map of one process, from its fork or exec to its end. It is counted. */
struct perf_map;

/* `born` is an uptime, or 0 if unknown. Nothing is read yet. */
struct perf_map *perf_map_new(int32_t pid, int64_t born);
/* Both take NULL. */
struct perf_map *perf_map_ref(struct perf_map *map);
void perf_map_unref(struct perf_map *map);
/* At this uptime, the process ran another program, or gave up its pid. */
void perf_map_end(struct perf_map *map, int64_t time);
/* At this uptime, the main thread exited. Other threads may run on. */
void perf_map_lose_leader(struct perf_map *map, int64_t time);

/* Call these with the naming lock held. What they return lives as long as the map. */

/* The name of an address at a time of the live clock, which is 0 if unknown; or NULL. */
const char *perf_map_find(struct perf_map *map, const struct resolver *resolver, uint64_t address,
                          int64_t time);
/* After that has failed: says why. If the name may yet come, it lets the frame ask again. */
const char *perf_map_explain(const struct perf_map *map, const struct resolver *resolver,
                             uint64_t address, struct pav_frame *frame);
