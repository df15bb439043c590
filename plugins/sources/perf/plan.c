/* A stack copy is a hundred times the size of a row. So a tracepoint's rows never carry one: it is
 * opened a second time, as a twin with its own filter and ring, for the rows whose stacks count. */
#include "plan.h"

#include <errno.h>
#include <sys/sysinfo.h>

#include "attr.h"
#include "common/perf/counters.h"
#include "common/tracepoints/context.h"
#include "common/tracepoints/tracefs.h"
#include "needs.h"
#include "offload/offload.h"
#include "walking.h"

#define MEBIBYTE ((size_t)1 << 20)
/* A system call that computes for twice this long is sure of a stack. */
#define RESCUE_TICK (500 * PAV_MICROSECOND)

struct channel *plan_add(struct plan *plan, const char *name, const struct perf_event_attr *attr,
                         enum ring_kind ring, char *filter)
{
    struct opening opening = {name, channels_add(&plan->stream->channels, attr), ring, filter};
    opening.channel->is_auxiliary = !ring_holds_rows(ring);
    g_array_append_val(plan->openings, opening);
    return opening.channel;
}

struct opening *plan_last(const struct plan *plan)
{
    return &g_array_index(plan->openings, struct opening, plan->openings->len - 1);
}

void plan_add_user_stack(struct plan *plan, struct perf_event_attr *attr)
{
    attr_add_user_stack(attr, walking_stack_size(plan));
    plan->needs_mappings = true;
}

struct blocked *plan_add_blocked(struct plan *plan, bool with_stacks)
{
    if (!plan->blocked)
        plan->blocked = blocked_new(plan->stream, plan->walkers);
    if (with_stacks)
        plan->blocked->stack_size = walking_stack_size(plan);
    plan->needs_mappings |= with_stacks;
    return plan->blocked;
}

void plan_add_cgroup(struct plan *plan, struct perf_event_attr *attr, const struct pav_event *event,
                     uint32_t n_own_fields)
{
    if (!task_cgroup_is_wanted(event, n_own_fields))
        return;
    if (!plan->wants_cgroups) {
        struct perf_event_attr trial = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
        attr_exclude_kernel(&trial);
        trial.sample_type |= PERF_SAMPLE_CGROUP;
        plan->wants_cgroups = true;
        plan->has_cgroups = attr_try(&trial) != EINVAL;
        if (!plan->has_cgroups)
            pav_log(
                plan->self, PAV_LOG_WARNING,
                "`cgroup` is absent from all events: it takes Linux 5.7 with CONFIG_CGROUP_PERF");
    }
    attr->sample_type |= plan->has_cgroups ? PERF_SAMPLE_CGROUP : 0;
}

static void add_counter(struct plan *plan, const struct event *event)
{
    const struct pav_event *declared = event->declared;
    struct perf_event_attr attr = event->attr;
    plan_add_cgroup(plan, &attr, declared, N_COUNTER_FIELDS);
    if (declared->stacks) {
        plan_add_user_stack(plan, &attr);
        attr_add_kernel_stack(&attr);
    }
    plan_add(plan, declared->name, &attr, declared->stacks ? RING_SAMPLES : RING_ROWS, NULL)
        ->event = declared;
    pav_log(plan->self, PAV_LOG_PLAN,
            "%s: %s %" G_GUINT64_FORMAT "%s%s; no kernel filter: only tracepoints take one",
            declared->name, attr.freq ? "frequency" : "period", (guint64)attr.sample_period,
            attr.exclude_kernel ? ", user space only" : "", declared->stacks ? ", stacks" : "");
}

struct channel *plan_add_twin(struct plan *plan, struct channel *rows, enum ring_kind ring,
                              char *filter)
{
    struct perf_event_attr attr = rows->attr;
    plan_add_user_stack(plan, &attr);
    if (!rows->opens_call)
        attr_add_kernel_stack(&attr);
    struct channel *twin = plan_add(plan, rows->event ? rows->event->name : rows->tracepoint->name,
                                    &attr, ring, filter);
    twin->use = CHANNEL_TWIN;
    twin->tracepoint = rows->tracepoint;
    twin->partner = rows;
    *(rows->partner ? &rows->second_twin : &rows->partner) = twin;
    return twin;
}

void plan_mark_call(struct plan *plan, struct channel *rows)
{
    const struct needs *needs = needs_of(plan->needs, rows->event);
    rows->opens_call = needs->call_exit != NULL;
    rows->closes_call = needs->closes_call;
    plan->needs_rescues |= rows->opens_call;
    if (needs->already_open && plan->self->run->target != PAV_TARGET_COMMAND &&
        blocked_can_stand_for(rows->tracepoint))
        blocked_add_entry(plan_add_blocked(plan, rows->event->stacks != NULL), rows);
}

/* Nobody can tell on entry which system calls will be slow, and stacks of them all would cost more
 * than the calls. But a slow one blocks or computes, and its user stack is then still the entry's.
 * So those get a rationed twin, and rescues. */
static void add_stacks(struct plan *plan, const struct event *event, struct channel *rows,
                       const char *rows_filter)
{
    const struct pav_event *declared = event->declared;
    const struct pav_filter *stacks = needs_stacks(needs_of(plan->needs, declared), declared);
    if (stacks) {
        g_autofree char *why = NULL;
        char *filter = tracepoint_filter(event->tracepoint, declared, stacks, &why);
        bool takes_all = !filter;
        filter = filter ? filter : g_strdup(rows_filter);
        pav_log(plan->self, PAV_LOG_PLAN, "%s: stacks %s%s", declared->name,
                filter ? "where " : "of every event", filter ? filter : "");
        plan_add_twin(plan, rows, RING_STACKS, filter)->at_entry =
            event->probe && event->probe->at_entry;
        if (takes_all || !rows->opens_call)
            return;
    }
    pav_log(plan->self, PAV_LOG_PLAN, "%s: " PLAN_RATIONED_STACKS, declared->name);
    plan_add_twin(plan, rows, RING_CALL_STACKS, g_strdup(rows_filter));
}

static void add_tracepoint(struct plan *plan, const struct event *event)
{
    const struct pav_event *declared = event->declared;
    g_autofree char *why = NULL;
    char *filter = tracepoint_filter(event->tracepoint, declared, declared->rows, &why);
    pav_log(plan->self, PAV_LOG_PLAN, "%s: %s: %s", declared->name,
            filter ? "kernel filter" : "no kernel filter", filter ? filter : why);

    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, 0);
    /* A tracepoint may pass a count, as sched_stat_runtime does its nanoseconds. Unless the sample
     * takes that as its period, the kernel repeats it that many times. */
    attr.sample_type |= PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD;
    if (context_reaches_subject(declared->name) && plan->self->run->target != PAV_TARGET_MACHINE)
        attr.sample_type |= PERF_SAMPLE_STREAM_ID;
    plan_add_cgroup(plan, &attr, declared, event->tracepoint->n_fields);
    struct channel *rows = plan_add(plan, declared->name, &attr, RING_ROWS, filter);
    rows->event = declared;
    rows->tracepoint = event->tracepoint;
    if (event->probe && event->probe->is_sifted) {
        rows->admits = probe_admits;
        rows->admits_context = event->probe;
    }
    plan_mark_call(plan, rows);
    if (declared->stacks)
        add_stacks(plan, event, rows, filter);
}

struct channel *plan_add_tracepoint(struct plan *plan, const char *name,
                                    const struct perf_event_attr *attr, enum ring_kind ring)
{
    const char *root = tracefs_root(NULL);
    struct tracepoint *tracepoint = root ? tracefs_load(root, name) : NULL;
    if (!tracepoint)
        return NULL;
    g_ptr_array_add(plan->tracepoints, tracepoint);
    struct channel *channel = plan_add(plan, name, attr, ring, NULL);
    channel->tracepoint = tracepoint;
    return channel;
}

/* Not context-switches, which some kernels garble if a rule or a profile has it open as well. */
static void add_rescues(struct plan *plan)
{
    struct perf_event_attr blocked = attr_new(PERF_TYPE_TRACEPOINT, 0);
    plan_add_user_stack(plan, &blocked);
    struct channel *switches =
        plan_add_tracepoint(plan, "sched:sched_switch", &blocked, RING_RESCUES);
    if (switches)
        switches->use = CHANNEL_RESCUE;

    struct perf_event_attr busy = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    busy.sample_period = RESCUE_TICK;
    busy.exclude_user = true;
    busy.exclude_idle = true;
    plan_add_user_stack(plan, &busy);
    plan_add(plan, "cpu-clock", &busy, RING_RESCUES, NULL)->use = CHANNEL_RESCUE;
}

static struct channel *add_tasks(struct plan *plan)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
    attr_exclude_kernel(&attr);
    attr.task = true;
    attr.comm = true;
    attr.comm_exec = true;
    return plan_add(plan, "threads and mappings", &attr, RING_TASKS, NULL);
}

static bool names_tasks(const struct plan *plan)
{
    for (guint i = 0; i < plan->openings->len; i++) {
        const struct tracepoint *tracepoint =
            g_array_index(plan->openings, struct opening, i).channel->tracepoint;
        for (uint32_t field = 0; tracepoint && field < tracepoint->n_fields; field++)
            if (tracepoint->fields[field].pid_use)
                return true;
    }
    return plan->names_tasks;
}

/* In a pid namespace, these give the host's id of each thread before any other event names it. */
static void add_births(struct plan *plan)
{
    static const char *const names[] = {"task:task_newtask", "sched:sched_process_exec"};
    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, 0);
    attr.sample_type |= PERF_SAMPLE_RAW;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        plan_add_tracepoint(plan, names[i], &attr, RING_TASKS);
}

static size_t ring_size(const struct plan *plan, const struct opening *opening)
{
    /* All of one kind's rings together, unless the user says otherwise. */
    size_t fair_share = MAX(128 * MEBIBYTE / get_nprocs(), MEBIBYTE);
    if (opening->ring == RING_TASKS)
        return MIN(2 * MEBIBYTE, fair_share / 4);
    size_t chosen = pav_option_int(plan->self, opening->ring == RING_ROWS ? "buffer-size"
                                                                          : "stack-buffer-size");
    if (chosen)
        return chosen;
    bool is_sparse = opening->ring == RING_ROWS &&
                     (opening->filter || opening->is_sparse || opening->channel->attr.freq);
    return MIN((is_sparse ? 4 : 16) * MEBIBYTE, fair_share);
}

static void clear_opening(void *data)
{
    g_free(((struct opening *)data)->filter);
}

static void size_rings(struct plan *plan)
{
    for (guint i = 0; i < plan->openings->len; i++) {
        const struct opening *opening = &g_array_index(plan->openings, struct opening, i);
        size_t *size = &plan->ring_sizes[opening->ring];
        *size = MAX(*size, ring_size(plan, opening));
    }
}

/* Its program makes the rows. */
static void add_breakpoints(struct plan *plan, const struct probe *probe)
{
    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, 0);
    plan_add(plan, probe->event->name, &attr, RING_ROWS, NULL);
    plan_last(plan)->holds_breakpoints = plan_last(plan)->is_sparse = true;
}

void plan_add_probe(struct plan *plan, struct probe *probe)
{
    guint first = plan->openings->len;
    for (guint i = 0; i < first; i++)
        if (g_array_index(plan->openings, struct opening, i).probe == probe)
            return;
    if (offload_add_probe(plan->offload, probe))
        add_breakpoints(plan, probe);
    else
        add_tracepoint(plan, &(struct event){probe->event, probe->tracepoint, .probe = probe});
    for (guint i = first; i < plan->openings->len; i++) {
        struct opening *opening = &g_array_index(plan->openings, struct opening, i);
        opening->probe = probe;
        opening->channel->is_probe = true;
    }
    size_rings(plan);
}

void plan_make(struct plan *plan, const struct events *events, GPtrArray *queries,
               struct stream *stream)
{
    *plan = (struct plan){events->self, stream, g_array_new(FALSE, FALSE, sizeof(struct opening))};
    g_array_set_clear_func(plan->openings, clear_opening);
    plan->tracepoints = g_ptr_array_new_with_free_func((GDestroyNotify)tracepoint_free);
    plan->uses_bpf = events->has_bpf;
    plan->offload = plan->uses_bpf ? offload_new(plan, events, queries) : NULL;
    plan->needs = needs_collect(queries);
    walking_plan(plan);
    struct channel *tasks = add_tasks(plan);
    struct context_warnings warnings = {0};

    offload_plan(plan->offload);
    g_autoptr(GHashTable) taken = plan_add_raw_calls(plan, events);
    for (guint i = 0; i < events->all->len; i++) {
        const struct event *event = events->all->pdata[i];
        context_warn(&warnings, plan->self, event->declared);
        if (!event->declared->rows || g_hash_table_contains(taken, event) ||
            offload_has_event(plan->offload, event->declared))
            continue;
        if (event->tracepoint)
            add_tracepoint(plan, event);
        else
            add_counter(plan, event);
    }
    g_autoptr(GPtrArray) probes = probes_wanted(events->probes);
    for (guint i = 0; i < probes->len; i++)
        plan_add_probe(plan, probes->pdata[i]);
    /* Whether its rule wants stacks is not known until the event is declared. */
    plan->needs_mappings |= probes_await_target(events->probes);
    if (plan->needs_rescues)
        add_rescues(plan);
    plan_add_timeline(plan, events);
    if (stream->pids.kind == NAMESPACE_NESTED && names_tasks(plan))
        add_births(plan);
    plan_add_profile(plan, events);
    /* Only the lack of mappings after an exec shows that the kernel has hidden a program. */
    tasks->attr.mmap = tasks->attr.mmap2 =
        plan->needs_mappings || plan->self->run->target != PAV_TARGET_MACHINE;
    tasks->attr.cgroup = plan->has_cgroups;
    if (!plan->needs_mappings)
        pav_symbolizer_add_flags(stream->symbols, PAV_SYMBOLIZER_NO_STACKS);
    size_rings(plan);
}

void plan_clear(struct plan *plan)
{
    offload_free(g_steal_pointer(&plan->offload));
    g_clear_pointer(&plan->openings, g_array_unref);
    g_clear_pointer(&plan->needs, g_hash_table_unref);
    g_clear_pointer(&plan->blocked, blocked_free);
    g_clear_pointer(&plan->walkers, walkers_free);
    g_clear_pointer(&plan->profiler, profiler_free);
    g_clear_pointer(&plan->recorder, recorder_free);
    g_clear_pointer(&plan->scheduler, scheduler_free);
    g_clear_pointer(&plan->tracepoints, g_ptr_array_unref);
}
