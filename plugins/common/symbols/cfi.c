#include "common/symbols/cfi.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/go.h"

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
    int return_register = dwarf_frame_info(frame, &rule.start, NULL, &rule.signal_frame);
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

static void add_saved(struct cfi_rule *rule, unsigned number, int64_t offset)
{
    const Dwarf_Op where[] = {{DW_OP_call_frame_cfa}, {DW_OP_plus_uconst, (Dwarf_Word)offset}};
    if (offset)
        rule->saved[rule->n_saved++] =
            (struct saved_register){number, expression_copy(where, G_N_ELEMENTS(where))};
}

struct cfi_rule *cfi_rule_new(const struct arch *arch, unsigned base, int64_t distance,
                              int64_t return_offset, int64_t fp_offset)
{
    struct cfi_rule *rule = g_malloc0(sizeof *rule + 2 * sizeof *rule->saved);
    rule->cfa = expression_copy(&(Dwarf_Op){DW_OP_bregx, base, (Dwarf_Word)distance}, 1);
    rule->return_register = arch->link < 0 ? arch->pc : (unsigned)arch->link;
    add_saved(rule, rule->return_register, return_offset);
    add_saved(rule, arch->fp, fp_offset);
    return rule;
}

static struct cfi_rule *rule_of_go(struct binary *binary, const struct go_function *function,
                                   uint64_t address)
{
    enum { WORD = sizeof(uint64_t) };
    /* A signal handler makes it look as if the interrupted code had called these. */
    static const char *const injected[] = {"runtime.asyncPreempt", "runtime.sigpanic", NULL};
    const struct arch *arch = binary->arch;
    int64_t size = go_frame_size(go_table_of(binary), function, address);
    struct cfi_rule *rule =
        arch->link < 0 ? cfi_rule_new(arch, arch->sp, size + WORD, -WORD, size ? -2 * WORD : 0)
                       : cfi_rule_new(arch, arch->sp, size, -size, size ? -size - WORD : 0);
    rule->start = function->start;
    /* What mcall calls has left its goroutine for good, and works for the scheduler. */
    rule->outermost =
        function->flags & GO_OUTERMOST || g_str_equal(function->name, "runtime.mcall");
    rule->switches_stack = function->flags & GO_WRITES_SP;
    rule->signal_frame = g_strv_contains(injected, function->name);
    return rule;
}

/* musl has no rule for the code to which a signal handler returns. The kernel's ucontext is at the
 * sp, with the registers in an order of its own. */
static struct cfi_rule *rule_of_sigreturn(const struct binary *binary, uint64_t address)
{
    static const char code[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"; /* mov $15, %rax; syscall */
    enum { SIZE = sizeof code - 1, SAVED_FP = 120, SAVED_SP = 160, SAVED_PC = 168 };
    const struct arch *arch = binary->arch;
    uint8_t bytes[2 * SIZE]; /* The address may be that of the byte before. */
    if (arch->elf_machine != EM_X86_64 ||
        !memmem(bytes, binary_read(binary, address - SIZE + 1, bytes, sizeof bytes), code, SIZE))
        return NULL;
    struct cfi_rule *rule = g_malloc0(sizeof *rule + 2 * sizeof *rule->saved);
    const Dwarf_Op cfa[] = {{DW_OP_bregx, arch->sp, SAVED_SP}, {DW_OP_deref}};
    *rule = (struct cfi_rule){address, expression_copy(cfa, G_N_ELEMENTS(cfa)), arch->pc,
                              .signal_frame = true, .n_saved = 2};
    rule->saved[0] = (struct saved_register){
        arch->pc, expression_copy(&(Dwarf_Op){DW_OP_bregx, arch->sp, SAVED_PC}, 1)};
    rule->saved[1] = (struct saved_register){
        arch->fp, expression_copy(&(Dwarf_Op){DW_OP_bregx, arch->sp, SAVED_FP}, 1)};
    return rule;
}

Dwarf_CFI *cfi_eh_frame(struct binary *binary)
{
    if (!binary->has_looked_for_eh_frame)
        binary->eh_frame = dwarf_getcfi_elf(binary->elf);
    binary->has_looked_for_eh_frame = true;
    return binary->eh_frame;
}

struct cfi_rule *cfi_rule_read(struct binary *binary, uint64_t address)
{
    if (!binary->arch)
        return NULL;
    struct go_function go;
    if (go_function_at(binary, address, &go))
        return rule_of_go(binary, &go, address);
    struct cfi_rule *rule = rule_in(cfi_eh_frame(binary), binary->arch, address);
    Dwarf *dwarf = rule ? NULL : debug_dwarf(binary);
    if (dwarf)
        rule = rule_in(dwarf_getcfi(dwarf), binary->arch, address);
    return rule ? rule : rule_of_sigreturn(binary, address);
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

uint64_t cfi_rule_start(const struct cfi_rule *rule)
{
    return rule->start;
}

unsigned cfi_rule_count_saved(const struct cfi_rule *rule)
{
    return rule->n_saved;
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
