#include "stacks/memory-copy.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/symbols/process.h"

enum {
    MAX_SEGMENTS = 32,
    MAX_DYNAMIC_ENTRIES = 512,
    MAX_FILE_SIZE = 256 << 20,
    PIECE_SIZE = 16 << 10
};

/* The loader maps no section headers, so those that the readers need are made up. */
enum { SECTION_STRINGS = 1, SECTION_SYMBOLS, SECTION_FIRST_NOTE };

struct copy {
    int memory;
    int file;
    uint64_t bias; /* From an address in the binary to one in the process. */
    uint64_t size;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    Elf64_Shdr sections[SECTION_FIRST_NOTE + MAX_SEGMENTS];
};

static bool read_memory(const struct copy *copy, uint64_t address, void *bytes, size_t size)
{
    return pread(copy->memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static bool write_file(const struct copy *copy, uint64_t offset, const void *bytes, size_t size)
{
    return pwrite(copy->file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static const Elf64_Phdr *find_segment(const struct copy *copy, uint32_t type)
{
    for (unsigned i = 0; i < copy->header.e_phnum; i++)
        if (copy->segments[i].p_type == type)
            return &copy->segments[i];
    return NULL;
}

static bool read_headers(struct copy *copy, uint64_t start)
{
    Elf64_Ehdr *header = &copy->header;
    if (!read_memory(copy, start, header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_phnum > MAX_SEGMENTS ||
        !read_memory(copy, start + header->e_phoff, copy->segments,
                     header->e_phnum * sizeof *copy->segments))
        return false;
    const Elf64_Phdr *first = find_segment(copy, PT_LOAD);
    copy->bias = first ? start - (first->p_vaddr - first->p_offset) : 0;
    return first;
}

/* Writable segments hold the program's data, and reading plain code would only page it in. */
static bool is_needed(const struct copy *copy, const Elf64_Phdr *segment)
{
    if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
        return false;
    const Elf64_Phdr *rules = find_segment(copy, PT_GNU_EH_FRAME);
    return !(segment->p_flags & PF_X) || segment->p_offset == 0 ||
           (rules && rules->p_vaddr - segment->p_vaddr < segment->p_filesz);
}

static bool copy_segment(struct copy *copy, const Elf64_Phdr *segment)
{
    if (segment->p_offset > MAX_FILE_SIZE || segment->p_filesz > MAX_FILE_SIZE - segment->p_offset)
        return false;
    copy->size = MAX(copy->size, segment->p_offset + segment->p_filesz);
    for (uint64_t done = 0; done < segment->p_filesz; done += PIECE_SIZE) {
        uint8_t piece[PIECE_SIZE];
        size_t size = MIN(sizeof piece, segment->p_filesz - done);
        if (!read_memory(copy, copy->bias + segment->p_vaddr + done, piece, size) ||
            !write_file(copy, segment->p_offset + done, piece, size))
            return false;
    }
    return true;
}

/* The offset in the file of a table that the dynamic section points to; 0 if there is none. */
static uint64_t table_offset(const struct copy *copy, const Elf64_Dyn *entries, int64_t tag)
{
    for (; entries->d_tag != tag; entries++)
        if (entries->d_tag == DT_NULL)
            return 0;
    /* glibc relocates some of these pointers, and musl none. */
    uint64_t address = entries->d_un.d_ptr - (entries->d_un.d_ptr >= copy->bias ? copy->bias : 0);
    for (unsigned i = 0; i < copy->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &copy->segments[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    }
    return 0;
}

static void describe_symbols(struct copy *copy)
{
    const Elf64_Phdr *dynamic = find_segment(copy, PT_DYNAMIC);
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES + 1] = {0};
    if (!dynamic || !read_memory(copy, copy->bias + dynamic->p_vaddr, entries,
                                 MIN(dynamic->p_filesz, MAX_DYNAMIC_ENTRIES * sizeof *entries)))
        return;
    Elf64_Shdr *strings = &copy->sections[SECTION_STRINGS];
    *strings =
        (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = table_offset(copy, entries, DT_STRTAB)};
    for (const Elf64_Dyn *entry = entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRSZ)
            strings->sh_size = entry->d_un.d_val;

    /* No entry gives the size of the symbol table, but another table always follows it. */
    static const int64_t neighbours[] = {DT_STRTAB, DT_HASH,    DT_GNU_HASH, DT_VERSYM,
                                         DT_VERDEF, DT_VERNEED, DT_RELA};
    uint64_t start = table_offset(copy, entries, DT_SYMTAB), end = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
        uint64_t offset = table_offset(copy, entries, neighbours[i]);
        end = offset > start ? MIN(end, offset) : end;
    }
    if (start && end != UINT64_MAX)
        copy->sections[SECTION_SYMBOLS] = (Elf64_Shdr){
            .sh_type = SHT_DYNSYM,
            .sh_offset = start,
            .sh_size = end - start - (end - start) % sizeof(Elf64_Sym),
            .sh_link = SECTION_STRINGS,
            .sh_entsize = sizeof(Elf64_Sym),
        };
}

static bool write_sections(struct copy *copy)
{
    describe_symbols(copy);
    Elf64_Ehdr *header = &copy->header;
    header->e_shnum = SECTION_FIRST_NOTE;
    for (const Elf64_Phdr *note = copy->segments; note < copy->segments + header->e_phnum; note++)
        if (note->p_type == PT_NOTE)
            copy->sections[header->e_shnum++] = (Elf64_Shdr){.sh_type = SHT_NOTE,
                                                             .sh_flags = SHF_ALLOC,
                                                             .sh_offset = note->p_offset,
                                                             .sh_size = note->p_filesz,
                                                             .sh_addralign = note->p_align};
    header->e_shoff = copy->size + -copy->size % sizeof(uint64_t);
    header->e_shentsize = sizeof(Elf64_Shdr);
    header->e_shstrndx = SECTION_STRINGS;
    return write_file(copy, header->e_shoff, copy->sections,
                      header->e_shnum * sizeof(Elf64_Shdr)) &&
           write_file(copy, 0, header, sizeof *header);
}

static bool copy_binary(struct copy *copy, uint64_t start)
{
    if (!read_headers(copy, start))
        return false;
    for (unsigned i = 0; i < copy->header.e_phnum; i++)
        if (is_needed(copy, &copy->segments[i]) && !copy_segment(copy, &copy->segments[i]))
            return false;
    return write_sections(copy) && fcntl(copy->file, F_ADD_SEALS, F_SEAL_SHRINK) == 0;
}

int memory_copy_binary(int32_t pid, const struct pav_mapping *mapping)
{
    /* Opened first, so that it is of no later program than the mappings that are checked. */
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", process_live_thread(pid));
    struct copy copy = {.memory = open(path, O_RDONLY | O_CLOEXEC)};
    if (copy.memory < 0)
        return -1;
    uint64_t start = process_find_file_start(pid, mapping);
    copy.file = start ? memfd_create("binary", MFD_CLOEXEC | MFD_ALLOW_SEALING) : -1;
    if (copy.file >= 0 && !copy_binary(&copy, start)) {
        close(copy.file);
        copy.file = -1;
    }
    close(copy.memory);
    return copy.file;
}
