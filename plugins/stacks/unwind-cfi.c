/* Applies a rule of call frame information, with DWARF's expressions as far as toolchains use them
 * there. */
#include "stacks/unwind-cfi.h"

#include <dwarf.h>

#define EXPRESSION_DEPTH 16

struct machine {
    struct unwinder *unwinder;
    uint64_t cfa;
    uint64_t stack[EXPRESSION_DEPTH];
    unsigned depth;
    bool is_value; /* The result is the value itself, rather than where it is kept. */
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == EXPRESSION_DEPTH)
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    struct unwinder *unwinder = machine->unwinder;
    return number < unwinder->arch->n_registers &&
           push(machine, unwinder_register(unwinder, number) + offset);
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool execute_on_top(struct machine *machine, const Dwarf_Op *operation)
{
    if (!machine->depth)
        return false;
    uint64_t *top = &machine->stack[machine->depth - 1];
    switch (operation->atom) {
    case DW_OP_plus_uconst:
        return combine(DW_OP_plus, top, operation->number);
    case DW_OP_deref:
        return unwinder_read(machine->unwinder, *top, top);
    case DW_OP_drop:
        machine->depth--;
        return true;
    default:
        return --machine->depth && combine(operation->atom, top - 1, *top);
    }
}

static bool execute(struct machine *machine, const Dwarf_Op *operation)
{
    switch (operation->atom) {
    case DW_OP_call_frame_cfa:
        return push(machine, machine->cfa);
    case DW_OP_bregx:
        return push_register(machine, operation->number, operation->number2);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, operation->atom - DW_OP_breg0, operation->number);
    case DW_OP_regx:
        machine->is_value = true;
        return push_register(machine, operation->number, 0);
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, operation->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, operation->number);
    case DW_OP_stack_value:
        machine->is_value = true;
        return true;
    default:
        return execute_on_top(machine, operation);
    }
}

static bool evaluate(struct machine *machine, const struct expression *expression, uint64_t *result)
{
    machine->depth = 0;
    machine->is_value = false;
    for (size_t i = 0; i < expression->length; i++)
        if (!execute(machine, &expression->operations[i]))
            return false;
    if (machine->depth)
        *result = machine->stack[machine->depth - 1];
    return machine->depth;
}

static bool restore(struct machine *machine, const struct expression *where,
                    struct dependency *value)
{
    /* Nearly every register is kept at a distance from the frame address. */
    const Dwarf_Op *operations = where->operations;
    if (where->length == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
        operations[1].atom == DW_OP_plus_uconst)
        return unwinder_peek(machine->unwinder, machine->cfa + operations[1].number, value);

    uint64_t result;
    if (!evaluate(machine, where, &result))
        return false;
    if (!machine->is_value)
        return unwinder_peek(machine->unwinder, result, value);
    *value = known_word(result);
    return true;
}

static bool find_cfa(struct machine *machine, const struct cfi_rule *rule)
{
    /* Nearly every frame address is a distance from a register. */
    const Dwarf_Op *first = rule->cfa.operations;
    if (rule->cfa.length > 1 || first->atom != DW_OP_bregx ||
        first->number >= machine->unwinder->arch->n_registers) {
        machine->cfa = 0;
        return evaluate(machine, &rule->cfa, &machine->cfa);
    }
    machine->cfa = unwinder_register(machine->unwinder, first->number) + first->number2;
    return true;
}

enum unwind_result unwind_by_cfi(const struct cfi_rule *rule, struct unwinder *unwinder)
{
    if (rule->outermost)
        return UNWIND_OUTERMOST;
    if (rule->switches_stack)
        return UNWIND_OTHER_STACK;
    const struct arch *arch = unwinder->arch;
    struct dependency *registers = unwinder->registers;
    struct machine machine; /* Clearing its stack would cost as much as the rest of the step. */
    machine.unwinder = unwinder;
    if (!find_cfa(&machine, rule))
        return UNWIND_FAILED;

    struct dependency restored[ARCH_MAX_REGISTERS];
    for (unsigned i = 0; i < rule->n_saved; i++) {
        /* In an epilogue, a register that is back already has its slot below the copy. */
        const struct saved_register *saved = &rule->saved[i];
        restored[i] =
            saved->number == arch->sp ? known_word(machine.cfa) : registers[saved->number];
        if (!restore(&machine, &saved->where, &restored[i]) &&
            saved->number == rule->return_register)
            return UNWIND_FAILED;
    }

    uint64_t callee_pc = unwinder_register(unwinder, arch->pc);
    uint64_t callee_sp = unwinder_register(unwinder, arch->sp);
    registers[arch->sp] = known_word(machine.cfa);
    for (unsigned i = 0; i < rule->n_saved; i++)
        registers[rule->saved[i].number] = restored[i];
    uint64_t pc = unwinder_register(unwinder, rule->return_register) & arch->code_mask;
    registers[arch->pc] = known_word(pc);
    unwinder->interrupted = rule->signal_frame;
    unwinder->follows_records = false;
    unwinder->signal_sp = rule->signal_frame ? callee_sp : 0;
    if (!pc)
        return UNWIND_OUTERMOST;
    return pc == callee_pc && unwinder_register(unwinder, arch->sp) == callee_sp ? UNWIND_FAILED
                                                                                 : UNWIND_MOVED;
}
