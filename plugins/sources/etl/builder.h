/* Makes up the buffers of a recording from a 32-bit machine, for the tests and the benchmark. All
 * records are of one thread, and all methods at one address. The caller sees that they fit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { BUFFER_SIZE = 4096, N_BUFFERS = 3, EVENTS_LOST = 5 };

struct builder {
    uint8_t bytes[N_BUFFERS * BUFFER_SIZE];
    size_t buffer;
    size_t record;
    size_t size_field;
    size_t at;
};

/* Empties a buffer, and makes it the one that is added to. */
void builder_begin_buffer(struct builder *file, size_t number);
void builder_add_log_header(struct builder *file);
void builder_add_process(struct builder *file, uint64_t ms, const char *program, const char *line);
void builder_add_method(struct builder *file, uint64_t ms, const char *name);
void builder_add_tick(struct builder *file, uint64_t ms);
void builder_add_walk(struct builder *file, uint64_t ms);
