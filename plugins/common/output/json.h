/* Appends JSON to a string. Write the brackets yourself; json_put_key and json_put_next see to the
 * commas. The result is valid UTF-8 and safe on a terminal, whatever the text held. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>
#include <string.h>

/* Makes the string longer, and returns the new part. The pieces of JSON are so short that a call to
 * GLib for each would take most of the time. */
static inline char *json_extend(GString *out, size_t size)
{
    size_t start = out->len;
    if (G_LIKELY(size < out->allocated_len - start))
        out->str[out->len += size] = '\0';
    else
        g_string_set_size(out, start + size);
    return out->str + start;
}

/* These two append what is JSON already. */
static inline void json_put_bytes(GString *out, const char *bytes, size_t size)
{
    memcpy(json_extend(out, size), bytes, size);
}

static inline void json_put_syntax(GString *out, const char *syntax)
{
    json_put_bytes(out, syntax, strlen(syntax));
}

/* Starts an element of an array. */
static inline void json_put_next(GString *out)
{
    if (out->len > 0 && out->str[out->len - 1] != '{' && out->str[out->len - 1] != '[')
        json_put_syntax(out, ", ");
}

/* Starts a member of an object. */
void json_put_key(GString *out, const char *key);

/* NULL becomes null. */
void json_put_text(GString *out, const char *text);
void json_put_text_len(GString *out, const char *text, size_t length);
void json_put_int(GString *out, int64_t number);
void json_put_uint(GString *out, uint64_t number);
/* With as many digits as it takes to read back the same; null unless it is finite. */
void json_put_double(GString *out, double number);
/* Nanoseconds as exact decimal seconds. */
void json_put_seconds(GString *out, int64_t nanoseconds);
/* An absent value becomes null, and bytes a string of hex digits. */
void json_put_value(GString *out, const struct pav_value *value);

/* A whole member, or nothing if the value is absent. */
void json_put_member(GString *out, const char *key, struct pav_value value);
