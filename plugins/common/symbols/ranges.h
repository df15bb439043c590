/* Looks up addresses in a GArray whose elements each begin with a struct range. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end;
};

/* Ranges that start together keep their order. */
void ranges_sort(GArray *ranges);
/* The last element to start at or before the address, provided that it covers it; else NULL. */
void *ranges_find(GArray *ranges, uint64_t address);
