#include "common/symbols/walks.h"

#include "common/output/hash.h"

#include <string.h>

enum { BUCKET_BITS = 11, WAYS = 4, PATIENCE = 4 * WAYS, LONGEST_CHAIN = 256, CACHE_LINE = 64 };

struct walk {
    struct pav_stack base;
    /* The source counts for each row while the actions read the rest, so it has a cache line. */
    char before[CACHE_LINE];
    gatomicrefcount references;
    char after[CACHE_LINE];
    struct pav_frames result;
    struct pav_frame own[]; /* Followed by a pointer to each frame. */
};

/* What two scenes must share before their words are worth comparing. It has no padding. */
struct outline {
    uint64_t user_version;
    uint64_t kernel_version;
    uint64_t ip;
    uint64_t register_mask;
    uint64_t memory_size;
    uint32_t chain_length;
    uint16_t is_deferred;
    uint8_t in_kernel;
    uint8_t at_entry;
};

struct memo {
    struct outline outline;
    struct walk *walk;
    size_t n_clues;
    struct clue clues[]; /* Followed by the chain. */
};

struct bucket {
    /* Walks since the last one found. Where paths hardly repeat, looking is a waste, so beyond
     * PATIENCE the bucket rests until this wraps round. */
    _Atomic uint8_t misses;
    uint32_t hashes[WAYS];
    struct memo *memos[WAYS]; /* Newest first. */
};

struct walks {
    GMutex lock;
    struct bucket buckets[1 << BUCKET_BITS];
};

static const struct pav_frames *walk_resolve(struct pav_stack *base)
{
    const struct walk *walk = (struct walk *)base;
    return walk->result.count ? &walk->result : NULL;
}

static void walk_release(struct pav_stack *base)
{
    struct walk *walk = (struct walk *)base;
    if (g_atomic_ref_count_dec(&walk->references))
        g_free(walk);
}

static struct walk *walk_ref(struct walk *walk)
{
    g_atomic_ref_count_inc(&walk->references);
    return walk;
}

struct pav_stack *walk_new(const struct draft *draft, uint32_t flags, const char *note)
{
    const GPtrArray *frames = draft->frames;
    size_t size = sizeof(struct walk) + draft->own->len * sizeof(struct pav_frame) +
                  frames->len * sizeof(void *);
    struct walk *walk = g_malloc(size);
    const struct pav_frame **pointers = (void *)(walk->own + draft->own->len);
    *walk = (struct walk){
        .base = {sizeof walk->base, (uint32_t)size, walk_resolve, walk_release},
        .result = {sizeof walk->result, flags, pointers, frames->len, note},
    };
    g_atomic_ref_count_init(&walk->references);
    for (guint i = 0; i < draft->own->len; i++)
        walk->own[i] = g_array_index(draft->own, struct pav_frame, i);
    for (guint i = 0, n_own = 0; i < frames->len; i++)
        pointers[i] = frames->pdata[i] ? frames->pdata[i] : &walk->own[n_own++];
    return &walk->base;
}

static void memo_free(struct memo *memo)
{
    if (memo)
        walk_release(&memo->walk->base);
    g_free(memo);
}

struct walks *walks_new(void)
{
    struct walks *walks = g_new0(struct walks, 1);
    g_mutex_init(&walks->lock);
    return walks;
}

void walks_free(struct walks *walks)
{
    for (size_t i = 0; i < G_N_ELEMENTS(walks->buckets); i++)
        for (size_t way = 0; way < WAYS; way++)
            memo_free(walks->buckets[i].memos[way]);
    g_mutex_clear(&walks->lock);
    g_free(walks);
}

static struct outline outline_of(const struct scene *scene)
{
    const struct capture *capture = &scene->capture;
    return (struct outline){
        .user_version = space_version(scene->user),
        .kernel_version = space_version(scene->kernel),
        .ip = capture->ip,
        .register_mask = capture->registers ? capture->register_mask : 0,
        .memory_size = capture->registers ? capture->memory_size : 0,
        .chain_length = (uint32_t)capture->chain_length,
        .is_deferred = capture->is_deferred,
        .in_kernel = capture->in_kernel,
        .at_entry = capture->at_entry,
    };
}

/* Fibonacci hashing, of which the top bits are the good ones. */
static uint32_t hash_scene(const struct arch *arch, const struct scene *scene)
{
    const struct capture *capture = &scene->capture;
    uint64_t hash = hash_number(hash_number(0, space_version(scene->user)), capture->ip);
    if (arch && capture->registers) {
        hash = hash_number(hash, capture_register(capture, arch, arch->pc));
        hash = hash_number(hash, capture_register(capture, arch, arch->sp));
    }
    for (size_t i = 0; i < capture->chain_length; i++)
        hash = hash_number(hash, word_at(capture->chain, i * sizeof(uint64_t)));
    return hash >> 32;
}

static struct bucket *bucket_of(struct walks *walks, uint32_t hash)
{
    return &walks->buckets[hash >> (32 - BUCKET_BITS)];
}

static bool matches(const struct memo *memo, const struct outline *outline,
                    const struct capture *capture)
{
    if (memcmp(&memo->outline, outline, sizeof *outline) != 0)
        return false;
    const struct clue *clue = memo->clues;
    for (; clue < memo->clues + memo->n_clues; clue++)
        if (capture_word(capture, clue->origin) != clue->value)
            return false;
    return !capture->chain_length ||
           memcmp(clue, capture->chain, capture->chain_length * sizeof(uint64_t)) == 0;
}

struct pav_stack *walks_find(struct walks *walks, const struct arch *arch,
                             const struct scene *scene)
{
    struct outline outline = outline_of(scene);
    uint32_t hash = hash_scene(arch, scene);
    struct bucket *bucket = bucket_of(walks, hash);
    if (bucket->misses > PATIENCE)
        return NULL;
    struct pav_stack *found = NULL;
    g_mutex_lock(&walks->lock);
    for (size_t way = 0; way < WAYS && bucket->memos[way] && !found; way++)
        if (bucket->hashes[way] == hash && matches(bucket->memos[way], &outline, &scene->capture))
            found = &walk_ref(bucket->memos[way]->walk)->base;
    g_mutex_unlock(&walks->lock);
    if (found && bucket->misses > 0)
        bucket->misses = 0;
    return found;
}

void walks_add(struct walks *walks, const struct arch *arch, const struct scene *scene,
               const struct trail *trail, struct pav_stack *walk)
{
    uint32_t hash = hash_scene(arch, scene);
    struct bucket *bucket = bucket_of(walks, hash);
    if (trail->is_partial || scene->capture.chain_length > LONGEST_CHAIN ||
        ++bucket->misses > PATIENCE)
        return;
    size_t clues_size = trail->n_clues * sizeof(struct clue);
    size_t chain_size = scene->capture.chain_length * sizeof(uint64_t);
    struct memo *memo = g_malloc(sizeof *memo + clues_size + chain_size);
    *memo = (struct memo){outline_of(scene), walk_ref((struct walk *)walk), trail->n_clues};
    void *chain = mempcpy(memo->clues, trail->clues, clues_size);
    if (chain_size)
        memcpy(chain, scene->capture.chain, chain_size);

    g_mutex_lock(&walks->lock);
    struct memo *oldest = bucket->memos[WAYS - 1];
    for (size_t way = WAYS - 1; way > 0; way--) {
        bucket->hashes[way] = bucket->hashes[way - 1];
        bucket->memos[way] = bucket->memos[way - 1];
    }
    bucket->hashes[0] = hash;
    bucket->memos[0] = memo;
    g_mutex_unlock(&walks->lock);
    memo_free(oldest);
}
