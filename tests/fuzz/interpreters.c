/* Runs the walkers and all that reads a process on made-up memory. The input is a struct
 * walk_settings, which a process has a say in too, and then the start of every 64 KiB. */
#include <errno.h>

#include "common/walkers/named-stack.h"
#include "common/walkers/namer.h"
#include "targets.h"

enum { PERIOD = 1 << 16, TID = 7, SP = 0x1000010 };

static const char *memory;
static size_t memory_size;

static int read_image(int32_t pid, uint64_t address, void *buffer, size_t size)
{
    size_t offset = address % PERIOD;
    if (offset > memory_size || size > memory_size - offset)
        return -EFAULT;
    memcpy(buffer, memory + offset, size);
    return 0;
}

static void check_text(const GString *data, uint32_t text)
{
    g_assert(text < data->len && (!text || g_utf8_validate(data->str + text, -1, NULL)));
}

static void walk_and_name(struct subject *subject)
{
    struct functions *functions = functions_new();
    struct inspector *inspector = inspector_new(functions, read_image);
    struct namer *namer = namer_new(functions, inspector);
    size_t size;
    const struct walk_header *walked = inspector_walk(inspector, subject, TID, SP, &size);
    g_autofree struct walk_header *record = g_memdup2(walked, size);

    const GString *data = namer_name(namer, subject, record);
    const struct named_stack *stack = (const void *)data->str;
    for (uint32_t i = 0; i < stack->n_frames; i++) {
        check_text(data, stack->frames[i].function);
        check_text(data, stack->frames[i].file);
    }
    struct walk_description partial = {.function = 1, .object = SP + 1, .is_partial = true};
    inspector_take_description(inspector, subject, subject->settings.runtime, &partial);

    namer_free(namer);
    inspector_free(inspector);
    functions_free(functions);
}

void fuzz_interpreters(const char *path)
{
    g_autofree char *input = NULL;
    size_t size;
    struct walk_settings settings;
    if (!g_file_get_contents(path, &input, &size, NULL) || size < sizeof settings)
        return;
    memcpy(&settings, input, sizeof settings);
    settings.runtime = settings.runtime % 2 ? WALK_PYTHON : WALK_V8;
    memory = input + sizeof settings;
    memory_size = size - sizeof settings;
    struct subject *subject = subject_new(1, &settings);
    walk_and_name(subject);
    subject_free(subject);
}
