/* libdw joins a split unit to its skeleton only by opening the path that the skeleton gives. So
 * each skeleton gets a stand-in, whose path is that of a descriptor; and the unit, wherever it was
 * found and however it was packed, is put behind that descriptor as a plain .dwo file. */
#include "common/symbols/split.h"

#include <dwarf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/package.h"

#define MAX_FILE_SIZE (UINT64_C(1) << 30)
#define STAND_IN_HEADER_SIZE 11

struct stand_in {
    Dwarf_Off offset;
    bool has_been_tried;
    Dwarf_Die unit; /* All zeros unless it was found. */
};

struct split {
    struct binary *binary;
    int fd;
    struct dwarf_image image; /* Of the stand-ins. */
    GHashTable *stand_ins;    /* By the Dwarf_CU of their skeletons. */
    GArray *package;          /* Its sections, which lie in */
    GBytes *package_bytes;    /* these. Both may be NULL. */
};

static uint64_t id_of(Dwarf_Die *skeleton)
{
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

static Dwarf_Attribute *either(Dwarf_Die *die, unsigned name, unsigned gnu_name,
                               Dwarf_Attribute *attribute)
{
    return dwarf_attr(die, dwarf_hasattr(die, name) ? name : gnu_name, attribute);
}

/* ---- Stand-ins ------------------------------------------------------------------------------- */

#define LEB128_PAIR(number) (((number)&0x7f) | 0x80), ((number) >> 7)

/* clang-format off */
static const uint8_t abbreviations[] = {
    1, DW_TAG_compile_unit, DW_CHILDREN_no,
    DW_AT_low_pc, DW_FORM_addr,
    LEB128_PAIR(DW_AT_GNU_dwo_id), DW_FORM_data8,
    LEB128_PAIR(DW_AT_GNU_addr_base), DW_FORM_sec_offset,
    LEB128_PAIR(DW_AT_GNU_ranges_base), DW_FORM_sec_offset,
    LEB128_PAIR(DW_AT_GNU_dwo_name), DW_FORM_string,
    0, 0, 0,
};
/* clang-format on */

static void put(GByteArray *bytes, uint64_t number, unsigned size)
{
    number = GUINT64_TO_LE(number);
    g_byte_array_append(bytes, (const uint8_t *)&number, size);
}

/* It is in GNU's form for DWARF 4, which libdw joins to a unit of any version. */
static void write_stand_in(GByteArray *info, Dwarf_Die *skeleton, uint8_t address_size,
                           const char *path)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr low_pc = 0;
    Dwarf_Word addresses = 0, ranges = 0;
    dwarf_lowpc(skeleton, &low_pc);
    dwarf_formudata(either(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base, &attribute), &addresses);
    dwarf_formudata(dwarf_attr(skeleton, DW_AT_GNU_ranges_base, &attribute), &ranges);

    g_autoptr(GByteArray) unit = g_byte_array_new();
    put(unit, 4, sizeof(uint16_t)); /* The version, */
    put(unit, 0, sizeof(uint32_t)); /* where the abbreviations start, */
    put(unit, address_size, 1);
    put(unit, 1, 1); /* and the only one of those. */
    put(unit, low_pc, MIN(address_size, sizeof low_pc));
    put(unit, id_of(skeleton), sizeof(uint64_t));
    put(unit, addresses, sizeof(uint32_t));
    put(unit, ranges, sizeof(uint32_t));
    g_byte_array_append(unit, (const uint8_t *)path, (guint)strlen(path) + 1);
    put(info, unit->len, sizeof(uint32_t));
    g_byte_array_append(info, unit->data, unit->len);
}

static void make_stand_ins(struct split *split, const struct dwarf_image *skeletons)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", split->fd);
    g_autoptr(GByteArray) info = g_byte_array_new();
    uint8_t type, address_size;
    Dwarf_Die unit;
    for (Dwarf_CU *cu = NULL;
         dwarf_get_units(skeletons->dwarf, cu, &cu, NULL, &type, &unit, NULL) == 0;) {
        if (type != DW_UT_skeleton ||
            dwarf_cu_info(cu, NULL, NULL, NULL, NULL, NULL, &address_size, NULL) != 0)
            continue;
        struct stand_in stand_in = {info->len + STAND_IN_HEADER_SIZE};
        g_hash_table_insert(split->stand_ins, cu, g_memdup2(&stand_in, sizeof stand_in));
        write_stand_in(info, &unit, address_size, path);
    }

    GArray *sections = g_array_new(FALSE, FALSE, sizeof(struct dwarf_section));
    dwarf_sections_add(sections, ".debug_info", info->data, info->len);
    dwarf_sections_add(sections, ".debug_abbrev", abbreviations, sizeof abbreviations);
    static const char *const shared[] = {".debug_addr", ".debug_ranges"};
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
        struct dwarf_section section = dwarf_sections_find(skeletons->sections, shared[i]);
        dwarf_sections_add(sections, shared[i], section.bytes, section.size);
    }
    split->image = dwarf_image_open(sections, split->binary->elf);
}

/* ---- Files ----------------------------------------------------------------------------------- */

/* Takes over `file`. Returns an image that the new array of sections points into; or NULL. */
static GBytes *read_file(struct elf_file file, GArray **sections)
{
    *sections = dwarf_sections_list(&file);
    GBytes *image = (*sections)->len && dwarf_sections_size(*sections) <= MAX_FILE_SIZE
                        ? dwarf_sections_pack(*sections, file.elf)
                        : NULL;
    elf_file_close(&file);
    return image;
}

static GBytes *read_unit(struct split *split, Dwarf_Die *skeleton)
{
    GBytes *image = split->package_bytes
                        ? package_extract(split->package, id_of(skeleton), split->binary->elf)
                        : NULL;
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(either(skeleton, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &attribute));
    if (image || !name)
        return image;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    g_autoptr(GArray) sections = NULL;
    return read_file(debug_file_open_unit(split->binary, folder, name), &sections);
}

struct split *split_new(struct binary *binary, const struct dwarf_image *skeletons)
{
    struct split *split = g_new0(struct split, 1);
    split->binary = binary;
    split->fd = memfd_create("dwo", MFD_CLOEXEC);
    split->stand_ins = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    split->package_bytes = read_file(debug_file_open_package(binary), &split->package);
    make_stand_ins(split, skeletons);
    return split;
}

void split_free(struct split *split)
{
    if (!split)
        return;
    g_clear_pointer(&split->package_bytes, g_bytes_unref);
    g_array_unref(split->package);
    g_hash_table_unref(split->stand_ins);
    dwarf_image_close(&split->image);
    if (split->fd >= 0)
        close(split->fd);
    g_free(split);
}

static bool put_behind_descriptor(const struct split *split, GBytes *image)
{
    size_t size;
    const void *bytes = g_bytes_get_data(image, &size);
    int fd = memfd_create("dwo", MFD_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_there = write(fd, bytes, size) == (ssize_t)size && dup3(fd, split->fd, O_CLOEXEC) >= 0;
    close(fd);
    return is_there;
}

bool split_find_unit(struct split *split, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
    struct stand_in *stand_in = g_hash_table_lookup(split->stand_ins, skeleton->cu);
    if (!stand_in)
        return false;
    if (!stand_in->has_been_tried) {
        g_autoptr(GBytes) image = read_unit(split, skeleton);
        Dwarf_Die die;
        /* libdw checks the unit's id. */
        if (image && put_behind_descriptor(split, image) &&
            dwarf_offdie(split->image.dwarf, stand_in->offset, &die))
            dwarf_cu_info(die.cu, NULL, NULL, NULL, &stand_in->unit, NULL, NULL, NULL);
        stand_in->has_been_tried = true;
    }
    *unit = stand_in->unit;
    return unit->addr;
}
