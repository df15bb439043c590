#include "common/probes/usdt-notes.h"

#include <elf.h>
#include <string.h>

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

static size_t padded(size_t size)
{
    return (size + 3) & ~(size_t)3;
}

/* Three addresses, then three strings. */
static void add_site(GArray *sites, const uint8_t *note, size_t size, uint64_t base)
{
    struct {
        uint64_t address, base, semaphore;
    } head;
    const char *texts[3];
    size_t at = sizeof head;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (at >= size || !memchr(note + at, '\0', size - at))
            return;
        texts[i] = (const char *)note + at;
        at += strlen(texts[i]) + 1;
    }
    memcpy(&head, note, sizeof head);
    /* The linker leaves the notes of the functions that it drops. */
    if (!head.address)
        return;
    /* prelink moves a binary, but not its notes. */
    uint64_t shift = base ? base - head.base : 0;
    struct usdt_site site = {texts[0], texts[1], texts[2], head.address + shift,
                             head.semaphore ? head.semaphore + shift : 0};
    g_array_append_val(sites, site);
}

GArray *usdt_read_notes(const uint8_t *notes, size_t size, uint64_t base)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct usdt_site));
    Elf64_Nhdr header;
    for (size_t at = 0; at + sizeof header <= size;) {
        memcpy(&header, notes + at, sizeof header);
        size_t owner = at + sizeof header, body = owner + padded(header.n_namesz);
        if (body + header.n_descsz > size)
            break;
        if (header.n_type == NOTE_TYPE && header.n_namesz == sizeof NOTE_OWNER &&
            memcmp(notes + owner, NOTE_OWNER, sizeof NOTE_OWNER) == 0)
            add_site(sites, notes + body, header.n_descsz, base);
        at = body + padded(header.n_descsz);
    }
    return sites;
}

/* ---- Operands, as the assembler spells them -------------------------------------------------- */

/* The name of the whole register of which this is the low part: "ax" for %eax, "x3" for w3. */
static char *whole_register(const char *name, const struct arch *arch)
{
    size_t length = strlen(name);
    if (arch->elf_machine == EM_AARCH64)
        return *name == 'w' ? g_strconcat("x", name + 1, NULL) : g_strdup(name);
    if (*name == 'r' && g_ascii_isdigit(name[1]))
        return g_strndup(name, 1 + strspn(name + 1, G_CSET_DIGITS));
    if (length == 3)
        return g_strndup(name + (name[2] != 'l'), 2);
    return length == 2 && name[1] == 'l' ? g_strdup_printf("%cx", *name) : g_strdup(name);
}

static bool read_register(const char *name, const struct arch *arch, struct operand *operand)
{
    g_autofree char *whole = whole_register(name, arch);
    for (operand->base = 0; operand->base < arch->n_registers; operand->base++)
        if (g_str_equal(arch->registers[operand->base].name, whole))
            return true;
    return false;
}

/* A sum of numbers and at most one symbol, such as "-8" or "40+stats". */
static bool read_sum(const char *text, struct operand *operand)
{
    while (*text) {
        text += *text == '+';
        bool is_negative = *text == '-';
        text += is_negative;
        g_autofree char *term = g_strndup(text, strcspn(text, "+-"));
        text += strlen(term);
        char *end;
        uint64_t number = g_ascii_strtoull(term, &end, 0);
        if (g_ascii_isdigit(*term) && !*end)
            operand->number =
                (int64_t)((uint64_t)operand->number + (is_negative ? -number : number));
        else if (!*term || is_negative || operand->symbol)
            return false;
        else
            operand->symbol = g_steal_pointer(&term);
    }
    return true;
}

/* $5, %eax, -8(%rbp), stats+40(%rip), or stats+40 in code that is not position-independent. */
static enum operand_kind read_x86_64(char *text, const struct arch *arch, struct operand *operand)
{
    if (*text == '$')
        return read_sum(text + 1, operand) && !operand->symbol ? OPERAND_CONSTANT
                                                               : OPERAND_UNREADABLE;
    if (*text == '%')
        return !strchr(text, ':') && read_register(text + 1, arch, operand) ? OPERAND_REGISTER
                                                                            : OPERAND_UNREADABLE;
    char *base = strstr(text, "(%");
    if (base) {
        *base = '\0';
        base += strlen("(%");
        base[strcspn(base, ")")] = '\0';
    }
    /* The kernel cannot add an index register. */
    if ((base && (strchr(base, ',') || !read_register(base, arch, operand))) ||
        !read_sum(text, operand))
        return OPERAND_UNREADABLE;
    bool needs_symbol = !base || operand->base == arch->pc;
    return needs_symbol == (operand->symbol != NULL) ? OPERAND_MEMORY : OPERAND_UNREADABLE;
}

/* 5, w0, [x1] or [sp, 16]. */
static enum operand_kind read_aarch64(char *text, const struct arch *arch, struct operand *operand)
{
    if (g_str_equal(text, "xzr") || g_str_equal(text, "wzr"))
        return OPERAND_CONSTANT;
    if (g_ascii_isalpha(*text))
        return read_register(text, arch, operand) ? OPERAND_REGISTER : OPERAND_UNREADABLE;
    bool is_memory = *text == '[';
    char *sum = text;
    if (is_memory) {
        text[strcspn(text, "]")] = '\0';
        char *comma = text + strcspn(text, ",");
        sum = comma + strspn(comma, ", ");
        *comma = '\0';
    }
    if ((is_memory && !read_register(text + 1, arch, operand)) ||
        !read_sum(sum + (*sum == '#'), operand) || operand->symbol)
        return OPERAND_UNREADABLE;
    return is_memory ? OPERAND_MEMORY : OPERAND_CONSTANT;
}

/* SIZE@PLACE, where SIZE is negative for a signed value, and ends with `f` for a floating one. */
static struct operand read_operand(char *text, const struct arch *arch)
{
    struct operand operand = {.size = sizeof(uint64_t)};
    char *place = strchr(text, '@');
    if (place) {
        char *end;
        operand.is_signed = *text == '-';
        uint64_t size = g_ascii_strtoull(text + operand.is_signed, &end, 10);
        operand.is_float = *end == 'f';
        if (size != 8 && size != 4 && (operand.is_float || (size != 2 && size != 1)))
            return (struct operand){.size = sizeof(uint64_t)};
        operand.size = (uint8_t)size;
    }
    operand.kind = (arch->elf_machine == EM_X86_64 ? read_x86_64 : read_aarch64)(
        place ? place + 1 : text, arch, &operand);
    return operand;
}

static void operand_clear(gpointer operand)
{
    g_free(((struct operand *)operand)->symbol);
}

GArray *usdt_read_operands(const char *arguments, const struct arch *arch)
{
    GArray *operands = g_array_new(FALSE, FALSE, sizeof(struct operand));
    g_array_set_clear_func(operands, operand_clear);
    for (const char *at = arguments;
         *(at += strspn(at, " ")) && operands->len < USDT_MAX_ARGUMENTS;) {
        /* A space after a comma is within an operand. */
        size_t length = 1;
        while (at[length] && (at[length] != ' ' || at[length - 1] == ','))
            length++;
        g_autofree char *text = g_strndup(at, length);
        struct operand operand = read_operand(text, arch);
        g_array_append_val(operands, operand);
        at += length;
    }
    return operands;
}
