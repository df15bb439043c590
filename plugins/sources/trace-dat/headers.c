#include "headers.h"

#include <inttypes.h>

#include "reader.h"

/* ---- Sections -------------------------------------------------------------------------------- */

/* NULL if it cannot be unpacked. */
static GBytes *load_section(GBytes *file, const struct section *section, bool swapped)
{
    g_autoptr(GBytes) stored = g_bytes_new_from_bytes(file, section->offset, section->size);
    if (section->compression == COMPRESSION_NONE)
        return g_steal_pointer(&stored);
    struct reader reader = reader_over(stored, swapped);
    uint64_t packed_size = reader_number(&reader, 4);
    uint64_t size = reader_number(&reader, 4);
    const uint8_t *packed = reader_take(&reader, packed_size);
    if (!packed || size > LARGEST_UNPACKED)
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(size);
    return compression_unpack(section->compression, packed, packed_size, bytes, size)
               ? g_bytes_new_take(g_steal_pointer(&bytes), size)
               : NULL;
}

/* A new string; NULL if the block is missing. */
static char *take_string(struct reader *section, unsigned length_size)
{
    struct reader block = reader_block(section, length_size);
    return g_strndup((const char *)block.bytes, block.size);
}

/* A page's `commit` is a long. */
static void read_layouts(struct headers *headers, struct reader *section)
{
    reader_text(section);
    g_autofree char *page = take_string(section, 8);
    const char *commit = page ? strstr(page, " commit;") : NULL;
    const char *size = commit ? strstr(commit, "size:") : NULL;
    if (size && g_str_has_prefix(size, "size:4;"))
        headers->long_size = sizeof(uint32_t);
}

/* What is no format is left out, so that its records are reported. */
static void read_formats(struct headers *headers, struct reader *section, const char *system)
{
    for (uint64_t left = reader_number(section, 4); left && !section->failed; left--) {
        struct reader text = reader_block(section, 8);
        struct tracepoint *format =
            tracepoint_parse(system, (const char *)text.bytes, text.size, section->swapped);
        if (format && format->id <= UINT16_MAX)
            g_hash_table_insert(headers->formats, GUINT_TO_POINTER(format->id), format);
        else
            tracepoint_free(format);
    }
}

static void read_ftrace_formats(struct headers *headers, struct reader *section)
{
    read_formats(headers, section, "ftrace");
}

static void read_event_formats(struct headers *headers, struct reader *section)
{
    for (uint64_t left = reader_number(section, 4); left && !section->failed; left--) {
        const char *system = reader_text(section);
        section->failed |= strlen(system) > NAME_MAX;
        read_formats(headers, section, system);
    }
}

static void read_kernel_symbols(struct headers *headers, struct reader *section)
{
    headers->kallsyms = take_string(section, 4);
}

static void read_printk_formats(struct headers *headers, struct reader *section)
{
    g_autofree char *lines = take_string(section, 4);
    printk_read_formats(&headers->printk, lines);
}

/* Each line is "TID NAME". */
static void read_thread_names(struct headers *headers, struct reader *section)
{
    g_autofree char *lines = take_string(section, 8);
    char *rest = lines;
    for (char *line; (line = strsep(&rest, "\n"));) {
        int32_t tid = (int32_t)g_ascii_strtoll(strsep(&line, " "), NULL, 10);
        if (line)
            g_hash_table_insert(headers->thread_names, GINT_TO_POINTER(tid), g_strdup(line));
    }
}

static const struct part {
    enum section_kind kind;
    void (*read)(struct headers *headers, struct reader *section);
    const char *damage;
    bool is_needed;
} parts[] = {
    {SECTION_LAYOUTS, read_layouts, "a damaged page layout", true},
    {SECTION_FTRACE_FORMATS, read_ftrace_formats, "damaged event formats", true},
    {SECTION_EVENT_FORMATS, read_event_formats, "damaged event formats", true},
    {SECTION_KERNEL_SYMBOLS, read_kernel_symbols, "damaged kernel symbols"},
    {SECTION_PRINTK_FORMATS, read_printk_formats, "damaged formats of trace_printk"},
    {SECTION_THREAD_NAMES, read_thread_names, "damaged thread names"},
};

static bool read_part(struct headers *headers, GBytes *file, const struct index *index,
                      const struct part *part)
{
    g_autoptr(GBytes) bytes = load_section(file, &index->sections[part->kind], index->swapped);
    if (!bytes)
        return false;
    struct reader section = reader_over(bytes, index->swapped);
    part->read(headers, &section);
    return !section.failed;
}

bool headers_read(struct headers *headers, GBytes *file, const struct index *index, GError **error)
{
    *headers = (struct headers){
        .long_size = sizeof(uint64_t),
        .formats = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)tracepoint_free),
        .thread_names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    for (const struct part *part = parts; part < parts + G_N_ELEMENTS(parts); part++) {
        uint64_t offset = index->sections[part->kind].offset;
        if (!offset || read_part(headers, file, index, part))
            continue;
        if (part->is_needed) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                        "%s at offset %" PRIu64 "; copy or record it again", part->damage, offset);
            return false;
        }
        damage_note(&headers->damage, part->damage, offset);
    }
    return true;
}

void headers_clear(struct headers *headers)
{
    g_clear_pointer(&headers->formats, g_hash_table_unref);
    g_clear_pointer(&headers->thread_names, g_hash_table_unref);
    g_clear_pointer(&headers->kallsyms, g_free);
    printk_clear(&headers->printk);
}

/* ---- Names ----------------------------------------------------------------------------------- */

const char *headers_thread_name(void *context, int32_t tid)
{
    const struct headers *headers = context;
    return g_hash_table_lookup(headers->thread_names, GINT_TO_POINTER(tid));
}
