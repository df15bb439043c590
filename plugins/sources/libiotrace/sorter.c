/* Traces are mostly in order already, so a buffer is sorted by merging its ascending stretches. The
 * same merge then joins the buffers that went to the file. */
#include "sorter.h"

#include "common/parse/spool.h"
#include "heap.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { WINDOW_SIZE = 2 * SORTER_MAX_ITEM };

/* Items in ascending order: those in memory, and then those in a part of the file. */
struct stretch {
    char *at;
    char *end;
    char *window; /* NULL unless it is in the file. */
    off_t file_at;
    off_t file_end;
};

struct sorter {
    char *buffer;
    size_t used;
    size_t capacity;
    int64_t last_key;
    GArray *in_buffer; /* Of stretches, */
    GArray *in_file;   /* as is this. */
    FILE *file;
    GArray *heap; /* The stretches being merged. */
    bool merging;
    bool top_taken;
};

static size_t item_span(size_t size)
{
    return (sizeof(struct sorted_item) + size + 7) / 8 * 8;
}

static const struct sorted_item *first_item(const struct stretch *stretch)
{
    return (const struct sorted_item *)(void *)stretch->at;
}

static bool fail(GError **error)
{
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
                "cannot sort the calls in %s: %s; set TMPDIR to a folder with room for a third of "
                "the input",
                g_get_tmp_dir(), g_strerror(errno));
    return false;
}

/* Makes sure that the stretch's next item, if it has one, is wholly in memory. */
static bool refill(struct sorter *sorter, struct stretch *stretch, GError **error)
{
    size_t left = stretch->end - stretch->at;
    if (stretch->file_at == stretch->file_end ||
        (left >= sizeof(struct sorted_item) && left >= item_span(first_item(stretch)->size)))
        return true;
    memmove(stretch->window, stretch->at, left);
    size_t wanted = MIN(WINDOW_SIZE - left, (size_t)(stretch->file_end - stretch->file_at));
    errno = EIO;
    if (pread(fileno(sorter->file), stretch->window + left, wanted, stretch->file_at) !=
        (ssize_t)wanted)
        return fail(error);
    stretch->file_at += (off_t)wanted;
    stretch->at = stretch->window;
    stretch->end = stretch->window + left + wanted;
    return true;
}

static bool start_merge(struct sorter *sorter, GArray *stretches, GError **error)
{
    sorter->top_taken = false;
    for (guint i = 0; i < stretches->len; i++) {
        struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        if (stretches == sorter->in_file)
            stretch->at = stretch->end = stretch->window = g_malloc0(WINDOW_SIZE);
        if (!refill(sorter, stretch, error))
            return false;
        heap_push(sorter->heap, (struct heap_entry){first_item(stretch)->key, i, stretch});
    }
    return true;
}

static const struct sorted_item *merge_next(struct sorter *sorter, GError **error)
{
    struct heap_entry *top = heap_top(sorter->heap);
    if (top && sorter->top_taken) {
        struct stretch *stretch = top->data;
        stretch->at += item_span(first_item(stretch)->size);
        if (!refill(sorter, stretch, error))
            return NULL;
        if (stretch->at == stretch->end) {
            heap_pop(sorter->heap);
        } else {
            top->key = first_item(stretch)->key;
            heap_sink_top(sorter->heap);
        }
        top = heap_top(sorter->heap);
    }
    sorter->top_taken = true;
    return top ? first_item(top->data) : NULL;
}

static FILE *open_unnamed_file(void)
{
    int fd = spool_create();
    return fd < 0 ? NULL : fdopen(fd, "w");
}

static bool spill(struct sorter *sorter, GError **error)
{
    if (!sorter->file && !(sorter->file = open_unnamed_file()))
        return fail(error);
    struct stretch spilled = {.file_at = ftello(sorter->file)};
    spilled.file_end = spilled.file_at + (off_t)sorter->used;

    g_autofree char *block = g_malloc(WINDOW_SIZE);
    size_t filled = 0;
    start_merge(sorter, sorter->in_buffer, NULL);
    for (const struct sorted_item *item; (item = merge_next(sorter, NULL));) {
        size_t span = item_span(item->size);
        if (filled + span > WINDOW_SIZE) {
            fwrite(block, 1, filled, sorter->file);
            filled = 0;
        }
        memcpy(block + filled, item, span);
        filled += span;
    }
    fwrite(block, 1, filled, sorter->file);
    if (fflush(sorter->file) != 0 || ferror(sorter->file))
        return fail(error);
    g_array_append_val(sorter->in_file, spilled);
    g_array_set_size(sorter->in_buffer, 0);
    sorter->used = 0;
    return true;
}

bool sorter_add(struct sorter *sorter, int64_t key, const void *data, size_t size, GError **error)
{
    size_t span = item_span(size);
    g_assert(span <= SORTER_MAX_ITEM);
    if (sorter->used + span > sorter->capacity && !spill(sorter, error))
        return false;
    char *place = sorter->buffer + sorter->used;
    struct sorted_item *item = (struct sorted_item *)(void *)place;
    memset(place + span - 8, 0, 8);
    item->key = key;
    item->size = size;
    memcpy(item->data, data, size);

    if (sorter->used == 0 || key < sorter->last_key)
        g_array_append_vals(sorter->in_buffer, &(struct stretch){.at = place}, 1);
    g_array_index(sorter->in_buffer, struct stretch, sorter->in_buffer->len - 1).end = place + span;
    sorter->last_key = key;
    sorter->used += span;
    return true;
}

const struct sorted_item *sorter_next(struct sorter *sorter, GError **error)
{
    if (!sorter->merging) {
        sorter->merging = true;
        if (sorter->file) {
            if (!spill(sorter, error))
                return NULL;
            g_clear_pointer(&sorter->buffer, g_free);
        }
        if (!start_merge(sorter, sorter->file ? sorter->in_file : sorter->in_buffer, error))
            return NULL;
    }
    return merge_next(sorter, error);
}

struct sorter *sorter_new(size_t memory)
{
    struct sorter *sorter = g_new0(struct sorter, 1);
    sorter->capacity = MAX(memory, SORTER_MAX_ITEM);
    sorter->buffer = g_malloc(sorter->capacity);
    sorter->in_buffer = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    sorter->in_file = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    sorter->heap = g_array_new(FALSE, FALSE, sizeof(struct heap_entry));
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    for (guint i = 0; i < sorter->in_file->len; i++)
        g_free(g_array_index(sorter->in_file, struct stretch, i).window);
    if (sorter->file)
        fclose(sorter->file);
    g_array_unref(sorter->in_buffer);
    g_array_unref(sorter->in_file);
    g_array_unref(sorter->heap);
    g_free(sorter->buffer);
    g_free(sorter);
}
