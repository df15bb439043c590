/* The executable mappings of one process. A space is counted, and never changes while shared. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct module;

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    struct module *module;
};

struct space;

struct space *space_new(void);
struct space *space_ref(struct space *space);
void space_unref(struct space *space);

/* Trades the caller's reference for one to a space that has the region in place of whatever it
 * overlaps. */
struct space *space_map(struct space *space, const struct region *region);
/* Two spaces of one version hold the same regions. */
uint64_t space_version(const struct space *space);
/* NULL if nothing is mapped there. */
const struct region *space_find(const struct space *space, uint64_t address);
/* In the order of their addresses. */
const struct region *space_regions(const struct space *space, size_t *count);
