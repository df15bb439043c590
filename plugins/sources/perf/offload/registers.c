#include "registers.h"

#include <glib.h>

const struct saved_registers *saved_registers(void)
{
#if defined(__x86_64__) && defined(__LP64__)
    static const char *const names[] = {"r15", "r14",     "r13", "r12", "bp",    "bx", "r11",
                                        "r10", "r9",      "r8",  "ax",  "cx",    "dx", "si",
                                        "di",  "orig_ax", "ip",  "cs",  "flags", "sp", NULL};
    static const struct saved_registers native = {
        names,          {"di", "si", "dx", "r10", "r8", "r9"},
        "ip",           .call_number = 120,
        .mode = 136,    .mode_mask = 0xffff,
        .mode_64 = 0x33 /* __USER_CS */};
    return &native;
#elif defined(__aarch64__) && G_BYTE_ORDER == G_LITTLE_ENDIAN
    static const char *const names[] = {
        "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10", "x11",
        "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
        "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc",  NULL};
    static const struct saved_registers native = {
        names,       {"x0", "x1", "x2", "x3", "x4", "x5"},   "pc",        .call_number = 280,
        .mode = 264, .mode_mask = 0x10 /* PSR_MODE32_BIT */, .mode_64 = 0};
    return &native;
#else
    return NULL;
#endif
}

int32_t saved_register_offset(const char *name)
{
    const char *const *names = saved_registers()->names;
    for (int32_t i = 0; names[i]; i++)
        if (g_str_equal(names[i], name))
            return i * (int32_t)sizeof(uint64_t);
    return -1;
}
