#include "record.h"

#include "words.h"

#include "common/io/call.h"

#define NAME(text)                                                                                 \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static const struct piece key_names[KEY_OTHER] = {
    [KEY_HOST] = NAME("hostname"),
    [KEY_PID] = NAME("pid"),
    [KEY_TID] = NAME("tid"),
    [KEY_FUNCTION] = NAME("function_name"),
    [KEY_START] = NAME("time_start"),
    [KEY_END] = NAME("time_end"),
    [KEY_WRAPPER_START] = NAME("wrapper_time_start"),
    [KEY_STATE] = NAME("return_state"),
    [KEY_ERRNO] = NAME("return_state_detail_errno_value"),
    [KEY_TRACED_NAME] = NAME("traced_filename"),
    [KEY_DESCRIPTOR] = NAME("file_type_descriptor"),
    [KEY_STREAM] = NAME("file_type_stream"),
    [KEY_MPI_FILE] = NAME("file_type_mpi_file"),
    [KEY_READ_BYTES] = NAME("function_data_read_bytes"),
    [KEY_WRITTEN_BYTES] = NAME("function_data_written_bytes"),
    [KEY_POSITION] = NAME("function_data_position"),
    [KEY_RELATIVE_TO] = NAME("function_data_relative_to"),
    [KEY_OFFSET] = NAME("function_data_offset"),
    [KEY_NEW_OFFSET] = NAME("function_data_new_offset_relative_to_beginning_of_file"),
    [KEY_FILE_NAME] = NAME("function_data_file_name"),
    [KEY_MODE] = NAME("function_data_mode"),
    [KEY_DEVICE] = NAME("function_data_id_device_id"),
    [KEY_INODE] = NAME("function_data_id_inode_nr"),
    [KEY_TYPE] = NAME("function_data_type"),
    [KEY_CHILD] = NAME("function_data_pid"),
    [KEY_COMMAND] = NAME("function_data_cmd"),
    [KEY_COMMAND_DESCRIPTOR] = NAME("function_data_cmd_data_new_descriptor"),
    [KEY_NEW_DESCRIPTOR] = NAME("function_data_new_descriptor"),
    [KEY_OPENED_DESCRIPTOR] = NAME("function_data_descriptor"),
    [KEY_FILENO] = NAME("function_data_file_descriptor"),
    [KEY_READ_END] = NAME("function_data_descriptor1"),
    [KEY_WRITE_END] = NAME("function_data_descriptor2"),
};

/* Every key of every line is looked up, so the table is open-addressed and the hash trivial. */
static uint8_t slots[256];

static uint8_t first_slot(const char *name, size_t length)
{
    return (uint8_t)(length * 37 + name[0] * 11 + name[length - 1]);
}

__attribute__((constructor)) static void fill_slots(void)
{
    memset(slots, KEY_OTHER, sizeof slots);
    for (enum key key = 0; key < KEY_OTHER; key++) {
        uint8_t slot = first_slot(key_names[key].text, key_names[key].length);
        while (slots[slot] != KEY_OTHER)
            slot++;
        slots[slot] = key;
    }
}

enum key key_find(const char *name, size_t length)
{
    if (length == 0)
        return KEY_OTHER;
    for (uint8_t slot = first_slot(name, length); slots[slot] != KEY_OTHER; slot++) {
        struct piece known = key_names[slots[slot]];
        if (known.length == length && memcmp(known.text, name, length) == 0)
            return slots[slot];
    }
    return KEY_OTHER;
}

const char *key_name(enum key key)
{
    return key_names[key].text;
}

void record_add_word(struct record *record, struct piece word)
{
    if (piece_is(word, "append"))
        record->flags |= IO_APPEND;
    else if (piece_is(word, "trunc"))
        record->flags |= IO_TRUNCATING;
    else if (piece_is(word, "cloexec"))
        record->flags |= IO_CLOEXEC;
    else if (piece_is(word, "sync") || piece_is(word, "dsync"))
        record->flags |= IO_SYNCHRONOUS;
    else if (piece_is(word, "initial_append"))
        record->flags |= IO_LOSES_PLACE;
}

bool record_integer(const struct record *record, enum key key, int64_t *number)
{
    if (!record_has(record, key) || record->values[key].length == 0)
        return false;
    const char *at = record->values[key].text, *end = at + record->values[key].length;
    bool negative = *at == '-' && end - at > 1;
    uint64_t value = 0;
    for (at += negative; end - at >= 8 && value <= UINT32_MAX; at += 8) {
        if (word_find_non_digit(load_word(at)))
            return false;
        value = value * 100000000 + word_value(load_word(at));
    }
    for (; at < end; at++) {
        unsigned digit = *at - '0';
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *number = (int64_t)(negative ? -value : value);
    return true;
}
