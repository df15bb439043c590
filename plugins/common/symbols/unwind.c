#include "common/symbols/unwind.h"

#include <string.h>

bool unwinder_init(struct unwinder *unwinder, const struct arch *arch,
                   const struct capture *capture)
{
    if (!arch || !capture->registers)
        return false;
    *unwinder = (struct unwinder){
        .arch = arch,
        .interrupted = true,
        .memory = capture->memory,
        .memory_size = capture->memory_size,
    };
    for (unsigned i = 0; i < arch->n_registers; i++) {
        uint64_t bit = UINT64_C(1) << arch->registers[i].perf;
        if (!(capture->register_mask & bit))
            continue;
        size_t index = (size_t)__builtin_popcountll(capture->register_mask & (bit - 1));
        memcpy(&unwinder->registers[i], (const uint64_t *)capture->registers + index,
               sizeof(uint64_t));
    }
    unwinder->memory_start = unwinder->registers[arch->sp];
    return unwinder->registers[arch->pc] && unwinder->registers[arch->sp];
}

bool unwinder_read(struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
    if (address < unwinder->memory_start)
        return false;
    uint64_t at = address - unwinder->memory_start;
    if (unwinder->memory_size < sizeof *value || at > unwinder->memory_size - sizeof *value) {
        unwinder->ran_out = true;
        return false;
    }
    memcpy(value, unwinder->memory + at, sizeof *value);
    return true;
}

static enum unwind_result return_to(struct unwinder *unwinder, uint64_t pc, uint64_t sp)
{
    const struct arch *arch = unwinder->arch;
    unwinder->registers[arch->pc] = pc & arch->code_mask;
    unwinder->registers[arch->sp] = sp;
    unwinder->interrupted = false;
    return pc ? UNWIND_MOVED : UNWIND_OUTERMOST;
}

enum unwind_result unwind_from_entry(struct unwinder *unwinder)
{
    const struct arch *arch = unwinder->arch;
    uint64_t sp = unwinder->registers[arch->sp];
    uint64_t pc;
    if (arch->link >= 0)
        return return_to(unwinder, unwinder->registers[arch->link], sp);
    if (!unwinder_read(unwinder, sp, &pc))
        return UNWIND_FAILED;
    return return_to(unwinder, pc, sp + sizeof pc);
}

enum unwind_result unwind_by_frame_pointer(struct unwinder *unwinder)
{
    const struct arch *arch = unwinder->arch;
    uint64_t frame = unwinder->registers[arch->fp];
    uint64_t pc;
    if (frame < unwinder->registers[arch->sp] || !unwinder_read(unwinder, frame + sizeof pc, &pc) ||
        !unwinder_read(unwinder, frame, &unwinder->registers[arch->fp])) {
        unwinder->ran_out = false; /* More likely, the register holds no frame pointer. */
        return UNWIND_FAILED;
    }
    return return_to(unwinder, pc, frame + 2 * sizeof pc);
}
