#include "events.h"

#include <glib.h>
#include <pavcore/helpers.h>

#define THREAD_FIELDS                                                                              \
    PAV_FIELD(.name = "pid", .kind = PAV_INT, .role = PAV_ROLE_PID),                               \
        PAV_FIELD(.name = "tid", .kind = PAV_INT, .role = PAV_ROLE_TID),                           \
        PAV_FIELD(.name = "comm", .kind = PAV_TEXT, .role = PAV_ROLE_COMM)
#define TIME_FIELD(...) PAV_FIELD(.kind = PAV_INT, .unit = "ns", __VA_ARGS__)

static const struct pav_constant wait_flags[] = {{"OPEN", WAIT_OPEN},
                                                 {"DISK", WAIT_FOR_DISK},
                                                 {"THROTTLED", WAIT_THROTTLED},
                                                 {"PREEMPTED", WAIT_PREEMPTED},
                                                 {0}};
static const struct pav_notation wait_notation = {sizeof wait_notation, PAV_NOTATION_FLAGS,
                                                  wait_flags};

const struct timeline_description timeline_descriptions[TIMELINE_KINDS] = {
    [TIMELINE_SAMPLE] = {TIMELINE_PREFIX "sample",
                         "A sample of a running thread",
                         {THREAD_FIELDS, TIME_FIELD(.name = "duration", .flags = PAV_FIELD_DEFAULT,
                                                    .help = "The CPU time that it stands for")}},
    [TIMELINE_WAIT] =
        {TIMELINE_PREFIX "wait",
         "The end of a wait, or of one that stands for several short ones",
         {THREAD_FIELDS,
          TIME_FIELD(.name = "duration", .flags = PAV_FIELD_DEFAULT,
                     .help = "How long the thread was off the CPU"),
          TIME_FIELD(.name = "runnable", .help = "The last part, in which it only lacked a CPU"),
          TIME_FIELD(.name = "weight", .help = "The time that it stands for"),
          PAV_FIELD(.name = "flags", .kind = PAV_INT, .notation = &wait_notation),
          PAV_FIELD(.name = "behind_tid", .kind = PAV_INT,
                    .help =
                        "Who had the CPU for most of that part; 0 if it was idle, -1 if unknown"),
          PAV_FIELD(.name = "behind_comm", .kind = PAV_TEXT)}},
    [TIMELINE_WAKEUP] = {TIMELINE_PREFIX "wakeup",
                         "A thread wakes another, whose wait will be reported",
                         {THREAD_FIELDS, PAV_FIELD(.name = "woken_tid", .kind = PAV_INT),
                          PAV_FIELD(.name = "interrupt", .kind = PAV_INT,
                                    .help = "1 if it is known to have come from an interrupt")}},
    [TIMELINE_MARK] = {TIMELINE_PREFIX "mark",
                       "How far the timeline is complete",
                       {TIME_FIELD(.name = "lag",
                                   .help = "Every wait that began this long ago has been reported"),
                        PAV_FIELD(.name = "lost", .kind = PAV_INT,
                                  .help = "Records that were lost since the last mark"),
                        PAV_FIELD(.name = "has_waits", .kind = PAV_INT,
                                  .help = "0 if the recording does not say when threads waited")}},
};

enum timeline_kind timeline_kind_of(const struct pav_event *event)
{
    enum timeline_kind kind = 0;
    while (kind < TIMELINE_KINDS && strcmp(event->name, timeline_descriptions[kind].name) != 0)
        kind++;
    return kind;
}

static int32_t declare_all(struct timeline_events *events, struct pav_instance *self)
{
    for (enum timeline_kind kind = 0; kind < TIMELINE_KINDS; kind++) {
        const struct timeline_description *description = &timeline_descriptions[kind];
        struct pav_declaration declaration = {.size = sizeof declaration,
                                              .flags = PAV_EVENT_ON_REQUEST,
                                              .name = description->name,
                                              .help = description->help,
                                              .fields = description->fields};
        if (!events->of_kind[kind])
            events->of_kind[kind] = self->host->declare(self, &declaration);
        if (!events->of_kind[kind])
            return PAV_ERROR;
    }
    return PAV_OK;
}

int32_t timeline_events_find(struct timeline_events *events, struct pav_instance *self,
                             const char *name)
{
    for (enum timeline_kind kind = 0; kind < TIMELINE_KINDS; kind++)
        if (g_str_has_prefix(name, TIMELINE_PREFIX) &&
            pav_name_matches(name, timeline_descriptions[kind].name))
            return declare_all(events, self);
    return PAV_NO;
}

bool timeline_events_are_wanted(const struct timeline_events *events)
{
    for (enum timeline_kind kind = 0; kind < TIMELINE_KINDS; kind++)
        if (events->of_kind[kind] && events->of_kind[kind]->rows)
            return true;
    return false;
}
