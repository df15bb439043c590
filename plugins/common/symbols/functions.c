/* The functions in a binary's symbol table. */
#include <string.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/go.h"

char *function_name(const struct function *function, bool with_parameters)
{
    return function->is_go ? g_strdup(function->symbol)
                           : symbol_name(function->symbol, with_parameters);
}

/* Among names for one address, the lowest is the one that a programmer would have written. */
static size_t obscurity(const struct function *function)
{
    const char *version = strchr(function->symbol, '@');
    size_t superseded = version && version[1] != '@';
    size_t underscores = MIN(strspn(function->symbol, "_"), 3);
    size_t length = MIN(strcspn(function->symbol, "@"), 0xffff);
    return (size_t)!function->exported << 19 | superseded << 18 | underscores << 16 | length;
}

static int compare_functions(gconstpointer a, gconstpointer b)
{
    const struct function *left = a;
    const struct function *right = b;
    if (left->address != right->address)
        return left->address < right->address ? -1 : 1;
    return (obscurity(left) > obscurity(right)) - (obscurity(left) < obscurity(right));
}

/* Code written in assembly may have no size. It then ends with its section at the latest. */
static uint64_t room_in_section(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        symbol->st_value - section.sh_addr >= section.sh_size)
        return 0;
    return section.sh_addr + section.sh_size - symbol->st_value;
}

static bool read_table(GArray *functions, Elf *elf, unsigned table_type)
{
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(elf_section_of_type(elf, table_type, &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (!name || !*name)
            continue;
        struct function function = {
            .symbol = name,
            .address = symbol.st_value,
            .size = symbol.st_size ? symbol.st_size : room_in_section(elf, &symbol),
            .indirect = type == STT_GNU_IFUNC,
            .cold = symbol_has_suffix(name, ".cold"),
            .exported = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
            .unsized = !symbol.st_size,
        };
        g_array_append_val(functions, function);
    }
    return data;
}

static void read_go_table(GArray *functions, const struct go_table *table)
{
    struct go_function go;
    for (uint32_t i = 0; table && i < table->n_functions; i++) {
        if (!go_table_function(table, i, &go))
            continue;
        struct function function = {go.name, go.start, go_code_size(table, &go), .exported = true,
                                    .is_go = true};
        if (function.size)
            g_array_append_val(functions, function);
    }
}

/* Go's linker puts all of its code between two markers. There, `main.cold` is just a name. */
static void mark_go_code(struct binary *binary, GArray *functions)
{
    struct function *all = (struct function *)functions->data;
    uint64_t start = UINT64_MAX, end = 0;
    for (guint i = 0; i < functions->len; i++) {
        if (g_str_equal(all[i].symbol, "runtime.text"))
            start = all[i].address;
        else if (g_str_equal(all[i].symbol, "runtime.etext"))
            end = all[i].address;
    }
    for (guint i = 0; i < functions->len; i++) {
        /* It puts C there too, if it links that itself. */
        struct go_function go;
        all[i].is_go |= all[i].address >= start && all[i].address < end &&
                        (!go_table_of(binary) || go_function_at(binary, all[i].address, &go));
        all[i].cold &= !all[i].is_go;
    }
}

static void relate_neighbours(GArray *functions)
{
    struct function *all = (struct function *)functions->data;
    uint64_t next_address = UINT64_MAX;
    for (guint i = functions->len; i-- > 0;) {
        all[i].alias = i > 0 && all[i - 1].address == all[i].address;
        if (all[i].unsized)
            all[i].size = MIN(all[i].size, next_address - all[i].address);
        if (!all[i].alias)
            next_address = all[i].address;
    }
}

const struct function *binary_functions(struct binary *binary, size_t *count)
{
    if (!binary->functions) {
        GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct function));
        if (!read_table(functions, binary->elf, SHT_SYMTAB) &&
            !read_table(functions, debug_file(binary), SHT_SYMTAB)) {
            /* MiniDebugInfo leaves out what is exported. */
            binary->stripped = !read_table(functions, debug_file_embedded(binary), SHT_SYMTAB);
            read_table(functions, binary->elf, SHT_DYNSYM);
            if (binary->stripped)
                read_go_table(functions, go_table_of(binary));
        }
        g_array_sort(functions, compare_functions);
        mark_go_code(binary, functions);
        relate_neighbours(functions);
        binary->functions = functions;
    }
    *count = binary->functions->len;
    return (const struct function *)binary->functions->data;
}

bool binary_is_stripped(struct binary *binary)
{
    size_t count;
    binary_functions(binary, &count);
    return binary->stripped && !go_table_of(binary);
}

const struct function *binary_function_at(struct binary *binary, uint64_t address)
{
    size_t high;
    const struct function *all = binary_functions(binary, &high);
    size_t low = 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    const struct function *function = &all[low - 1];
    while (function->alias)
        function--;
    return address - function->address < function->size ? function : NULL;
}
