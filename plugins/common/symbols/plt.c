/* The stubs of the procedure linkage table, which have no symbols. */
#include "common/parse/cursor.h"
#include "common/symbols/binary-private.h"

#define STUB_SIZE 16

static int64_t signed_bits(uint32_t word, unsigned shift, unsigned width)
{
    return (int32_t)(word << (32 - shift - width)) >> (32 - width);
}

static bool skip(struct cursor *code, const char *bytes, size_t size)
{
    return cursor_left(code) >= size && memcmp(code->at, bytes, size) == 0 &&
           cursor_take(code, size);
}

/* `jmp *slot(%rip)`, perhaps after `endbr64`, mold's `mov $N, %r11d` and a `bnd` prefix. */
static uint64_t x86_64_slot(struct cursor code, uint64_t address)
{
    const uint8_t *start = code.at;
    skip(&code, "\xf3\x0f\x1e\xfa", 4);
    if (skip(&code, "\x41\xbb", 2))
        cursor_u32(&code);
    skip(&code, "\xf2", 1);
    if (!skip(&code, "\xff\x25", 2))
        return 0;
    int32_t distance = (int32_t)cursor_u32(&code);
    return code.overrun ? 0 : address + (uint64_t)(code.at - start) + (uint64_t)distance;
}

/* `adrp x16, page` and `ldr x17, [x16, #offset]`, perhaps after `bti c`. */
static uint64_t aarch64_slot(struct cursor code, uint64_t address)
{
    enum { PAGE_BITS = 12 };
    if (skip(&code, "\x5f\x24\x03\xd5", 4))
        address += sizeof(uint32_t);
    uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);
    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;
    uint64_t page =
        (address >> PAGE_BITS) + (uint64_t)signed_bits(adrp, 5, 19) * 4 + (adrp >> 29 & 3);
    return (page << PAGE_BITS) + (ldr >> 10 & 0xfff) * sizeof(uint64_t);
}

/* Where the stub that starts here reads its target from; 0 if there is no stub. */
static uint64_t slot_of_stub(const struct binary *binary, uint64_t address)
{
    uint8_t bytes[STUB_SIZE];
    struct cursor code = cursor_over(bytes, binary_read(binary, address, bytes, sizeof bytes));
    if (!binary->arch)
        return 0;
    return (binary->arch->elf_machine == EM_X86_64 ? x86_64_slot : aarch64_slot)(code, address);
}

/* Finds the relocation of the slot. `symbol` is NULL if it has none. */
static bool find_relocation(Elf *elf, uint64_t slot, GElf_Rela *relocation, const char **symbol)
{
    GElf_Shdr header, table_header;
    for (Elf_Scn *section = NULL; slot && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int i = 0; gelf_getrela(data, i, relocation); i++) {
            if (relocation->r_offset != slot)
                continue;
            Elf_Scn *table = elf_getscn(elf, header.sh_link);
            int index = (int)GELF_R_SYM(relocation->r_info);
            GElf_Sym entry;
            bool has_symbol = index && gelf_getshdr(table, &table_header) &&
                              gelf_getsym(elf_getdata(table, NULL), index, &entry);
            *symbol = has_symbol ? elf_strptr(elf, table_header.sh_link, entry.st_name) : NULL;
            return true;
        }
    }
    return false;
}

const char *binary_import_at(const struct binary *binary, uint64_t slot)
{
    const char *symbol = NULL;
    find_relocation(binary->elf, slot, &(GElf_Rela){0}, &symbol);
    return symbol;
}

const char *binary_stub_import(const struct binary *binary, uint64_t address)
{
    return binary_import_at(binary, slot_of_stub(binary, address));
}

/* Stubs are 8, 16 or 24 bytes long, and what starts one occurs nowhere else in it. */
static uint64_t slot_around(const struct binary *binary, uint64_t address, uint64_t first)
{
    enum { STEP = 8 };
    /* On x86-64, longer stubs do not occur, and the one before may be of another kind. */
    uint64_t lowest = binary->arch->elf_machine == EM_X86_64
                          ? address - (address - first) % STUB_SIZE
                          : MAX(first, address - STUB_SIZE - STEP + 1);
    for (uint64_t at = address - (address - first) % STEP; at >= lowest && at <= address;
         at -= STEP) {
        uint64_t slot = slot_of_stub(binary, at);
        if (slot)
            return slot;
    }
    return 0;
}

const char *binary_stub_target(struct binary *binary, uint64_t address)
{
    static const char *const tables[] = {".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt", NULL};
    GElf_Shdr header;
    GElf_Rela relocation;
    const char *symbol = NULL;
    if (!binary->arch || !elf_section_at(binary->elf, address, &header) ||
        !g_strv_contains(tables, elf_section_name(binary->elf, &header)) ||
        !find_relocation(binary->elf, slot_around(binary, address, header.sh_addr), &relocation,
                         &symbol) ||
        symbol)
        return symbol;
    /* For an IFUNC of the binary's own, the relocation has the address of its chooser. */
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (size_t i = 0; i < count; i++)
        if (functions[i].indirect && functions[i].address == (uint64_t)relocation.r_addend)
            return functions[i].symbol;
    return NULL;
}
