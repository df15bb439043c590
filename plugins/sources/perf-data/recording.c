/* Opens a recording, and reads its header. */
#include "recording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "common/parse/spool.h"
#include "replay.h"

enum { PIPE_HEADER_SIZE = 16, N_FEATURES = 256 };

struct section {
    uint64_t offset, size;
};

struct file_header {
    char magic[RECORDING_MAGIC_SIZE];
    uint64_t size;
    uint64_t attr_entry_size;
    struct section attrs, data, unused;
    uint64_t features[N_FEATURES / 64];
};

void recording_note_damage(struct recording *recording, const char *format, ...)
{
    if (recording->damage)
        return;
    va_list values;
    va_start(values, format);
    recording->damage = g_strdup_vprintf(format, values);
    va_end(values);
}

static struct cursor cursor_over_section(const struct mapped_file *file, struct section section)
{
    if (section.offset > file->size || section.size > file->size - section.offset)
        return (struct cursor){.overrun = true};
    return cursor_over(file->bytes + section.offset, section.size);
}

/* Follows the (offset, size) at the cursor. */
static struct cursor take_section(const struct mapped_file *file, struct cursor *cursor)
{
    struct section section = {.offset = cursor_u64(cursor)};
    section.size = cursor_u64(cursor);
    return cursor->overrun ? *cursor : cursor_over_section(file, section);
}

static bool read_attrs(struct recording *recording, const struct mapped_file *file,
                       const struct file_header *header)
{
    struct cursor entries = cursor_over_section(file, header->attrs);
    if (cursor_left(&entries) == 0 || header->attr_entry_size < sizeof(struct section))
        return false;
    while (cursor_left(&entries) > 0) {
        size_t size = header->attr_entry_size - sizeof(struct section);
        struct cursor attr = cursor_part(&entries, size);
        struct cursor ids = take_section(file, &entries);
        if (ids.overrun || !metadata_add_attr(&recording->metadata, attr, ids))
            return false;
    }
    return true;
}

static void read_features(struct recording *recording, const struct mapped_file *file,
                          const struct file_header *header)
{
    uint64_t start = header->data.offset + header->data.size;
    struct cursor table = cursor_over_section(file, (struct section){start, file->size - start});
    for (unsigned number = 0; number < N_FEATURES; number++) {
        if (!(header->features[number / 64] >> number % 64 & 1))
            continue;
        struct cursor body = take_section(file, &table);
        if (body.overrun)
            recording_note_damage(recording,
                                  "it is truncated at offset %" PRIu64 ", in the descriptions "
                                  "that follow the events; copy it again",
                                  file->size);
        else if (!metadata_add_feature(&recording->metadata, number, body))
            recording_note_damage(recording, "its feature section %u, at offset %td, is damaged",
                                  number, body.at - file->bytes);
    }
}

static void add_feed(struct recording *recording, struct mapped_file *file, uint64_t offset,
                     uint64_t limit)
{
    struct feed feed = {.mapped = file, .offset = offset, .limit = limit};
    g_array_append_val(recording->feeds, feed);
}

static int32_t read_file_header(struct recording *recording, struct mapped_file *file)
{
    struct file_header header = {0};
    if (file->size >= sizeof header)
        memcpy(&header, file->bytes, sizeof header);
    if (!read_attrs(recording, file, &header) || header.data.offset > file->size)
        return pav_fail(recording->self,
                        "%s: its header is truncated or damaged before offset %" PRIu64
                        ", so no event can be read; copy or record it again",
                        recording->file->name,
                        MIN(file->size, MAX(header.data.offset, sizeof header)));

    bool is_whole = header.data.size > 0 && !cursor_over_section(file, header.data).overrun;
    if (is_whole)
        read_features(recording, file, &header);
    else if (header.data.size == 0)
        recording_note_damage(recording,
                              "it ends at offset %" PRIu64 " because perf record did not finish; "
                              "stop perf with Ctrl-C, not with SIGKILL",
                              file->size);
    else
        recording_note_damage(recording,
                              "it is truncated at offset %" PRIu64 ", though its events should go "
                              "on to %" PRIu64 "; copy it again",
                              file->size, header.data.offset + header.data.size);
    add_feed(recording, file, header.data.offset,
             is_whole ? header.data.offset + header.data.size : file->size);
    return PAV_OK;
}

/* Closes the descriptor. NULL, with errno set, on failure. */
static struct mapped_file *map_and_close(struct recording *recording, int fd)
{
    if (fd < 0)
        return NULL;
    struct mapped_file *file = mapped_file_open(fd);
    close(fd);
    if (file)
        g_ptr_array_add(recording->mapped_files, file);
    return file;
}

static int32_t fail_to_read(const struct recording *recording)
{
    return pav_fail(recording->self, "cannot read %s: %s", recording->file->name,
                    g_strerror(errno));
}

static int32_t open_folder(struct recording *recording)
{
    int folder = recording->file->fd;
    struct mapped_file *file = map_and_close(recording, openat(folder, "data", O_RDONLY));
    if (!file)
        return fail_to_read(recording);
    int32_t status = read_file_header(recording, file);
    for (unsigned i = 0; status == PAV_OK; i++) {
        g_autofree char *name = g_strdup_printf("data.%u", i);
        if (!(file = map_and_close(recording, openat(folder, name, O_RDONLY))))
            return errno == ENOENT ? PAV_OK : fail_to_read(recording);
        add_feed(recording, file, 0, file->size);
    }
    return status;
}

static int32_t check_magic(const struct recording *recording)
{
    const struct pav_file *file = recording->file;
    const char *problem = "this is no perf.data; `perf record` makes one";
    if (file->head_size < PIPE_HEADER_SIZE)
        return pav_fail(recording->self,
                        "%s: it is truncated at offset %" PRIu64 ", within its header", file->name,
                        file->head_size);
    if (memcmp(file->head, RECORDING_MAGIC, RECORDING_MAGIC_SIZE) == 0 ||
        memcmp(file->head, RECORDING_OLD_MAGIC, RECORDING_MAGIC_SIZE) == 0)
        return PAV_OK;
    if (memcmp(file->head, RECORDING_SWAPPED_MAGIC, RECORDING_MAGIC_SIZE) == 0)
        problem = "it was recorded on a machine of the other byte order; run pavcore there";
    return pav_fail(recording->self, "%s: %s", file->name, problem);
}

static int32_t open_pipe(struct recording *recording)
{
    struct feed feed = {
        .pool = &recording->stream->pool, .self = recording->self, .pipe = recording->file};
    feed_take(&feed, PIPE_HEADER_SIZE, NULL);
    g_array_append_val(recording->feeds, feed);
    return PAV_OK;
}

static int32_t open_file(struct recording *recording)
{
    const struct pav_file *file = recording->file;
    if (check_magic(recording) != PAV_OK)
        return PAV_ERROR;
    recording->has_pipe_format = load_u64(file->head + RECORDING_MAGIC_SIZE) == PIPE_HEADER_SIZE;
    if (recording->has_pipe_format && !file->regular)
        return open_pipe(recording);

    int fd = spool_if_pipe(recording->self, file); /* What describes the events comes after them. */
    if (fd < 0)
        return PAV_ERROR;
    struct mapped_file *mapped = map_and_close(recording, fd);
    if (!mapped)
        return fail_to_read(recording);
    if (!recording->has_pipe_format)
        return read_file_header(recording, mapped);
    add_feed(recording, mapped, PIPE_HEADER_SIZE, mapped->size);
    return PAV_OK;
}

static int32_t read_header(struct recording *recording)
{
    int32_t status = recording->file->directory ? open_folder(recording) : open_file(recording);
    if (status != PAV_OK)
        return status;
    if (recording->has_pipe_format)
        replay_preamble(recording);
    if (recording->stream->channels.all->len == 0)
        return pav_fail(recording->self, "%s: %s", recording->file->name,
                        recording->damage ? recording->damage
                                          : "it ends at offset 16, before its first event; see "
                                            "what perf record said");
    return metadata_declare(&recording->metadata, recording->file->name);
}

struct recording *recording_open(struct pav_instance *self, const struct pav_file *file)
{
    struct player *player = player_new(self, pav_option_text(self, "symfs"));
    struct recording *recording = g_new(struct recording, 1);
    *recording = (struct recording){
        .self = self,
        .file = file,
        .player = player,
        .stream = &player->stream,
        .mapped_files = g_ptr_array_new_with_free_func((GDestroyNotify)mapped_file_close),
        .feeds = g_array_new(FALSE, FALSE, sizeof(struct feed)),
    };
    g_array_set_clear_func(recording->feeds, (GDestroyNotify)feed_clear);
    pav_symbolizer_set_recording(recording->stream->symbols, file->fd);
    metadata_init(&recording->metadata, recording->stream);
    if (read_header(recording) != PAV_OK)
        g_clear_pointer(&recording, recording_close);
    return recording;
}

void recording_close(struct recording *recording)
{
    g_array_unref(recording->feeds);
    profiler_free(recording->profiler);
    scheduler_free(recording->scheduler);
    player_free(recording->player);
    g_ptr_array_unref(recording->mapped_files);
    metadata_clear(&recording->metadata);
    g_free(recording->damage);
    g_free(recording);
}
