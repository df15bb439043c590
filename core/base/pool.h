/* Memory that is freed all at once. Not thread-safe; a zeroed pool is an empty one. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

struct pool {
    struct pool_block *newest;
    size_t bytes;
};

/* Zeroed. */
void *pool_alloc(struct pool *pool, size_t size);
#define pool_new(pool, type, count) ((type *)pool_alloc(pool, sizeof(type) * (count)))
/* The copy is followed by a NUL. */
void *pool_copy(struct pool *pool, const void *data, size_t size);
/* NULL gives NULL, in both. */
const char *pool_text(struct pool *pool, const char *text);
const char *const *pool_texts(struct pool *pool, const char *const *texts);
PAV_PRINTF(2) const char *pool_format(struct pool *pool, const char *format, ...);
struct pav_value pool_value(struct pool *pool, struct pav_value value);

/* Takes over an object, and returns it. */
void *pool_adopt(struct pool *pool, void *object, GDestroyNotify destroy);
GPtrArray *pool_list(struct pool *pool);
GArray *pool_array(struct pool *pool, size_t element_size);
GHashTable *pool_table_by_name(struct pool *pool);

/* A pool that is cleared with this one at the latest, and that another thread may use. */
struct pool *pool_inner(struct pool *pool);

void pool_clear(struct pool *pool);

/* NOLINTBEGIN(bugprone-macro-parentheses): they are declarations */
/* Visits a GPtrArray, which holds no NULL, including what is added to it meanwhile. */
#define FOR_EACH(type, item, list)                                                                 \
    for (guint item##_index = 0, item##_done = 0; !item##_done; item##_done = 1)                   \
        for (type * item; item##_index < (list)->len && (item = (list)->pdata[item##_index]);      \
             item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Holds a GMutex until the end of the block. */
#define LOCK_SCOPE(mutex) G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(mutex)
