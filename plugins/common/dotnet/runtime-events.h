/* The events of the .NET runtime itself. Traces carry neither their names nor their fields. */
#pragma once

#include "payload.h"

enum dotnet_provider { DOTNET_RUNTIME, DOTNET_RUNDOWN, DOTNET_N_PROVIDERS };

extern const char *const dotnet_provider_names[DOTNET_N_PROVIDERS];

#define DOTNET_KEYWORD_NONE UINT64_C(0x0)
#define DOTNET_KEYWORD_GC UINT64_C(0x1)
#define DOTNET_KEYWORD_HANDLES UINT64_C(0x2)
#define DOTNET_KEYWORD_BINDER UINT64_C(0x4)
#define DOTNET_KEYWORD_LOADER UINT64_C(0x8)
#define DOTNET_KEYWORD_JIT UINT64_C(0x10)
#define DOTNET_KEYWORD_SECURITY UINT64_C(0x400)
#define DOTNET_KEYWORD_DOMAINS UINT64_C(0x800)
#define DOTNET_KEYWORD_JIT_DECISIONS UINT64_C(0x1000)
#define DOTNET_KEYWORD_INTEROP UINT64_C(0x2000)
#define DOTNET_KEYWORD_CONTENTION UINT64_C(0x4000)
#define DOTNET_KEYWORD_EXCEPTION UINT64_C(0x8000)
#define DOTNET_KEYWORD_THREADING UINT64_C(0x10000)
#define DOTNET_KEYWORD_CODE_MAPS UINT64_C(0x20000)
#define DOTNET_KEYWORD_TYPES UINT64_C(0x80000)
#define DOTNET_KEYWORD_HEAP_DUMP UINT64_C(0x100000)
#define DOTNET_KEYWORD_SAMPLES_HIGH UINT64_C(0x200000)
#define DOTNET_KEYWORD_SURVIVAL UINT64_C(0x400000)
#define DOTNET_KEYWORD_SAMPLES_LOW UINT64_C(0x2000000)
#define DOTNET_KEYWORD_CHECKPOINTS UINT64_C(0x20000000)
#define DOTNET_KEYWORD_DEBUGGER UINT64_C(0x100000000)
#define DOTNET_KEYWORD_SYMBOLS UINT64_C(0x400000000)
#define DOTNET_KEYWORD_TIERS UINT64_C(0x1000000000)
#define DOTNET_KEYWORD_PRECOMPILED UINT64_C(0x2000000000)
#define DOTNET_KEYWORD_METHOD_DETAILS UINT64_C(0x4000000000)
#define DOTNET_KEYWORD_TYPE_LOADS UINT64_C(0x8000000000)
#define DOTNET_KEYWORD_PROFILES UINT64_C(0x10000000000)
#define DOTNET_KEYWORD_PROFILER UINT64_C(0x20000000000)
#define DOTNET_KEYWORD_WAITS UINT64_C(0x40000000000)
#define DOTNET_KEYWORD_SAMPLING UINT64_C(0x80000000000)

/* These slow a program greatly, so a glob does not enable them. */
#define DOTNET_COSTLY_KEYWORDS                                                                     \
    (DOTNET_KEYWORD_HANDLES | DOTNET_KEYWORD_HEAP_DUMP | DOTNET_KEYWORD_SURVIVAL |                 \
     DOTNET_KEYWORD_SAMPLES_HIGH | DOTNET_KEYWORD_SAMPLES_LOW)

/* When a running program writes an event that has been enabled. */
enum dotnet_occasion {
    DOTNET_ALWAYS,
    DOTNET_FROM_THE_START, /* Only if it was enabled before the runtime started. */
    DOTNET_IN_HEAP_DUMPS,
    DOTNET_NO_LONGER /* It is .NET Framework's, or an old .NET's. */
};

enum dotnet_level { DOTNET_ERROR = 2, DOTNET_INFORMATIONAL = 4, DOTNET_VERBOSE = 5 };

/* What pavcore itself learns from an event. */
enum dotnet_use {
    DOTNET_USE_NONE,
    DOTNET_USE_METHOD_LOAD,
    DOTNET_USE_METHOD_UNLOAD,
    DOTNET_USE_METHOD_PRESENT,
    DOTNET_USE_METHOD_ENTRY, /* Of precompiled code, whose size is not told. */
    DOTNET_USE_MODULE,
    /* The rest make up GC/Pause. */
    DOTNET_USE_SUSPEND,
    DOTNET_USE_COLLECTION,
    DOTNET_USE_RESTART,
};

struct dotnet_runtime_event {
    const char *name; /* TraceEvent's */
    uint32_t id;
    uint64_t keyword;
    enum dotnet_level level;
    struct dotnet_layout layout;
    const char *help;
    enum dotnet_provider provider;
    enum dotnet_use use;
    uint32_t oldest_version; /* Earlier ones have another layout. */
    enum dotnet_occasion occasion;
};

/* Ends with a NULL name. */
extern const struct dotnet_runtime_event dotnet_runtime_events[];
/* GC/Pause, which is in that table although no runtime writes it. */
extern const struct dotnet_runtime_event *const dotnet_pause_event;

/* NULL if the table has no layout for it. */
const struct dotnet_runtime_event *dotnet_runtime_event_find(enum dotnet_provider provider,
                                                             uint32_t id, uint32_t version);
