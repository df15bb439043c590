#include "runtime-events.h"

const char *const dotnet_provider_names[DOTNET_N_PROVIDERS] = {
    [DOTNET_RUNTIME] = "Microsoft-Windows-DotNETRuntime",
    [DOTNET_RUNDOWN] = "Microsoft-Windows-DotNETRuntimeRundown",
};

/* The tables are laid out by hand, a row for each field or event. */
/* clang-format off */
#define FIELD(name, code) {name, DOTNET_##code}
#define HEX(name, code) {name, DOTNET_##code, PAV_FIELD_HEX}
#define BYTES(name, code) {name, DOTNET_##code, .unit = "B"}
#define CHOICE(name, code, values) {name, DOTNET_##code, PAV_FIELD_LABEL, .help = (values)}
#define CLR FIELD("ClrInstanceID", U16)
#define LAYOUT(fields) {fields, G_N_ELEMENTS(fields)}

#define GC_REASON                                                                                  \
    CHOICE("Reason", U32, "0 AllocSmall, 1 Induced, 2 LowMemory, 3 Empty, 4 AllocLarge, "          \
           "5 OutOfSpaceSOH, 6 OutOfSpaceLOH, 7 InducedNotForced, 8 Internal, "                    \
           "9 InducedLowMemory, 10 InducedCompacting")
#define GC_TYPE CHOICE("Type", U32, "0 blocking, 1 background, 2 blocking within a background one")
#define GC_DEPTH CHOICE("Depth", U32, "the oldest generation collected")
#define CONTENTION_FLAGS CHOICE("ContentionFlags", U8, "0 managed, 1 native")

static const struct dotnet_field instance_only[] = {CLR};

static const struct dotnet_field gc_pause[] = {
    {"duration", DOTNET_I64, PAV_FIELD_DEFAULT, "ns"},
    FIELD("Count", U32), GC_DEPTH, GC_REASON, GC_TYPE,
};
static const struct dotnet_field gc_start[] = {
    FIELD("Count", U32), GC_DEPTH, GC_REASON, GC_TYPE, CLR, FIELD("ClientSequenceNumber", U64),
};
static const struct dotnet_field gc_stop[] = {FIELD("Count", U32), GC_DEPTH, CLR};
static const struct dotnet_field gc_triggered[] = {GC_REASON, CLR};
static const struct dotnet_field gc_suspend[] = {
    CHOICE("Reason", U32, "0 other, 1 for GC, 4 shutdown, 5 debugger, 6 GC preparation"),
    FIELD("Count", U32), CLR,
};

enum { GENERATION_4 = 14, TOTAL_HEAP_SIZE = 16, TOTAL_PROMOTED, PROMOTED_DEPTH };
static const struct dotnet_field heap_stats[] = {
    BYTES("GenerationSize0", U64), BYTES("TotalPromotedSize0", U64),
    BYTES("GenerationSize1", U64), BYTES("TotalPromotedSize1", U64),
    BYTES("GenerationSize2", U64), BYTES("TotalPromotedSize2", U64),
    BYTES("GenerationSize3", U64), BYTES("TotalPromotedSize3", U64),
    BYTES("FinalizationPromotedSize", U64), FIELD("FinalizationPromotedCount", U64),
    FIELD("PinnedObjectCount", U32), FIELD("SinkBlockCount", U32), FIELD("GCHandleCount", U32), CLR,
    [GENERATION_4] = BYTES("GenerationSize4", U64), BYTES("TotalPromotedSize4", U64),
    [TOTAL_HEAP_SIZE] = {"TotalHeapSize", DOTNET_COMPUTED, PAV_FIELD_DEFAULT, "B"},
    [TOTAL_PROMOTED] = BYTES("TotalPromoted", COMPUTED),
    [PROMOTED_DEPTH] = FIELD("Depth", COMPUTED),
};

static const struct dotnet_field allocation_tick[] = {
    {"AllocationAmount", DOTNET_U32, PAV_FIELD_DEFAULT, "B", "allocated since the last tick"},
    CHOICE("AllocationKind", U32, "0 small, 1 large, 2 pinned"), CLR,
    BYTES("AllocationAmount64", U64), HEX("TypeID", POINTER), FIELD("TypeName", TEXT),
    FIELD("HeapIndex", U32), HEX("Address", POINTER), BYTES("ObjectSize", U64),
};
static const struct dotnet_field create_segment[] = {
    HEX("Address", U64), BYTES("Size", U64),
    CHOICE("Type", U32, "0 small objects, 1 large, 2 read-only, 3 pinned"), CLR,
};
static const struct dotnet_field free_segment[] = {HEX("Address", U64), CLR};
static const struct dotnet_field finalizers_stop[] = {FIELD("Count", U32), CLR};
static const struct dotnet_field finalize_object[] = {
    HEX("TypeID", POINTER), HEX("ObjectID", POINTER), CLR,
};
static const struct dotnet_field pin_object[] = {
    HEX("HandleID", POINTER), HEX("ObjectID", POINTER), BYTES("ObjectSize", U64),
    FIELD("TypeName", TEXT), CLR,
};
static const struct dotnet_field add_pressure[] = {BYTES("BytesAllocated", U64), CLR};
static const struct dotnet_field remove_pressure[] = {BYTES("BytesFreed", U64), CLR};
static const struct dotnet_field mark_with_type[] = {
    FIELD("HeapNum", U32), CLR, FIELD("Type", U32), BYTES("Promoted", U64),
};
static const struct dotnet_field per_heap_history[] = {
    CLR, BYTES("FreeListAllocated", POINTER), BYTES("FreeListRejected", POINTER),
    BYTES("EndOfSegAllocated", POINTER), BYTES("CondemnedAllocated", POINTER),
    BYTES("PinnedAllocated", POINTER), BYTES("PinnedAllocatedAdvance", POINTER),
    FIELD("RunningFreeListEfficiency", U32), HEX("CondemnReasons0", U32),
    HEX("CondemnReasons1", U32), HEX("CompactMechanisms", U32), HEX("ExpandMechanisms", U32),
    FIELD("HeapIndex", U32), BYTES("ExtraGen0Commit", POINTER), FIELD("Count", U32),
};
static const struct dotnet_field global_heap_history[] = {
    BYTES("FinalYoungestDesired", U64), FIELD("NumHeaps", I32), FIELD("CondemnedGeneration", U32),
    FIELD("Gen0ReductionCount", U32), GC_REASON, HEX("GlobalMechanisms", U32), CLR,
    FIELD("PauseMode", U32), FIELD("MemoryPressure", U32), HEX("CondemnReasons0", U32),
    HEX("CondemnReasons1", U32),
};

static const struct dotnet_field worker_thread[] = {
    FIELD("ActiveWorkerThreadCount", U32), FIELD("RetiredWorkerThreadCount", U32), CLR,
};
static const struct dotnet_field pool_sample[] = {FIELD("Throughput", F64), CLR};
static const struct dotnet_field pool_adjustment[] = {
    FIELD("AverageThroughput", F64), FIELD("NewWorkerThreadCount", U32),
    CHOICE("Reason", U32, "0 Warmup, 1 Initializing, 2 RandomMove, 3 ClimbingMove, 4 ChangePoint, "
           "5 Stabilizing, 6 Starvation, 7 ThreadTimedOut, 8 CooperativeBlocking"),
    CLR,
};
static const struct dotnet_field pool_stats[] = {
    FIELD("Duration", F64), FIELD("Throughput", F64), FIELD("ThreadWave", F64),
    FIELD("ThroughputWave", F64), FIELD("ThroughputErrorEstimate", F64),
    FIELD("AverageThroughputErrorEstimate", F64), FIELD("ThroughputRatio", F64),
    FIELD("Confidence", F64), FIELD("NewControlSetting", F64),
    FIELD("NewThreadWaveMagnitude", U16), CLR,
};

static const struct dotnet_field exception[] = {
    FIELD("ExceptionType", TEXT), FIELD("ExceptionMessage", TEXT), HEX("ExceptionEIP", POINTER),
    HEX("ExceptionHRESULT", U32),
    {"ExceptionFlags", DOTNET_U16, PAV_FIELD_HEX,
     .help = "1 has an inner one, 2 nested, 4 rethrown, 0x10 CLS compliant"},
    CLR,
};
static const struct dotnet_field handler[] = {
    HEX("EntryEIP", U64), HEX("MethodID", U64), FIELD("MethodName", TEXT), CLR,
};

static const struct dotnet_field contention_start[] = {
    CONTENTION_FLAGS, CLR, HEX("LockID", POINTER), HEX("AssociatedObjectID", POINTER),
    FIELD("LockOwnerThreadID", U64),
};
static const struct dotnet_field contention_stop[] = {
    CONTENTION_FLAGS, CLR, {"DurationNs", DOTNET_F64, PAV_FIELD_DEFAULT, "ns"},
};
static const struct dotnet_field lock_created[] = {
    HEX("LockID", POINTER), HEX("AssociatedObjectID", POINTER), CLR,
};

static const struct dotnet_field method[] = {
    HEX("MethodID", U64), HEX("ModuleID", U64), HEX("MethodStartAddress", U64),
    BYTES("MethodSize", U32), HEX("MethodToken", U32), HEX("MethodFlags", U32),
    FIELD("MethodNamespace", TEXT), FIELD("MethodName", TEXT), FIELD("MethodSignature", TEXT), CLR,
    FIELD("ReJITID", U64),
};
static const struct dotnet_field jitting_started[] = {
    HEX("MethodID", U64), HEX("ModuleID", U64), HEX("MethodToken", U32), BYTES("MethodILSize", U32),
    FIELD("MethodNamespace", TEXT), FIELD("MethodName", TEXT), FIELD("MethodSignature", TEXT), CLR,
};
static const struct dotnet_field module[] = {
    HEX("ModuleID", U64), HEX("AssemblyID", U64), HEX("ModuleFlags", U32), FIELD("Reserved1", U32),
    FIELD("ModuleILPath", TEXT), FIELD("ModuleNativePath", TEXT), CLR,
    FIELD("ManagedPdbSignature", GUID), FIELD("ManagedPdbAge", U32),
    FIELD("ManagedPdbBuildPath", TEXT),
    FIELD("NativePdbSignature", GUID), FIELD("NativePdbAge", U32),
    FIELD("NativePdbBuildPath", TEXT),
};
/* clang-format on */

/* TraceEvent's computed properties. An absent generation counts as zero. */
static void total_heap_stats(struct pav_value *values)
{
    static const unsigned generations[] = {0, 2, 4, 6, GENERATION_4};
    uint64_t size = 0;
    uint64_t promoted = 0;
    uint64_t depth = 0;
    for (unsigned i = 0; i < G_N_ELEMENTS(generations); i++) {
        const struct pav_value *generation = &values[generations[i]];
        size += generation[0].as.u;
        promoted += generation[1].as.u;
        if (i <= 2 && generation[1].as.u > 0)
            depth = i;
    }
    values[TOTAL_HEAP_SIZE] = pav_uint(size);
    values[TOTAL_PROMOTED] = pav_uint(promoted);
    values[PROMOTED_DEPTH] = pav_uint(depth);
}

/* clang-format off */
#define ON(keyword, level) DOTNET_KEYWORD_##keyword, DOTNET_##level
#define GC ON(GC, INFORMATIONAL)
#define POOL ON(THREADING, INFORMATIONAL)
#define HANDLING ON(EXCEPTION, INFORMATIONAL)
#define LOCKS ON(CONTENTION, INFORMATIONAL)
#define JIT ON(JIT, INFORMATIONAL)
#define LOADER ON(LOADER, INFORMATIONAL)

const struct dotnet_runtime_event dotnet_runtime_events[] = {
    {"GC/Pause", UINT32_MAX, GC, LAYOUT(gc_pause), "managed threads were stopped for a collection"},
    {"GC/Start", 1, GC, LAYOUT(gc_start), "a collection begins",
     .use = DOTNET_USE_COLLECTION, .oldest_version = 1},
    {"GC/Stop", 2, GC, LAYOUT(gc_stop), "a collection ends", .oldest_version = 1},
    {"GC/RestartEEStop", 3, GC, LAYOUT(instance_only), "managed threads run again",
     .use = DOTNET_USE_RESTART},
    {"GC/HeapStats", 4, GC, {heap_stats, G_N_ELEMENTS(heap_stats), total_heap_stats},
     "the heap after a collection"},
    {"GC/CreateSegment", 5, GC, LAYOUT(create_segment), "the heap gains a segment"},
    {"GC/FreeSegment", 6, GC, LAYOUT(free_segment), "the heap gives up a segment"},
    {"GC/RestartEEStart", 7, GC, LAYOUT(instance_only), "managed threads are being resumed"},
    {"GC/SuspendEEStop", 8, GC, LAYOUT(instance_only), "all managed threads have stopped"},
    {"GC/SuspendEEStart", 9, GC, LAYOUT(gc_suspend), "managed threads are being stopped",
     .use = DOTNET_USE_SUSPEND, .oldest_version = 1},
    {"GC/AllocationTick", 10, ON(GC, VERBOSE), LAYOUT(allocation_tick),
     "about 100 KB more were allocated; the type and stack are the last object's"},
    {"GC/CreateConcurrentThread", 11, GC, LAYOUT(instance_only), "a background GC thread starts"},
    {"GC/TerminateConcurrentThread", 12, GC, LAYOUT(instance_only), "a background GC thread ends"},
    {"GC/FinalizersStop", 13, GC, LAYOUT(finalizers_stop), "a round of finalizers ends"},
    {"GC/FinalizersStart", 14, GC, LAYOUT(instance_only), "a round of finalizers begins"},
    {"GC/FinalizeObject", 29, ON(GC, VERBOSE), LAYOUT(finalize_object), "an object is finalized"},
    {"GC/PinObjectAtGCTime", 33, ON(GC, VERBOSE), LAYOUT(pin_object),
     "a collection meets a pinned object"},
    {"GC/Triggered", 35, GC, LAYOUT(gc_triggered), "a thread sets off a collection"},
    {"GC/IncreaseMemoryPressure", 200, ON(GC, VERBOSE), LAYOUT(add_pressure),
     "GC.AddMemoryPressure was called"},
    {"GC/DecreaseMemoryPressure", 201, ON(GC, VERBOSE), LAYOUT(remove_pressure),
     "GC.RemoveMemoryPressure was called"},
    {"GC/MarkWithType", 202, GC, LAYOUT(mark_with_type), "what one kind of root kept alive"},
    {"GC/PerHeapHistory", 204, GC, LAYOUT(per_heap_history), "what a collection did to one heap",
     .oldest_version = 3},
    {"GC/GlobalHeapHistory", 205, GC, LAYOUT(global_heap_history), "what a collection decided"},

    {"ThreadPoolWorkerThread/Start", 50, POOL, LAYOUT(worker_thread), "a worker starts"},
    {"ThreadPoolWorkerThread/Stop", 51, POOL, LAYOUT(worker_thread), "a worker ends"},
    {"ThreadPoolWorkerThread/Wait", 57, POOL, LAYOUT(worker_thread), "a worker waits for work"},
    {"ThreadPoolWorkerThreadAdjustment/Sample", 54, POOL, LAYOUT(pool_sample),
     "the pool measures its throughput"},
    {"ThreadPoolWorkerThreadAdjustment/Adjustment", 55, POOL, LAYOUT(pool_adjustment),
     "the pool changes its number of workers"},
    {"ThreadPoolWorkerThreadAdjustment/Stats", 56, ON(THREADING, VERBOSE), LAYOUT(pool_stats),
     "the state of the pool's hill climbing"},

    {"Exception/Start", 80, ON(EXCEPTION, ERROR), LAYOUT(exception), "an exception is thrown"},
    {"Exception/Stop", 256, HANDLING, .help = "an exception has been handled"},
    {"ExceptionCatch/Start", 250, HANDLING, LAYOUT(handler), "a catch block begins"},
    {"ExceptionCatch/Stop", 251, HANDLING, .help = "a catch block ends"},
    {"ExceptionFinally/Start", 252, HANDLING, LAYOUT(handler), "a finally block begins"},
    {"ExceptionFinally/Stop", 253, HANDLING, .help = "a finally block ends"},
    {"ExceptionFilter/Start", 254, HANDLING, LAYOUT(handler), "an exception filter begins"},
    {"ExceptionFilter/Stop", 255, HANDLING, .help = "an exception filter ends"},

    {"Contention/Start", 81, LOCKS, LAYOUT(contention_start), "a thread waits for a lock"},
    {"Contention/Stop", 91, LOCKS, LAYOUT(contention_stop), "a thread has the lock it waited for"},
    {"Contention/LockCreated", 90, LOCKS, LAYOUT(lock_created), "an object gets a full lock"},

    {"Method/LoadVerbose", 143, JIT, LAYOUT(method), "a method has been compiled",
     .use = DOTNET_USE_METHOD_LOAD},
    {"Method/UnloadVerbose", 144, JIT, LAYOUT(method), "a method's code is freed",
     .use = DOTNET_USE_METHOD_UNLOAD},
    {"Method/JittingStarted", 145, ON(JIT, VERBOSE), LAYOUT(jitting_started),
     "a method is about to be compiled"},
    {"Loader/ModuleLoad", 152, LOADER, LAYOUT(module), "a module is loaded",
     .use = DOTNET_USE_MODULE},
    {"Loader/ModuleUnload", 153, LOADER, LAYOUT(module), "a module is unloaded",
     .use = DOTNET_USE_MODULE},

    {"Method/DCStartVerbose", 143, JIT, LAYOUT(method), "a method exists as the trace starts",
     DOTNET_RUNDOWN, DOTNET_USE_METHOD_PRESENT},
    {"Method/DCStopVerbose", 144, JIT, LAYOUT(method), "a method exists as the trace ends",
     DOTNET_RUNDOWN, DOTNET_USE_METHOD_PRESENT},
    {"Method/DCStopInit", 148, JIT, LAYOUT(instance_only), "the rundown begins", DOTNET_RUNDOWN},
    {"Method/DCStopComplete", 146, JIT, LAYOUT(instance_only), "the rundown ends", DOTNET_RUNDOWN},
    {"Loader/ModuleDCStart", 153, LOADER, LAYOUT(module), "a module exists as the trace starts",
     DOTNET_RUNDOWN, DOTNET_USE_MODULE},
    {"Loader/ModuleDCStop", 154, LOADER, LAYOUT(module), "a module exists as the trace ends",
     DOTNET_RUNDOWN, DOTNET_USE_MODULE},
    {0},
};
/* clang-format on */

const struct dotnet_runtime_event *const dotnet_pause_event = &dotnet_runtime_events[0];

const struct dotnet_runtime_event *dotnet_runtime_event_find(enum dotnet_provider provider,
                                                             uint32_t id, uint32_t version)
{
    for (const struct dotnet_runtime_event *event = dotnet_pause_event + 1; event->name; event++)
        if (event->id == id && event->provider == provider)
            return version >= event->oldest_version ? event : NULL;
    return NULL;
}
