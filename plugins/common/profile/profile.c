#include "profile.h"

#include <glib.h>
#include <pavcore/helpers.h>

static enum profile_kind kind_of(const struct pav_event *event)
{
    static const char *const names[PROFILE_KINDS] = {
        [PROFILE_ON_CPU] = PROFILE_ON_CPU_EVENT,
        [PROFILE_OFF_CPU] = PROFILE_OFF_CPU_EVENT,
        [PROFILE_SAMPLE] = PROFILE_SAMPLE_EVENT,
        [PROFILE_THREAD_START] = PROFILE_THREAD_START_EVENT,
        [PROFILE_THREAD_END] = PROFILE_THREAD_END_EVENT,
        [PROFILE_NOTE] = PROFILE_NOTE_EVENT,
    };
    for (enum profile_kind kind = 0; kind < PROFILE_KINDS; kind++)
        if (strcmp(event->name, names[kind]) == 0)
            return kind;
    return PROFILE_SAMPLE;
}

static int64_t integer_or(const struct pav_value *value, int64_t fallback)
{
    return pav_is_number(value) && value->kind != PAV_FLOAT ? value->as.i : fallback;
}

static const char *text_or(const struct pav_value *value, const char *fallback)
{
    return value->kind == PAV_TEXT && value->length > 0 ? value->as.text : fallback;
}

struct profile_entry profile_entry_read(struct pav_instance *self, const struct pav_row *row)
{
    /* Far beyond any run, and small enough that a damaged recording cannot overflow a sum. */
    const int64_t longest = INT64_MAX / 16;
    static const struct pav_frames no_frames = {.size = sizeof no_frames};
    const struct pav_frames *frames = self->host->row_frames(row);
    struct profile_entry entry = {
        .kind = kind_of(row->event),
        .end = CLAMP((int64_t)((uint64_t)row->time - (uint64_t)self->run->origin), 0, longest),
        .pid = (int32_t)integer_or(pav_row_role(row, PAV_ROLE_PID), 0),
        .tid = (int32_t)integer_or(pav_row_role(row, PAV_ROLE_TID), 0),
        .comm = text_or(pav_row_role(row, PAV_ROLE_COMM), "[unnamed]"),
        .frames = frames ? frames : &no_frames,
    };
    entry.start = entry.end;

    if (profile_entry_is_time(&entry)) {
        int64_t duration = integer_or(pav_row_field(row, "duration"), 0);
        entry.start -= CLAMP(duration, 0, entry.end);
    }
    if (entry.kind == PROFILE_OFF_CPU)
        entry.preempted = integer_or(pav_row_field(row, "preempted"), false);
    if (entry.kind == PROFILE_SAMPLE) {
        entry.count = (uint64_t)integer_or(pav_row_field(row, "period"), 1);
        entry.event = row->event->name;
        if (strcmp(entry.event, PROFILE_SAMPLE_EVENT) == 0)
            entry.event = text_or(pav_row_field(row, "event"), entry.event);
    }
    return entry;
}
