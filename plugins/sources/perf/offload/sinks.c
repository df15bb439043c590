#include "sinks.h"

#define OPEN_CALL(member) AT(R9, offsetof(struct pair_prefix, member))
#define OPEN_RECORD AT(R9, sizeof(struct pair_prefix))
#define PAIR_COUNT(member) AT(R0, offsetof(struct pair_counts, member))

/* Between two pairs that are let through as samples, on each CPU. */
#define SAMPLE_INTERVAL (5 * PAV_MILLISECOND)

/* Only the program of a probe can run twice at once on a CPU, by being preempted. */
void add_to_counter(struct generator *generator, struct address counter)
{
    struct code *code = &generator->code;
    if (generator->site->probe) {
        code_atomic(code, counter, BPF_ADD, R1);
        return;
    }
    code_load(code, R2, counter, WORD);
    code_combine(code, R2, BPF_ADD, R1);
    code_store(code, counter, R2, WORD);
}

static void jump_if_given_back(struct generator *generator, const struct taken *taken,
                               code_label label)
{
    code_map_value(&generator->code, R1, generator->offload->shared_map,
                   IN_SHARED(is_given_back) + taken->number);
    code_load(&generator->code, R1, AT(R1, 0), 1);
    code_jump(&generator->code, R1, BPF_JNE, 0, label);
}

/* ---- Delivering ------------------------------------------------------------------------------ */

static void write_prefix(struct code *code, enum output_kind kind, uint8_t query)
{
    int32_t start = -(int32_t)prefix_size(kind);
    if (kind == KIND_ROW)
        return;
    code_copy(code, AT(RECORD, start), AT(RECORD, 0), sizeof(struct header));
    code_store_number(code, AT(RECORD, start + offsetof(struct header, kind)), kind, 1);
    code_store_number(code, AT(RECORD, start + offsetof(struct header, query)), query, 1);
}

/* Into R1; and the record's size in whole words, into R5. */
static void locate_suffix(struct code *code)
{
    code_move(code, R5, SIZE);
    code_apply(code, R5, BPF_ADD, WORD - 1);
    code_apply(code, R5, BPF_AND, -WORD);
    code_move(code, R1, RECORD);
    code_combine(code, R1, BPF_ADD, R5);
}

/* Leaves the new size in R5. */
static void append_suffix(struct code *code, bool with_cgroup)
{
    locate_suffix(code);
    code_set(code, R2, COMM_SIZE);
    code_call(code, BPF_FUNC_get_current_comm);
    if (with_cgroup)
        code_call(code, BPF_FUNC_get_current_cgroup_id);
    locate_suffix(code);
    code_store(code, AT(R1, offsetof(struct suffix, cgroup)), R0, WORD);
    code_apply(code, R5, BPF_ADD, sizeof(struct suffix));
}

static void output(struct generator *generator, enum output_kind kind, enum output to)
{
    struct code *code = &generator->code;
    append_suffix(code, generator->offload->outputs[OUTPUT_ROWS]->layout.cgroup);
    code_move(code, R1, CONTEXT);
    code_map(code, R2, generator->offload->output_maps[to]);
    code_set(code, R3, BPF_F_CURRENT_CPU);
    code_address(code, R4, AT(RECORD, -(int32_t)prefix_size(kind)));
    code_apply(code, R5, BPF_ADD, (int32_t)prefix_size(kind));
    code_call(code, BPF_FUNC_perf_event_output);
}

/* If the ring of stacks is full, it goes on to the next line: the row then leaves without one. */
static void output_with_stack(struct generator *generator, enum output_kind kind, enum output to,
                              code_label done)
{
    struct code *code = &generator->code;
    code_label is_full = code_new_label(code);
    output(generator, kind, to);
    code_jump(code, R0, BPF_JNE, 0, is_full);
    code_store_number(code, LOCAL(took_stack), true, WORD);
    code_goto(code, done);
    code_place(code, is_full);
}

static void deliver_plainly(struct generator *generator, enum output_kind kind, uint8_t query,
                            bool with_stack)
{
    code_label done = code_new_label(&generator->code);
    write_prefix(&generator->code, kind, query);
    if (with_stack)
        output_with_stack(generator, kind, site_stack_output(generator->site), done);
    output(generator, kind, OUTPUT_ROWS);
    code_place(&generator->code, done);
}

void deliver(struct generator *generator, const struct view *view, const struct demand *demand,
             enum output_kind kind, uint8_t query)
{
    struct code *code = &generator->code;
    code_label with_stack = code_new_label(code), bare = code_new_label(code);
    code_label done = code_new_label(code);
    write_prefix(code, kind, query);
    condition_any(code, view, demand->stacks, with_stack);
    if (demand->has_rationed_stacks)
        output_with_stack(generator, kind, OUTPUT_RATIONED, done);
    code_goto(code, bare);
    code_place(code, with_stack);
    output_with_stack(generator, kind, site_stack_output(view->site), done);
    code_place(code, bare);
    output(generator, kind, OUTPUT_ROWS);
    code_place(code, done);
}

/* Goes on to the next line only if nobody wants the record. */
static void serve(struct generator *generator, const struct view *view, const struct demand *demand,
                  uint8_t query, code_label done)
{
    struct code *code = &generator->code;
    struct outcomes outcomes = {code_new_label(code), code_new_label(code), done};
    condition_any(code, view, demand->rows, outcomes.uncountable);
    if (demand->tally.clauses->len > 0)
        counting_take(generator, view, demand, query, outcomes);
    code_goto(code, outcomes.unwanted);
    code_place(code, outcomes.uncountable);
    deliver(generator, view, demand, view->end ? KIND_PAIR : KIND_ROW, query);
    code_goto(code, done);
    code_place(code, outcomes.unwanted);
}

static void serve_site(struct generator *generator)
{
    struct code *code = &generator->code;
    const struct site *site = generator->site;
    struct view view = view_of_site(site);
    code_label given_back = code_new_label(code), done = code_new_label(code);
    FOR_EACH (const struct taken, taken, site->taken)
        jump_if_given_back(generator, taken, given_back);
    if (!site->is_plain) {
        serve(generator, &view, &site->demand, 0, done);
        code_goto(code, done);
    }
    code_place(code, given_back);
    deliver_plainly(generator, KIND_ROW, 0, site->event->stacks != NULL);
    code_place(code, done);
}

/* ---- Pairs ----------------------------------------------------------------------------------- */

static struct address key_word(uint32_t index)
{
    return AT(FP, LOCAL(key).offset + (int32_t)(index * WORD));
}

/* Into R1: the number of the site at which the pair begins. */
static void load_beginning(struct generator *generator, const struct pairing *pairing)
{
    code_load(&generator->code, R1, LOCAL(site), WORD);
    code_apply(&generator->code, R1, BPF_ADD, pairing->begin->number - generator->site->number);
}

static void store_key(struct generator *generator, const struct pairing *pairing,
                      code_label if_absent)
{
    struct code *code = &generator->code;
    const struct pav_shortcut *shortcut = pairing->shortcut;
    const uint32_t *fields =
        generator->site == pairing->begin ? shortcut->begin_keys : shortcut->end_keys;
    struct view view = view_of_site(generator->site);
    uint32_t word = 0;
    for (; word < shortcut->n_keys; word++)
        view_store_key(code, &view, fields[word], key_word(word), if_absent);
    if (pairing->taken->is_by_thread)
        return;
    load_beginning(generator, pairing);
    code_store(code, key_word(word++), R1, WORD);
    code_zero(code, key_word(word), (pairing->taken->n_key_words - word) * WORD);
}

/* Into R0. */
static void find_pair_counts(struct generator *generator, const struct taken *taken,
                             code_label never)
{
    code_store_number(&generator->code, LOCAL(operands), taken->number, WORD);
    code_look_up(&generator->code, generator->offload->pair_counts_map, LOCAL(operands));
    code_jump(&generator->code, R0, BPF_JEQ, 0, never);
}

/* `offset` is that of a member of struct pair_counts. */
static void count_one(struct generator *generator, const struct taken *taken, int32_t offset)
{
    code_label done = code_new_label(&generator->code);
    find_pair_counts(generator, taken, done);
    code_set(&generator->code, R1, 1);
    add_to_counter(generator, AT(R0, offset));
    code_place(&generator->code, done);
}

static void drop_pair(struct generator *generator, const struct pairing *pairing, code_label done)
{
    struct code *code = &generator->code;
    code_label is_dropped = code_new_label(code);
    find_pair_counts(generator, pairing->taken, done);
    if (pairing->demand.welcomes_samples) {
        /* The first call to begin after the time, since the first to end is likely a long one. */
        code_load(code, R1, LOCAL(now), WORD);
        code_load(code, R2, OPEN_CALL(duration), WORD);
        code_combine(code, R1, BPF_SUB, R2);
        code_load(code, R2, PAIR_COUNT(next_sample), WORD);
        code_jump_on(code, R1, BPF_JLT, R2, is_dropped);
        code_load(code, R1, LOCAL(now), WORD);
        code_apply(code, R1, BPF_ADD, SAMPLE_INTERVAL);
        code_store(code, PAIR_COUNT(next_sample), R1, WORD);
        deliver_plainly(generator, KIND_PAIR, pairing->taken->number, false);
        code_goto(code, done);
    }
    code_place(code, is_dropped);
    code_set(code, R1, 1);
    add_to_counter(generator, PAIR_COUNT(n_dropped));
}

/* For a while, the record is that of the beginning, where it lies in the open call at R9. */
static void serve_pair(struct generator *generator, const struct pairing *pairing)
{
    struct code *code = &generator->code;
    struct view view = view_of_pairing(pairing);
    code_label done = code_new_label(code);
    code_copy(code, OPEN_CALL(end), AT(RECORD, 0), generator->site->fixed_size);
    code_store(code, LOCAL(saved_record), RECORD, WORD);
    code_store(code, LOCAL(saved_size), SIZE, WORD);
    code_load(code, SIZE, OPEN_CALL(size), WORD);
    code_jump(code, SIZE, BPF_JGT, (int32_t)pairing->begin->capacity, done);
    code_address(code, RECORD, OPEN_RECORD);
    serve(generator, &view, &pairing->demand, pairing->taken->number, done);
    drop_pair(generator, pairing, done);
    code_place(code, done);
    code_load(code, RECORD, LOCAL(saved_record), WORD);
    code_load(code, SIZE, LOCAL(saved_size), WORD);
}

static void end_pair(struct generator *generator, const struct pairing *pairing)
{
    struct code *code = &generator->code;
    const struct taken *taken = pairing->taken;
    code_label is_unpaired = code_new_label(code), done = code_new_label(code);
    jump_if_given_back(generator, taken, done);
    store_key(generator, pairing, is_unpaired);
    code_look_up(code, taken->map, LOCAL(key));
    code_jump(code, R0, BPF_JEQ, 0, is_unpaired);
    code_move(code, R9, R0);
    load_beginning(generator, pairing);
    code_load(code, R2, OPEN_RECORD, sizeof(uint16_t));
    code_jump_on(code, R1, BPF_JNE, R2, is_unpaired);
    code_load(code, R2, OPEN_CALL(began), WORD);
    code_jump(code, R2, BPF_JEQ, 0, is_unpaired);

    code_load(code, R1, LOCAL(now), WORD);
    code_combine(code, R1, BPF_SUB, R2);
    code_store(code, OPEN_CALL(duration), R1, WORD);
    code_store_number(code, OPEN_CALL(began), 0, WORD);
    serve_pair(generator, pairing);
    if (!taken->is_by_thread)
        code_delete(code, taken->map, LOCAL(key));
    code_goto(code, done);
    code_place(code, is_unpaired);
    count_one(generator, taken, offsetof(struct pair_counts, n_unpaired));
    code_place(code, done);
}

/* Into R9. */
static void find_or_add_call(struct generator *generator, const struct taken *taken,
                             code_label is_full)
{
    struct code *code = &generator->code;
    code_label found = code_new_label(code);
    code_look_up(code, taken->map, LOCAL(key));
    code_jump(code, R0, BPF_JNE, 0, found);
    code_map(code, R1, taken->map);
    code_address(code, R2, LOCAL(key));
    code_map_value(code, R3, generator->offload->shared_map, IN_SHARED(zeroes));
    code_set(code, R4, BPF_ANY);
    code_call(code, BPF_FUNC_map_update_elem);
    code_look_up(code, taken->map, LOCAL(key));
    code_jump(code, R0, BPF_JEQ, 0, is_full);
    code_place(code, found);
    code_move(code, R9, R0);
}

static void keep_record(struct code *code, const struct site *site)
{
    if (site->capacity == site->fixed_size && site->fixed_size <= MAX_STACK_RECORD) {
        code_copy(code, OPEN_RECORD, AT(RECORD, 0), site->fixed_size);
    } else {
        code_address(code, R1, OPEN_RECORD);
        code_move(code, R2, SIZE);
        code_move(code, R3, RECORD);
        code_call(code, BPF_FUNC_probe_read_kernel);
    }
    code_store(code, OPEN_CALL(size), SIZE, WORD);
    code_load(code, R0, LOCAL(host_pid), sizeof(uint32_t));
    code_store(code, OPEN_CALL(host_pid), R0, sizeof(uint32_t));
    code_call(code, BPF_FUNC_get_smp_processor_id);
    code_store(code, OPEN_CALL(cpu), R0, sizeof(uint32_t));
    code_call(code, BPF_FUNC_ktime_get_ns);
    code_store(code, OPEN_CALL(began), R0, WORD);
}

static void begin_pair(struct generator *generator, const struct pairing *pairing)
{
    struct code *code = &generator->code;
    const struct taken *taken = pairing->taken;
    code_label is_free = code_new_label(code), is_full = code_new_label(code);
    code_label done = code_new_label(code);
    jump_if_given_back(generator, taken, done);
    store_key(generator, pairing, done);
    find_or_add_call(generator, taken, is_full);
    code_load(code, R1, OPEN_CALL(began), WORD);
    code_jump(code, R1, BPF_JEQ, 0, is_free);
    count_one(generator, taken, offsetof(struct pair_counts, n_unpaired));
    code_place(code, is_free);
    keep_record(code, generator->site);
    code_goto(code, done);

    code_place(code, is_full);
    count_one(generator, taken, offsetof(struct pair_counts, n_lost));
    code_place(code, done);
}

static void relay(struct generator *generator, const struct taken *taken)
{
    code_label done = code_new_label(&generator->code);
    jump_if_given_back(generator, taken, done);
    deliver_plainly(generator, KIND_RELAYED, taken->number,
                    taken->has_stacks && generator->site->event->stacks);
    code_place(&generator->code, done);
}

/* ---- A site ---------------------------------------------------------------------------------- */

/* The clock is read first at an end and last at a beginning, so a pair holds little of our time. */
void sinks_take(struct generator *generator)
{
    const struct site *site = generator->site;
    if (site->is_plain) {
        serve_site(generator);
        return;
    }
    if (site->ends->len > 0) {
        code_call(&generator->code, BPF_FUNC_ktime_get_ns);
        code_store(&generator->code, LOCAL(now), R0, WORD);
    }
    FOR_EACH (const struct pairing, pairing, site->ends)
        end_pair(generator, pairing);
    serve_site(generator);
    FOR_EACH (const struct taken, taken, site->relays)
        relay(generator, taken);
    FOR_EACH (const struct pairing, pairing, site->begins)
        begin_pair(generator, pairing);
}

void sinks_preselect(struct generator *generator, code_label unwanted)
{
    struct code *code = &generator->code;
    const struct site *site = generator->site;
    struct view view = {site->event, site, .lacks_pointees = true};
    if (site->is_plain || site->taken->len > 0)
        return;
    code_label wanted = code_new_label(code);
    condition_any(code, &view, site->demand.rows, wanted);
    condition_any(code, &view, site->demand.tally.clauses, wanted);
    code_goto(code, unwanted);
    code_place(code, wanted);
}
