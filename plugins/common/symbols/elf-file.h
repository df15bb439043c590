/* An ELF file that is read, and not mapped unless it is sealed: a mapping would change with the
 * file, and raise SIGBUS once that was truncated. */
#pragma once

#include <gelf.h>
#include <glib.h>

#include "common/symbols/files.h"

/* All zeros is no file. */
struct elf_file {
    Elf *elf;
    int fd; /* -1 once nothing more will be read. */
    bool owns_fd;
    struct file_stamp stamp;
};

bool elf_file_open(struct elf_file *file, const char *path, GError **error);
/* Borrows `fd`. The path is for the error. */
bool elf_file_begin(struct elf_file *file, int fd, const char *path, GError **error);
/* Closes the descriptor. What has been read stays. */
void elf_file_finish_reading(struct elf_file *file);
void elf_file_close(struct elf_file *file);
/* Whether it was written to while it could be read, so that its parts may not fit together. */
bool elf_file_has_changed(const struct elf_file *file);

char *elf_build_id(Elf *elf);
Elf_Scn *elf_section_of_type(Elf *elf, unsigned type, GElf_Shdr *header);
Elf_Scn *elf_section_named(Elf *elf, const char *name);
/* The one whose contents are loaded at the address, or NULL. */
Elf_Scn *elf_section_at(Elf *elf, uint64_t address, GElf_Shdr *header);
/* Never NULL. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);
