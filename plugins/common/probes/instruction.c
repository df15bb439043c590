#include "common/probes/instruction.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/probes/define.h"
#include "common/symbols/arch.h"

/* The oldest kernel on which that was seen. */
#define KNOWS_VECTOR_PREFIXES "7.3"
#define LONGEST_INSTRUCTION 15
#define IS_AMONG(byte, literal) (memchr(literal, byte, sizeof(literal) - 1) != NULL)

/* Operand and address size, repeats, fs and gs. */
#define SUPPORTED_PREFIXES "\x66\x67\xf2\xf3\x64\x65"
/* The other segments, and lock. */
#define REFUSED_PREFIXES "\x26\x2e\x36\x3e\xf0"
/* Opcodes of one byte that are invalid, privileged or interrupts. */
#define REFUSED_OPCODES                                                                            \
    "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x6c\x6d\x6e\x6f\x82\x9a\xcc\xcd\xce" \
    "\xcf\xd4\xd5\xd6\xe4\xe5\xe6\xe7\xea\xec\xed\xee\xef\xf1\xf4\xfa\xfb"
/* Those that it emulates or fixes up: jumps, calls, returns, nop and popf. */
#define SPECIAL_OPCODES                                                                            \
    "\x70\x71\x72\x73\x74\x75\x76\x77\x78\x79\x7a\x7b\x7c\x7d\x7e\x7f\x90\x9d\xc2\xc3\xca\xcb\xe8" \
    "\xe9\xeb\xff"

/* Of a VEX or EVEX prefix; 0 for any other byte. */
static size_t vector_prefix_size(uint8_t first)
{
    return first == 0xc5 ? 2 : first == 0xc4 ? 3 : first == 0x62 ? 4 : 0;
}

static bool x86_64_takes_probe(const uint8_t *code, size_t size)
{
    size_t at = 0;
    while (at < size && IS_AMONG(code[at], SUPPORTED_PREFIXES))
        at++;
    if (at == size || IS_AMONG(code[at], REFUSED_PREFIXES))
        return false;
    size_t prefix_size = vector_prefix_size(code[at]);
    if (!prefix_size)
        return !IS_AMONG(code[at], REFUSED_OPCODES);
    at += prefix_size;
    /* An older kernel overlooks the prefix, so that vmovq, for one, is a conditional jump to it. */
    return at < size &&
           ((!IS_AMONG(code[at], REFUSED_OPCODES) && !IS_AMONG(code[at], SPECIAL_OPCODES)) ||
            kernel_is_at_least(KNOWS_VECTOR_PREFIXES));
}

static bool aarch64_takes_probe(const uint8_t *code, size_t size)
{
    static const struct {
        uint32_t mask, bits;
    } refused[] = {
        {0xffff0000, 0x00000000}, /* udf */
        {0x3f800000, 0x08000000}, /* Exclusive loads and stores. */
        {0x3b000000, 0x18000000}, /* Loads of a literal, which older kernels misread. */
        {0xff000000, 0xd4000000}, /* svc, brk and the like. */
        {0xfff8f01f, 0xd500401f}, /* msr, of an immediate */
        {0xfff00000, 0xd5100000}, /* or a register. */
        {0xffffff9f, 0xd503201f}, /* yield, wfe and wfi; nop is let through below. */
        {0xfe1ff800, 0xd61f0800}, /* Branches that authenticate their target, such as retaa. */
    };
    const uint32_t nop = 0xd503201f;
    uint32_t word;
    if (size < sizeof word)
        return false;
    memcpy(&word, code, sizeof word);
    word = GUINT32_FROM_LE(word);
    for (size_t i = 0; i < G_N_ELEMENTS(refused) && word != nop; i++)
        if ((word & refused[i].mask) == refused[i].bits)
            return false;
    return true;
}

bool instruction_takes_probe(const uint8_t *code, size_t size)
{
    return arch_native() &&
           (arch_native()->elf_machine == EM_X86_64 ? x86_64_takes_probe
                                                    : aarch64_takes_probe)(code, size);
}

static void mark_unsafe(struct probe *probe)
{
    int fd = -1;
    for (guint i = 0; i < probe->places->len; i++) {
        struct place *place = probe_place(probe, i);
        if (i == 0 || place->file != probe_place(probe, i - 1)->file) {
            if (fd >= 0)
                close(fd);
            fd = open(place->file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        }
        /* A place that cannot be read fails when it is defined. */
        uint8_t code[LONGEST_INSTRUCTION];
        ssize_t size = fd < 0 ? -1 : pread(fd, code, sizeof code, (off_t)place->offset);
        place->is_unsafe = size > 0 && !instruction_takes_probe(code, (size_t)size);
    }
    if (fd >= 0)
        close(fd);
}

static char *describe_place(const struct probe *probe, const struct place *place)
{
    const struct tracepoint *tracepoint = probe->tracepoint;
    const GPtrArray *names = tracepoint->n_fields ? tracepoint->fields[0].labels : NULL;
    if (!names)
        return g_strdup_printf("%s:%#" PRIx64, place->file->origin, place->offset);
    /* A function's first fetch is its number, as in "\7". */
    guint64 number = g_ascii_strtoull((const char *)place->fetches->pdata[0] + 1, NULL, 10);
    return g_strdup_printf("`%s`", (const char *)names->pdata[number]);
}

bool probe_leave_out_unsafe(struct probe *probe, GError **error)
{
    if (!arch_native())
        return true;
    mark_unsafe(probe);
    const struct place *first = NULL;
    guint n_unsafe = 0;
    bool sees_any = false;
    for (guint i = 0; i < probe->places->len; i++) {
        const struct place *place = probe_place(probe, i);
        first = !first && place->is_unsafe ? place : first;
        n_unsafe += place->is_unsafe;
        sees_any |=
            !place->is_unsafe && place->role != PLACE_CLOSES && place->role != PLACE_AFTER_CALL;
    }
    if (!first)
        return true;
    g_autofree char *where = describe_place(probe, first);
    g_autofree char *others =
        n_unsafe > 1 ? g_strdup_printf(" (as do %u more)", n_unsafe - 1) : g_strdup("");
    bool may_be_last = !probe->at_entry && arch_native()->elf_machine == EM_AARCH64;
    char *text = g_strdup_printf(
        "%s starts%s with an instruction that the kernel cannot probe safely%s, so its calls %s; "
        "watch its caller, or compile it with -fpatchable-function-entry=1",
        where, may_be_last ? " or ends" : "", others, sees_any ? "are not seen" : "cannot be seen");
    g_ptr_array_add(probe->warnings, text);
    if (!sees_any)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, text);
    return sees_any;
}
