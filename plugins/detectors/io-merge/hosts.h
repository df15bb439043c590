/* Which hosts have used each file name. A trace does not say whether a file system is shared, and
 * the hosts' clocks give no reliable order, so another host's use counts whenever it was. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The first host to do a thing, or 0; and whether another has too. */
struct host_set {
    GQuark first;
    bool several;
};

struct name_use {
    struct host_set users, writers;
};

struct name_table {
    GHashTable *uses;
    struct name_use overflow; /* Stands for all the names for which there is no room. */
};

void name_table_init(struct name_table *table);
void name_table_clear(struct name_table *table);
/* Lives as long as the table. */
struct name_use *name_table_get(struct name_table *table, const char *name);

void name_use_add(struct name_use *use, GQuark host, uint32_t effects);
/* Whether what another host has done could conflict with this transfer. */
bool name_use_conflicts(const struct name_use *use, GQuark host, uint32_t effects);
