#include "printk.h"

#include "common/ftrace/ftrace.h"

#include <inttypes.h>

#define WIDEST 256

/* Each line is: 0xffffffff81000000 : "text, with \n and \" escaped" */
void printk_read_formats(struct printk *printk, char *lines)
{
    printk->formats = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    for (char *line; (line = strsep(&lines, "\n"));) {
        uint64_t address = g_ascii_strtoull(line, &line, 16);
        if (!g_str_has_prefix(line, " : \""))
            continue;
        GString *format = g_string_new(line + strlen(" : \""));
        g_string_truncate(format, format->len - g_str_has_suffix(format->str, "\""));
        g_string_replace(format, "\\n", "\n", 0);
        g_string_replace(format, "\\t", "\t", 0);
        g_string_replace(format, "\\\"", "\"", 0);
        g_hash_table_insert(printk->formats, g_memdup2(&address, sizeof address),
                            g_string_free(format, FALSE));
    }
}

void printk_clear(struct printk *printk)
{
    g_clear_pointer(&printk->formats, g_hash_table_unref);
}

/* ---- Arguments, as the kernel's vbin_printf() packs them ------------------------------------- */

struct arguments {
    const uint8_t *bytes;
    size_t size, at;
    bool swapped;
    unsigned long_size;
    bool ran_out;
};

static uint64_t take_number(struct arguments *arguments, unsigned size)
{
    size_t alignment = MIN(size, sizeof(uint32_t));
    size_t start = (arguments->at + alignment - 1) / alignment * alignment;
    arguments->at = start + size;
    arguments->ran_out |= arguments->at > arguments->size;
    return arguments->ran_out ? 0 : load_number(arguments->bytes + start, size, arguments->swapped);
}

static char *take_text(struct arguments *arguments)
{
    arguments->ran_out |= arguments->at >= arguments->size;
    if (arguments->ran_out)
        return g_strdup("");
    char *text =
        g_strndup((const char *)arguments->bytes + arguments->at, arguments->size - arguments->at);
    arguments->at += strlen(text) + 1;
    return text;
}

/* ---- Conversions ----------------------------------------------------------------------------- */

struct conversion {
    char flags[8];
    int width;
    int precision; /* Negative if it has none. */
    unsigned size;
};

static int read_count(const char **at, struct arguments *arguments)
{
    if (**at == '*') {
        (*at)++;
        int32_t given = (int32_t)take_number(arguments, sizeof given);
        return CLAMP(given, -WIDEST, WIDEST);
    }
    int count = 0;
    for (; g_ascii_isdigit(**at); (*at)++)
        count = MIN(10 * count + (**at - '0'), WIDEST);
    return count;
}

/* Reads from behind the % up to the letter. */
static struct conversion read_conversion(const char **at, struct arguments *arguments)
{
    struct conversion conversion = {.precision = -1, .size = sizeof(int32_t)};
    size_t n_flags = strspn(*at, "-+ #0");
    memcpy(conversion.flags, *at, MIN(n_flags, sizeof conversion.flags - 1));
    *at += n_flags;
    conversion.width = read_count(at, arguments);
    if (**at == '.') {
        (*at)++;
        conversion.precision = read_count(at, arguments);
    }
    size_t n_letters = strspn(*at, "hlLzZt");
    if (n_letters && **at == 'h')
        conversion.size = n_letters == 1 ? sizeof(int16_t) : sizeof(int8_t);
    else if (n_letters)
        conversion.size = n_letters > 1 || **at == 'L' ? sizeof(int64_t) : arguments->long_size;
    *at += n_letters;
    return conversion;
}

static void put_integer(GString *out, const struct conversion *conversion, char letter,
                        uint64_t number)
{
    unsigned unused_bits = 64 - 8 * conversion->size;
    if (letter == 'd' || letter == 'i')
        number = (uint64_t)((int64_t)(number << unused_bits) >> unused_bits);
    g_autofree char *format = g_strdup_printf("%%%s*.*ll%c", conversion->flags, letter);
/* Only flags and a letter that have been checked are in it. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    g_string_append_printf(out, format, conversion->width, conversion->precision,
                           (unsigned long long)number);
#pragma GCC diagnostic pop
}

static void put_text(GString *out, const struct conversion *conversion, char *text)
{
    int width = strchr(conversion->flags, '-') ? -ABS(conversion->width) : conversion->width;
    g_string_append_printf(out, "%*.*s", width, conversion->precision, text);
    g_free(text);
}

/* Most kinds, such as %pI4, are stored as the text that they give. */
static char *take_pointer(const char **at, struct arguments *arguments)
{
    bool is_text = g_ascii_isalnum(**at) && !strchr("SsFfxKe", **at);
    while (g_ascii_isalnum(**at))
        (*at)++;
    return is_text ? take_text(arguments)
                   : g_strdup_printf("0x%" PRIx64, take_number(arguments, arguments->long_size));
}

static void put_formatted(GString *out, const char *at, struct arguments *arguments)
{
    while (*at && !arguments->ran_out) {
        if (*at++ != '%') {
            g_string_append_c(out, at[-1]);
            continue;
        }
        struct conversion conversion = read_conversion(&at, arguments);
        char letter = *at;
        at += letter != '\0';
        if (letter == '%')
            g_string_append_c(out, '%');
        else if (letter == 's')
            put_text(out, &conversion, take_text(arguments));
        else if (letter == 'c')
            put_text(out, &conversion, g_strnfill(1, (char)take_number(arguments, 1)));
        else if (letter == 'p')
            put_text(out, &conversion, take_pointer(&at, arguments));
        else if (letter && strchr("diuoxX", letter))
            put_integer(out, &conversion, letter, take_number(arguments, conversion.size));
        else
            arguments->ran_out = true;
    }
}

/* ---- The field ------------------------------------------------------------------------------- */

/* The field lies on the address of the format. In bprint, the arguments follow it. */
static struct pav_value make_message(const struct tracepoint_field *field, const uint8_t *record,
                                     size_t size, GStringChunk *texts, bool has_arguments)
{
    const struct printk *printk = field->context;
    uint64_t address = load_number(record + field->offset, field->size, field->swapped);
    const char *format = printk->formats ? g_hash_table_lookup(printk->formats, &address) : NULL;
    if (!format)
        return pav_none();
    size_t start = field->offset + field->size;
    struct arguments arguments = {record + start, size - start, 0, field->swapped, field->size};
    g_autoptr(GString) message = g_string_new(has_arguments ? NULL : format);
    if (has_arguments)
        put_formatted(message, format, &arguments);
    g_string_truncate(message, message->len - g_str_has_suffix(message->str, "\n"));
    return arguments.ran_out ? pav_none() : pav_text(g_string_chunk_insert(texts, message->str));
}

static struct pav_value make_bprint(const struct tracepoint_field *field, const uint8_t *record,
                                    size_t size, GStringChunk *texts)
{
    return make_message(field, record, size, texts, true);
}

static struct pav_value make_bputs(const struct tracepoint_field *field, const uint8_t *record,
                                   size_t size, GStringChunk *texts)
{
    return make_message(field, record, size, texts, false);
}

void printk_add_message(struct printk *printk, struct tracepoint *tracepoint)
{
    bool is_bprint = g_str_equal(tracepoint->name, "ftrace:bprint");
    if ((!is_bprint && !g_str_equal(tracepoint->name, "ftrace:bputs")) ||
        tracepoint->n_fields < 2 || tracepoint->fields[1].shape != TRACEPOINT_NUMBER)
        return;
    struct tracepoint_field format = tracepoint->fields[1];
    struct tracepoint_field *field =
        tracepoint_add_field(tracepoint, "char message[]", format.offset, format.size, false);
    if (!field)
        return;
    field->shape = TRACEPOINT_COMPUTED;
    field->compute = is_bprint ? make_bprint : make_bputs;
    field->context = printk;
}
