#include "samples.h"

#include "common/output/json.h"

enum { FIRST_RESOLUTION = 1000 };

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct samples samples_new(size_t limit)
{
    return (struct samples){.all = g_array_new(FALSE, FALSE, sizeof(struct sample)),
                            .limit = limit};
}

void samples_clear(struct samples *samples)
{
    g_clear_pointer(&samples->all, g_array_unref);
}

static uint64_t identity(const struct sample *sample)
{
    uint32_t stack = sample->place != NO_PLACE ? UINT32_MAX - sample->place : sample->node;
    return (uint64_t)sample->thread << 48 | (uint64_t)sample->measure << 32 | stack;
}

static int compare_by_stack(const void *one, const void *other)
{
    const struct sample *a = one;
    const struct sample *b = other;
    return identity(a) != identity(b) ? COMPARE(identity(a), identity(b))
                                      : COMPARE(a->start, b->start);
}

static int compare_by_time(const void *one, const void *other)
{
    const struct sample *a = one;
    const struct sample *b = other;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->start, b->start);
}

/* Adds up neighbours, in an array sorted by stack, that together last no more than the resolution.
 */
static void merge_neighbours(struct samples *samples)
{
    struct sample *all = &g_array_index(samples->all, struct sample, 0);
    struct sample *last = all;
    for (const struct sample *next = all + 1; next < all + samples->all->len; next++) {
        if (identity(next) == identity(last) && next->end - last->start <= samples->resolution) {
            last->end = MAX(last->end, next->end);
            last->weight += next->weight;
        } else {
            *++last = *next;
        }
    }
    g_array_set_size(samples->all, last + 1 - all);
}

static void coarsen(struct samples *samples)
{
    g_array_sort(samples->all, compare_by_stack);
    samples->resolution = MAX(samples->resolution, FIRST_RESOLUTION);
    merge_neighbours(samples);
    while (samples->all->len > samples->limit / 2 && samples->resolution < samples->latest) {
        samples->resolution *= 2;
        merge_neighbours(samples);
    }
    /* What is left is one sample for each thread and stack, and those have limits of their own. */
    samples->limit = MAX(samples->limit, samples->all->len + samples->all->len / 2);
}

void samples_add(struct samples *samples, struct sample sample)
{
    if (sample.weight == 0)
        return;
    samples->latest = MAX(samples->latest, sample.end);
    g_array_append_val(samples->all, sample);
    if (samples->all->len > samples->limit)
        coarsen(samples);
}

/* Seven bits to a byte, lowest first; the top bit says that more follow. */
static void put_number(GString *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(bytes, (char)(number | 0x80));
    g_string_append_c(bytes, (char)number);
}

static void put_packed(GString *data, const char *key, size_t count, const GString *bytes)
{
    g_autofree char *base64 = g_base64_encode((const guchar *)bytes->str, bytes->len);
    json_put_key(data, key);
    g_string_append_printf(data, "{\"count\":%zu,\"bytes\":\"", count);
    g_string_append(data, base64);
    g_string_append(data, "\"}");
}

static void put_nodes(const struct stacks *stacks, GString *data)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (uint32_t node = 0; node < stacks->nodes->len; node++) {
        put_number(bytes, node - stacks_parent(stacks, node));
        put_number(bytes, stacks_function(stacks, node)->number);
    }
    put_packed(data, "nodes", stacks->nodes->len, bytes);
}

static void put_places(const struct places *places, GString *data)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    for (uint32_t i = 0; i < places->count; i++) {
        put_number(bytes, i - places->all[i].caller);
        put_number(bytes, places->all[i].node);
        put_number(bytes, places->all[i].line);
    }
    put_packed(data, "places", places->count, bytes);
}

/* Each sample is: a tag; the thread, if it is a new one; how much later than the last it starts;
 * its length; its node or, counting on from the last node, its place; and, unless that is the
 * length, its weight. The tag holds the measure and two flags. */
void samples_put(struct samples *samples, const struct stacks *stacks, const struct places *places,
                 GString *data)
{
    enum { HAS_WEIGHT = 1, NEW_THREAD = 2, FLAG_BITS = 2 };
    put_nodes(stacks, data);
    put_places(places, data);
    g_array_sort(samples->all, compare_by_time);

    g_autoptr(GString) bytes = g_string_new(NULL);
    const struct sample *last = NULL;
    for (guint i = 0; i < samples->all->len; i++) {
        const struct sample *sample = &g_array_index(samples->all, struct sample, i);
        uint64_t length = (uint64_t)(sample->end - sample->start);
        bool new_thread = !last || last->thread != sample->thread;
        put_number(bytes, (uint64_t)sample->measure << FLAG_BITS | (new_thread ? NEW_THREAD : 0) |
                              (sample->weight != length ? HAS_WEIGHT : 0));
        if (new_thread)
            put_number(bytes, sample->thread);
        put_number(bytes, (uint64_t)(sample->start - (new_thread ? 0 : last->start)));
        put_number(bytes, length);
        put_number(bytes,
                   sample->place != NO_PLACE ? stacks->nodes->len + sample->place : sample->node);
        if (sample->weight != length)
            put_number(bytes, sample->weight);
        last = sample;
    }
    put_packed(data, "samples", samples->all->len, bytes);
}
