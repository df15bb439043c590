/* The events of the .NET runtime itself. Traces carry neither their names nor their fields. */
#pragma once

#include "payload.h"

enum dotnet_provider { DOTNET_RUNTIME, DOTNET_RUNDOWN, DOTNET_N_PROVIDERS };

extern const char *const dotnet_provider_names[DOTNET_N_PROVIDERS];

enum dotnet_keyword {
    DOTNET_KEYWORD_GC = 0x1,
    DOTNET_KEYWORD_LOADER = 0x8,
    DOTNET_KEYWORD_JIT = 0x10,
    DOTNET_KEYWORD_CONTENTION = 0x4000,
    DOTNET_KEYWORD_EXCEPTION = 0x8000,
    DOTNET_KEYWORD_THREADING = 0x10000,
};

enum dotnet_level { DOTNET_ERROR = 2, DOTNET_INFORMATIONAL = 4, DOTNET_VERBOSE = 5 };

/* What pavcore itself learns from an event. */
enum dotnet_use {
    DOTNET_USE_NONE,
    DOTNET_USE_METHOD_LOAD,
    DOTNET_USE_METHOD_UNLOAD,
    DOTNET_USE_METHOD_PRESENT,
    DOTNET_USE_MODULE,
    /* The rest make up GC/Pause. */
    DOTNET_USE_SUSPEND,
    DOTNET_USE_COLLECTION,
    DOTNET_USE_RESTART,
};

struct dotnet_runtime_event {
    const char *name; /* TraceEvent's */
    uint32_t id;
    enum dotnet_keyword keyword;
    enum dotnet_level level;
    struct dotnet_layout layout;
    const char *help;
    enum dotnet_provider provider;
    enum dotnet_use use;
    uint32_t oldest_version; /* Earlier ones have another layout. */
};

/* Ends with a NULL name. */
extern const struct dotnet_runtime_event dotnet_runtime_events[];
/* GC/Pause, which is in that table although no runtime writes it. */
extern const struct dotnet_runtime_event *const dotnet_pause_event;

/* NULL if the table has no layout for it. */
const struct dotnet_runtime_event *dotnet_runtime_event_find(enum dotnet_provider provider,
                                                             uint32_t id, uint32_t version);
