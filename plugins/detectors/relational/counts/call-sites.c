#include "call-sites.h"

#include <math.h>
#include <string.h>

#include "source-map.h"

/* How far a callback's cost is followed up through a library, and the least part that is. */
#define MAX_LIBRARY_DEPTH 40
#define MIN_PART 0.001

/* A function that is not the program's own. */
struct opaque {
    GArray *callers;
    double cost;                   /* Of all of them. */
    const struct tally_call *jump; /* If it is a stub in the linkage table, where it goes. */
    double part;                   /* Of the callback that is being followed. */
};

struct opaque_caller {
    struct opaque *opaque;             /* Either this, */
    struct machine_function *function; /* or one of its calls. */
    guint call;
    double cost;
};

struct resolver {
    struct locations *locations;
    GHashTable *opaques; /* By struct tally_end, whatever its address. */
};

static guint end_hash(const void *key)
{
    return hash_add(0, (uintptr_t)((const struct tally_end *)key)->function);
}

static gboolean end_equal(const void *a, const void *b)
{
    const struct tally_end *left = a;
    const struct tally_end *right = b;
    return left->object == right->object && left->function == right->function &&
           left->nested == right->nested;
}

static void opaque_free(void *data)
{
    g_array_unref(((struct opaque *)data)->callers);
    g_free(data);
}

static struct opaque *opaque_at(const struct resolver *resolver, struct tally_end end)
{
    struct opaque *opaque = g_hash_table_lookup(resolver->opaques, &end);
    if (!opaque) {
        opaque = g_new0(struct opaque, 1);
        opaque->callers = array_of(struct opaque_caller);
        g_hash_table_insert(resolver->opaques, g_memdup2(&end, sizeof end), opaque);
    }
    return opaque;
}

/* NULL if the code there is opaque. */
static const struct tally_site *own_site(struct tally_end end)
{
    const struct tally_site *site = tally_site_at(end.object, end.address);
    return site && site->owner ? site : NULL;
}

/* ---- Stubs ----------------------------------------------------------------------------------- */

/* callgrind knows no object for the linkage table. */
static void find_stub(const struct resolver *resolver, const struct tally_call *call)
{
    if (*call->from.object->path || !is_unnamed(call->from.function) || !*call->to.object->path ||
        g_str_has_prefix(call->to.function, "_dl_"))
        return;
    struct opaque *stub = opaque_at(resolver, call->from);
    if (!stub->jump || call->count > stub->jump->count)
        stub->jump = call;
}

/* The call as if there were no stubs. False for a stub's own jump. */
static bool skip_stub(const struct resolver *resolver, struct tally_call *call)
{
    if (!own_site(call->from) && opaque_at(resolver, call->from)->jump)
        return false;
    const struct tally_call *jump = own_site(call->to) ? NULL : opaque_at(resolver, call->to)->jump;
    if (jump) {
        bool nested = call->to.nested || jump->to.function == call->from.function;
        call->to = jump->to;
        call->to.nested = nested;
    }
    return true;
}

/* ---- The program's own calls ----------------------------------------------------------------- */

/* Returns its index. */
static guint add_call(struct machine_function *function, struct call_site added)
{
    FOR_ELEMENTS (struct call_site, call, function->calls) {
        if (call->from == added.from && call->callee == added.callee &&
            call->flags == added.flags) {
            call->count += added.count;
            call->cost += added.cost;
            return call_index;
        }
    }
    g_array_append_val(function->calls, added);
    instruction_at(function, added.from)->flags |= INSTRUCTION_TRANSFERS;
    return function->calls->len - 1;
}

/* The import is the better name: what implements memcpy depends on the machine. */
static uint32_t name_library(const struct resolver *resolver, const struct tally_site *from,
                             struct tally_end to)
{
    g_autofree char *name = NULL;
    if (from->import || !is_unnamed(to.function)) {
        name = source_function_name(from->import ? from->import : to.function);
    } else {
        name = g_path_get_basename(*to.object->path ? to.object->path : "generated code");
        name[strcspn(name, ".")] = '\0';
    }
    return routines_add(resolver->locations->routines, name);
}

static uint32_t nesting_flags(const struct tally_call *call)
{
    return (call->to.nested ? CALL_TO_NESTED : 0) | (call->from.nested ? CALL_FROM_NESTED : 0);
}

static void take_library_call(const struct resolver *resolver, const struct tally_call *call,
                              const struct tally_site *from)
{
    struct opaque_caller caller = {.cost = call->cost};
    struct opaque *callee = opaque_at(resolver, call->to);
    if (from) {
        caller.function = from->owner;
        caller.call = add_call(
            from->owner,
            (struct call_site){from->instruction, name_library(resolver, from, call->to),
                               CALL_LIBRARY | nesting_flags(call), call->count, call->cost});
    } else {
        caller.opaque = opaque_at(resolver, call->from);
    }
    if (caller.opaque != callee) {
        g_array_append_val(callee->callers, caller);
        callee->cost += call->cost;
    }
}

/* GCC may split a function, and inline its head. */
static bool continues(const struct resolver *resolver, const struct tally_site *from,
                      const struct tally_site *to)
{
    uint32_t location = instruction_at(from->owner, from->instruction)->location;
    return to->in_split_piece && from->owner != to->owner &&
           locations_at(resolver->locations, location)->function == to->owner->routine;
}

static void take_own_call(const struct resolver *resolver, const struct tally_call *call,
                          const struct tally_site *from, const struct tally_site *to)
{
    /* callgrind takes the jumps to a function's cold piece, and back, for calls. */
    if (to->in_cold_piece || !to->is_entry)
        return;
    struct machine_function *callee = to->owner;
    bool is_piece = from && continues(resolver, from, to);
    if (!is_piece)
        *(call->to.nested ? &callee->nested_calls : &callee->outermost_calls) += call->count;
    if (!call->to.nested && !(is_piece && from->owner->routine == callee->routine))
        callee->inclusive_cost += call->cost;
    if (from)
        add_call(from->owner,
                 (struct call_site){from->instruction, callee->routine,
                                    nesting_flags(call) | (is_piece ? CALL_CONTINUES : 0),
                                    call->count, call->cost});
}

/* ---- Callbacks ------------------------------------------------------------------------------- */

static void move_to_caller(const struct opaque_caller *caller, const struct tally_call *callback,
                           double part)
{
    struct call_site *library =
        &g_array_index(caller->function->calls, struct call_site, caller->call);
    library->cost = fmax(library->cost - part * callback->cost, 0);
    uint32_t flags =
        (library->flags & CALL_FROM_NESTED) | (callback->to.nested ? CALL_TO_NESTED : 0);
    add_call(caller->function,
             (struct call_site){library->from, own_site(callback->to)->owner->routine, flags,
                                part * callback->count, part * callback->cost});
}

/* Shares an opaque function's part among its callers, by what their calls cost. */
static void pass_up(struct opaque *opaque, const struct tally_call *callback, GPtrArray *next)
{
    double whole = opaque->part;
    opaque->part = 0;
    FOR_ELEMENTS (const struct opaque_caller, caller, opaque->callers) {
        double part = caller->cost > 0 ? whole * caller->cost / opaque->cost : 0;
        if (part < MIN_PART)
            continue;
        if (caller->function) {
            move_to_caller(caller, callback, part);
            continue;
        }
        if (caller->opaque->part == 0)
            g_ptr_array_add(next, caller->opaque);
        caller->opaque->part += part;
    }
}

static void move_callback(const struct resolver *resolver, const struct tally_call *callback)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    struct opaque *first = opaque_at(resolver, callback->from);
    first->part = 1;
    g_ptr_array_add(queue, first);
    guint done = 0;
    for (unsigned depth = 0; depth < MAX_LIBRARY_DEPTH; depth++) {
        for (guint end = queue->len; done < end; done++)
            pass_up(queue->pdata[done], callback, queue);
    }
    FOR_POINTERS (struct opaque, opaque, queue)
        opaque->part = 0;
}

void call_sites_add(const struct tally_program *program, struct locations *locations)
{
    g_autoptr(GHashTable) opaques = g_hash_table_new_full(end_hash, end_equal, g_free, opaque_free);
    g_autoptr(GArray) callbacks = array_of(struct tally_call);
    struct resolver resolver = {locations, opaques};
    FOR_POINTERS (const struct tally_call, call, program->calls)
        find_stub(&resolver, call);

    FOR_POINTERS (const struct tally_call, given, program->calls) {
        struct tally_call call = *given;
        if (!skip_stub(&resolver, &call))
            continue;
        const struct tally_site *from = own_site(call.from);
        const struct tally_site *to = own_site(call.to);
        if (to)
            take_own_call(&resolver, &call, from, to);
        else
            take_library_call(&resolver, &call, from);
        if (to && to->is_entry && !from)
            g_array_append_val(callbacks, call);
    }
    FOR_ELEMENTS (const struct tally_call, callback, callbacks)
        move_callback(&resolver, callback);
}
