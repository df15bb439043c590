/* A stack copy is a hundred times the size of a row. So a tracepoint's rows never carry one: it is
 * opened a second time, as a twin with its own filter and ring, for the rows whose stacks count. */
#include "plan.h"

#include <sys/sysinfo.h>

#include "attr.h"

#define ENTRY_PREFIX "syscalls:sys_enter_"
#define EXIT_PREFIX "syscalls:sys_exit_"
#define MEBIBYTE ((size_t)1 << 20)
/* A system call that computes for twice this long is sure of a stack. */
#define RESCUE_TICK (500 * PAV_MICROSECOND)

struct channel *plan_add(struct plan *plan, const char *name, const struct perf_event_attr *attr,
                         enum ring_kind ring, char *filter)
{
    struct opening opening = {name, channels_add(&plan->stream->channels, attr), ring, filter};
    g_array_append_val(plan->openings, opening);
    return opening.channel;
}

void plan_add_user_stack(struct plan *plan, struct perf_event_attr *attr)
{
    attr_add_user_stack(attr, (uint32_t)pav_option_int(plan->self, "stack-size"));
    plan->needs_mappings = true;
}

static void add_counter(struct plan *plan, const struct event *event)
{
    const struct pav_event *declared = event->declared;
    struct perf_event_attr attr = event->attr;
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

/* Whether the other end of a system call is wanted too. */
static bool is_paired(const struct events *events, const char *name, const char *prefix,
                      const char *other_prefix, const struct pav_event **other)
{
    if (!g_str_has_prefix(name, prefix))
        return false;
    g_autofree char *other_name = g_strconcat(other_prefix, name + strlen(prefix), NULL);
    const struct event *found = events_get(events, other_name);
    *other = found ? found->declared : NULL;
    return found && found->declared->rows;
}

static bool wants_all(const struct pav_filter *filter)
{
    return filter && filter->n_clauses == 0;
}

/* Nobody can tell on entry which calls will be slow, and stacks of them all would cost more than
 * the calls. But a slow one blocks or computes, and its user stack is then still the entry's. */
static bool can_rescue(const struct pav_event *entry, const struct pav_event *exit)
{
    return wants_all(entry->stacks) && wants_all(exit->rows);
}

static void mark_call(struct channel *channel, const struct events *events)
{
    const struct pav_event *event = channel->event, *other;
    channel->opens_call = is_paired(events, event->name, ENTRY_PREFIX, EXIT_PREFIX, &other) &&
                          can_rescue(event, other);
    channel->closes_call = is_paired(events, event->name, EXIT_PREFIX, ENTRY_PREFIX, &other) &&
                           can_rescue(other, event);
}

static void add_twin(struct plan *plan, const struct event *event, struct channel *rows,
                     const char *rows_filter)
{
    const struct pav_event *declared = event->declared;
    g_autofree char *why = NULL;
    char *filter = tracepoint_filter(event->tracepoint, declared, declared->stacks, &why);
    if (!filter)
        filter = g_strdup(rows_filter);
    if (rows->opens_call)
        pav_log(plan->self, PAV_LOG_PLAN,
                "%s: stacks on entry or, at a high rate, once the call blocks or runs long",
                declared->name);
    else
        pav_log(plan->self, PAV_LOG_PLAN, "%s: stacks %s%s", declared->name,
                filter ? "where " : "of every event", filter ? filter : "");

    struct perf_event_attr attr = rows->attr;
    plan_add_user_stack(plan, &attr);
    if (!rows->opens_call)
        attr_add_kernel_stack(&attr);
    struct channel *twin = plan_add(plan, declared->name, &attr,
                                    rows->opens_call ? RING_CALL_STACKS : RING_STACKS, filter);
    twin->use = CHANNEL_TWIN;
    twin->tracepoint = event->tracepoint;
    twin->at_entry = event->probe && event->probe->at_entry;
    twin->partner = rows;
    rows->partner = twin;
}

static struct channel *add_tracepoint(struct plan *plan, const struct events *events,
                                      const struct event *event)
{
    const struct pav_event *declared = event->declared;
    g_autofree char *why = NULL;
    char *filter = tracepoint_filter(event->tracepoint, declared, declared->rows, &why);
    pav_log(plan->self, PAV_LOG_PLAN, "%s: %s: %s", declared->name,
            filter ? "kernel filter" : "no kernel filter", filter ? filter : why);

    struct perf_event_attr attr = attr_new(PERF_TYPE_TRACEPOINT, 0);
    attr.sample_type |= PERF_SAMPLE_RAW;
    struct channel *rows = plan_add(plan, declared->name, &attr, RING_ROWS, filter);
    rows->event = declared;
    rows->tracepoint = event->tracepoint;
    if (event->probe && event->probe->is_sifted) {
        rows->admits = probe_admits;
        rows->admits_context = event->probe;
    }
    mark_call(rows, events);
    if (declared->stacks)
        add_twin(plan, event, rows, filter);
    return rows;
}

static void add_rescues(struct plan *plan)
{
    struct perf_event_attr blocked = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
    plan_add_user_stack(plan, &blocked);
    plan_add(plan, "context-switches", &blocked, RING_STACKS, NULL)->use = CHANNEL_RESCUE;

    struct perf_event_attr busy = attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
    busy.sample_period = RESCUE_TICK;
    busy.exclude_user = true;
    busy.exclude_idle = true;
    plan_add_user_stack(plan, &busy);
    plan_add(plan, "cpu-clock", &busy, RING_STACKS, NULL)->use = CHANNEL_RESCUE;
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
    bool is_sparse = opening->ring == RING_ROWS && (opening->filter || opening->channel->attr.freq);
    return MIN((is_sparse ? 4 : 16) * MEBIBYTE, fair_share);
}

static void clear_opening(void *data)
{
    g_free(((struct opening *)data)->filter);
}

void plan_make(struct plan *plan, const struct events *events, struct stream *stream)
{
    *plan = (struct plan){events->self, stream, g_array_new(FALSE, FALSE, sizeof(struct opening))};
    g_array_set_clear_func(plan->openings, clear_opening);
    struct channel *tasks = add_tasks(plan);

    bool needs_rescues = false;
    for (guint i = 0; i < events->all->len; i++) {
        const struct event *event = events->all->pdata[i];
        if (event->declared->rows && event->tracepoint)
            needs_rescues |= add_tracepoint(plan, events, event)->opens_call;
        else if (event->declared->rows)
            add_counter(plan, event);
    }
    if (needs_rescues)
        add_rescues(plan);
    plan_add_profile(plan, events);
    tasks->attr.mmap = tasks->attr.mmap2 = plan->needs_mappings;

    for (guint i = 0; i < plan->openings->len; i++) {
        const struct opening *opening = &g_array_index(plan->openings, struct opening, i);
        size_t *size = &plan->ring_sizes[opening->ring];
        *size = MAX(*size, ring_size(plan, opening));
    }
}

void plan_clear(struct plan *plan)
{
    g_clear_pointer(&plan->openings, g_array_unref);
    g_clear_pointer(&plan->profiler, profiler_free);
    g_clear_pointer(&plan->fork, tracepoint_free);
}
