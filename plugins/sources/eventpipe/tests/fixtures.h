/* What the eventpipe suites share. */
#pragma once

#include "common/dotnet/expectations.h"

#define LARGE_ALLOCATIONS "GC/AllocationTick.AllocationAmount > 200000 : Print CallStack"
#define SPIKE_STACK                                                                                \
    "Demo.Program.AllocateLargeSpike < Demo.Program.HandleBigRequest < Demo.Program.Main"

static inline const char *fixture(const char *name)
{
    return source_path(format("plugins/sources/eventpipe/tests/fixtures/%s", name));
}

static inline JsonObject *expected_of(const char *name)
{
    return object_at(load_expectations(fixture("expected.json")), name);
}

/* Lives until the test ends. */
static inline GByteArray *fixture_bytes(const char *name)
{
    char *data = NULL;
    size_t size = 0;
    g_assert_true(g_file_get_contents(fixture(name), &data, &size, NULL));
    GByteArray *bytes = g_byte_array_new_take((guint8 *)data, size);
    g_test_queue_destroy((GDestroyNotify)g_byte_array_unref, bytes);
    return bytes;
}

/* That LARGE_ALLOCATIONS has found this many of the workload's spikes, each with its stack. */
static inline void check_large_allocations(const struct outcome *outcome, guint count)
{
    GPtrArray *ticks = findings_of(outcome, "GC/AllocationTick");
    guint spikes = 0;
    for (guint i = 0; i < ticks->len; i++)
        spikes += g_str_equal(stack_of(ticks->pdata[i]), SPIKE_STACK);
    g_assert_cmpuint(spikes, ==, count);
}
