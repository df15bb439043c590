/* Whether two calls can be merged, given what other accesses did to the file between them. */
#pragma once

#include "common/io/call.h"

enum category { CANNOT_MERGE, CAN_MERGE, CAN_MERGE_DESPITE, CANNOT_TELL, N_CATEGORIES };

/* In rising order of weight: the weightiest one that applies decides. */
enum reason {
    UNDISTURBED,
    OTHER_LOOKED,
    OTHER_READ,
    OTHER_ELSEWHERE,
    OTHER_SAW_SIZE,
    OTHER_FLUSHED,
    OTHER_MAPPED,
    RANGE_UNKNOWN,
    ORDER_UNKNOWN,
    OTHER_HOST,
    TOO_CROWDED,
    OTHER_SYNCED,
    OTHER_APPENDED,
    OTHER_OVERLAPPED,
    OTHER_TRUNCATED,
};

/* What matters here of a call. Times are on the clock of the trace. */
struct touch {
    int64_t start;
    int64_t end;
    int64_t offset;
    int64_t bytes;
    uint32_t effects;
};

/* Sums up, in constant space, the calls since a transfer that may become the first of a pair. */
struct verdict {
    struct touch first;
    enum reason reason;   /* The weightiest so far, conflicts aside. */
    enum reason conflict; /* The conflict that was over soonest, or UNDISTURBED; */
    int64_t conflict_end; /* and when that was. */
    bool any_range;       /* There was a transfer whose range matters. */
    struct touch nearest; /* Of those beyond the first call's bytes, the lowest; or no effects. */
};

enum category reason_category(enum reason reason);
const char *reason_text(enum reason reason);

/* Whether verdict_observe() would take any notice of such a call. */
bool verdict_heeds(uint32_t effects);
void verdict_begin(struct verdict *verdict, const struct touch *first);
/* Takes a call by another access to the same file. */
void verdict_observe(struct verdict *verdict, const struct touch *other);
enum reason verdict_reach(const struct verdict *verdict, const struct touch *second);
