#include "wording.h"

#include "detectors/relational/thresholds.h"

static const struct context *context_at(const struct wording *wording, uint32_t context)
{
    return comparison_at(wording->comparison, BAD, context);
}

const char *wording_context(const struct wording *wording, uint32_t context)
{
    return study_name(wording->study, context_at(wording, context)->routine);
}

const char *wording_kind(const struct wording *wording, const struct relation *relation)
{
    static const char *const kinds[] = {
        [RELATION_NEST] = "nest",
        [RELATION_SEQUENCE] = "sequence",
        [RELATION_KEY] = "key",
        [RELATION_BACKWARD] = "backward",
    };
    const struct pair *pair = wording->study->pair;
    return kinds[pair && !pair_nests(pair) ? RELATION_SEQUENCE : relation->kind];
}

static char *name_slot(const char *function, unsigned slot)
{
    return slot == SLOT_RESULT ? g_strdup_printf("%s.ret", function)
                               : g_strdup_printf("%s.arg%u", function, slot);
}

char *wording_event(const struct wording *wording, const struct relation *relation)
{
    if (relation->kind == RELATION_BACKWARD)
        return name_slot(study_name(wording->study, relation->reference), SLOT_RESULT);
    return g_strdup(wording_context(wording, relation->event));
}

char *wording_reference(const struct wording *wording, const struct relation *relation)
{
    if (relation->kind == RELATION_BACKWARD)
        return name_slot(wording_context(wording, relation->event), relation->slot);
    return g_strdup(wording_context(wording, relation->reference));
}

char *wording_ratio(const struct wording *wording, const struct relation *relation)
{
    g_autofree char *event = wording_event(wording, relation);
    g_autofree char *reference = wording_reference(wording, relation);
    if (relation->kind == RELATION_BACKWARD)
        return g_strdup_printf("the fraction of %s that came from %s", reference, event);
    if (strcmp(event, reference) == 0)
        return g_strdup_printf("recursive calls of %s per outermost %s", event, reference);
    return g_strdup_printf("%s per %s", event, reference);
}

char *wording_key(const struct wording *wording, const struct cause *cause)
{
    for (guint i = cause->step + 1; i-- > 0;) {
        const struct relation *step = walk_step(&cause->walk, i);
        if (step->kind != RELATION_KEY)
            continue;
        g_autofree char *key = name_slot(wording_context(wording, step->event), step->slot);
        return g_strdup_printf("%s last used by %s", key,
                               wording_context(wording, step->reference));
    }
    return NULL;
}

static const struct link *find_guard(const struct wording *wording, const struct relation *relation)
{
    const struct context *event = context_at(wording, relation->event);
    const struct link *guard = context_commonest_link(event, LINK_GUARD);
    return guard && (double)guard->count >= MAJORITY * (double)event->calls ? guard : NULL;
}

char *wording_guard(const struct wording *wording, const struct relation *relation)
{
    static const char *const signs[] = {
        [SIGN_ZERO] = "0", [SIGN_NEGATIVE] = "< 0", [SIGN_POSITIVE] = "> 0"};
    const struct link *guard = find_guard(wording, relation);
    if (!guard)
        return NULL;
    return g_strdup_printf("%s returned %s", study_name(wording->study, guard->other),
                           signs[guard->slot]);
}

uint32_t wording_decider(const struct wording *wording, const struct relation *relation)
{
    const struct link *guard = find_guard(wording, relation);
    if (guard)
        return guard->other;
    uint32_t parent = context_at(wording, relation->event)->parent;
    return context_at(wording, parent == CONTEXT_ROOT ? relation->event : parent)->routine;
}

struct source_line wording_place(const struct wording *wording, uint32_t context)
{
    const struct executable *program = wording->study->program;
    if (!program)
        return (struct source_line){0};
    uint32_t callee = context_at(wording, context)->routine;
    uint32_t caller = context_at(wording, context_at(wording, context)->parent)->routine;
    const struct census *const *runs = wording->question->runs;
    const struct return_site *site = census_find_site(runs[GOOD], runs[BAD], caller, callee);
    return site ? executable_line_of_call(program, site->address)
                : executable_line_of_tail_call(program, caller, callee);
}

static char *describe_step(const struct wording *wording, const struct relation *step)
{
    const char *event = wording_context(wording, step->event);
    const char *parent = wording_context(wording, context_at(wording, step->event)->parent);
    g_autofree char *reference = wording_reference(wording, step);
    switch (step->kind) {
    case RELATION_SEQUENCE:
        return g_strdup_printf("after %s, %s calls %s", reference, parent, event);
    case RELATION_KEY:
        return g_strdup_printf("what %s was given next reaches %s, from %s", reference, event,
                               parent);
    case RELATION_BACKWARD:
        return g_strdup_printf("%s calls %s with values that %s did not return", parent, event,
                               study_name(wording->study, step->reference));
    default:
        return g_strdup_printf("%s calls %s", parent, event);
    }
}

GArray *wording_steps(const struct wording *wording, const struct cause *cause)
{
    GArray *steps = steps_new();
    for (guint i = cause->step + 1; i-- > 0;) {
        const struct relation *relation = walk_step(&cause->walk, i);
        struct step *step = steps_add(steps, describe_step(wording, relation),
                                      wording_place(wording, relation->event));
        step->lines[STEP_MARGIN].is_counted = true;
        for (enum run run = GOOD; run < N_RUNS; run++)
            step->lines[STEP_MARGIN].counts[run] =
                comparison_calls(wording->comparison, run, relation->event);
    }
    return steps;
}
