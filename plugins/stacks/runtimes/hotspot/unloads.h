/* How many classes a JVM has unloaded. While that stays the same, so does the method at an address.
 */
#pragma once

#include "stacks/runtimes/hotspot/vm.h"

/* With -XX:-UsePerfData, and while the JVM starts. */
#define UNLOADS_UNKNOWN UINT64_MAX

struct unloads {
    struct vm *vm;
    uint64_t counter; /* Its address, once it has been found. */
    int64_t next_search;
};

uint64_t unloads_read(struct unloads *unloads);
