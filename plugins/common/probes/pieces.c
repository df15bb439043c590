#include "common/probes/pieces.h"

#include "common/probes/hits.h"
#include "common/symbols/inlined.h"

bool match_is_piece(const struct match *match)
{
    return symbol_has_suffix(match->function->symbol, ".part");
}

GPtrArray *pieces_among(const GArray *matches)
{
    GPtrArray *pieces = g_ptr_array_new();
    for (guint i = 0; i < matches->len; i++)
        if (match_is_piece(&g_array_index(matches, struct match, i)))
            g_ptr_array_add(pieces, &g_array_index(matches, struct match, i));
    return pieces;
}

static bool are_akin(const struct match *one, const struct match *other)
{
    if (one->part != other->part || !g_str_equal(one->name, other->name))
        return false;
    g_autofree char *signature = function_name(one->function, true);
    g_autofree char *other_signature = function_name(other->function, true);
    return g_str_equal(signature, other_signature);
}

bool pieces_involve(const GPtrArray *pieces, const struct match *match)
{
    for (guint i = 0; i < pieces->len; i++)
        if (are_akin(pieces->pdata[i], match))
            return true;
    return false;
}

uint32_t pieces_identify(const GPtrArray *pieces, const struct match *match)
{
    g_autofree char *signature =
        pieces_involve(pieces, match) ? function_name(match->function, true) : NULL;
    return g_str_hash(signature ? signature : match->function->symbol);
}

static void ignore_calls_from(struct place *place, const struct match *piece,
                              const struct function *caller)
{
    place_ignore_callers(place, piece->function->address, caller->address + 1,
                         caller->address + caller->size);
}

void pieces_ignore_own_calls(struct place *place, const struct match *piece, const GArray *matches)
{
    size_t count;
    const struct function *functions = binary_functions(piece->part->binary, &count);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *head = &g_array_index(matches, struct match, i);
        if (!are_akin(head, piece) || match_is_piece(head))
            continue;
        ignore_calls_from(place, piece, head->function);
        g_autofree char *cold = g_strconcat(head->function->symbol, ".cold", NULL);
        for (size_t j = 0; j < count; j++)
            if (functions[j].cold && g_str_has_prefix(functions[j].symbol, cold))
                ignore_calls_from(place, piece, &functions[j]);
    }
}

/* Appends a count for each of the matches from `first` on that are in the same file. */
static void count_inlined(const GArray *matches, guint first, GArray *counts)
{
    const struct part *part = g_array_index(matches, struct match, first).part;
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    for (guint i = first; i < matches->len && g_array_index(matches, struct match, i).part == part;
         i++)
        g_ptr_array_add(functions, (gpointer)g_array_index(matches, struct match, i).function);
    g_autoptr(GArray) found = binary_count_inlined(part->binary, functions);
    g_array_append_vals(counts, found->data, found->len);
}

char *pieces_describe_inlining(const GArray *matches)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(guint));
    while (counts->len < matches->len)
        count_inlined(matches, counts->len, counts);

    g_autoptr(GPtrArray) pieces = pieces_among(matches);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    const struct match *first = NULL;
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        if (g_array_index(counts, guint, i) > 0 || match_is_piece(match)) {
            g_hash_table_add(names, (gpointer)match->name);
            first = first ? first : match;
        }
    }
    if (!first)
        return NULL;
    guint n_others = g_hash_table_size(names) - 1;
    g_autofree char *others =
        n_others ? g_strdup_printf(" (as do %u more of these functions)", n_others) : g_strdup("");
    return g_strdup_printf(
        "`%s` has %s inlined into callers%s, and %s not seen; mark it "
        "__attribute__((noinline)) to see every call",
        first->name, pieces_involve(pieces, first) ? "its start" : "copies", others,
        pieces_involve(pieces, first) ? "calls that end early there are" : "those calls are");
}
