#include "platform.h"

#include <glib.h>
#include <pavcore/helpers.h>
#include <sys/utsname.h>

#include "constants.h"

static const struct {
    const char *machine;
    struct platform platform;
} platforms[] = {
    {"x86_64", {NUMBERING_X86_64, &notation_open_flags}},
    {"aarch64", {NUMBERING_GENERIC, &notation_arm_open_flags}},
    {"arm64", {NUMBERING_GENERIC, &notation_arm_open_flags}},
    {"riscv64", {NUMBERING_GENERIC, &notation_open_flags}},
    {"loongarch64", {NUMBERING_GENERIC, &notation_open_flags}},
    {"i?86", {NUMBERING_UNKNOWN, &notation_open_flags}},
    {"s390*", {NUMBERING_UNKNOWN, &notation_open_flags}},
    {"arm*", {NUMBERING_UNKNOWN, &notation_arm_open_flags}},
    {"alpha*", {NUMBERING_UNKNOWN, .has_own_constants = true}},
    {"mips*", {NUMBERING_UNKNOWN, .has_own_constants = true}},
    {"parisc*", {NUMBERING_UNKNOWN, .has_own_constants = true}},
    {"sparc*", {NUMBERING_UNKNOWN, .has_own_constants = true}},
};

const struct platform *platform_by_machine(const char *machine)
{
    static const struct platform unknown = {NUMBERING_UNKNOWN};
    for (size_t i = 0; machine && i < G_N_ELEMENTS(platforms); i++)
        if (pav_name_matches(platforms[i].machine, machine))
            return &platforms[i].platform;
    return &unknown;
}

const struct platform *platform_native(void)
{
    struct utsname names;
    return platform_by_machine(uname(&names) == 0 ? names.machine : NULL);
}
