#include "metadata.h"

enum { TAG_FIELDS = 2, DEEPEST_NESTING = 16 };

struct parser {
    GArray *fields;
    unsigned depth;
    bool failed;
};

static struct dotnet_field *field_at(struct parser *parser, guint index)
{
    return &g_array_index(parser->fields, struct dotnet_field, index);
}

static void clear_field(void *field)
{
    g_free((char *)((struct dotnet_field *)field)->name);
}

static void add_field(struct parser *parser, uint32_t code, enum dotnet_code last_known)
{
    bool known =
        (code >= DOTNET_BOOL && code <= DOTNET_F64) || (code >= DOTNET_DATE && code <= last_known);
    struct dotnet_field field = {g_strdup(""), known ? code : DOTNET_OPAQUE};
    g_array_append_val(parser->fields, field);
    parser->failed |= parser->fields->len > DOTNET_MAX_FIELDS;
}

/* Puts `name` before the names of the fields from `first` on, as in Order.Id. */
static void name_fields(struct parser *parser, guint first, const char *name)
{
    for (guint i = first; *name && i < parser->fields->len; i++) {
        struct dotnet_field *field = field_at(parser, i);
        char *joined = g_strconcat(name, *field->name ? "." : "", field->name, NULL);
        clear_field(field);
        field->name = joined;
    }
}

/* In the original form of a field list, each name follows its type, and there are no arrays. */
static void read_plain_list(struct parser *parser, struct cursor *in)
{
    parser->failed |= ++parser->depth > DEEPEST_NESTING;
    for (uint32_t left = cursor_u32(in); left > 0 && !parser->failed; left--) {
        guint first = parser->fields->len;
        uint32_t code = cursor_u32(in);
        if (code == DOTNET_STRUCT)
            read_plain_list(parser, in);
        else
            add_field(parser, code, DOTNET_TEXT);
        g_autofree char *name = cursor_utf16_text(in);
        name_fields(parser, first, name);
        parser->failed |= in->overrun;
    }
    parser->depth--;
}

static void read_tagged_list(struct parser *parser, struct cursor *in);

static void read_tagged_type(struct parser *parser, struct cursor *in)
{
    parser->failed |= ++parser->depth > DEEPEST_NESTING;
    guint index = parser->fields->len;
    uint32_t code = cursor_u32(in);
    if (code == DOTNET_STRUCT)
        read_tagged_list(parser, in);
    else
        add_field(parser, code, DOTNET_ARRAY);
    if (code == DOTNET_ARRAY && !parser->failed) {
        read_tagged_type(parser, in);
        field_at(parser, index)->span = parser->fields->len - index - 1;
        parser->failed |= field_at(parser, index)->span == 0;
    }
    parser->depth--;
}

static void read_tagged_list(struct parser *parser, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left > 0 && !parser->failed; left--) {
        guint first = parser->fields->len;
        struct cursor field = cursor_part(in, (size_t)cursor_u32(in) - sizeof(uint32_t));
        g_autofree char *name = cursor_utf16_text(&field);
        read_tagged_type(parser, &field);
        name_fields(parser, first, name);
        parser->failed |= field.overrun;
    }
}

static void read_fields(struct parser *parser, struct cursor *in)
{
    read_plain_list(parser, in);
    while (cursor_left(in) > 0 && !parser->failed) {
        uint32_t size = cursor_u32(in);
        uint8_t kind = cursor_u8(in);
        struct cursor tag = cursor_part(in, size);
        if (kind == TAG_FIELDS) {
            g_array_set_size(parser->fields, 0);
            read_tagged_list(parser, &tag);
        }
    }
}

/* A counter's fields are wrapped in a struct that says nothing. */
static void unwrap_counter(struct parser *parser)
{
    for (guint i = 0; i < parser->fields->len; i++) {
        struct dotnet_field *field = field_at(parser, i);
        if (g_str_has_prefix(field->name, "Payload.")) {
            char *inner = g_strdup(field->name + strlen("Payload."));
            clear_field(field);
            field->name = inner;
        }
    }
}

static struct metadata *metadata_new(void)
{
    struct metadata *metadata = g_new0(struct metadata, 1);
    metadata->fields = g_array_new(false, false, sizeof(struct dotnet_field));
    g_array_set_clear_func(metadata->fields, clear_field);
    return metadata;
}

static struct metadata *complete(struct metadata *metadata, struct parser *parser)
{
    if (parser->failed)
        g_array_set_size(parser->fields, 0);
    if (!*metadata->name) {
        g_free(metadata->name);
        metadata->name = g_strdup_printf("Event%u", metadata->id);
    }
    if (g_str_equal(metadata->name, DOTNET_COUNTERS))
        unwrap_counter(parser);
    return metadata;
}

struct metadata *metadata_parse(struct cursor in)
{
    struct metadata *metadata = metadata_new();
    metadata->number = cursor_u32(&in);
    metadata->provider = cursor_utf16_text(&in);
    metadata->id = cursor_u32(&in);
    metadata->name = cursor_utf16_text(&in);
    cursor_u64(&in); /* Keywords */
    metadata->version = cursor_u32(&in);
    cursor_u32(&in); /* Level */
    if (in.overrun) {
        metadata_free(metadata);
        return NULL;
    }
    struct parser parser = {.fields = metadata->fields};
    read_fields(&parser, &in);
    return complete(metadata, &parser);
}

/* ---- Version 6 ------------------------------------------------------------------------------- */

static void read_v6_list(struct parser *parser, struct cursor *in, bool is_element);

static void read_v6_type(struct parser *parser, struct cursor *in, bool is_element)
{
    parser->failed |= ++parser->depth > DEEPEST_NESTING;
    guint index = parser->fields->len;
    uint32_t code = cursor_u8(in);
    bool is_remote = code == DOTNET_RELATIVE_ARRAY || code == DOTNET_ABSOLUTE_ARRAY;
    if (code == DOTNET_STRUCT)
        read_v6_list(parser, in, is_element);
    else
        add_field(parser, code, DOTNET_BOOL8);
    parser->failed |= is_remote && is_element; /* It could repeat the payload without end. */
    if ((is_remote || code == DOTNET_ARRAY || code == DOTNET_FIXED_ARRAY) && !parser->failed) {
        read_v6_type(parser, in, true);
        struct dotnet_field *array = field_at(parser, index);
        array->span = parser->fields->len - index - 1;
        array->count = code == DOTNET_FIXED_ARRAY ? cursor_u16(in) : 0;
        parser->failed |= array->span == 0 || (code == DOTNET_FIXED_ARRAY && array->count == 0);
    }
    parser->depth--;
}

static void read_v6_list(struct parser *parser, struct cursor *in, bool is_element)
{
    for (uint16_t left = cursor_u16(in); left > 0 && !in->overrun; left--) {
        guint first = parser->fields->len;
        struct cursor field = cursor_part(in, cursor_u16(in));
        if (parser->failed)
            continue;
        g_autofree char *name = cursor_counted_text(&field);
        read_v6_type(parser, &field, is_element);
        name_fields(parser, first, name);
        parser->failed |= field.overrun;
    }
}

/* Without one, it is taken to be the newest. */
static uint32_t find_version(struct cursor options)
{
    enum { OPCODE = 1, KEYWORDS = 3, MESSAGE, DESCRIPTION, PAIR, GUID, LEVEL, VERSION };
    static const uint8_t sizes[] = {[OPCODE] = 1, [KEYWORDS] = 8, [GUID] = 16, [LEVEL] = 1};
    static const uint8_t n_texts[VERSION] = {[MESSAGE] = 1, [DESCRIPTION] = 1, [PAIR] = 2};
    uint8_t kind;
    while ((kind = cursor_u8(&options)) > 0 && kind < VERSION) {
        cursor_take(&options, sizes[kind]);
        for (unsigned i = 0; i < n_texts[kind]; i++)
            cursor_counted(&options);
    }
    return kind == VERSION ? cursor_u8(&options) : UINT32_MAX;
}

struct metadata *metadata_parse_v6(struct cursor in)
{
    struct metadata *metadata = metadata_new();
    struct parser parser = {.fields = metadata->fields};
    metadata->number = (uint32_t)cursor_leb128(&in);
    metadata->provider = cursor_counted_text(&in);
    metadata->id = (uint32_t)cursor_leb128(&in);
    metadata->name = cursor_counted_text(&in);
    read_v6_list(&parser, &in, false);
    if (in.overrun) {
        metadata_free(metadata);
        return NULL;
    }
    metadata->version = find_version(cursor_part(&in, cursor_u16(&in)));
    return complete(metadata, &parser);
}

void metadata_free(void *data)
{
    struct metadata *metadata = data;
    if (!metadata)
        return;
    g_free(metadata->provider);
    g_free(metadata->name);
    g_array_unref(metadata->fields);
    g_free(metadata);
}
