/* A compiled method has a PcDesc for each call and safepoint poll, sorted by address. Each points
 * into a stream of records, at the innermost of a chain. */
#include "stacks/runtimes/hotspot/scopes.h"

#include "stacks/runtimes/hotspot/x86-64.h"

struct position {
    uint64_t method;
    uint32_t index; /* Of the bytecode. */
};

/* Innermost first. */
struct chain {
    struct position positions[MAX_SCOPES];
    size_t length;
    bool has_state; /* It says where values are, as that of a safepoint has to. */
};

static size_t count_descs(const struct vm *vm, const struct blob *blob)
{
    size_t size = vm->layout.sizes[VM_PC_DESC];
    return size ? cursor_left(&blob->pc_descs) / size : 0;
}

static struct cursor desc_at(const struct vm *vm, const struct blob *blob, size_t index)
{
    struct cursor descs = blob->pc_descs;
    cursor_take(&descs,
                index < count_descs(vm, blob) ? index * vm->layout.sizes[VM_PC_DESC] : UINT64_MAX);
    return descs;
}

static uint64_t desc_pc(const struct vm *vm, const struct blob *blob, size_t index)
{
    return blob->code + (int32_t)vm_member(vm, desc_at(vm, blob, index), VM_PC_OFFSET);
}

static size_t first_desc_from(const struct vm *vm, const struct blob *blob, uint64_t pc)
{
    size_t low = 0, high = count_descs(vm, blob);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (desc_pc(vm, blob, middle) < pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool scopes_describe(const struct vm *vm, const struct blob *blob, uint64_t pc)
{
    size_t index = first_desc_from(vm, blob, pc);
    return desc_pc(vm, blob, index) == pc && vm_member(vm, desc_at(vm, blob, index), VM_PC_SCOPE);
}

/* The chain is empty unless it ends in the blob's own method. */
static void read_chain(const struct vm *vm, const struct blob *blob, size_t desc,
                       struct chain *chain)
{
    enum { N_STATE_LISTS = 3 }; /* Locals, operands and monitors. */
    uint64_t offset = vm_member(vm, desc_at(vm, blob, desc), VM_PC_SCOPE);
    uint64_t outermost = 0;
    chain->length = 0;
    chain->has_state = false;
    while (offset && chain->length < MAX_SCOPES) {
        struct cursor record = blob->scopes, metadata = blob->metadata;
        cursor_take(&record, offset);
        offset = vm_unpack(vm, &record);
        cursor_take(&metadata, (vm_unpack(vm, &record) - UINT64_C(1)) * sizeof(uint64_t));
        outermost = cursor_u64(&metadata);
        uint32_t index = vm_unpack(vm, &record); /* From 1, since 0 is the method's entry. */
        chain->positions[chain->length++] = (struct position){outermost, index - (index > 0)};
        for (unsigned i = 0; i < N_STATE_LISTS; i++)
            chain->has_state |= vm_unpack(vm, &record) != 0;
    }
    if (offset || outermost != vm_member(vm, blob->bytes, VM_NMETHOD_METHOD))
        chain->length = 0;
}

/* Cuts `next` down to the methods that `previous` is in too, through the same calls. Returns the
 * place in `previous` of the innermost of them. */
static const struct position *keep_common_part(struct chain *next, const struct chain *previous)
{
    const struct position *other = NULL;
    size_t kept = 0;
    while (kept < MIN(next->length, previous->length)) {
        const struct position *own = &next->positions[next->length - 1 - kept];
        if (own->method != previous->positions[previous->length - 1 - kept].method)
            break;
        other = &previous->positions[previous->length - 1 - kept++];
        if (own->index != other->index)
            break;
    }
    memmove(next->positions, next->positions + next->length - kept, kept * sizeof *other);
    next->length = kept;
    return other;
}

/* Whether a PcDesc holds for the code that leads up to it. That of a poll does, since a poll ends a
 * loop, and so do all with -XX:+DebugNonSafepoints. Before a call, there may be anything. */
static bool covers_preceding_code(const struct vm *vm, const struct blob *blob, size_t desc,
                                  const struct chain *chain)
{
    return !chain->has_state || x86_is_loop_poll(blob, desc_pc(vm, blob, desc));
}

size_t scopes_at(struct code_cache *cache, struct blob *blob, uint64_t pc, bool is_return_address,
                 struct scope scopes[MAX_SCOPES])
{
    const struct vm *vm = cache->vm;
    size_t desc = first_desc_from(vm, blob, pc + !is_return_address);
    struct chain chain, previous;
    const struct position *other = NULL;
    read_chain(vm, blob, desc, &chain);
    if (desc_pc(vm, blob, desc) != pc && !covers_preceding_code(vm, blob, desc, &chain)) {
        read_chain(vm, blob, desc - 1, &previous);
        other = keep_common_part(&chain, &previous);
    }

    size_t count = 0;
    for (size_t i = 0; i < chain.length; i++) {
        const struct java_method *method =
            code_cache_method(cache, blob, chain.positions[i].method);
        if (!method)
            return 0;
        uint32_t line = java_method_line(method, chain.positions[i].index);
        bool is_uncertain = i == 0 && other && java_method_line(method, other->index) != line;
        scopes[count++] = (struct scope){method, is_uncertain ? 0 : line};
    }
    if (count)
        return count;
    uint64_t own = vm_member(vm, blob->bytes, VM_NMETHOD_METHOD);
    scopes[0] = (struct scope){code_cache_method(cache, blob, own)};
    return scopes[0].method != NULL;
}
