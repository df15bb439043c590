/* A nettrace metadata record, which describes one type of event. */
#pragma once

#include "common/dotnet/catalog.h"
#include "common/parse/cursor.h"

/* Version 6 has text as a length and UTF-8. */
static inline struct cursor cursor_counted(struct cursor *in)
{
    return cursor_part(in, cursor_leb128(in));
}

/* To g_free. */
static inline char *cursor_counted_text(struct cursor *in)
{
    struct cursor text = cursor_counted(in);
    return g_utf8_make_valid((const char *)text.at, (gssize)cursor_left(&text));
}

struct metadata {
    uint32_t number; /* What events refer to it by. */
    char *provider;
    char *name;
    uint32_t id;
    uint32_t version;
    GArray *fields; /* Of struct dotnet_field. Empty if they cannot be made out. */

    /* For the reader's user to fill in. */
    const struct dotnet_type *type;
    enum dotnet_use use;
    bool has_command_line;
};

/* For versions 4 and 6 of the format. NULL if it is damaged. */
struct metadata *metadata_parse(struct cursor in);
struct metadata *metadata_parse_v6(struct cursor in);
void metadata_free(void *metadata);
