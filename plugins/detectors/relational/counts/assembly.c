#include "assembly.h"

#include <elf.h>
#include <math.h>
#include <pavcore/helpers.h>

#include "call-sites.h"
#include "detectors/relational/figures.h"
#include "disassembly.h"
#include "source-map.h"

/* A baseline describes up to this many bytes of code that did not run. */
#define IDLE_BUDGET (4 << 20)
/* Addresses at which no instruction starts. Hand-written code may jump over a prefix. */
#define MAX_STRAYS 2

/* A binary with the program's own code. */
struct module {
    struct binary *binary;
    struct disassembler *disassembler;
    struct source_map *map;
    GHashTable *described; /* A set of struct function. */
};

struct assembly {
    struct pav_instance *self;
    const char *run;
    struct locations *locations;
    struct recording *recording;
    GPtrArray *modules;
};

/* The sites of one function, by rising address. */
struct stretch {
    struct tally_site **sites;
    guint n_sites;
    const struct function *function; /* NULL if there is no binary, */
    struct disassembly code;         /* and then this is empty. */
};

/* ---- Instructions and flows ------------------------------------------------------------------ */

/* A string instruction with a `rep` prefix counts as a jump to itself for each repetition. */
static double executions_of(const struct tally_site *site)
{
    for (guint i = 0; site->jumps && i < site->jumps->len; i++) {
        const struct tally_jump *jump = &g_array_index(site->jumps, struct tally_jump, i);
        if (jump->target == site->address)
            return fmax(site->count - jump->count, 0);
    }
    return site->count;
}

/* Sites with one ordinal, which are padding and what follows it, become one instruction. */
static void add_instruction(struct machine_function *function, struct tally_site *site,
                            struct instruction instruction)
{
    GArray *all = function->instructions;
    instruction.count = executions_of(site);
    instruction.cost = site->cost;
    if (all->len > 0 && instruction_at(function, all->len - 1)->ordinal == instruction.ordinal) {
        instruction.cost += instruction_at(function, all->len - 1)->cost;
        g_array_set_size(all, all->len - 1);
    }
    site->owner = function;
    site->instruction = all->len;
    g_array_append_val(all, instruction);
}

/* callgrind gives only the jumps that were taken. An instruction falls through as often as it does
 * not jump, but no more often than the next one is reached without a jump. */
static void add_flows(struct machine_function *function, const struct tally_object *object,
                      const struct stretch *stretch, const bool *falls_through)
{
    guint count = function->instructions->len;
    g_autofree double *jumps_out = g_new0(double, count);
    g_autofree double *jumps_in = g_new0(double, count);
    for (guint i = 0; i < stretch->n_sites; i++) {
        const struct tally_site *site = stretch->sites[i];
        for (guint j = 0; site->owner && site->jumps && j < site->jumps->len; j++) {
            const struct tally_jump *jump = &g_array_index(site->jumps, struct tally_jump, j);
            const struct tally_site *target = tally_site_at(object, jump->target);
            if (target == site || jump->count == 0)
                continue;
            instruction_at(function, site->instruction)->flags |= INSTRUCTION_TRANSFERS;
            jumps_out[site->instruction] += jump->count;
            if (!target || target->owner != function)
                continue;
            jumps_in[target->instruction] += jump->count;
            struct flow flow = {site->instruction, target->instruction, jump->count};
            g_array_append_val(function->flows, flow);
        }
    }
    for (guint i = 0; i + 1 < count; i++) {
        struct flow flow = {i, i + 1,
                            fmin(instruction_at(function, i)->count - jumps_out[i],
                                 instruction_at(function, i + 1)->count - jumps_in[i + 1])};
        if (flow.count > 0 && (!falls_through || falls_through[i]))
            g_array_append_val(function->flows, flow);
    }
}

/* ---- Without the binary ---------------------------------------------------------------------- */

/* valgrind's demangled names have their parameters, and those of templates a result type too. */
static char *name_without_signature(const char *given)
{
    char *name = source_function_name(given);
    char *start = name;
    for (char *at = name; *at && *name != '('; at++) {
        if (g_str_has_prefix(at, "operator()"))
            at += strlen("operator()") - 1;
        else if (g_str_has_prefix(at, "operator "))
            at += strlen("operator ") - 1;
        else if (*at == ' ')
            start = at + 1;
        if (at[1] == '(')
            at[1] = '\0';
    }
    return memmove(name, start, strlen(start) + 1);
}

static void add_unread(struct assembly *assembly, const struct tally_object *object,
                       const struct stretch *stretch)
{
    struct locations *locations = assembly->locations;
    const char *symbol = stretch->sites[0]->function;
    struct source_line first = {0};
    for (guint i = 0; i < stretch->n_sites && first.number == 0; i++)
        first = stretch->sites[i]->line;
    if (is_unnamed(symbol) || source_is_foreign(first.file))
        return;

    g_autofree char *name = name_without_signature(symbol);
    struct machine_function *function = recording_add_function(assembly->recording, symbol);
    function->routine = routines_add(locations->routines, name);
    struct location location = {.function = function->routine,
                                .line = {locations_file(locations, first.file), first.number}};
    stretch->sites[0]->is_entry = true;
    for (guint i = 0; i < stretch->n_sites; i++) {
        struct tally_site *site = stretch->sites[i];
        if (site->line.file == first.file && site->line.number > 0) {
            location.line.number = site->line.number;
            location.offset = (int32_t)(site->line.number - first.number);
        }
        site->in_cold_piece = strstr(symbol, ".cold") != NULL;
        site->in_split_piece = strstr(symbol, ".part.") != NULL;
        add_instruction(function, site,
                        (struct instruction){i, locations_add(locations, location)});
    }
    if (assembly->recording->has_loops)
        add_flows(function, object, stretch, NULL);
}

/* ---- With the binary ------------------------------------------------------------------------- */

struct description {
    struct source_point *points; /* One for each instruction. */
    GArray *marks;
    bool has_debug_information;
};

static struct description describe(const struct module *module, const struct function *function,
                                   const struct disassembly *code)
{
    struct description result = {g_new0(struct source_point, code->instructions->len),
                                 array_of(struct mark)};
    /* Padding gets the place of what follows it. */
    uint64_t address = function->address + function->size - 1;
    for (guint i = code->instructions->len; i-- > 0;) {
        const struct decoded *decoded = &g_array_index(code->instructions, struct decoded, i);
        result.points[i].address = address = decoded->is_padding ? address : decoded->address;
    }
    result.has_debug_information = source_map_locate(module->map, function, result.points,
                                                     code->instructions->len, result.marks);
    marks_sort(result.marks);
    g_hash_table_add(module->described, (void *)function);
    return result;
}

static void description_clear(struct description *description)
{
    g_free(description->points);
    g_array_unref(description->marks);
}

static struct machine_function *add_function(struct assembly *assembly,
                                             const struct function *function, uint32_t shape,
                                             const struct description *description)
{
    const struct locations *locations = assembly->locations;
    g_autofree char *stem = g_strndup(function->symbol, symbol_stem_length(function));
    struct machine_function *added = recording_add_function(assembly->recording, stem);
    uint32_t outermost = locations_at_depth(locations, description->points[0].location, 0);
    added->routine = locations_at(locations, outermost)->function;
    added->shape = shape;
    g_array_append_vals(added->marks, description->marks->data, description->marks->len);
    return added;
}

/* Moves `index` on to the instruction that holds an address. */
static const struct decoded *seek(const struct disassembly *code, guint *index, uint64_t address)
{
    const struct decoded *all = &g_array_index(code->instructions, struct decoded, 0);
    while (*index + 1 < code->instructions->len && all[*index + 1].address <= address)
        ++*index;
    return &all[*index];
}

static bool runs_own_code(const struct stretch *stretch, const struct description *description)
{
    for (guint i = 0, index = 0; i < stretch->n_sites; i++) {
        seek(&stretch->code, &index, stretch->sites[i]->address);
        if (!description->points[index].is_foreign)
            return true;
    }
    return false;
}

static void add_executed(struct assembly *assembly, const struct tally_object *object,
                         const struct stretch *stretch, const struct description *description)
{
    const struct function *symbol = stretch->function;
    struct machine_function *function =
        add_function(assembly, symbol, stretch->code.shape, description);
    g_autofree bool *falls_through = g_new0(bool, stretch->n_sites);
    for (guint i = 0, index = 0; i < stretch->n_sites; i++) {
        struct tally_site *site = stretch->sites[i];
        const struct decoded *decoded = seek(&stretch->code, &index, site->address);
        add_instruction(function, site,
                        (struct instruction){decoded->ordinal, description->points[index].location,
                                             decoded->constant, decoded->flags});
        falls_through[site->instruction] = decoded->falls_through;
        site->import = decoded->import;
        site->is_entry = site->address == symbol->address;
        site->in_cold_piece = symbol->cold;
        site->in_split_piece = symbol_has_suffix(symbol->symbol, ".part");
    }
    if (assembly->recording->has_loops)
        add_flows(function, object, stretch, falls_through);
}

/* In a static program that has debug information, what has none is the C library. */
static bool has_library_within(struct binary *binary)
{
    g_auto(GStrv) needed = binary_dynamic_strings(binary, DT_NEEDED);
    return (!needed || !*needed) && binary_has_section(binary, ".debug_info") &&
           binary_has_section(binary, ".note.ABI-tag");
}

static void add_stretches(struct assembly *assembly, const struct module *module,
                          const struct tally_object *object, const GArray *stretches)
{
    bool needs_debug_information = has_library_within(module->binary);
    FOR_ELEMENTS (const struct stretch, stretch, stretches) {
        struct description description = describe(module, stretch->function, &stretch->code);
        if ((description.has_debug_information || !needs_debug_information) &&
            runs_own_code(stretch, &description))
            add_executed(assembly, object, stretch, &description);
        else
            add_function(assembly, stretch->function, stretch->code.shape, &description);
        description_clear(&description);
    }
}

static void stretch_clear(void *stretch)
{
    g_array_unref(((struct stretch *)stretch)->code.instructions);
}

/* A new array of those that lie in a function. */
static GArray *find_stretches(const struct module *module, const GPtrArray *sorted)
{
    struct tally_site **sites = (struct tally_site **)sorted->pdata;
    GArray *stretches = array_of(struct stretch);
    g_array_set_clear_func(stretches, stretch_clear);
    for (guint i = 0, end; i < sorted->len; i = end) {
        const struct function *function = binary_function_at(module->binary, sites[i]->address);
        end = i + 1;
        if (!function)
            continue;
        while (end < sorted->len && sites[end]->address - function->address < function->size)
            end++;
        struct stretch stretch = {sites + i, end - i, function,
                                  disassemble(module->disassembler, function)};
        if (stretch.code.instructions->len > 0)
            g_array_append_val(stretches, stretch);
        else
            stretch_clear(&stretch);
    }
    return stretches;
}

static bool is_what_ran(const GArray *stretches)
{
    unsigned strays = 0;
    FOR_ELEMENTS (const struct stretch, stretch, stretches) {
        for (guint i = 0, index = 0; stretch->code.is_exact && i < stretch->n_sites; i++) {
            uint64_t address = stretch->sites[i]->address;
            strays += seek(&stretch->code, &index, address)->address != address;
        }
    }
    return strays <= MAX_STRAYS;
}

static void module_free(void *data)
{
    struct module *module = data;
    g_hash_table_unref(module->described);
    source_map_free(module->map);
    disassembler_free(module->disassembler);
    binary_free(module->binary);
    g_free(module);
}

/* Returns NULL, or why the binary is of no use. */
static const char *add_module(struct assembly *assembly, const struct tally_object *object,
                              const GPtrArray *sites)
{
    struct binary *binary =
        file_modified(object->path) ? binary_open(object->path, NULL, NULL) : NULL;
    if (!binary)
        return "cannot be read";
    struct module *module = g_new(struct module, 1);
    *module =
        (struct module){binary, disassembler_new(binary),
                        source_map_new(binary, assembly->locations), g_hash_table_new(NULL, NULL)};
    g_autoptr(GArray) stretches = module->disassembler ? find_stretches(module, sites) : NULL;
    if (!stretches || !is_what_ran(stretches)) {
        module_free(module);
        return stretches ? "has been rebuilt since" : "is for an unknown processor";
    }
    if (binary_is_stripped(binary))
        pav_log(assembly->self, PAV_LOG_WARNING,
                "%s, of %s, is stripped, so its functions cannot be named; use a build with -g, or "
                "install its debug package",
                object->path, assembly->run);
    add_stretches(assembly, module, object, stretches);
    g_ptr_array_add(assembly->modules, module);
    return NULL;
}

/* ---- Objects and programs -------------------------------------------------------------------- */

static int compare_sites(const void *a, const void *b)
{
    return COMPARE((*(struct tally_site *const *)a)->address,
                   (*(struct tally_site *const *)b)->address);
}

static void add_object(struct assembly *assembly, const struct tally *tally,
                       const struct tally_object *object)
{
    g_autoptr(GPtrArray) sorted = table_values(object->sites);
    g_ptr_array_sort(sorted, compare_sites);
    if (tally->has_addresses) {
        const char *problem = add_module(assembly, object, sorted);
        if (!problem)
            return;
        pav_log(
            assembly->self, PAV_LOG_WARNING,
            "%s, of %s, %s, so inlined functions and changes of code cannot be seen; a baseline "
            "keeps those",
            object->path, assembly->run, problem);
    }
    struct tally_site **sites = (struct tally_site **)sorted->pdata;
    for (guint i = 0, end = 0; i < sorted->len; i = end) {
        while (end < sorted->len && sites[end]->function == sites[i]->function)
            end++;
        add_unread(assembly, object, &(struct stretch){sites + i, end - i});
    }
}

static bool any_runs(const GPtrArray *programs, const struct tally_object *object)
{
    FOR_POINTERS (const struct tally_program, program, programs) {
        if (g_hash_table_contains(program->objects, object))
            return true;
    }
    return false;
}

static bool runs_object(const struct tally *tally, const struct tally_program *program,
                        enum object_kind kind)
{
    FOR_POINTERS (const struct tally_object, object, tally->objects) {
        if (object->kind == kind && g_hash_table_contains(program->objects, object))
            return true;
    }
    return false;
}

/* A shell or an interpreter that only starts the real program would dilute its counts, and by its
 * polling make them vary. The system's programs count only if nothing else has run. */
static GPtrArray *choose_programs(const struct assembly *assembly, const struct tally *tally,
                                  enum object_kind *kind)
{
    *kind = OBJECT_INSTALLED;
    FOR_POINTERS (const struct tally_object, object, tally->objects) {
        if (any_runs(tally->programs, object))
            *kind = MAX(*kind, object->kind);
    }
    if (tally->own_name && *kind != OBJECT_NAMED)
        pav_log(assembly->self, PAV_LOG_WARNING, "%s ran no code of %s, so all of it is compared",
                assembly->run, tally->own_name);

    GPtrArray *chosen = g_ptr_array_new();
    FOR_POINTERS (struct tally_program, program, tally->programs) {
        if (runs_object(tally, program, *kind))
            g_ptr_array_add(chosen, program);
        else
            pav_log(assembly->self, PAV_LOG_SUMMARY,
                    "%s leaves out %s (%s instructions), which ran none of the program's own code",
                    assembly->run, program->name, figure_in_words(program->cost).text);
    }
    return chosen;
}

struct assembly *assembly_new(struct pav_instance *self, struct tally *tally,
                              struct locations *locations, const char *run)
{
    struct assembly *assembly = g_new(struct assembly, 1);
    *assembly = (struct assembly){self, run, locations, recording_new(),
                                  g_ptr_array_new_with_free_func(module_free)};
    struct recording *recording = assembly->recording;
    recording->has_loops = tally->has_addresses && tally->has_jumps;

    enum object_kind kind;
    g_autoptr(GPtrArray) programs = choose_programs(assembly, tally, &kind);
    FOR_POINTERS (const struct tally_object, object, tally->objects) {
        if (object->kind >= MIN(kind, OBJECT_OWN) && any_runs(programs, object))
            add_object(assembly, tally, object);
    }
    const struct tally_program *costliest = NULL;
    FOR_POINTERS (const struct tally_program, program, programs) {
        call_sites_add(program, locations);
        recording->cost += program->cost;
        if (!costliest || program->cost > costliest->cost)
            costliest = program;
    }
    recording->program = g_strdup(costliest ? costliest->name : "");
    recording->arguments = g_strdup(costliest ? costliest->arguments : "");
    return assembly;
}

const struct recording *assembly_recording(const struct assembly *assembly)
{
    return assembly->recording;
}

/* Returns the size of its code. */
static uint64_t add_idle(struct assembly *assembly, const struct module *module,
                         const struct function *function)
{
    struct disassembly code = disassemble(module->disassembler, function);
    if (code.instructions->len > 0) {
        struct description description = describe(module, function, &code);
        add_function(assembly, function, code.shape, &description);
        description_clear(&description);
    }
    g_array_unref(code.instructions);
    return function->size;
}

static void add_executed_symbols(GHashTable *symbols, const struct recording *recording)
{
    FOR_POINTERS (const struct machine_function, function, recording->functions) {
        if (function->instructions->len > 0)
            g_hash_table_add(symbols, function->symbol);
    }
}

void assembly_add_idle(struct assembly *assembly, const struct recording *other)
{
    /* A function's other pieces and namesakes have its symbol, and would seem to be missing. */
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    add_executed_symbols(wanted, assembly->recording);
    if (other)
        add_executed_symbols(wanted, other);
    uint64_t size = 0;
    FOR_POINTERS (const struct module, module, assembly->modules) {
        size_t count;
        const struct function *all = binary_functions(module->binary, &count);
        for (size_t i = 0; i < count; i++) {
            g_autofree char *stem = g_strndup(all[i].symbol, symbol_stem_length(&all[i]));
            if (!all[i].alias && !g_hash_table_contains(module->described, &all[i]) &&
                ((!other && size < IDLE_BUDGET) || g_hash_table_contains(wanted, stem)))
                size += add_idle(assembly, module, &all[i]);
        }
    }
    assembly->recording->is_whole = assembly->modules->len > 0 && (other || size < IDLE_BUDGET);
}

struct recording *assembly_finish(struct assembly *assembly)
{
    struct recording *recording = assembly->recording;
    recording->built = assembly->modules->len > 0 ? 0 : G_MAXINT64;
    FOR_POINTERS (const struct module, module, assembly->modules) {
        source_map_hash_texts(module->map, recording);
        recording->built = MAX(recording->built, file_modified(binary_path(module->binary)));
    }
    g_ptr_array_unref(assembly->modules);
    g_free(assembly);
    return recording;
}
