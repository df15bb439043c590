#include "config/options.h"

#include "base/message.h"

#include <math.h>

const char *option_type_name(uint32_t type)
{
    static const char *const names[] = {
        [PAV_OPTION_BOOL] = "true or false",
        [PAV_OPTION_INT] = "integer",
        [PAV_OPTION_FLOAT] = "number",
        [PAV_OPTION_DURATION] = "duration",
        [PAV_OPTION_SIZE] = "size",
        [PAV_OPTION_TEXT] = "text",
        [PAV_OPTION_LIST] = "list",
        [PAV_OPTION_COMMAND] = "command",
        [PAV_OPTION_MAP] = "map",
        [PAV_OPTION_FILES] = "files",
    };
    return type < G_N_ELEMENTS(names) ? names[type] : NULL;
}

static const char *parse_bool(const char *text, struct pav_value *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (g_ascii_strcasecmp(text, words[i]) == 0) {
            *value = pav_bool(i % 2);
            return NULL;
        }
    }
    return "write true or false";
}

/* Returns NULL, or what is wrong. */
static const char *parse_number(uint32_t type, const char *text, struct pav_value *value)
{
    enum pav_dimension dimension;
    const char *problem = pav_quantity_parse(text, value, &dimension);
    if (problem)
        return problem;
    double number = pav_to_double(value);
    if (type == PAV_OPTION_DURATION && dimension != PAV_DURATION && number != 0)
        return "a duration needs a unit of time, as in 100ms, 30s or 5min";
    if (type == PAV_OPTION_SIZE && dimension == PAV_DURATION)
        return "a size is in bytes, or has a unit as in 64KiB or 2MB";
    if (type != PAV_OPTION_DURATION && type != PAV_OPTION_SIZE && dimension != PAV_PLAIN)
        return "it takes a plain number, with no unit";
    if (type == PAV_OPTION_FLOAT) {
        *value = pav_float(number);
        return NULL;
    }
    if (value->kind != PAV_INT && fabs(number) >= (double)INT64_MAX)
        return "it is too large";
    if (type == PAV_OPTION_INT)
        return value->kind == PAV_INT ? NULL : "it takes a whole number";
    *value = value->kind == PAV_INT ? *value : pav_int(llround(number));
    return number < 0 ? "it cannot be negative" : NULL;
}

static bool beyond(const struct pav_option *option, const struct pav_value *value, uint32_t op,
                   const char *bound)
{
    struct pav_value limit;
    return bound && !parse_number(option->type, bound, &limit) && pav_value_test(value, op, &limit);
}

/* Returns NULL, or the end of a message. */
static const char *parse_choice(struct pool *pool, const struct pav_option *option,
                                const char *text, struct pav_value *value)
{
    GPtrArray *choices = pool_list(pool);
    for (const char *const *choice = option->choices; *choice; choice++) {
        *value = pav_text(*choice);
        if (g_ascii_strcasecmp(*choice, text) == 0)
            return NULL;
        g_ptr_array_add(choices, (void *)*choice);
    }
    return suggest(pool, text, choices, "choices");
}

static const char *parse_item(struct pool *pool, const struct pav_option *option, const char *text,
                              struct pav_value *value)
{
    *value = pav_text(text);
    if (option->type >= PAV_OPTION_TEXT)
        return option->choices ? parse_choice(pool, option, text, value) : NULL;
    if ((option->flags & PAV_OPTION_PERCENT) && g_str_has_suffix(text, "%"))
        text = pool_copy(pool, text, strlen(text) - 1);
    const char *problem = option->type == PAV_OPTION_BOOL ? parse_bool(text, value)
                                                          : parse_number(option->type, text, value);
    if (problem)
        return pool_format(pool, ": %s", problem);
    if (beyond(option, value, PAV_LESS, option->minimum))
        return pool_format(pool, ": the least is %s", option->minimum);
    if (beyond(option, value, PAV_GREATER, option->maximum))
        return pool_format(pool, ": the most is %s", option->maximum);
    return NULL;
}

static GPtrArray *texts_of_map(struct pool *pool, const struct node *map, GError **error)
{
    /* From --set, a map comes as a text that has items too. */
    bool has_keys =
        map->items && (map->items->len == 0 || ((struct node *)map->items->pdata[0])->key);
    if (!has_keys) {
        node_expect(map, NODE_MAP, error);
        return NULL;
    }
    GPtrArray *texts = pool_list(pool);
    FOR_EACH (const struct node, item, map->items) {
        if (!node_expect(item, NODE_TEXT, error))
            return NULL;
        g_ptr_array_add(texts, (void *)item->key);
        g_ptr_array_add(texts, (void *)item->text);
    }
    return texts;
}

static GPtrArray *texts_for(struct pool *pool, uint32_t type, const struct node *node,
                            GError **error)
{
    if (type == PAV_OPTION_MAP)
        return texts_of_map(pool, node, error);
    if (type == PAV_OPTION_COMMAND)
        return node_words(pool, node, error);
    if (type == PAV_OPTION_LIST || type == PAV_OPTION_FILES)
        return node_texts(pool, node, error);
    if (!node_expect(node, NODE_TEXT, error))
        return NULL;
    return node_texts(pool, node_new_text(pool, node->text, node->place), error);
}

static const struct node *default_of(struct pool *pool, const struct pav_option *option)
{
    const char *text = option->fallback;
    const struct node *parsed = NULL;
    if (option->type > PAV_OPTION_TEXT && (*text == '[' || *text == '{'))
        parsed = node_parse(pool, "the plugin's default", text, strlen(text), false, NULL);
    return parsed ? parsed : node_new_text(pool, text, "the plugin's default");
}

GArray *option_read(struct pool *pool, const struct pav_option *option, const struct node *given,
                    GError **error)
{
    GArray *values = pool_array(pool, sizeof(struct pav_value));
    if (!given && !option->fallback)
        return values;
    const struct node *node = given ? given : default_of(pool, option);
    GPtrArray *texts = texts_for(pool, option->type, node, error);
    if (!texts)
        return NULL;
    FOR_EACH (const char, text, texts) {
        struct pav_value value;
        const char *problem = parse_item(pool, option, text, &value);
        if (problem) {
            set_error(error, node->place, "%s cannot be \"%s\"%s", option->name,
                      option->flags & PAV_OPTION_SECRET ? "(secret)" : text, problem);
            return NULL;
        }
        g_array_append_val(values, value);
    }
    return values;
}

bool option_read_key(struct pool *pool, const struct pav_option *option, const struct node *map,
                     struct pav_value *value, GError **error)
{
    GArray *values = option_read(pool, option, node_get(map, option->name), error);
    *value = values && values->len > 0 ? g_array_index(values, struct pav_value, 0) : pav_none();
    return values != NULL;
}
