#include "run/groups.h"

#include "instance.h"
#include "run/counters.h"
#include "run/history.h"

struct group {
    struct pav_value key; /* First, so that a group is its own key in the table. */
    uint32_t number;
    GList recency;
};

struct groups {
    GHashTable *by_key;
    GPtrArray *by_number;
    GQueue recency; /* The most recent first. */
    const struct group *latest;
};

static guint hash_key(const void *pointer)
{
    const struct pav_value *key = pointer;
    if (pav_is_string(key)) {
        guint hash = 0;
        for (uint32_t i = 0; i < key->length; i++)
            hash = hash * 33 + (guchar)key->as.text[i];
        return hash;
    }
    double number = pav_is_number(key) ? pav_to_double(key) : 0;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return (bits ^ bits >> 32) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15) >> 32;
}

static gboolean equal_keys(const void *first, const void *second)
{
    const struct pav_value *a = first, *b = second;
    if (a->kind == b->kind && !pav_is_string(a) && (a->kind == PAV_NONE || a->as.u == b->as.u))
        return TRUE;
    return pav_is_string(a) == pav_is_string(b) && hash_key(a) == hash_key(b) &&
           pav_value_test(a, PAV_EQUAL, b);
}

static void clear_key(struct group *group)
{
    if (pav_is_string(&group->key))
        g_free((char *)group->key.as.text);
}

static void free_groups(void *pointer)
{
    struct groups *groups = pointer;
    g_hash_table_unref(groups->by_key);
    FOR_EACH (struct group, group, groups->by_number) {
        clear_key(group);
        g_free(group);
    }
    g_ptr_array_unref(groups->by_number);
    g_free(groups);
}

static struct group *recycle_group(struct instance *detector)
{
    struct group *group = g_queue_pop_tail_link(&detector->groups->recency)->data;
    instance_tell(detector, forget, group->number);
    FOR_EACH (struct input, input, detector->inputs)
        history_forget(input, group->number);
    g_hash_table_remove(detector->groups->by_key, group);
    clear_key(group);

    uint64_t *forgotten = host_counter(&detector->self, "forgotten-keys");
    if (*forgotten == 0)
        pav_log(&detector->self, PAV_LOG_WARNING,
                "`by %s` has more than %d values; the state of those idle longest is forgotten",
                detector->self.by, PAV_MAX_GROUPS);
    pav_count(forgotten, 1);
    return group;
}

static struct group *add_group(struct instance *detector, const struct pav_value *key)
{
    struct groups *groups = detector->groups;
    struct group *group;
    if (groups->by_number->len == PAV_MAX_GROUPS) {
        group = recycle_group(detector);
    } else {
        group = g_new0(struct group, 1);
        group->number = groups->by_number->len;
        group->recency.data = group;
        g_ptr_array_add(groups->by_number, group);
    }
    group->key = *key;
    if (pav_is_string(key))
        group->key.as.text = memcpy(g_malloc0((size_t)key->length + 1), key->as.text, key->length);
    g_hash_table_add(groups->by_key, group);
    return group;
}

uint32_t groups_number(struct instance *detector, const struct pav_value *key)
{
    if (!detector->groups) {
        detector->groups = pool_adopt(detector->graph->pool, g_new0(struct groups, 1), free_groups);
        detector->groups->by_key = g_hash_table_new(hash_key, equal_keys);
        detector->groups->by_number = g_ptr_array_new();
    }
    struct groups *groups = detector->groups;
    if (groups->latest && equal_keys(groups->latest, key))
        return groups->latest->number;

    struct group *group = g_hash_table_lookup(groups->by_key, key);
    if (group)
        g_queue_unlink(&groups->recency, &group->recency);
    else
        group = add_group(detector, key);
    g_queue_push_head_link(&groups->recency, &group->recency);
    groups->latest = group;
    return group->number;
}

const struct pav_value *host_group_key(struct pav_instance *self, uint32_t group)
{
    static const struct pav_value absent;
    const struct groups *groups = instance_of(self)->groups;
    return groups && group < groups->by_number->len ? groups->by_number->pdata[group] : &absent;
}
