#include "query/parameters.h"

#include "base/message.h"

static void add_value(struct pool *pool, struct node *options, const char *key, struct node *value)
{
    const struct node *earlier = node_get(options, key);
    if (earlier) {
        struct node *list = node_new(pool, NODE_LIST, NULL);
        if (earlier->items)
            list->items = earlier->items;
        else
            g_ptr_array_add(list->items, (void *)earlier);
        g_ptr_array_add(list->items, value);
        value = list;
    }
    node_set(pool, options, key, value);
}

static bool add_option(struct pool *pool, struct span argument, struct node *options)
{
    const char *end =
        argument.start + strspn(argument.start, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");
    const char *equals = end + strspn(end, SPACES);
    if (end == argument.start || equals >= argument.end || *equals != '=')
        return false;
    struct span value = span_trim(span_part(argument, equals + 1, argument.end));
    add_value(pool, options, span_text(pool, span_part(argument, argument.start, end)),
              node_new_text(pool, span_unquote(pool, value), NULL));
    return true;
}

bool parameters_parse(struct pool *pool, struct span list, GPtrArray *plain, struct node *options,
                      GError **error)
{
    if (span_is_empty(span_trim(list)))
        return true;
    do {
        struct span argument = span_trim(span_take(&list, ","));
        if (add_option(pool, argument, options))
            continue;
        if (!plain)
            return refuse_at(pool, error, argument, "\"%s\" should be key=value",
                             span_text(pool, argument));
        g_ptr_array_add(plain, (void *)span_text(pool, argument));
    } while (list.start++ < list.end);
    return true;
}
