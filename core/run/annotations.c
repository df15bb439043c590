#include "run/annotations.h"

#include "base/sized.h"

enum { MAX_ANNOTATIONS = 16 };

struct annotations {
    unsigned n_expected; /* Under the stream's lock. */

    GMutex lock;
    GCond changed;
    unsigned n_passed; /* Before it was sealed. */
    int64_t deadline;
    bool held;
    bool sealed; /* Actions are reading it, so nothing more may be added. */
    struct pool pool;
    const struct pav_annotation *list[MAX_ANNOTATIONS];
};

static void free_annotations(void *pointer)
{
    struct annotations *annotations = pointer;
    pool_clear(&annotations->pool);
    g_free(annotations);
}

void annotations_expect(struct result *finding, const struct action *annotator)
{
    if (!finding->annotations)
        finding->annotations =
            pool_adopt(&finding->pool, g_new0(struct annotations, 1), free_annotations);
    struct annotations *annotations = finding->annotations;
    annotations->n_expected++;
    /* A replay has no hurry, and its results must not depend on the machine's speed. */
    int64_t deadline = INT64_MAX;
    if (annotator->instance.graph->run.flags & PAV_RUN_LIVE)
        deadline = pav_now() + (annotator->hold_limit ? annotator->hold_limit : PAV_HOLD_LIMIT);
    LOCK_SCOPE(&annotations->lock);
    annotations->deadline = MAX(annotations->deadline, deadline);
}

unsigned annotations_expected(const struct result *finding)
{
    return finding->annotations ? finding->annotations->n_expected : 0;
}

bool annotations_wait(struct result *finding, unsigned n_annotators, gint64 deadline)
{
    struct annotations *annotations = finding->annotations;
    LOCK_SCOPE(&annotations->lock);
    while (annotations->n_passed < n_annotators && !annotations->sealed)
        if (!g_cond_wait_until(&annotations->changed, &annotations->lock, deadline))
            return false;
    return true;
}

void annotations_give_up(struct result *finding, unsigned n_annotators, bool is_urgent)
{
    struct annotations *annotations = finding->annotations;
    LOCK_SCOPE(&annotations->lock);
    if (annotations->n_passed < n_annotators &&
        ((is_urgent && annotations->held) || pav_now() >= annotations->deadline)) {
        annotations->sealed = true;
        g_cond_broadcast(&annotations->changed);
    }
}

bool annotations_are_missing(const struct result *finding, unsigned n_annotators)
{
    LOCK_SCOPE(&finding->annotations->lock);
    return finding->annotations->n_passed < n_annotators;
}

static void pass_on(struct result *finding)
{
    struct annotations *annotations = finding->annotations;
    LOCK_SCOPE(&annotations->lock);
    annotations->n_passed += !annotations->sealed;
    annotations->held = false;
    g_cond_broadcast(&annotations->changed);
}

static bool holds(const struct action *annotator, const struct result *finding)
{
    return annotator->held && g_hash_table_contains(annotator->held, finding);
}

void annotator_begin(struct action *annotator, struct result *finding)
{
    annotator->annotating = finding;
}

void annotator_end(struct action *annotator)
{
    struct result *finding = g_steal_pointer(&annotator->annotating);
    if (!holds(annotator, finding)) {
        pass_on(finding);
        return;
    }
    LOCK_SCOPE(&finding->annotations->lock);
    finding->annotations->held = true;
}

void annotator_release_all(struct action *annotator)
{
    if (!annotator->held)
        return;
    GHashTableIter held;
    g_hash_table_iter_init(&held, annotator->held);
    for (void *finding; g_hash_table_iter_next(&held, &finding, NULL);) {
        pass_on(finding);
        result_unref(finding);
    }
    g_clear_pointer(&annotator->held, g_hash_table_unref);
}

static struct result *result_in_hand(const struct action *action, const struct pav_finding *finding)
{
    struct result *result = (struct result *)((char *)finding - offsetof(struct result, finding));
    if (result != action->annotating && !holds(action, result))
        g_error("%s used a finding that it is neither annotating nor holding",
                action->instance.self.name);
    return result;
}

void host_annotate(struct pav_instance *self, const struct pav_finding *finding,
                   const struct pav_annotation *given)
{
    struct result *result = result_in_hand(as_action(instance_of(self)), finding);
    struct annotations *annotations = result->annotations;
    LOCK_SCOPE(&annotations->lock);
    if (annotations->sealed || finding->n_annotations == MAX_ANNOTATIONS)
        return;
    struct pool *pool = &annotations->pool;
    struct pav_annotation *copy = pool_new(pool, struct pav_annotation, 1);
    sized_copy(copy, sizeof *copy, given);
    copy->name = pool_text(pool, copy->name ? copy->name : self->name);
    copy->text = pool_text(pool, copy->text ? copy->text : "");
    copy->json = pool_text(pool, copy->json);
    annotations->list[result->finding.n_annotations++] = copy;
    result->finding.annotations = annotations->list;
}

void host_limit_hold(struct pav_instance *self, int64_t limit)
{
    as_action(instance_of(self))->hold_limit = CLAMP(limit, 1, INT64_MAX / 2);
}

void host_hold(struct pav_instance *self, const struct pav_finding *finding)
{
    struct action *annotator = as_action(instance_of(self));
    struct result *result = result_in_hand(annotator, finding);
    if (!annotator->held)
        annotator->held = g_hash_table_new(NULL, NULL);
    if (g_hash_table_add(annotator->held, result))
        result->references++;
}

void host_release(struct pav_instance *self, const struct pav_finding *finding)
{
    struct action *annotator = as_action(instance_of(self));
    struct result *result = result_in_hand(annotator, finding);
    if (!annotator->held || !g_hash_table_remove(annotator->held, result))
        return;
    if (result != annotator->annotating)
        pass_on(result);
    result_unref(result);
}
