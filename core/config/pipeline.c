#include "config/pipeline.h"

#include "base/message.h"

enum { MAX_ENTRIES = 10000 };

const char *kind_name(uint32_t kind)
{
    static const char *const names[] = {"plugin", "source", "detector", "action"};
    return names[kind];
}

GPtrArray *word_list(struct pool *pool, const char *words)
{
    return node_words(pool, node_new_text(pool, words, NULL), NULL);
}

struct pipeline *pipeline_new(struct pool *pool)
{
    struct pipeline *pipeline = pool_new(pool, struct pipeline, 1);
    pipeline->pool = pool;
    pipeline->paths = pool_list(pool);
    pipeline->entries = pool_list(pool);
    pipeline->entries_by_name = pool_table_by_name(pool);
    return pipeline;
}

static struct entry *entry_named(struct pipeline *pipeline, const char *name, const char *place)
{
    struct entry *entry = g_hash_table_lookup(pipeline->entries_by_name, name);
    if (!entry) {
        entry = pool_new(pipeline->pool, struct entry, 1);
        entry->name = name;
        entry->keys = node_new(pipeline->pool, NODE_MAP, place);
        g_ptr_array_add(pipeline->entries, entry);
        g_hash_table_insert(pipeline->entries_by_name, (void *)name, entry);
    }
    return entry;
}

static const char *name_for(struct pipeline *pipeline, const struct node *keys, GError **error)
{
    const struct node *name = node_get(keys, "name");
    if (!name && node_get(keys, "rule"))
        return pool_format(pipeline->pool, "rule-%u", ++pipeline->n_unnamed_rules);
    name = name ? name : node_get(keys, "plugin");
    if (name)
        return node_expect(name, NODE_TEXT, error) ? name->text : NULL;

    struct pav_guess guess = {.word = "plugin"};
    FOR_EACH (const struct node, item, keys->items)
        pav_guess_offer(&guess, item->key);
    set_error(error, keys->place, "this entry needs the key \"plugin\"%s",
              guess.best ? pool_format(pipeline->pool, "; is \"%s\" meant to be it?", guess.best)
                         : "");
    return NULL;
}

bool pipeline_add_entry(struct pipeline *pipeline, uint32_t kind, const struct node *keys,
                        const void *document, GError **error)
{
    const char *name = node_expect(keys, NODE_MAP, error) ? name_for(pipeline, keys, error) : NULL;
    if (!name)
        return false;
    if (pipeline->entries->len >= MAX_ENTRIES)
        return refuse(error, keys->place, "more than %d rules and entries", MAX_ENTRIES);
    struct entry *entry = entry_named(pipeline, name, keys->place);
    if (entry->kind && (entry->document == document || entry->kind != kind))
        return refuse(error, keys->place,
                      "the name \"%s\" is repeated: the %s at %s has it; give one of them another "
                      "`name`",
                      name, kind_name(entry->kind), entry->keys->place ? entry->keys->place : "-r");
    entry->kind = kind;
    entry->document = document;
    FOR_EACH (const struct node, item, keys->items)
        node_set(pipeline->pool, entry->keys, item->key, item);
    return true;
}

static const struct node *map_of_one(struct pool *pool, const char *key, const struct node *value)
{
    struct node *map = node_new(pool, NODE_MAP, value->place);
    node_set(pool, map, key, value);
    return map;
}

/* YAML takes the unquoted `- a > 1 : alert` for a key and a value. */
static const struct node *rejoin_rule(struct pool *pool, const struct node *rule)
{
    if (rule->kind != NODE_MAP || rule->items->len != 1 || node_get(rule, "rule") ||
        node_get(rule, "name"))
        return rule;
    const struct node *pair = rule->items->pdata[0];
    if (pair->items)
        return rule;
    return node_new_text(
        pool, pool_format(pool, "%s : %s", pair->key, pair->text ? pair->text : ""), rule->place);
}

static bool add_rule(struct pipeline *pipeline, const struct node *rule, const void *document,
                     GError **error)
{
    rule = rejoin_rule(pipeline->pool, rule);
    if (rule->kind == NODE_NULL)
        return true;
    if (rule->kind == NODE_TEXT)
        rule = map_of_one(pipeline->pool, "rule", rule);
    if (!node_expect(rule, NODE_MAP, error))
        return false;
    const char *name = node_get_text(rule, "name");
    if (!node_get(rule, "rule") &&
        !(name && g_hash_table_contains(pipeline->entries_by_name, name)))
        return refuse(
            error, rule->place,
            "a rule is a text, or has the key \"rule\", as in {name: big, rule: \"...\"}");
    return pipeline_add_entry(pipeline, PAV_DETECTOR, rule, document, error);
}

bool pipeline_add_rules(struct pipeline *pipeline, const struct node *rules, GError **error)
{
    if (rules->kind == NODE_TEXT)
        return add_rule(pipeline, rules, rules, error);
    if (!node_expect(rules, NODE_LIST, error))
        return false;
    FOR_EACH (const struct node, rule, rules->items)
        if (!add_rule(pipeline, rule, rules, error))
            return false;
    return true;
}

static bool add_section(struct pipeline *pipeline, const struct node *root, const char *key,
                        uint32_t kind, GError **error)
{
    const struct node *section = node_get(root, key);
    if (!section)
        return true;
    if (!node_expect(section, NODE_LIST, error))
        return false;
    FOR_EACH (const struct node, item, section->items) {
        const struct node *keys =
            item->kind == NODE_TEXT ? map_of_one(pipeline->pool, "plugin", item) : item;
        if (!pipeline_add_entry(pipeline, kind, keys, root, error))
            return false;
    }
    return true;
}

bool pipeline_add_document(struct pipeline *pipeline, const struct node *root, GError **error)
{
    struct pool *pool = pipeline->pool;
    if (root->kind == NODE_NULL)
        return true;
    if (root->kind != NODE_MAP)
        return refuse(
            error, root->place,
            "a pipeline has keys such as `rules:`; give a plain list of rules with --rules");
    if (!node_expect_keys(pool, root,
                          word_list(pool, "version target sources detectors actions rules"),
                          "the pipeline", error))
        return false;
    const struct node *version = node_get(root, "version");
    if (version && g_strcmp0(version->text, "1") != 0)
        return refuse(error, version->place, "this pavcore reads only pipelines of `version: 1`");

    const struct node *target = node_get(root, "target");
    if (target && !node_expect_keys(
                      pool, target,
                      word_list(pool, "command user pid name children cgroup unit follow machine"),
                      "target", error))
        return false;
    pipeline->target = target ? target : pipeline->target;

    const struct node *rules = node_get(root, "rules");
    return add_section(pipeline, root, "sources", PAV_SOURCE, error) &&
           add_section(pipeline, root, "detectors", PAV_DETECTOR, error) &&
           add_section(pipeline, root, "actions", PAV_ACTION, error) &&
           (!rules || pipeline_add_rules(pipeline, rules, error));
}

bool pipeline_set(struct pipeline *pipeline, const char *assignment, GError **error)
{
    struct pool *pool = pipeline->pool;
    const char *equals = strchr(assignment, '=');
    const char *dot = equals ? memrchr(assignment, '.', equals - assignment) : NULL;
    if (!dot || dot == assignment || dot + 1 == equals)
        return refuse(error, "--set", "expected NAME.KEY=VALUE, as in chart.path=out.html");

    /* The place leaves out the value, which may be a secret. */
    const char *place = pool_format(pool, "--set %.*s", (int)(equals - assignment), assignment);
    const char *text = equals + 1;
    struct node *value = node_new_text(pool, text, place);
    value->is_setting = true;
    if (*text == '[' || *text == '{') {
        /* It may be a list or a regular expression: keep both, for the option's type to decide. */
        const struct node *parsed = node_parse(pool, place, text, strlen(text), false, NULL);
        value->items = parsed ? parsed->items : NULL;
    }
    struct entry *entry =
        entry_named(pipeline, pool_copy(pool, assignment, dot - assignment), place);
    node_set(pool, entry->keys, pool_copy(pool, dot + 1, equals - dot - 1), value);
    return true;
}

const char *pipeline_digest(const struct pipeline *pipeline)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (const struct entry, entry, pipeline->entries) {
        g_string_append_printf(text, "%u %s", entry->kind, entry->name);
        node_put_identity(text, entry->keys);
    }
    return pool_adopt(pipeline->pool,
                      g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1), g_free);
}

static const char *unnamed_rule_of(const struct entry *entry)
{
    return node_get(entry->keys, "name") ? NULL : node_get_text(entry->keys, "rule");
}

void pipeline_keep_names(struct pipeline *pipeline, const struct pipeline *earlier)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const struct entry, entry, earlier->entries)
        if (unnamed_rule_of(entry))
            g_hash_table_insert(names, (void *)unnamed_rule_of(entry), (void *)entry->name);
    pipeline->n_unnamed_rules = earlier->n_unnamed_rules;
    FOR_EACH (struct entry, entry, pipeline->entries) {
        const char *rule = unnamed_rule_of(entry);
        if (!rule)
            continue;
        entry->name = g_hash_table_lookup(names, rule);
        g_hash_table_remove(names, rule);
        if (!entry->name)
            entry->name = pool_format(pipeline->pool, "rule-%u", ++pipeline->n_unnamed_rules);
    }
}
