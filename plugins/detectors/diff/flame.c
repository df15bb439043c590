#include "flame.h"

#include <math.h>
#include <pavcore/helpers.h>

#define NARROWEST 0.0005 /* Of the whole; a frame that is narrower on both sides is left out. */
#define MAX_FRAMES 50000

/* The next in depth-first order, or the root at the end. */
static uint32_t next_node(const struct stacks *stacks, const struct subtree *frames, uint32_t node,
                          bool descends)
{
    if (descends && frames[node].first_child)
        return frames[node].first_child;
    while (node != STACKS_ROOT && !frames[node].next_sibling)
        node = stacks_parent(stacks, node);
    return frames[node].next_sibling;
}

void flame_publish(struct pav_instance *self, const struct comparison *comparison, double scale)
{
    static const char *const columns[] = {"function", "depth", "before", "after", "noise"};
    const struct stacks *stacks = comparison->stacks;
    g_autofree struct subtree *frames = comparison_subtrees(comparison, NULL);
    g_autofree uint32_t *depths = g_new0(uint32_t, stacks->nodes->len);
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(struct pav_value));
    struct pav_table table = {.size = sizeof table,
                              .n_columns = G_N_ELEMENTS(columns),
                              .name = "stacks",
                              .title = "Time on the CPU, before and after",
                              .view = "flame-diff",
                              .columns = columns,
                              .units = (const char *const[]){NULL, NULL, "ns", "ns", "ns"}};
    uint32_t node = STACKS_ROOT;
    do {
        const struct tally *sides = frames[node].sides;
        depths[node] = node == STACKS_ROOT ? 0 : depths[stacks_parent(stacks, node)] + 1;
        bool is_shown = sides[BEFORE].time > NARROWEST * frames->sides[BEFORE].time ||
                        sides[AFTER].time > NARROWEST * frames->sides[AFTER].time;
        const struct pav_value row[] = {
            pav_text(stacks_function(stacks, node)->name), pav_int(depths[node]),
            pav_float(sides[BEFORE].time * scale), pav_float(sides[AFTER].time),
            pav_float(sqrt(sides[BEFORE].squares * scale * scale + sides[AFTER].squares))};
        g_array_append_vals(values, row, is_shown ? G_N_ELEMENTS(row) : 0);
        table.n_rows += is_shown;
        node = next_node(stacks, frames, node, is_shown);
    } while (node != STACKS_ROOT && table.n_rows < MAX_FRAMES);
    table.values = (const struct pav_value *)values->data;
    self->host->publish(self, &table);
}
