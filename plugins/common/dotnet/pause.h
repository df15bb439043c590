/* Works out GC/Pause from the events of one process, taken in time order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct dotnet_event;

/* A duration, then the Count, Depth, Reason and Type that GC/Start begins with. */
enum { DOTNET_COLLECTION_SIZE = 16, DOTNET_PAUSE_SIZE = sizeof(int64_t) + DOTNET_COLLECTION_SIZE };

/* Zero it to start, and after a loss. */
struct dotnet_pause {
    bool open;
    bool has_collection;
    int64_t since;
    uint64_t other_suspender; /* A thread that is stopping the others, but not for a collection. */
    uint8_t collection[DOTNET_COLLECTION_SIZE];
};

/* If the event ends a pause, writes the payload of GC/Pause and returns its size; else 0. */
uint32_t dotnet_pause_step(struct dotnet_pause *pause, const struct dotnet_event *event,
                           uint8_t payload[DOTNET_PAUSE_SIZE]);
