/* Decides which events a program can make the records of, and how large those get. */
#include "sites.h"

#include "../pointees.h"
#include "capture.h"
#include "common/probes/probe.h"
#include "common/tracepoints/context.h"
#include "common/tracepoints/texts.h"

/* A tracepoint's record has at most this many bytes. */
enum { MAX_KERNEL_RECORD = 8192 };

void site_free(struct site *site)
{
    if (!site)
        return;
    demand_clear(&site->demand);
    g_ptr_array_unref(site->begins);
    g_ptr_array_unref(site->ends);
    g_ptr_array_unref(site->relays);
    g_ptr_array_unref(site->taken);
    g_ptr_array_unref(site->channels);
    g_free(site);
}

/* ---- Sizes ----------------------------------------------------------------------------------- */

/* Aggregates show only the fields that they name. */
static bool is_shown(const struct offload *offload, const struct pav_event *event)
{
    const GArray *uses = g_hash_table_lookup(offload->uses, event);
    for (guint i = 0; uses && i < uses->len; i++) {
        const struct pav_shortcut *shortcut = g_array_index(uses, struct use, i).input->shortcut;
        if (!shortcut || (shortcut->kind == PAV_SHORTCUT_PAIRS &&
                          (shortcut->above < INT64_MAX || is_shown(offload, shortcut->result))))
            return true;
    }
    return offload->is_planned;
}

bool site_reads(const struct site *site, const struct tracepoint_field *field)
{
    bool is_wanted = site->is_shown ? field_is_wanted(site->tracepoint, site->event, field)
                                    : field_is_named(site->tracepoint, site->event, field);
    return is_wanted && (field->pointee.pointer || field->shape == TRACEPOINT_DATA_LOC);
}

static bool is_read_text(const struct site *site, const struct tracepoint_field *field)
{
    return field->shape == TRACEPOINT_DATA_LOC && site_reads(site, field);
}

uint32_t site_text_capacity(const struct site *site, const struct tracepoint_field *field)
{
    uint32_t n_texts = 0;
    for (uint32_t i = 0; i < site->tracepoint->n_fields; i++)
        n_texts += is_read_text(site, &site->tracepoint->fields[i]);
    uint32_t wanted = field->pointee.max_length ? field->pointee.max_length + 1 : TEXT_CAPACITY;
    return MIN(wanted, MAX_TEXTS_SIZE / MAX(n_texts, 1));
}

static void measure(struct site *site)
{
    const struct tracepoint *tracepoint = site->tracepoint;
    bool reads_target = site->probe || g_str_has_prefix(tracepoint->name, SYSCALL_ENTRY_PREFIX);
    uint32_t texts_size = 0;
    for (uint32_t i = 0; i < tracepoint->n_fields; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        if (reads_target) {
            site->has_pointees |= !site->probe && site_reads(site, field);
            texts_size += is_read_text(site, field) ? site_text_capacity(site, field) : 0;
        } else if (field->shape == TRACEPOINT_DATA_LOC || field->shape == TRACEPOINT_REL_LOC) {
            texts_size = MAX_KERNEL_RECORD;
        }
    }
    site->fixed_size =
        whole_words(site->probe ? site->probe->record_size : tracepoint_fixed_size(tracepoint)) +
        (site->has_pointees ? WORD : 0);
    site->capacity = site->fixed_size + whole_words(texts_size);
}

/* ---- Choosing -------------------------------------------------------------------------------- */

static struct site *decline(const struct offload *offload, const struct site *site, const char *why)
{
    pav_log(offload->plan->self, PAV_LOG_PLAN, "%s: no BPF program: %s", site->event->name, why);
    return NULL;
}

static struct site *add(struct offload *offload, struct site site)
{
    GPtrArray *sites = offload->sites;
    site.has_host_pids = offload->plan->stream->pids.kind == NAMESPACE_HOST;
    site.is_shown = is_shown(offload, site.event);
    measure(&site);
    if (site.capacity > MAX_RECORD_SIZE)
        return decline(offload, &site, "its records are too large");
    if (!site_is_call(&site) && sites->len > UINT16_MAX)
        return decline(offload, &site, "there are too many events");
    if (!site_is_call(&site)) {
        site.number = sites->len;
        g_ptr_array_add(sites, NULL);
    }
    for (uint32_t i = 0; i < site.tracepoint->n_fields; i++)
        offload->plan->names_tasks |= site.tracepoint->fields[i].pid_use != PID_OF_NOBODY;
    site.begins = g_ptr_array_new();
    site.ends = g_ptr_array_new();
    site.relays = g_ptr_array_new();
    site.taken = g_ptr_array_new();
    site.channels = g_ptr_array_new();
    struct site *added = sites->pdata[site.number] = g_memdup2(&site, sizeof site);
    if (site.probe)
        g_hash_table_insert(offload->found, (void *)site.probe, added);
    if (!offload->is_planned)
        g_hash_table_insert(offload->found, (void *)site.event, added);
    return added;
}

/* -1 unless the event is that side of a system call whose number is known. */
static int number_of_call(const char *event, const char *prefix)
{
    const struct syscall_table *table = syscall_table(platform_native());
    for (int number = 0; number < SYSCALL_NUMBERS && g_str_has_prefix(event, prefix); number++)
        if (table->by_number[number] &&
            g_str_equal(table->by_number[number]->name, event + strlen(prefix)))
            return number;
    return -1;
}

struct site *site_add_tracepoint(struct offload *offload, const struct event *event)
{
    const struct tracepoint *tracepoint = event->tracepoint;
    struct site site = {
        .kind = SITE_TRACEPOINT, .event = event->declared, .tracepoint = tracepoint};
    if (context_reaches_subject(tracepoint->name) &&
        offload->plan->self->run->target != PAV_TARGET_MACHINE)
        return decline(offload, &site, "only perf gives it to the thread that it is about");
    for (uint32_t i = 0; i < tracepoint->n_fields; i++)
        if (tracepoint->fields[i].shape == TRACEPOINT_ARRAY && tracepoint->fields[i].size == 0)
            return decline(offload, &site, "its records do not say how long they are");

    int entry = number_of_call(tracepoint->name, SYSCALL_ENTRY_PREFIX);
    int exit = number_of_call(tracepoint->name, SYSCALL_EXIT_PREFIX);
    if (entry >= 0 || exit >= 0) {
        site.kind = entry >= 0 ? SITE_ENTRY : SITE_EXIT;
        site.number = entry >= 0 ? FIRST_ENTRY_SITE + entry : FIRST_EXIT_SITE + exit;
    }
    return add(offload, site);
}

struct site *site_add_probe(struct offload *offload, const struct probe *probe)
{
    struct site site = {
        .kind = SITE_PROBE, .event = probe->event, .tracepoint = probe->tracepoint, .probe = probe};
    const char *why = capture_probe_obstacle(probe);
    if (!why && offload->is_planned &&
        (!offload->outputs[OUTPUT_ROWS] ||
         (probe->event->stacks && !offload->outputs[OUTPUT_STACKS]) ||
         (task_cgroup_is_wanted(probe->event, probe->tracepoint->n_fields) &&
          !offload->outputs[OUTPUT_ROWS]->layout.cgroup)))
        why = "the buffers were opened before it was known";
    return why ? decline(offload, &site, why) : add(offload, site);
}

/* ---- Channels -------------------------------------------------------------------------------- */

static struct channel *new_channel(struct offload *offload, struct site *site,
                                   const struct taken *taken, enum output output)
{
    bool is_bare = output == OUTPUT_ROWS || output == OUTPUT_MADE_UP;
    struct perf_event_attr attr = offload->outputs[is_bare ? OUTPUT_ROWS : output]->attr;
    if (output == OUTPUT_MADE_UP)
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
    struct channel *channel = channels_add(&offload->plan->stream->channels, &attr);
    channel->event = site->event;
    channel->tracepoint = site->tracepoint;
    channel->query = taken ? taken->query : NULL;
    /* So that a row without a stack gets a stand-in. */
    if (is_bare && site->event->stacks)
        channel->partner = offload->outputs[OUTPUT_ROWS];
    channel->at_entry = site->probe && site->probe->at_entry;
    if (site->probe && site->probe->is_sifted) {
        channel->admits = probe_admits;
        channel->admits_context = (void *)site->probe;
    }
    if (!taken && output != OUTPUT_ROWS) {
        const struct channel *rows = site_channel(offload, site, NULL, OUTPUT_ROWS);
        channel->opens_call = rows->opens_call;
        channel->closes_call = rows->closes_call;
        channel->may_be_open = rows->may_be_open;
    }
    return channel;
}

struct channel *site_channel(struct offload *offload, struct site *site, const struct taken *taken,
                             enum output output)
{
    guint index = (taken ? taken->number : 0) * (N_OUTPUTS + 1) + output;
    if (index >= site->channels->len)
        g_ptr_array_set_size(site->channels, (gint)index + 1);
    if (G_UNLIKELY(!site->channels->pdata[index])) {
        struct channel *channel = new_channel(offload, site, taken, output);
        site->channels->pdata[index] = channel;
    }
    return site->channels->pdata[index];
}
