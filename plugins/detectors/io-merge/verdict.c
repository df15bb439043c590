#include "verdict.h"

#include <glib.h>

enum {
    HEEDED = IO_EFFECT_TRANSFERS | IO_EFFECT_TRUNCATES | IO_EFFECT_SYNCS | IO_EFFECT_SEES_SIZE |
             IO_EFFECT_SEEKS | IO_EFFECT_FLUSHES | IO_EFFECT_MAPS,
};

static const struct {
    enum category category;
    const char *text;
} reasons[] = {
    [UNDISTURBED] = {CAN_MERGE, "no other access came between"},
    [OTHER_LOOKED] = {CAN_MERGE_DESPITE, "another access touched no data"},
    [OTHER_READ] = {CAN_MERGE_DESPITE, "another access only read"},
    [OTHER_ELSEWHERE] = {CAN_MERGE_DESPITE, "another access touched other bytes"},
    [OTHER_SAW_SIZE] = {CANNOT_TELL, "another access saw the file's size"},
    [OTHER_FLUSHED] = {CANNOT_TELL, "another stream flushed its buffer"},
    [OTHER_MAPPED] = {CANNOT_TELL, "another access mapped the file"},
    [RANGE_UNKNOWN] = {CANNOT_TELL, "another access transferred data, and an offset is unknown"},
    [ORDER_UNKNOWN] = {CANNOT_TELL, "a conflicting call ran at the same time"},
    [OTHER_HOST] = {CANNOT_TELL, "another host uses a file of this name"},
    [TOO_CROWDED] = {CANNOT_TELL, "too many accesses use the file at once"},
    [OTHER_SYNCED] = {CANNOT_MERGE, "another access synced the file"},
    [OTHER_APPENDED] = {CANNOT_MERGE, "another access appended too"},
    [OTHER_OVERLAPPED] = {CANNOT_MERGE, "another access touched the same bytes"},
    [OTHER_TRUNCATED] = {CANNOT_MERGE, "another access truncated the file"},
};

enum category reason_category(enum reason reason)
{
    return reasons[reason].category;
}

const char *reason_text(enum reason reason)
{
    return reasons[reason].text;
}

bool verdict_heeds(uint32_t effects)
{
    return effects & HEEDED;
}

void verdict_begin(struct verdict *verdict, const struct touch *first)
{
    *verdict = (struct verdict){.first = *first};
}

static enum reason weigh_transfer(struct verdict *verdict, const struct touch *other)
{
    const struct touch *first = &verdict->first;
    if (other->bytes == 0)
        return OTHER_LOOKED;
    if (first->effects & other->effects & IO_EFFECT_READS)
        return OTHER_READ;
    if (first->effects & other->effects & IO_EFFECT_APPENDS)
        return OTHER_APPENDED;
    if (first->offset == IO_UNKNOWN || other->offset == IO_UNKNOWN || other->bytes == IO_UNKNOWN)
        return RANGE_UNKNOWN;

    verdict->any_range = true;
    if (other->offset - first->offset < first->bytes)
        return first->offset - other->offset < other->bytes ? OTHER_OVERLAPPED : OTHER_ELSEWHERE;
    /* Whether the second call reaches this far is not known yet. */
    if (!verdict->nearest.effects || other->offset < verdict->nearest.offset)
        verdict->nearest = *other;
    return OTHER_ELSEWHERE;
}

static enum reason weigh(struct verdict *verdict, const struct touch *other)
{
    bool writing = verdict->first.effects & IO_EFFECT_WRITES;
    if (other->effects & IO_EFFECT_TRANSFERS)
        return weigh_transfer(verdict, other);
    if (other->effects & IO_EFFECT_TRUNCATES)
        return OTHER_TRUNCATED;
    if (other->effects & IO_EFFECT_FLUSHES)
        return OTHER_FLUSHED;
    if (other->effects & IO_EFFECT_MAPS)
        return OTHER_MAPPED;
    if (writing && other->effects & IO_EFFECT_SYNCS)
        return OTHER_SYNCED;
    return writing && other->effects & IO_EFFECT_SEES_SIZE ? OTHER_SAW_SIZE : OTHER_LOOKED;
}

void verdict_observe(struct verdict *verdict, const struct touch *other)
{
    enum reason reason = weigh(verdict, other);
    if (reason_category(reason) != CANNOT_MERGE) {
        verdict->reason = MAX(verdict->reason, reason);
    } else if (other->start < verdict->first.end) {
        verdict->reason = MAX(verdict->reason, ORDER_UNKNOWN);
    } else if (!verdict->conflict || other->end < verdict->conflict_end) {
        verdict->conflict = reason;
        verdict->conflict_end = other->end;
    }
}

enum reason verdict_reach(const struct verdict *verdict, const struct touch *second)
{
    const struct touch *nearest = &verdict->nearest;
    enum reason reason = verdict->reason;
    if (verdict->conflict)
        reason =
            MAX(reason, verdict->conflict_end > second->start ? ORDER_UNKNOWN : verdict->conflict);
    if (second->offset == IO_UNKNOWN)
        return verdict->any_range ? MAX(reason, RANGE_UNKNOWN) : reason;
    if (nearest->effects && nearest->offset - second->offset < second->bytes) {
        bool between = nearest->start >= verdict->first.end && nearest->end <= second->start;
        reason = MAX(reason, between ? OTHER_OVERLAPPED : ORDER_UNKNOWN);
    }
    return reason;
}
