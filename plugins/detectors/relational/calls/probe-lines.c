#include "probe-lines.h"

#include <inttypes.h>
#include <pavcore/helpers.h>

struct writer {
    const struct calls_plan *plan;
    struct binary *binary;
    const struct arch *arch;
    struct probe_lines result;
};

const char *const *probe_fields(enum probe_kind kind)
{
    static const char *const fields[N_PROBE_KINDS][ENTRY_ARGUMENTS + KEY_ARGUMENTS + 1] = {
        [PROBE_ENTRY] = {"id", "sp", "at", "ra", "a", "b", "c"},
        [PROBE_RETURN] = {"sp", "popped", "result"},
        [PROBE_BRANCH] = {"id", "eflags"},
    };
    return fields[kind];
}

char *key_parse(const char *key, unsigned *slot)
{
    const char *dot = strrchr(key, '.');
    guint64 number = SLOT_RESULT;
    if (!dot || dot == key ||
        (strcmp(dot, ".ret") != 0 &&
         !(g_str_has_prefix(dot, ".arg") &&
           g_ascii_string_to_unsigned(dot + strlen(".arg"), 10, 0, SIGNATURE_MAX_PARAMETERS - 1,
                                      &number, NULL))))
        return NULL;
    *slot = number;
    return g_strndup(key, dot - key);
}

static const char *register_name(const struct writer *writer, unsigned number)
{
    return writer->arch->registers[number].name;
}

/* `fetches` are the right-hand sides, separated by spaces, for the kind's fields. */
static void add_line(struct writer *writer, enum probe_kind kind, char type, uint64_t address,
                     const char *fetches)
{
    uint64_t offset;
    if (!binary_offset_of(writer->binary, address, &offset))
        return;
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%c %s:0x%" PRIx64, type, writer->plan->program->path, offset);
    g_auto(GStrv) sources = g_strsplit(fetches, " ", 0);
    for (guint i = 0; probe_fields(kind)[i]; i++)
        g_string_append_printf(line, " %s=%s:u64", probe_fields(kind)[i], sources[i]);
    g_ptr_array_add(writer->result.lines[kind], g_string_free(line, FALSE));
}

/* ---- Entries --------------------------------------------------------------------------------- */

static bool is_declared(const struct writer *writer, uint32_t routine, unsigned slot)
{
    for (const char *const *key = writer->plan->keys; *key; key++) {
        unsigned declared = 0;
        g_autofree char *pattern = key_parse(*key, &declared);
        if (pattern && declared == slot &&
            pav_name_matches(pattern, routines_at(writer->plan->routines, routine)->name))
            return true;
    }
    return false;
}

/* Without debug information, a spare register's stale pointer cannot be told from an argument. So
 * the signature has only what the user vouches for. */
static struct signature read_signature(const struct writer *writer, const struct entry_point *entry)
{
    struct signature signature;
    if (binary_signature(writer->binary, entry->function, &signature))
        return signature;
    signature = (struct signature){.n_parameters = writer->arch->n_arguments};
    for (unsigned i = 0; i < signature.n_parameters; i++) {
        signature.parameters[i].place = writer->arch->arguments[i];
        signature.parameters[i].size = is_declared(writer, entry->routine, i) ? 8 : 0;
    }
    signature.result.size = is_declared(writer, entry->routine, SLOT_RESULT) ? 8 : 0;
    return signature;
}

static struct operand operand_of(const struct writer *writer, uint32_t routine,
                                 const struct parameter *parameter, unsigned slot)
{
    return (struct operand){MIN(parameter->size, 8), slot, parameter->is_signed,
                            parameter->size > 0 && is_declared(writer, routine, slot)};
}

/* How likely an argument is to identify something; 0 if it cannot. */
static unsigned key_merit(const struct parameter *parameter, const struct operand *operand)
{
    if (operand->declared)
        return 3;
    if (parameter->size != 8 || parameter->is_size)
        return 0;
    return parameter->is_pointer ? 2 : 1;
}

static void choose_arguments(const struct writer *writer, const struct signature *signature,
                             struct callee *callee, GString *fetches)
{
    unsigned chosen = 0;
    for (unsigned merit = 3; merit > 0; merit--) {
        for (unsigned i = 0; i < signature->n_parameters && chosen < KEY_ARGUMENTS; i++) {
            const struct parameter *parameter = &signature->parameters[i];
            struct operand operand = operand_of(writer, callee->routine, parameter, i);
            if (key_merit(parameter, &operand) != merit)
                continue;
            callee->arguments[chosen++] = operand;
            if (parameter->on_stack)
                g_string_append_printf(fetches, " +%u(%%%s)", parameter->place,
                                       register_name(writer, writer->arch->sp));
            else
                g_string_append_printf(fetches, " %%%s", register_name(writer, parameter->place));
        }
    }
    for (; chosen < KEY_ARGUMENTS; chosen++)
        g_string_append(fetches, " \\0");
}

static void write_entry(struct writer *writer, guint id)
{
    const struct entry_point *entry = executable_entry(writer->plan->program, id);
    struct signature signature = read_signature(writer, entry);
    struct callee *callee = &writer->result.callees[id];
    callee->routine = entry->routine;
    callee->is_part = strstr(entry->function->symbol, ".part.") != NULL;
    callee->result = operand_of(writer, entry->routine, &signature.result, SLOT_RESULT);

    const char *sp = register_name(writer, writer->arch->sp);
    g_autoptr(GString) fetches = g_string_new(NULL);
    g_string_printf(fetches, "\\%u %%%s %%%s", id, sp, register_name(writer, writer->arch->pc));
    if (writer->arch->link < 0)
        g_string_append_printf(fetches, " +0(%%%s)", sp);
    else
        g_string_append_printf(fetches, " %%%s", register_name(writer, writer->arch->link));
    choose_arguments(writer, &signature, callee, fetches);
    add_line(writer, PROBE_ENTRY, 'p', entry->function->address, fetches->str);
}

/* ---- Returns --------------------------------------------------------------------------------- */

/* `returned` says that the probe fires after the return address has left the stack. */
static void write_return(struct writer *writer, char type, uint64_t address, bool returned)
{
    g_autofree char *fetches = g_strdup_printf(
        "%%%s \\%d %%%s", register_name(writer, writer->arch->sp),
        returned && writer->arch->link < 0 ? 8 : 0, register_name(writer, writer->arch->result));
    add_line(writer, PROBE_RETURN, type, address, fetches);
}

static bool is_probed(const struct writer *writer, uint32_t routine)
{
    return routine != ROUTINE_NONE && routines_at(writer->plan->routines, routine)->probed[BAD];
}

/* Probes a function's return instructions, and adds its direct calls to `calls`. Returns whether
 * it can also end by jumping to code with no probes, as in `return malloc(size)`. */
static bool write_instructions(struct writer *writer, const struct function *function,
                               GArray *calls)
{
    g_autoptr(GArray) sites = code_scan(writer->binary, function);
    bool escapes = !sites;
    for (guint i = 0; sites && i < sites->len; i++) {
        const struct site *site = &g_array_index(sites, struct site, i);
        bool stays = is_probed(writer, executable_routine_at(writer->plan->program, site->target));
        if (site->kind == SITE_RETURN)
            write_return(writer, 'p', site->address, false);
        else if (site->kind == SITE_CALL && stays)
            g_array_append_vals(calls, site, 1);
        else if (site->kind == SITE_TAIL_CALL || site->leaves)
            escapes |= !stays;
    }
    return escapes;
}

/* The return of a function that escapes is seen where its direct callers carry on. */
static void write_return_sites(struct writer *writer, const GArray *calls, const bool *escapes)
{
    const struct executable *program = writer->plan->program;
    for (guint i = 0; i < calls->len; i++) {
        const struct site *call = &g_array_index(calls, struct site, i);
        uint64_t next = code_after_call(writer->binary, call);
        if (escapes[executable_routine_at(program, call->target)] && next)
            write_return(writer, 'p', next, true);
    }
}

struct probe_lines probe_lines_write(const struct calls_plan *plan)
{
    const struct executable *program = plan->program;
    struct writer writer = {plan, program->binary, binary_arch(program->binary)};
    for (enum probe_kind kind = 0; kind < N_PROBE_KINDS; kind++)
        writer.result.lines[kind] = g_ptr_array_new_with_free_func(g_free);
    writer.result.callees = g_new0(struct callee, program->entries->len);

    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct site));
    g_autofree bool *escapes = g_new0(bool, routines_count(plan->routines));
    for (guint i = 0; i < program->entries->len; i++) {
        const struct entry_point *entry = executable_entry(program, i);
        if (!is_probed(&writer, entry->routine))
            continue;
        write_entry(&writer, i);
        if (plan->probe_instructions)
            escapes[entry->routine] |= write_instructions(&writer, entry->function, calls);
        else
            write_return(&writer, 'r', entry->function->address, true);
    }
    write_return_sites(&writer, calls, escapes);

    for (guint i = 0; plan->zoom && i < plan->zoom->branches->len; i++) {
        g_autofree char *fetches = g_strdup_printf("\\%u %%flags", i);
        add_line(&writer, PROBE_BRANCH, 'p', zoom_branch(plan->zoom, i)->address, fetches);
    }
    return writer.result;
}
