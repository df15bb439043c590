/* The ELF file itself: segments, sections and what it asks of the loader. */
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "common/symbols/binary-private.h"

static struct binary *binary_of(struct elf_file file, const char *path, const char *symfs)
{
    Elf *elf = file.elf;
    struct binary *binary = g_new0(struct binary, 1);
    binary->file = file;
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
    struct elf_file file = {0};
    return elf_file_open(&file, path, error) ? binary_of(file, path, symfs) : NULL;
}

struct binary *binary_open_fd(int fd, const char *path, const char *symfs, GError **error)
{
    struct elf_file file;
    return elf_file_begin(&file, fd, path, error) ? binary_of(file, path, symfs) : NULL;
}

bool binary_has_changed(const struct binary *binary)
{
    return elf_file_has_changed(&binary->file) || elf_file_has_changed(&binary->debug_file) ||
           elf_file_has_changed(&binary->shared_file);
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
    struct binary *binary = binary_of((struct elf_file){.elf = elf, .fd = -1}, VDSO_PATH, NULL);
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
    g_clear_pointer(&binary->addresses, g_string_chunk_free);
    g_array_unref(binary->segments);
    elf_end(binary->mini_debug_elf);
    elf_file_close(&binary->shared_file);
    elf_file_close(&binary->debug_file);
    elf_file_close(&binary->file);
    g_clear_pointer(&binary->texts, g_string_chunk_free);
    g_clear_pointer(&binary->mini_debug_info, g_bytes_unref);
    g_free(binary->go);
    g_free(binary->debug_path);
    g_free(binary->memory);
    g_free(binary->build_id);
    g_free(binary->symfs);
    g_free(binary->path);
    g_free(binary);
}

const char *binary_keep_text(struct binary *binary, const char *text)
{
    if (!binary->texts)
        binary->texts = g_string_chunk_new(1024);
    return g_string_chunk_insert_const(binary->texts, text);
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

const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, uint64_t size)
{
    uint64_t offset;
    if (!binary_offset_of(binary, address, &offset))
        return NULL;
    Elf_Data *data = elf_getdata_rawchunk(binary->elf, (int64_t)offset, size, ELF_T_BYTE);
    return data ? data->d_buf : NULL;
}

size_t binary_read(const struct binary *binary, uint64_t address, void *buffer, size_t size)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        uint64_t at = address - segment->p_vaddr;
        if (at >= segment->p_filesz)
            continue;
        ssize_t count = pread(binary->file.fd, buffer, MIN(size, segment->p_filesz - at),
                              (off_t)(segment->p_offset + at));
        return (size_t)MAX(count, 0);
    }
    return 0;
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

bool binary_has_section(const struct binary *binary, const char *name)
{
    return elf_section_named(binary->elf, name);
}

uint64_t binary_find_export(const struct binary *binary, const char *name)
{
    size_t length = g_str_has_suffix(name, "*") ? strlen(name) - 1 : strlen(name) + 1;
    GElf_Shdr header = {0};
    Elf_Data *table = elf_getdata(elf_section_of_type(binary->elf, SHT_DYNSYM, &header), NULL);
    const Elf_Data *texts = elf_getdata(elf_getscn(binary->elf, header.sh_link), NULL);
    if (!texts || !texts->d_buf || texts->d_size < length)
        return 0;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name <= texts->d_size - length &&
            memcmp((const char *)texts->d_buf + symbol.st_name, name, length) == 0)
            return symbol.st_value;
    return 0;
}
