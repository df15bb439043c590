#include "stacks/unwind.h"

#define LARGEST_STACK (8 << 20)

static struct location location_of_register(uint64_t mask, const struct arch *arch, unsigned number)
{
    uint64_t bit = UINT64_C(1) << arch->registers[number].perf;
    if (!(mask & bit))
        return (struct location){FROM_NOWHERE};
    return (struct location){FROM_REGISTERS,
                             __builtin_popcountll(mask & (bit - 1)) * sizeof(uint64_t)};
}

uint64_t capture_register(const struct pav_capture *capture, const struct arch *arch,
                          unsigned number)
{
    return capture_word(capture, location_of_register(capture->register_mask, arch, number));
}

static uint64_t depend_on(struct cache_key *key, struct dependency *word)
{
    if (word->origin.part == FROM_NOWHERE)
        return word->value;
    if (key->n_dependencies < MAX_DEPENDENCIES)
        key->dependencies[key->n_dependencies++] = *word;
    else
        key->is_incomplete = true;
    word->origin.part = FROM_NOWHERE;
    return word->value;
}

uint64_t unwinder_register(struct unwinder *unwinder, unsigned number)
{
    return depend_on(unwinder->key, &unwinder->registers[number]);
}

bool unwinder_init(struct unwinder *unwinder, const struct arch *arch,
                   const struct pav_capture *capture, struct cache_key *key)
{
    if (!arch || !capture->registers)
        return false;
    *unwinder = (struct unwinder){
        .arch = arch,
        .key = key,
        .interrupted = true,
        .memory = capture->memory,
        .memory_size = capture->memory_size,
    };
    for (unsigned i = 0; i < arch->n_registers; i++) {
        struct location location = location_of_register(capture->register_mask, arch, i);
        unwinder->registers[i] = (struct dependency){location, capture_word(capture, location)};
    }
    unwinder->memory_start = unwinder_register(unwinder, arch->sp);
    return unwinder_register(unwinder, arch->pc) && unwinder->memory_start;
}

bool unwinder_peek(struct unwinder *unwinder, uint64_t address, struct dependency *word)
{
    if (address < unwinder->memory_start)
        return false;
    uint64_t at = address - unwinder->memory_start;
    if (unwinder->memory_size < sizeof address || at > unwinder->memory_size - sizeof address) {
        unwinder->ran_out_at = address;
        return false;
    }
    *word = (struct dependency){{FROM_MEMORY, (uint32_t)at}, word_at(unwinder->memory, at)};
    return true;
}

bool unwinder_read(struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
    struct dependency word;
    if (!unwinder_peek(unwinder, address, &word))
        return false;
    *value = depend_on(unwinder->key, &word);
    return true;
}

static enum unwind_result return_to(struct unwinder *unwinder, uint64_t pc, uint64_t sp)
{
    const struct arch *arch = unwinder->arch;
    unwinder->registers[arch->pc] = known_word(pc & arch->code_mask);
    unwinder->registers[arch->sp] = known_word(sp);
    unwinder->interrupted = false;
    return pc ? UNWIND_MOVED : UNWIND_OUTERMOST;
}

enum unwind_result unwind_from_entry(struct unwinder *unwinder)
{
    const struct arch *arch = unwinder->arch;
    uint64_t sp = unwinder_register(unwinder, arch->sp);
    uint64_t pc;
    if (arch->link >= 0)
        return return_to(unwinder, unwinder_register(unwinder, arch->link), sp);
    if (!unwinder_read(unwinder, sp, &pc))
        return UNWIND_FAILED;
    return return_to(unwinder, pc, sp + sizeof pc);
}

enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder)
{
    const struct arch *arch = unwinder->arch;
    uint64_t frame = unwinder_register(unwinder, arch->fp);
    uint64_t pc;
    if (frame < unwinder_register(unwinder, arch->sp) ||
        !unwinder_read(unwinder, frame + sizeof pc, &pc) ||
        !unwinder_peek(unwinder, frame, &unwinder->registers[arch->fp])) {
        /* Unless it has just served as one, the register may well hold no frame pointer. */
        if (!unwinder->follows_records || frame - unwinder->memory_start > LARGEST_STACK)
            unwinder->ran_out_at = 0;
        return UNWIND_FAILED;
    }
    unwinder->follows_records = true;
    return return_to(unwinder, pc, frame + 2 * sizeof pc);
}
