/* Tells the jumps within a function from those that leave it. */
#include <elf.h>

#include "common/probes/decode.h"

static bool is_x86(const struct binary *binary)
{
    return binary_arch(binary)->elf_machine == EM_X86_64;
}

/* Adds a cold piece to `pieces` when a jump first leads there. */
static bool stays_within(struct binary *binary, const struct site *jump, GPtrArray *pieces)
{
    const struct function *target = jump->target ? binary_function_at(binary, jump->target) : NULL;
    if (target && g_ptr_array_find(pieces, target, NULL))
        return true;
    if (target && target->cold) {
        g_ptr_array_add(pieces, (gpointer)target);
        return true;
    }
    /* A tail call has given up its frame. Anything else is a `switch`, or a piece with no name. */
    return !(target && target->address == jump->target) && binary_has_frame(binary, jump->address);
}

static void sort_out(struct binary *binary, struct site site, GPtrArray *pieces, GArray *sites)
{
    bool is_jump = site.kind == SITE_TAIL_CALL || site.kind == SITE_BRANCH;
    bool leaves = is_jump && !stays_within(binary, &site, pieces);
    if (leaves && site.target && is_x86(binary) && !binary_function_at(binary, site.target))
        site.import = decode_x86_64_stub(binary, site.target);
    site.leaves = leaves && site.kind == SITE_BRANCH;
    if (leaves || site.kind != SITE_TAIL_CALL)
        g_array_append_val(sites, site);
}

GArray *code_scan(struct binary *binary, const struct function *function)
{
    function = binary_function_at(binary, function->address);
    /* Whatever follows code of unknown size may be data. */
    if (!function || function->unsized || !binary_arch(binary))
        return NULL;

    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct site));
    g_autoptr(GPtrArray) pieces = g_ptr_array_new();
    g_ptr_array_add(pieces, (gpointer)function);
    for (guint i = 0; i < pieces->len; i++) {
        const struct function *piece = pieces->pdata[i];
        g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct site));
        if (!(is_x86(binary) ? decode_x86_64 : decode_aarch64)(binary, piece->address, piece->size,
                                                               found))
            return NULL;
        for (guint j = 0; j < found->len; j++)
            sort_out(binary, g_array_index(found, struct site, j), pieces, sites);
    }
    return g_steal_pointer(&sites);
}
