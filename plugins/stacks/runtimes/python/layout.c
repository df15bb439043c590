#include "layout.h"

#include <errno.h>
#include <glib.h>

#include "common/walkers/provider.h"

enum { OLDEST = 9, FIRST_WITH_OFFSETS = 13, NEWEST = 14 };

/* ---- Up to 3.12: offsetof on each version's headers, for x86-64 ------------------------------ */

#define OBJECTS                                                                                    \
    .thread_next = 8, .object_type = 8, .type_size = 32, .str_length = 16, .str_state = 32,        \
    .str_kind_bit = 2, .bytes_length = 16, .bytes_data = 32

/* clang-format off */
static const struct python_layout old_layouts[] = {
    {.minor = 9, .first_interpreter = 32, .interpreter_threads = 8,
     .thread_id = 176, .thread_frame = 24,
     .frame_previous = 24, .frame_code = 32, .frame_position = 104,
     .code_size = 176, .code_name = 112, .code_file = 104, .code_first_line = 40, .code_lines = 120,
     .str_ascii_text = 48, OBJECTS},
    {.minor = 10, .first_interpreter = 32, .interpreter_threads = 8,
     .thread_id = 176, .thread_frame = 24, .thread_cframe = 48, .cframe_previous = 8,
     .frame_previous = 24, .frame_code = 32, .frame_position = 96,
     .code_size = 176, .code_name = 112, .code_file = 104, .code_first_line = 40, .code_lines = 120,
     .str_ascii_text = 48, OBJECTS},
    {.minor = 11, .first_interpreter = 40, .interpreter_threads = 16,
     .thread_id = 152, .thread_cframe = 56, .cframe_frame = 8, .cframe_previous = 16,
     .frame_previous = 48, .frame_code = 32, .frame_position = 56, .frame_owner = 68,
     .code_size = 184, .code_name = 128, .code_file = 112, .code_first_line = 72, .code_lines = 136,
     .str_ascii_text = 48, OBJECTS},
    {.minor = 12, .first_interpreter = 40, .interpreter_threads = 72,
     .thread_id = 136, .thread_cframe = 56, .cframe_frame = 0, .cframe_previous = 8,
     .frame_previous = 8, .frame_code = 0, .frame_position = 56, .frame_owner = 70,
     .code_size = 192, .code_name = 128, .code_file = 112, .code_first_line = 68, .code_lines = 136,
     .str_ascii_text = 40, OBJECTS},
};
/* clang-format on */

/* ---- From 3.13: _Py_DebugOffsets, at the start of _PyRuntime --------------------------------- */

enum { N_OFFSETS = 96, FREE_THREADED = 2, FIRST_INTERPRETER = 5 };

/* The word at which each group of offsets starts. */
static const struct groups {
    uint8_t interpreter, thread, frame, code, object, type, bytes, str;
} groups_by_version[] = {
    {6, 19, 28, 34, 44, 46, 64, 67},
    {6, 22, 31, 39, 50, 52, 74, 77},
};

static struct python_layout layout_from_offsets(const uint64_t *words, uint16_t minor)
{
    const struct groups *at = &groups_by_version[minor - FIRST_WITH_OFFSETS];
    bool is_free_3_14 = words[FREE_THREADED] && minor >= 14;
    return (struct python_layout){
        .minor = minor,
        .first_interpreter = words[FIRST_INTERPRETER],
        .interpreter_next = words[at->interpreter + 2],
        .interpreter_threads = words[at->interpreter + 3],
        .thread_next = words[at->thread + 2],
        .thread_frame = words[at->thread + 4],
        .thread_id = words[at->thread + 5],
        .frame_previous = words[at->frame + 1],
        .frame_code = words[at->frame + 2],
        .frame_position = words[at->frame + 3],
        .frame_owner = words[at->frame + 5],
        .code_file = words[at->code + 1],
        .code_name = words[at->code + 3],
        .code_lines = words[at->code + 4],
        .code_first_line = words[at->code + 5],
        .code_size = words[at->code + 9],
        .frame_copy = is_free_3_14 ? words[at->frame + 7] : 0,
        .code_copies = is_free_3_14 ? words[at->code + 10] : 0,
        .object_type = words[at->object + 1],
        .type_size = words[at->type + 1] + sizeof(uint64_t), /* It follows the name. */
        .bytes_length = words[at->bytes + 1],
        .bytes_data = words[at->bytes + 2],
        .str_state = words[at->str + 1],
        .str_length = words[at->str + 2],
        .str_ascii_text = words[at->str + 3],
        .str_kind_bit = is_free_3_14 ? 8 : 2,
    };
}

/* ---- The process ----------------------------------------------------------------------------- */

static uint64_t symbol(const struct pav_process *process, const char *name)
{
    return process->symbol(process, NULL, name);
}

static uint64_t read_word(const struct pav_process *process, uint64_t address)
{
    uint64_t word;
    return process->read(process, address, &word, sizeof word) == 0 ? word : 0;
}

/* Until the loader has relocated the binary, its data may not be in place. Returns as `read`. */
static int32_t check_loaded(const struct pav_process *process, uint64_t code_type)
{
    uint64_t words[8]; /* The type's name is among these, whatever the build. */
    int32_t result = process->read(process, code_type, words, sizeof words);
    for (size_t i = 0; i < G_N_ELEMENTS(words) && result == 0; i++) {
        char name[sizeof "code"];
        if (process->read(process, words[i], name, sizeof name) == 0 &&
            memcmp(name, "code", sizeof name) == 0)
            return 0;
    }
    return result ? result : -EFAULT;
}

/* 0 for anything before 3.9. */
static unsigned find_minor(const struct pav_process *process)
{
    uint64_t version = symbol(process, "Py_Version");
    if (version)
        return read_word(process, version) >> 16 & UINT8_MAX;
    return symbol(process, "Py_NewRef") ? 10 : symbol(process, "PyCMethod_New") ? 9 : 0;
}

static int32_t refuse(char **problem, char *cause)
{
    *problem = cause;
    return PAV_NO;
}

int32_t python_find_layout(const struct pav_process *process, struct walk_settings *settings,
                           char **problem)
{
    struct python_layout *layout = &settings->python;
    settings->runtime = WALK_PYTHON;
    uint64_t code_type = symbol(process, "PyCode_Type"), runtime = symbol(process, "_PyRuntime");
    int32_t result = code_type ? check_loaded(process, code_type) : 0;
    if (result == -EFAULT)
        return PAV_LATER;
    if (result != 0)
        return refuse(problem, interpreter_explain_read(result));

    unsigned minor = find_minor(process);
    uint64_t words[N_OFFSETS];
    if (minor < OLDEST)
        return refuse(problem, g_strdup("this Python is older than 3.9; use 3.9 to 3.14"));
    if (minor > NEWEST)
        return refuse(problem, g_strdup_printf("Python 3.%u is not known; use 3.9 to 3.14, or a "
                                               "later pavcore",
                                               minor));
    if (minor < FIRST_WITH_OFFSETS)
        *layout = old_layouts[minor - OLDEST];
    else if (process->read(process, runtime, words, sizeof words) == 0 &&
             memcmp(words, "xdebugpy", sizeof *words) == 0)
        *layout = layout_from_offsets(words, minor);
    if (!layout->code_size ||
        read_word(process, code_type + layout->type_size) != layout->code_size)
        return refuse(problem, g_strdup_printf("this build of Python 3.%u lays out its objects in "
                                               "another way; use a standard 64-bit build",
                                               minor));
    layout->first_interpreter += runtime;
    return PAV_OK;
}
