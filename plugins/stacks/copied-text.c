#include "stacks/copied-text.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

enum { SAMPLE_SIZE = 64, N_SAMPLES = 8, MAX_SEGMENTS = 32, PAGE_BYTES = 4096 };

/* A file of hugetlbfs is deleted as soon as it is made. */
static bool may_be_copy(const struct pav_mapping *mapping)
{
    return mapped_path_is_file(mapping->path)
               ? mapped_path_is_deleted(mapping->path)
               : mapping->path[0] != '[' || g_str_has_prefix(mapping->path, "[anon");
}

/* Compares samples, of which one may have a probe's breakpoint in it. */
static bool holds_file(int32_t pid, uint64_t start, uint64_t length, int fd, uint64_t offset)
{
    unsigned n_equal = 0;
    for (unsigned i = 0; i < N_SAMPLES && length >= SAMPLE_SIZE; i++) {
        uint64_t at = (length - SAMPLE_SIZE) / N_SAMPLES * i;
        uint8_t in_file[SAMPLE_SIZE], in_memory[SAMPLE_SIZE];
        n_equal += pread(fd, in_file, sizeof in_file, (off_t)(offset + at)) == sizeof in_file &&
                   process_read_memory(pid, start + at, in_memory, sizeof in_memory) == 0 &&
                   memcmp(in_file, in_memory, sizeof in_file) == 0;
        if (n_equal < i)
            return false;
    }
    return n_equal >= N_SAMPLES - 1;
}

bool copied_text_replaces(int32_t pid, const struct pav_mapping *mapping,
                          const struct region *region, bool is_program, bool is_live)
{
    if (!region->module->is_file || !may_be_copy(mapping) ||
        (mapping->inode && mapping->inode == region->module->inode))
        return false;
    /* A library may have been unloaded, and the memory reused. A program never is. */
    if (is_program)
        return true;
    return is_live && !mapped_path_is_file(mapping->path) &&
           mapping->length <= region->end - mapping->start &&
           holds_file(pid, mapping->start, mapping->length, region->module->fd,
                      mapping->start - region->start + region->offset);
}

/* ---- In a process that was running already --------------------------------------------------- */

static unsigned read_segments(int fd, Elf64_Phdr segments[MAX_SEGMENTS])
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return 0;
    ssize_t size = pread(fd, segments, MIN(header.e_phnum, MAX_SEGMENTS) * sizeof *segments,
                         (off_t)header.e_phoff);
    return (unsigned)((size_t)MAX(size, 0) / sizeof *segments);
}

/* Makes `text` the part of a segment of code that lies in the copy. */
static bool overlap_code(const Elf64_Phdr *code, uint64_t bias, const struct pav_mapping *copy,
                         struct pav_mapping *text)
{
    uint64_t start = bias + code->p_vaddr;
    uint64_t end = MIN(start + code->p_filesz, copy->start + copy->length);
    text->start = MAX(start, copy->start);
    text->length = end - text->start;
    text->offset = code->p_offset + (text->start - start);
    return code->p_type == PT_LOAD && code->p_flags & PF_X && text->start < end;
}

/* `file` is a mapping next to the copy, which shows where its file was loaded. If the copy is of
 * that file's code, it becomes the mapping that the copy replaced. */
static bool restore(int32_t pid, const struct pav_mapping *copy, struct pav_mapping *file)
{
    int fd = process_open_mapped_file(pid, file, NULL);
    if (fd < 0)
        return false;
    Elf64_Phdr segments[MAX_SEGMENTS];
    unsigned count = read_segments(fd, segments);
    const struct pav_mapping neighbour = *file;
    bool is_copy = false;
    /* Two segments may share the page at which the neighbour starts. */
    for (const Elf64_Phdr *own = segments; own < segments + count && !is_copy; own++) {
        if (own->p_type != PT_LOAD || neighbour.offset + PAGE_BYTES <= own->p_offset ||
            neighbour.offset >= own->p_offset + own->p_filesz)
            continue;
        uint64_t bias = neighbour.start - neighbour.offset + own->p_offset - own->p_vaddr;
        for (unsigned i = 0; i < count && !is_copy; i++)
            is_copy = overlap_code(&segments[i], bias, copy, file) &&
                      holds_file(pid, file->start, file->length, fd, file->offset);
    }
    close(fd);
    return is_copy;
}

struct scan {
    int32_t pid;
    mapping_visitor visit;
    void *context;
};

static void visit_restored(void *context, const struct pav_mapping *mapping,
                           const struct pav_mapping *before, const struct pav_mapping *after)
{
    const struct scan *scan = context;
    const struct pav_mapping *neighbours[] = {before, after};
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours) && may_be_copy(mapping); i++) {
        if (!neighbours[i] || !mapped_path_is_file(neighbours[i]->path) ||
            neighbours[i]->inode == mapping->inode)
            continue;
        struct pav_mapping file = *neighbours[i];
        if (restore(scan->pid, mapping, &file)) {
            scan->visit(scan->context, &file);
            return;
        }
    }
    scan->visit(scan->context, mapping);
}

void copied_text_each_mapping(int32_t pid, mapping_visitor visit, void *context)
{
    process_each_mapping_with_neighbours(pid, visit_restored, &(struct scan){pid, visit, context});
}
