/* Tells the jumps within a function from those that leave it. */
#include <elf.h>

#include "common/probes/decode.h"
#include "common/probes/instruction.h"

struct processor {
    bool (*decode)(struct binary *binary, uint64_t address, uint64_t size, GArray *sites);
    uint64_t (*decode_call)(const uint8_t *code, uint64_t address);
    unsigned call_size;
    unsigned alignment;
};

static const struct processor *processor_of(const struct binary *binary)
{
    static const struct processor x86_64 = {decode_x86_64, decode_x86_64_call, X86_64_CALL_SIZE, 1};
    static const struct processor aarch64 = {decode_aarch64, decode_aarch64_call, AARCH64_CALL_SIZE,
                                             4};
    return binary_arch(binary)->elf_machine == EM_X86_64 ? &x86_64 : &aarch64;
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
    /* Go jumps through a pointer only for a `switch`. */
    if (!jump->target && ((const struct function *)pieces->pdata[0])->is_go)
        return true;
    /* A tail call has given up its frame. Anything else is a `switch`, or a piece with no name. */
    return !(target && target->address == jump->target) && binary_has_frame(binary, jump->address);
}

static void sort_out(struct binary *binary, struct site site, GPtrArray *pieces, GArray *sites)
{
    bool is_jump = site.kind == SITE_TAIL_CALL || site.kind == SITE_BRANCH;
    bool leaves = is_jump && !stays_within(binary, &site, pieces);
    if (leaves && site.target && !binary_function_at(binary, site.target))
        site.import = binary_stub_import(binary, site.target);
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
        if (!processor_of(binary)->decode(binary, piece->address, piece->size, found))
            return NULL;
        for (guint j = 0; j < found->len; j++)
            sort_out(binary, g_array_index(found, struct site, j), pieces, sites);
    }
    return g_steal_pointer(&sites);
}

static void note_callees(struct binary *binary, const struct function *caller, GHashTable *callers)
{
    const uint8_t *code = binary_bytes(binary, caller->address, caller->size);
    const struct processor *processor = processor_of(binary);
    for (uint64_t at = 0; code && at + processor->call_size <= caller->size;
         at += processor->alignment) {
        uint64_t target = processor->decode_call(code + at, caller->address + at);
        GPtrArray *known = target ? g_hash_table_lookup(callers, &target) : NULL;
        if (known && (!known->len || known->pdata[known->len - 1] != caller))
            g_ptr_array_add(known, (gpointer)caller);
    }
}

/* Bytes that only look like a call count too, but few functions need decoding after this. */
static GHashTable *guess_callers(struct binary *binary, const GPtrArray *callees)
{
    GHashTable *callers =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < callees->len; i++)
        g_hash_table_insert(callers, &((struct function *)callees->pdata[i])->address,
                            g_ptr_array_new());
    size_t count;
    const struct function *functions = binary_functions(binary, &count);
    for (size_t i = 0; i < count; i++)
        if (!functions[i].alias)
            note_callees(binary, &functions[i], callers);
    return callers;
}

uint64_t code_after_call(struct binary *binary, const struct site *call)
{
    enum { ENOUGH_FOR_OPCODE = 8 };
    const struct processor *processor = processor_of(binary);
    const uint8_t *code =
        binary_bytes(binary, call->address, processor->call_size + ENOUGH_FOR_OPCODE);
    uint64_t next = call->address + processor->call_size;
    return code && processor->decode_call(code, call->address) &&
                   binary_function_at(binary, next) == binary_function_at(binary, call->address) &&
                   instruction_takes_probe(code + processor->call_size, ENOUGH_FOR_OPCODE)
               ? next
               : 0;
}

static void add_return_sites(struct binary *binary, const struct function *caller, uint64_t callee,
                             GArray *addresses)
{
    g_autoptr(GArray) sites = code_scan(binary, caller);
    for (guint i = 0; sites && i < sites->len; i++) {
        const struct site *site = &g_array_index(sites, struct site, i);
        /* A cold piece has a turn of its own. */
        bool is_call = site->kind == SITE_CALL && site->target == callee &&
                       site->address - caller->address < caller->size;
        uint64_t next = is_call ? code_after_call(binary, site) : 0;
        if (next)
            g_array_append_val(addresses, next);
    }
}

GPtrArray *code_return_sites(struct binary *binary, const GPtrArray *callees, guint limit)
{
    g_autoptr(GHashTable) callers = guess_callers(binary, callees);
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < callees->len; i++) {
        uint64_t callee = ((const struct function *)callees->pdata[i])->address;
        const GPtrArray *suspects = g_hash_table_lookup(callers, &callee);
        GArray *addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        for (guint j = 0; j < suspects->len && suspects->len <= limit; j++)
            add_return_sites(binary, suspects->pdata[j], callee, addresses);
        if (addresses->len > limit)
            g_array_set_size(addresses, 0);
        limit -= addresses->len;
        g_ptr_array_add(all, addresses);
    }
    return all;
}
