/* Turns the programs' samples into rows. Each is rewritten where it lies, into what the kernel's
 * own tracepoint would have given. */
#include "../twins.h"
#include "common/probes/probe.h"
#include "common/symbols/arch.h"
#include "sites.h"

/* A sample without its prefix. */
struct arrival {
    struct moment moment;
    enum output output;
    uint8_t *sample, *record;
    uint32_t size; /* The record's. */
    struct site *site;
};

static void set_size(uint8_t *sample, size_t size)
{
    memcpy(sample + offsetof(struct perf_event_header, size), &(uint16_t){size}, sizeof(uint16_t));
}

/* Moves the start of the sample over the prefix. */
static void cut_prefix(struct arrival *arrival, uint32_t cut)
{
    memmove(arrival->sample + cut, arrival->sample, arrival->record - arrival->sample);
    arrival->sample += cut;
    arrival->record += cut;
    arrival->size -= cut;
    set_size(arrival->sample, record_size(arrival->sample) - cut);
    memcpy(arrival->record - sizeof arrival->size, &arrival->size, sizeof arrival->size);
}

/* Returns the new sample, to be freed; or NULL if the old one has to do. */
static uint8_t *complete(struct offload *offload, struct arrival *arrival)
{
    g_autoptr(GBytes) whole =
        unread_complete(offload, arrival->site, arrival->moment.tid, arrival->record);
    uint32_t size = whole ? g_bytes_get_size(whole) : 0;
    size_t n_before = arrival->record - arrival->sample;
    size_t n_after = record_size(arrival->sample) - n_before - arrival->size;
    if (!whole || n_before + size + n_after > RECORD_MAX_SIZE)
        return NULL;
    uint8_t *sample = g_malloc(n_before + size + n_after);
    memcpy(sample, arrival->sample, n_before);
    memcpy(sample + n_before - sizeof size, &size, sizeof size);
    memcpy(sample + n_before, g_bytes_get_data(whole, NULL), size);
    memcpy(sample + n_before + size, arrival->record + arrival->size, n_after);
    set_size(sample, n_before + size + n_after);
    arrival->sample = sample;
    arrival->record = sample + n_before;
    arrival->size = size;
    return sample;
}

static void choose_channel(struct offload *offload, struct arrival *arrival,
                           const struct taken *taken)
{
    struct stream *stream = offload->plan->stream;
    arrival->moment.record = arrival->sample;
    arrival->moment.channel = site_channel(offload, arrival->site, taken, arrival->output);
    if (stream->pids.kind != NAMESPACE_HOST)
        stream_learn_pids(stream, &arrival->moment);
}

/* ---- Pairs ----------------------------------------------------------------------------------- */

void samples_count(struct offload *offload, const struct site *site, const struct taken *taken,
                   uint64_t count)
{
    if (site->seen_by == taken)
        offload->plan->self->host->pass_over(offload->plan->self, site->event, count);
}

void samples_count_pairs(struct offload *offload, const struct pairing *pairing, uint64_t count)
{
    samples_count(offload, pairing->begin, pairing->taken, count);
    samples_count(offload, pairing->end, pairing->taken, count);
}

/* At a return instruction, all that unwinding reads is as it was on entry, but for this. */
static void rewind_pc(const struct arrival *arrival)
{
    const struct arch *arch = arch_native();
    const struct channel *channel = arrival->moment.channel;
    struct sample sample;
    sample_parse(&sample, arrival->sample, &channel->attr, &channel->layout);
    uint64_t before_pc = (UINT64_C(1) << arch->registers[arch->pc].perf) - 1;
    size_t index = __builtin_popcountll(sample.capture.register_mask & before_pc);
    if (sample.capture.registers)
        memcpy((uint8_t *)sample.capture.registers + index * WORD,
               arrival->record + PROBE_COMMON_SIZE, WORD);
}

/* The end's sample is made in `room`, which the prefix has left. */
static void take_pair(struct offload *offload, struct arrival *arrival,
                      const struct pair_prefix *prefix, uint8_t *room)
{
    struct stream *stream = offload->plan->stream;
    const struct pairing *pairing = pairing_at(arrival->site, prefix->header.query);
    struct sample_head head;
    memcpy(&head, arrival->sample, sizeof head);
    head.record_size = pairing->end->fixed_size;
    head.header.size = sizeof head + head.record_size;
    memcpy(mempcpy(room, &head, sizeof head), prefix->end, head.record_size);
    memcpy(arrival->sample + offsetof(struct sample_head, cpu), &prefix->cpu, sizeof prefix->cpu);

    choose_channel(offload, arrival, pairing->taken);
    if (arrival->site->probe && arrival->output != OUTPUT_ROWS)
        rewind_pc(arrival);
    struct channel *begin = arrival->moment.channel;
    struct channel *end = site_channel(offload, pairing->end, pairing->taken, OUTPUT_MADE_UP);
    if (prefix->header.kind == KIND_PAIR_EXAMPLE)
        tallies_add(offload->tallies, &pairing->demand.tally, prefix->counted.key,
                    &(struct example_rows){
                        pairing, {begin, end}, {arrival->sample, room}, prefix->duration});
    samples_count_pairs(offload, pairing, 1);
    rows_add(&stream->rows, begin, arrival->sample, NULL, stream->now - prefix->duration);
    rows_add(&stream->rows, end, room, NULL, stream->now);
}

/* ---- Samples --------------------------------------------------------------------------------- */

static void take_row(struct offload *offload, struct arrival *arrival,
                     const struct key_prefix *prefix)
{
    const struct taken *taken = prefix->header.kind == KIND_RELAYED
                                    ? offload->taken->pdata[prefix->header.query - 1]
                                    : NULL;
    choose_channel(offload, arrival, taken);
    if (taken)
        samples_count(offload, arrival->site, taken, 1);
    if (prefix->header.kind == KIND_EXAMPLE)
        tallies_add(offload->tallies, &arrival->site->demand.tally, prefix->key,
                    &(struct example_rows){NULL, {arrival->moment.channel}, {arrival->sample}});
    twins_add_row(offload->plan->stream, &arrival->moment);
}

/* It ends the record, but for perf's padding. */
static void take_suffix(struct stream *stream, const struct arrival *arrival,
                        const struct layout *layout)
{
    struct suffix suffix;
    memcpy(&suffix, arrival->record + arrival->size - sizeof(uint32_t) - sizeof suffix,
           sizeof suffix);
    struct thread *thread = threads_get(&stream->threads, arrival->moment.tid);
    if (!*thread->comm)
        memcpy(thread->comm, suffix.comm, COMM_SIZE);
    if (layout->cgroup) {
        uint64_t id = cgroups_id_of_v2(suffix.cgroup);
        memcpy((uint8_t *)trailer_part(arrival->sample, layout->cgroup), &id, sizeof id);
    }
}

void offload_take_sample(struct offload *offload, const struct moment *moment)
{
    const struct channel *output = moment->channel;
    struct arrival arrival = {*moment, .sample = (uint8_t *)moment->record};
    while (offload->outputs[arrival.output] != output)
        arrival.output++;
    arrival.record =
        (uint8_t *)sample_raw(moment->record, &output->attr, &output->layout, &arrival.size);
    take_suffix(offload->plan->stream, &arrival, &output->layout);

    union {
        struct header header;
        struct key_prefix key;
        struct pair_prefix pair;
    } prefix;
    memcpy(&prefix, arrival.record, sizeof prefix.header);
    arrival.site = offload->sites->pdata[prefix.header.site];
    uint32_t cut = prefix_size(prefix.header.kind);
    if (cut) {
        memcpy(&prefix, arrival.record, cut);
        cut_prefix(&arrival, cut);
    }
    g_autofree uint8_t *completed =
        arrival.record[offsetof(struct header, is_incomplete)] ? complete(offload, &arrival) : NULL;
    if (prefix.header.kind >= KIND_PAIR)
        take_pair(offload, &arrival, &prefix.pair, (uint8_t *)moment->record);
    else
        take_row(offload, &arrival, &prefix.key);
    if (completed)
        rows_flush(&offload->plan->stream->rows);
}
