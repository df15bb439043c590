#include "index.h"

#include <inttypes.h>

#include "reader.h"

#define LABEL_SIZE 10
#define MAX_CPUS 8192
#define SMALLEST_PAGE 512
#define LARGEST_PAGE (1024 * 1024)
#define MAX_EXTENTS 65536

enum {
    OPTION_DONE = 0,
    OPTION_BUFFER = 3,
    OPTION_UNAME = 5,
    OPTION_TSC2NSEC = 14,
    OPTION_FIRST_SECTION = 16
};
enum { FLAG_COMPRESSED = 1 };

/* The index, and what the start of the file says of all that follows. */
struct indexer {
    struct index *index;
    uint32_t page_size;
    uint32_t n_cpus;
    enum compression compression;
    size_t n_extents;  /* The empty ones included. */
    size_t pages_size; /* Of one page from each extent. */
};

static void add_extent(struct indexer *indexer, struct reader *reader, struct extent extent)
{
    extent.offset = reader_number(reader, 8);
    extent.size = reader_number(reader, 8);
    reader->failed |= extent.page_size < SMALLEST_PAGE || extent.page_size > LARGEST_PAGE ||
                      extent.offset > INT64_MAX / 2 || extent.size > INT64_MAX / 2 ||
                      ++indexer->n_extents > MAX_EXTENTS ||
                      indexer->pages_size + extent.page_size > EXTENTS_MEMORY;
    if (!extent.size || reader->failed)
        return;
    g_array_append_val(indexer->index->extents, extent);
    indexer->pages_size += extent.page_size;
}

static void read_tick_rate(struct index *index, struct reader *option)
{
    index->tick_multiplier = (uint32_t)reader_number(option, 4);
    index->tick_shift = (uint32_t)reader_number(option, 4) % 64;
}

/* "Linux HOST RELEASE MACHINE" */
static void read_machine(struct index *index, struct reader *option)
{
    const char *space = strrchr(reader_text(option), ' ');
    index->platform = platform_by_machine(space ? space + 1 : NULL);
}

/* ---- Version 6: one part after another ------------------------------------------------------- */

static void skip_formats(struct reader *file)
{
    for (uint64_t left = reader_number(file, 4); left && !file->failed; left--)
        reader_block(file, 8);
}

static void skip_section(struct reader *file, enum section_kind kind)
{
    switch (kind) {
    case SECTION_LAYOUTS:
        for (int i = 0; i < 2; i++) {
            reader_text(file);
            reader_block(file, 8);
        }
        break;
    case SECTION_FTRACE_FORMATS:
        skip_formats(file);
        break;
    case SECTION_EVENT_FORMATS:
        for (uint64_t left = reader_number(file, 4); left && !file->failed; left--) {
            reader_text(file);
            skip_formats(file);
        }
        break;
    default:
        reader_block(file, kind == SECTION_THREAD_NAMES ? 8 : 4);
    }
}

static bool take_label(struct reader *file, const char label[LABEL_SIZE])
{
    struct reader ahead = *file;
    const uint8_t *bytes = reader_take(&ahead, LABEL_SIZE);
    return bytes && memcmp(bytes, label, LABEL_SIZE) == 0 && reader_take(file, LABEL_SIZE);
}

static void read_cpus(struct indexer *indexer, struct reader *file)
{
    file->failed |= !take_label(file, "flyrecord") || indexer->n_cpus > MAX_CPUS;
    for (uint32_t cpu = 0; cpu < indexer->n_cpus && !file->failed; cpu++)
        add_extent(indexer, file, (struct extent){(int32_t)cpu, indexer->page_size});
}

static void read_instance(struct indexer *indexer, struct reader instance)
{
    read_cpus(indexer, &instance);
    if (instance.failed)
        damage_note(&indexer->index->damage, "an instance is missing",
                    MIN(instance.at, instance.size));
}

static void read_version_6(struct indexer *indexer, struct reader *file)
{
    for (enum section_kind kind = 0; kind < N_SECTIONS; kind++) {
        struct section *section = &indexer->index->sections[kind];
        section->offset = file->at;
        skip_section(file, kind);
        section->size = file->at - section->offset;
    }
    indexer->n_cpus = (uint32_t)reader_number(file, 4);
    if (take_label(file, "options  ")) {
        for (uint64_t id; (id = reader_number(file, 2)) != OPTION_DONE;) {
            struct reader option = reader_block(file, 4);
            if (id == OPTION_BUFFER)
                read_instance(indexer, reader_at(file, reader_number(&option, 8)));
            else if (id == OPTION_TSC2NSEC)
                read_tick_rate(indexer->index, &option);
            else if (id == OPTION_UNAME)
                read_machine(indexer->index, &option);
        }
    }
    read_cpus(indexer, file);
}

/* ---- Version 7: a chain of sections of options, which point at the rest ---------------------- */

static struct section take_section_header(const struct indexer *indexer, struct reader *file,
                                          uint64_t id)
{
    file->failed |= reader_number(file, 2) != id;
    bool is_compressed = reader_number(file, 2) & FLAG_COMPRESSED;
    reader_take(file, 4); /* Its description */
    uint64_t size = reader_number(file, 8);
    return (struct section){is_compressed ? indexer->compression : COMPRESSION_NONE, file->at,
                            size};
}

/* These two follow an option to its section, and return false if either is wrong. */
static bool read_buffer(struct indexer *indexer, const struct reader *file, struct reader *option)
{
    struct reader pages = reader_at(file, reader_number(option, 8));
    struct extent extent = {.compression =
                                take_section_header(indexer, &pages, OPTION_BUFFER).compression};
    reader_text(option); /* The instance */
    reader_text(option); /* The clock */
    extent.page_size = (uint32_t)reader_number(option, 4);
    for (uint64_t left = reader_number(option, 4); left && !option->failed; left--) {
        extent.cpu = (int32_t)reader_number(option, 4);
        add_extent(indexer, option, extent);
    }
    return !option->failed && !pages.failed;
}

static bool locate_section(struct indexer *indexer, const struct reader *file,
                           struct reader *option, uint64_t id)
{
    struct reader body = reader_at(file, reader_number(option, 8));
    struct section section = take_section_header(indexer, &body, id);
    indexer->index->sections[id - OPTION_FIRST_SECTION] = section;
    return reader_take(&body, section.size) != NULL;
}

/* Returns the offset of the next section of options, or 0. */
static uint64_t read_options(struct indexer *indexer, struct reader *file)
{
    file->failed |= take_section_header(indexer, file, OPTION_DONE).compression != COMPRESSION_NONE;
    while (!file->failed) {
        uint64_t id = reader_number(file, 2);
        struct reader option = reader_block(file, 4);
        if (id == OPTION_DONE)
            return reader_number(&option, 8);
        if (id == OPTION_BUFFER)
            file->failed |= !read_buffer(indexer, file, &option);
        else if (id == OPTION_TSC2NSEC)
            read_tick_rate(indexer->index, &option);
        else if (id == OPTION_UNAME)
            read_machine(indexer->index, &option);
        else if (id >= OPTION_FIRST_SECTION && id < OPTION_FIRST_SECTION + N_SECTIONS)
            file->failed |= !locate_section(indexer, file, &option, id);
    }
    return 0;
}

static void read_version_7(struct indexer *indexer, struct reader *file)
{
    file->failed |= !compression_parse(reader_text(file), &indexer->compression);
    reader_text(file); /* The compressor's version */
    uint64_t next = reader_number(file, 8);
    do {
        file->failed |= next < file->at; /* Going back could go on for ever. */
        file->at = file->failed ? file->at : next;
        next = read_options(indexer, file);
    } while (next);
}

bool index_read(struct index *index, GBytes *bytes, GError **error)
{
    struct reader file = reader_over(bytes, false);
    reader_take(&file, strlen(TRACE_DAT_MAGIC));
    const char *version = reader_text(&file);
    file.swapped = (reader_number(&file, 1) != 0) != (G_BYTE_ORDER == G_BIG_ENDIAN);
    reader_take(&file, 1); /* The size of a long in the recorder, which need not be the kernel's */
    struct indexer indexer = {index, (uint32_t)reader_number(&file, 4)};
    *index = (struct index){.swapped = file.swapped,
                            .platform = platform_by_machine(NULL),
                            .extents = g_array_new(FALSE, FALSE, sizeof(struct extent))};

    if (g_str_equal(version, "6")) {
        read_version_6(&indexer, &file);
    } else if (g_str_equal(version, "7")) {
        read_version_7(&indexer, &file);
    } else if (!file.failed) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "it is of version %.8s; make it 7 with `trace-cmd convert --file-version 7`",
                    version);
        return false;
    }
    if (file.failed)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                    "its headers stop making sense at offset %" PRIu64 " of %" PRIu64
                    ": it is damaged or cut short, or holds a latency tracer's text; copy or "
                    "record it again",
                    MIN(file.at, file.size), file.size);
    return !file.failed;
}
