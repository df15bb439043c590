#include "pointees.h"

#include <sys/uio.h>

#include "common/tracepoints/texts.h"

size_t read_memory(int32_t tid, uint64_t address, void *buffer, size_t size)
{
    struct iovec local = {buffer, size};
    struct iovec remote = {GSIZE_TO_POINTER(address), size};
    ssize_t count = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    return MAX(count, 0);
}

bool field_is_named(const struct tracepoint *tracepoint, const struct pav_event *event,
                    const struct tracepoint_field *field)
{
    for (uint64_t i = 0; i < event->n_wanted; i++)
        if (event->wanted[i] == field - tracepoint->fields)
            return true;
    return false;
}

bool field_is_wanted(const struct tracepoint *tracepoint, const struct pav_event *event,
                     const struct tracepoint_field *field)
{
    return !(field->declared.flags & PAV_FIELD_PRIVATE) || field_is_named(tracepoint, event, field);
}

static bool read_text(const struct tracepoint_field *field, int32_t tid, uint64_t address,
                      uint8_t *record, size_t *size, size_t capacity)
{
    char *text = (char *)record + *size;
    size_t room = MIN(capacity - *size, TEXT_CAPACITY);
    uint32_t length = room > 1 ? read_memory(tid, address, text, room - 1) : 0;
    if (length == 0)
        return false;
    if (field->pointee.max_length)
        length = MIN(length, field->pointee.max_length);
    if (field->declared.kind == PAV_TEXT && !field->holds_nuls) {
        length = strnlen(text, length);
        text[length++] = '\0';
    }
    memcpy(record + field->offset, &(uint32_t){length << 16 | *size}, sizeof(uint32_t));
    *size += length;
    return true;
}

static bool read_member(const struct tracepoint_field *field, int32_t tid, uint64_t address,
                        uint8_t *record)
{
    if (read_memory(tid, address + field->pointee.offset, record + field->offset, field->size) <
        field->size)
        return false;
    memcpy(record + field->pointers_offset, &address, sizeof address);
    return true;
}

bool pointees_read(const struct tracepoint *tracepoint, const struct pav_event *event, int32_t tid,
                   uint8_t *record, size_t *size, size_t capacity)
{
    bool is_whole = true;
    for (const struct tracepoint_field *field = tracepoint->fields;
         field < tracepoint->fields + tracepoint->n_fields; field++) {
        bool is_text = field->shape == TRACEPOINT_DATA_LOC;
        if (!field->pointee.pointer || field->offset + field->size > *size)
            continue;
        memset(record + (is_text ? field->offset : field->pointers_offset), 0,
               is_text ? sizeof(uint32_t) : sizeof(uint64_t));
        const struct tracepoint_field *pointer = &tracepoint->fields[field->pointee.pointer - 1];
        uint64_t address = tracepoint_decode(pointer, record, *size, NULL).as.u;
        if (address && field_is_wanted(tracepoint, event, field))
            is_whole &= is_text ? read_text(field, tid, address, record, size, capacity)
                                : read_member(field, tid, address, record);
    }
    return is_whole;
}
