#include "findings.h"

#include "branch.h"
#include "detectors/relational/figures.h"
#include "detectors/relational/thresholds.h"
#include "path.h"

#define MAX_COMPANIONS 2

struct reporter {
    const struct analysis *analysis;
    struct pav_instance *self;
    int64_t time;
};

static const char *name_of(const struct analysis *analysis, uint32_t function)
{
    return locations_name(analysis->graph.locations, function);
}

static char *place_of(const struct analysis *analysis, uint32_t location)
{
    return source_line_name(locations_at(analysis->graph.locations, location)->line);
}

/* ---- Ratios ---------------------------------------------------------------------------------- */

static char *name_loop(const struct analysis *analysis, const struct node *loop)
{
    const char *function = name_of(analysis, loop->function);
    FOR_POINTERS (const struct edge, edge, loop->in) {
        g_autofree char *place = place_of(analysis, edge->origin.location);
        if (place)
            return g_strdup_printf("the loop at %s", place);
    }
    return g_strdup_printf("the loop in %s", function);
}

static char *name_parent(const struct analysis *analysis, const struct node *parent)
{
    g_autofree char *loop = node_is_loop(parent) ? name_loop(analysis, parent) : NULL;
    return loop ? g_strconcat("round of ", loop, NULL)
                : g_strconcat("call of ", name_of(analysis, parent->function), NULL);
}

static bool is_handover(const struct ratio *ratio)
{
    return ratio->kind == RATIO_CALLS && ratio->edge->is_handover;
}

/* That a function is called once where its code used to be is no news. What that costs is. */
static struct described_relation describe_handover(const struct analysis *analysis,
                                                   const struct ratio *ratio)
{
    g_autofree char *per = name_parent(analysis, ratio->parent);
    const double *cost = ratio->edge->parent_cost;
    return (struct described_relation){
        "cost",
        g_strdup("instructions"),
        g_strdup(name_of(analysis, ratio_function(ratio))),
        g_strdup_printf("Instructions per %s, with all that it calls,", per),
        {cost[GOOD] / ratio->references[GOOD], cost[BAD] / ratio->references[BAD]}};
}

static struct described_relation describe(const struct analysis *analysis,
                                          const struct ratio *ratio)
{
    static const char *const kinds[N_RATIO_KINDS] = {
        [RATIO_CALLS] = "calls",          [RATIO_ENTRIES] = "entries",
        [RATIO_SELF] = "instructions",    [RATIO_ITERATIONS] = "loop",
        [RATIO_LIBRARY] = "library",      [RATIO_DEPTH] = "recursion",
        [RATIO_OUTERMOST_CALLS] = "calls"};
    if (is_handover(ratio))
        return describe_handover(analysis, ratio);
    const char *parent = name_of(analysis, ratio->parent->function);
    const char *child = name_of(analysis, ratio->child->function);
    /* That a loop is now entered says less than how long it runs. */
    bool is_new_loop = ratio->kind == RATIO_ENTRIES && ratio->events[GOOD] == 0;
    g_autofree char *loop = node_is_loop(ratio->child) ? name_loop(analysis, ratio->child) : NULL;
    g_autofree char *per = name_parent(analysis, ratio->parent);
    struct described_relation relation = {
        is_new_loop ? kinds[RATIO_ITERATIONS] : kinds[ratio->kind],
        .means = {ratio_mean(ratio, GOOD), ratio_mean(ratio, BAD)}};

    switch (ratio->kind) {
    case RATIO_ENTRIES:
        relation.words =
            g_strdup_printf("%s of %s per %s", is_new_loop ? "Rounds" : "Entries", loop, per);
        if (is_new_loop)
            relation.means[BAD] *= ratio->child->count[BAD] / node_entries(ratio->child, BAD);
        break;
    case RATIO_ITERATIONS:
        relation.words = g_strdup_printf("Rounds of %s per entry", loop);
        break;
    case RATIO_SELF:
        relation.words = g_strdup_printf("Own instructions per %s", per);
        break;
    case RATIO_LIBRARY:
        relation.words = g_strdup_printf("Instructions per call of %s from %s", child, parent);
        break;
    case RATIO_DEPTH:
        relation.words = g_strdup_printf("Calls of %s per outermost call", parent);
        break;
    case RATIO_OUTERMOST_CALLS:
        relation.words = g_strdup_printf("Calls of %s per outermost call of %s", child, parent);
        break;
    default:
        relation.words = g_strdup_printf("Calls of %s per %s", child, per);
        break;
    }
    bool counts_instructions = ratio->kind == RATIO_SELF || ratio->kind == RATIO_LIBRARY;
    relation.event = loop ? g_strconcat("loop in ", child, NULL)
                          : g_strdup(counts_instructions ? "instructions" : child);
    relation.reference = node_is_loop(ratio->parent) && ratio->kind != RATIO_ITERATIONS &&
                                 ratio->kind != RATIO_LIBRARY
                             ? g_strconcat("loop in ", parent, NULL)
                             : g_strdup(ratio->kind == RATIO_LIBRARY ? child : parent);
    return relation;
}

static void put_other_ratio(struct finding_builder *builder, const struct analysis *analysis,
                            const char *introduction, const struct ratio *ratio)
{
    if (!ratio)
        return;
    struct described_relation relation = describe(analysis, ratio);
    relation.words[0] = g_ascii_tolower(relation.words[0]);
    g_string_append_printf(builder->message, "\n%s %s: ", introduction,
                           name_of(analysis, ratio_function(ratio)));
    relation_put_sentence(builder->message, relation);
}

static void put_totals(struct finding_builder *builder, const struct analysis *analysis)
{
    double good = analysis->runs[GOOD]->cost;
    double bad = analysis->runs[BAD]->cost;
    builder_add(builder, "good_work", pav_float(good));
    builder_add(builder, "bad_work", pav_float(bad));
    if (builder->rank > 1)
        return;
    g_string_append_printf(builder->message, "\nThe whole run went from %s instructions to %s, ",
                           figure_in_words(good).text, figure_in_words(bad).text);
    if (bad < 2 * good)
        g_string_append_printf(builder->message, "%s%% more.", figure(100 * (bad / good - 1)).text);
    else
        g_string_append_printf(builder->message, "%s times as many.", figure(bad / good).text);
}

/* ---- Root causes ----------------------------------------------------------------------------- */

static void put_change(struct finding_builder *builder, const struct analysis *analysis,
                       uint32_t function)
{
    const struct change *change = &analysis->changes.functions[function];
    if (change->weight < CHANGE_SLIGHT && change->is_unknown)
        return;
    builder_add(builder, "changed", pav_bool(change->weight >= CHANGE_SLIGHT));
    g_string_append(builder->message,
                    change->weight > CHANGE_SLIGHT    ? " Its code has changed."
                    : change->weight == CHANGE_SLIGHT ? " Its code has changed a little."
                    : change->weight > 0
                        ? " Its source seems the same, but was compiled differently."
                        : " Its code has not changed.");
}

static void put_function(struct finding_builder *builder, const struct analysis *analysis,
                         const struct suspect *suspect)
{
    static const char *const reasons[] = {
        [REASON_ITSELF] = "",
        [REASON_CHANGED_CALLER] = " The extra work is in what it calls.",
        [REASON_CHANGED_CALLEE] = " It does the extra work.",
        [REASON_CHANGED_NEARBY] = " It is the change nearest to the extra work.",
        [REASON_NEW_TARGET] = " An indirect call now leads to it.",
        [REASON_TOOK_OVER] = " It is new, and has taken over the work of its caller.",
    };
    struct suspect_place place = path_find_place(analysis, suspect);
    const char *function = name_of(analysis, suspect->function);
    builder_add(builder, "function", pav_text(function));
    g_string_append(builder->message, function);
    if (place.host != suspect->function) {
        builder_add(builder, "inlined_in", pav_text(name_of(analysis, place.host)));
        g_string_append_printf(builder->message, ", inlined in %s", name_of(analysis, place.host));
    }
    const char *line =
        builder_add_text(builder, "location", source_line_name(path_line_of(analysis, place)));
    if (line)
        g_string_append_printf(builder->message, ", at %s", line);
    g_string_append_c(builder->message, '.');
    put_change(builder, analysis, suspect->function);
    g_string_append_printf(builder->message, "%s\n", reasons[suspect->reason]);
}

static void put_branch(struct finding_builder *builder, const struct analysis *analysis,
                       const struct ratio *ratio)
{
    struct changed_branch branch = branch_find(&analysis->graph, ratio);
    const char *place = builder_add_text(builder, "branch", place_of(analysis, branch.location));
    if (!place)
        return;
    builder_add(builder, "good_taken", pav_float(branch.taken[GOOD]));
    builder_add(builder, "bad_taken", pav_float(branch.taken[BAD]));
    /* A loop that goes round 99.9% or 99.99% of the time is better known by how often it ends. */
    bool is_loop = ratio->kind == RATIO_ITERATIONS;
    double shown[N_RUNS];
    for (enum run run = GOOD; run < N_RUNS; run++)
        shown[run] = 100 * (is_loop ? 1 - branch.taken[run] : branch.taken[run]);
    g_string_append_printf(builder->message,
                           "\nThe branch at %s %s %s%% of the time, and now does %s%% of the time.",
                           place, is_loop ? "left the loop" : "went that way",
                           figure(shown[GOOD]).text, figure(shown[BAD]).text);
}

static void put_related(struct finding_builder *builder, const struct analysis *analysis,
                        const struct suspect *suspect)
{
    const struct growth *growth = suspect->growth;
    for (guint i = 0; i < MIN(growth->absorbed->len, MAX_COMPANIONS); i++)
        put_other_ratio(builder, analysis, "With it, in",
                        ((struct growth *)growth->absorbed->pdata[i])->ratio);
    if (growth->ratio->kind == RATIO_ITERATIONS || growth->ratio->kind == RATIO_CALLS)
        put_other_ratio(builder, analysis, "In step with it, in",
                        analysis_in_step(analysis, growth->ratio));
    FOR_ELEMENTS (const uint32_t, other, suspect->alternatives)
        g_string_append_printf(builder->message, "%s%s",
                               other_index == 0 ? "\nLess likely causes of this: " : ", ",
                               name_of(analysis, *other));
    if (suspect->alternatives->len > 0)
        g_string_append_c(builder->message, '.');
}

static void report_suspect(const struct reporter *reporter, const struct suspect *suspect,
                           unsigned rank)
{
    const struct analysis *analysis = reporter->analysis;
    const struct ratio *ratio = suspect->growth->ratio;
    g_autoptr(GArray) steps = steps_new();
    uint32_t symptom = path_add_steps(analysis, suspect, steps);

    struct finding_builder builder = builder_start_cause(reporter->self, reporter->time, rank);
    put_function(&builder, analysis, suspect);
    builder_put_relation(&builder, describe(analysis, ratio));
    if (!is_handover(ratio))
        put_branch(&builder, analysis, ratio);
    builder_put_share(&builder, suspect->share, NULL, name_of(analysis, symptom));
    put_related(&builder, analysis, suspect);
    put_totals(&builder, analysis);
    if (analysis->input) {
        builder_add(&builder, "input_growth", pav_float(analysis->input->rise));
        if (rank == 1 && analysis->input->rise > MIN_RISE)
            put_other_ratio(&builder, analysis, "Part of that looks like more input, in",
                            analysis->input);
    }
    steps_put(steps, &builder, analysis->runs[BAD]->built);
    builder_report(&builder);
}

/* ---- Other answers --------------------------------------------------------------------------- */

static void report_input(const struct reporter *reporter)
{
    const struct analysis *analysis = reporter->analysis;
    const struct ratio *input = analysis->input;
    const char *entry = name_of(analysis, ratio_function(input));
    struct finding_builder builder =
        builder_start_input(reporter->self, reporter->time, 1, entry, input->rise);
    builder_add_text(&builder, "location", place_of(analysis, input->edge->origin.location));
    builder_put_relation(&builder, describe(analysis, input));
    g_string_append_printf(
        builder.message, "\nIf the two runs had the same input, the cause is there, in %s.", entry);
    put_other_ratio(&builder, analysis, "In step with it, in", analysis_in_step(analysis, input));
    put_totals(&builder, analysis);
    builder_report(&builder);
}

static void report_unexplained(const struct reporter *reporter)
{
    struct finding_builder builder =
        builder_start(reporter->self, reporter->time, "unexplained", 1);
    g_string_append(builder.message,
                    "More work, but no function of the program's own accounts for a tenth of it.");
    put_totals(&builder, reporter->analysis);
    g_string_append_printf(builder.message,
                           "\nIt may be spread thinly, or lie in start-up, stripped code or a "
                           "system library; --set %s.program=LIBRARY looks inside one.",
                           reporter->self->name);
    builder_report(&builder);
}

static void check_kinship(const struct reporter *reporter)
{
    const struct analysis *analysis = reporter->analysis;
    unsigned counts[N_RUNS] = {0};
    unsigned common = 0;
    for (uint32_t i = 0; i < analysis->changes.n_functions; i++) {
        const bool *exists = analysis->changes.functions[i].exists;
        if (g_str_equal(name_of(analysis, i), "main"))
            continue;
        counts[GOOD] += exists[GOOD];
        counts[BAD] += exists[BAD];
        common += exists[GOOD] && exists[BAD];
    }
    if (common < MIN_KINSHIP * MIN(counts[GOOD], counts[BAD]))
        pav_log(reporter->self, PAV_LOG_WARNING,
                "the good run, of %s, seems to be of another program: only %u of its %u functions "
                "are in %s",
                analysis->runs[GOOD]->program, common, counts[GOOD], analysis->runs[BAD]->program);
}

void analysis_report(const struct analysis *analysis, struct pav_instance *self, int64_t time)
{
    struct reporter reporter = {analysis, self, time};
    check_kinship(&reporter);
    FOR_ELEMENTS (const struct suspect, suspect, analysis->suspects)
        report_suspect(&reporter, suspect, suspect_index + 1);
    if (analysis->answer == ANSWER_MORE_INPUT)
        report_input(&reporter);
    if (analysis->answer == ANSWER_UNEXPLAINED)
        report_unexplained(&reporter);
    if (analysis->answer == ANSWER_NOTHING)
        pav_log(self, PAV_LOG_SUMMARY,
                "the run went from %s instructions to %s (%+.2f%%), which is within the threshold "
                "of %g%%",
                figure_in_words(analysis->runs[GOOD]->cost).text,
                figure_in_words(analysis->runs[BAD]->cost).text,
                100 * analysis->extra / analysis->runs[GOOD]->cost,
                pav_option_float(self, "threshold"));
}
