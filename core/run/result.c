#include "run/result.h"

#include "run/row.h"

struct result *result_new(struct detector *detector)
{
    struct result *result = g_new(struct result, 1);
    *result = (struct result){.references = 1, .detector = detector};
    return result;
}

void result_unref(struct result *result)
{
    if (atomic_fetch_sub(&result->references, 1) > 1)
        return;
    row_unref(result->row);
    pool_clear(&result->pool);
    g_free(result);
}

size_t result_weight(const struct result *result)
{
    return sizeof *result + result->pool.bytes + (result->row ? row_weight(result->row) : 0);
}
