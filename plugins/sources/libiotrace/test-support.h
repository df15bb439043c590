/* What the suites that read libiotrace's captures share. */
#pragma once

#include "harness.h"

#define fixture(name) source_path(format("plugins/sources/libiotrace/fixtures/%s", name))

/* The counts of pairs in each category, as "6 69 9 2". */
static inline const char *categories_of(const struct outcome *outcome)
{
    JsonObject *counters =
        json_node_get_object(member_at(outcome->stats, ARGS("detectors", "io-merge", "counters")));
    return format("%d %d %d %d", (int)int_at(counters, "category0"),
                  (int)int_at(counters, "category1"), (int)int_at(counters, "category2"),
                  (int)int_at(counters, "category3"));
}

static inline gint64 source_counter(const struct outcome *outcome, const char *name)
{
    return int_at(outcome->stats, "sources", "libiotrace", "counters", name);
}
