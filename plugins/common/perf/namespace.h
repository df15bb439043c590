/* Samples have the pids of the pid namespace that opened them, and tracepoint fields those of the
 * host. Where the two differ, this translates the fields.
 *
 * Every tracepoint sample has both ids of the thread that it fired in, and a new thread's are in
 * the FORK record and in the tracepoint that follows it. A task that is unknown, as those outside
 * of the namespace are, gets the host's pid negated: it is mistaken for no other, and still pairs.
 */
#pragma once

#include "channel.h"
#include "common/threads/threads.h"

enum namespace_kind { NAMESPACE_UNKNOWN, NAMESPACE_HOST, NAMESPACE_NESTED };

struct pid_namespace {
    enum namespace_kind kind;
    struct threads *threads;
    bool saw_stranger; /* Some pid could not be translated. */
};

/* A thread's two ids. */
struct tid_pair {
    int32_t local, host;
};

/* What a sample tells that is new: up to two pairs, whose number is returned. Sets `kind`. */
unsigned namespace_study(struct pid_namespace *pids, const struct channel *channel,
                         const uint8_t *record, struct tid_pair news[2]);
/* For the value of a field that holds a pid. */
struct pav_value namespace_translate(struct pid_namespace *pids, struct pav_value host_pid);
/* For a sample whose own tid is 0: that is the idle task, or one outside of the namespace. */
struct pav_value namespace_outsider(struct pid_namespace *pids, const struct channel *channel,
                                    const uint8_t *record);
/* Warns if any pid could not be translated. */
void namespace_report(const struct pid_namespace *pids, struct pav_instance *self);
