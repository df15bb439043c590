#include "formats.h"

#include <inttypes.h>
#include <math.h>
#include <pavcore/helpers.h>
#include <unistd.h>

/* With these, a record fits into a sample beside a call chain. */
enum { COMMON_SIZE = 8, MAX_COLUMNS = 128, MAX_TEXT = 4096, MAX_RECORD = 32768 };

/* perf cannot print a double, so each has its digits beside it, in a field that pavcore skips. */
#define DIGITS_PREFIX "common_text_"

struct column {
    char *name;
    uint32_t field;
    uint32_t kind;
    uint32_t offset;
};

static bool is_number(uint32_t kind)
{
    return kind == PAV_INT || kind == PAV_UINT || kind == PAV_BOOL;
}

static char *identifier(const char *prefix, const char *text, size_t length, const char *suffix)
{
    g_autofree char *word = g_strndup(text, length);
    g_strcanon(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    bool starts_well = *prefix || (*word && !g_ascii_isdigit(*word));
    return g_strconcat(starts_well ? prefix : "_", word, suffix, NULL);
}

/* Functions are named as `perf probe` names them. */
static void name_tracepoint(struct format *format)
{
    const char *name = format->name, *colon = strchr(name, ':');
    const char *rest = colon ? colon + 1 : name;
    bool is_return = g_str_has_prefix(name, "return:");
    if (is_return || g_str_has_prefix(name, "func:"))
        format->system = g_strdup("probe_pavcore");
    else
        format->system = colon ? identifier("", name, colon - name, "") : g_strdup("pavcore");
    format->event = identifier("", rest, strlen(rest), is_return ? "__return" : "");
}

/* The reader adds these again by itself. */
static bool goes_without_saying(const struct format *format, const struct pav_field *field)
{
    return (field->role >= PAV_ROLE_PID && field->role <= PAV_ROLE_CPU) ||
           strcmp(field->name, "cgroup") == 0 ||
           (strcmp(field->name, "syscall") == 0 && g_str_has_suffix(format->system, "syscalls"));
}

static void clear_column(void *column)
{
    g_free(((struct column *)column)->name);
}

uint32_t format_kind(const struct pav_field *field, const struct pav_value *example)
{
    return field->kind ? field->kind : example && pav_is_string(example) ? PAV_TEXT : PAV_FLOAT;
}

static void add_column(struct format *format, const char *prefix, const char *name, uint32_t field,
                       uint32_t kind)
{
    struct column column = {identifier(prefix, name, strlen(name), ""), field, kind,
                            format->fixed_size};
    g_array_append_val(format->columns, column);
    format->fixed_size += sizeof(uint64_t);
}

struct format *format_new(uint32_t id, const char *name, const struct pav_field *const *fields,
                          uint32_t n_fields, const struct pav_value *example)
{
    struct format *format = g_new(struct format, 1);
    *format = (struct format){id, g_strdup(name), .fixed_size = COMMON_SIZE,
                              .columns = g_array_new(FALSE, FALSE, sizeof(struct column))};
    g_array_set_clear_func(format->columns, clear_column);
    name_tracepoint(format);
    for (uint32_t i = 0; i < n_fields && format->columns->len < MAX_COLUMNS; i++) {
        const struct pav_field *field = fields[i];
        if (goes_without_saying(format, field) || field->flags & PAV_FIELD_PRIVATE)
            continue;
        uint32_t kind = format_kind(field, example ? &example[i] : NULL);
        add_column(format, "", field->name, i, kind);
        if (kind == PAV_FLOAT)
            add_column(format, DIGITS_PREFIX, field->name, i, PAV_TEXT);
    }
    return format;
}

void format_free(struct format *format)
{
    g_free(format->name);
    g_free(format->system);
    g_free(format->event);
    g_array_unref(format->columns);
    g_free(format);
}

/* ---- Records --------------------------------------------------------------------------------- */

bool format_fits(const struct format *format, const struct pav_value *values)
{
    for (guint i = 0; i < format->columns->len; i++) {
        const struct column *column = &g_array_index(format->columns, struct column, i);
        if (column->kind == PAV_FLOAT && pav_is_string(&values[column->field]))
            return false;
    }
    return true;
}

static struct pav_value as_text(const struct pav_value *value, char buffer[G_ASCII_DTOSTR_BUF_SIZE])
{
    if (pav_is_string(value))
        return *value;
    *buffer = '\0';
    if (value->kind == PAV_FLOAT)
        g_ascii_formatd(buffer, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", value->as.f);
    else if (value->kind == PAV_UINT)
        g_snprintf(buffer, G_ASCII_DTOSTR_BUF_SIZE, "%" PRIu64, value->as.u);
    else if (value->kind != PAV_NONE)
        g_snprintf(buffer, G_ASCII_DTOSTR_BUF_SIZE, "%" PRId64, value->as.i);
    return pav_text(buffer);
}

static void encode_text(GByteArray *raw, const struct column *column, const struct pav_value *value)
{
    char buffer[G_ASCII_DTOSTR_BUF_SIZE];
    struct pav_value text = as_text(value, buffer);
    uint32_t start = raw->len;
    put_bytes(raw, text.as.text, start < MAX_RECORD ? MIN(text.length, MAX_TEXT) : 0);
    put_zeroes(raw, column->kind != PAV_BYTES);
    uint32_t location = (raw->len - start) << 16 | start;
    memcpy(raw->data + column->offset, &location, sizeof location);
}

void format_encode(const struct format *format, GByteArray *raw, int32_t tid,
                   const struct pav_value *values)
{
    const struct {
        uint16_t type, flags;
        int32_t tid;
    } common = {(uint16_t)format->id, 0, tid};
    g_byte_array_set_size(raw, 0);
    put_zeroes(raw, format->fixed_size);
    memcpy(raw->data, &common, sizeof common);
    for (guint i = 0; i < format->columns->len; i++) {
        const struct column *column = &g_array_index(format->columns, struct column, i);
        const struct pav_value *value = &values[column->field];
        if (column->kind == PAV_FLOAT)
            memcpy(raw->data + column->offset,
                   &(double){pav_is_number(value) ? pav_to_double(value) : NAN}, sizeof(double));
        else if (!is_number(column->kind))
            encode_text(raw, column, value);
        else if (is_number(value->kind))
            memcpy(raw->data + column->offset, &value->as, sizeof value->as);
    }
}

/* ---- Descriptions ---------------------------------------------------------------------------- */

static void describe_field(GString *text, const char *type, const char *name, uint32_t offset,
                           uint32_t size, bool is_signed)
{
    g_string_append_printf(text, "\tfield:%s %s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", type, name,
                           offset, size, is_signed);
}

static void describe_column(GString *text, GString *pattern, GString *arguments,
                            const struct column *column)
{
    const char *space = pattern->len ? " " : "";
    if (column->kind == PAV_FLOAT) {
        describe_field(text, "double", column->name, column->offset, sizeof(double), true);
        return;
    }
    if (is_number(column->kind)) {
        bool is_signed = column->kind != PAV_UINT;
        describe_field(text, is_signed ? "s64" : "u64", column->name, column->offset,
                       sizeof(uint64_t), is_signed);
        g_string_append_printf(pattern, "%s%s=%%ll%c", space, column->name, is_signed ? 'd' : 'u');
        g_string_append_printf(arguments, ", REC->%s", column->name);
        return;
    }
    describe_field(text, column->kind == PAV_BYTES ? "__data_loc u8[]" : "__data_loc char[]",
                   column->name, column->offset, sizeof(uint32_t), false);
    if (column->kind != PAV_BYTES) {
        size_t hidden = g_str_has_prefix(column->name, DIGITS_PREFIX) ? strlen(DIGITS_PREFIX) : 0;
        g_string_append_printf(pattern, "%s%s=%%s", space, column->name + hidden);
        g_string_append_printf(arguments, ", __get_str(%s)", column->name);
    }
}

static void put_sized(GByteArray *out, const GString *text)
{
    put_u64(out, text->len);
    put_bytes(out, text->str, text->len);
}

static void put_format(GByteArray *out, const struct format *format)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) pattern = g_string_new(NULL);
    g_autoptr(GString) arguments = g_string_new(NULL);
    g_string_printf(text, "name: %s\nID: %u\nformat:\n", format->event, format->id);
    describe_field(text, "unsigned short", "common_type", 0, 2, false);
    describe_field(text, "unsigned char", "common_flags", 2, 1, false);
    describe_field(text, "unsigned char", "common_preempt_count", 3, 1, false);
    describe_field(text, "int", "common_pid", 4, 4, true);
    g_string_append_c(text, '\n');
    for (guint i = 0; i < format->columns->len; i++)
        describe_column(text, pattern, arguments,
                        &g_array_index(format->columns, struct column, i));
    g_string_append_printf(text, "\nprint fmt: \"%s\"%s\n", pattern->str, arguments->str);
    put_sized(out, text);
}

/* perf reads the layout of a trace buffer's pages, although it has none. */
static void put_preamble(GByteArray *out)
{
    uint32_t page_size = (uint32_t)sysconf(_SC_PAGESIZE);
    const uint8_t machine[] = {G_BYTE_ORDER == G_BIG_ENDIAN, sizeof(long)};
    put_text(out, "\x17\x08\x44"
                  "tracing0.6");
    put_bytes(out, machine, sizeof machine);
    put_u32(out, page_size);

    g_autoptr(GString) page = g_string_new(NULL);
    describe_field(page, "u64", "timestamp", 0, 8, false);
    describe_field(page, "local_t", "commit", 8, sizeof(long), true);
    describe_field(page, "int", "overwrite", 8, 1, true);
    describe_field(page, "char", "data", 8 + sizeof(long), page_size - 8 - sizeof(long), false);
    put_text(out, "header_page");
    put_sized(out, page);
    put_text(out, "header_event");
    put_u64(out, 0);
    put_u32(out, 0); /* ftrace's own formats */
}

void formats_put_tracing_data(GByteArray *out, const GPtrArray *formats)
{
    put_preamble(out);
    put_u32(out, formats->len); /* A system may be listed any number of times. */
    for (guint i = 0; i < formats->len; i++) {
        const struct format *format = formats->pdata[i];
        put_text(out, format->system);
        put_u32(out, 1);
        put_format(out, format);
    }
    put_u32(out, 0); /* kallsyms */
    put_u32(out, 0); /* printk formats */
    put_u64(out, 0); /* command lines */
}
