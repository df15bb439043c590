/* The contract between libpavcore-stacks and a provider of frames, which knows one language
 * runtime. Compiles alone as C99 and as C++, and follows the rules at the top of plugin.h.
 *
 * When a live process maps a binary that exports the provider's marker, the provider is attached
 * to it. It then takes part in each of that process's stacks:
 *   1. `capture`, soon after the sample, keeps what would be gone by the time of naming.
 *   2. `step` unwinds through frames that have no binary behind them.
 *   3. `name_frames` sees all native frames, and puts the language's own among them.
 *
 * A provider only reads the process, and trusts nothing that it reads. A wrong name is worse than
 * none: leave the native frame as it is, and give a note.
 *
 * Threads. Calls on one state never overlap. Callbacks have tags:
 *   [capture]  The source's thread. It holds up capture, so it must be brief.
 *   [naming]   Whichever thread wants the frames, perhaps after the process has gone. It may
 *              block, but a `capture` of the same process then waits for it. */
#ifndef PAVCORE_RUNTIME_H
#define PAVCORE_RUNTIME_H

#include <pavcore/stacks.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One program in one live process: an exec or a fork makes another. It lives until `detach`. */
struct pav_process {
    uint32_t size;
    int32_t pid;
    const char *path; /* Of the binary with the marker, as the process sees it. */
    uint64_t bias;    /* From an address in that file to one in the process. */

    /* Copies all of the bytes, and returns 0; or else a negated errno. -ESRCH means that the
     * program has gone, and -EPERM that pavcore may not read it. */
    int32_t (*read)(const struct pav_process *process, uint64_t address, void *buffer,
                    uint64_t size);
    /* In `attach` only: where a function or variable is in the process, or 0. `module` is a glob
     * of a file's name, such as "libc.so*", or NULL for the binary with the marker. A `name` that
     * ends in `*` finds any one symbol that starts so. */
    uint64_t (*symbol)(const struct pav_process *process, const char *module, const char *name);
};

enum pav_native_frame_flags {
    PAV_NATIVE_INTERRUPTED = 1 << 0, /* `pc` is the next instruction, not a return address. */
    PAV_NATIVE_IN_RUNTIME = 1 << 1,  /* The code is in the binary with the marker. */
    PAV_NATIVE_GENERATED = 1 << 2,   /* No ELF binary is behind the code. */
    PAV_NATIVE_STEPPED = 1 << 3      /* A provider's `step` has dealt with it. */
};

/* A frame of the user's machine stack. Functions that were inlined into it do not count. */
struct pav_native_frame {
    uint32_t size;
    uint32_t flags;
    uint64_t pc;
    uint64_t sp;        /* These three are 0 if unknown, as in a chain of frame pointers. */
    uint64_t fp;        /* The register, whatever the code uses it for. */
    uint64_t caller_sp; /* The frame's own data lies from `sp` up to here. */
    const char *module; /* As in pav_frame; either may be NULL. */
    const char *function;
};

enum pav_fold {
    PAV_FOLD_PLUMBING = 1, /* It is the runtime's own machinery, shown only on request. */
    PAV_FOLD_REPLACED = 2  /* The frames that were added to it are its name. */
};

/* The stack that is being named. */
struct pav_unwind {
    uint32_t size;
    uint32_t flags;                    /* pav_frames_flags, so far. */
    const struct pav_capture *capture; /* Its `runtime_data` is what `capture` kept. */
    /* Innermost first. In `step`, the last is the one to deal with. */
    const struct pav_native_frame *const *frames;
    uint64_t n_frames;

    /* A word of the copy of the stack. Returns PAV_OK, or PAV_NO if it is not in the copy. */
    int32_t (*read_stack)(struct pav_unwind *unwind, uint64_t address, uint64_t *word);
    /* A register of the innermost frame, by DWARF number; 0 if it was not captured. */
    uint64_t (*read_register)(struct pav_unwind *unwind, uint32_t number);
    /* Puts a frame just inside native frame `index`, and outside those that were put there before.
     * With `n_frames` as the index it goes outside all of them. The frame and its texts are copied.
     * Its `module` should name the language, as "[python]" does. */
    void (*add_frame)(struct pav_unwind *unwind, uint64_t index, const struct pav_frame *frame);
    /* Takes a native frame out, but not what was added to it. `how` is a pav_fold. */
    void (*fold)(struct pav_unwind *unwind, uint64_t index, uint32_t how);
    /* Tells the user why frames or names are missing, and the remedy. The first note stays. */
    void (*note)(struct pav_unwind *unwind, const char *text);
};

/* The registers with which unwinding goes on. */
struct pav_caller {
    uint32_t size;
    uint32_t flags; /* PAV_NATIVE_INTERRUPTED, or 0 if `pc` is a return address. */
    uint64_t pc, sp, fp;
};

#define PAV_MAX_RUNTIME_DATA 65536

/* Any callback but `attach` may be NULL. */
struct pav_runtime {
    uint32_t size;
    uint32_t abi_version;
    const char *name;   /* A third party's provider replaces a bundled one of the same name. */
    const char *marker; /* An exported symbol, written as for process->symbol. */

    /* [capture] Returns PAV_OK, with a state of its own; PAV_NO; or PAV_LATER if the process has
     * not got far enough, to be asked again. For a version that it does not know, or a process
     * that it may not read, it should attach all the same, and give a note when naming. */
    int32_t (*attach)(const struct pav_process *process, void **state);
    /* [any] The program has gone, and so have its stacks. */
    void (*detach)(void *state);

    /* [capture] After `attach`: what a source's routine in the kernel has to know of the process,
     * to gather `runtime_data` at the moment of a sample. The format is between the two. */
    const void *(*capture_settings)(void *state, uint64_t *size);
    /* [capture] Writes up to PAV_MAX_RUNTIME_DATA bytes, aligned to 8, that travel with the stack,
     * and returns how many. Without this step, the source's `runtime_data` travels as it is. */
    uint64_t (*capture)(void *state, const struct pav_capture *capture, void *data);

    /* [naming] For each PAV_NATIVE_GENERATED frame that is unwound from a copy of the stack.
     * Returns PAV_NO to leave it to the frame pointer. Otherwise the frame is the provider's, which
     * adds its names and returns PAV_OK with the caller filled in, PAV_STOP at the outermost frame,
     * or PAV_ERROR if it cannot go on. */
    int32_t (*step)(void *state, struct pav_unwind *unwind, struct pav_caller *caller);
    /* [naming] Once for each stack, when unwinding has ended. */
    void (*name_frames)(void *state, struct pav_unwind *unwind);

    /* [any] No more stacks will be captured: let go of the process, as `detach` may come much
     * later. Earlier stacks are still named. It may be called again, or never. */
    void (*stop)(void *state);
};

/* The one symbol that a third party's provider exports. Each NAME.so in the folder that
 * `pkg-config --variable=runtimedir pavcore-stacks` prints is loaded, and never unloaded. */
PAV_EXPORT const struct pav_runtime *pav_runtime_entry(void);

/* Or a plugin adds one, from its `create`. It has to live for ever. Returns PAV_OK, or PAV_ERROR
 * if it lacks a member, has another ABI, or there are too many. */
PAV_EXPORT int32_t pav_runtime_register(const struct pav_runtime *runtime);

#ifdef __cplusplus
}
#endif

#endif
