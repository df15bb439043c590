#include "common/output/json.h"

#include <float.h>
#include <math.h>
#include <pavcore/helpers.h>

void json_put_key(GString *out, const char *key)
{
    json_put_next(out);
    json_put_text(out, key);
    json_put_syntax(out, ": ");
}

static bool is_plain(char c)
{
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Returns how many bytes the character took. */
static size_t put_special(GString *out, const char *text, size_t available)
{
    gunichar c = *text ? g_utf8_get_char_validated(text, (gssize)available) : 0;
    if (!g_unichar_validate(c)) {
        g_string_append(out, "\\ufffd");
        return 1;
    }
    GUnicodeType type = g_unichar_type(c);
    bool invisible = type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
                     type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
    if (c == '"' || c == '\\')
        g_string_append(out, c == '"' ? "\\\"" : "\\\\");
    else if (c == '\n' || c == '\t')
        g_string_append(out, c == '\n' ? "\\n" : "\\t");
    else if (invisible && c <= UINT16_MAX)
        g_string_append_printf(out, "\\u%04x", c);
    else
        g_string_append_unichar(out, c);
    return g_utf8_next_char(text) - text;
}

static void put_escaped(GString *out, const char *text, size_t length)
{
    g_string_append_c(out, '"');
    for (size_t at = 0; at < length;) {
        size_t start = at;
        while (at < length && is_plain(text[at]))
            at++;
        g_string_append_len(out, text + start, (gssize)(at - start));
        if (at < length)
            at += put_special(out, text + at, length - at);
    }
    g_string_append_c(out, '"');
}

/* is_plain for eight bytes at once: any other byte leaves a top bit set in one of the four. */
static bool is_plain_word(uint64_t word)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t too_low = word - ones * ' ', too_high = (word + ones) | word;
    uint64_t quote = (word ^ ones * '"') - ones, backslash = (word ^ ones * '\\') - ones;
    return !((too_low | too_high | quote | backslash) & ones << 7);
}

/* Stops at the first byte that needs a closer look. */
static bool copy_plain(char *to, const char *text, size_t length)
{
    size_t at = 0;
    for (uint64_t word; length - at >= sizeof word; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        if (!is_plain_word(word))
            return false;
        memcpy(to + at, &word, sizeof word);
    }
    for (; at < length && is_plain(text[at]); at++)
        to[at] = text[at];
    return at == length;
}

void json_put_text_len(GString *out, const char *text, size_t length)
{
    size_t start = out->len;
    char *quoted = json_extend(out, length + 2);
    quoted[0] = quoted[length + 1] = '"';
    if (!copy_plain(quoted + 1, text, length))
        put_escaped(g_string_truncate(out, start), text, length);
}

void json_put_text(GString *out, const char *text)
{
    if (text)
        json_put_text_len(out, text, strlen(text));
    else
        g_string_append(out, "null");
}

/* Pads with zeros to `width`. Several times as fast as printf. */
static inline void put_digits(GString *out, uint64_t number, size_t width)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    enum { MOST_DIGITS = 20 };
    size_t length = 1;
    for (uint64_t power = 10; length < MOST_DIGITS && number >= power; power *= 10)
        length++;
    length = MAX(length, width);
    char *digits = json_extend(out, length);
    for (; length >= 2; length -= 2, number /= 100)
        memcpy(digits + length - 2, pairs + number % 100 * 2, 2);
    if (length > 0)
        digits[0] = (char)('0' + number);
}

/* Returns the magnitude. */
static uint64_t put_sign(GString *out, int64_t number)
{
    if (number >= 0)
        return number;
    g_string_append_c(out, '-');
    return -(uint64_t)number;
}

void json_put_uint(GString *out, uint64_t number)
{
    put_digits(out, number, 1);
}

void json_put_int(GString *out, int64_t number)
{
    put_digits(out, put_sign(out, number), 1);
}

/* For 1e-4 to 1e15, where printf would write the same ten times more slowly. The size is
 * mantissa / 2^shift, and with `places` decimals it is digits / scale. All of it is exact. */
static void put_everyday_double(GString *out, double size)
{
    typedef unsigned __int128 wide;
    int exponent = 0;
    uint64_t mantissa = (uint64_t)(frexp(size, &exponent) * 0x1p53);
    int shift = DBL_MANT_DIG - exponent;
    /* Below a power of two, the doubles lie twice as close. */
    unsigned closeness = mantissa == UINT64_C(1) << 52 ? 4 : 2;

    uint64_t digits = 0;
    int places = 0;
    for (wide scale = 1;; scale *= 10, places++) {
        wide exact = mantissa * scale;
        digits = (uint64_t)((exact + ((wide)1 << (shift - 1))) >> shift);
        wide rounded = (wide)digits << shift;
        if (closeness * (MAX(exact, rounded) - MIN(exact, rounded)) < scale)
            break;
    }
    put_digits(out, digits, places + 1);
    if (places > 0)
        g_string_insert_c(out, (gssize)out->len - places, '.');
}

void json_put_double(GString *out, double number)
{
    if (fabs(number) >= 1e-4 && fabs(number) < 1e15) {
        if (number < 0)
            g_string_append_c(out, '-');
        put_everyday_double(out, fabs(number));
        return;
    }
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "null";
    for (size_t i = 0; isfinite(number) && i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, formats[i], number), NULL) == number)
            break;
    g_string_append(out, text);
}

void json_put_seconds(GString *out, int64_t nanoseconds)
{
    uint64_t size = put_sign(out, nanoseconds);
    put_digits(out, size / PAV_SECOND, 1);
    g_string_append_c(out, '.');
    uint64_t fraction = size % PAV_SECOND;
    int width = 9;
    for (; width > 1 && fraction % 10 == 0; width--)
        fraction /= 10;
    put_digits(out, fraction, width);
}

static void put_hex(GString *out, const struct pav_value *bytes)
{
    static const char digits[] = "0123456789abcdef";
    g_string_append_c(out, '"');
    for (uint32_t i = 0; i < bytes->length; i++) {
        g_string_append_c(out, digits[(uint8_t)bytes->as.text[i] >> 4]);
        g_string_append_c(out, digits[bytes->as.text[i] & 0xf]);
    }
    g_string_append_c(out, '"');
}

void json_put_value(GString *out, const struct pav_value *value)
{
    switch (value->kind) {
    case PAV_INT:
        json_put_int(out, value->as.i);
        break;
    case PAV_UINT:
        json_put_uint(out, value->as.u);
        break;
    case PAV_FLOAT:
        json_put_double(out, value->as.f);
        break;
    case PAV_BOOL:
        g_string_append(out, value->as.i ? "true" : "false");
        break;
    case PAV_TEXT:
        json_put_text_len(out, value->as.text, value->length);
        break;
    case PAV_BYTES:
        put_hex(out, value);
        break;
    default:
        g_string_append(out, "null");
    }
}

void json_put_member(GString *out, const char *key, struct pav_value value)
{
    if (value.kind == PAV_NONE)
        return;
    json_put_key(out, key);
    json_put_value(out, &value);
}
