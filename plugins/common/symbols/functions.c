/* The functions in a binary's symbol table, and their names as people write them. */
#include <string.h>

#if HAVE_DEMANGLER
#include <libiberty/demangle.h>
#endif

#include "common/symbols/binary-private.h"

/* What compilers append to the name of a specialised copy of a function, or of a piece of it. */
static const char *const clone_suffixes[] = {
    ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias", ".__uniq.",
};

static const char *cold_suffix(const char *symbol)
{
    const char *suffix = g_strrstr(symbol, ".cold");
    return suffix && (suffix[5] == '\0' || suffix[5] == '.') ? suffix : NULL;
}

static void cut_at(char *text, const char *place)
{
    if (place)
        text[place - text] = '\0';
}

static char *demangle(const char *symbol, bool with_parameters)
{
#if HAVE_DEMANGLER
    char *name =
        cplus_demangle(symbol, DMGL_AUTO | (with_parameters ? DMGL_PARAMS | DMGL_ANSI : 0));
    for (char *tag, *end; name && (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
    return name;
#else
    return NULL;
#endif
}

char *symbol_name(const char *symbol, bool with_parameters)
{
    g_autofree char *plain = g_strndup(symbol, strcspn(symbol, "@"));
    if (strchr(plain, '.')) {
        cut_at(plain, cold_suffix(plain));
        for (size_t i = 0; i < G_N_ELEMENTS(clone_suffixes); i++)
            cut_at(plain, strstr(plain, clone_suffixes[i]));
    }
    char *name = plain[0] == '_' ? demangle(plain, with_parameters) : NULL;
    return name ? name : g_steal_pointer(&plain);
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
            .cold = cold_suffix(name),
            .exported = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
            .unsized = !symbol.st_size,
        };
        g_array_append_val(functions, function);
    }
    return data;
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
        binary->stripped = !read_table(functions, binary->elf, SHT_SYMTAB) &&
                           !read_table(functions, debug_file(binary), SHT_SYMTAB);
        if (binary->stripped)
            read_table(functions, binary->elf, SHT_DYNSYM);
        g_array_sort(functions, compare_functions);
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
    return binary->stripped;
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
