/* Names for generated code, from the /tmp/perf-PID.map that a runtime writes. */
#pragma once

#include "common/symbols/resolver.h"

struct jit_map;

void jit_map_free(struct jit_map *map);
/* NULL if the process has no map, or the address is not in it. */
const char *jit_name(struct resolver *resolver, int32_t pid, uint64_t address);
