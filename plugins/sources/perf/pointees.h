/* Reads what a system call's arguments point to, while its thread is in the call. */
#pragma once

#include "common/tracepoints/tracepoint.h"

/* Returns how many bytes could be read, up to the first page that is not mapped. */
size_t read_memory(int32_t tid, uint64_t address, void *buffer, size_t size);

/* Whether a rule names a field, */
bool field_is_named(const struct tracepoint *tracepoint, const struct pav_event *event,
                    const struct tracepoint_field *field);
/* or it is in every finding. */
bool field_is_wanted(const struct tracepoint *tracepoint, const struct pav_event *event,
                     const struct tracepoint_field *field);

/* Fills in the record's fields that have a `pointee`, and appends their texts at `*size`, which
 * grows. Returns false if any that is wanted could not be read. */
bool pointees_read(const struct tracepoint *tracepoint, const struct pav_event *event, int32_t tid,
                   uint8_t *record, size_t *size, size_t capacity);
