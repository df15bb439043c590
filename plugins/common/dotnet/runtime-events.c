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
#define METHOD(role)                                                                               \
    FIELD(role "Namespace", TEXT), FIELD(role "Name", TEXT), FIELD(role "NameSignature", TEXT)
#define LAYOUT(fields) {fields, G_N_ELEMENTS(fields)}
#define FIELDS(...) LAYOUT(((const struct dotnet_field[]){__VA_ARGS__}))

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
    HEX("CondemnReasons1", U32), FIELD("Count", U32),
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
static const struct dotnet_field entry_point[] = {
    HEX("MethodID", U64), FIELD("MethodNamespace", TEXT), FIELD("MethodName", TEXT),
    FIELD("MethodSignature", TEXT), HEX("EntryPoint", U64), CLR,
};
static const struct dotnet_field module[] = {
    HEX("ModuleID", U64), HEX("AssemblyID", U64), HEX("ModuleFlags", U32), FIELD("Reserved1", U32),
    FIELD("ModuleILPath", TEXT), FIELD("ModuleNativePath", TEXT), CLR,
    FIELD("ManagedPdbSignature", GUID), FIELD("ManagedPdbAge", U32),
    FIELD("ManagedPdbBuildPath", TEXT),
    FIELD("NativePdbSignature", GUID), FIELD("NativePdbAge", U32),
    FIELD("NativePdbBuildPath", TEXT), FIELD("NativeBuildID", TEXT),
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
/* Some come only if another keyword is on too. */
#define WITH(other, keyword, level) DOTNET_KEYWORD_##other | DOTNET_KEYWORD_##keyword, DOTNET_##level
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

    {"Method/LoadVerbose", 143, ON(JIT, VERBOSE), LAYOUT(method), "a method has been compiled",
     .use = DOTNET_USE_METHOD_LOAD},
    {"Method/UnloadVerbose", 144, ON(JIT, VERBOSE), LAYOUT(method), "a method's code is freed",
     .use = DOTNET_USE_METHOD_UNLOAD},
    {"Method/JittingStarted", 145, ON(JIT, VERBOSE), LAYOUT(jitting_started),
     "a method is about to be compiled"},
    {"Method/R2RGetEntryPoint", 159, ON(PRECOMPILED, INFORMATIONAL), LAYOUT(entry_point),
     "a method's precompiled code is first used", .use = DOTNET_USE_METHOD_ENTRY},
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

    /* The rarer ones. Of an event that ends in a list, only the fields before that are decoded. */
    {"GC/Join", 203, ON(GC, VERBOSE), FIELDS(FIELD("Heap", U32), FIELD("JoinTime", U32),
     FIELD("JoinType", U32), CLR, FIELD("ID", U32)),
     "a server collector's thread meets the others"},
    {"GC/MarkStackRoots", 25, ON(GC, INFORMATIONAL), FIELDS(FIELD("HeapNum", U32), CLR),
     "stacks have been marked", .occasion = DOTNET_NO_LONGER},
    {"GC/MarkFinalizeQueueRoots", 26, ON(GC, INFORMATIONAL), FIELDS(FIELD("HeapNum", U32), CLR),
     "the finalizer's queue has been marked", .occasion = DOTNET_NO_LONGER},
    {"GC/MarkHandles", 27, ON(GC, INFORMATIONAL), FIELDS(FIELD("HeapNum", U32), CLR),
     "handles have been marked", .occasion = DOTNET_NO_LONGER},
    {"GC/MarkCards", 28, ON(GC, INFORMATIONAL), FIELDS(FIELD("HeapNum", U32), CLR),
     "older generations' cards have been marked", .occasion = DOTNET_NO_LONGER},
    {"GC/DynamicEvent", 39, ON(GC, INFORMATIONAL), FIELDS(FIELD("Name", TEXT),
     BYTES("DataSize", U32)), "the collector has more to tell, in data that is not decoded"},
    {"GC/LOHCompact", 208, ON(GC, INFORMATIONAL), FIELDS(CLR, FIELD("Count", U16)),
     "the large object heap was compacted"},
    {"GC/FitBucketInfo", 209, ON(GC, VERBOSE), FIELDS(CLR, FIELD("BucketKind", U16),
     BYTES("TotalSize", U64), FIELD("Count", U16)), "how well objects fitted into free lists"},
    {"GC/SetGCHandle", 30, WITH(GC, HANDLES, INFORMATIONAL), FIELDS(HEX("HandleID", POINTER),
     HEX("ObjectID", POINTER), FIELD("Kind", U32), FIELD("Generation", U32),
     HEX("AppDomainID", U64), CLR), "a handle is made or set"},
    {"GC/DestoryGCHandle", 31, WITH(GC, HANDLES, INFORMATIONAL), FIELDS(HEX("HandleID", POINTER), CLR),
     "a handle is freed; the spelling is TraceEvent's"},
    {"GC/GenerationRange", 23, ON(SURVIVAL, INFORMATIONAL), FIELDS(FIELD("Generation", U8),
     HEX("RangeStart", POINTER), BYTES("RangeUsedLength", U64), BYTES("RangeReservedLength", U64),
     CLR), "where a generation lies"},
    {"GC/BulkSurvivingObjectRanges", 21, ON(SURVIVAL, INFORMATIONAL), FIELDS(FIELD("Index", U32),
     FIELD("Count", U32), CLR), "a list of what has survived"},
    {"GC/BulkMovedObjectRanges", 22, ON(SURVIVAL, INFORMATIONAL), FIELDS(FIELD("Index", U32),
     FIELD("Count", U32), CLR), "a list of what has moved"},
    {"GC/SampledObjectAllocation", 20, ON(SAMPLES_HIGH, INFORMATIONAL),
     FIELDS(HEX("Address", POINTER), HEX("TypeID", POINTER), FIELD("ObjectCountForTypeSample", U32),
     BYTES("TotalSizeForTypeSample", U64), CLR), "a sample of the allocations of one type",
     .occasion = DOTNET_FROM_THE_START},
    {"GC/SampledObjectAllocation", 32, ON(SAMPLES_LOW, INFORMATIONAL),
     FIELDS(HEX("Address", POINTER), HEX("TypeID", POINTER), FIELD("ObjectCountForTypeSample", U32),
     BYTES("TotalSizeForTypeSample", U64), CLR), "a sample of the allocations of one type",
     .occasion = DOTNET_FROM_THE_START},
    {"GC/BulkRootEdge", 16, ON(HEAP_DUMP, INFORMATIONAL), FIELDS(FIELD("Index", U32),
     FIELD("Count", U32), CLR), "a list of roots", .occasion = DOTNET_IN_HEAP_DUMPS},
    {"GC/BulkRootConditionalWeakTableElementEdge", 17, ON(HEAP_DUMP, INFORMATIONAL),
     FIELDS(FIELD("Index", U32), FIELD("Count", U32), CLR), "a list of dependent handles",
     .occasion = DOTNET_IN_HEAP_DUMPS},
    {"GC/BulkNode", 18, ON(HEAP_DUMP, INFORMATIONAL), FIELDS(FIELD("Index", U32),
     FIELD("Count", U32), CLR), "a list of objects", .occasion = DOTNET_IN_HEAP_DUMPS},
    {"GC/BulkEdge", 19, ON(HEAP_DUMP, INFORMATIONAL), FIELDS(FIELD("Index", U32),
     FIELD("Count", U32), CLR), "a list of references", .occasion = DOTNET_IN_HEAP_DUMPS},
    {"GC/BulkRootCCW", 36, ON(HEAP_DUMP, INFORMATIONAL), FIELDS(FIELD("Count", U32), CLR),
     "a list of COM's references to objects", .occasion = DOTNET_IN_HEAP_DUMPS},
    {"GC/BulkRCW", 37, ON(HEAP_DUMP, INFORMATIONAL), FIELDS(FIELD("Count", U32), CLR),
     "a list of references to COM objects", .occasion = DOTNET_IN_HEAP_DUMPS},
    {"GC/BulkRootStaticVar", 38, ON(HEAP_DUMP, INFORMATIONAL), FIELDS(FIELD("Count", U32),
     HEX("AppDomainID", U64), CLR), "a list of static fields", .occasion = DOTNET_IN_HEAP_DUMPS},
    {"GC/GenAwareBegin", 206, ON(HEAP_DUMP, INFORMATIONAL), FIELDS(FIELD("Count", U32), CLR),
     "a generational analysis begins", .occasion = DOTNET_IN_HEAP_DUMPS},
    {"GC/GenAwareEnd", 207, ON(HEAP_DUMP, INFORMATIONAL), FIELDS(FIELD("Count", U32), CLR),
     "a generational analysis ends", .occasion = DOTNET_IN_HEAP_DUMPS},
    {"AllocationSampling/AllocationSampled", 303, ON(SAMPLING, INFORMATIONAL),
     FIELDS(FIELD("AllocationKind", U32), CLR, HEX("TypeID", POINTER), FIELD("TypeName", TEXT),
     HEX("Address", POINTER), BYTES("ObjectSize", U64), BYTES("SampledByteOffset", U64)),
     "an object is sampled at random, from .NET 10"},

    {"Type/BulkType", 15, DOTNET_KEYWORD_TYPES | WITH(JIT, METHOD_DETAILS, VERBOSE),
     FIELDS(FIELD("Count", U32), CLR),
     "a list of types that others refer to, as Method/MethodDetails does"},
    {"TypeLoad/Start", 73, ON(TYPE_LOADS, INFORMATIONAL), FIELDS(FIELD("TypeLoadStartID", U32),
     CLR), "a type is being loaded"},
    {"TypeLoad/Stop", 74, ON(TYPE_LOADS, INFORMATIONAL), FIELDS(FIELD("TypeLoadStartID", U32), CLR,
     FIELD("LoadLevel", U16), HEX("TypeID", U64), FIELD("TypeName", TEXT)),
     "a type has been loaded"},

    {"ThreadPool/Enqueue", 61, ON(THREADING, VERBOSE), FIELDS(HEX("WorkID", POINTER), CLR),
     "work is queued", .occasion = DOTNET_NO_LONGER},
    {"ThreadPool/Dequeue", 62, ON(THREADING, VERBOSE), FIELDS(HEX("WorkID", POINTER), CLR),
     "work is taken up", .occasion = DOTNET_NO_LONGER},
    {"ThreadPool/IOEnqueue", 63, ON(THREADING, VERBOSE), FIELDS(HEX("NativeOverlapped", POINTER),
     HEX("Overlapped", POINTER), FIELD("MultiDequeues", BOOL), CLR),
     "a completion of I/O or of a wait is queued"},
    {"ThreadPool/IODequeue", 64, ON(THREADING, VERBOSE), FIELDS(HEX("NativeOverlapped", POINTER),
     HEX("Overlapped", POINTER), CLR), "such a completion is taken up"},
    {"ThreadPool/IOPack", 65, ON(THREADING, VERBOSE), FIELDS(HEX("NativeOverlapped", POINTER),
     HEX("Overlapped", POINTER), CLR), "an overlapped operation is prepared"},
    {"ThreadPoolMinMaxThreads/Info", 59, ON(THREADING, INFORMATIONAL),
     FIELDS(FIELD("MinWorkerThreads", U16), FIELD("MaxWorkerThreads", U16),
     FIELD("MinIOCompletionThreads", U16), FIELD("MaxIOCompletionThreads", U16), CLR),
     "the pool's limits are set"},
    {"ThreadPoolWorkingThreadCount/Start", 60, ON(THREADING, VERBOSE), FIELDS(FIELD("Count", U32),
     CLR), "how many workers are busy, if the program tracks that"},
    {"ThreadPoolWorkerThreadRetirement/Start", 52, ON(THREADING, INFORMATIONAL),
     LAYOUT(worker_thread), "a worker is retired", .occasion = DOTNET_NO_LONGER},
    {"ThreadPoolWorkerThreadRetirement/Stop", 53, ON(THREADING, INFORMATIONAL),
     LAYOUT(worker_thread), "a retired worker is called back", .occasion = DOTNET_NO_LONGER},
    {"IOThreadCreation/Start", 44, ON(THREADING, INFORMATIONAL), FIELDS(FIELD("IOThreadCount", U32),
     FIELD("RetiredIOThreads", U32), CLR), "an I/O thread starts", .occasion = DOTNET_NO_LONGER},
    {"IOThreadCreation/Stop", 45, ON(THREADING, INFORMATIONAL), FIELDS(FIELD("IOThreadCount", U32),
     FIELD("RetiredIOThreads", U32), CLR), "an I/O thread ends", .occasion = DOTNET_NO_LONGER},
    {"IOThreadRetirement/Start", 46, ON(THREADING, INFORMATIONAL),
     FIELDS(FIELD("IOThreadCount", U32), FIELD("RetiredIOThreads", U32), CLR),
     "an I/O thread is retired", .occasion = DOTNET_NO_LONGER},
    {"IOThreadRetirement/Stop", 47, ON(THREADING, INFORMATIONAL),
     FIELDS(FIELD("IOThreadCount", U32), FIELD("RetiredIOThreads", U32), CLR),
     "a retired I/O thread is called back", .occasion = DOTNET_NO_LONGER},
    {"Thread/Creating", 70, ON(THREADING, INFORMATIONAL), FIELDS(HEX("ID", POINTER), CLR),
     "a thread starts another"},
    {"Thread/Running", 71, ON(THREADING, INFORMATIONAL), FIELDS(HEX("ID", POINTER), CLR),
     "a new thread begins to run"},
    {"YieldProcessorMeasurement/Info", 58, ON(THREADING, INFORMATIONAL), FIELDS(CLR,
     FIELD("NsPerYield", F64), FIELD("EstablishedNsPerYield", F64)), "the runtime times a spin"},
    {"WaitHandleWait/Start", 301, ON(WAITS, VERBOSE), FIELDS(FIELD("WaitSource", U8),
     HEX("AssociatedObjectID", POINTER), CLR),
     "a thread waits on a handle or a monitor, from .NET 9"},
    {"WaitHandleWait/Stop", 302, ON(WAITS, VERBOSE), LAYOUT(instance_only), "that wait ends"},
    {"AppDomainResourceManagement/ThreadCreated", 85, ON(THREADING, INFORMATIONAL),
     FIELDS(HEX("ManagedThreadID", U64), HEX("AppDomainID", U64), HEX("Flags", U32),
     FIELD("ManagedThreadIndex", U32), FIELD("OSThreadID", U32), CLR), "a managed thread is made"},
    {"AppDomainResourceManagement/ThreadTerminated", 86, ON(THREADING, INFORMATIONAL),
     FIELDS(HEX("ManagedThreadID", U64), HEX("AppDomainID", U64), CLR), "a managed thread ends"},
    {"AppDomainResourceManagement/DomainEnter", 87, ON(THREADING, INFORMATIONAL),
     FIELDS(HEX("ManagedThreadID", U64), HEX("AppDomainID", U64), CLR), "a thread enters a domain",
     .occasion = DOTNET_NO_LONGER},
    {"AppDomainResourceManagement/MemAllocated", 83, ON(DOMAINS, INFORMATIONAL),
     FIELDS(HEX("AppDomainID", U64), BYTES("Allocated", U64), CLR), "what a domain has allocated",
     .occasion = DOTNET_NO_LONGER},
    {"AppDomainResourceManagement/MemSurvived", 84, ON(DOMAINS, INFORMATIONAL),
     FIELDS(HEX("AppDomainID", U64), BYTES("Survived", U64), BYTES("ProcessSurvived", U64), CLR),
     "what a domain keeps alive", .occasion = DOTNET_NO_LONGER},

    {"Method/Load", 141, ON(JIT, VERBOSE), FIELDS(HEX("MethodID", U64), HEX("ModuleID", U64),
     HEX("MethodStartAddress", U64), BYTES("MethodSize", U32), HEX("MethodToken", U32),
     HEX("MethodFlags", U32), CLR, FIELD("ReJITID", U64)),
     "as Method/LoadVerbose, without the names"},
    {"Method/Unload", 142, ON(JIT, VERBOSE), FIELDS(HEX("MethodID", U64), HEX("ModuleID", U64),
     HEX("MethodStartAddress", U64), BYTES("MethodSize", U32), HEX("MethodToken", U32),
     HEX("MethodFlags", U32), CLR, FIELD("ReJITID", U64)),
     "as Method/UnloadVerbose, without the names"},
    {"Method/MemoryAllocatedForJitCode", 146, ON(JIT, VERBOSE), FIELDS(HEX("MethodID", U64),
     HEX("ModuleID", U64), BYTES("JitHotCodeRequestSize", U64), BYTES("JitRODataRequestSize", U64),
     BYTES("AllocatedSizeForJitCode", U64), HEX("JitAllocFlag", U32), CLR),
     "the compiler is given room for a method"},
    {"Method/R2RGetEntryPointStart", 160, ON(PRECOMPILED, INFORMATIONAL),
     FIELDS(HEX("MethodID", U64), CLR), "precompiled code is looked for"},
    {"Method/MethodDetails", 72, WITH(JIT, METHOD_DETAILS, VERBOSE), FIELDS(HEX("MethodID", U64),
     HEX("TypeID", U64), HEX("MethodToken", U32), FIELD("TypeParameterCount", U32),
     HEX("LoaderModuleID", U64)), "a method's type and token"},
    {"Method/ILToNativeMap", 190, WITH(JIT, CODE_MAPS, VERBOSE), FIELDS(HEX("MethodID", U64),
     FIELD("ReJITID", U64), FIELD("MethodExtent", U8), FIELD("CountOfMapEntries", U16)),
     "a list of where a method's IL went"},
    {"Method/InliningSucceeded", 185, ON(JIT_DECISIONS, VERBOSE),
     FIELDS(METHOD("MethodBeingCompiled"), METHOD("Inliner"), METHOD("Inlinee"), CLR),
     "a call is inlined"},
    {"Method/InliningFailed", 192, ON(JIT_DECISIONS, VERBOSE), FIELDS(METHOD("MethodBeingCompiled"),
     METHOD("Inliner"), METHOD("Inlinee"), FIELD("FailAlways", BOOL), FIELD("FailReason", TEXT),
     CLR), "a call is not inlined"},
    {"Method/InliningFailedAnsi", 186, ON(JIT_DECISIONS, VERBOSE),
     FIELDS(METHOD("MethodBeingCompiled"), METHOD("Inliner"), METHOD("Inlinee"),
     FIELD("FailAlways", BOOL)), "a call is not inlined", .occasion = DOTNET_NO_LONGER},
    {"Method/TailCallSucceeded", 188, ON(JIT_DECISIONS, VERBOSE),
     FIELDS(METHOD("MethodBeingCompiled"), METHOD("Caller"), METHOD("Callee"),
     FIELD("TailPrefix", BOOL), FIELD("TailCallType", U32), CLR), "a call becomes a jump"},
    {"Method/TailCallFailed", 191, ON(JIT_DECISIONS, VERBOSE), FIELDS(METHOD("MethodBeingCompiled"),
     METHOD("Caller"), METHOD("Callee"), FIELD("TailPrefix", BOOL), FIELD("FailReason", TEXT), CLR),
     "a call cannot become a jump"},
    {"Method/TailCallFailedAnsi", 189, ON(JIT_DECISIONS, VERBOSE),
     FIELDS(METHOD("MethodBeingCompiled"), METHOD("Caller"), METHOD("Callee"),
     FIELD("TailPrefix", BOOL)), "a call cannot become a jump", .occasion = DOTNET_NO_LONGER},
    {"Method/DCStartCompleteV2", 135, ON(JIT, INFORMATIONAL), {0}, "the first rundown ends",
     .occasion = DOTNET_NO_LONGER},
    {"Method/DCStopCompleteV2", 136, ON(JIT, INFORMATIONAL), {0}, "the last rundown ends",
     .occasion = DOTNET_NO_LONGER},
    {"Method/DCStartV2", 137, ON(JIT, INFORMATIONAL), FIELDS(HEX("MethodID", U64),
     HEX("ModuleID", U64), HEX("MethodStartAddress", U64), BYTES("MethodSize", U32),
     HEX("MethodToken", U32), HEX("MethodFlags", U32)), "a method exists as the trace starts",
     .occasion = DOTNET_NO_LONGER},
    {"Method/DCStopV2", 138, ON(JIT, INFORMATIONAL), FIELDS(HEX("MethodID", U64),
     HEX("ModuleID", U64), HEX("MethodStartAddress", U64), BYTES("MethodSize", U32),
     HEX("MethodToken", U32), HEX("MethodFlags", U32)), "a method exists as the trace ends",
     .occasion = DOTNET_NO_LONGER},
    {"Method/DCStartVerboseV2", 139, ON(JIT, INFORMATIONAL), FIELDS(HEX("MethodID", U64),
     HEX("ModuleID", U64), HEX("MethodStartAddress", U64), BYTES("MethodSize", U32),
     HEX("MethodToken", U32), HEX("MethodFlags", U32), FIELD("MethodNamespace", TEXT),
     FIELD("MethodName", TEXT), FIELD("MethodSignature", TEXT)),
     "a method exists as the trace starts", .occasion = DOTNET_NO_LONGER},
    {"Method/DCStopVerboseV2", 140, ON(JIT, INFORMATIONAL), FIELDS(HEX("MethodID", U64),
     HEX("ModuleID", U64), HEX("MethodStartAddress", U64), BYTES("MethodSize", U32),
     HEX("MethodToken", U32), HEX("MethodFlags", U32), FIELD("MethodNamespace", TEXT),
     FIELD("MethodName", TEXT), FIELD("MethodSignature", TEXT)),
     "a method exists as the trace ends", .occasion = DOTNET_NO_LONGER},
    {"ILStub/StubGenerated", 88, ON(INTEROP, INFORMATIONAL), FIELDS(CLR, HEX("ModuleID", U64),
     HEX("StubMethodID", U64), HEX("StubFlags", U32), HEX("ManagedInteropMethodToken", U32),
     FIELD("ManagedInteropMethodNamespace", TEXT), FIELD("ManagedInteropMethodName", TEXT),
     FIELD("ManagedInteropMethodSignature", TEXT), FIELD("NativeMethodSignature", TEXT),
     FIELD("StubMethodSignature", TEXT), FIELD("StubMethodILCode", TEXT)),
     "a stub is made for a call into native code"},
    {"ILStub/StubCacheHit", 89, ON(INTEROP, INFORMATIONAL), FIELDS(CLR, HEX("ModuleID", U64),
     HEX("StubMethodID", U64), HEX("ManagedInteropMethodToken", U32),
     FIELD("ManagedInteropMethodNamespace", TEXT), FIELD("ManagedInteropMethodName", TEXT),
     FIELD("ManagedInteropMethodSignature", TEXT)), "such a stub is used again"},
    {"TieredCompilation/Settings", 280, ON(TIERS, INFORMATIONAL), FIELDS(CLR, HEX("Flags", U32)),
     "how methods will be compiled again", .occasion = DOTNET_NO_LONGER},
    {"TieredCompilation/Pause", 281, ON(TIERS, INFORMATIONAL), LAYOUT(instance_only),
     "optimising waits, since new methods are being called"},
    {"TieredCompilation/Resume", 282, ON(TIERS, INFORMATIONAL), FIELDS(CLR,
     FIELD("NewMethodCount", U32)), "optimising goes on"},
    {"TieredCompilation/BackgroundJitStart", 283, ON(TIERS, INFORMATIONAL), FIELDS(CLR,
     FIELD("PendingMethodCount", U32)), "a round of optimising begins"},
    {"TieredCompilation/BackgroundJitStop", 284, ON(TIERS, INFORMATIONAL), FIELDS(CLR,
     FIELD("PendingMethodCount", U32), FIELD("JittedMethodCount", U32)),
     "a round of optimising ends"},
    {"JitInstrumentationData/InstrumentationData", 297, ON(PROFILES, INFORMATIONAL), FIELDS(CLR,
     HEX("MethodFlags", U32), BYTES("DataSize", U32), HEX("MethodID", U64)),
     "a method's profile, which is not decoded"},
    {"JitInstrumentationDataVerbose/InstrumentationData", 298, ON(PROFILES, INFORMATIONAL),
     FIELDS(CLR, HEX("MethodFlags", U32), BYTES("DataSize", U32), HEX("MethodID", U64),
     HEX("ModuleID", U64), HEX("MethodToken", U32), FIELD("MethodNamespace", TEXT),
     FIELD("MethodName", TEXT), FIELD("MethodSignature", TEXT)), "likewise, with its name"},

    {"Loader/AssemblyLoad", 154, ON(LOADER, INFORMATIONAL), FIELDS(HEX("AssemblyID", U64),
     HEX("AppDomainID", U64), HEX("BindingID", U64), HEX("AssemblyFlags", U32),
     FIELD("FullyQualifiedAssemblyName", TEXT), CLR), "an assembly is loaded", .oldest_version = 1},
    {"Loader/AssemblyUnload", 155, ON(LOADER, INFORMATIONAL), FIELDS(HEX("AssemblyID", U64),
     HEX("AppDomainID", U64), HEX("BindingID", U64), HEX("AssemblyFlags", U32),
     FIELD("FullyQualifiedAssemblyName", TEXT), CLR), "an assembly is unloaded",
     .oldest_version = 1},
    {"Loader/AppDomainLoad", 156, ON(LOADER, INFORMATIONAL), FIELDS(HEX("AppDomainID", U64),
     HEX("AppDomainFlags", U32), FIELD("AppDomainName", TEXT), FIELD("AppDomainIndex", U32), CLR),
     "a domain is made", .occasion = DOTNET_FROM_THE_START},
    {"Loader/AppDomainUnload", 157, ON(LOADER, INFORMATIONAL), FIELDS(HEX("AppDomainID", U64),
     HEX("AppDomainFlags", U32), FIELD("AppDomainName", TEXT), FIELD("AppDomainIndex", U32), CLR),
     "a domain ends"},
    {"Loader/DomainModuleLoad", 151, ON(LOADER, INFORMATIONAL), FIELDS(HEX("ModuleID", U64),
     HEX("AssemblyID", U64), HEX("AppDomainID", U64), HEX("ModuleFlags", U32),
     FIELD("Reserved1", U32), FIELD("ModuleILPath", TEXT), FIELD("ModuleNativePath", TEXT), CLR),
     "a module is loaded into a domain"},
    {"Loader/ModuleDCStartV2", 149, ON(LOADER, INFORMATIONAL), FIELDS(HEX("ModuleID", U64),
     HEX("AssemblyID", U64), HEX("ModuleFlags", U32), FIELD("Reserved1", U32),
     FIELD("ModuleILPath", TEXT), FIELD("ModuleNativePath", TEXT)),
     "a module exists as the trace starts", .occasion = DOTNET_NO_LONGER},
    {"Loader/ModuleDCStopV2", 150, ON(LOADER, INFORMATIONAL), FIELDS(HEX("ModuleID", U64),
     HEX("AssemblyID", U64), HEX("ModuleFlags", U32), FIELD("Reserved1", U32),
     FIELD("ModuleILPath", TEXT), FIELD("ModuleNativePath", TEXT)),
     "a module exists as the trace ends", .occasion = DOTNET_NO_LONGER},
    {"AssemblyLoader/Start", 290, ON(BINDER, INFORMATIONAL), FIELDS(CLR,
     FIELD("AssemblyName", TEXT), FIELD("AssemblyPath", TEXT), FIELD("RequestingAssembly", TEXT),
     FIELD("AssemblyLoadContext", TEXT), FIELD("RequestingAssemblyLoadContext", TEXT)),
     "the search for an assembly begins"},
    {"AssemblyLoader/Stop", 291, ON(BINDER, INFORMATIONAL), FIELDS(CLR, FIELD("AssemblyName", TEXT),
     FIELD("AssemblyPath", TEXT), FIELD("RequestingAssembly", TEXT),
     FIELD("AssemblyLoadContext", TEXT), FIELD("RequestingAssemblyLoadContext", TEXT),
     FIELD("Success", BOOL), FIELD("ResultAssemblyName", TEXT), FIELD("ResultAssemblyPath", TEXT),
     FIELD("Cached", BOOL)), "the search for an assembly ends"},
    {"AssemblyLoader/ResolutionAttempted", 292, ON(BINDER, INFORMATIONAL), FIELDS(CLR,
     FIELD("AssemblyName", TEXT), FIELD("Stage", U16), FIELD("AssemblyLoadContext", TEXT),
     FIELD("Result", U16), FIELD("ResultAssemblyName", TEXT), FIELD("ResultAssemblyPath", TEXT),
     FIELD("ErrorMessage", TEXT)), "one stage of that search"},
    {"AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked", 293, ON(BINDER, INFORMATIONAL),
     FIELDS(CLR, FIELD("AssemblyName", TEXT), FIELD("HandlerName", TEXT),
     FIELD("AssemblyLoadContext", TEXT), FIELD("ResultAssemblyName", TEXT),
     FIELD("ResultAssemblyPath", TEXT)), "a context's handler is asked"},
    {"AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked", 294, ON(BINDER, INFORMATIONAL),
     FIELDS(CLR, FIELD("AssemblyName", TEXT), FIELD("HandlerName", TEXT),
     FIELD("ResultAssemblyName", TEXT), FIELD("ResultAssemblyPath", TEXT)),
     "a domain's handler is asked"},
    {"AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked", 295, ON(BINDER, INFORMATIONAL),
     FIELDS(CLR, FIELD("AssemblyName", TEXT), FIELD("IsTrackedLoad", BOOL),
     FIELD("RequestingAssemblyPath", TEXT), FIELD("ComputedRequestedAssemblyPath", TEXT)),
     "the handler of Assembly.LoadFrom is asked"},
    {"AssemblyLoader/KnownPathProbed", 296, ON(BINDER, INFORMATIONAL), FIELDS(CLR,
     FIELD("FilePath", TEXT), FIELD("Source", U16), FIELD("Result", I32)), "a file is tried"},
    {"CodeSymbols/Start", 260, ON(SYMBOLS, VERBOSE), FIELDS(HEX("ModuleId", U64),
     FIELD("TotalChunks", U16), FIELD("ChunkNumber", U16), FIELD("ChunkLength", U32)),
     "a piece of a PDB that is in memory, not decoded"},
    {"StrongNameVerification/Start", 181, ON(SECURITY, VERBOSE),
     FIELDS(HEX("VerificationFlags", U32), FIELD("ErrorCode", U32),
     FIELD("FullyQualifiedAssemblyName", TEXT), CLR), "a strong name is being checked",
     .occasion = DOTNET_NO_LONGER},
    {"StrongNameVerification/Stop", 182, ON(SECURITY, INFORMATIONAL),
     FIELDS(HEX("VerificationFlags", U32), FIELD("ErrorCode", U32),
     FIELD("FullyQualifiedAssemblyName", TEXT), CLR), "a strong name has been checked",
     .occasion = DOTNET_NO_LONGER},
    {"AuthenticodeVerification/Start", 183, ON(SECURITY, VERBOSE),
     FIELDS(HEX("VerificationFlags", U32), FIELD("ErrorCode", U32), FIELD("ModulePath", TEXT), CLR),
     "a signature is being checked", .occasion = DOTNET_NO_LONGER},
    {"AuthenticodeVerification/Stop", 184, ON(SECURITY, INFORMATIONAL),
     FIELDS(HEX("VerificationFlags", U32), FIELD("ErrorCode", U32), FIELD("ModulePath", TEXT), CLR),
     "a signature has been checked", .occasion = DOTNET_NO_LONGER},

    {"Runtime/Start", 187, ON(NONE, INFORMATIONAL), FIELDS(CLR, FIELD("Sku", U16),
     FIELD("BclMajorVersion", U16), FIELD("BclMinorVersion", U16), FIELD("BclBuildNumber", U16),
     FIELD("BclQfeNumber", U16), FIELD("VMMajorVersion", U16), FIELD("VMMinorVersion", U16),
     FIELD("VMBuildNumber", U16), FIELD("VMQfeNumber", U16), HEX("StartupFlags", U32),
     FIELD("StartupMode", U8), FIELD("CommandLine", TEXT), FIELD("ComObjectGuid", GUID),
     FIELD("RuntimeDllPath", TEXT)), "the runtime's version and settings",
     .occasion = DOTNET_FROM_THE_START},
    {"ExecutionCheckpoint/ExecutionCheckpoint", 300, ON(CHECKPOINTS, INFORMATIONAL), FIELDS(CLR,
     FIELD("Name", TEXT), FIELD("Timestamp", I64)), "a stage of the runtime's start",
     .occasion = DOTNET_NO_LONGER},
    {"Profiler/ProfilerMessage", 299, ON(PROFILER, INFORMATIONAL), FIELDS(CLR,
     FIELD("Message", TEXT)), "a profiler in the process has a message"},
    {"DebugIPCEvent/Start", 240, ON(DEBUGGER, INFORMATIONAL), {0},
     "an exchange with a debugger begins"},
    {"DebugIPCEvent/Stop", 241, ON(DEBUGGER, INFORMATIONAL), {0},
     "an exchange with a debugger ends"},
    {"DebugExceptionProcessing/Start", 242, ON(DEBUGGER, INFORMATIONAL), {0},
     "a debugger is told of an exception"},
    {"DebugExceptionProcessing/Stop", 243, ON(DEBUGGER, INFORMATIONAL), {0},
     "the debugger has dealt with it"},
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
