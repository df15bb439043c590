/* Finds separate debug files on this machine's disks, in the places where GDB looks. libdw's own
 * search is not used, since it may go to the network. */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/files.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct search {
    const char *symfs;
    const char *build_id; /* What the file must have or, if this is NULL, */
    uint32_t checksum;    /* the CRC of its contents. */
    Elf *found;
    char *found_path;
};

static bool is_wanted(const struct search *search, Elf *elf)
{
    if (search->build_id) {
        g_autofree char *build_id = elf_build_id(elf);
        return g_strcmp0(build_id, search->build_id) == 0;
    }
    size_t size;
    const char *contents = elf_rawfile(elf, &size);
    return contents && crc32_z(0, (const Bytef *)contents, size) == search->checksum;
}

/* Takes over `path`. */
static void try_path(struct search *search, char *path)
{
    Elf *elf = search->found ? NULL : elf_open(path, NULL);
    if (elf && is_wanted(search, elf)) {
        search->found = elf;
        search->found_path = path;
    } else {
        elf_end(elf);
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
    const char *id = search->build_id;
    if (!id)
        return;
    try_under_roots(search, g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
    try_path(search, build_id_cache_path(id, "debug"));
}

static void try_link(struct search *search, const struct binary *binary)
{
    const char *name = dwelf_elf_gnu_debuglink(binary->elf, &search->checksum);
    if (!name)
        return;
    g_autofree char *folder = g_path_get_dirname(binary->path);
    g_autofree char *own_name = g_path_get_basename(binary->path);
    if (strcmp(name, own_name) != 0)
        try_path(search, g_build_filename(folder, name, NULL));
    try_path(search, g_build_filename(folder, ".debug", name, NULL));
    bool in_symfs = search->symfs && g_str_has_prefix(folder, search->symfs);
    const char *original = in_symfs ? folder + strlen(search->symfs) : folder;
    try_under_roots(search, g_build_filename(DEBUG_ROOT, original, name, NULL));
}

Elf *debug_file(struct binary *binary)
{
    if (!binary->has_looked_for_debug_file) {
        struct search search = {.symfs = binary->symfs, .build_id = binary->build_id};
        try_build_id(&search);
        try_link(&search, binary);
        binary->debug_elf = search.found;
        binary->debug_path = search.found_path;
        binary->has_looked_for_debug_file = true;
    }
    return binary->debug_elf;
}

Elf *debug_file_open_shared(const struct binary *binary, Dwarf *dwarf)
{
    const char *name;
    const void *id;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
    g_autofree char *build_id = size > 0 ? build_id_text(id, (size_t)size) : NULL;
    if (!build_id)
        return NULL;
    struct search search = {.symfs = binary->symfs, .build_id = build_id};
    g_autofree char *folder =
        g_path_get_dirname(binary->debug_path ? binary->debug_path : binary->path);
    try_under_roots(&search, g_path_is_absolute(name) ? g_strdup(name)
                                                      : g_build_filename(folder, name, NULL));
    try_build_id(&search);
    g_free(search.found_path);
    return search.found;
}
