/* What is found in a binary by name: its sections and its variables. */
#include "common/symbols/binary-private.h"

struct section binary_section(const struct binary *binary, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            !g_str_equal(elf_section_name(binary->elf, &header), name))
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (!data || !data->d_buf)
            return (struct section){.address = header.sh_addr};
        return (struct section){data->d_buf, data->d_size, header.sh_addr};
    }
    return (struct section){0};
}

/* Counts the variables of that name, up to two. */
static unsigned find_variable(Elf *elf, unsigned table_type, const char *name, uint64_t *address)
{
    GElf_Shdr header = {0};
    Elf_Data *table = elf_getdata(elf_section_of_type(elf, table_type, &header), NULL);
    unsigned count = 0;
    GElf_Sym symbol;
    for (int i = 0; count < 2 && gelf_getsym(table, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
            g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) != 0)
            continue;
        *address = symbol.st_value;
        count++;
    }
    return count;
}

bool binary_variable(struct binary *binary, const char *name, uint64_t *address)
{
    unsigned count = find_variable(binary->elf, SHT_SYMTAB, name, address);
    if (!count)
        count = find_variable(binary->elf, SHT_DYNSYM, name, address);
    if (!count)
        count = find_variable(debug_file(binary), SHT_SYMTAB, name, address);
    return count == 1;
}
