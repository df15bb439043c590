/* The pieces of InfluxDB's line protocol. Whatever a text holds, it stays inside its own piece. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

/* Both escape a name, and avoid those that a server reserves. This one is to g_free. */
char *protocol_measurement(const char *name);
/* The key differs from those in `taken`, which gains it and owns it. */
const char *protocol_key(const char *name, GHashTable *taken);

/* Appends ",key=value", unless the value is absent or empty. Keys are escaped already. */
void protocol_put_tag(GString *line, const char *key, const struct pav_value *value);

/* Appends "key=value,". A server fixes a field's type at its first write, so the type follows
 * `kind` and never the value. A value that the type cannot hold goes into KEY_text, and an integer
 * that a float rounds goes into KEY_exact as well. Returns false for a NaN or an infinity, which it
 * leaves out. */
bool protocol_put_field(GString *line, const char *key, uint32_t kind,
                        const struct pav_value *value);
