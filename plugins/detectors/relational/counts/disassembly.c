#include "disassembly.h"

#include <capstone.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "common/probes/decode.h"

/* Where the linker puts a program that is not position-independent, and how far that may go. */
#define LOWEST_ADDRESS 0x400000
#define HIGHEST_ADDRESS 0x4000000

struct disassembler {
    struct binary *binary;
    bool is_x86;
    csh handle;
    cs_insn *instruction;
};

struct disassembler *disassembler_new(struct binary *binary)
{
    const struct arch *arch = binary_arch(binary);
    if (!arch)
        return NULL;
    struct disassembler made = {binary, arch->elf_machine == EM_X86_64};
    if (cs_open(made.is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, made.is_x86 ? CS_MODE_64 : CS_MODE_ARM,
                &made.handle) != CS_ERR_OK)
        return NULL;
    cs_option(made.handle, CS_OPT_SKIPDATA, CS_OPT_ON);
    made.instruction = cs_malloc(made.handle);
    return g_memdup2(&made, sizeof made);
}

void disassembler_free(struct disassembler *disassembler)
{
    if (!disassembler)
        return;
    cs_free(disassembler->instruction, 1);
    cs_close(&disassembler->handle);
    g_free(disassembler);
}

size_t symbol_stem_length(const struct function *function)
{
    const char *symbol = function->symbol;
    return function->is_go || !*symbol ? strlen(symbol) : 1 + strcspn(symbol + 1, ".@");
}

static uint32_t hash_text(uint32_t hash, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = hash_add(hash, (uint8_t)text[i]);
    return hash;
}

/* The last operand, if that is a number. Operands are read from the text, as Capstone's details
 * would double the time. */
static bool read_immediate(const char *operands, uint64_t *value)
{
    const char *comma = strrchr(operands, ',');
    const char *text = comma ? comma + 1 : operands;
    text += strspn(text, " #");
    char *end;
    *value = strtoull(text, &end, 0);
    return end > text && *end == '\0';
}

static bool is_one_of(const char *mnemonic, const char *const *list)
{
    return g_strv_contains(list, mnemonic);
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool transfers(const struct disassembler *disassembler, const char *mnemonic)
{
    if (disassembler->is_x86)
        return mnemonic[0] == 'j' || g_str_equal(mnemonic, "call");
    return g_str_has_prefix(mnemonic, "b.") ||
           is_one_of(mnemonic, WORDS("b", "bl", "br", "blr", "cbz", "cbnz", "tbz", "tbnz"));
}

/* The size of a stack frame and the address of a global change with the code around them. */
static bool is_layout(const struct disassembler *disassembler, const char *mnemonic, uint64_t value)
{
    const char *operands = disassembler->instruction->op_str;
    if (disassembler->is_x86)
        return strstr(operands, "rsp") || (value >= LOWEST_ADDRESS && value < HIGHEST_ADDRESS);
    return strstr(operands, "sp") || is_one_of(mnemonic, WORDS("adr", "adrp", "add", "ldr"));
}

/* Adds the name of what a jump or a call leaves the function for. */
static void hash_target(const struct disassembler *disassembler, uint64_t target,
                        struct decoded *decoded, uint32_t *shape)
{
    struct binary *binary = disassembler->binary;
    const struct function *callee = binary_function_at(binary, target);
    if (callee && callee->address == target) {
        *shape = hash_text(*shape, callee->symbol, symbol_stem_length(callee));
        return;
    }
    decoded->import = binary_stub_import(binary, target);
    if (decoded->import)
        *shape = hash_text(*shape, decoded->import, strlen(decoded->import));
}

static struct decoded decode(const struct disassembler *disassembler,
                             const struct function *function, uint32_t *shape)
{
    const cs_insn *instruction = disassembler->instruction;
    const char *after_prefix = strrchr(instruction->mnemonic, ' ');
    const char *mnemonic = after_prefix ? after_prefix + 1 : instruction->mnemonic;
    struct decoded decoded = {
        .address = instruction->address,
        .is_padding = g_str_equal(mnemonic, "nop"),
        .falls_through = !is_one_of(mnemonic, WORDS("jmp", "ret", "b", "br")),
    };
    if (decoded.is_padding)
        return decoded;

    *shape = hash_text(*shape, mnemonic, strlen(mnemonic) + 1);
    uint64_t value;
    bool has_immediate = read_immediate(instruction->op_str, &value);
    if (transfers(disassembler, mnemonic)) {
        decoded.flags = INSTRUCTION_TRANSFERS | (has_immediate ? 0 : INSTRUCTION_INDIRECT);
        if (has_immediate && value - function->address >= function->size)
            hash_target(disassembler, value, &decoded, shape);
    } else if (has_immediate && !is_layout(disassembler, mnemonic, value)) {
        decoded.constant = hash_add(0, value) % UINT16_MAX + 1;
    }
    return decoded;
}

struct disassembly disassemble(struct disassembler *disassembler, const struct function *function)
{
    struct disassembly result = {array_of(struct decoded), .is_exact = true};
    const uint8_t *code = binary_bytes(disassembler->binary, function->address, function->size);
    size_t left = code ? function->size : 0;
    uint64_t address = function->address;
    uint32_t ordinal = 0;
    while (left && cs_disasm_iter(disassembler->handle, &code, &left, &address,
                                  disassembler->instruction)) {
        struct decoded decoded = decode(disassembler, function, &result.shape);
        decoded.ordinal = ordinal;
        ordinal += !decoded.is_padding;
        result.is_exact &= disassembler->instruction->id != 0;
        g_array_append_val(result.instructions, decoded);
    }
    result.shape = MAX(result.shape, 1);
    return result;
}
