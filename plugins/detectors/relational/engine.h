/* A way to compare two runs. The callbacks are those of a detector, with a state of their own. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

struct engine {
    const char *pipeline;       /* How users choose it. */
    const char *const *options; /* Those with no default that only it reads, ending with NULL. */
    size_t state_size;
    int32_t (*create)(void *state, struct pav_instance *self);
    void (*consume)(void *state, const struct pav_batch *batch);
    void (*lost)(void *state, const struct pav_loss *loss);
    int32_t (*finish)(void *state);
    void (*destroy)(void *state);
};

extern const struct engine calls_engine;
extern const struct engine counts_engine;

/* A new array of an option's borrowed items, ending with NULL. */
static inline const char **option_list(struct pav_instance *self, const char *name)
{
    GPtrArray *items = g_ptr_array_new();
    const char *item;
    do {
        item = pav_option_item(self, name, items->len);
        g_ptr_array_add(items, (char *)item);
    } while (item);
    return (const char **)g_ptr_array_free(items, FALSE);
}
