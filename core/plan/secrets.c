#include "plan/secrets.h"

#include "base/message.h"

#define HIDDEN "(secret)"

static const char *replace(struct pool *pool, const char *pattern, const char *text,
                           const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    char *result = g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
    return result ? pool_adopt(pool, result, g_free) : HIDDEN;
}

/* These patterns do not rely on the text being well formed. */
static const char *hide_options(struct pool *pool, const struct plugin *plugin, const char *text)
{
    FOR_EACH (const struct pav_option, option, plugin->options) {
        if (!(option->flags & PAV_OPTION_SECRET))
            continue;
        g_autofree char *key = g_regex_escape_string(option->name, -1);
        g_autofree char *pattern = g_strdup_printf(
            "((?<![\\w-])%s\\s*=(?!=)\\s*)(\"[^\"]*+\"?|'[^']*+'?|\\([^()]*+\\)|[^,)])*+", key);
        text = replace(pool, pattern, text, "\\1" HIDDEN);
    }
    return text;
}

static const char *hide_urls(struct pool *pool, const char *text)
{
    text = replace(pool, "(://)[^\\s\"'/]*@", text, "\\1" HIDDEN "@");
    return replace(pool, "(://[^\\s\"'/?,]*+)[/?][^\\s\"',)]++", text, "\\1/" HIDDEN);
}

/* With no plugin, what any action would keep secret. */
static const char *hide(struct graph *graph, const struct plugin *plugin, const char *text)
{
    if (!strchr(text, '(') || !(strchr(text, '=') || strstr(text, "://")))
        return text;
    FOR_EACH (struct plugin, other, graph->loader->plugins)
        if (plugin ? other == plugin : loader_offers(graph->loader, other, PAV_ACTION))
            text = hide_options(graph->pool, other, text);
    return hide_urls(graph->pool, text);
}

static const char *hide_in_action(struct graph *graph, const char *action)
{
    if (!strchr(action, '('))
        return action;
    g_autofree char *name = g_strndup(action, strcspn(action, "("));
    const struct instance *model = g_hash_table_lookup(graph->instances_by_name, name);
    const struct pav_alias *alias;
    return hide(graph,
                model ? model->plugin
                      : loader_find(graph->loader, PAV_ACTION, name, &alias, NULL, NULL),
                action);
}

static bool refuse_unshown(GError **error)
{
    return refuse(error, NULL, "a secret in it needs quotes, or lacks the closing one");
}

bool secrets_parse_rule(struct graph *graph, const struct node *text, struct rule *rule,
                        const char **shown, GError **error)
{
    struct pool *pool = graph->pool;
    if (!rule_parse(pool, text->text, rule, NULL)) {
        *shown = hide(graph, NULL, text->text);
        return rule_parse(pool, *shown, rule, error) && refuse_unshown(error);
    }
    /* What the options of an action take from the environment is shown as ${VARIABLE}. */
    GPtrArray *actions = rule->actions;
    struct rule written = *rule;
    if (text->written && text->written != text->text &&
        !(rule_parse(pool, text->written, &written, NULL) && written.actions->len == actions->len))
        written = *rule;
    GString *hidden = g_string_new(text->text);
    FOR_EACH (const char, action, actions)
        if (strchr(action, '('))
            g_string_replace(hidden, action,
                             hide_in_action(graph, written.actions->pdata[action_index]), 0);
    *shown = pool_adopt(pool, g_string_free(hidden, FALSE), g_free);
    bool fine = strcmp(*shown, text->text) == 0 || rule_parse(pool, *shown, rule, error);
    rule->actions = actions;
    return fine;
}

const char *secrets_parse_action(struct graph *graph, const char *action, struct node *options,
                                 GError **error)
{
    const char *name = rule_parse_action(graph->pool, action, options, NULL);
    if (!name && rule_parse_action(graph->pool, hide_in_action(graph, action), options, error))
        refuse_unshown(error);
    FOR_EACH (struct node, option, options->items)
        if (option->text)
            option->written = hide_urls(graph->pool, option->text);
    return name;
}
