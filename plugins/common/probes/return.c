/* return:NAME: probes on the instructions by which a call ends.
 *
 * The kernel's own return probe swaps the return address for one of its own, which is fatal to
 * exceptions, coroutines and moving stacks, and nothing in a binary proves that it has none. So
 * each `ret` gets a plain probe instead. A function that ends in a tail call returns through
 * another's `ret`, which is probed too; probe_admits then picks out the hits that end a call of
 * ours. A call that jumps out of sight is seen to end where its caller carries on. */
#include "common/probes/code.h"
#include "common/probes/function.h"
#include "common/probes/go.h"
#include "common/probes/hits.h"
#include "common/probes/pieces.h"

#define MAX_TAIL_CALLEES 64
#define MAX_RETURN_SITES 512 /* In one file. */

/* The bits of a record's private flags. */
enum { NO_RESULT = 1 << 0, SP_IS_POPPED = 1 << 1, FIRST_MORE_RESULTS_BIT = 2 };

struct exit {
    struct part *part;
    uint64_t address;
    bool is_early; /* A jump that cannot be followed: the call has not ended yet. */
};

/* How the calls of one function end. */
struct ending {
    GArray *exits;
    GArray *return_sites; /* Addresses in its callers, if it has an early exit; or NULL. */
    bool has_tail_calls;
    bool has_early_exit;
    bool unreadable;
};

struct walk {
    struct program *program;
    struct ending *ending;
    GArray *reached;  /* The struct match of each function that a call may end in, */
    GPtrArray *sites; /* and its sites. */
};

static bool reach(struct walk *walk, struct match callee)
{
    for (guint i = 0; i < walk->reached->len; i++) {
        const struct match *known = &g_array_index(walk->reached, struct match, i);
        if (known->part == callee.part && known->function->address == callee.function->address)
            return true;
    }
    GArray *sites = walk->reached->len < MAX_TAIL_CALLEES
                        ? code_scan(callee.part->binary, callee.function)
                        : NULL;
    if (sites) {
        g_array_append_val(walk->reached, callee);
        g_ptr_array_add(walk->sites, sites);
    }
    return sites;
}

static bool follow(struct walk *walk, struct part *part, const struct site *jump)
{
    struct match callee = {.part = part};
    if (jump->import && !lookup_export(walk->program, jump->import, &callee))
        return false;
    if (!jump->import && jump->target)
        callee.function = binary_function_at(part->binary, jump->target);
    return callee.function && reach(walk, callee);
}

static void visit(struct walk *walk, struct part *part, const struct site *site)
{
    struct ending *ending = walk->ending;
    struct exit exit = {part, site->address};
    if (site->kind == SITE_RETURN) {
        g_array_append_val(ending->exits, exit);
    } else if (site->kind == SITE_TAIL_CALL || site->leaves) {
        ending->has_tail_calls = true;
        exit.is_early = !follow(walk, part, site);
        ending->has_early_exit |= exit.is_early;
        if (exit.is_early && site->kind == SITE_TAIL_CALL)
            g_array_append_val(ending->exits, exit);
    }
}

static struct ending ending_of(struct program *program, const struct match *match)
{
    struct ending ending = {.exits = g_array_new(FALSE, FALSE, sizeof(struct exit))};
    g_autoptr(GArray) reached = g_array_new(FALSE, FALSE, sizeof(struct match));
    g_autoptr(GPtrArray) scanned = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct walk walk = {program, &ending, reached, scanned};
    ending.unreadable = !reach(&walk, *match);
    for (guint i = 0; i < reached->len; i++) {
        const GArray *sites = scanned->pdata[i];
        for (guint j = 0; j < sites->len; j++)
            visit(&walk, g_array_index(reached, struct match, i).part,
                  &g_array_index(sites, struct site, j));
    }
    return ending;
}

static void ending_clear(gpointer data)
{
    struct ending *ending = data;
    g_array_unref(ending->exits);
    g_clear_pointer(&ending->return_sites, g_array_unref);
}

static void find_return_sites(struct part *part, const GArray *matches, GArray *endings)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GPtrArray) theirs = g_ptr_array_new();
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        struct ending *ending = &g_array_index(endings, struct ending, i);
        if (match->part == part && ending->has_early_exit) {
            g_ptr_array_add(functions, (gpointer)match->function);
            g_ptr_array_add(theirs, ending);
        }
    }
    if (functions->len == 0)
        return;
    g_autoptr(GPtrArray) sites = code_return_sites(part->binary, functions, MAX_RETURN_SITES);
    for (guint i = 0; i < sites->len; i++)
        if (((GArray *)sites->pdata[i])->len > 0)
            ((struct ending *)theirs->pdata[i])->return_sites = g_array_ref(sites->pdata[i]);
}

static GArray *list_endings(struct program *program, const GArray *matches)
{
    GArray *endings = g_array_new(FALSE, FALSE, sizeof(struct ending));
    g_array_set_clear_func(endings, ending_clear);
    for (guint i = 0; i < matches->len; i++) {
        struct ending ending = ending_of(program, &g_array_index(matches, struct match, i));
        g_array_append_val(endings, ending);
    }
    for (guint i = 0; i < program->parts->len; i++)
        find_return_sites(program->parts->pdata[i], matches, endings);
    return endings;
}

static struct parameter result_of(const struct match *match)
{
    struct signature signature;
    if (binary_signature(match->part->binary, match->function, &signature))
        return signature.result;
    return (struct parameter){
        .size = sizeof(uint64_t), .is_signed = true, .place = arch_native()->result};
}

/* The fields are function, ret, Go's further results, and those of the frame. */
static struct probe *start_probe(const char *name, const GArray *matches, bool by_kernel)
{
    struct parameter type = {0};
    for (guint i = 0; i < matches->len; i++) {
        struct parameter result = result_of(&g_array_index(matches, struct match, i));
        if (result.size)
            function_widen_type(&type, &result);
    }
    type.size = type.size ? type.size : sizeof(uint64_t);

    struct probe *probe = probe_new(name, by_kernel);
    function_add_name_field(probe, matches);
    function_add_value_field(probe, "ret", &type);
    probe->n_more_results = go_add_result_fields(probe, matches);
    frame_add_fields(probe, matches);
    struct tracepoint_field *ret = &probe->tracepoint->fields[1];
    struct tracepoint_field *sp = &probe->tracepoint->fields[probe->tracepoint->n_fields - 1];
    ret->absent_offset = sp->absent_offset = probe_add_private(probe, "u32");
    ret->absent_mask = NO_RESULT;
    for (unsigned i = 0; i < probe->n_more_results; i++) {
        ret[1 + i].absent_offset = ret->absent_offset;
        ret[1 + i].absent_mask = NO_RESULT | UINT32_C(1) << (FIRST_MORE_RESULTS_BIT + i);
    }
    frame_add_private(probe);
    sp->bias = -(int32_t)sizeof(uint64_t);
    sp->bias_mask = SP_IS_POPPED;
    return probe;
}

static struct place *add_place(struct probe *probe, const struct match *match, struct part *part,
                               uint64_t address, guint number, uint32_t flags)
{
    struct place *place = function_add_place(probe, part, address);
    place_fetch_number(place, number);
    struct parameter result = result_of(match);
    g_ptr_array_add(place->fetches, fetch_of_parameter(&result));
    flags |= go_fetch_results(match, probe->n_more_results, place) << FIRST_MORE_RESULTS_BIT;
    frame_fetch_fields(probe, match, place);
    place_fetch_number(place, flags);
    frame_fetch_private(probe, match, place);
    return place;
}

static uint32_t flags_of(const struct match *match)
{
    return result_of(match).size ? 0 : NO_RESULT;
}

/* A return through a link register takes nothing off the stack. */
static uint32_t after_return(void)
{
    return arch_native()->link < 0 ? SP_IS_POPPED : 0;
}

static void add_exits(struct probe *probe, const struct match *match, guint number,
                      const struct ending *ending, enum place_role role)
{
    const GArray *sites = ending->return_sites;
    uint32_t flags = flags_of(match);
    for (guint i = 0; i < ending->exits->len; i++) {
        const struct exit *exit = &g_array_index(ending->exits, struct exit, i);
        struct place *place = add_place(probe, match, exit->part, exit->address, number,
                                        exit->is_early ? NO_RESULT : flags);
        place->role = role;
        for (guint j = 0; exit->is_early && exit->part == match->part && sites && j < sites->len;
             j++) {
            uint64_t site = g_array_index(sites, uint64_t, j);
            place_ignore_callers(place, exit->address, site, site);
        }
    }
    for (guint i = 0; sites && i < sites->len; i++)
        add_place(probe, match, match->part, g_array_index(sites, uint64_t, i), number,
                  flags | after_return())
            ->role = PLACE_AFTER_CALL;
}

static struct probe *probe_by_exits(const char *name, const GArray *matches, const GArray *endings)
{
    struct probe *probe = start_probe(name, matches, false);
    g_autoptr(GPtrArray) pieces = pieces_among(matches);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        const struct ending *ending = &g_array_index(endings, struct ending, i);
        bool is_tracked = ending->has_tail_calls || match_is_piece(match);
        guint first = probe->places->len;
        add_exits(probe, match, i, ending, is_tracked ? PLACE_CLOSES : PLACE_EVENT);
        /* Last, as the kernel runs the probes at one place in reverse, and this may be an exit. */
        if (is_tracked && probe->places->len > first) {
            struct place *entry =
                add_place(probe, match, match->part, go_entry_address(probe, match), i, NO_RESULT);
            entry->role = PLACE_OPENS;
            if (match_is_piece(match))
                pieces_ignore_own_calls(entry, match, matches);
        }
        uint32_t identity = pieces_identify(pieces, match);
        for (guint j = first; j < probe->places->len; j++)
            probe_place(probe, j)->function = identity;
    }
    hits_prepare(probe);
    return probe;
}

struct probe *trampoline_probe_new(const char *name, const GArray *matches)
{
    struct probe *probe = start_probe(name, matches, true);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        add_place(probe, match, match->part, match->function->address, i,
                  flags_of(match) | after_return());
    }
    return probe;
}

static char *describe_gaps(const GArray *matches, const GArray *endings)
{
    for (guint i = 0; i < endings->len; i++) {
        const struct ending *ending = &g_array_index(endings, struct ending, i);
        const char *name = g_array_index(matches, struct match, i).name;
        if (ending->has_early_exit)
            return g_strdup_printf(
                "`%s` may end by jumping to code that cannot be followed, and such a call counts "
                "as over at the jump%s; compile it with -fno-optimize-sibling-calls to time all "
                "of it",
                name, ending->return_sites ? " unless it was a direct call within its file" : "");
        /* The code that starts and ends every program has no sizes, and interests nobody. */
        if (ending->unreadable && !g_array_index(matches, struct match, i).function->unsized)
            return g_strdup_printf("`%s` cannot be disassembled, so its returns are left out",
                                   name);
    }
    return NULL;
}

struct probe *return_probe_new(const char *name, const GArray *matches, struct program *program,
                               GError **error)
{
    g_autoptr(GArray) endings = list_endings(program, matches);
    struct probe *probe = probe_by_exits(name, matches, endings);
    if (probe->places->len) {
        char *warning = describe_gaps(matches, endings);
        if (warning)
            g_ptr_array_add(probe->warnings, warning);
        return probe;
    }
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "`%s` %s; func: can still watch its calls",
                g_array_index(matches, struct match, 0).name,
                g_array_index(endings, struct ending, 0).unreadable
                    ? "cannot be disassembled (that needs a build with Capstone), so its returns "
                      "cannot be probed safely (see the source's option `returns`)"
                    : "never returns");
    probe_free(probe);
    return NULL;
}
