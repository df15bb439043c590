#include "plan/mentions.h"

struct mentions {
    GPtrArray *words;
    GHashTable *known;
    guint n_inputs_read;
};

static void add_word(struct graph *graph, const char *word)
{
    word += *word == '$';
    if (g_pattern_match_simple("str(*)", word)) {
        g_autofree char *inside = g_strndup(word + strlen("str("), strlen(word) - strlen("str()"));
        g_auto(GStrv) arguments = g_strsplit(inside, ",", 2);
        for (char **argument = arguments; *argument; argument++)
            if (!strchr(*argument, '('))
                add_word(graph, pool_text(graph->pool, g_strstrip(*argument)));
    }
    if (g_hash_table_add(graph->mentions->known, (void *)word))
        g_ptr_array_add(graph->mentions->words, (void *)word);
}

/* Takes NULL. */
static void add_syntax(struct graph *graph, const struct syntax *syntax)
{
    if (!syntax)
        return;
    if (syntax->kind == SYNTAX_WORD)
        add_word(graph, syntax_name(graph->pool, syntax));
    add_syntax(graph, syntax->left);
    add_syntax(graph, syntax->right);
}

static void add_input(struct graph *graph, const struct input *input)
{
    FOR_EACH (const struct reading, reading, input->subject.readings)
        if (reading->field)
            add_word(graph, reading->field);
    add_syntax(graph, input->subject.arithmetic);
    add_syntax(graph, input_where(input));
    add_syntax(graph, input->required);
    add_syntax(graph, input->compared);

    const struct detector *detector = as_detector(input->owner);
    if (detector && detector->by)
        FOR_EACH (const struct syntax, key, detector->by->syntax)
            add_syntax(graph, key);
    if (detector && detector->shown)
        FOR_EACH (const struct syntax, item, detector->shown)
            add_syntax(graph, item);
}

const char *host_mention(struct pav_instance *self, uint32_t index)
{
    struct graph *graph = instance_of(self)->graph;
    if (!graph->mentions) {
        graph->mentions = pool_new(graph->pool, struct mentions, 1);
        *graph->mentions =
            (struct mentions){pool_list(graph->pool), pool_table_by_name(graph->pool)};
    }
    struct mentions *mentions = graph->mentions;
    while (mentions->n_inputs_read < graph->inputs->len)
        add_input(graph, graph->inputs->pdata[mentions->n_inputs_read++]);
    return index < mentions->words->len ? mentions->words->pdata[index] : NULL;
}
