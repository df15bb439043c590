#include "cause.h"

#include <math.h>

#include "detectors/relational/thresholds.h"

/* The part of their work from which one of some causes is the only one that matters. */
#define DOMINANT 0.9

struct cause *cause_new(void)
{
    struct cause *cause = g_new0(struct cause, 1);
    cause->relations = g_array_new(FALSE, FALSE, sizeof(struct relation));
    cause->in_step = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    return cause;
}

void cause_free(void *data)
{
    struct cause *cause = data;
    g_array_unref(cause->relations);
    g_array_unref(cause->in_step);
    walk_clear(&cause->walk);
    g_free(cause);
}

static void add_relation(struct cause *cause, const struct relation *relation)
{
    for (guint i = 0; i < cause->relations->len; i++) {
        if (g_array_index(cause->relations, struct relation, i).event == relation->event)
            return;
    }
    g_array_append_vals(cause->relations, relation, 1);
}

void cause_credit(struct cause *cause, const struct walk *walk, guint step, double work)
{
    add_relation(cause, walk_step(walk, step));
    cause->work += work;
    if (cause->walk.steps && work <= cause->walk_work)
        return;
    walk_clear(&cause->walk);
    cause->walk = *walk;
    cause->walk.steps = g_array_copy(walk->steps);
    cause->step = step;
    cause->walk_work = work;
}

struct fraction cause_fraction(const struct cause *cause, const struct comparison *comparison,
                               enum run run)
{
    struct fraction sum = {0};
    for (guint i = 0; i < cause->relations->len; i++) {
        struct fraction one = relation_fraction(
            comparison, &g_array_index(cause->relations, struct relation, i), run);
        sum.events += one.events;
        sum.references += one.references;
    }
    return sum;
}

/* ---- Causes in step -------------------------------------------------------------------------- */

static double extra_calls(const struct cause *cause, const struct comparison *comparison)
{
    struct fraction good = cause_fraction(cause, comparison, GOOD);
    struct fraction bad = cause_fraction(cause, comparison, BAD);
    return bad.events - bad.references * good.events / good.references;
}

static bool are_in_step(const struct comparison *comparison, const struct cause *leader,
                        const struct cause *other)
{
    const struct relation *left = cause_relation(leader);
    const struct relation *right = cause_relation(other);
    if (left->kind != right->kind || left->kind == RELATION_BACKWARD ||
        left->reference != right->reference)
        return false;
    /* A loop may call something twice in each round. */
    double times = extra_calls(other, comparison) / extra_calls(leader, comparison);
    times = fmax(times, 1 / times);
    return times < 4.5 && fabs(times / round(times) - 1) <= IN_STEP_TOLERANCE;
}

static struct cause *find_member(const GPtrArray *group, uint32_t event)
{
    for (guint i = 0; i < group->len; i++) {
        if (cause_relation(group->pdata[i])->event == event)
            return group->pdata[i];
    }
    return NULL;
}

/* The member that is most often reached from outside the group: the top of a loop. */
static const struct context *find_head(const GPtrArray *group, const struct comparison *comparison)
{
    const struct context *head = NULL;
    uint64_t most = 0;
    for (guint i = 0; i < group->len; i++) {
        const struct context *member =
            comparison_at(comparison, BAD, cause_relation(group->pdata[i])->event);
        uint64_t arrivals = member->calls;
        for (uint32_t j = 0; j < member->n_links; j++) {
            const struct link *link = &member->links[j];
            if (link->kind == LINK_AFTER && find_member(group, link->other))
                arrivals -= link->count;
        }
        if (!head || arrivals > most) {
            head = member;
            most = arrivals;
        }
    }
    return head;
}

/* A member that does most of the work speaks for the group. Otherwise, in a loop, it is the call
 * after which the loop goes round again, for that is the one that advances it. */
static struct cause *choose_leader(const GPtrArray *group, const struct comparison *comparison)
{
    struct cause *costliest = group->pdata[0];
    double work = 0;
    for (guint i = 0; i < group->len; i++)
        work += ((const struct cause *)group->pdata[i])->work;
    const struct link *back = context_commonest_link(find_head(group, comparison), LINK_AFTER);
    struct cause *last = back ? find_member(group, back->other) : NULL;
    return last && costliest->work < DOMINANT * work ? last : costliest;
}

/* Takes over the members, and returns one that stands for them all. */
static struct cause *join(const GPtrArray *group, const struct comparison *comparison)
{
    struct cause *leader = choose_leader(group, comparison);
    for (guint i = 0; i < group->len; i++) {
        struct cause *other = group->pdata[i];
        if (other == leader)
            continue;
        uint32_t routine = comparison_at(comparison, BAD, cause_relation(other)->event)->routine;
        g_array_append_val(leader->in_step, routine);
        leader->work += other->work;
        cause_free(other);
    }
    return leader;
}

static int compare_causes(const void *a, const void *b)
{
    double left = (*(struct cause *const *)a)->work;
    double right = (*(struct cause *const *)b)->work;
    return (left < right) - (left > right);
}

void causes_arrange(GPtrArray *causes, const struct comparison *comparison)
{
    g_ptr_array_sort(causes, compare_causes);
    for (guint i = 0; i < causes->len; i++) {
        g_autoptr(GPtrArray) group = g_ptr_array_new();
        g_ptr_array_add(group, causes->pdata[i]);
        for (guint j = i + 1; j < causes->len;) {
            if (are_in_step(comparison, causes->pdata[i], causes->pdata[j]))
                g_ptr_array_add(group, g_ptr_array_steal_index(causes, j));
            else
                j++;
        }
        causes->pdata[i] = join(group, comparison);
    }
    g_ptr_array_sort(causes, compare_causes);
}
