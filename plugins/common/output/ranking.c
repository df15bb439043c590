#include "common/output/ranking.h"

#include <math.h>

static const char OTHER_KEY[] = "(other)";

static bool is_usable(const struct pav_value *value)
{
    return value->kind != PAV_NONE && !(value->kind == PAV_FLOAT && isnan(value->as.f));
}

/* Numbers come before text, and that before what is absent, whichever way the order runs. */
static int compare_values(const struct pav_value *a, const struct pav_value *b, bool ascending)
{
    int a_class = !is_usable(a) ? 2 : pav_is_string(a);
    int b_class = !is_usable(b) ? 2 : pav_is_string(b);
    if (a_class != b_class || !is_usable(a))
        return a_class - b_class;
    int order;
    if (pav_is_string(a)) {
        order = memcmp(a->as.text, b->as.text, MIN(a->length, b->length));
        order = order ? order : (a->length > b->length) - (a->length < b->length);
    } else {
        order = pav_value_test(a, PAV_LESS, b) ? -1 : pav_value_test(a, PAV_GREATER, b);
    }
    return ascending ? order : -order;
}

/* Equal values go by their keys, so that they keep their places from one window to the next. */
static int compare_ranked(const void *one, const void *other, void *context)
{
    const struct ranked *a = one, *b = other;
    const struct ranking *ranking = context;
    int order = compare_values(&a->rank, &b->rank, ranking->order.ascending);
    for (size_t i = 0; order == 0 && i < PAV_MAX_KEYS && a->keys[i] && b->keys[i]; i++)
        order = compare_values(a->keys[i], b->keys[i], true);
    return order ? order : (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

/* Fills in what the order needs, which borrows from the finding's row. */
static void place(const struct ranking *ranking, const struct pav_finding *finding,
                  struct ranked *ranked)
{
    if (finding_field(finding, ranking->order.field))
        ranked->rank = *pav_row_field(finding->row, ranking->order.field);
    else
        ranked->rank = pav_is_number(&finding->value) ? finding->value : pav_none();
    const char *const *keys = finding_window(finding) ? finding->keys : NULL;
    for (size_t i = 0; i < PAV_MAX_KEYS; i++)
        ranked->keys[i] = keys && *keys ? pav_row_field(finding->row, *keys++) : NULL;
    ranked->arrival = ranking->count;
}

/* What a detector says of all its findings is copied for the first, which the others share. */
static struct ranked *ranked_new(const struct ranking *ranking, const struct pav_finding *given)
{
    struct ranked *ranked = g_new0(struct ranked, 1);
    struct pav_finding *finding = &ranked->finding;
    if (ranking->first)
        *finding = ranking->first->finding;
    finding->size = sizeof *finding;
    finding->row = given->row ? ranking->host->row_ref(given->row) : NULL;
    finding->time = given->time;
    finding->event = g_strdup(given->event);
    finding->field = g_strdup(given->field);
    finding->unit = g_strdup(given->unit);
    finding->message = g_strdup(given->message);
    finding->value = given->value;
    if (pav_is_string(&given->value))
        finding->value.as.text = g_memdup2(given->value.as.text, (size_t)given->value.length + 1);
    place(ranking, given, ranked);
    return ranked;
}

static void ranked_free(void *pointer, void *context)
{
    struct ranked *ranked = pointer;
    const struct ranking *ranking = context;
    if (!ranked)
        return;
    const struct pav_finding *finding = &ranked->finding;
    ranking->host->row_unref(finding->row);
    g_free((char *)finding->event);
    g_free((char *)finding->field);
    g_free((char *)finding->unit);
    g_free((char *)finding->message);
    if (pav_is_string(&finding->value))
        g_free((char *)finding->value.as.text);
    g_free(ranked);
}

struct ranking *ranking_new(const struct pav_host *host, struct ranking_order order,
                            const struct pav_finding *first)
{
    const struct pav_field *field = finding_field(first, first->field);
    struct ranking *ranking = g_new0(struct ranking, 1);
    ranking->host = host;
    ranking->order = order;
    ranking->kept = g_sequence_new(NULL);
    ranking->tested = first->limit.kind != PAV_NONE;
    ranking->adds_up = ranking->has_shares = field && (field->flags & PAV_FIELD_TOTAL);
    ranking->first = ranked_new(ranking, first);

    struct pav_finding *finding = &ranking->first->finding;
    finding->detector = g_strdup(first->detector);
    finding->rule = g_strdup(first->rule);
    finding->description = g_strdup(first->description);
    finding->severity = g_strdup(first->severity);
    finding->keys = (const char *const *)g_strdupv((char **)first->keys);
    finding->shown = (const char *const *)g_strdupv((char **)first->shown);
    return ranking;
}

void ranking_free(struct ranking *ranking)
{
    if (!ranking)
        return;
    g_sequence_foreach(ranking->kept, ranked_free, ranking);
    g_sequence_free(ranking->kept);
    ranked_free(ranking->other, ranking);

    const struct pav_finding *finding = &ranking->first->finding;
    g_free((char *)finding->detector);
    g_free((char *)finding->rule);
    g_free((char *)finding->description);
    g_free((char *)finding->severity);
    g_strfreev((char **)finding->keys);
    g_strfreev((char **)finding->shown);
    ranked_free(ranking->first, ranking);
    g_free(ranking);
}

bool ranking_takes(const struct ranking *ranking, const struct pav_finding *finding)
{
    const struct pav_finding *first = &ranking->first->finding;
    return !finding_window(first) || finding->time == first->time;
}

double ranking_amount(const struct pav_finding *finding)
{
    const struct pav_value *value = &finding->value;
    return pav_is_number(value) && is_usable(value) ? pav_to_double(value) : 0;
}

static bool is_other(const struct ranked *ranked)
{
    for (size_t i = 0; i < PAV_MAX_KEYS && ranked->keys[i]; i++)
        if (ranked->keys[i]->kind != PAV_TEXT || strcmp(ranked->keys[i]->as.text, OTHER_KEY) != 0)
            return false;
    return ranked->keys[0] != NULL;
}

void ranking_add(struct ranking *ranking, const struct pav_finding *finding)
{
    double amount = ranking_amount(finding);
    ranking->count++;
    ranking->total += amount;
    ranking->has_shares &= amount >= 0;
    ranking->partial |= row_partial(finding->row);

    struct ranked newcomer;
    place(ranking, finding, &newcomer);
    if (!ranking->other && is_other(&newcomer)) {
        ranking->other = ranked_new(ranking, finding);
        return;
    }
    if (ranking->count - (ranking->other != NULL) > ranking->order.rows) {
        GSequenceIter *end = g_sequence_iter_prev(g_sequence_get_end_iter(ranking->kept));
        struct ranked *last = g_sequence_get(end);
        if (compare_ranked(&newcomer, last, ranking) > 0) {
            ranking->total_dropped += amount;
            return;
        }
        ranking->total_dropped += ranking_amount(&last->finding);
        g_sequence_remove(end);
        ranked_free(last, ranking);
    }
    g_sequence_insert_sorted(ranking->kept, ranked_new(ranking, finding), compare_ranked, ranking);
}

bool ranking_is_by_stack(const struct ranking *ranking, const struct pav_finding *finding)
{
    return finding_is_by_stack(finding) && !(ranking->other && finding == &ranking->other->finding);
}
