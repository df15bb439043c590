#include "names.h"

void names_init(struct names *names, unsigned capacity)
{
    *names =
        (struct names){.texts = g_new0(char *, capacity),
                       .capacity = capacity,
                       .numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void names_clear(struct names *names)
{
    g_clear_pointer(&names->numbers, g_hash_table_unref);
    g_clear_pointer(&names->texts, g_free);
}

int names_intern(struct names *names, struct piece name)
{
    if (names->count > 0 && piece_is(name, names->texts[names->last]))
        return (int)names->last;
    if (name.length > MAX_NAME_LENGTH)
        return -1;
    char text[MAX_NAME_LENGTH + 1];
    memcpy(text, name.text, name.length);
    text[name.length] = '\0';

    void *number;
    if (!g_hash_table_lookup_extended(names->numbers, text, NULL, &number)) {
        if (names->count == names->capacity)
            return -1;
        number = GUINT_TO_POINTER(names->count);
        names->texts[names->count] = g_strdup(text);
        g_hash_table_insert(names->numbers, names->texts[names->count++], number);
    }
    names->last = GPOINTER_TO_UINT(number);
    return (int)names->last;
}
