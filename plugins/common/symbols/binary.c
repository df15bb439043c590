/* The ELF file itself: segments, sections and what it asks of the loader. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/files.h"

Elf *elf_open(const char *path, GError **error)
{
    int fd = open_regular(path, 0);
    if (fd < 0) {
        int code = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot open %s: %s", path,
                    g_strerror(code));
        return NULL;
    }
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is not an ELF binary", path);
        g_clear_pointer(&elf, elf_end);
    }
    close(fd);
    return elf;
}

char *elf_build_id(Elf *elf)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    return size > 0 ? build_id_text(id, (size_t)size) : NULL;
}

Elf_Scn *elf_section_of_type(Elf *elf, unsigned type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

static struct binary *binary_of(Elf *elf, const char *path, const char *symfs)
{
    struct binary *binary = g_new0(struct binary, 1);
    binary->elf = elf;
    binary->path = g_strdup(path);
    binary->symfs = g_strdup(symfs);
    binary->build_id = elf_build_id(elf);
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) && gelf_getclass(elf) == ELFCLASS64)
        binary->arch = arch_by_machine(header.e_machine);

    binary->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            g_array_append_val(binary->segments, segment);
    return binary;
}

struct binary *binary_open(const char *path, const char *symfs, GError **error)
{
    Elf *elf = elf_open(path, error);
    return elf ? binary_of(elf, path, symfs) : NULL;
}

struct binary *binary_open_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    g_autofree void *memory = g_memdup2(header, size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(memory, size);
    if (!elf)
        return NULL;
    struct binary *binary = binary_of(elf, "[vdso]", NULL);
    binary->memory = g_steal_pointer(&memory);
    return binary;
}

void binary_free(struct binary *binary)
{
    if (!binary)
        return;
    debug_free(binary->debug);
    dwarf_cfi_end(binary->eh_frame);
    if (binary->functions)
        g_array_unref(binary->functions);
    g_array_unref(binary->segments);
    elf_end(binary->debug_elf);
    elf_end(binary->elf);
    g_free(binary->debug_path);
    g_free(binary->memory);
    g_free(binary->build_id);
    g_free(binary->symfs);
    g_free(binary->path);
    g_free(binary);
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

const struct arch *binary_arch(const struct binary *binary)
{
    return binary->arch;
}

const char *binary_build_id(const struct binary *binary)
{
    return binary->build_id;
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static const uint8_t *file_bytes(const struct binary *binary, uint64_t offset, uint64_t size)
{
    size_t file_size;
    const char *file = elf_rawfile(binary->elf, &file_size);
    if (!file || offset > file_size || size > file_size - offset)
        return NULL;
    return (const uint8_t *)file + offset;
}

const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, uint64_t size)
{
    uint64_t offset;
    return binary_offset_of(binary, address, &offset) ? file_bytes(binary, offset, size) : NULL;
}

GStrv binary_dynamic_strings(const struct binary *binary, int64_t tag)
{
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(elf_section_of_type(binary->elf, SHT_DYNAMIC, &header), NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *text =
            entry.d_tag == tag ? elf_strptr(binary->elf, header.sh_link, entry.d_un.d_val) : NULL;
        if (text)
            g_strv_builder_add(strings, text);
    }
    return g_strv_builder_end(strings);
}

const char *binary_interpreter(const struct binary *binary)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
        if (segment.p_type != PT_INTERP)
            continue;
        const uint8_t *path = file_bytes(binary, segment.p_offset, segment.p_filesz);
        return path && memchr(path, '\0', segment.p_filesz) ? (const char *)path : NULL;
    }
    return NULL;
}

bool binary_has_section(const struct binary *binary, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(binary->elf, &names) != 0)
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, &header) &&
            g_strcmp0(elf_strptr(binary->elf, names, header.sh_name), name) == 0)
            return true;
    return false;
}

static const char *symbol_text(Elf *elf, size_t table_index, size_t symbol_index)
{
    Elf_Scn *table = elf_getscn(elf, table_index);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!symbol_index || !gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)symbol_index, &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

GPtrArray *binary_imports(const struct binary *binary)
{
    GPtrArray *names = g_ptr_array_new();
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
            char *name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
            if (name && symbol.st_shndx == SHN_UNDEF)
                g_ptr_array_add(names, name);
        }
    }
    return names;
}

const char *binary_import_at(const struct binary *binary, uint64_t slot)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_offset == slot)
                return symbol_text(binary->elf, header.sh_link, GELF_R_SYM(relocation.r_info));
    }
    return NULL;
}
