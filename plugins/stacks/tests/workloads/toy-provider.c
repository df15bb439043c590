/* A third party's provider of frames, for toy.c. */
#include <pavcore/runtime.h>

#include <stdlib.h>
#include <string.h>

struct script {
    char names[2][8];
};

static int32_t attach(const struct pav_process *process, void **state)
{
    struct script *script = malloc(sizeof *script);
    uint64_t address = process->symbol(process, NULL, "toy_script");
    if (!script || process->read(process, address, script, sizeof *script) != 0) {
        free(script);
        return PAV_NO;
    }
    script->names[0][7] = script->names[1][7] = '\0';
    *state = script;
    return PAV_OK;
}

static void name_frames(void *state, struct pav_unwind *unwind)
{
    const struct script *script = state;
    uint64_t depth = 0;
    for (uint64_t i = unwind->n_frames; i-- > 0;) {
        const struct pav_native_frame *native = unwind->frames[i];
        if (!(native->flags & PAV_NATIVE_IN_RUNTIME) || !native->function)
            continue;
        if (strcmp(native->function, "dispatch") == 0)
            unwind->fold(unwind, i, PAV_FOLD_PLUMBING);
        if (strcmp(native->function, "evaluate") != 0 || depth == 2)
            continue;
        struct pav_frame frame = {sizeof frame, .module = "[toy]", .function = script->names[depth],
                                  .file = "script.toy", .line = 10 + depth};
        unwind->add_frame(unwind, i, &frame);
        unwind->fold(unwind, i, PAV_FOLD_REPLACED);
        depth++;
    }
}

const struct pav_runtime *pav_runtime_entry(void)
{
    static const struct pav_runtime runtime = {
        .size = sizeof runtime,
        .abi_version = PAV_ABI_VERSION,
        .name = "toy",
        .marker = "toy_script",
        .attach = attach,
        .detach = free,
        .name_frames = name_frames,
    };
    return &runtime;
}
