/* Files are mapped and read in place; what comes through a pipe is copied into pooled blocks. */
#include "feed.h"

#include <sys/mman.h>
#include <sys/stat.h>

enum {
    WINDOW_SIZE = 2 * 1024 * 1024,
    MAX_RESIDENT_WINDOWS = 16,
    MIN_ROOM = 16 * 1024,
};

struct window {
    struct block block;
    struct mapped_file *file;
};

struct mapped_file *mapped_file_open(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return NULL;
    void *bytes = status.st_size ? mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0) : NULL;
    struct mapped_file file = {bytes, status.st_size};
    return bytes == MAP_FAILED ? NULL : g_memdup2(&file, sizeof file);
}

void mapped_file_close(struct mapped_file *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    g_free(file);
}

/* The pages stay in the kernel's cache, and come back if they are touched. */
static void evict(const struct block *block)
{
    const struct mapped_file *file = ((const struct window *)block)->file;
    size_t start = block->bytes - file->bytes;
    size_t slack = start % WINDOW_SIZE;
    madvise(block->bytes - slack, block->size + slack, MADV_DONTNEED);
}

static void destroy_window(struct block *block)
{
    evict(block);
    ((struct window *)block)->file->n_windows--;
    g_free(block);
}

static int64_t slide_window(struct feed *feed)
{
    struct mapped_file *file = feed->mapped;
    uint64_t end = feed->offset + feed->left;
    if (end >= feed->limit)
        return 0;
    /* A recording with long rounds, or none, waits for its turn outside our memory. */
    if (feed->block && file->n_windows > MAX_RESIDENT_WINDOWS)
        evict(feed->block);
    feed_clear(feed);

    size_t added = MIN(WINDOW_SIZE - end % WINDOW_SIZE, feed->limit - end);
    feed->next = file->bytes + feed->offset;
    feed->left += added;
    struct window *window = g_new(struct window, 1);
    *window = (struct window){{1, (uint8_t *)feed->next, feed->left, destroy_window}, file};
    file->n_windows++;
    feed->block = &window->block;
    return (int64_t)added;
}

uint8_t *feed_make_room(struct feed *feed, size_t *room)
{
    struct block *old = feed->block;
    if (!old || old->bytes + old->size - (feed->next + feed->left) < MIN_ROOM) {
        feed->block = block_pool_take(feed->pool);
        if (old) {
            memcpy(feed->block->bytes, feed->next, feed->left);
            block_unref(old);
        }
        feed->next = feed->block->bytes;
    }
    size_t used = feed->next + feed->left - feed->block->bytes;
    *room = feed->block->size - used;
    return feed->block->bytes + used;
}

int64_t feed_fill(struct feed *feed, int32_t timeout_ms)
{
    if (feed->mapped)
        return slide_window(feed);
    if (!feed->pipe)
        return 0;
    size_t room;
    uint8_t *to = feed_make_room(feed, &room);
    int64_t size = feed->self->host->read(feed->self, feed->pipe, to, room, timeout_ms);
    feed->left += MAX(size, 0);
    return size;
}

void feed_clear(struct feed *feed)
{
    g_clear_pointer(&feed->block, block_unref);
}

bool feed_take(struct feed *feed, uint64_t size, GByteArray *copy)
{
    while (size > 0) {
        if (feed->left == 0 && feed_fill(feed, -1) <= 0)
            return false;
        size_t part = MIN(size, feed->left);
        if (copy)
            g_byte_array_append(copy, feed->next, part);
        feed_skip(feed, part);
        size -= part;
    }
    return true;
}
