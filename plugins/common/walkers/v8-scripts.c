/* Finds the lines of JavaScript functions. V8 keeps only a function's place in the source text, and
 * counts the lines when something asks for them. */
#include "inspector-private.h"

#include "v8.h"

enum {
    MAX_SOURCE_LENGTH = 64 << 20,
    MAX_KEPT_SIZE = 8 << 20, /* Of the line starts of one process. */
    CHUNK_SIZE = 16384,
    SCRIPT_LINE_OFFSET = 24 /* What the embedder adds to each line. */
};

/* Appends where each line but the first starts. */
static bool find_line_starts(struct walk *walk, const struct v8_string *source, GArray *starts)
{
    enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
    uint8_t chunk[CHUNK_SIZE];
    uint32_t character = 0, previous = 0;
    while (character < source->length && starts->len < MAX_KEPT_SIZE / sizeof character) {
        size_t size = MIN((source->length - character) * source->width, sizeof chunk);
        if (!walk_read(walk, source->text + character * source->width, chunk, size))
            return false;
        for (size_t at = 0; at < size; at += source->width, character++) {
            uint32_t unit = chunk[at] | (source->width == 2 ? chunk[at + 1] << 8 : 0);
            if (previous == '\n' || (previous == '\r' && unit != '\n') ||
                previous == LINE_SEPARATOR || previous == PARAGRAPH_SEPARATOR)
                g_array_append_val(starts, character);
            previous = unit;
        }
    }
    return character == source->length;
}

/* NULL if the text cannot be read, or the collector has moved it meanwhile. */
static GArray *read_line_starts(struct walk *walk, uint64_t script)
{
    uint64_t text = v8_member(walk, script, walk->settings.v8.script_source);
    v8_find_text(walk, text);
    const struct v8_string source = walk->v8.string;
    g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!source.width || source.length > MAX_SOURCE_LENGTH ||
        !find_line_starts(walk, &source, starts))
        return NULL;
    v8_find_text(walk, v8_member(walk, script, walk->settings.v8.script_source));
    return walk->v8.string.text == source.text ? g_steal_pointer(&starts) : NULL;
}

static const GArray *line_starts(struct inspector *inspector, uint64_t script)
{
    enum { ENTRY_SIZE = 128 };
    struct subject *subject = inspector->subject;
    struct walk *walk = &inspector->walk;
    if (!subject->scripts)
        subject->scripts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    /* Each worker thread numbers its scripts anew. */
    gpointer id =
        GSIZE_TO_POINTER(hash_word(script, v8_member(walk, script, walk->settings.v8.script_id)));
    GArray *starts = g_hash_table_lookup(subject->scripts, id);
    if (starts || !(starts = read_line_starts(walk, script)))
        return starts;
    if (subject->scripts_size > MAX_KEPT_SIZE) {
        g_hash_table_remove_all(subject->scripts);
        subject->scripts_size = 0;
    }
    subject->scripts_size += ENTRY_SIZE + starts->len * sizeof(uint32_t);
    g_hash_table_insert(subject->scripts, id, starts);
    return starts;
}

uint32_t v8_script_line(struct inspector *inspector, uint64_t script, int32_t character)
{
    struct walk *walk = &inspector->walk;
    if (character < 0 || v8_type(walk, script) != walk->settings.v8.script_type)
        return 0;
    const GArray *starts = line_starts(inspector, script);
    if (!starts)
        return 0;
    guint low = 0;
    for (guint high = starts->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(starts, uint32_t, middle) <= (uint32_t)character)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t line = (int64_t)low + 1 + v8_integer(v8_member(walk, script, SCRIPT_LINE_OFFSET));
    return (uint32_t)MAX(line, 0);
}
