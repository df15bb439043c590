#include "changes.h"

#include <math.h>

/* Functions with more lines are not aligned. */
#define MAX_LINES 10000
/* Optimisation adds and removes a few marks. An edit moves at least this many, or this part. */
#define MIN_MOVED_MARKS 2
#define MIN_DIFFERENT_PART 0.3

/* One run's code. */
struct build {
    const struct recording *recording;
    GHashTable *by_symbol; /* A GPtrArray of machine functions for each. */
    GArray *all_marks;
    GArray *differing_marks; /* Of the machine functions that the other build has not. */
    bool *has_body;          /* By routine: it ran as a machine function. */
};

struct marks {
    const struct mark *first;
    guint count;
};

static bool has_run(const struct machine_function *function)
{
    return function->instructions->len > 0;
}

static void raise_weight(struct changes *changes, uint32_t function, double weight)
{
    changes->functions[function].weight = fmax(changes->functions[function].weight, weight);
}

static struct build build_index(struct changes *changes, const struct recording *recording,
                                enum run run)
{
    struct build build = {
        recording,
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
        array_of(struct mark), array_of(struct mark), g_new0(bool, changes->n_functions)};
    FOR_POINTERS (struct machine_function, function, recording->functions) {
        if (!g_hash_table_contains(build.by_symbol, function->symbol))
            g_hash_table_insert(build.by_symbol, function->symbol, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(build.by_symbol, function->symbol), function);
        g_array_append_vals(build.all_marks, function->marks->data, function->marks->len);
        build.has_body[function->routine] |= has_run(function);
    }
    marks_sort(build.all_marks);
    FOR_ELEMENTS (const struct mark, mark, build.all_marks)
        changes->functions[mark->function].exists[run] = true;
    return build;
}

static void build_clear(struct build *build)
{
    g_hash_table_unref(build->by_symbol);
    g_array_unref(build->all_marks);
    g_array_unref(build->differing_marks);
    g_free(build->has_body);
}

/* ---- Machine functions ----------------------------------------------------------------------- */

static void compare_constants(struct changes *changes, const struct locations *locations,
                              const struct machine_function *good,
                              const struct machine_function *bad)
{
    guint other = 0;
    FOR_ELEMENTS (const struct instruction, instruction, bad->instructions) {
        while (other + 1 < good->instructions->len &&
               instruction_at(good, other)->ordinal < instruction->ordinal)
            other++;
        if (instruction_at(good, other)->ordinal == instruction->ordinal &&
            instruction_at(good, other)->constant != instruction->constant)
            raise_weight(changes, locations_at(locations, instruction->location)->function,
                         CHANGE_SLIGHT);
    }
}

static void pair_twins(struct changes *changes, const struct locations *locations,
                       const struct build *good, const struct recording *bad)
{
    FOR_POINTERS (struct machine_function, function, bad->functions) {
        const GPtrArray *candidates = g_hash_table_lookup(good->by_symbol, function->symbol);
        if (!candidates || !function->shape || !has_run(function))
            continue;
        FOR_POINTERS (struct machine_function, candidate, candidates) {
            if (candidate->shape != function->shape || !has_run(candidate) ||
                changes_twin(changes, candidate))
                continue;
            g_hash_table_insert(changes->twins, function, candidate);
            g_hash_table_insert(changes->twins, candidate, function);
            compare_constants(changes, locations, candidate, function);
            break;
        }
    }
}

static void compare_shape(struct changes *changes, struct build *own, const struct build *other,
                          const struct machine_function *function)
{
    const GPtrArray *candidates = g_hash_table_lookup(other->by_symbol, function->symbol);
    bool is_unknown = !function->shape || (!candidates && !other->recording->is_whole);
    bool matters = has_run(function);
    for (guint i = 0; candidates && i < candidates->len; i++) {
        const struct machine_function *candidate = candidates->pdata[i];
        if (function->shape && candidate->shape == function->shape)
            return;
        is_unknown |= !candidate->shape;
        matters |= has_run(candidate);
    }
    if (!matters)
        return;
    if (is_unknown) {
        changes->functions[function->routine].is_unknown = true;
        FOR_ELEMENTS (const struct mark, mark, function->marks)
            changes->functions[mark->function].is_unknown = true;
        return;
    }
    raise_weight(changes, function->routine,
                 function->marks->len > 0 ? CHANGE_OF_LAYOUT : CHANGE_LIKELY);
    g_array_append_vals(own->differing_marks, function->marks->data, function->marks->len);
}

/* ---- Functions of the source ----------------------------------------------------------------- */

static guint first_mark_from(const GArray *sorted, uint32_t function)
{
    guint low = 0;
    for (guint high = sorted->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(sorted, struct mark, middle).function < function)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct marks marks_of(const GArray *sorted, uint32_t function)
{
    guint first = first_mark_from(sorted, function);
    guint count = first_mark_from(sorted, function + 1) - first;
    return (struct marks){count ? &g_array_index(sorted, struct mark, first) : NULL, count};
}

/* `reinlined` says that only one build has inlined it, which leaves out some of its code. */
static double weigh_marks(struct marks good, struct marks bad, bool reinlined)
{
    if (good.count == 0)
        return CHANGE_LIKELY;
    guint common = 0;
    for (guint i = 0, j = 0; i < good.count && j < bad.count;) {
        int order = mark_compare(&good.first[i], &bad.first[j]);
        common += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    guint moved = MIN(good.count, bad.count) - common;
    guint different = good.count + bad.count - 2 * common;
    if (different == 0 || (reinlined && moved < MIN_MOVED_MARKS))
        return 0;
    return moved >= MIN_MOVED_MARKS || different >= MIN_DIFFERENT_PART * (different + common)
               ? CHANGE_CERTAIN
               : CHANGE_SLIGHT;
}

/* Without the source, a line is known by the columns that have code. */
static GArray *hash_columns(struct marks marks)
{
    GArray *lines = array_of(uint32_t);
    for (const struct mark *mark = marks.first; mark < marks.first + marks.count; mark++) {
        if (mark->offset < 0 || mark->offset >= MAX_LINES)
            continue;
        g_array_set_size(lines, mark->offset + 1);
        uint32_t *hash = &g_array_index(lines, uint32_t, mark->offset);
        *hash = hash_add(*hash, mark->column);
    }
    return lines;
}

static const GArray *text_of(const struct build *build, uint32_t function)
{
    const GArray *text = g_hash_table_lookup(build->recording->texts, GUINT_TO_POINTER(function));
    return text && text->len > 0 && text->len <= MAX_LINES ? text : NULL;
}

/* A text ends with the last line that has code, so only the common length can be compared. */
static bool texts_differ(const GArray *good, const GArray *bad)
{
    return good && bad &&
           memcmp(good->data, bad->data, MIN(good->len, bad->len) * sizeof(uint32_t)) != 0;
}

/* `trusts_texts` is false if no function's text differs, as when only a macro or a flag does. */
static void compare_function(struct changes *changes, const struct build builds[N_RUNS],
                             uint32_t function, bool trusts_texts)
{
    struct change *change = &changes->functions[function];
    const GArray *texts[N_RUNS] = {text_of(&builds[GOOD], function),
                                   text_of(&builds[BAD], function)};
    struct marks good = marks_of(builds[GOOD].differing_marks, function);
    struct marks bad = marks_of(builds[BAD].differing_marks, function);
    if (good.count + bad.count == 0 && change->weight == 0)
        return;
    if (texts_differ(texts[GOOD], texts[BAD])) {
        change->weight = CHANGE_CERTAIN;
        change->text_was_edited = true;
        change->alignment = alignment_new(texts[GOOD], texts[BAD]);
        return;
    }
    if (bad.count == 0)
        return;

    bool reinlined =
        good.count == 0 || builds[GOOD].has_body[function] != builds[BAD].has_body[function];
    if (good.count == 0)
        good = marks_of(builds[GOOD].all_marks, function);
    double weight = weigh_marks(good, bad, reinlined);
    if (trusts_texts && texts[GOOD] && texts[BAD]) {
        weight = weight > 0 ? CHANGE_OF_LAYOUT : 0;
    } else if (good.count > 0 && weight > 0 && !(texts[GOOD] && texts[BAD])) {
        g_autoptr(GArray) good_lines = hash_columns(good);
        g_autoptr(GArray) bad_lines = hash_columns(bad);
        change->alignment = alignment_new(good_lines, bad_lines);
    }
    raise_weight(changes, function, weight);
}

void changes_init(struct changes *changes, const struct recording *const runs[N_RUNS],
                  const struct locations *locations)
{
    uint32_t count = routines_count(locations->routines);
    *changes = (struct changes){g_new0(struct change, count), count, g_hash_table_new(NULL, NULL)};
    struct build builds[N_RUNS] = {build_index(changes, runs[GOOD], GOOD),
                                   build_index(changes, runs[BAD], BAD)};
    pair_twins(changes, locations, &builds[GOOD], runs[BAD]);
    for (enum run run = GOOD; run < N_RUNS; run++) {
        FOR_POINTERS (const struct machine_function, function, runs[run]->functions)
            compare_shape(changes, &builds[run], &builds[!run], function);
        marks_sort(builds[run].differing_marks);
    }

    bool trusts_texts = false;
    for (uint32_t i = 0; i < count; i++)
        trusts_texts |= texts_differ(text_of(&builds[GOOD], i), text_of(&builds[BAD], i));
    for (uint32_t i = 0; i < count; i++)
        compare_function(changes, builds, i, trusts_texts);
    build_clear(&builds[GOOD]);
    build_clear(&builds[BAD]);
}

void changes_clear(struct changes *changes)
{
    for (uint32_t i = 0; i < changes->n_functions; i++)
        g_clear_pointer(&changes->functions[i].alignment, alignment_free);
    g_free(changes->functions);
    g_hash_table_unref(changes->twins);
}

bool changes_move_line(const struct changes *changes, uint32_t function, int32_t *offset)
{
    const struct alignment *alignment = changes->functions[function].alignment;
    if (!alignment || *offset < 0 || (guint)*offset >= alignment->to_new->len)
        return !alignment;
    int32_t moved = g_array_index(alignment->to_new, int32_t, *offset);
    if (moved != LINE_GONE)
        *offset = moved;
    return moved != LINE_GONE;
}

bool changes_has_edited(const struct changes *changes, uint32_t function, int64_t offset)
{
    const struct change *change = &changes->functions[function];
    return change->text_was_edited && offset >= 0 && offset < change->alignment->edited->len &&
           g_array_index(change->alignment->edited, bool, offset);
}
