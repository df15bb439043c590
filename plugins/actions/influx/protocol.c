#include "protocol.h"

#include "common/output/json.h"

#include <math.h>

/* In bytes before escaping. A string has to stay below 64 KB, as do a point's tags together. */
enum { MAX_NAME = 256, MAX_TAG = 1024, MAX_STRING = 60000 };

#define EXACT_IN_A_DOUBLE (UINT64_C(1) << 53)

/* Valid UTF-8 of at most `limit` bytes. `copy` receives a string to free, if it took one. */
static const char *clean(const char *text, size_t *length, size_t limit, char **copy)
{
    if (*length <= limit && g_utf8_validate_len(text, *length, NULL))
        return text;
    enum { LONGEST_CHARACTER = 4 };
    *copy = g_utf8_make_valid(text, MIN(*length, limit + LONGEST_CHARACTER));
    *length = strlen(*copy);
    if (*length > limit)
        *length = g_utf8_find_prev_char(*copy, *copy + limit + 1) - *copy;
    return *copy;
}

static bool is_delimiter(char c)
{
    return c == ',' || c == ' ' || c == '=';
}

/* Outside a string there is no way to escape a backslash, so one that would escape what follows it
 * becomes a slash. */
static void put_bare(GString *line, const char *text, size_t length, bool escape_equals)
{
    for (size_t i = 0; i < length; i++) {
        char c = text[i];
        if (c == '\n' || (is_delimiter(c) && (c != '=' || escape_equals)))
            g_string_append_c(line, '\\');
        else if (c == '\\' && (i + 1 == length || is_delimiter(text[i + 1])))
            c = '/';
        g_string_append_c(line, c == '\n' ? 'n' : c);
    }
}

static GString *escape_name(const char *name, bool escape_equals)
{
    /* `#` would start a comment, `_` is reserved, and a parser skips leading blanks. */
    name += strspn(name, "#_ \t\r");
    name = *name ? name : "unnamed";
    g_autofree char *copy = NULL;
    size_t length = strlen(name);
    name = clean(name, &length, MAX_NAME, &copy);
    GString *escaped = g_string_new(NULL);
    put_bare(escaped, name, length, escape_equals);
    g_string_replace(escaped, "\\\"", "/\"", 0);
    return escaped;
}

char *protocol_measurement(const char *name)
{
    return g_string_free(escape_name(name, false), FALSE);
}

const char *protocol_key(const char *name, GHashTable *taken)
{
    GString *key = escape_name(name, true);
    while (g_hash_table_contains(taken, key->str) || strcmp(key->str, "time") == 0 ||
           strcmp(key->str, "field") == 0)
        g_string_append_c(key, '_');
    char *text = g_string_free(key, FALSE);
    g_hash_table_add(taken, text);
    return text;
}

/* The spelling of a number, a truth or bytes, none of which needs escaping. */
static void put_plain(GString *line, const struct pav_value *value, size_t limit)
{
    if (value->kind == PAV_BYTES) {
        for (size_t i = 0; i < MIN(value->length, limit / 2); i++)
            g_string_append_printf(line, "%02x", (unsigned char)value->as.text[i]);
    } else {
        json_put_value(line, value);
    }
}

void protocol_put_tag(GString *line, const char *key, const struct pav_value *value)
{
    if (value->kind == PAV_NONE || (pav_is_string(value) && value->length == 0))
        return;
    g_string_append_c(line, ',');
    g_string_append(line, key);
    g_string_append_c(line, '=');
    if (value->kind != PAV_TEXT) {
        put_plain(line, value, MAX_TAG);
        return;
    }
    g_autofree char *copy = NULL;
    size_t length = value->length;
    const char *text = clean(value->as.text, &length, MAX_TAG, &copy);
    put_bare(line, text, length, true);
}

static void put_key(GString *line, const char *key, const char *ending)
{
    g_string_append(line, key);
    for (; *ending; ending++)
        g_string_append_c(line, *ending);
}

static void put_escaped_string(GString *line, const char *text, size_t length)
{
    g_autofree char *copy = NULL;
    text = clean(text, &length, MAX_STRING, &copy);
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\n') {
            g_string_append(line, "\\\\n");
            continue;
        }
        if (text[i] == '"' || text[i] == '\\')
            g_string_append_c(line, '\\');
        g_string_append_c(line, text[i]);
    }
}

static void put_string(GString *line, const char *key, const char *ending,
                       const struct pav_value *value)
{
    put_key(line, key, ending);
    if (value->kind == PAV_TEXT)
        put_escaped_string(line, value->as.text, value->length);
    else
        put_plain(line, value, MAX_STRING);
    g_string_append_c(line, '"');
    g_string_append_c(line, ',');
}

/* InfluxDB 1.x has no unsigned integers. */
static bool fits_integer(const struct pav_value *value)
{
    return value->kind == PAV_INT || value->kind == PAV_BOOL ||
           (value->kind == PAV_UINT && value->as.u <= INT64_MAX);
}

static void put_integer(GString *line, const char *key, const char *ending,
                        const struct pav_value *value)
{
    if (!fits_integer(value)) {
        put_string(line, key, "_text=\"", value);
        return;
    }
    put_key(line, key, ending);
    json_put_int(line, value->as.i);
    g_string_append_c(line, 'i');
    g_string_append_c(line, ',');
}

static void put_float(GString *line, const char *key, const struct pav_value *value)
{
    put_key(line, key, "=");
    if (value->kind == PAV_BOOL)
        json_put_int(line, value->as.i);
    else
        json_put_value(line, value);
    g_string_append_c(line, ',');
    if (value->kind != PAV_FLOAT && fabs(pav_to_double(value)) >= (double)EXACT_IN_A_DOUBLE)
        put_integer(line, key, "_exact=", value);
}

bool protocol_put_field(GString *line, const char *key, uint32_t kind,
                        const struct pav_value *value)
{
    if (value->kind == PAV_NONE)
        return true;
    if (value->kind == PAV_FLOAT && !isfinite(value->as.f))
        return false;
    if (kind == PAV_TEXT || kind == PAV_BYTES)
        put_string(line, key, "=\"", value);
    else if (pav_is_string(value) || (kind == PAV_BOOL && value->kind != PAV_BOOL))
        put_string(line, key, "_text=\"", value);
    else if (kind == PAV_BOOL)
        put_key(line, key, value->as.i ? "=true," : "=false,");
    else if (kind == PAV_INT || kind == PAV_UINT)
        put_integer(line, key, "=", value);
    else
        put_float(line, key, value);
    return true;
}
