#include "profile-events.h"

#include <glib.h>
#include <pavcore/helpers.h>

#define THREAD_FIELDS                                                                              \
    PAV_FIELD(.name = "pid", .kind = PAV_INT, .role = PAV_ROLE_PID),                               \
        PAV_FIELD(.name = "tid", .kind = PAV_INT, .role = PAV_ROLE_TID),                           \
        PAV_FIELD(.name = "comm", .kind = PAV_TEXT, .role = PAV_ROLE_COMM)
#define DURATION_FIELD(text)                                                                       \
    PAV_FIELD(.name = "duration", .kind = PAV_INT, .unit = "ns", .flags = PAV_FIELD_DEFAULT,       \
              .help = (text))
#define RECORDING_FIELD                                                                            \
    PAV_FIELD(.name = PROFILE_RECORDING_FIELD, .kind = PAV_INT, .flags = PAV_FIELD_PRIVATE,        \
              .help = "Which of the recordings it is from, counting from 1")

static const struct {
    const char *name;
    const char *help;
    struct pav_field fields[PROFILE_MAX_FIELDS + 1];
} descriptions[PROFILE_KINDS] = {
    [PROFILE_ON_CPU] = {PROFILE_ON_CPU_EVENT,
                        "A sample of a running thread",
                        {THREAD_FIELDS, DURATION_FIELD("The CPU time that it stands for"),
                         RECORDING_FIELD}},
    [PROFILE_OFF_CPU] = {PROFILE_OFF_CPU_EVENT,
                         "The end of a wait, with the stack that blocked",
                         {THREAD_FIELDS, DURATION_FIELD("How long the thread was off the CPU"),
                          PAV_FIELD(.name = "preempted", .kind = PAV_BOOL,
                                    .help = "It could have gone on, had there been a CPU"),
                          RECORDING_FIELD}},
    [PROFILE_SAMPLE] = {PROFILE_SAMPLE_EVENT,
                        "A recorded sample of something other than time",
                        {THREAD_FIELDS,
                         PAV_FIELD(.name = "event", .kind = PAV_TEXT, .flags = PAV_FIELD_LABEL),
                         PAV_FIELD(.name = "period", .kind = PAV_UINT, .flags = PAV_FIELD_DEFAULT,
                                   .help = "How many events it stands for")}},
    [PROFILE_THREAD_START] = {PROFILE_THREAD_START_EVENT,
                              "A thread is first seen, with the stack that spawned it",
                              {THREAD_FIELDS,
                               PAV_FIELD(.name = "parent_tid", .kind = PAV_INT,
                                         .help = "The thread that spawned it, if that was seen")}},
    [PROFILE_THREAD_END] = {PROFILE_THREAD_END_EVENT,
                            "A thread exits, or the profile ends",
                            {THREAD_FIELDS,
                             DURATION_FIELD("How long it lived within the profile")}},
    [PROFILE_NOTE] = {PROFILE_NOTE_EVENT,
                      "What the profile lacks, and the remedy",
                      {PAV_FIELD(.name = "message", .kind = PAV_TEXT)}},
};

static int32_t declare_all(struct profile_events *events, struct pav_instance *self)
{
    for (enum profile_kind kind = 0; kind < PROFILE_KINDS; kind++) {
        struct pav_declaration declaration = {.size = sizeof declaration,
                                              .name = descriptions[kind].name,
                                              .help = descriptions[kind].help,
                                              .fields = descriptions[kind].fields};
        if (!events->of_kind[kind])
            events->of_kind[kind] = self->host->declare(self, &declaration);
        if (!events->of_kind[kind])
            return PAV_ERROR;
    }
    return PAV_OK;
}

int32_t profile_events_find(struct profile_events *events, struct pav_instance *self,
                            const char *name)
{
    bool is_ours = g_str_has_prefix(name, PROFILE_PREFIX);
    if (!is_ours && !(self->run->flags & PAV_RUN_LISTING))
        return PAV_NO;
    struct pav_guess guess = {.word = name};
    for (enum profile_kind kind = 0; kind < PROFILE_KINDS; kind++) {
        if (pav_name_matches(name, descriptions[kind].name))
            return declare_all(events, self);
        pav_guess_offer(&guess, descriptions[kind].name);
    }
    return is_ours && guess.best ? pav_decline(self, "did you mean %s?", guess.best) : PAV_NO;
}

bool profile_events_are_wanted(const struct profile_events *events)
{
    for (enum profile_kind kind = 0; kind < PROFILE_KINDS; kind++)
        if (events->of_kind[kind] && events->of_kind[kind]->rows)
            return true;
    return false;
}

bool profile_events_merge_recordings(const struct profile_events *events)
{
    const struct pav_event *event = events->of_kind[PROFILE_ON_CPU];
    for (uint64_t i = 0; event && i < event->n_wanted; i++)
        if (g_str_equal(event->fields[event->wanted[i]]->name, PROFILE_RECORDING_FIELD))
            return false;
    return event && event->rows;
}
