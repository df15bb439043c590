#include "common/symbols/package.h"

#include "common/parse/cursor.h"

#define MAX_STRINGS_SIZE (256 << 20)

/* The columns of the index. */
enum { INFO = 1, ABBREV = 3, LOCATIONS = 5, STRING_OFFSETS = 6, RANGES = 8, N_COLUMN_KINDS };

/* Where one unit's part of each section is. */
struct row {
    bool is_standard;
    uint32_t offsets[N_COLUMN_KINDS];
    uint32_t sizes[N_COLUMN_KINDS];
};

static struct cursor section_of(const GArray *package, const char *name)
{
    struct dwarf_section section = dwarf_sections_find(package, name);
    return cursor_over(section.bytes, section.size);
}

static uint32_t cell(const uint8_t *table, uint64_t index)
{
    return (uint32_t)load_uint(table + index * sizeof(uint32_t), sizeof(uint32_t));
}

static bool find_row(struct cursor index, uint64_t unit_id, struct row *row)
{
    *row = (struct row){cursor_u32(&index) == 5};
    uint64_t n_columns = cursor_u32(&index), n_rows = cursor_u32(&index);
    uint32_t n_slots = cursor_u32(&index);
    const uint8_t *ids = cursor_take_array(&index, n_slots, sizeof unit_id);
    const uint8_t *numbers = cursor_take_array(&index, n_slots, sizeof(uint32_t));
    const uint8_t *kinds = cursor_take_array(&index, n_columns, sizeof(uint32_t));
    const uint8_t *offsets = cursor_take_array(&index, n_rows * n_columns, sizeof(uint32_t));
    const uint8_t *sizes = cursor_take_array(&index, n_rows * n_columns, sizeof(uint32_t));
    uint32_t number = 0; /* From 1. */
    for (uint64_t slot = 0; !index.overrun && slot < n_slots && !number; slot++)
        if (load_uint(ids + slot * sizeof unit_id, sizeof unit_id) == unit_id)
            number = cell(numbers, slot);
    if (!number || number > n_rows)
        return false;
    for (uint64_t column = 0; column < n_columns; column++) {
        uint32_t kind = cell(kinds, column);
        if (kind < N_COLUMN_KINDS) {
            row->offsets[kind] = cell(offsets, (number - 1) * n_columns + column);
            row->sizes[kind] = cell(sizes, (number - 1) * n_columns + column);
        }
    }
    return true;
}

static struct cursor part_of(const GArray *package, const char *name, const struct row *row,
                             unsigned kind)
{
    struct cursor section = section_of(package, name);
    cursor_take(&section, row->offsets[kind]);
    return cursor_part(&section, row->sizes[kind]);
}

static void add_part(GArray *sections, const GArray *package, const char *name,
                     const struct row *row, unsigned kind)
{
    struct cursor part = part_of(package, name, row, kind);
    dwarf_sections_add(sections, name, part.at, cursor_left(&part));
}

/* All units share one section of strings, which is too large to copy for each. */
static void gather_strings(const GArray *package, const struct row *row, GByteArray *offsets,
                           GString *strings)
{
    enum { STANDARD_HEADER_SIZE = 8 };
    struct cursor old = part_of(package, ".debug_str_offsets.dwo", row, STRING_OFFSETS);
    const uint8_t *header = row->is_standard ? cursor_take(&old, STANDARD_HEADER_SIZE) : NULL;
    if (header)
        g_byte_array_append(offsets, header, STANDARD_HEADER_SIZE);
    const struct cursor all = section_of(package, ".debug_str.dwo");
    while (cursor_left(&old) >= sizeof(uint32_t) && strings->len < MAX_STRINGS_SIZE) {
        struct cursor at = all;
        cursor_take(&at, cursor_u32(&old));
        const char *text = cursor_text(&at);
        uint32_t offset = GUINT32_TO_LE((uint32_t)strings->len);
        g_byte_array_append(offsets, (const uint8_t *)&offset, sizeof offset);
        g_string_append_c(g_string_append(strings, text ? text : ""), '\0');
    }
}

GBytes *package_extract(const GArray *package, uint64_t unit_id, Elf *model)
{
    struct row row;
    if (!find_row(section_of(package, ".debug_cu_index"), unit_id, &row))
        return NULL;
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(struct dwarf_section));
    add_part(sections, package, ".debug_info.dwo", &row, INFO);
    add_part(sections, package, ".debug_abbrev.dwo", &row, ABBREV);
    add_part(sections, package, row.is_standard ? ".debug_loclists.dwo" : ".debug_loc.dwo", &row,
             LOCATIONS);
    if (row.is_standard)
        add_part(sections, package, ".debug_rnglists.dwo", &row, RANGES);

    g_autoptr(GByteArray) offsets = g_byte_array_new();
    g_autoptr(GString) strings = g_string_new(NULL);
    gather_strings(package, &row, offsets, strings);
    dwarf_sections_add(sections, ".debug_str_offsets.dwo", offsets->data, offsets->len);
    dwarf_sections_add(sections, ".debug_str.dwo", strings->str, strings->len);
    return dwarf_sections_pack(sections, model);
}
