#include "calendar.h"

#include <glib.h>
#include <math.h>
#include <pavcore/helpers.h>

#define SLOT_LENGTH (24 * 3600 * PAV_SECOND / SLOTS_PER_DAY)

static const struct range EMPTY = {INFINITY, -INFINITY};

static const struct {
    int64_t slots;
    int64_t repeats;
} cycles[N_CYCLES] = {
    [CYCLE_DAY] = {SLOTS_PER_DAY, 7},
    [CYCLE_WEEK] = {(int64_t)7 * SLOTS_PER_DAY, WEEKS_KEPT},
};

static struct range *slot_at(struct calendar *calendar, int64_t slot)
{
    return &calendar->slots[(slot - calendar->first) % CALENDAR_SLOTS];
}

static void widen(struct range *range, struct range other)
{
    range->low = MIN(range->low, other.low);
    range->high = MAX(range->high, other.high);
}

static void move_to(struct calendar *calendar, int64_t slot)
{
    for (int64_t next = MAX(calendar->current + 1, slot - CALENDAR_SLOTS); next <= slot; next++)
        *slot_at(calendar, next) = EMPTY;
    calendar->current = slot;
    for (int cycle = 0; cycle < N_CYCLES; cycle++) {
        calendar->usual[cycle] = EMPTY;
        int64_t earlier = slot - cycles[cycle].slots;
        for (int i = 0; i < cycles[cycle].repeats && earlier >= calendar->first; i++) {
            widen(&calendar->usual[cycle], *slot_at(calendar, earlier));
            earlier -= cycles[cycle].slots;
        }
    }
}

void calendar_add(struct calendar *calendar, int64_t time, float value)
{
    int64_t slot = time / SLOT_LENGTH;
    if (!calendar->has_begun) {
        calendar->has_begun = true;
        calendar->first = slot;
        calendar->current = slot - 1;
    }
    if (slot > calendar->current)
        move_to(calendar, slot);
    widen(slot_at(calendar, calendar->current), (struct range){value, value});
}
