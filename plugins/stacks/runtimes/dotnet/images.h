/* Which of a process's code is in ReadyToRun images, which the runtime maps from .dll files. */
#pragma once

#include "stacks/runtimes/dotnet/unwind-table.h"

struct images;

struct images *images_new(const struct pav_process *process);
void images_free(struct images *images);

struct precompiled_image {
    uint64_t start, end;        /* Of its code. */
    char *name;                 /* Without .dll. */
    struct unwind_table *table; /* NULL if it cannot be read. */
};

/* NULL if the address is in other code. The result lives as long as `images`. */
struct precompiled_image *images_find(struct images *images, uint64_t address);
/* Likewise, among those that have been found. It is cheap, whatever the address. */
struct precompiled_image *images_peek(const struct images *images, uint64_t address);
