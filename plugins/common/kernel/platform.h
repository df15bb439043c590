/* How the kernel's interface differs between kinds of processor. */
#pragma once

#include <pavcore/plugin.h>
#include <stdbool.h>

/* Of system calls. Newer 64-bit processors, such as arm64, share the generic one. */
enum numbering { NUMBERING_X86_64, NUMBERING_GENERIC, N_NUMBERINGS, NUMBERING_UNKNOWN };

struct platform {
    enum numbering numbering;
    const struct pav_notation *open_flags; /* NULL if they are not known. */
    bool has_own_constants;                /* Errors, signals and more have unusual values. */
};

/* `machine` is as `uname -m` prints it, or NULL. Neither returns NULL. */
const struct platform *platform_by_machine(const char *machine);
const struct platform *platform_native(void);
