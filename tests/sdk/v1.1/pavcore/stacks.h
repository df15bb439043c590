/* libpavcore-stacks turns what a source captured of a stack into named frames. Compiles alone as
 * C99 and as C++, and follows the rules at the top of plugin.h. Link with `pkg-config
 * pavcore-stacks`.
 *
 * A source makes a symbolizer, tells it of each mmap, fork, exec and exit in time order, and asks
 * for stacks between them. Calls on one symbolizer must not overlap. They are cheap: a binary may
 * be opened, but its names are not read until a stack is resolved, which any thread may do. What
 * has been read serves all symbolizers of the process. */
#ifndef PAVCORE_STACKS_H
#define PAVCORE_STACKS_H

#include <pavcore/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define PAV_EXPORT __attribute__((visibility("default")))
#else
#define PAV_EXPORT
#endif

struct pav_symbolizer;

enum pav_symbolizer_flags {
    PAV_SYMBOLIZER_LIVE = 1 << 0,      /* The processes run on this machine now. */
    PAV_SYMBOLIZER_NO_STACKS = 1 << 1, /* None will be asked for, so no file is kept open. */
    PAV_SYMBOLIZER_PLUMBING = 1 << 2   /* Keep the native frames of interpreters' own machinery. */
};

/* `symfs` is a folder that stands for / when looking for a recording's binaries, or NULL. */
PAV_EXPORT struct pav_symbolizer *pav_symbolizer_new(const char *symfs, uint32_t flags);
/* All of its stacks must have been released. Takes NULL. */
PAV_EXPORT void pav_symbolizer_free(struct pav_symbolizer *symbolizer);
/* Before the first mapping. PAV_SYMBOLIZER_LIVE cannot be added. */
PAV_EXPORT void pav_symbolizer_add_flags(struct pav_symbolizer *symbolizer, uint32_t flags);

/* ---- What a recording says about the machine that made it; before the first stack ------------ */

/* The name under which the kernel's mapping and build id are given, as perf spells it. */
#define PAV_KERNEL_PATH "[kernel.kallsyms]"
/* The "process" that holds the kernel's own mappings. */
#define PAV_KERNEL_PID (-1)

/* As `uname -m` prints it. Copies of the stack are unwound only for x86_64 and aarch64. */
PAV_EXPORT void pav_symbolizer_set_arch(struct pav_symbolizer *symbolizer, const char *name);
/* The host name and kernel release; either may be NULL. This machine's kernel symbols, vDSO and
 * perf maps are not used for another's recording. */
PAV_EXPORT void pav_symbolizer_set_host(struct pav_symbolizer *symbolizer, const char *name,
                                        const char *release);
/* The recording's file. A binary with no build id is not used if it was written after that. */
PAV_EXPORT void pav_symbolizer_set_recording(struct pav_symbolizer *symbolizer, int32_t fd);
/* The build id of a path, for mappings that carry none. A file with another id gives no names. */
PAV_EXPORT void pav_symbolizer_expect_build_id(struct pav_symbolizer *symbolizer, const char *path,
                                               const uint8_t *id, uint64_t size);
/* The recording's own kernel symbols, in the form of /proc/kallsyms; NULL for none at all. */
PAV_EXPORT void pav_symbolizer_set_kallsyms(struct pav_symbolizer *symbolizer, const char *text);

/* ---- Address spaces -------------------------------------------------------------------------- */

/* Executable memory, as in a PERF_RECORD_MMAP2. */
struct pav_mapping {
    uint32_t size;
    uint32_t build_id_size;
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    const char *path;        /* Also "[vdso]", "//anon" and the like. */
    uint64_t device;         /* The major number, and in the upper half the minor. 0 if unknown, */
    uint64_t inode;          /* as is this, */
    uint64_t generation;     /* and this, which tells apart files that reuse an inode. */
    const uint8_t *build_id; /* NULL if unknown. */
};

/* When live: the time of the map, fork, exec or exit that is told next, if that is not now. It
 * shows whether a file was written before or after. */
PAV_EXPORT void pav_symbolizer_set_time(struct pav_symbolizer *symbolizer, int64_t time);
/* Replaces whatever the process had at those addresses. */
PAV_EXPORT void pav_symbolizer_map(struct pav_symbolizer *symbolizer, int32_t pid,
                                   const struct pav_mapping *mapping);
/* For a new thread, `child` equals `parent` and nothing happens. */
PAV_EXPORT void pav_symbolizer_fork(struct pav_symbolizer *symbolizer, int32_t parent,
                                    int32_t child);
PAV_EXPORT void pav_symbolizer_exec(struct pav_symbolizer *symbolizer, int32_t pid);
/* The main thread has gone. Stacks made earlier stay good, and so, for a while, do later ones. */
PAV_EXPORT void pav_symbolizer_exit(struct pav_symbolizer *symbolizer, int32_t pid);
/* Takes a running process's mappings from /proc; PAV_NO if it has gone. When live, this happens by
 * itself at the first stack of a process that was never mentioned. */
PAV_EXPORT int32_t pav_symbolizer_read_process(struct pav_symbolizer *symbolizer, int32_t pid);
/* Likewise, for a source that is told of execs but not of mappings. It does nothing if /proc
 * already shows the program of an exec that is yet to be told. Set the time first. */
PAV_EXPORT void pav_symbolizer_refresh_process(struct pav_symbolizer *symbolizer, int32_t pid);
/* A live source calls this whenever it wakes. It closes files that nobody maps any more, and looks
 * again at runtimes that were still starting. */
PAV_EXPORT void pav_symbolizer_tick(struct pav_symbolizer *symbolizer);
/* A live source calls this in `finish`. It ends the sessions that runtimes' providers have with the
 * processes. The stacks that exist can still be resolved. */
PAV_EXPORT void pav_symbolizer_stop(struct pav_symbolizer *symbolizer);

/* `settings` are those of a provider's `capture_settings`, or NULL once the program has gone. */
typedef void (*pav_runtime_visitor)(void *context, int32_t pid, const char *runtime,
                                    const void *settings, uint64_t size);
/* For a source that can gather `runtime_data`; see runtime.h. Runtimes are then looked for without
 * waiting for a stack, and `visit` is called from within the calls above. */
PAV_EXPORT void pav_symbolizer_watch_runtimes(struct pav_symbolizer *symbolizer,
                                              pav_runtime_visitor visit, void *context);

/* ---- Stacks ---------------------------------------------------------------------------------- */

enum pav_capture_flags {
    PAV_CAPTURE_IN_KERNEL = 1 << 0,  /* Where `ip` is, and the chain up to its first marker. */
    PAV_CAPTURE_AT_ENTRY = 1 << 1,   /* The innermost user frame is at its first instruction. */
    PAV_CAPTURE_UNWIND_NOW = 1 << 2, /* Resolve at once, which blocks but saves a copy. */
    PAV_CAPTURE_DEFERRED = 1 << 3    /* The user's part of the chain was written elsewhere. */
};

/* What a sample holds of a stack. Any part may be missing, and no pointer need be aligned. */
struct pav_capture {
    uint32_t size;
    uint32_t flags;
    int32_t pid;
    int32_t tid;  /* 0 if unknown, */
    int64_t time; /* as is this, */
    uint64_t ip;  /* and this, which is used if there is nothing else. */

    const void *chain; /* 64-bit addresses, innermost first, with PERF_CONTEXT_* markers. */
    uint64_t chain_length;

    uint64_t register_mask; /* perf's sample_regs_user */
    const void *registers;  /* 64 bits for each bit of the mask; NULL unless the ABI is 64-bit. */
    const void *memory;     /* The user stack, from the stack pointer up. */
    uint64_t memory_size;
    uint64_t memory_limit; /* How much of it was asked for; 0 if unknown. */

    const void *runtime_data; /* Gathered at the moment of the sample, for a provider of frames. */
    uint64_t runtime_data_size;
};

/* The sample_regs_user that unwinding needs on this machine; 0 if it cannot be done. */
PAV_EXPORT uint64_t pav_capture_register_mask(void);

/* Copies the capture, and holds on to the process's mappings as they are now. User frames come from
 * the registers and memory if there are any, else from the chain. The result is for a batch's
 * `stack` to return; it is NULL if there is no address. */
PAV_EXPORT struct pav_stack *pav_symbolizer_stack(struct pav_symbolizer *symbolizer,
                                                  const struct pav_capture *capture);

#ifdef __cplusplus
}
#endif

#endif
