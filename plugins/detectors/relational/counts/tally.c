#include "tally.h"

#include <pavcore/helpers.h>

#define LINE_BITS 24

enum input { INPUT_INSTRUCTION, INPUT_JUMP, INPUT_CALL, INPUT_DUMP, N_INPUTS };

/* The columns, in the order of the fields that tally_subscribe asks for. */
enum { COUNT, RUN, PROGRAM, OBJECT, FUNCTION, LINE, ADDRESS, FIRST_OWN };
enum { INSTRUCTION_FILE = FIRST_OWN, INSTRUCTION_SYSCALLS };
enum { JUMP_TARGET = FIRST_OWN };
enum { NESTED = FIRST_OWN, TARGET, CALLEE, CALLEE_OBJECT, CALLEE_NESTED, INCLUSIVE, SYSCALLS };
enum { DUMP_ARGUMENTS = OBJECT, DUMP_SYSCALLS, DUMP_JUMPS };

struct row {
    struct tally *tally;
    const struct pav_batch *batch;
    uint32_t index;
};

void tally_subscribe(struct pav_instance *self, const char *const *good)
{
#define POSITION "run", "program", "object", "function", "line", "address"
    static const char *const inputs[N_INPUTS][16] = {
        [INPUT_INSTRUCTION] = {"callgrind:instruction", POSITION, "file", "syscalls"},
        [INPUT_JUMP] = {"callgrind:jump", POSITION, "target"},
        [INPUT_CALL] = {"callgrind:call", POSITION, "nested", "target", "callee", "callee_object",
                        "callee_nested", "instructions", "syscalls"},
        [INPUT_DUMP] = {"callgrind:dump", "run", "program", "arguments", "syscalls", "jumps"},
    };
    for (enum input input = 0; input < N_INPUTS; input++) {
        self->host->subscribe(self, inputs[input][0], 0);
        if (good && input == 0)
            self->host->request(self, input, good);
        for (const char *const *field = &inputs[input][1]; *field; field++)
            self->host->want(self, input, *field, PAV_ROLE_NONE, 0);
    }
}

static uint64_t number_in(struct row row, unsigned column)
{
    const struct pav_value *value = &row.batch->columns[column][row.index];
    return pav_is_number(value) ? value->as.u : 0;
}

uint64_t tally_run_of(const struct pav_batch *batch, uint32_t row)
{
    return number_in((struct row){NULL, batch, row}, RUN);
}

static const char *text_in(struct row row, unsigned column)
{
    const struct pav_value *value = &row.batch->columns[column][row.index];
    return value->kind == PAV_TEXT ? value->as.text : "";
}

static const char *keep_text(struct row row, unsigned column)
{
    return g_string_chunk_insert_const(row.tally->texts, text_in(row, column));
}

static double cost_in(struct row row, unsigned instructions, unsigned syscalls)
{
    return (double)number_in(row, instructions) + SYSCALL_COST * (double)number_in(row, syscalls);
}

/* ---- Objects and programs -------------------------------------------------------------------- */

static enum object_kind classify(const struct tally *tally, const char *path)
{
    static const char *const system_folders[] = {"/usr/lib*", "/lib/*",      "/lib64/*",   "/bin/*",
                                                 "/sbin/*",   "/usr/sbin/*", "/usr/bin/*", NULL};
    g_autofree char *name = g_path_get_basename(path);
    if (g_strcmp0(name, tally->own_name) == 0)
        return OBJECT_NAMED;
    if (!*path || object_is_runtime(name))
        return OBJECT_LIBRARY;
    if (!name_matches_any(system_folders, path))
        return OBJECT_OWN;
    return strstr(name, ".so") ? OBJECT_LIBRARY : OBJECT_INSTALLED;
}

static struct tally_object *object_in(struct row row, unsigned column)
{
    struct tally *tally = row.tally;
    struct tally_object *object = g_hash_table_lookup(tally->by_path, text_in(row, column));
    if (object)
        return object;
    const char *path = keep_text(row, column);
    object = g_new(struct tally_object, 1);
    *object = (struct tally_object){path, classify(tally, path), pair_table_new(NULL)};
    g_hash_table_insert(tally->by_path, (char *)path, object);
    g_ptr_array_add(tally->objects, object);
    tally->n_entries++;
    return object;
}

static void object_free(void *data)
{
    struct tally_object *object = data;
    g_autoptr(GPtrArray) sites = table_values(object->sites);
    FOR_POINTERS (struct tally_site, site, sites) {
        g_clear_pointer(&site->jumps, g_array_unref);
        g_free(site);
    }
    g_hash_table_unref(object->sites);
    g_free(object);
}

static guint call_hash(const void *key)
{
    const struct tally_call *call = key;
    return hash_add(hash_add(hash_add(0, call->from.address), (uintptr_t)call->from.function),
                    (uintptr_t)call->to.function);
}

static gboolean call_equal(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct tally_call, count)) == 0;
}

static struct tally_program *program_of(struct row row)
{
    struct tally *tally = row.tally;
    struct tally_program *program = g_hash_table_lookup(tally->by_name, text_in(row, PROGRAM));
    if (program)
        return program;
    program = g_new(struct tally_program, 1);
    *program = (struct tally_program){
        .name = keep_text(row, PROGRAM),
        .arguments = "",
        .objects = g_hash_table_new(NULL, NULL),
        .call_set = g_hash_table_new(call_hash, call_equal),
        .calls = g_ptr_array_new_with_free_func(g_free),
    };
    g_hash_table_insert(tally->by_name, (char *)program->name, program);
    g_ptr_array_add(tally->programs, program);
    tally->n_entries++;
    return program;
}

static void program_free(void *data)
{
    struct tally_program *program = data;
    g_hash_table_unref(program->objects);
    g_hash_table_unref(program->call_set);
    g_ptr_array_unref(program->calls);
    g_free(program);
}

/* ---- Rows ------------------------------------------------------------------------------------ */

static uint64_t make_up_address(struct tally *tally, const char *function, uint64_t line)
{
    GHashTable *numbers = tally->function_numbers;
    if (!g_hash_table_contains(numbers, function))
        g_hash_table_insert(numbers, (char *)function,
                            GSIZE_TO_POINTER(g_hash_table_size(numbers) + 1));
    return GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, function)) << LINE_BITS |
           line % (1 << LINE_BITS);
}

/* Without an address, line 0 stands for the function's entry. */
static struct tally_site *site_for(struct row row, struct tally_object *object, unsigned function,
                                   uint64_t address, uint64_t line)
{
    if (!address)
        address = make_up_address(row.tally, keep_text(row, function), line);
    struct tally_site *site = tally_site_at(object, address);
    if (site)
        return site;
    site = g_new(struct tally_site, 1);
    *site = (struct tally_site){.address = address, .function = keep_text(row, function)};
    g_hash_table_insert(object->sites, GSIZE_TO_POINTER(address), site);
    row.tally->n_entries++;
    return site;
}

static struct tally_site *site_of(struct row row, struct tally_object *object)
{
    return site_for(row, object, FUNCTION, number_in(row, ADDRESS), number_in(row, LINE));
}

static void take_instruction(struct row row, struct tally_object *object)
{
    struct tally_site *site = site_of(row, object);
    if (site->count == 0 && *text_in(row, INSTRUCTION_FILE))
        site->line = (struct source_line){keep_text(row, INSTRUCTION_FILE), number_in(row, LINE)};
    site->count += (double)number_in(row, COUNT);
    site->cost += cost_in(row, COUNT, INSTRUCTION_SYSCALLS);
    g_hash_table_add(program_of(row)->objects, object);
}

static void take_jump(struct row row, struct tally_object *object)
{
    struct tally_site *site = site_of(row, object);
    struct tally_jump taken = {number_in(row, JUMP_TARGET), (double)number_in(row, COUNT)};
    if (!site->jumps)
        site->jumps = array_of(struct tally_jump);
    FOR_ELEMENTS (struct tally_jump, jump, site->jumps) {
        if (jump->target == taken.target) {
            jump->count += taken.count;
            return;
        }
    }
    g_array_append_val(site->jumps, taken);
    row.tally->n_entries++;
}

static void take_call(struct row row, struct tally_object *object)
{
    struct tally_call key = {
        .from = {object, keep_text(row, FUNCTION), .nested = number_in(row, NESTED)},
        .to = {object_in(row, CALLEE_OBJECT), keep_text(row, CALLEE),
               .nested = number_in(row, CALLEE_NESTED)},
    };
    if (object->kind != OBJECT_LIBRARY)
        key.from.address = site_of(row, object)->address;
    if (key.to.object->kind != OBJECT_LIBRARY)
        key.to.address = site_for(row, key.to.object, CALLEE, number_in(row, TARGET), 0)->address;

    struct tally_program *program = program_of(row);
    struct tally_call *call = g_hash_table_lookup(program->call_set, &key);
    if (!call) {
        call = g_memdup2(&key, sizeof key);
        g_hash_table_add(program->call_set, call);
        g_ptr_array_add(program->calls, call);
        row.tally->n_entries++;
    }
    call->count += (double)number_in(row, COUNT);
    call->cost += cost_in(row, INCLUSIVE, SYSCALLS);
}

static void take_dump(struct row row)
{
    struct tally_program *program = program_of(row);
    double cost = cost_in(row, COUNT, DUMP_SYSCALLS);
    program->cost += cost;
    row.tally->has_jumps |= number_in(row, DUMP_JUMPS);
    if (cost > program->costliest_dump) {
        program->costliest_dump = cost;
        program->arguments = keep_text(row, DUMP_ARGUMENTS);
    }
}

void tally_take(struct tally *tally, const struct pav_batch *batch, uint32_t index)
{
    struct row row = {tally, batch, index};
    enum input input = batch->ids[index];
    if (tally->n_entries > TALLY_MAX_ENTRIES)
        return;
    if (input == INPUT_DUMP) {
        take_dump(row);
        return;
    }
    struct tally_object *object = object_in(row, OBJECT);
    tally->has_addresses |= number_in(row, ADDRESS) != 0;
    if (input == INPUT_CALL)
        take_call(row, object);
    else if (object->kind != OBJECT_LIBRARY)
        (input == INPUT_JUMP ? take_jump : take_instruction)(row, object);
}

struct tally *tally_new(const char *own_name)
{
    struct tally *tally = g_new(struct tally, 1);
    *tally = (struct tally){
        .own_name = own_name,
        .texts = g_string_chunk_new(1 << 16),
        .by_path = g_hash_table_new(g_str_hash, g_str_equal),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .function_numbers = g_hash_table_new(NULL, NULL),
        .objects = g_ptr_array_new_with_free_func(object_free),
        .programs = g_ptr_array_new_with_free_func(program_free),
    };
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    g_ptr_array_unref(tally->programs);
    g_ptr_array_unref(tally->objects);
    g_hash_table_unref(tally->function_numbers);
    g_hash_table_unref(tally->by_name);
    g_hash_table_unref(tally->by_path);
    g_string_chunk_free(tally->texts);
    g_free(tally);
}
