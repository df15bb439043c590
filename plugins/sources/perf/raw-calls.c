/* `syscalls:*` is 700 tracepoints, and each takes a descriptor for every thread and CPU. So the
 * events of a wide glob are taken from raw_syscalls instead, whose records are laid out alike. */
#include "plan.h"

#include "attr.h"
#include "needs.h"

/* Below this, it costs the target less to leave all other calls untraced. */
enum { MIN_EVENTS = 100 };

/* It needs no kernel filter, no text that the kernel copies, and no stacks but rationed ones. */
static bool can_share(const struct plan *plan, const struct event *event)
{
    const struct pav_event *declared = event->declared;
    const struct tracepoint *tracepoint = event->tracepoint;
    if (!declared->rows || needs_stacks(needs_of(plan->needs, declared), declared))
        return false;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++)
        if (tracepoint->fields[i].shape != TRACEPOINT_NUMBER && !tracepoint->fields[i].calls)
            return false;
    g_autofree char *why = NULL;
    g_autofree char *filter = tracepoint_filter(tracepoint, declared, declared->rows, &why);
    return !filter;
}

/* Fills in `shared` by number, and returns how many there are. */
static unsigned choose(const struct plan *plan, const struct events *events, const char *prefix,
                       const struct event **shared)
{
    const struct syscall_table *table = syscall_table(platform_native());
    unsigned count = 0;
    for (int number = 0; number < SYSCALL_NUMBERS; number++) {
        const struct syscall_signature *call = table->by_number[number];
        g_autofree char *name = call ? g_strconcat(prefix, call->name, NULL) : NULL;
        const struct event *event = name ? events_get(events, name) : NULL;
        shared[number] = event && can_share(plan, event) ? event : NULL;
        count += shared[number] != NULL;
    }
    return count;
}

static void add_call(struct plan *plan, struct channel *raw, int number, const struct event *event)
{
    if (event->declared->stacks && !raw->partner) {
        raw->opens_call = true;
        plan_add_twin(plan, raw, RING_CALL_STACKS, NULL);
    }
    struct channel *call = channel_add_call(raw, number, event->declared, event->tracepoint);
    call->partner = event->declared->stacks ? raw->partner : NULL;
    plan_mark_call(plan, call);
    pav_log(plan->self, PAV_LOG_PLAN, "%s: no kernel filter: it comes through %s%s",
            event->declared->name, raw->tracepoint->name,
            call->partner ? "; " PLAN_RATIONED_STACKS : "");
}

static void add_side(struct plan *plan, const struct events *events, const char *name,
                     GHashTable *taken)
{
    const struct event *shared[SYSCALL_NUMBERS];
    g_autofree char *prefix = g_strconcat(name + strlen("raw_"), "_", NULL);
    if (choose(plan, events, prefix, shared) < MIN_EVENTS)
        return;
    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, 0);
    /* Any register will do: with it comes whether the program is a 32-bit one. */
    attr.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = 1;
    for (int number = 0; number < SYSCALL_NUMBERS; number++)
        if (shared[number])
            plan_add_cgroup(plan, &attr, shared[number]->declared,
                            shared[number]->tracepoint->n_fields);
    struct channel *raw = plan_add_tracepoint(plan, name, &attr, RING_ROWS);
    if (!raw || !(raw->raw_calls = raw_calls_new(raw->tracepoint)))
        return;
    for (int number = 0; number < SYSCALL_NUMBERS; number++) {
        if (shared[number]) {
            add_call(plan, raw, number, shared[number]);
            g_hash_table_add(taken, (void *)shared[number]);
        }
    }
}

GHashTable *plan_add_raw_calls(struct plan *plan, const struct events *events)
{
    GHashTable *taken = g_hash_table_new(NULL, NULL);
    if (!plan->uses_bpf && G_BYTE_ORDER == G_LITTLE_ENDIAN && sizeof(long) == sizeof(uint64_t)) {
        add_side(plan, events, "raw_syscalls:sys_enter", taken);
        add_side(plan, events, "raw_syscalls:sys_exit", taken);
    }
    return taken;
}
