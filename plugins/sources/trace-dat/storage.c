#include "storage.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define CHUNK_SIZE (256 * 1024)
#define BUFFER_LABEL "flyrecord"
#define MAX_CPUS 8192
#define MAX_EXTENT (UINT64_C(1) << 40)

/* A version 6 file starts with the magic, "6", a byte order, the size of a long, and a page size.
 */
enum { VERSION_OFFSET = 10, BYTE_ORDER_OFFSET = 12, PAGE_SIZE_OFFSET = 14, PREAMBLE_SIZE = 18 };

static bool fail_to_copy(GError **error, int cause)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause),
                "cannot copy it into %s (%s); set TMPDIR to a folder with room", g_get_tmp_dir(),
                g_strerror(cause));
    return false;
}

static bool make_copy(struct storage *storage, struct pav_instance *self,
                      const struct pav_file *file, GError **error)
{
    g_autofree char *name = NULL;
    storage->copy = g_file_open_tmp("pavcore-XXXXXX", &name, error);
    if (storage->copy < 0)
        return false;
    g_unlink(name);
    g_free(storage->path);
    storage->path = g_strdup_printf("/proc/self/fd/%d", storage->copy);

    g_autofree char *chunk = g_malloc(CHUNK_SIZE);
    int64_t size;
    while ((size = self->host->read(self, file, chunk, CHUNK_SIZE, -1)) > 0) {
        errno = ENOSPC;
        if (write(storage->copy, chunk, (size_t)size) != size)
            return fail_to_copy(error, errno);
    }
    return size == 0 || fail_to_copy(error, (int)-size);
}

static uint64_t number_at(const char *file, size_t offset, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | (uint8_t)file[offset + (file[BYTE_ORDER_OFFSET] ? i : size - 1 - i)];
    return number;
}

/* In version 6, each buffer has a label, then an offset and a size for each CPU, whose pages follow
 * one another. Returns where those of the last buffer that was begun should end. */
static uint64_t promised_size(const char *file, size_t size, uint64_t page_size)
{
    uint64_t end = 0;
    for (const char *label; end < size && (label = memmem(file + end, size - end, BUFFER_LABEL,
                                                          sizeof BUFFER_LABEL));) {
        size_t entry = (size_t)(label - file) + sizeof BUFFER_LABEL;
        end = entry;
        for (int cpu = 0; cpu < MAX_CPUS && entry + 16 <= size; cpu++, entry += 16) {
            uint64_t offset = number_at(file, entry, 8);
            uint64_t length = number_at(file, entry + 8, 8);
            if (offset < end || offset % page_size || offset > MAX_EXTENT || length > MAX_EXTENT)
                break;
            end = offset + length;
        }
    }
    return end;
}

bool storage_open(struct storage *storage, struct pav_instance *self, const struct pav_file *file,
                  GError **error)
{
    *storage = (struct storage){g_strdup_printf("/proc/self/fd/%d", file->fd), -1};
    if (!file->regular && !make_copy(storage, self, file, error))
        return false;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(storage->path, FALSE, error);
    if (!mapped)
        return false;
    const char *bytes = g_mapped_file_get_contents(mapped);
    storage->size = g_mapped_file_get_length(mapped);
    if (storage->size < PREAMBLE_SIZE || memcmp(bytes + VERSION_OFFSET, "6", 2) != 0)
        return true;

    uint64_t page_size = number_at(bytes, PAGE_SIZE_OFFSET, sizeof(uint32_t));
    uint64_t promised = page_size ? promised_size(bytes, storage->size, page_size) : 0;
    storage->is_cut_short = promised > storage->size;
    if (!storage->is_cut_short)
        return true;
    /* Pages of zeros are empty ones. */
    if (storage->copy < 0 && !make_copy(storage, self, file, error))
        return false;
    return (ftruncate(storage->copy, (off_t)(storage->size - storage->size % page_size)) == 0 &&
            ftruncate(storage->copy, (off_t)promised) == 0) ||
           fail_to_copy(error, errno);
}

void storage_close(struct storage *storage)
{
    if (storage->copy >= 0)
        close(storage->copy);
    g_free(storage->path);
}
