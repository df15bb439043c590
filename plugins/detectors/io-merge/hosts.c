#include "hosts.h"

#include "common/io/call.h"

enum { MAX_NAMES = 100000 };

void name_table_init(struct name_table *table)
{
    table->uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void name_table_clear(struct name_table *table)
{
    g_hash_table_unref(table->uses);
}

struct name_use *name_table_get(struct name_table *table, const char *name)
{
    struct name_use *use = g_hash_table_lookup(table->uses, name);
    if (use)
        return use;
    if (g_hash_table_size(table->uses) == MAX_NAMES)
        return &table->overflow;
    use = g_new0(struct name_use, 1);
    g_hash_table_insert(table->uses, g_strdup(name), use);
    return use;
}

static bool has_other(const struct host_set *set, GQuark host)
{
    return set->several || (set->first && set->first != host);
}

static void add_host(struct host_set *set, GQuark host)
{
    set->several = has_other(set, host);
    set->first = set->first ? set->first : host;
}

void name_use_add(struct name_use *use, GQuark host, uint32_t effects)
{
    add_host(&use->users, host);
    if (effects & (IO_EFFECT_WRITES | IO_EFFECT_TRUNCATES))
        add_host(&use->writers, host);
}

bool name_use_conflicts(const struct name_use *use, GQuark host, uint32_t effects)
{
    return has_other(effects & IO_EFFECT_WRITES ? &use->users : &use->writers, host);
}
