/* The first row with a key is delivered as an example, and those that repeat it are counted. A row
 * that cannot be counted, as when the table is full, is delivered: nothing is lost by counting. */
#include "sinks.h"

#define KEY(word)                                                                                  \
    AT(RECORD, offsetof(struct key_prefix, key) + (word)*WORD - sizeof(struct key_prefix))
#define IN_HEAD(member) AT(RECORD, KEY(0).offset + offsetof(struct key_head, member))
#define COUNTS(member) AT(R9, offsetof(struct counts, member))
#define FRESH(member) AT(FP, LOCAL(fresh).offset + offsetof(struct counts, member))

/* A double holds the first exactly, and adding it to the second does not overflow. */
#define MAX_VALUE (INT64_C(1) << 53)
#define MAX_SUM (INT64_C(1) << 62)

static void jump_if_beyond(struct code *code, enum reg value, bool is_signed, int64_t bound,
                           code_label label)
{
    code_set(code, R2, bound);
    code_jump_on(code, value, is_signed ? BPF_JSGE : BPF_JGE, R2, label);
    code_set(code, R2, -bound);
    code_jump_on(code, value, BPF_JSLE, R2, label);
}

/* ---- Keys ------------------------------------------------------------------------------------ */

/* The head is put together in a register: a load that spans several stores is slow. */
static void store_head(struct code *code, const struct view *view, const struct tally *tally,
                       uint8_t query, code_label unwanted)
{
    code_set(code, R9, 0);
    for (guint i = 0; i < tally->clauses->len; i++) {
        code_label fails = code_new_label(code);
        condition_require(code, view, &g_array_index(tally->clauses, struct clause, i), fails);
        code_apply(code, R9, BPF_OR, 1 << i);
        code_place(code, fails);
    }
    code_jump(code, R9, BPF_JEQ, 0, unwanted);
    code_apply(code, R9, BPF_LSH, CHAR_BIT);
    code_apply(code, R9, BPF_OR, query);
    code_apply(code, R9, BPF_LSH, CHAR_BIT * offsetof(struct key_head, query));
    code_call(code, BPF_FUNC_get_smp_processor_id);
    code_apply(code, R0, BPF_LSH, CHAR_BIT * offsetof(struct key_head, cpu));
    code_combine(code, R9, BPF_OR, R0);
    code_load(code, R0, IN_HEADER(site), sizeof(uint16_t));
    code_combine(code, R9, BPF_OR, R0);
    code_store(code, KEY(0), R9, WORD);
}

static void store_window(struct generator *generator, const struct view *view, int64_t length,
                         code_label unknown)
{
    struct code *code = &generator->code;
    if (view->end)
        code_load(code, R0, LOCAL(now), WORD);
    else
        code_call(code, BPF_FUNC_ktime_get_ns);
    code_map_value(code, R1, generator->offload->shared_map, IN_SHARED(origin));
    code_load(code, R1, AT(R1, 0), WORD);
    code_jump(code, R1, BPF_JEQ, 0, unknown);
    code_combine(code, R0, BPF_SUB, R1);
    code_set(code, R1, length);
    code_combine(code, R0, BPF_DIV, R1);
    code_store(code, KEY(1), R0, WORD);
}

/* The last word, if it is for a bucket, is left zero. */
static void store_rest(struct generator *generator, const struct view *view,
                       const struct tally *tally, code_label uncountable)
{
    struct code *code = &generator->code;
    uint32_t word = 1;
    if (tally->window != PAV_WHOLE_RUN) {
        store_window(generator, view, tally->window, uncountable);
        word++;
    }
    for (guint i = 0; i < tally->key_fields->len; i++) {
        uint32_t field = g_array_index(tally->key_fields, uint32_t, i);
        view_store_key(code, view, field, KEY(word), uncountable);
        word += view_key_words(view, field);
    }
    code_zero(code, KEY(word), (tally->n_key_words - word) * WORD);
}

/* The subject with all but its leading bits cleared. A negative one is left as it is. */
static void store_bucket(struct code *code, const struct tally *tally)
{
    code_load(code, R1, LOCAL(subject), WORD);
    code_move(code, R2, R1);
    code_apply(code, R2, BPF_RSH, (int32_t)tally->bucket_bits);
    for (int32_t shift = 1; shift < 64; shift *= 2) {
        code_move(code, R3, R2);
        code_apply(code, R3, BPF_RSH, shift);
        code_combine(code, R2, BPF_OR, R3);
    }
    code_apply(code, R2, BPF_XOR, -1);
    code_move(code, R3, R1);
    code_apply(code, R3, BPF_ARSH, 63);
    code_combine(code, R2, BPF_OR, R3);
    code_combine(code, R1, BPF_AND, R2);
    code_store(code, KEY(tally->n_key_words - 1), R1, WORD);
    code_store_number(code, IN_HEAD(is_bucket), true, sizeof(uint16_t));
}

/* ---- Counts ---------------------------------------------------------------------------------- */

static void look_up(struct code *code, int map, code_label is_new)
{
    code_look_up(code, map, KEY(0));
    code_jump(code, R0, BPF_JEQ, 0, is_new);
    code_move(code, R9, R0);
}

/* Jumps if the subject is beyond the extreme, which it then becomes. */
static void keep_extreme(struct code *code, struct address extreme, uint8_t is_within,
                         code_label is_beyond)
{
    code_label within = code_new_label(code);
    code_load(code, R1, LOCAL(subject), WORD);
    code_load(code, R2, extreme, WORD);
    code_jump_on(code, R1, is_within, R2, within);
    code_store(code, extreme, R1, WORD);
    code_goto(code, is_beyond);
    code_place(code, within);
}

static void keep_exact_values(struct code *code, const struct tally *tally, code_label is_kept)
{
    code_label has_enough = code_new_label(code);
    code_load(code, R1, COUNTS(n_delivered), WORD);
    code_jump(code, R1, BPF_JGE, (int32_t)tally->n_exact, has_enough);
    code_apply(code, R1, BPF_ADD, 1);
    code_store(code, COUNTS(n_delivered), R1, WORD);
    code_goto(code, is_kept);
    code_place(code, has_enough);
}

static void add_repeat(struct generator *generator, const struct tally *tally, code_label too_large)
{
    struct code *code = &generator->code;
    if (tally->subject >= 0) {
        code_load(code, R1, COUNTS(sum), WORD);
        jump_if_beyond(code, R1, true, MAX_SUM, too_large);
        code_load(code, R1, LOCAL(subject), WORD);
        add_to_counter(generator, COUNTS(sum));
    }
    code_set(code, R1, 1);
    add_to_counter(generator, COUNTS(n_repeats));
}

/* A key whose example found no room is taken out again, as nobody would ever read it. */
static void add_key(struct generator *generator, const struct view *view,
                    const struct demand *demand, uint8_t query, struct outcomes outcomes)
{
    struct code *code = &generator->code;
    const struct tally *tally = &demand->tally;
    int map = generator->offload->tally_maps[tally->n_key_words];
    code_zero(code, LOCAL(fresh), sizeof(struct counts));
    if (tally->subject >= 0) {
        code_copy(code, FRESH(least), LOCAL(subject), WORD);
        code_copy(code, FRESH(greatest), LOCAL(subject), WORD);
    }
    code_map(code, R1, map);
    code_address(code, R2, KEY(0));
    code_address(code, R3, LOCAL(fresh));
    code_set(code, R4, BPF_NOEXIST);
    code_call(code, BPF_FUNC_map_update_elem);
    code_jump(code, R0, BPF_JNE, 0, outcomes.uncountable);
    code_zero(code, KEY(tally->n_key_words), (MAX_KEY_WORDS - tally->n_key_words) * WORD);
    deliver(generator, view, demand, view->end ? KIND_PAIR_EXAMPLE : KIND_EXAMPLE, query);
    code_jump(code, R0, BPF_JEQ, 0, outcomes.done);
    code_delete(code, map, KEY(0));
    code_goto(code, outcomes.done);
}

void counting_take(struct generator *generator, const struct view *view,
                   const struct demand *demand, uint8_t query, struct outcomes outcomes)
{
    struct code *code = &generator->code;
    const struct tally *tally = &demand->tally;
    int map = generator->offload->tally_maps[tally->n_key_words];
    code_label is_new = code_new_label(code);
    store_head(code, view, tally, query, outcomes.unwanted);
    if (view->site->capacity > view->site->fixed_size || view->site->has_pointees) {
        code_load(code, R1, IN_HEADER(is_incomplete), 1);
        code_jump(code, R1, BPF_JNE, 0, outcomes.uncountable);
    }
    store_rest(generator, view, tally, outcomes.uncountable);
    if (tally->subject >= 0) {
        view_load_number(code, view, tally->subject, outcomes.uncountable);
        jump_if_beyond(code, R1, view_number_type(view, tally->subject).is_signed, MAX_VALUE,
                       outcomes.uncountable);
        code_store(code, LOCAL(subject), R1, WORD);
    }
    look_up(code, map, is_new);
    if (tally->kind >= PAV_SHORTCUT_EXTREMES) {
        keep_extreme(code, COUNTS(least), BPF_JSGE, outcomes.uncountable);
        keep_extreme(code, COUNTS(greatest), BPF_JSLE, outcomes.uncountable);
    }
    if (tally->kind == PAV_SHORTCUT_DISTRIBUTION) {
        keep_exact_values(code, tally, outcomes.uncountable);
        store_bucket(code, tally);
        look_up(code, map, is_new);
    }
    add_repeat(generator, tally, outcomes.uncountable);
    code_goto(code, outcomes.done);
    code_place(code, is_new);
    add_key(generator, view, demand, query, outcomes);
}
