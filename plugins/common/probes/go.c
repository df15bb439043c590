#include "common/probes/go.h"

#include <elf.h>

#include "common/probes/code.h"
#include "common/probes/function.h"
#include "common/symbols/go.h"

static bool has_goroutine(const struct match *match)
{
    return match->function->is_go && go_uses_registers(match->part->binary, match->function);
}

static bool is_wrapper(const struct match *match)
{
    return match->function->is_go && go_is_wrapper(match->part->binary, match->function);
}

void go_drop_wrappers(GArray *matches)
{
    g_autoptr(GHashTable) wrapped = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        if (match->function->is_go && !is_wrapper(match))
            g_hash_table_add(wrapped, (gpointer)match->name);
    }
    for (guint i = matches->len; i-- > 0;) {
        const struct match *match = &g_array_index(matches, struct match, i);
        if (is_wrapper(match) && g_hash_table_contains(wrapped, match->name))
            g_array_remove_index(matches, i);
    }
}

/* ---- The check of the stack ------------------------------------------------------------------ */

/* Whether the first thing that the code does from this address on is to ask for more stack. */
static bool grows_stack(struct binary *binary, const GArray *sites, uint64_t address)
{
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = &g_array_index(sites, struct site, i);
        if (site->address < address)
            continue;
        const struct function *callee =
            site->kind == SITE_CALL ? binary_function_at(binary, site->target) : NULL;
        return callee && g_str_has_prefix(callee->symbol, "runtime.morestack");
    }
    return false;
}

static unsigned branch_size(const struct binary *binary, uint64_t address)
{
    enum { X86_LONG_OPCODE = 0x0f };
    uint8_t opcode = 0;
    binary_read(binary, address, &opcode, sizeof opcode);
    return binary_arch(binary)->elf_machine != EM_X86_64 ? 4 : opcode == X86_LONG_OPCODE ? 6 : 2;
}

uint64_t go_entry_address(struct probe *probe, const struct match *match)
{
    struct binary *binary = match->part->binary;
    uint64_t address = match->function->address;
    if (!match->function->is_go)
        return address;
    g_autoptr(GArray) sites = code_scan(binary, match->function);
    if (!sites && has_goroutine(match) && probe->at_entry && probe->warnings->len == 0)
        probe_warn(probe,
                   "`%s` cannot be disassembled (that needs a build with Capstone), so a call "
                   "counts again each time that it has to grow its stack",
                   match->name);
    /* A very large frame has two branches. */
    for (guint i = 0; sites && i < sites->len; i++) {
        const struct site *site = &g_array_index(sites, struct site, i);
        if (site->kind != SITE_BRANCH || !grows_stack(binary, sites, site->target))
            break;
        address = site->address + branch_size(binary, site->address);
    }
    return address;
}

/* ---- Telling calls apart --------------------------------------------------------------------- */

static struct tracepoint_field *find_sp(const struct probe *probe)
{
    struct tracepoint_field *field = probe->tracepoint->fields;
    while (field->offset != probe->sp_offset)
        field++;
    return field;
}

void frame_add_fields(struct probe *probe, const GArray *matches)
{
    for (guint i = 0; i < matches->len && !probe->goroutine_offset; i++)
        if (has_goroutine(&g_array_index(matches, struct match, i)))
            probe->goroutine_offset = probe_add_field(probe, "goroutine", "u64")->offset;
    probe->sp_offset = probe_add_field(probe, "sp", "x64")->offset;
}

/* A frame keeps its distance from the top of the stack when that is moved. */
void frame_add_private(struct probe *probe)
{
    if (probe->goroutine_offset)
        probe->stack_top_offset = find_sp(probe)->base_offset = probe_add_private(probe, "u64");
}

/* With an offset of 0, the structure's address. */
static void fetch_of_goroutine(const struct match *match, unsigned offset, struct place *place)
{
    const struct arch *arch = arch_native();
    if (!has_goroutine(match))
        place_fetch_number(place, 0);
    else if (!offset)
        place_fetch_register(place, arch->go.goroutine);
    else
        g_ptr_array_add(place->fetches, g_strdup_printf("+%u(%%%s)", offset,
                                                        arch->registers[arch->go.goroutine].name));
}

void frame_fetch_fields(const struct probe *probe, const struct match *match, struct place *place)
{
    if (probe->goroutine_offset)
        fetch_of_goroutine(match, go_goroutine_id_offset(match->part->binary), place);
    place_fetch_register(place, arch_native()->sp);
}

void frame_fetch_private(const struct probe *probe, const struct match *match, struct place *place)
{
    if (probe->goroutine_offset)
        fetch_of_goroutine(match, GO_STACK_TOP_OFFSET, place);
}

/* ---- Results --------------------------------------------------------------------------------- */

static struct signature results_of(const struct match *match)
{
    struct signature results = {0};
    if (match->function->is_go)
        go_results(match->part->binary, match->function, &results);
    return results;
}

unsigned go_add_result_fields(struct probe *probe, const GArray *matches)
{
    struct signature types = {.n_parameters = 1};
    for (guint i = 0; i < matches->len; i++) {
        struct signature results = results_of(&g_array_index(matches, struct match, i));
        for (unsigned word = 1; word < results.n_parameters; word++)
            function_widen_type(&types.parameters[word], &results.parameters[word]);
        types.n_parameters = MAX(types.n_parameters, results.n_parameters);
    }
    for (unsigned word = 1; word < types.n_parameters; word++) {
        g_autofree char *name = g_strdup_printf("ret%u", word);
        function_add_value_field(probe, name, &types.parameters[word]);
    }
    return types.n_parameters - 1;
}

uint32_t go_fetch_results(const struct match *match, unsigned count, struct place *place)
{
    struct signature results = count ? results_of(match) : (struct signature){0};
    uint32_t absent = 0;
    for (unsigned word = 1; word <= count; word++) {
        bool has_word = word < results.n_parameters;
        g_ptr_array_add(place->fetches,
                        has_word ? fetch_of_parameter(&results.parameters[word]) : g_strdup("\\0"));
        absent |= (uint32_t)!has_word << (word - 1);
    }
    return absent;
}
