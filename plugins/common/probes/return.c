/* return:NAME: probes on the instructions by which a call ends.
 *
 * The kernel's own return probe swaps the return address for one of its own. That aborts a program
 * that throws, hides the outer frames of stacks, and stops at 64 nested calls. So each `ret` gets a
 * plain probe instead. A function that ends in a tail call returns through another's `ret`, which
 * is probed too; probe_admits then picks out the hits that end a call of ours. The kernel's probe
 * is the fall-back for a call that ends out of sight, in a program that cannot throw. */
#include "common/probes/code.h"
#include "common/probes/function.h"

#define MAX_TAIL_CALLEES 64

struct exit {
    const struct part *part;
    uint64_t address;
    bool is_early; /* A jump that cannot be followed: the call has not ended yet. */
};

/* How the calls of one function end. */
struct ending {
    GArray *exits;
    bool has_tail_calls;
    bool has_early_exit;
    bool leaves_binary;
    bool recurses;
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
    walk->ending->leaves_binary |= callee.part != part;
    return callee.function && reach(walk, callee);
}

static void visit(struct walk *walk, struct part *part, const struct site *site)
{
    struct ending *ending = walk->ending;
    const struct match *first = &g_array_index(walk->reached, struct match, 0);
    struct exit exit = {part, site->address};
    if (site->kind == SITE_RETURN) {
        g_array_append_val(ending->exits, exit);
    } else if (site->kind == SITE_CALL) {
        ending->recurses |= part == first->part && site->target == first->function->address;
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

static void ending_clear(gpointer ending)
{
    g_array_unref(((struct ending *)ending)->exits);
}

/* Following a tail call into a library would slow every other call of, say, free(). */
static bool kernel_does_better(const struct ending *ending)
{
    return ending->unreadable || ending->has_early_exit ||
           (ending->leaves_binary && !ending->recurses);
}

/* A glob may take in functions, such as _start and setjmp, whose return address must stay. */
static bool prefers_kernel(const GArray *matches, const GArray *endings)
{
    bool better = false;
    for (guint i = 0; i < matches->len; i++) {
        if (!g_str_equal(g_array_index(matches, struct match, i).name,
                         g_array_index(matches, struct match, 0).name))
            return false;
        better |= kernel_does_better(&g_array_index(endings, struct ending, i));
    }
    return better;
}

static struct parameter result_of(const struct match *match)
{
    struct signature signature;
    if (binary_signature(match->part->binary, match->function, &signature))
        return signature.result;
    return (struct parameter){.size = sizeof(uint64_t), .is_signed = true};
}

/* The fields are function, ret and sp; a private value then says whether `ret` is absent. */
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
    struct tracepoint_field *sp = probe_add_field(probe, "sp", "x64");
    /* The kernel's probe fires after the return address has been popped. */
    if (by_kernel && arch_native()->link < 0)
        sp->bias = -(int32_t)sizeof(uint64_t);
    probe->tracepoint->fields[1].absent_offset = probe_add_private(probe, "u32");
    probe->tracepoint->fields[1].absent_mask = 1;
    return probe;
}

static void fetch_fields(struct place *place, guint number, bool has_result)
{
    place_fetch_number(place, number);
    place_fetch_register(place, arch_native()->result);
    place_fetch_register(place, arch_native()->sp);
    place_fetch_number(place, !has_result);
}

static void fetch_role(const struct probe *probe, struct place *place, guint number,
                       enum exit_role role)
{
    const struct arch *arch = arch_native();
    if (!probe->role_offset)
        return;
    place_fetch_number(place, role);
    place_fetch_number(place, number);
    /* A link register is no use here: it may be signed at a `ret`, and not on entry. */
    g_ptr_array_add(place->fetches,
                    arch->link < 0 ? g_strdup_printf("+0(%%%s)", arch->registers[arch->sp].name)
                                   : g_strdup("\\0"));
}

static void add_exits(struct probe *probe, const struct match *match, guint number,
                      const struct ending *ending)
{
    bool has_result = result_of(match).size;
    for (guint i = 0; i < ending->exits->len; i++) {
        const struct exit *exit = &g_array_index(ending->exits, struct exit, i);
        struct place *place = function_add_place(probe, exit->part, exit->address, false);
        fetch_fields(place, number, has_result && !exit->is_early);
        fetch_role(probe, place, number, ending->has_tail_calls ? EXIT_SHARED : EXIT_PLAIN);
    }
    /* Last, since the kernel runs the probes at one place in reverse, and this may be an exit. */
    if (ending->has_tail_calls && ending->exits->len) {
        struct place *place =
            function_add_place(probe, match->part, match->function->address, false);
        fetch_fields(place, number, false);
        fetch_role(probe, place, number, EXIT_ENTRY);
    }
}

static struct probe *probe_by_exits(const char *name, const GArray *matches, const GArray *endings)
{
    struct probe *probe = start_probe(name, matches, false);
    for (guint i = 0; i < endings->len; i++)
        probe->is_sifted |= g_array_index(endings, struct ending, i).has_tail_calls;
    if (probe->is_sifted) {
        probe->tracepoint->unfiltered = "following tail calls takes every hit";
        probe->role_offset = probe_add_private(probe, "u8");
        probe_add_private(probe, "u32");
        probe_add_private(probe, "u64");
    }
    for (guint i = 0; i < matches->len; i++)
        add_exits(probe, &g_array_index(matches, struct match, i), i,
                  &g_array_index(endings, struct ending, i));
    return probe;
}

static struct probe *probe_by_kernel(const char *name, const GArray *matches)
{
    struct probe *probe = start_probe(name, matches, true);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        fetch_fields(function_add_place(probe, match->part, match->function->address, true), i,
                     result_of(match).size);
    }
    return probe;
}

static char *describe_gaps(const GArray *matches, const GArray *endings)
{
    for (guint i = 0; i < endings->len; i++) {
        const struct ending *ending = &g_array_index(endings, struct ending, i);
        const char *name = g_array_index(matches, struct match, i).name;
        if (ending->has_early_exit)
            return g_strdup_printf("`%s` may end by jumping to code that cannot be followed, and "
                                   "such a call counts as over at the jump; compile it with "
                                   "-fno-optimize-sibling-calls to time all of it",
                                   name);
        /* The code that starts and ends every program has no sizes, and interests nobody. */
        if (ending->unreadable && !g_array_index(matches, struct match, i).function->unsized)
            return g_strdup_printf("`%s` cannot be disassembled, so its returns are left out",
                                   name);
    }
    return NULL;
}

struct probe *return_probe_new(const char *name, const GArray *matches, struct program *program,
                               char **warning, GError **error)
{
    g_autoptr(GArray) endings = g_array_new(FALSE, FALSE, sizeof(struct ending));
    g_array_set_clear_func(endings, ending_clear);
    for (guint i = 0; i < matches->len; i++) {
        struct ending ending = ending_of(program, &g_array_index(matches, struct match, i));
        g_array_append_val(endings, ending);
    }
    if (prefers_kernel(matches, endings) && !program_unwinds(program))
        return probe_by_kernel(name, matches);

    struct probe *probe = probe_by_exits(name, matches, endings);
    if (probe->places->len) {
        *warning = describe_gaps(matches, endings);
        return probe;
    }
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "`%s` %s; func: can still watch its calls",
                g_array_index(matches, struct match, 0).name,
                g_array_index(endings, struct ending, 0).unreadable
                    ? "cannot be disassembled (that needs a build with Capstone), so its returns "
                      "cannot be probed safely"
                    : "never returns");
    probe_free(probe);
    return NULL;
}
