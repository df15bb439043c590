#include "common/probes/hits.h"

#include "common/perf/record.h"
#include "common/symbols/arch.h"

#define MAX_OPEN_CALLS 262144

/* Return addresses as distances from a place, which hold wherever the file is loaded. */
struct callers {
    int64_t from, to;
};

/* A chain of tail calls keeps the stack pointer and the return address of its first call. */
struct open_call {
    uint32_t function;
    int32_t tid; /* 0 in a goroutine, which moves between threads. */
    uint64_t goroutine;
    uint64_t sp;
    uint64_t return_address;
};

void place_ignore_callers(struct place *place, uint64_t address, uint64_t from, uint64_t to)
{
    if (!place->ignored_callers)
        place->ignored_callers = g_array_new(FALSE, FALSE, sizeof(struct callers));
    struct callers callers = {(int64_t)(from - address), (int64_t)(to - address)};
    g_array_append_val(place->ignored_callers, callers);
}

static char *fetch_return_address(const struct place *place)
{
    const struct arch *arch = arch_native();
    if (arch->link >= 0)
        return g_strconcat("%", arch->registers[arch->link].name, NULL);
    return g_strdup_printf("%+d(%%%s)", place->role == PLACE_AFTER_CALL ? -8 : 0,
                           arch->registers[arch->sp].name);
}

void hits_prepare(struct probe *probe)
{
    for (guint i = 0; i < probe->places->len; i++)
        probe->is_sifted |= probe_place(probe, i)->role != PLACE_EVENT;
    if (!probe->is_sifted)
        return;
    probe->tracepoint->unfiltered = "following a call from function to function takes every hit";
    probe->place_offset = probe_add_private(probe, "u32");
    probe_add_private(probe, "u64");
    for (guint i = 0; i < probe->places->len; i++) {
        struct place *place = probe_place(probe, i);
        g_ptr_array_add(place->fetches, g_strdup_printf("\\%u", i));
        g_ptr_array_add(place->fetches, fetch_return_address(place));
    }
}

void probe_yield_to(struct probe *probe, const struct probe *other)
{
    const GPtrArray *ours = probe->tracepoint->fields[0].labels;
    const GPtrArray *theirs = other->tracepoint->fields[0].labels;
    g_autoptr(GHashTable) reported = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < theirs->len; i++)
        if (!other->yielded || !other->yielded[i])
            g_hash_table_add(reported, theirs->pdata[i]);
    if (!probe->yielded)
        probe->yielded = g_new0(bool, ours->len);
    for (guint i = 0; i < ours->len; i++)
        probe->yielded[i] |= g_hash_table_contains(reported, ours->pdata[i]);
    probe->is_sifted = true;
}

static bool is_yielded(const struct probe *probe, const uint8_t *record)
{
    const struct tracepoint_field *function = &probe->tracepoint->fields[0];
    uint32_t number = load_u32(record + function->offset);
    return probe->yielded && number < function->labels->len && probe->yielded[number];
}

static bool is_ignored(const struct place *place, int64_t distance)
{
    for (guint i = 0; place->ignored_callers && i < place->ignored_callers->len; i++) {
        const struct callers *callers = &g_array_index(place->ignored_callers, struct callers, i);
        if (distance >= callers->from && distance <= callers->to)
            return true;
    }
    return false;
}

static void open_call(struct probe *probe, GBytes *key)
{
    /* Calls that threw, or whose thread died, never end. */
    guint n_open = g_hash_table_size(probe->open_calls);
    if (n_open == MAX_OPEN_CALLS) {
        pav_count(probe->forgotten, n_open);
        g_hash_table_remove_all(probe->open_calls);
    }
    g_hash_table_add(probe->open_calls, g_bytes_ref(key));
}

static bool take_hit(struct probe *probe, const struct place *place, struct open_call call)
{
    if (place->role == PLACE_AFTER_CALL && arch_native()->link < 0)
        call.sp -= sizeof call.return_address;
    /* A link register may be signed at a `ret`, and not on entry. */
    if (!probe->at_entry && arch_native()->link >= 0)
        call.return_address = 0;
    g_autoptr(GBytes) key = g_bytes_new(&call, sizeof call);
    switch (place->role) {
    case PLACE_OPENS:
        open_call(probe, key);
        return probe->at_entry;
    case PLACE_CONTINUES:
        return !g_hash_table_remove(probe->open_calls, key);
    default:
        return g_hash_table_remove(probe->open_calls, key);
    }
}

bool probe_admits(void *context, int32_t tid, const uint8_t *record, size_t size)
{
    struct probe *probe = context;
    if (size < probe->record_size || is_yielded(probe, record))
        return false;
    if (!probe->place_offset)
        return true;
    uint32_t index = load_u32(record + probe->place_offset);
    if (index >= probe->places->len)
        return false;
    const struct place *place = probe_place(probe, index);
    if (place->role == PLACE_EVENT)
        return true;

    struct open_call call = {
        .function = place->function,
        .tid = tid,
        .sp = load_u64(record + probe->sp_offset),
        .return_address = load_u64(record + probe->place_offset + sizeof index),
    };
    call.goroutine = probe->goroutine_offset ? load_u64(record + probe->goroutine_offset) : 0;
    if (call.goroutine) {
        call.tid = 0;
        call.sp -= load_u64(record + probe->stack_top_offset);
    }
    uint64_t address = load_u64(record + PROBE_COMMON_SIZE);
    return !is_ignored(place, (int64_t)(call.return_address - address)) &&
           take_hit(probe, place, call);
}
