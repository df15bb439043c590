#include "gaps.h"

#include "common/threads/threads.h"

void gaps_init(struct gaps *gaps)
{
    *gaps = (struct gaps){.next_report = INT64_MAX};
}

void gaps_clear(struct gaps *gaps)
{
    g_queue_clear_full(&gaps->waiting, g_free);
}

void gaps_add(struct gaps *gaps, struct gap gap)
{
    GList *before = gaps->waiting.tail;
    while (before && ((const struct gap *)before->data)->from > gap.from)
        before = before->prev;
    g_queue_insert_after(&gaps->waiting, before, g_memdup2(&gap, sizeof gap));
    gaps->next_report = MIN(gaps->next_report, gap.from);
}

static void schedule(struct gaps *gaps, int64_t within_gap)
{
    const struct gap *next = g_queue_peek_head(&gaps->waiting);
    gaps->next_report =
        MIN(next ? next->from : INT64_MAX, gaps->is_open ? MIN(within_gap, gaps->end) : INT64_MAX);
}

bool gaps_take_report(struct gaps *gaps, int64_t time, struct gap_report *report)
{
    if (time <= gaps->next_report)
        return false;
    const struct gap *next = g_queue_peek_head(&gaps->waiting);
    if (next && next->from < time && (!gaps->is_open || next->from <= gaps->end)) {
        *report = (struct gap_report){next->from, .opens = !gaps->is_open};
        gaps->is_open = true;
        gaps->end = MAX(gaps->end, next->to);
        g_free(g_queue_pop_head(&gaps->waiting));
        schedule(gaps, report->time);
        return true;
    }
    *report = (struct gap_report){MIN(time, gaps->end)};
    gaps->is_open = time <= gaps->end;
    schedule(gaps, threads_next_void(time));
    return true;
}
