/* DWARF's sections, taken out of their file and unpacked into an ELF image in memory.
 *
 * libdw is only ever given such an image. Left to itself, it would inflate every section with zlib,
 * which takes three times as long as libdeflate; fail on zstd; and map the files that the DWARF
 * refers to, without checking their build. */
#pragma once

#include <elfutils/libdw.h>

#include "common/symbols/elf-file.h"

struct dwarf_section {
    char name[32];     /* ".debug_info", also for ".zdebug_info". */
    uint64_t size;     /* Unpacked. */
    const void *bytes; /* NULL while it is only in the file, */

    int fd; /* where these find it. */
    uint64_t offset;
    uint64_t packed_size;
    uint32_t compression; /* ELFCOMPRESS_*, or 0. */
};

/* A new array of struct dwarf_section. Nothing but their headers is read. */
GArray *dwarf_sections_list(const struct elf_file *file);
/* Borrows the bytes. */
void dwarf_sections_add(GArray *sections, const char *name, const void *bytes, uint64_t size);
/* An empty one if there is none. */
struct dwarf_section dwarf_sections_find(const GArray *sections, const char *name);
/* Saturates. */
uint64_t dwarf_sections_size(const GArray *sections);

/* A new ELF image for the processor of `model`; NULL if there is no memory for it. Each section's
 * `bytes` then point into it. One that cannot be read or unpacked becomes empty. */
GBytes *dwarf_sections_pack(GArray *sections, Elf *model);

/* libdw's view of such an image. All zeros is none. */
struct dwarf_image {
    GArray *sections;
    GBytes *bytes;
    Elf *elf;
    Dwarf *dwarf; /* NULL if the sections make no sense. */
};

/* Takes over `sections`. */
struct dwarf_image dwarf_image_open(GArray *sections, Elf *model);
void dwarf_image_close(struct dwarf_image *image);
