/* The providers that read a process as they unwind. The input is its whole memory, from address 0.
 * It starts with a few frames, each a pc, an sp, an fp and flags, and then the values of symbols.
 */
#include "targets.h"

#include "common/parse/cursor.h"
#include "stacks/runtimes/dotnet/unwind-table.h"

#include <errno.h>
#include <stdio.h>

enum { N_STARTS = 8, WORDS_PER_START = 4, MAX_DEPTH = 16 };

extern const struct pav_runtime hotspot_runtime;

static struct cursor memory;
static uint64_t next_symbol;
static unsigned n_steps, n_names;

static int32_t read_memory(const struct pav_process *process, uint64_t address, void *buffer,
                           uint64_t size)
{
    struct cursor in = memory;
    const uint8_t *bytes = cursor_take(&in, address) ? cursor_take(&in, size) : NULL;
    if (bytes)
        memcpy(buffer, bytes, size);
    return bytes ? 0 : -EFAULT;
}

static uint64_t word_at(uint64_t index)
{
    uint64_t word = 0;
    read_memory(NULL, index * sizeof word, &word, sizeof word);
    return word;
}

static uint64_t find_symbol(const struct pav_process *process, const char *module, const char *name)
{
    return next_symbol++ * sizeof(uint64_t);
}

static int32_t read_stack(struct pav_unwind *unwind, uint64_t address, uint64_t *word)
{
    return read_memory(NULL, address, word, sizeof *word) == 0 ? PAV_OK : PAV_NO;
}

static uint64_t read_register(struct pav_unwind *unwind, uint32_t number)
{
    return word_at(number);
}

static void add_frame(struct pav_unwind *unwind, uint64_t index, const struct pav_frame *frame)
{
    g_assert_true(index < unwind->n_frames &&
                  (!frame->function || g_utf8_validate(frame->function, -1, NULL)));
    n_names++;
}

static void fold(struct pav_unwind *unwind, uint64_t index, uint32_t how)
{
    g_assert_cmpuint(index, <, unwind->n_frames);
}

static void note(struct pav_unwind *unwind, const char *text)
{
    g_assert_nonnull(text);
}

static void walk(const struct pav_runtime *runtime, void *state, uint64_t first_word)
{
    struct pav_native_frame frames[MAX_DEPTH];
    const struct pav_native_frame *list[MAX_DEPTH];
    uint64_t data[PAV_MAX_RUNTIME_DATA / sizeof(uint64_t)];
    struct pav_capture capture = {sizeof capture, .runtime_data = data};
    if (runtime->capture)
        capture.runtime_data_size = runtime->capture(state, &capture, data);
    struct pav_unwind unwind = {
        .size = sizeof unwind,
        .capture = &capture,
        .frames = list,
        .read_stack = read_stack,
        .read_register = read_register,
        .add_frame = add_frame,
        .fold = fold,
        .note = note,
    };
    struct pav_caller next = {sizeof next, word_at(first_word + 3) & PAV_NATIVE_INTERRUPTED,
                              word_at(first_word), word_at(first_word + 1),
                              word_at(first_word + 2)};
    for (int32_t status = PAV_OK; status == PAV_OK && unwind.n_frames < MAX_DEPTH;) {
        struct pav_native_frame *frame = &frames[unwind.n_frames];
        *frame = (struct pav_native_frame){sizeof *frame, next.flags | PAV_NATIVE_GENERATED,
                                           next.pc, next.sp, next.fp};
        list[unwind.n_frames++] = frame;
        status = runtime->step(state, &unwind, &next);
        n_steps += status == PAV_OK;
    }
    if (runtime->name_frames)
        runtime->name_frames(state, &unwind);
}

static void fuzz(const struct pav_runtime *runtime, const char *path)
{
    g_autofree char *bytes = NULL;
    size_t size;
    g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    memory = cursor_over(bytes, size);
    next_symbol = (uint64_t)N_STARTS * WORDS_PER_START;
    n_steps = n_names = 0;
    const struct pav_process process = {sizeof process, .read = read_memory, .symbol = find_symbol};
    void *state;
    if (runtime->attach(&process, &state) != PAV_OK)
        return;
    for (uint64_t i = 0; i < N_STARTS; i++)
        walk(runtime, state, i * WORDS_PER_START);
    runtime->detach(state);
    if (n_steps)
        fprintf(stderr, "%u frames seen, %u named\n", n_steps, n_names);
}

void fuzz_hotspot(const char *path)
{
    fuzz(&hotspot_runtime, path);
}

/* The real provider would call on the process's socket, so this one has only its tables. */
static int32_t open_table(const struct pav_process *process, void **state)
{
    uint64_t code = word_at(next_symbol), method = word_at(next_symbol + 1);
    *state = method ? unwind_table_of_method(process, code, method)
                    : unwind_table_of_image(process, code);
    return *state ? PAV_OK : PAV_NO;
}

static void close_table(void *table)
{
    unwind_table_free(table);
}

static int32_t step_by_table(void *table, struct pav_unwind *unwind, struct pav_caller *caller)
{
    return unwind_table_step(table, unwind, caller);
}

void fuzz_dotnet_unwind(const char *path)
{
    fuzz(&(struct pav_runtime){.attach = open_table, .detach = close_table, .step = step_by_table},
         path);
}
