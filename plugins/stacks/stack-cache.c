#include "stacks/stack-cache.h"

#include "common/output/hash.h"
#include "stacks/frame-builder.h"

#include <string.h>

enum { BUCKET_BITS = 11, WAYS = 4, MAX_MISSES = 4 * WAYS, LONGEST_CHAIN = 256 };

/* What two samples must share before their words are worth comparing. It has no padding. */
struct key_header {
    uint64_t user_version;
    uint64_t kernel_version;
    uint64_t ip;
    uint64_t register_mask;
    uint64_t memory_size;
    uint32_t chain_length;
    uint32_t flags;
};

struct entry {
    struct key_header header;
    struct pav_stack *stack;
    size_t n_dependencies;
    struct dependency dependencies[]; /* Followed by the chain. */
};

struct bucket {
    /* Since the last hit. Where paths hardly repeat, looking is a waste, so beyond MAX_MISSES the
     * bucket is skipped until this wraps round. */
    _Atomic uint8_t misses;
    uint32_t hashes[WAYS];
    struct entry *entries[WAYS]; /* Newest first. */
};

struct stack_cache {
    GMutex lock;
    struct bucket buckets[1 << BUCKET_BITS];
};

static void entry_free(struct entry *entry)
{
    if (entry)
        entry->stack->release(entry->stack);
    g_free(entry);
}

struct stack_cache *stack_cache_new(void)
{
    struct stack_cache *cache = g_new0(struct stack_cache, 1);
    g_mutex_init(&cache->lock);
    return cache;
}

void stack_cache_free(struct stack_cache *cache)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cache->buckets); i++)
        for (size_t way = 0; way < WAYS; way++)
            entry_free(cache->buckets[i].entries[way]);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

static struct key_header header_of(const struct sample_context *sample)
{
    const struct pav_capture *capture = &sample->capture;
    return (struct key_header){
        .user_version = space_version(sample->user),
        .kernel_version = space_version(sample->kernel),
        .ip = capture->ip,
        .register_mask = capture->registers ? capture->register_mask : 0,
        .memory_size = capture->registers ? capture->memory_size : 0,
        .chain_length = (uint32_t)capture->chain_length,
        .flags = capture->flags & ~(uint32_t)PAV_CAPTURE_UNWIND_NOW,
    };
}

/* Fibonacci hashing, of which the top bits are the good ones. */
static uint32_t hash_sample(const struct arch *arch, const struct sample_context *sample)
{
    const struct pav_capture *capture = &sample->capture;
    uint64_t hash = hash_number(hash_number(0, space_version(sample->user)), capture->ip);
    if (arch && capture->registers) {
        hash = hash_number(hash, capture_register(capture, arch, arch->pc));
        hash = hash_number(hash, capture_register(capture, arch, arch->sp));
    }
    for (size_t i = 0; i < capture->chain_length; i++)
        hash = hash_number(hash, word_at(capture->chain, i * sizeof(uint64_t)));
    return hash >> 32;
}

static struct bucket *bucket_of(struct stack_cache *cache, uint32_t hash)
{
    return &cache->buckets[hash >> (32 - BUCKET_BITS)];
}

static bool matches(const struct entry *entry, const struct key_header *header,
                    const struct pav_capture *capture)
{
    if (memcmp(&entry->header, header, sizeof *header) != 0)
        return false;
    const struct dependency *dependency = entry->dependencies;
    for (; dependency < entry->dependencies + entry->n_dependencies; dependency++)
        if (capture_word(capture, dependency->origin) != dependency->value)
            return false;
    return !capture->chain_length ||
           memcmp(dependency, capture->chain, capture->chain_length * sizeof(uint64_t)) == 0;
}

struct pav_stack *stack_cache_find(struct stack_cache *cache, const struct arch *arch,
                                   const struct sample_context *sample)
{
    struct key_header header = header_of(sample);
    uint32_t hash = hash_sample(arch, sample);
    struct bucket *bucket = bucket_of(cache, hash);
    if (bucket->misses > MAX_MISSES)
        return NULL;
    struct pav_stack *found = NULL;
    g_mutex_lock(&cache->lock);
    for (size_t way = 0; way < WAYS && bucket->entries[way] && !found; way++)
        if (bucket->hashes[way] == hash && matches(bucket->entries[way], &header, &sample->capture))
            found = resolved_stack_ref(bucket->entries[way]->stack);
    g_mutex_unlock(&cache->lock);
    if (found && bucket->misses > 0)
        bucket->misses = 0;
    return found;
}

void stack_cache_add(struct stack_cache *cache, const struct arch *arch,
                     const struct sample_context *sample, const struct cache_key *key,
                     struct pav_stack *stack)
{
    uint32_t hash = hash_sample(arch, sample);
    struct bucket *bucket = bucket_of(cache, hash);
    if (key->is_incomplete || sample->capture.chain_length > LONGEST_CHAIN ||
        ++bucket->misses > MAX_MISSES)
        return;
    size_t dependencies_size = key->n_dependencies * sizeof(struct dependency);
    size_t chain_size = sample->capture.chain_length * sizeof(uint64_t);
    struct entry *entry = g_malloc(sizeof *entry + dependencies_size + chain_size);
    *entry = (struct entry){header_of(sample), resolved_stack_ref(stack), key->n_dependencies};
    void *chain = mempcpy(entry->dependencies, key->dependencies, dependencies_size);
    if (chain_size)
        memcpy(chain, sample->capture.chain, chain_size);

    g_mutex_lock(&cache->lock);
    struct entry *oldest = bucket->entries[WAYS - 1];
    for (size_t way = WAYS - 1; way > 0; way--) {
        bucket->hashes[way] = bucket->hashes[way - 1];
        bucket->entries[way] = bucket->entries[way - 1];
    }
    bucket->hashes[0] = hash;
    bucket->entries[0] = entry;
    g_mutex_unlock(&cache->lock);
    entry_free(oldest);
}
