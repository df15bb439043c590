/* Finds separate debug files, in the places where GDB looks. */
#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/parse/cursor.h"
#include "common/symbols/binary-private.h"
#include "common/symbols/debuginfod.h"
#include "common/symbols/dwarf-sections.h"
#include "common/symbols/files.h"
#include "common/symbols/unpack.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_EMBEDDED_SIZE (256 << 20)

struct search {
    const char *symfs;
    /* What the file must have: NULL if it is checked later. */
    bool (*is_wanted)(const struct search *search, const struct elf_file *file);
    const char *id;
    uint32_t checksum;
    struct elf_file found;
    char *found_path;
};

static bool has_build_id(const struct search *search, const struct elf_file *file)
{
    g_autofree char *build_id = elf_build_id(file->elf);
    return g_strcmp0(build_id, search->id) == 0;
}

static bool has_checksum(const struct search *search, const struct elf_file *file)
{
    size_t size;
    const char *contents = elf_rawfile(file->elf, &size);
    return contents && crc32_z(0, (const Bytef *)contents, size) == search->checksum;
}

/* Takes over `path`, which may be NULL. */
static void try_path(struct search *search, char *path)
{
    struct elf_file file = {0};
    if (path && !search->found.elf && elf_file_open(&file, path, NULL) &&
        (!search->is_wanted || search->is_wanted(search, &file))) {
        search->found = file;
        search->found_path = path;
    } else {
        elf_file_close(&file);
        g_free(path);
    }
}

static void try_under_roots(struct search *search, char *path)
{
    if (search->symfs)
        try_path(search, g_build_filename(search->symfs, path, NULL));
    try_path(search, path);
}

static void try_build_id(struct search *search)
{
    const char *id = search->id;
    try_under_roots(search, g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
    try_path(search, build_id_cache_path(id, "debug"));
}

static void try_servers(struct search *search)
{
    if (!search->found.elf)
        try_path(search, debuginfod_fetch_debug_file(search->id));
}

/* A new string: the folder that a file had on the machine where it ran. */
static char *original_folder(const struct search *search, const char *path)
{
    bool in_symfs = search->symfs && g_str_has_prefix(path, search->symfs);
    return g_path_get_dirname(in_symfs ? path + strlen(search->symfs) : path);
}

static void try_near_binary(struct search *search, const struct binary *binary, const char *name)
{
    g_autofree char *folder = original_folder(search, binary->path);
    g_autofree char *own_name = g_path_get_basename(binary->path);
    if (strcmp(name, own_name) != 0)
        try_under_roots(search, g_build_filename(folder, name, NULL));
    try_under_roots(search, g_build_filename(folder, ".debug", name, NULL));
    try_under_roots(search, g_build_filename(DEBUG_ROOT, folder, name, NULL));
}

static struct elf_file finish_search(struct search *search)
{
    g_free(search->found_path);
    return search->found;
}

Elf *debug_file(struct binary *binary)
{
    if (binary->has_looked_for_debug_file)
        return binary->debug_file.elf;
    struct search search = {binary->symfs, binary->build_id ? has_build_id : has_checksum,
                            binary->build_id};
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &search.checksum);
    if (search.id)
        try_build_id(&search);
    if (link)
        try_near_binary(&search, binary, link);
    if (search.id)
        try_servers(&search);
    binary->debug_file = search.found;
    binary->debug_path = search.found_path;
    binary->has_looked_for_debug_file = true;
    return binary->debug_file.elf;
}

Elf *debug_file_embedded(struct binary *binary)
{
    struct section packed = binary_section(binary, ".gnu_debugdata");
    if (packed.size && !binary->mini_debug_info &&
        (binary->mini_debug_info = unpack_xz(packed.bytes, packed.size, MAX_EMBEDDED_SIZE)))
        binary->mini_debug_elf = elf_memory((char *)g_bytes_get_data(binary->mini_debug_info, NULL),
                                            g_bytes_get_size(binary->mini_debug_info));
    return binary->mini_debug_elf;
}

/* ---- From dwz -------------------------------------------------------------------------------- */

/* Each of these returns the new id of the shared file, or NULL, and sets its path. */

static char *read_gnu_link(Elf *elf, const char **path)
{
    const Elf_Data *data = elf_rawdata(elf_section_named(elf, ".gnu_debugaltlink"), NULL);
    if (!data || !data->d_buf)
        return NULL;
    struct cursor link = cursor_over(data->d_buf, data->d_size);
    *path = cursor_text(&link);
    return build_id_text(link.at, cursor_left(&link));
}

/* DWARF 5's own form. The shared file has the same section, with no path. */
static char *read_standard_link(const GArray *sections, const char **path)
{
    enum { VERSION_AND_KIND_SIZE = 3 };
    struct dwarf_section section = dwarf_sections_find(sections, ".debug_sup");
    struct cursor link = cursor_over(section.bytes, section.size);
    cursor_take(&link, VERSION_AND_KIND_SIZE);
    *path = cursor_text(&link);
    uint64_t size = cursor_leb128(&link);
    const uint8_t *id = cursor_take(&link, size);
    return link.overrun ? NULL : build_id_text(id, size);
}

static bool has_standard_link(const struct search *search, const struct elf_file *file)
{
    g_autoptr(GArray) sections = dwarf_sections_list(file);
    struct dwarf_section link = dwarf_sections_find(sections, ".debug_sup");
    g_array_append_val(g_array_set_size(sections, 0), link);
    G_GNUC_UNUSED g_autoptr(GBytes) image = dwarf_sections_pack(sections, file->elf);
    g_autofree char *id = read_standard_link(sections, &(const char *){NULL});
    return g_strcmp0(id, search->id) == 0;
}

bool debug_file_open_shared(struct binary *binary, Elf *own, const GArray *sections)
{
    const char *path;
    struct search search = {binary->symfs, has_build_id};
    g_autofree char *id = read_gnu_link(own, &path);
    if (!id) {
        id = read_standard_link(sections, &path);
        search.is_wanted = has_standard_link;
    }
    if (!(search.id = id))
        return false;
    /* A debug file is often found by a link, and the path counts from where it really is. */
    g_autofree char *real = binary->debug_path ? realpath(binary->debug_path, NULL) : NULL;
    g_autofree char *folder = original_folder(&search, real ? real : binary->path);
    try_under_roots(&search, g_build_filename(g_path_is_absolute(path) ? "/" : folder, path, NULL));
    try_build_id(&search);
    try_servers(&search);
    binary->shared_file = finish_search(&search);
    return binary->shared_file.elf;
}

/* ---- From -gsplit-dwarf ---------------------------------------------------------------------- */

struct elf_file debug_file_open_package(struct binary *binary)
{
    struct search search = {binary->symfs};
    g_autofree char *own_name = g_path_get_basename(binary->path);
    g_autofree char *name = g_strconcat(own_name, ".dwp", NULL);
    try_near_binary(&search, binary, name);
    if (binary->debug_path)
        try_path(&search, g_strconcat(binary->debug_path, ".dwp", NULL));
    return finish_search(&search);
}

struct elf_file debug_file_open_unit(struct binary *binary, const char *folder, const char *name)
{
    struct search search = {binary->symfs};
    g_autofree char *original = original_folder(&search, binary->path);
    g_autofree char *beside = g_canonicalize_filename(original, NULL);
    g_autofree char *base = g_canonicalize_filename(folder ? folder : ".", beside);
    try_under_roots(&search, g_canonicalize_filename(name, base));
    try_under_roots(&search, g_canonicalize_filename(name, beside));
    g_autofree char *own_name = g_path_get_basename(name);
    try_near_binary(&search, binary, own_name);
    return finish_search(&search);
}
