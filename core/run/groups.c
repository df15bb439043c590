#include "run/groups.h"

#include "graph/counters.h"
#include "graph/instance.h"
#include "run/history.h"

struct group {
    const struct pav_value *keys;
    uint32_t n_keys;
    uint32_t number;
    struct pav_value label;
    struct pool pool;
    GList recency;
};

struct groups {
    GHashTable *by_key;
    GPtrArray *by_number;
    GQueue recency; /* The most recent first. */
    const struct group *latest;
};

static guint hash_group(const void *pointer)
{
    const struct group *group = pointer;
    return (guint)pav_keys_hash(group->keys, group->n_keys);
}

static gboolean equal_groups(const void *first, const void *second)
{
    const struct group *a = first, *b = second;
    return pav_keys_equal(a->keys, b->keys, a->n_keys);
}

void groups_read_keys(const struct binding *binding, const struct row_context *context,
                      struct pav_value keys[PAV_MAX_KEYS])
{
    uint32_t n_fields = binding->event->public.n_fields;
    for (uint32_t i = 0; i < binding->n_keys; i++) {
        uint32_t field = binding->keys[i];
        keys[i] = field < n_fields
                      ? context->batch->columns[field][context->row]
                      : expression_value(binding->computed->pdata[field - n_fields], context);
    }
}

static void append_key(GString *text, const struct pav_field *field, const struct pav_value *key)
{
    char buffer[MAX(PAV_NOTATION_TEXT, PAV_NUMBER_TEXT)];
    if (pav_notation_format(field->notation, key, buffer))
        g_string_append(text, buffer);
    else if (pav_is_string(key))
        g_string_append_len(text, key->as.text, key->length);
    else
        g_string_append(text, pav_number_format(key, NULL, buffer));
}

struct pav_value groups_label(struct pool *pool, const struct binding *binding,
                              const struct pav_value *keys)
{
    if (binding->n_keys == 1)
        return keys[0];
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < binding->n_keys; i++) {
        g_string_append(text, i > 0 ? ", " : "");
        append_key(text, binding->view->fields[binding->keys[i]], &keys[i]);
    }
    return pav_text(pool_adopt(pool, g_string_free(text, FALSE), g_free));
}

static void free_groups(void *pointer)
{
    struct groups *groups = pointer;
    g_hash_table_unref(groups->by_key);
    FOR_EACH (struct group, group, groups->by_number) {
        pool_clear(&group->pool);
        g_free(group);
    }
    g_ptr_array_unref(groups->by_number);
    g_free(groups);
}

static void forget_history(struct detector *detector, uint32_t number)
{
    FOR_EACH (struct input, input, detector->instance.inputs)
        history_forget(input, number);
}

static void forget_state(struct detector *detector, uint32_t number)
{
    instance_tell(&detector->instance, forget, number);
    uint64_t *forgotten = host_counter(&detector->instance.self, "forgotten-keys");
    if (*forgotten == 0)
        pav_log(&detector->instance.self, PAV_LOG_WARNING,
                "`by %s` has more than %d values; the state of those idle longest is forgotten",
                detector->instance.self.by, PAV_MAX_GROUPS);
    pav_count(forgotten, 1);
}

static struct group *add_group(struct groups *groups, const struct binding *binding,
                               const struct pav_value *keys)
{
    struct detector *detector = as_detector(binding->input->owner);
    struct group *group;
    if (groups->by_number->len == PAV_MAX_GROUPS) {
        group = g_queue_pop_tail_link(&groups->recency)->data;
        (groups == detector->groups ? forget_state : forget_history)(detector, group->number);
        g_hash_table_remove(groups->by_key, group);
        pool_clear(&group->pool);
    } else {
        group = g_new0(struct group, 1);
        group->number = groups->by_number->len;
        group->recency.data = group;
        g_ptr_array_add(groups->by_number, group);
    }
    group->n_keys = binding->n_keys;
    group->keys = pool_adopt(&group->pool, pav_keys_copy(keys, group->n_keys), free);
    group->label = groups_label(&group->pool, binding, group->keys);
    g_hash_table_add(groups->by_key, group);
    return group;
}

uint32_t groups_number(const struct binding *binding, const struct pav_value *keys,
                       bool for_history)
{
    struct detector *detector = as_detector(binding->input->owner);
    const struct group wanted = {.keys = keys, .n_keys = binding->n_keys};
    struct groups **table = for_history ? &detector->history_groups : &detector->groups;
    if (!*table) {
        *table = pool_adopt(&detector->instance.buffers, g_new0(struct groups, 1), free_groups);
        (*table)->by_key = g_hash_table_new(hash_group, equal_groups);
        (*table)->by_number = g_ptr_array_new();
    }
    struct groups *groups = *table;
    if (groups->latest && equal_groups(groups->latest, &wanted))
        return groups->latest->number;

    struct group *group = g_hash_table_lookup(groups->by_key, &wanted);
    if (group)
        g_queue_unlink(&groups->recency, &group->recency);
    else
        group = add_group(groups, binding, keys);
    g_queue_push_head_link(&groups->recency, &group->recency);
    groups->latest = group;
    return group->number;
}

const struct pav_value *host_group_key(struct pav_instance *self, uint32_t group)
{
    static const struct pav_value absent;
    const struct groups *groups = as_detector(instance_of(self))->groups;
    if (!groups || group >= groups->by_number->len)
        return &absent;
    return &((const struct group *)groups->by_number->pdata[group])->label;
}
