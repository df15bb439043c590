#include "common/symbols/elf-file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool elf_file_begin(struct elf_file *file, int fd, const char *path, GError **error)
{
    *file = (struct elf_file){.fd = fd, .stamp = file_stamp(fd)};
    elf_version(EV_CURRENT);
    /* A copy from memory has no section names, for which libdw would read all of it, holes too. */
    bool cannot_shrink = MAX(fcntl(fd, F_GET_SEALS), 0) & F_SEAL_SHRINK;
    file->elf = elf_begin(fd, cannot_shrink ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
    if (elf_kind(file->elf) == ELF_K_ELF)
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is not an ELF binary", path);
    elf_file_close(file);
    return false;
}

bool elf_file_open(struct elf_file *file, const char *path, GError **error)
{
    int fd = open_regular(path, 0);
    if (fd < 0)
        return refuse_open(error, path, errno);
    if (elf_file_begin(file, fd, path, error))
        file->owns_fd = true;
    else
        close(fd);
    return file->elf;
}

void elf_file_finish_reading(struct elf_file *file)
{
    if (!file->elf)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    if (file->owns_fd)
        close(file->fd);
    *file = (struct elf_file){.elf = file->elf, .fd = -1};
}

void elf_file_close(struct elf_file *file)
{
    elf_file_finish_reading(file);
    elf_end(file->elf);
    *file = (struct elf_file){0};
}

bool elf_file_has_changed(const struct elf_file *file)
{
    return file->elf && file->fd >= 0 && !file_has_same_contents(file->stamp, file_stamp(file->fd));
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

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && g_str_equal(elf_section_name(elf, &header), name))
            return section;
    return NULL;
}

Elf_Scn *elf_section_at(Elf *elf, uint64_t address, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_flags & SHF_ALLOC &&
            header->sh_type != SHT_NOBITS && address - header->sh_addr < header->sh_size)
            return section;
    return NULL;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}
