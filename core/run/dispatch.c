#include "run/dispatch.h"

#include "graph/instance.h"
#include "run/delivery.h"
#include "run/queue.h"
#include "run/row.h"

/* A provider's working memory. It is never re-entered. */
struct dispatcher {
    GPtrArray *events; /* Those that occur in the batch. */
    GArray *shares;    /* Those of the consumer whose turn it is, */
    guint n_shares;
    GArray *picks;       /* and its rows in order. */
    struct pool scratch; /* The text that is worked out for it. */
};

static struct dispatcher *dispatcher_of(struct instance *provider)
{
    struct pool *pool = &provider->buffers;
    if (!provider->dispatcher) {
        provider->dispatcher = pool_new(pool, struct dispatcher, 1);
        *provider->dispatcher =
            (struct dispatcher){.events = pool_list(pool),
                                .shares = pool_array(pool, sizeof(struct share)),
                                .picks = pool_array(pool, sizeof(struct pick))};
    }
    return provider->dispatcher;
}

/* Whether the binding takes batches of this kind. */
static bool takes_kind(const struct binding *binding, const struct pav_batch *batch)
{
    return (!(batch->flags & PAV_BATCH_ALREADY_OPEN) ||
            (binding->input->flags & PAV_INPUT_ALREADY_OPEN)) &&
           (!(batch->flags & PAV_BATCH_INTERIM) || binding_is_measured(binding)) &&
           (!batch->repeats || batch->query ||
            (binding->shortcut && binding->shortcut->kind != PAV_SHORTCUT_PAIRS));
}

static bool is_addressee(const struct link *link, const struct pav_batch *batch)
{
    return batch->query ? batch->query->instance == &link->consumer->self
                        : link->consumer->taken_by != link->provider;
}

/* Returns the number of rows in all of them. */
static guint select_shares(struct dispatcher *dispatcher, const struct link *link,
                           const struct pav_batch *batch)
{
    guint total = 0;
    dispatcher->n_shares = 0;
    FOR_EACH (const struct binding, binding, link->bindings) {
        const struct input *input = binding->input;
        if (!select_occurs(binding->event) || !takes_kind(binding, batch))
            continue;
        if (dispatcher->n_shares == dispatcher->shares->len)
            g_array_set_size(dispatcher->shares, dispatcher->n_shares + 1);
        struct share *share =
            &g_array_index(dispatcher->shares, struct share, dispatcher->n_shares);
        share->binding = binding;
        select_rows(binding, batch, input_applies_limit(input) && !binding_is_followed(binding),
                    &dispatcher->scratch, &share->selection);
        dispatcher->n_shares += share->selection.count > 0;
        total += share->selection.count;
    }
    return total;
}

/* Whether no row is in two of them, and none needs more than its columns. */
static bool are_plain(const struct share *shares, guint n_shares)
{
    for (guint i = 0; i < n_shares; i++) {
        if (!delivery_is_plain(shares[i].binding))
            return false;
        for (guint j = 0; j < i; j++)
            if (shares[i].binding->event == shares[j].binding->event)
                return false;
    }
    return true;
}

/* A stable counting sort. */
static struct pick *merge_shares(struct dispatcher *dispatcher, guint total, uint32_t from,
                                 uint32_t to)
{
    const struct share *shares = (const struct share *)dispatcher->shares->data;
    const struct share *end = shares + dispatcher->n_shares;
    if (total > dispatcher->picks->len)
        g_array_set_size(dispatcher->picks, total);
    struct pick *picks = (struct pick *)dispatcher->picks->data;
    if (dispatcher->n_shares == 1) {
        for (guint i = 0; i < total; i++)
            picks[i] = (struct pick){shares->binding, shares->selection.rows[i]};
        return picks;
    }
    uint32_t starts[PAV_BATCH_ROWS + 1];
    memset(starts + from, 0, (to - from + 1) * sizeof *starts);
    for (const struct share *share = shares; share < end; share++)
        for (uint32_t i = 0; i < share->selection.count; i++)
            starts[share->selection.rows[i] + 1]++;
    for (uint32_t row = from + 1; row < to; row++)
        starts[row] += starts[row - 1];
    for (const struct share *share = shares; share < end; share++) {
        for (uint32_t i = 0; i < share->selection.count; i++) {
            uint32_t row = share->selection.rows[i];
            picks[starts[row]++] = (struct pick){share->binding, row};
        }
    }
    return picks;
}

static void deliver(struct dispatcher *dispatcher, const struct link *link,
                    const struct pav_batch *batch, uint32_t from, uint32_t to)
{
    struct detector *detector = as_detector(link->consumer);
    guint total = select_shares(dispatcher, link, batch);
    const struct share *shares = (const struct share *)dispatcher->shares->data;
    if (total == 0)
        return;
    if (detector && total == to - from && are_plain(shares, dispatcher->n_shares)) {
        deliver_range(detector, batch, from, to, shares, dispatcher->n_shares,
                      &dispatcher->scratch);
        return;
    }
    struct pick *picks = merge_shares(dispatcher, total, from, to);
    for (guint i = 0; !detector && i < total; i++)
        queue_add_row(as_action(link->consumer), row_new(picks[i].binding, batch, picks[i].row));
    for (guint done = 0; detector && done < total && !link->consumer->retired;
         done += PAV_BATCH_ROWS)
        deliver_picks(detector, batch, picks + done, MIN(total - done, PAV_BATCH_ROWS),
                      &dispatcher->scratch);
}

void dispatch(struct instance *provider, const struct pav_batch *batch, uint32_t from, uint32_t to)
{
    struct dispatcher *dispatcher = dispatcher_of(provider);
    if (to > PAV_BATCH_ROWS || !select_begin(provider, batch, from, to, dispatcher->events)) {
        instance_supervise(
            provider,
            pav_fail(
                &provider->self,
                "the plugin emitted more than %d rows at once, or an id that it has not declared",
                PAV_BATCH_ROWS));
    } else {
        FOR_EACH (const struct link, link, provider->consumers) {
            if (!link->consumer->retired && is_addressee(link, batch))
                deliver(dispatcher, link, batch, from, to);
            pool_clear(&dispatcher->scratch);
        }
    }
    select_end(dispatcher->events);
}
