#include "layout.h"

#include <elf.h>
#include <errno.h>
#include <glib.h>

#include "common/walkers/provider.h"

#define VERSIONS "Node 18 to 26"
enum { OLDEST = 102, FIRST_WITH_STREAMS = 113, FIRST_WITH_TRUSTED_CODE = 124, NEWEST = 146 };
enum { WORD = sizeof(uint64_t) };

struct reading {
    const struct pav_process *process;
    const char *missing; /* The first constant that was. */
};

/* -1 if there is no such variable. */
static int32_t read_int(const struct pav_process *process, const char *symbol)
{
    int32_t value;
    uint64_t address = process->symbol(process, NULL, symbol);
    return address && process->read(process, address, &value, sizeof value) == 0 ? value : -1;
}

/* The name of a member ends in that of its type, which changes. */
static uint16_t constant(struct reading *reading, const char *name)
{
    g_autofree char *symbol = g_strconcat("v8dbg_", name, NULL);
    int32_t value = read_int(reading->process, symbol);
    if ((value < 0 || value > UINT16_MAX) && !reading->missing)
        reading->missing = name;
    return (uint16_t)value;
}

static void read_objects(struct reading *reading, struct v8_layout *layout)
{
    layout->map_type = constant(reading, "class_Map__instance_type__*");
    layout->first_context_type = constant(reading, "FirstContextType");
    layout->last_context_type = constant(reading, "LastContextType");
    layout->shared_type = constant(reading, "type_SharedFunctionInfo__*");
    layout->scope_type = constant(reading, "type_ScopeInfo__*");
    layout->script_type = constant(reading, "type_Script__*");
    layout->function_shared = constant(reading, "class_JSFunction__shared__*");
    layout->shared_name = constant(reading, "class_SharedFunctionInfo__name_or_scope_info__*");
    layout->shared_script = constant(reading, "class_SharedFunctionInfo__script_*");
    layout->script_source = constant(reading, "class_Script__source__*");
    layout->script_name = constant(reading, "class_Script__name__*");
    layout->script_id = constant(reading, "class_Script__line_ends__*") + WORD;
    layout->scope_n_locals = WORD * (1 + constant(reading, "scopeinfo_idx_ncontextlocals"));
    layout->scope_locals = WORD * (1 + constant(reading, "scopeinfo_idx_first_vars"));
    layout->string_length = constant(reading, "class_String__length__*");
    layout->string_body = constant(reading, "class_SeqOneByteString__chars__*");
}

/* Each version leaves some of these out of its constants. */
static void read_code(struct reading *reading, struct v8_layout *layout)
{
    bool is_trusted = layout->version >= FIRST_WITH_TRUSTED_CODE;
    layout->code_deoptimization = is_trusted ? WORD : 2 * WORD;
    layout->code_positions = layout->code_deoptimization + WORD;
    if (layout->version < FIRST_WITH_STREAMS) {
        layout->header_type = constant(reading, "type_Code__*");
        layout->header_size = constant(reading, "class_Code__instruction_start__*");
        layout->literals_index = 2;
        layout->inlinings_index = 7;
    } else {
        layout->header_type = constant(reading, "type_InstructionStream__*");
        layout->header_size = constant(reading, "class_InstructionStream__instruction_start__*");
        layout->header_code = WORD;
        layout->literals_index = constant(reading, "DeoptimizationDataLiteralArrayIndex");
        layout->inlinings_index = constant(reading, "DeoptimizationDataInliningPositionsIndex");
    }
    layout->bytecode_type = constant(reading, "type_BytecodeArray__*");
    layout->shared_index = layout->inlinings_index - 1;
}

static void find_text(const struct pav_process *process, struct v8_layout *layout)
{
    enum { FIXED_BASE = 0x400000, MAX_SEGMENTS = 32 };
    uint64_t base = process->bias ? process->bias : FIXED_BASE;
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    if (process->read(process, base, &header, sizeof header) != 0)
        return;
    for (size_t i = 0; i < MIN(header.e_phnum, MAX_SEGMENTS); i++) {
        if (process->read(process, base + header.e_phoff + i * sizeof segment, &segment,
                          sizeof segment) != 0 ||
            segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        if (!layout->text_start)
            layout->text_start = process->bias + segment.p_vaddr;
        layout->text_end = process->bias + segment.p_vaddr + segment.p_memsz;
    }
}

/* Until the loader has mapped all of a library, other bytes stand in for its data. Returns as
 * `read`. */
static int32_t check_loaded(const struct pav_process *process)
{
    int32_t slot;
    int32_t result =
        process->read(process, process->symbol(process, NULL, V8_MARKER), &slot, sizeof slot);
    return result == 0 && (slot >= 0 || slot < -8 * WORD) ? -EFAULT : result;
}

/* 0 if unknown. */
static uint16_t read_version(const struct pav_process *process)
{
    int32_t major = read_int(process, "_ZN2v88internal7Version6major_E");
    int32_t minor = read_int(process, "_ZN2v88internal7Version6minor_E");
    return major > 0 && major < 1000 && minor >= 0 && minor < 10 ? 10 * major + minor : 0;
}

static int32_t refuse(char **problem, char *cause)
{
    *problem = cause;
    return PAV_NO;
}

int32_t v8_find_layout(const struct pav_process *process, struct walk_settings *settings,
                       char **problem)
{
    struct v8_layout *layout = &settings->v8;
    settings->runtime = WALK_V8;
    int32_t result = check_loaded(process);
    if (result == -EFAULT)
        return PAV_LATER;
    if (result != 0)
        return refuse(problem, interpreter_explain_read(result));
    layout->version = read_version(process);
    if (layout->version < OLDEST || layout->version > NEWEST)
        return refuse(problem, g_strdup_printf("V8 %d.%d is not known; use " VERSIONS ", or start "
                                               "node with --perf-basic-prof",
                                               layout->version / 10, layout->version % 10));
    struct reading reading = {process};
    if (constant(&reading, "TaggedSize") != WORD)
        return refuse(problem, g_strdup("this V8 compresses its pointers; start node with "
                                        "--perf-basic-prof"));
    read_objects(&reading, layout);
    read_code(&reading, layout);
    if (reading.missing)
        return refuse(problem, g_strdup_printf("this V8 does not export v8dbg_%s; start node with "
                                               "--perf-basic-prof",
                                               reading.missing));
    find_text(process, layout);
    layout->salt = (uint64_t)g_random_int() << 32 | g_random_int();
    return PAV_OK;
}
