#include "common/symbols/cfi.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "common/symbols/binary-private.h"

#define EXPRESSION_DEPTH 16

struct expression {
    Dwarf_Op *operations;
    size_t length;
};

struct saved_register {
    unsigned number;
    struct expression where;
};

struct cfi_rule {
    struct expression cfa; /* The canonical frame address: the caller's sp. */
    unsigned return_register;
    bool outermost;
    bool signal_frame;
    unsigned n_saved;
    struct saved_register saved[];
};

static struct expression expression_copy(const Dwarf_Op *operations, size_t length)
{
    return (struct expression){g_memdup2(operations, length * sizeof *operations), length};
}

/* What the caller's sp is anyway. */
static bool is_frame_address(const Dwarf_Op *operations, size_t length)
{
    return length == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
           operations[1].atom == DW_OP_stack_value;
}

static struct cfi_rule *rule_of_frame(Dwarf_Frame *frame, const struct arch *arch)
{
    struct cfi_rule rule = {0};
    Dwarf_Op *operations;
    size_t length;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.signal_frame);
    if (return_register < 0 || return_register >= arch->n_registers ||
        dwarf_frame_cfa(frame, &operations, &length) != 0 || !length)
        return NULL;
    rule.return_register = (unsigned)return_register;
    rule.cfa = expression_copy(operations, length);

    struct saved_register saved[ARCH_MAX_REGISTERS];
    for (int number = 0; number < arch->n_registers; number++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(frame, number, room, &operations, &length) != 0 ||
            (number == arch->sp && is_frame_address(operations, length)))
            continue;
        /* No operations: the register is unchanged if there is no array either, else undefined. */
        if (length)
            saved[rule.n_saved++] =
                (struct saved_register){(unsigned)number, expression_copy(operations, length)};
        else if (operations && number == return_register)
            rule.outermost = true;
    }
    struct cfi_rule *copy = g_malloc(sizeof rule + rule.n_saved * sizeof *saved);
    *copy = rule;
    memcpy(copy->saved, saved, rule.n_saved * sizeof *saved);
    return copy;
}

static struct cfi_rule *rule_in(Dwarf_CFI *table, const struct arch *arch, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0)
        return NULL;
    struct cfi_rule *rule = rule_of_frame(frame, arch);
    free(frame);
    return rule;
}

struct cfi_rule *cfi_rule_read(struct binary *binary, uint64_t address)
{
    if (!binary->arch)
        return NULL;
    if (!binary->eh_frame)
        binary->eh_frame = dwarf_getcfi_elf(binary->elf);
    struct cfi_rule *rule = rule_in(binary->eh_frame, binary->arch, address);
    Dwarf *dwarf = rule ? NULL : debug_dwarf(binary);
    return dwarf ? rule_in(dwarf_getcfi(dwarf), binary->arch, address) : rule;
}

void cfi_rule_free(struct cfi_rule *rule)
{
    if (!rule)
        return;
    for (unsigned i = 0; i < rule->n_saved; i++)
        g_free(rule->saved[i].where.operations);
    g_free(rule->cfa.operations);
    g_free(rule);
}

bool cfi_rule_is_signal_frame(const struct cfi_rule *rule)
{
    return rule->signal_frame;
}

bool cfi_rule_counts_from(const struct cfi_rule *rule, unsigned base, int64_t *distance)
{
    const Dwarf_Op *first = rule->cfa.operations;
    *distance = (int64_t)first->number2;
    return rule->cfa.length == 1 && first->atom == DW_OP_bregx && first->number == base;
}

bool binary_has_frame(struct binary *binary, uint64_t address)
{
    struct cfi_rule *rule = cfi_rule_read(binary, address);
    if (!rule)
        return false;
    int64_t on_entry = binary->arch->link < 0 ? sizeof(uint64_t) : 0;
    int64_t distance;
    bool bare = cfi_rule_counts_from(rule, binary->arch->sp, &distance) && distance == on_entry;
    cfi_rule_free(rule);
    return !bare;
}

/* ---- Expressions, as far as toolchains use them in these rules ------------------------------- */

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

static bool restore(struct machine *machine, const struct expression *where, struct clue *value)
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

enum unwind_result cfi_rule_apply(const struct cfi_rule *rule, struct unwinder *unwinder)
{
    if (rule->outermost)
        return UNWIND_OUTERMOST;
    const struct arch *arch = unwinder->arch;
    struct clue *registers = unwinder->registers;
    struct machine machine; /* Clearing its stack would cost as much as the rest of the step. */
    machine.unwinder = unwinder;
    if (!find_cfa(&machine, rule))
        return UNWIND_FAILED;

    struct clue restored[ARCH_MAX_REGISTERS];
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
    if (!pc)
        return UNWIND_OUTERMOST;
    return pc == callee_pc && unwinder_register(unwinder, arch->sp) == callee_sp ? UNWIND_FAILED
                                                                                 : UNWIND_MOVED;
}
