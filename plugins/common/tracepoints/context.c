#include "context.h"

#include <glib.h>

enum cause { WAKER, PREDECESSOR, ACTOR, INTERRUPT, WORKER };

static const char *const causes[] = {
    [WAKER] = "fires in the task that does the waking",
    [PREDECESSOR] = "fires in the task that leaves the CPU, before the next one",
    [ACTOR] = "fires in whichever task acts on the one that it names",
    [INTERRUPT] = "mostly fires in an interrupt, on top of whichever task is running",
    [WORKER] = "often fires in a kernel thread that does the work for another task",
};

static const struct {
    const char *events;
    enum cause cause;
    const char *fields; /* If set, it matters only when one of these is used. */
} strays[] = {
    {"sched:sched_wak*", WAKER},
    {"sched:sched_switch", PREDECESSOR, "next_*"},
    {"sched:sched_stat_*", ACTOR},
    {"sched:sched_migrate_task", ACTOR},
    {"sched:sched_pi_setprio", ACTOR},
    {"sched:sched_*_numa", ACTOR},
    {"sched:sched_process_hang", ACTOR},
    {"signal:signal_generate", ACTOR},
    {"oom:mark_victim", ACTOR},
    {"cgroup:cgroup_*_task*", ACTOR},
    {"sched:sched_process_free", INTERRUPT},
    {"block:*_complete", INTERRUPT},
    {"block:block_rq_error", INTERRUPT},
    {"block:block_io_done", INTERRUPT},
    {"scsi:*_done", INTERRUPT},
    {"nvme:nvme_complete_rq", INTERRUPT},
    {"irq*:*", INTERRUPT},
    {"timer:*_expire*", INTERRUPT},
    {"net:n*_r[xe]*", INTERRUPT},
    {"napi:*", INTERRUPT},
    {"skb:*_skb", INTERRUPT},
    {"tcp:*", INTERRUPT},
    {"sock:inet_sock_set_state", INTERRUPT},
    {"block:block_rq_issue", WORKER},
    {"block:block_rq_requeue", WORKER},
    {"workqueue:workqueue_execute_*", WORKER},
    {"jbd2:jbd2_*commit*", WORKER},
    {"vmscan:*kswapd_*", WORKER},
};

bool context_reaches_subject(const char *name)
{
    return pav_name_matches("sched:sched_wak[ei][un]*", name) ||
           pav_name_matches("sched:sched_stat_*", name);
}

static bool uses_field(const struct pav_event *event, const char *pattern)
{
    for (uint64_t i = 0; i < event->n_wanted; i++)
        if (pav_name_matches(pattern, event->fields[event->wanted[i]]->name))
            return true;
    return false;
}

void context_warn(struct context_warnings *warnings, struct pav_instance *self,
                  const struct pav_event *event)
{
    uint32_t target = self->run->target;
    if (!event || !event->rows || (target != PAV_TARGET_COMMAND && target != PAV_TARGET_PROCESS))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(strays); i++) {
        uint32_t bit = UINT32_C(1) << strays[i].cause;
        if (warnings->given & bit || !pav_name_matches(strays[i].events, event->name) ||
            (strays[i].fields && !uses_field(event, strays[i].fields)))
            continue;
        warnings->given |= bit;
        pav_log(self, PAV_LOG_WARNING,
                "%s %s, so some of the target's are missing, and some that are shown are other "
                "tasks'; %s, and select by the event's own fields",
                event->name, causes[strays[i].cause],
                self->run->flags & PAV_RUN_LIVE ? "watch with -a" : "leave out -p");
    }
}
