/* Finds Go's table in a binary, with the two addresses that only the runtime's moduledata has. */
#include "common/symbols/go.h"

#include "common/symbols/binary-private.h"

/* The members of moduledata, in words. */
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_FUNCDATA_1_18 = 38, MODULE_FUNCDATA = 40 };

struct go_binary {
    struct go_table table;
    uint64_t address; /* Of the table. */
    uint8_t wrapper_kind;
};

/* ---- Pointers -------------------------------------------------------------------------------- */

/* In a position-independent binary, a pointer may be only in the relocation that fills it in. */
static GArray *read_relocations(Elf *elf)
{
    GArray *relocations = g_array_new(FALSE, FALSE, sizeof(GElf_Rela));
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        bool is_table = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA;
        Elf_Data *data = is_table ? elf_getdata(section, NULL) : NULL;
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++)
            if (!GELF_R_SYM(relocation.r_info))
                g_array_append_val(relocations, relocation);
    }
    return relocations;
}

static uint64_t pointer_at(const struct binary *binary, const GArray *relocations, uint64_t address)
{
    for (guint i = 0; i < relocations->len; i++)
        if (g_array_index(relocations, GElf_Rela, i).r_offset == address)
            return (uint64_t)g_array_index(relocations, GElf_Rela, i).r_addend;
    uint64_t word = 0;
    binary_read(binary, address, &word, sizeof word);
    return GUINT64_FROM_LE(word);
}

/* From the address to the end of its section. */
static struct cursor rest_of_section(const struct binary *binary, uint64_t address)
{
    GElf_Shdr header;
    uint64_t size = elf_section_at(binary->elf, address, &header)
                        ? header.sh_addr + header.sh_size - address
                        : 0;
    const uint8_t *bytes = size ? binary_bytes(binary, address, size) : NULL;
    return bytes ? cursor_over(bytes, size) : cursor_over("", 0);
}

/* ---- The table ------------------------------------------------------------------------------- */

/* Linked by the C toolchain, it may have no section of its own. */
static bool find_table(const struct binary *binary, struct go_binary *go)
{
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        struct section section = binary_section(binary, names[i]);
        for (size_t at = 0; at + GO_TABLE_HEADER_SIZE < section.size; at += sizeof(uint64_t)) {
            go->address = section.address + at;
            struct go_function first;
            if (go_table_parse(&go->table, section.bytes + at, section.size - at) &&
                go_table_function(&go->table, 0, &first))
                return true;
        }
    }
    return false;
}

/* It starts with pointers to the table and to the table's names. Returns 0 if there is none. */
static uint64_t find_module(const struct binary *binary, const GArray *relocations,
                            const struct go_binary *go)
{
    enum { NAMES_OFFSET_AT = 32 };
    uint64_t names = go->address + pointer_at(binary, relocations, go->address + NAMES_OFFSET_AT);
    for (guint i = 0; i < relocations->len; i++) {
        const GElf_Rela *pointer = &g_array_index(relocations, GElf_Rela, i);
        if ((uint64_t)pointer->r_addend == go->address &&
            pointer_at(binary, relocations, pointer->r_offset + sizeof names) == names)
            return pointer->r_offset;
    }
    const uint64_t start[] = {GUINT64_TO_LE(go->address), [MODULE_NAMES] = GUINT64_TO_LE(names)};
    struct section data = binary_section(binary, ".go.module");
    if (!data.size)
        data = binary_section(binary, ".noptrdata");
    const uint8_t *found = data.size ? memmem(data.bytes, data.size, start, sizeof start) : NULL;
    return found ? data.address + (uint64_t)(found - (const uint8_t *)data.bytes) : 0;
}

static struct go_binary *read_go(const struct binary *binary)
{
    struct go_binary go = {0};
    if (!(binary_has_section(binary, ".noptrdata") && find_table(binary, &go)))
        return NULL;
    g_autoptr(GArray) relocations = read_relocations(binary->elf);
    uint64_t module = find_module(binary, relocations, &go);
    if (!module)
        return NULL;
    struct go_table *table = &go.table;
    unsigned funcdata = table->is_before_1_20 ? MODULE_FUNCDATA_1_18 : MODULE_FUNCDATA;
    table->text = pointer_at(binary, relocations, module + MODULE_TEXT * sizeof module);
    table->funcdata =
        rest_of_section(binary, pointer_at(binary, relocations, module + funcdata * sizeof module));
    struct go_function function;
    for (uint32_t i = 0; i < table->n_functions; i++)
        if (go_table_function(table, i, &function))
            go.wrapper_kind = MAX(go.wrapper_kind, function.kind);
    return g_memdup2(&go, sizeof go);
}

const struct go_table *go_table_of(struct binary *binary)
{
    if (!binary->has_looked_for_go)
        binary->go = read_go(binary);
    binary->has_looked_for_go = true;
    return binary->go ? &binary->go->table : NULL;
}

bool go_function_at(struct binary *binary, uint64_t address, struct go_function *function)
{
    return go_table_of(binary) && go_table_find(&binary->go->table, address, function);
}

bool go_is_wrapper(struct binary *binary, const struct function *function)
{
    struct go_function found;
    return go_function_at(binary, function->address, &found) &&
           found.kind == binary->go->wrapper_kind;
}

bool go_uses_registers(struct binary *binary, const struct function *function)
{
    struct go_function found;
    return binary->arch && go_function_at(binary, function->address, &found) &&
           !(found.flags & GO_ASSEMBLY) && !g_str_has_suffix(function->symbol, ".abi0");
}

/* ---- The version ----------------------------------------------------------------------------- */

/* The N of "go1.N"; 0 if unknown. */
static uint64_t minor_version(const struct binary *binary)
{
    enum { HEADER_SIZE = 32 };
    struct section section = binary_section(binary, ".go.buildinfo");
    if (section.size < HEADER_SIZE)
        return 0;
    struct cursor cursor = cursor_over(section.bytes + HEADER_SIZE, section.size - HEADER_SIZE);
    uint64_t length = cursor_leb128(&cursor);
    const uint8_t *text = cursor_take(&cursor, length);
    g_autofree char *version = text ? g_strndup((const char *)text, length) : NULL;
    return version && g_str_has_prefix(version, "go1.")
               ? g_ascii_strtoull(version + strlen("go1."), NULL, 10)
               : 0;
}

unsigned go_goroutine_id_offset(struct binary *binary)
{
    switch (minor_version(binary)) {
    case 18 ... 22:
    case 25 ... 26:
        return 152;
    case 23 ... 24:
        return 160;
    default:
        return 0;
    }
}
