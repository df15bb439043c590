/* libtracecmd 3.1 can read these too, but keeps every chunk that it has unpacked and searches them
 * all for each page, takes a damaged chunk for the end, and refuses a file that is cut short. */
#include "buffer.h"

#include <unistd.h>

#define PAGES_AT_ONCE 16

/* A compressed extent starts with a count of its chunks, and each chunk with its two sizes. */
enum { COUNT_SIZE = 4, CHUNK_HEADER_SIZE = 8 };

static bool note_damage(struct buffer *buffer, const char *damage, uint64_t at)
{
    damage_note(&buffer->damage, damage, at);
    if (!buffer->page.missed)
        buffer->page.missed = -1;
    return false;
}

/* On failure, the array has as many bytes as there were, and the extent is at its end. */
static bool read_next(struct buffer *buffer, GByteArray *bytes, size_t size)
{
    g_byte_array_set_size(bytes, (guint)size);
    ssize_t got = pread(buffer->fd, bytes->data, size, (off_t)buffer->next_chunk_at);
    g_byte_array_set_size(bytes, (guint)MAX(got, 0));
    buffer->next_chunk_at += bytes->len;
    if (bytes->len == size)
        return true;
    buffer->extent.size = 0;
    return note_damage(buffer, "cut short", (uint64_t)lseek(buffer->fd, 0, SEEK_END));
}

static bool read_packed_chunk(struct buffer *buffer)
{
    if (!read_next(buffer, buffer->packed, CHUNK_HEADER_SIZE))
        return false;
    uint64_t packed_size = load_number(buffer->packed->data, 4, buffer->index->swapped);
    uint64_t size = load_number(buffer->packed->data + 4, 4, buffer->index->swapped);
    if (packed_size > buffer->largest_chunk || size > buffer->largest_chunk) {
        buffer->extent.size = 0;
        return note_damage(buffer, "a chunk of impossible size", buffer->chunk_at);
    }
    g_byte_array_set_size(buffer->chunk, (guint)size);
    return read_next(buffer, buffer->packed, packed_size) &&
           (compression_unpack(buffer->extent.compression, buffer->packed->data, packed_size,
                               buffer->chunk->data, size) ||
            note_damage(buffer, "a chunk that cannot be unpacked", buffer->chunk_at));
}

/* False at the end of the extent. A damaged chunk is left empty. */
static bool read_chunk(struct buffer *buffer)
{
    const struct extent *extent = &buffer->extent;
    uint64_t end = extent->offset + extent->size;
    if (buffer->next_chunk_at >= end)
        return false;
    buffer->chunk_at = buffer->next_chunk_at;
    buffer->used = 0;
    size_t n_pages = CLAMP(buffer->largest_chunk / extent->page_size, 1, PAGES_AT_ONCE);
    if (extent->compression == COMPRESSION_NONE)
        read_next(buffer, buffer->chunk, MIN(end - buffer->chunk_at, n_pages * extent->page_size));
    else if (!read_packed_chunk(buffer))
        g_byte_array_set_size(buffer->chunk, 0);
    return true;
}

static bool turn_page(struct buffer *buffer)
{
    size_t page_size = buffer->extent.page_size;
    if (buffer->page.damaged) {
        bool in_place = buffer->extent.compression == COMPRESSION_NONE;
        note_damage(buffer, "a damaged page",
                    buffer->chunk_at + (in_place ? buffer->used - page_size : 0));
    }
    while (buffer->used + page_size > buffer->chunk->len)
        if (!read_chunk(buffer))
            return false;
    page_load(&buffer->page, buffer->chunk->data + buffer->used, page_size);
    buffer->used += page_size;
    return true;
}

static bool pull(struct lane *lane)
{
    struct buffer *buffer = (struct buffer *)lane;
    while (!page_next(&buffer->page, lane))
        if (!turn_page(buffer))
            return false;
    const struct index *index = buffer->index;
    if (index->tick_multiplier) {
        long double scaled = (long double)(uint64_t)lane->time * index->tick_multiplier;
        lane->time = (int64_t)MIN(scaled / (UINT64_C(1) << index->tick_shift), INT64_MAX / 2);
    }
    return true;
}

struct buffer *buffer_new(int fd, const struct index *index, const struct extent *extent,
                          unsigned long_size)
{
    struct buffer buffer = {
        .lane = {.pull = pull, .cpu = extent->cpu},
        .fd = fd,
        .index = index,
        .extent = *extent,
        .largest_chunk = MIN(LARGEST_UNPACKED, EXTENTS_MEMORY / index->extents->len),
        .next_chunk_at = extent->offset + (extent->compression ? COUNT_SIZE : 0),
        .packed = g_byte_array_new(),
        .chunk = g_byte_array_new(),
        .page = {.swapped = index->swapped, .long_size = long_size},
    };
    return g_memdup2(&buffer, sizeof buffer);
}

void buffer_free(struct buffer *buffer)
{
    g_byte_array_unref(buffer->chunk);
    g_byte_array_unref(buffer->packed);
    g_free(buffer);
}
