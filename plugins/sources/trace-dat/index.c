#include "index.h"

#include <inttypes.h>

#include "common/ftrace/ftrace.h"

#define LABEL_SIZE 10
#define MAX_CPUS 8192
#define MAX_EXTENTS 65536
#define SMALLEST_PAGE 512
#define LARGEST_PAGE (1024 * 1024)

enum { OPTION_DONE = 0, OPTION_BUFFER = 3, OPTION_TSC2NSEC = 14 };
enum { SECTION_COMPRESSED = 1 };

/* Past the end, it reads zeros and remembers where it first went wrong. */
struct reader {
    struct index *index;
    const uint8_t *file;
    uint64_t size;
    uint64_t at;
    bool failed;
    uint32_t page_size;
    uint32_t n_cpus;
    enum compression compression;
};

static const uint8_t *take(struct reader *reader, uint64_t size)
{
    reader->failed |= reader->at > reader->size || size > reader->size - reader->at;
    if (reader->failed)
        return NULL;
    reader->at += size;
    return reader->file + reader->at - size;
}

static uint64_t take_number(struct reader *reader, unsigned size)
{
    const uint8_t *bytes = take(reader, size);
    return bytes ? load_number(bytes, size, reader->index->swapped) : 0;
}

static const char *take_text(struct reader *reader)
{
    const char *text = (const char *)take(reader, 0);
    return text && take(reader, strnlen(text, reader->size - reader->at) + 1) ? text : "";
}

/* Skips a block whose length comes first, in this many bytes. */
static void skip_block(struct reader *reader, unsigned length_size)
{
    take(reader, take_number(reader, length_size));
}

static struct reader reader_at(const struct reader *reader, uint64_t offset)
{
    struct reader other = *reader;
    other.at = offset;
    return other;
}

static void add_extent(struct reader *reader, struct extent extent)
{
    GArray *extents = reader->index->extents;
    extent.offset = take_number(reader, 8);
    extent.size = take_number(reader, 8);
    reader->failed |= extent.page_size < SMALLEST_PAGE || extent.page_size > LARGEST_PAGE ||
                      extent.offset > INT64_MAX / 2 || extent.size > INT64_MAX / 2 ||
                      extents->len == MAX_EXTENTS;
    if (extent.size && !reader->failed)
        g_array_append_val(extents, extent);
}

static void read_tick_rate(struct reader option)
{
    option.index->tick_multiplier = (uint32_t)take_number(&option, 4);
    option.index->tick_shift = (uint32_t)take_number(&option, 4) % 64;
}

/* ---- Version 6: one part after another ------------------------------------------------------- */

static void skip_formats(struct reader *reader)
{
    for (uint64_t left = take_number(reader, 4); left && !reader->failed; left--)
        skip_block(reader, 8);
}

static void skip_headers(struct reader *reader)
{
    for (int i = 0; i < 2; i++) { /* The layouts of a page, and of an entry */
        take_text(reader);
        skip_block(reader, 8);
    }
    skip_formats(reader);
    for (uint64_t left = take_number(reader, 4); left && !reader->failed; left--) {
        take_text(reader);
        skip_formats(reader);
    }
    skip_block(reader, 4); /* Kernel symbols */
    skip_block(reader, 4); /* printk formats */
    skip_block(reader, 8); /* Threads' names */
}

static bool take_label(struct reader *reader, const char label[LABEL_SIZE])
{
    struct reader ahead = *reader;
    const uint8_t *bytes = take(&ahead, LABEL_SIZE);
    return bytes && memcmp(bytes, label, LABEL_SIZE) == 0 && take(reader, LABEL_SIZE);
}

static void read_cpus(struct reader *reader)
{
    reader->failed |= !take_label(reader, "flyrecord") || reader->n_cpus > MAX_CPUS;
    for (uint32_t cpu = 0; cpu < reader->n_cpus && !reader->failed; cpu++)
        add_extent(reader, (struct extent){(int32_t)cpu, reader->page_size});
}

static void read_instance(struct reader option)
{
    struct reader instance = reader_at(&option, take_number(&option, 8));
    read_cpus(&instance);
    if (instance.failed)
        option.index->missing_at = MIN(instance.at, instance.size);
}

static void read_version_6(struct reader *reader)
{
    skip_headers(reader);
    reader->n_cpus = (uint32_t)take_number(reader, 4);
    if (take_label(reader, "options  ")) {
        for (uint64_t id; (id = take_number(reader, 2)) != OPTION_DONE;) {
            struct reader option = reader_at(reader, reader->at + 4);
            skip_block(reader, 4);
            if (id == OPTION_BUFFER)
                read_instance(option);
            else if (id == OPTION_TSC2NSEC)
                read_tick_rate(option);
        }
    }
    read_cpus(reader);
}

/* ---- Version 7: a chain of sections of options, which point at the rest ---------------------- */

/* Returns its flags. */
static uint64_t take_section_header(struct reader *reader, uint64_t id)
{
    reader->failed |= take_number(reader, 2) != id;
    uint64_t flags = take_number(reader, 2);
    take(reader, 4 + 8); /* Its description and size */
    return flags;
}

static bool read_buffer(struct reader option)
{
    struct reader section = reader_at(&option, take_number(&option, 8));
    bool compressed = take_section_header(&section, OPTION_BUFFER) & SECTION_COMPRESSED;
    take_text(&option); /* The instance */
    take_text(&option); /* The clock */
    struct extent extent = {.page_size = (uint32_t)take_number(&option, 4),
                            .compression = compressed ? option.compression : COMPRESSION_NONE};
    for (uint64_t left = take_number(&option, 4); left && !option.failed; left--) {
        extent.cpu = (int32_t)take_number(&option, 4);
        add_extent(&option, extent);
    }
    return !option.failed && !section.failed;
}

/* Returns the offset of the next section of options, or 0. */
static uint64_t read_options(struct reader *reader)
{
    reader->failed |= take_section_header(reader, OPTION_DONE) & SECTION_COMPRESSED;
    while (!reader->failed) {
        uint64_t id = take_number(reader, 2);
        struct reader option = reader_at(reader, reader->at + 4);
        skip_block(reader, 4);
        if (id == OPTION_DONE)
            return take_number(&option, 8);
        if (id == OPTION_BUFFER)
            reader->failed |= !read_buffer(option);
        else if (id == OPTION_TSC2NSEC)
            read_tick_rate(option);
    }
    return 0;
}

static void read_version_7(struct reader *reader)
{
    const char *compression = take_text(reader);
    if (g_str_equal(compression, "zstd"))
        reader->compression = COMPRESSION_ZSTD;
    else if (g_str_equal(compression, "zlib"))
        reader->compression = COMPRESSION_ZLIB;
    take_text(reader); /* The compressor's version */
    for (uint64_t next = take_number(reader, 8); next && !reader->failed;) {
        reader->failed = next < reader->at; /* Going back could go on for ever. */
        reader->at = reader->failed ? reader->at : next;
        next = read_options(reader);
    }
}

bool index_read(struct index *index, const uint8_t *file, size_t size, GError **error)
{
    *index = (struct index){.extents = g_array_new(FALSE, FALSE, sizeof(struct extent))};
    struct reader reader = {index, file, size, strlen(TRACE_DAT_MAGIC)};
    const char *version = take_text(&reader);
    index->swapped = (take_number(&reader, 1) != 0) != (G_BYTE_ORDER == G_BIG_ENDIAN);
    take(&reader, 1); /* The size of a long in the recorder, which need not be the kernel's */
    reader.page_size = (uint32_t)take_number(&reader, 4);

    if (g_str_equal(version, "6")) {
        read_version_6(&reader);
    } else if (g_str_equal(version, "7")) {
        read_version_7(&reader);
    } else if (!reader.failed) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "it is of version %.8s; make it 7 with `trace-cmd convert --file-version 7`",
                    version);
        return false;
    }
    if (reader.failed)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "its headers stop making sense at offset %" PRIu64 " of %zu: it is damaged or "
                    "cut short, or holds a latency tracer's text; copy or record it again",
                    MIN(reader.at, size), size);
    return !reader.failed;
}
