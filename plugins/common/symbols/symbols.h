/* Follows the address spaces of traced processes, and turns captured addresses into named frames.
 *
 * A source tells it of each mmap, fork, exec and exit in time order, and asks for a stack between
 * them. These calls must not overlap, and are cheap: no binary is read until a stack is resolved,
 * which any thread may do. Without libdw, user frames have a module and an offset but no name. */
#pragma once

#include <pavcore/plugin.h>

#include <stdbool.h>
#include <stddef.h>

#include "common/symbols/arch.h"

#define BUILD_ID_MAX 20

/* The name under which the kernel's mapping and build id are given, as perf spells it. */
#define SYMBOLS_KERNEL "[kernel.kallsyms]"
/* The "process" that holds the kernel's own mappings. */
#define SYMBOLS_KERNEL_PID (-1)

struct symbols;

/* `symfs` is a folder that stands for / when looking for binaries, or NULL. With `live`, the
 * processes run on this machine now. */
struct symbols *symbols_new(const char *symfs, bool live);
/* All of its stacks must have been released. Takes NULL. */
void symbols_free(struct symbols *symbols);

/* ---- What a recording says about the machine that made it; before the first stack ------------ */

/* The default is this machine's. With NULL, stack copies are not unwound. */
void symbols_set_arch(struct symbols *symbols, const struct arch *arch);
/* The host name and kernel release. This machine's kernel symbols, vdso and perf-PID.map files are
 * not used for another's recording. Either may be NULL. */
void symbols_set_host(struct symbols *symbols, const char *name, const char *release);
/* The recording's file. A binary with no build id is not used if it was written after that. */
void symbols_set_recording(struct symbols *symbols, int fd);
/* The build id of a path, for mappings that carry none. A file with another id gives no names. */
void symbols_expect_build_id(struct symbols *symbols, const char *path, const uint8_t *id,
                             size_t size);
/* For a recording with kernel symbols of its own. Takes over the text, which may be NULL. Call it
 * before the first stack. */
void symbols_take_kallsyms(struct symbols *symbols, char *text);

/* ---- Address spaces -------------------------------------------------------------------------- */

/* Executable memory, as in a PERF_RECORD_MMAP or MMAP2. */
struct mapping {
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    const char *path;        /* Also "[vdso]", "//anon" and the like. */
    uint64_t inode;          /* 0 if unknown, */
    uint64_t generation;     /* as is this, which tells apart files that reuse an inode. */
    const uint8_t *build_id; /* NULL if unknown. */
    size_t build_id_size;
};

/* Replaces whatever the process had at those addresses. */
void symbols_map(struct symbols *symbols, int32_t pid, const struct mapping *mapping);
/* For a new thread, `child` equals `parent` and nothing happens. */
void symbols_fork(struct symbols *symbols, int32_t parent, int32_t child);
void symbols_exec(struct symbols *symbols, int32_t pid);
/* The main thread has gone. Stacks made earlier stay good, and so, for a while, do later ones. */
void symbols_exit(struct symbols *symbols, int32_t pid);
/* Takes a running process's mappings from /proc; false if it has gone. When live, this happens by
 * itself at the first stack of a process that was never mentioned. */
bool symbols_read_process(struct symbols *symbols, int32_t pid);

typedef void (*mapping_visitor)(void *context, const struct mapping *mapping);
/* Visits the executable mappings that a running process has now. */
void symbols_each_mapping(int32_t pid, mapping_visitor visit, void *context);

/* ---- Stacks ---------------------------------------------------------------------------------- */

/* What a sample holds of a stack. Any part may be missing, and no pointer need be aligned. */
struct capture {
    int32_t pid;
    uint64_t ip;    /* Used if there is nothing else; 0 if unknown. */
    bool in_kernel; /* Where `ip` is, and the chain up to its first marker. */
    bool at_entry;  /* The innermost user frame is at a function's first instruction. */
    bool walk_now;  /* It may be resolved at once, which blocks, but saves the copy. */

    const void *chain; /* 64-bit addresses, innermost first, with PERF_CONTEXT_* markers. */
    size_t chain_length;
    bool is_deferred; /* The user's part of the chain was written elsewhere. */

    uint64_t register_mask; /* sample_regs_user */
    const void *registers;  /* 64 bits for each bit of the mask; NULL unless the ABI is 64-bit. */
    const void *memory;     /* The user stack, from the stack pointer up. */
    size_t memory_size;     /* dyn_size */
};

/* Copies the capture, and holds on to the process's mappings as they are now. User frames come from
 * the registers and memory if there are any, else from the chain. NULL if there is no address. */
struct pav_stack *symbols_stack(struct symbols *symbols, const struct capture *capture);
