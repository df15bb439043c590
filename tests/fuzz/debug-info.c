/* The parts of a binary that pavcore parses itself. The input is a Go table, or else an ELF file
 * with compressed sections or a package of split units. */
#include "targets.h"

#if HAVE_LIBDW

#include "common/symbols/go-table.h"
#include "common/symbols/package.h"

enum { MAX_FUNCTIONS = 64, MAX_SIZE = 1 << 24 };

static void read_go_table(const uint8_t *bytes, size_t size)
{
    struct go_table table;
    if (!go_table_parse(&table, bytes, size))
        return;
    table.funcdata = cursor_over(bytes, size);
    g_autoptr(GArray) scopes = g_array_new(FALSE, FALSE, sizeof(struct scope));
    struct go_function function;
    for (uint32_t i = 0; i < MIN(table.n_functions, MAX_FUNCTIONS); i++) {
        if (!go_table_function(&table, i, &function))
            continue;
        go_count_argument_words(&table, &function);
        uint64_t address = function.start + go_code_size(&table, &function) / 2;
        if (go_table_find(&table, address, &function))
            go_scopes(&table, &function, address, scopes);
    }
    for (guint i = 0; i < scopes->len; i++)
        g_assert(strlen(g_array_index(scopes, struct scope, i).symbol) < size);
}

static void read_package(const struct elf_file *file)
{
    enum { INDEX_HEADER_SIZE = 16 };
    g_autoptr(GArray) sections = dwarf_sections_list(file);
    if (dwarf_sections_size(sections) > MAX_SIZE)
        return;
    G_GNUC_UNUSED g_autoptr(GBytes) image = dwarf_sections_pack(sections, file->elf);
    struct dwarf_section index = dwarf_sections_find(sections, ".debug_cu_index");
    struct cursor ids = cursor_over(index.bytes, index.size);
    cursor_take(&ids, INDEX_HEADER_SIZE);
    for (int i = 0; i < 16; i++)
        g_bytes_unref(package_extract(sections, cursor_u64(&ids), file->elf));
}

void fuzz_debug_info(const char *path)
{
    g_autofree char *input = NULL;
    size_t size;
    if (g_file_get_contents(path, &input, &size, NULL))
        read_go_table((const uint8_t *)input, size);
    struct elf_file file = {0};
    if (elf_file_open(&file, path, NULL))
        read_package(&file);
    elf_file_close(&file);
}

#else

void fuzz_debug_info(const char *path)
{
}

#endif
