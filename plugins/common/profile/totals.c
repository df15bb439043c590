#include "totals.h"

#define CALLERS_OF_WAIT 3

void tally_add(struct tally *tally, struct tally more)
{
    tally->time += more.time;
    tally->squares += more.squares;
    tally->longest = MAX(tally->longest, more.longest);
    tally->count += more.count;
}

void tallies_add(GArray *tallies, const struct stacks *stacks, uint32_t node, int64_t duration)
{
    double time = (double)duration;
    if (node >= tallies->len)
        g_array_set_size(tallies, stacks->nodes->len);
    tally_add(&g_array_index(tallies, struct tally, node),
              (struct tally){time, time * time, time, 1});
}

static bool has_label(const struct stacks *stacks, uint32_t node, const char *label)
{
    const struct stacks_function *function = stacks_function(stacks, node);
    return (function->flags & STACKS_LABEL) && g_str_equal(function->name, label);
}

bool node_is_wait(const struct stacks *stacks, uint32_t node)
{
    return has_label(stacks, node, "[off-cpu]");
}

/* Of the C library's frames, only the one that the program called says anything. */
static bool is_plumbing(const struct stacks *stacks, uint32_t node)
{
    const struct stacks_function *function = stacks_function(stacks, node);
    const struct stacks_function *caller = stacks_function(stacks, stacks_parent(stacks, node));
    return (function->flags & (PAV_FRAME_KERNEL | STACKS_LABEL)) ||
           (g_str_has_prefix(function->module, "libc.") &&
            g_str_equal(caller->module, function->module));
}

char *node_describe_wait(const struct stacks *stacks, uint32_t node)
{
    if (has_label(stacks, stacks_parent(stacks, node), "[preempted]"))
        return g_strdup(WAIT_FOR_CPU);
    GString *text = g_string_new(NULL);
    for (int shown = 0; node != STACKS_ROOT && shown < CALLERS_OF_WAIT;
         node = stacks_parent(stacks, node))
        if (!is_plumbing(stacks, node))
            g_string_append_printf(text, "%s%s", shown++ ? " < " : "",
                                   stacks_function(stacks, node)->name);
    return g_string_free(text->len ? text : g_string_assign(text, "[no stack]"), FALSE);
}
