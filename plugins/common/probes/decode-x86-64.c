#include <string.h>

#include "common/probes/decode.h"

uint64_t decode_x86_64_call(const uint8_t *code, uint64_t address)
{
    int32_t distance;
    memcpy(&distance, code + 1, sizeof distance);
    return *code == 0xe8 ? address + X86_64_CALL_SIZE + (uint64_t)GINT32_FROM_LE(distance) : 0;
}

#if HAVE_CAPSTONE

#include <capstone.h>

/* How many instructions a compiler may put between reading a jump table and the jump. */
#define TABLE_REACH 6

struct decoder {
    csh handle;
    cs_insn *instruction;
    struct binary *binary;
    GArray *sites;
    unsigned table_reach; /* Counts down from the last read of what may be a jump table. */
};

static void add_site(struct decoder *decoder, struct site site)
{
    const char *mnemonic = decoder->instruction->mnemonic;
    const char *after_prefix = strrchr(mnemonic, ' ');
    site.address = decoder->instruction->address;
    g_strlcpy(site.mnemonic, after_prefix ? after_prefix + 1 : mnemonic, sizeof site.mnemonic);
    g_array_append_val(decoder->sites, site);
}

static const x86_op_mem *memory_operand(const cs_insn *instruction)
{
    const cs_x86 *x86 = &instruction->detail->x86;
    for (unsigned i = 0; i < x86->op_count; i++)
        if (x86->operands[i].type == X86_OP_MEM)
            return &x86->operands[i].mem;
    return NULL;
}

/* A `switch` jumps through a table of addresses at a fixed place, or through one of 32-bit
 * distances. With branch tracking, it has a `notrack` prefix. */
static bool is_switch(const struct decoder *decoder, const x86_op_mem *memory)
{
    if (decoder->instruction->bytes[0] == X86_PREFIX_DS)
        return true;
    if (memory)
        return memory->base == X86_REG_INVALID && memory->index != X86_REG_INVALID;
    return decoder->table_reach;
}

static void classify(struct decoder *decoder)
{
    const cs_insn *instruction = decoder->instruction;
    const cs_x86_op *first = &instruction->detail->x86.operands[0];
    const x86_op_mem *memory = memory_operand(instruction);
    uint64_t target = first->type == X86_OP_IMM ? (uint64_t)first->imm : 0;
    uint64_t global = memory && memory->base == X86_REG_RIP
                          ? instruction->address + instruction->size + (uint64_t)memory->disp
                          : 0;

    if (instruction->id == X86_INS_RET) {
        add_site(decoder, (struct site){.kind = SITE_RETURN});
    } else if (instruction->id == X86_INS_CALL) {
        add_site(decoder, (struct site){.kind = SITE_CALL, .target = target});
    } else if (instruction->id == X86_INS_JMP) {
        const char *import = global ? binary_import_at(decoder->binary, global) : NULL;
        if (target || !is_switch(decoder, memory))
            add_site(decoder,
                     (struct site){.kind = SITE_TAIL_CALL, .target = target, .import = import});
    } else if (cs_insn_group(decoder->handle, instruction, CS_GRP_JUMP)) {
        add_site(decoder, (struct site){.kind = SITE_BRANCH, .target = target});
    } else if (global) {
        add_site(decoder, (struct site){.kind = SITE_GLOBAL, .target = global});
    }

    if (instruction->id == X86_INS_MOVSXD && memory && memory->scale == sizeof(int32_t))
        decoder->table_reach = TABLE_REACH;
    else if (decoder->table_reach)
        decoder->table_reach--;
}

bool decode_x86_64(struct binary *binary, uint64_t address, uint64_t size, GArray *sites)
{
    struct decoder decoder = {.binary = binary, .sites = sites};
    const uint8_t *code = binary_bytes(binary, address, size);
    if (!code || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder.handle) != CS_ERR_OK)
        return false;
    cs_option(decoder.handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoder.instruction = cs_malloc(decoder.handle);
    size_t left = size;
    while (cs_disasm_iter(decoder.handle, &code, &left, &address, decoder.instruction))
        classify(&decoder);
    cs_free(decoder.instruction, 1);
    cs_close(&decoder.handle);
    return left == 0;
}

#else

bool decode_x86_64(struct binary *binary, uint64_t address, uint64_t size, GArray *sites)
{
    return false;
}

#endif
