#include "backlog.h"

/* A virtual machine may be held up between a sample and its walk. */
#define MAX_DISTANCE_NS INT64_C(5000000)
/* Where the walk comes second, the thread may also be preempted in between. */
#define MAX_DELAY_NS BACKLOG_GRACE_NS
enum { MAX_SIZE = 64 << 20 };

struct waiting {
    size_t size;
    struct walk_header record; /* Its stack follows. */
};

struct backlog {
    GHashTable *threads; /* By tid: an array of struct waiting, oldest first. */
    GArray *losses;
    size_t size;
    int64_t forgotten; /* All walks before this time. */
};

struct backlog *backlog_new(void)
{
    struct backlog backlog = {
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        g_array_new(FALSE, FALSE, sizeof(struct walk_losses))};
    return g_memdup2(&backlog, sizeof backlog);
}

void backlog_free(struct backlog *backlog)
{
    g_hash_table_unref(backlog->threads);
    g_array_unref(backlog->losses);
    g_free(backlog);
}

static const struct waiting *waiting_at(const GPtrArray *walks, guint index)
{
    return walks->pdata[index];
}

static guint count_before(const GPtrArray *walks, int64_t time)
{
    guint low = 0;
    for (guint high = walks->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (waiting_at(walks, middle)->record.time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void backlog_note_losses(struct backlog *backlog, struct walk_losses losses)
{
    GArray *all = backlog->losses;
    struct walk_losses *last =
        all->len ? &g_array_index(all, struct walk_losses, all->len - 1) : NULL;
    if (last && losses.first - last->latest < MAX_DISTANCE_NS)
        *last =
            (struct walk_losses){MIN(last->first, losses.first), MAX(last->latest, losses.latest)};
    else
        g_array_append_val(all, losses);
}

void backlog_add(struct backlog *backlog, const struct walk_header *record, size_t size)
{
    if (backlog->size > MAX_SIZE) {
        backlog_note_losses(backlog, (struct walk_losses){record->time, record->time});
        return;
    }
    GPtrArray *walks = g_hash_table_lookup(backlog->threads, GINT_TO_POINTER(record->tid));
    if (!walks) {
        walks = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(backlog->threads, GINT_TO_POINTER(record->tid), walks);
    }
    struct waiting *waiting = g_malloc(offsetof(struct waiting, record) + size);
    waiting->size = size;
    memcpy((char *)waiting + offsetof(struct waiting, record), record, size);
    backlog->size += size;
    g_ptr_array_insert(walks, (gint)count_before(walks, record->time + 1), waiting);
}

/* The last requested one of the first `count`, if the thread then stood still for long. */
static const struct walk_header *find_long_wait(const GPtrArray *walks, guint count)
{
    int64_t next = INT64_MAX;
    for (guint i = count; i < walks->len && next == INT64_MAX; i++)
        if (waiting_at(walks, i)->record.is_requested)
            next = waiting_at(walks, i)->record.time;
    while (count-- > 0) {
        const struct walk_header *walk = &waiting_at(walks, count)->record;
        if (walk->is_requested)
            return next - walk->time > BACKLOG_GRACE_NS / 2 ? walk : NULL;
    }
    return NULL;
}

void backlog_forget(struct backlog *backlog, int64_t time,
                    void (*park)(void *context, const struct walk_header *walk), void *context)
{
    backlog->forgotten = time -= BACKLOG_GRACE_NS;
    GHashTableIter each;
    gpointer value;
    for (g_hash_table_iter_init(&each, backlog->threads);
         g_hash_table_iter_next(&each, NULL, &value);) {
        GPtrArray *walks = value;
        guint count = count_before(walks, time);
        const struct walk_header *wait = count ? find_long_wait(walks, count) : NULL;
        if (wait)
            park(context, wait);
        for (guint i = 0; i < count; i++)
            backlog->size -= waiting_at(walks, i)->size;
        if (count == walks->len)
            g_hash_table_iter_remove(&each);
        else
            g_ptr_array_remove_range(walks, 0, count);
    }
    while (backlog->losses->len &&
           g_array_index(backlog->losses, struct walk_losses, 0).latest < time)
        g_array_remove_index(backlog->losses, 0);
}

static bool lost_between(const struct backlog *backlog, int64_t from, int64_t to)
{
    for (guint i = 0; i < backlog->losses->len; i++) {
        const struct walk_losses *losses = &g_array_index(backlog->losses, struct walk_losses, i);
        if (losses->first <= to && losses->latest >= from)
            return true;
    }
    return false;
}

bool backlog_was_losing(const struct backlog *backlog, int64_t time)
{
    return lost_between(backlog, time - MAX_DISTANCE_NS, time + MAX_DISTANCE_NS);
}

static const struct walk_header *confirm(const struct backlog *backlog,
                                         const struct walk_header *walk,
                                         const struct walk_header *sample)
{
    int64_t from = MIN(walk->time, sample->time), to = MAX(walk->time, sample->time);
    int64_t limit = walk->time > sample->time ? MAX_DELAY_NS : MAX_DISTANCE_NS;
    return walk->sp == sample->sp && walk->pc == sample->pc && to - from <= limit &&
                   !lost_between(backlog, from, to)
               ? walk
               : NULL;
}

const struct walk_header *backlog_find_earlier(const struct backlog *backlog,
                                               const struct walk_header *sample)
{
    const GPtrArray *walks = g_hash_table_lookup(backlog->threads, GINT_TO_POINTER(sample->tid));
    guint count = walks ? count_before(walks, sample->time + 1) : 0;
    return count ? confirm(backlog, &waiting_at(walks, count - 1)->record, sample) : NULL;
}

const struct walk_header *backlog_find_later(const struct backlog *backlog,
                                             const struct walk_header *sample)
{
    const GPtrArray *walks = g_hash_table_lookup(backlog->threads, GINT_TO_POINTER(sample->tid));
    guint index = walks ? count_before(walks, sample->time) : 0;
    if (!walks || index == walks->len || sample->time < backlog->forgotten ||
        waiting_at(walks, index)->record.since > sample->time)
        return NULL;
    return confirm(backlog, &waiting_at(walks, index)->record, sample);
}

const struct walk_header *backlog_find_requested(const struct backlog *backlog,
                                                 const struct walk_header *sample)
{
    const GPtrArray *walks = g_hash_table_lookup(backlog->threads, GINT_TO_POINTER(sample->tid));
    guint index = walks ? count_before(walks, sample->time) : 0;
    const struct walk_header *walk =
        walks && index < walks->len ? &waiting_at(walks, index)->record : NULL;
    return walk && walk->time == sample->time ? walk : NULL;
}
