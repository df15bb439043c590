/* Looks up the symbols that a process's binaries export. Unlike an image, it is for the thread that
 * follows the mappings, and reads nothing else. Without libdw, it finds none. */
#pragma once

#include "stacks/space.h"

struct exports;

/* NULL unless the region is of an ELF file that can be read. */
struct exports *exports_open(const struct region *region, int32_t pid);
/* Takes NULL. */
void exports_close(struct exports *exports);
/* From an address in the file to one in the process. */
uint64_t exports_bias(const struct exports *exports);
/* An address in the process, or 0; see binary_find_export. Takes NULL. */
uint64_t exports_find(const struct exports *exports, const char *name);
