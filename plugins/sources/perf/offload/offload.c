#include <unistd.h>

#include "../attr.h"
#include "common/bpf/loader.h"
#include "common/tracepoints/texts.h"
#include "layouts.h"
#include "registers.h"
#include "sites.h"

/* Of the counters that take a system call to read. */
#define CHECK_INTERVAL (250 * PAV_MILLISECOND)

bool offload_check(GError **error)
{
    if (saved_registers())
        return ebpf_check(error);
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_NOSYS,
                        "programs are generated only for x86-64 and aarch64");
    return false;
}

void offload_add_fields(struct tracepoint *tracepoint, struct pav_instance *self)
{
    if (!g_str_has_prefix(tracepoint->name, SYSCALL_ENTRY_PREFIX))
        return;
    tracepoint_add_call_texts(tracepoint, self);
    layouts_add_members(tracepoint, self);
}

/* ---- Planning -------------------------------------------------------------------------------- */

static void index_uses(struct offload *offload, const struct pav_query *query)
{
    for (uint32_t i = 0; i < query->n_inputs; i++) {
        struct use use = {query, query->inputs[i]};
        GArray *uses = g_hash_table_lookup(offload->uses, use.input->event);
        if (!uses) {
            uses = g_array_new(FALSE, FALSE, sizeof use);
            g_hash_table_insert(offload->uses, (void *)use.input->event, uses);
        }
        g_array_append_val(uses, use);
    }
}

static void close_descriptor(void *fd)
{
    close(*(int *)fd);
}

static GArray *new_descriptors(void)
{
    GArray *descriptors = g_array_new(FALSE, FALSE, sizeof(int));
    g_array_set_clear_func(descriptors, close_descriptor);
    return descriptors;
}

struct offload *offload_new(struct plan *plan, const struct events *events, GPtrArray *queries)
{
    struct offload *offload = g_new(struct offload, 1);
    *offload = (struct offload){
        .plan = plan,
        .uses = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .sites = g_ptr_array_new_with_free_func((GDestroyNotify)site_free),
        .found = g_hash_table_new(NULL, NULL),
        .taken = g_ptr_array_new_with_free_func((GDestroyNotify)taken_free),
        .expressions = g_ptr_array_new_with_free_func(g_free),
        .awaits_probes = probes_await_target(events->probes),
        .descriptors = new_descriptors(),
        .armed = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .programs = g_ptr_array_new(),
        .tallies = tallies_new(offload),
    };
    g_ptr_array_set_size(offload->sites, FIRST_OTHER_SITE);
    FOR_EACH (const struct pav_query, query, queries)
        index_uses(offload, query);
    FOR_EACH (const struct event, event, events->all)
        if (event->tracepoint && event->declared->rows)
            site_add_tracepoint(offload, event);
    g_autoptr(GPtrArray) probes = probes_wanted(events->probes);
    FOR_EACH (const struct probe, probe, probes)
        g_hash_table_insert(offload->found, (void *)probe, site_add_probe(offload, probe));
    for (guint i = 0; i < queries->len;) {
        if (pairings_take(offload, queries->pdata[i]))
            g_ptr_array_remove_index(queries, i);
        else
            i++;
    }
    return offload;
}

void offload_close(struct offload *offload)
{
    if (!offload)
        return;
    g_clear_pointer(&offload->unread, unread_free);
    maps_close(offload);
    g_hash_table_remove_all(offload->armed);
    g_ptr_array_set_size(offload->programs, 0);
    g_array_set_size(offload->descriptors, 0);
}

void offload_free(struct offload *offload)
{
    layouts_forget();
    if (!offload)
        return;
    offload_close(offload);
    tallies_free(offload->tallies);
    g_hash_table_unref(offload->armed);
    g_array_unref(offload->descriptors);
    g_ptr_array_unref(offload->programs);
    g_ptr_array_unref(offload->taken);
    g_ptr_array_unref(offload->sites);
    g_ptr_array_unref(offload->expressions);
    g_hash_table_unref(offload->found);
    g_hash_table_unref(offload->uses);
    g_free(offload);
}

/* What the sites together need of the outputs. */
struct outlets {
    struct perf_event_attr attr;
    bool is_needed[N_OUTPUTS];
    bool is_dense; /* Some event has no filter. */
};

static void plan_site(struct offload *offload, struct site *site, struct outlets *outlets)
{
    struct view view = view_of_site(site);
    demand_of_site(offload, site);
    outlets->is_dense |= !clauses_filter(&view, site->demand.rows);
    FOR_EACH (struct pairing, pairing, site->begins) {
        demand_of_pairing(offload, pairing);
        view = view_of_pairing(pairing);
        outlets->is_dense |= !clauses_filter(&view, pairing->demand.rows);
    }
    plan_add_cgroup(offload->plan, &outlets->attr, site->event, site->tracepoint->n_fields);
    outlets->is_needed[OUTPUT_ROWS] = true;
    outlets->is_needed[site_stack_output(site)] |= site->event->stacks != NULL;
    outlets->is_needed[OUTPUT_RATIONED] |= site->demand.has_rationed_stacks;
    explain_site(offload, site);
}

static void add_output(struct offload *offload, enum output output, const struct outlets *outlets)
{
    static const enum ring_kind rings[N_OUTPUTS] = {RING_ROWS, RING_STACKS, RING_STACKS,
                                                    RING_CALL_STACKS};
    struct plan *plan = offload->plan;
    struct perf_event_attr attr = outlets->attr;
    if (output != OUTPUT_ROWS)
        plan_add_user_stack(plan, &attr);
    if (output == OUTPUT_KERNEL_STACKS)
        attr_add_kernel_stack(&attr);
    offload->outputs[output] = plan_add(plan, "the output of BPF", &attr, rings[output], NULL);
    offload->outputs[output]->use = CHANNEL_PROGRAM;
    plan_last(plan)->is_sparse = !outlets->is_dense;
}

void offload_plan(struct offload *offload)
{
    if (!offload)
        return;
    struct outlets outlets = {attr_new(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT)};
    outlets.attr.sample_type |= PERF_SAMPLE_RAW;
    outlets.is_needed[OUTPUT_ROWS] = outlets.is_needed[OUTPUT_STACKS] = outlets.is_dense =
        offload->awaits_probes;
    for (guint i = 0; i < offload->sites->len; i++)
        if (offload->sites->pdata[i])
            plan_site(offload, offload->sites->pdata[i], &outlets);
    for (size_t output = 0; output < N_OUTPUTS; output++)
        if (outlets.is_needed[output])
            add_output(offload, output, &outlets);
    for (guint i = 0; i < offload->sites->len; i++)
        if (offload->sites->pdata[i])
            plan_mark_call(offload->plan,
                           site_channel(offload, offload->sites->pdata[i], NULL, OUTPUT_ROWS));
    offload->is_planned = true;
}

bool offload_has_event(const struct offload *offload, const struct pav_event *event)
{
    return offload && g_hash_table_lookup(offload->found, event);
}

/* A new release of a function may begin or end a call that another one's probe knows nothing of. */
static void give_back_probes(struct offload *offload)
{
    FOR_EACH (struct taken, taken, offload->taken)
        FOR_EACH (const struct pairing, pairing, taken->pairings)
            if (pairing->begin->probe || pairing->end->probe)
                open_calls_give_back(offload, taken);
}

bool offload_add_probe(struct offload *offload, const struct probe *probe)
{
    if (offload && !g_hash_table_contains(offload->found, probe)) {
        struct site *site = site_add_probe(offload, probe);
        g_hash_table_insert(offload->found, (void *)probe, site);
        if (site)
            demand_of_site(offload, site);
        give_back_probes(offload);
    }
    return offload && g_hash_table_lookup(offload->found, probe);
}

/* ---- Running --------------------------------------------------------------------------------- */

bool offload_open(struct offload *offload, GError **error)
{
    return !offload || (maps_open(offload, error) &&
                        (!offload->patch_map || (offload->unread = unread_new(offload, error))));
}

bool offload_start(struct offload *offload, const struct target_set *target, GError **error)
{
    if (!offload)
        return true;
    offload->target_map = target_set_fd(target);
    offload->checked_at = pav_now();
    bool is_attached = programs_attach(offload, error);
    layouts_forget();
    return is_attached;
}

static struct opening *opening_of(const struct plan *plan, const struct probe *probe)
{
    struct opening *opening = plan_last(plan);
    while (opening->probe != probe)
        opening--;
    return opening;
}

/* A probe's descriptors are kept apart, as a service may be deployed any number of times. */
bool offload_arm(struct offload *offload, const struct probe *probe, GError **error)
{
    struct site *site = offload ? g_hash_table_lookup(offload->found, probe) : NULL;
    if (!site)
        return true;
    GArray *others = offload->descriptors;
    offload->descriptors = new_descriptors();
    struct opening *opening = opening_of(offload->plan, probe);
    int program = programs_load(offload, site, error);
    opening->program = MAX(program, 0);
    opening->first_program = programs_load_toucher(offload, site);
    g_hash_table_insert(offload->armed, (void *)probe, offload->descriptors);
    offload->descriptors = others;
    return program >= 0;
}

void offload_disarm(struct offload *offload, const struct probe *probe)
{
    if (offload)
        g_hash_table_remove(offload->armed, probe);
}

/* The kernel skips a program that would run inside another. It is not known whose event that was.
 */
static uint64_t count_skipped(struct offload *offload)
{
    uint64_t count = 0;
    FOR_EACH (void, program, offload->programs)
        count += ebpf_count_skipped_by_fd(GPOINTER_TO_INT(program));
    if (count > 0 && !offload->has_told_of_skips)
        pav_log(offload->plan->self, PAV_LOG_WARNING,
                "the kernel skipped a BPF program that would have interrupted another; those "
                "events count as lost, though they may not be the target's. %s.bpf=off has them",
                offload->plan->self->name);
    offload->has_told_of_skips |= count > 0;
    return count;
}

static void check(struct offload *offload)
{
    struct stream *stream = offload->plan->stream;
    uint64_t n_lost =
        __atomic_load_n(&offload->shared->n_lost, __ATOMIC_RELAXED) + count_skipped(offload);
    int64_t now = pav_now();
    if (n_lost > offload->n_lost) {
        gaps_add(&stream->gaps, (struct gap){stream->now, now});
        rows_lose(&stream->rows, stream->now, n_lost - offload->n_lost);
    }
    offload->n_lost = n_lost;
    FOR_EACH (struct taken, taken, offload->taken)
        open_calls_update(offload, taken);
    tallies_report(offload->tallies);
    offload->checked_at = now;
}

void offload_update(struct offload *offload)
{
    if (!offload)
        return;
    struct shared *shared = offload->shared;
    __atomic_store_n(&shared->origin, offload->plan->self->run->origin, __ATOMIC_RELAXED);
    unread_update(offload->unread);
    if (offload->plan->stream->started &&
        (__atomic_load_n(&shared->n_lost, __ATOMIC_RELAXED) > offload->n_lost ||
         pav_now() - offload->checked_at > CHECK_INTERVAL))
        check(offload);
}

void offload_stop(struct offload *offload)
{
    if (offload)
        __atomic_store_n(&offload->shared->is_stopped, true, __ATOMIC_SEQ_CST);
}

int64_t offload_next_duty(const struct offload *offload)
{
    if (!offload)
        return INT64_MAX;
    int64_t next = tallies_next_end(offload->tallies);
    FOR_EACH (const struct taken, taken, offload->taken)
        next = MIN(next, taken->given_back_at ? taken->given_back_at : INT64_MAX);
    return next;
}

void offload_reach(struct offload *offload, int64_t time)
{
    if (!offload)
        return;
    if (tallies_next_end(offload->tallies) <= time)
        tallies_close(offload->tallies, time);
    FOR_EACH (struct taken, taken, offload->taken)
        if (taken->given_back_at && taken->given_back_at <= time)
            open_calls_hand_over(offload, taken);
}

void offload_finish(struct offload *offload)
{
    if (!offload)
        return;
    check(offload);
    unread_report(offload);
    FOR_EACH (struct taken, taken, offload->taken)
        if (taken->given_back_at < INT64_MAX)
            open_calls_hand_over(offload, taken);
}
