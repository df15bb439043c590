#include "builder.h"

#include <endian.h>
#include <string.h>

enum { BUFFER_HEADER = 72, PID = 40 };
enum { ALLOCATION_TICK = 10, STACK_WALK = 82, METHOD_LOAD = 143, CODE = 0x5000 };

static void put_at(struct builder *file, size_t at, uint64_t number, size_t size)
{
    memcpy(file->bytes + at, &(uint64_t){htole64(number)}, size);
}

static void put(struct builder *file, uint64_t number, size_t size)
{
    put_at(file, file->at, number, size);
    file->at += size;
}

static void put_text(struct builder *file, const char *text, size_t unit)
{
    for (size_t i = 0; i <= strlen(text); i++)
        put(file, (uint8_t)text[i], unit);
}

void builder_begin_buffer(struct builder *file, size_t number)
{
    file->buffer = number * BUFFER_SIZE;
    file->at = file->buffer + BUFFER_HEADER;
    memset(file->bytes + file->buffer, 0, BUFFER_SIZE);
    put_at(file, file->buffer, BUFFER_SIZE, 4);
    put_at(file, file->buffer + 40, number, 1);
}

static void begin_record(struct builder *file, uint8_t form, uint64_t ms)
{
    file->record = file->at;
    put_at(file, file->record + 2, 0xc000 | form, 2);
    put_at(file, file->record + 8, 1, 4);
    put_at(file, file->record + 12, PID, 4);
    put_at(file, file->record + 16, ms, 8);
}

static void begin_kernel_record(struct builder *file, uint8_t group, uint8_t opcode, uint64_t ms)
{
    begin_record(file, 0x01, ms);
    put_at(file, file->record, 3, 2);
    put_at(file, file->record + 6, group << 8 | opcode, 2);
    file->size_field = file->record + 4;
    file->at += 32;
}

static void begin_event(struct builder *file, uint16_t id, uint64_t ms)
{
    begin_record(file, 0x12, ms);
    put_at(file, file->record + 24, UINT64_C(0x4e12ccbce13c0d23), 8);
    put_at(file, file->record + 32, UINT64_C(0xe427ee2eccd91b93), 8);
    put_at(file, file->record + 40, id, 2);
    file->size_field = file->record;
    file->at += 80;
}

static void end_record(struct builder *file)
{
    put_at(file, file->size_field, file->at - file->record, 2);
    file->at += -file->at % 8;
    put_at(file, file->buffer + 48, file->at - file->buffer, 4);
}

void builder_add_log_header(struct builder *file)
{
    begin_kernel_record(file, 0, 0, 0);
    put_at(file, file->at + 36, N_BUFFERS, 4);
    put_at(file, file->at + 44, 4, 4);
    put_at(file, file->at + 48, EVENTS_LOST, 4);
    put_at(file, file->at + 248, 1000, 8);
    put_at(file, file->at + 264, 1, 4);
    file->at += 272;
    end_record(file);
}

void builder_add_process(struct builder *file, uint64_t ms, const char *program, const char *line)
{
    begin_kernel_record(file, 3, 1, ms);
    put_at(file, file->at + 4, PID, 4);
    file->at += 28;
    put_text(file, program, 1);
    put_text(file, line, 2);
    end_record(file);
}

void builder_add_method(struct builder *file, uint64_t ms, const char *name)
{
    begin_event(file, METHOD_LOAD, ms);
    put_at(file, file->at + 16, CODE, 8);
    put_at(file, file->at + 24, 16, 4);
    file->at += 36;
    put_text(file, "Shop", 2);
    put_text(file, name, 2);
    end_record(file);
}

void builder_add_tick(struct builder *file, uint64_t ms)
{
    begin_event(file, ALLOCATION_TICK, ms);
    put(file, ms, 4);
    file->at += 14;
    put(file, 0xabcd, 4);
    put_text(file, "Cart", 2);
    end_record(file);
}

void builder_add_walk(struct builder *file, uint64_t ms)
{
    begin_event(file, STACK_WALK, ms);
    put(file, 0, 4);
    put(file, 1000, 4); /* More frames than it has. */
    put(file, CODE + 3, 4);
    end_record(file);
}
