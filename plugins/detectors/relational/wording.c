#include "wording.h"

#include <math.h>

#include "thresholds.h"

struct figure figure(double number)
{
    struct figure result;
    int decimals = number > 0 ? 2 - (int)floor(log10(number)) : 0;
    g_snprintf(result.text, sizeof result.text, "%.*f", CLAMP(decimals, 0, 9), number);
    char *end = result.text + strlen(result.text);
    while (strchr(result.text, '.') && (end[-1] == '0' || end[-1] == '.'))
        *--end = '\0';
    return result;
}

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

const char *wording_decider(const struct wording *wording, const struct relation *relation)
{
    const struct link *guard = find_guard(wording, relation);
    if (guard)
        return study_name(wording->study, guard->other);
    uint32_t parent = context_at(wording, relation->event)->parent;
    return wording_context(wording, parent == CONTEXT_ROOT ? relation->event : parent);
}

char *wording_place(const struct wording *wording, uint32_t context)
{
    if (!wording->study->program)
        return NULL;
    const struct context *callee = context_at(wording, context);
    return executable_place_of_call(wording->study->program,
                                    context_at(wording, callee->parent)->routine, callee->routine);
}

static void put_step(const struct wording *wording, const struct relation *step, GString *out)
{
    const char *event = wording_context(wording, step->event);
    const char *parent = wording_context(wording, context_at(wording, step->event)->parent);
    g_autofree char *reference = wording_reference(wording, step);
    switch (step->kind) {
    case RELATION_NEST:
        g_string_append_printf(out, "\n  %s calls %s", parent, event);
        break;
    case RELATION_SEQUENCE:
        g_string_append_printf(out, "\n  after %s, %s calls %s", reference, parent, event);
        break;
    case RELATION_KEY:
        g_string_append_printf(out, "\n  what %s was given next reaches %s, from %s", reference,
                               event, parent);
        break;
    case RELATION_BACKWARD:
        g_string_append_printf(out, "\n  %s calls %s with values that %s did not return", parent,
                               event, study_name(wording->study, step->reference));
        break;
    }
    g_autofree char *place = wording_place(wording, step->event);
    if (place)
        g_string_append_printf(out, " (%s)", place);
}

void wording_put_chain(const struct wording *wording, const struct cause *cause, GString *out)
{
    for (guint i = cause->step + 1; i-- > 0;)
        put_step(wording, walk_step(&cause->walk, i), out);
}
