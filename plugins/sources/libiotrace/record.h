/* What a line of either format says, as pieces of that line, before it is understood as a call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum key {
    KEY_HOST,
    KEY_PID,
    KEY_TID,
    KEY_FUNCTION,
    KEY_START,
    KEY_END,
    KEY_WRAPPER_START,
    KEY_STATE,
    KEY_ERRNO,
    KEY_TRACED_NAME,
    KEY_DESCRIPTOR,
    KEY_STREAM,
    KEY_MPI_FILE,
    KEY_READ_BYTES,
    KEY_WRITTEN_BYTES,
    KEY_POSITION,
    KEY_RELATIVE_TO,
    KEY_OFFSET,
    KEY_NEW_OFFSET,
    KEY_FILE_NAME,
    KEY_MODE,
    KEY_DEVICE,
    KEY_INODE,
    KEY_TYPE,
    KEY_CHILD,
    KEY_COMMAND,
    KEY_COMMAND_DESCRIPTOR,
    KEY_NEW_DESCRIPTOR,
    KEY_OPENED_DESCRIPTOR,
    KEY_FILENO,
    KEY_READ_END,
    KEY_WRITE_END,
    KEY_OTHER, /* Any key that is of no use here. */
};

enum { MAX_KEY_LENGTH = 64 };

struct piece {
    const char *text; /* Has no NUL after it. */
    size_t length;
};

struct record {
    uint64_t present; /* A bit for each key. */
    uint16_t flags;   /* The io_call_flags that its arrays name. */
    struct piece values[KEY_OTHER + 1];
};

/* Nested names are joined with `_`, as line protocol has them. */
enum key key_find(const char *name, size_t length);
const char *key_name(enum key key);

/* Takes an element of one of the record's arrays, such as "append". */
void record_add_word(struct record *record, struct piece word);
/* False, with `number` untouched, if the key is absent or holds no integer. One of 2^63 or more,
 * as an inode number may be, wraps round. */
bool record_integer(const struct record *record, enum key key, int64_t *number);

static inline void record_reset(struct record *record)
{
    record->present = 0;
    record->flags = 0;
}

static inline void record_set(struct record *record, enum key key, struct piece value)
{
    record->present |= UINT64_C(1) << key;
    record->values[key] = value;
}

static inline bool record_has(const struct record *record, enum key key)
{
    return record->present >> key & 1;
}

static inline bool piece_is(struct piece piece, const char *text)
{
    return piece.length == strlen(text) && memcmp(piece.text, text, strlen(text)) == 0;
}

static inline bool piece_starts_with(struct piece piece, const char *text)
{
    return piece.length >= strlen(text) && memcmp(piece.text, text, strlen(text)) == 0;
}

static inline bool record_says(const struct record *record, enum key key, const char *text)
{
    return record_has(record, key) && piece_is(record->values[key], text);
}
