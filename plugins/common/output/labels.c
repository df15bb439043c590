#include "common/output/labels.h"

#include "common/output/finding.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum { LONGEST_VALUE = 1000 };

GPtrArray *labels_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

bool label_name_is_valid(const char *name)
{
    return *name && !g_ascii_isdigit(*name) && !g_str_has_prefix(name, "__") &&
           !name[strspn(name, NAME_CHARACTERS)];
}

bool labels_have(const GPtrArray *labels, const char *name)
{
    for (guint i = 0; i < labels->len; i += 2)
        if (strcmp(labels->pdata[i], name) == 0)
            return true;
    return false;
}

/* The hash keeps apart the values that start alike. */
static char *shorten(const char *value)
{
    if (strlen(value) <= LONGEST_VALUE)
        return g_strdup(value);
    int length = (int)(g_utf8_find_prev_char(value, value + LONGEST_VALUE) - value);
    return g_strdup_printf("%.*s... (%08x)", length, value, g_str_hash(value));
}

void labels_add(GPtrArray *labels, const char *name, const char *value)
{
    if (!value || !*value || labels_have(labels, name))
        return;
    g_autofree char *printable = pav_text_printable(value, strlen(value), false);
    g_ptr_array_add(labels, g_strdup(name));
    g_ptr_array_add(labels, shorten(printable));
}

/* `str(arg0)` becomes str_arg0. */
static char *name_for_key(const GPtrArray *labels, const char *key, const char *const *reserved)
{
    GString *name = g_string_new(NULL);
    for (const char *at = key; *at; at++) {
        if (strchr(NAME_CHARACTERS, *at))
            g_string_append_c(name, *at);
        else if (name->len > 0 && name->str[name->len - 1] != '_' && strpbrk(at, NAME_CHARACTERS))
            g_string_append_c(name, '_');
    }
    while (!label_name_is_valid(name->str) || labels_have(labels, name->str) ||
           g_strv_contains(reserved, name->str))
        g_string_prepend(name, "by_");
    return g_string_free(name, FALSE);
}

static void add_key(GPtrArray *labels, const char *key, const struct pav_field *field,
                    const struct pav_value *value, const char *const *reserved)
{
    g_autofree char *name = name_for_key(labels, key, reserved);
    g_autofree char *text = field_format_exactly(field, value);
    labels_add(labels, name, text);
}

void labels_add_keys(GPtrArray *labels, const struct pav_finding *finding,
                     const char *const *reserved)
{
    for (const char *const *key = finding->keys; *key; key++)
        add_key(labels, *key, finding_field(finding, *key), pav_row_field(finding->row, *key),
                reserved);
    if (finding->by && !*finding->keys)
        add_key(labels, finding->by, NULL, &finding->key, reserved);
}
