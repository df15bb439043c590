#include "alignment.h"

/* Beyond this, lines that differ are paired only by their order. */
#define MAX_CELLS (4 << 20)

struct version {
    const uint32_t *lines;
    guint start; /* The lines before and after these are equal in both. */
    guint end;
};

static void pair_lines(struct alignment *alignment, guint old, guint new, bool are_equal)
{
    g_array_index(alignment->to_new, int32_t, old) = (int32_t) new;
    g_array_index(alignment->edited, bool, new) = !are_equal;
}

/* Pairs the longest common subsequence. */
static void pair_equal(struct alignment *alignment, struct version old, struct version new)
{
    size_t rows = old.end - old.start + 1;
    size_t width = new.end - new.start + 1;
    if (rows * width > MAX_CELLS)
        return;
    g_autofree uint16_t *lengths = g_new0(uint16_t, rows * width);
    for (size_t i = rows - 1; i-- > 0;) {
        for (size_t j = width - 1; j-- > 0;) {
            uint16_t *cell = &lengths[i * width + j];
            bool equal = old.lines[old.start + i] == new.lines[new.start + j];
            *cell = equal ? cell[width + 1] + 1 : MAX(cell[width], cell[1]);
        }
    }
    for (size_t i = 0, j = 0; i + 1 < rows && j + 1 < width;) {
        if (old.lines[old.start + i] == new.lines[new.start + j])
            pair_lines(alignment, old.start + i++, new.start + j++, true);
        else if (lengths[(i + 1) * width + j] >= lengths[i * width + j + 1])
            i++;
        else
            j++;
    }
}

/* Between two pairs of equal lines, the old lines were replaced by the new ones in order. */
static void pair_replaced(struct alignment *alignment)
{
    guint next = 0;
    FOR_ELEMENTS (int32_t, partner, alignment->to_new) {
        if (*partner == LINE_GONE && next < alignment->edited->len &&
            g_array_index(alignment->edited, bool, next))
            pair_lines(alignment, partner_index, next, false);
        if (*partner != LINE_GONE)
            next = *partner + 1;
    }
}

struct alignment *alignment_new(const GArray *old_lines, const GArray *new_lines)
{
    struct alignment *alignment = g_new(struct alignment, 1);
    *alignment = (struct alignment){array_of(int32_t), array_of(bool)};
    for (guint i = 0; i < old_lines->len; i++)
        g_array_append_vals(alignment->to_new, &(int32_t){LINE_GONE}, 1);
    for (guint i = 0; i < new_lines->len; i++)
        g_array_append_vals(alignment->edited, &(bool){true}, 1);

    struct version old = {(const void *)old_lines->data, 0, old_lines->len};
    struct version new = {(const void *)new_lines->data, 0, new_lines->len};
    while (old.start < MIN(old.end, new.end) && old.lines[old.start] == new.lines[new.start])
        pair_lines(alignment, old.start++, new.start++, true);
    while (old.start < MIN(old.end, new.end) && old.lines[old.end - 1] == new.lines[new.end - 1])
        pair_lines(alignment, --old.end, --new.end, true);
    pair_equal(alignment, old, new);
    pair_replaced(alignment);
    return alignment;
}

void alignment_free(void *data)
{
    struct alignment *alignment = data;
    g_array_unref(alignment->to_new);
    g_array_unref(alignment->edited);
    g_free(alignment);
}
