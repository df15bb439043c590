/* Decodes the packed fields of a .NET event. */
#pragma once

#include <pavcore/helpers.h>

#include <glib.h>

/* Up to DOTNET_BOOL8, these are the type codes of nettrace metadata. */
enum dotnet_code {
    DOTNET_STRUCT = 1,
    DOTNET_BOOL = 3,
    DOTNET_CHAR = 4,
    DOTNET_I8 = 5,
    DOTNET_U8 = 6,
    DOTNET_I16 = 7,
    DOTNET_U16 = 8,
    DOTNET_I32 = 9,
    DOTNET_U32 = 10,
    DOTNET_I64 = 11,
    DOTNET_U64 = 12,
    DOTNET_F32 = 13,
    DOTNET_F64 = 14,
    DOTNET_DATE = 16,
    DOTNET_GUID = 17,
    DOTNET_TEXT = 18,
    DOTNET_ARRAY = 19,
    DOTNET_VARINT = 20,
    DOTNET_VARUINT = 21,
    DOTNET_FIXED_ARRAY = 22,
    DOTNET_UTF8 = 23,           /* One byte. An array of them is text. */
    DOTNET_RELATIVE_ARRAY = 24, /* These two have only a place and a size where the field is. */
    DOTNET_ABSOLUTE_ARRAY = 25,
    DOTNET_BOOL8 = 26,
    DOTNET_POINTER,
    DOTNET_COMPUTED, /* An unsigned number that is not in the payload. These come last. */
    DOTNET_OPAQUE,   /* Of unknown size, so the fields after it cannot be found. */
};

enum { DOTNET_MAX_FIELDS = 512 };

struct dotnet_field {
    const char *name;
    enum dotnet_code code;
    uint32_t flags; /* pav_field_flags */
    const char *unit;
    const char *help;
    uint32_t span;  /* Of an array: how many of the fields that follow describe one element. */
    uint32_t count; /* Of a fixed array: how many elements it has. */
};

/* Structs are flattened into their members. */
struct dotnet_layout {
    const struct dotnet_field *fields;
    uint32_t n_fields;
    void (*compute)(struct pav_value *values); /* Fills in the computed fields; may be NULL. */
};

struct dotnet_payload {
    const uint8_t *data;
    uint32_t size;
    uint8_t pointer_size;
    uint8_t bool_size; /* Zero until dotnet_payload_split meets a bool. */
};

/* The kind of value that a field ends up as. */
uint32_t dotnet_code_kind(enum dotnet_code code);

/* Gives values[i] to fields[i], for the first `count` fields; those that the payload is too short
 * for are absent. Whatever will become text is left as PAV_BYTES that point into the payload. */
void dotnet_payload_split(struct dotnet_payload *payload, const struct dotnet_layout *layout,
                          uint32_t count, struct pav_value *values);

/* The text of such a PAV_BYTES value, to g_free; NULL if it has none. */
char *dotnet_payload_text(const struct dotnet_payload *payload, const struct dotnet_field *field,
                          const struct pav_value *bytes);
