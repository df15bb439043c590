#include "common/symbols/go-table.h"

#include <limits.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_INLINING 256

enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3, FUNCDATA_ARGUMENTS = 5 };

static struct cursor from_offset(struct cursor whole, uint64_t offset)
{
    cursor_take(&whole, offset);
    return whole;
}

/* An element of an array of 32-bit numbers; UINT32_MAX, which Go uses for "none", beyond its end.
 */
static uint32_t element(struct cursor array, uint64_t index)
{
    array = from_offset(array, index * sizeof(uint32_t));
    uint32_t number = cursor_u32(&array);
    return array.overrun ? UINT32_MAX : number;
}

/* NULL unless a text starts there. */
static const char *text_at(struct cursor texts, uint32_t offset)
{
    struct cursor at = from_offset(texts, offset);
    const char *text = at.overrun || (offset && at.at[-1]) ? NULL : cursor_text(&at);
    return text && *text ? text : NULL;
}

bool go_table_parse(struct go_table *table, const uint8_t *bytes, size_t size)
{
    struct cursor whole = cursor_over(bytes, size), header = whole;
    uint32_t magic = cursor_u32(&header);
    uint16_t padding = cursor_u16(&header);
    *table = (struct go_table){magic == MAGIC_1_18, cursor_u8(&header)};
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || !table->instruction_size ||
        cursor_u8(&header) != sizeof(uint64_t))
        return false;
    uint64_t n_functions = cursor_u64(&header);
    cursor_u64(&header); /* The number of files. */
    table->text = cursor_u64(&header);
    struct cursor *parts[] = {&table->names, &table->units, &table->files, &table->values,
                              &table->functions};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        uint64_t offset = cursor_u64(&header);
        if (offset < GO_TABLE_HEADER_SIZE || offset >= size)
            return false;
        *parts[i] = from_offset(whole, offset);
    }
    table->n_functions = (uint32_t)n_functions;
    return n_functions <= MIN(cursor_left(&table->functions) / (2 * sizeof(uint32_t)), INT32_MAX);
}

/* ---- Functions ------------------------------------------------------------------------------- */

/* The index has two numbers for each function: its entry, and where its record is. */
static uint64_t entry_of(const struct go_table *table, uint32_t index)
{
    return table->text + element(table->functions, 2 * (uint64_t)index);
}

bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function)
{
    struct cursor record =
        from_offset(table->functions, element(table->functions, 2 * (uint64_t)index + 1));
    *function = (struct go_function){.end = entry_of(table, index + 1)};
    function->start = table->text + cursor_u32(&record);
    function->name = text_at(table->names, cursor_u32(&record));
    function->arguments_size = cursor_u32(&record);
    cursor_u32(&record); /* Where it resumes after a panic. */
    function->frame_sizes = cursor_u32(&record);
    function->file_numbers = cursor_u32(&record);
    function->lines = cursor_u32(&record);
    uint32_t n_pcdata = cursor_u32(&record);
    function->unit = cursor_u32(&record);
    if (!table->is_before_1_20)
        cursor_u32(&record); /* Its first line. */
    function->kind = cursor_u8(&record);
    function->flags = cursor_u8(&record);
    cursor_u8(&record);
    uint8_t n_funcdata = cursor_u8(&record);
    function->pcdata = cursor_part(&record, n_pcdata * sizeof(uint32_t));
    function->funcdata = cursor_part(&record, n_funcdata * sizeof(uint32_t));
    return !record.overrun && function->name && function->start == entry_of(table, index) &&
           function->start < function->end;
}

/* A table of values is a series of steps: a change of the value, and the code that it holds for. */
struct steps {
    struct cursor cursor;
    uint64_t end;
    uint32_t value;
};

static struct steps steps_of(const struct go_table *table, const struct go_function *function,
                             uint32_t offset)
{
    return (struct steps){from_offset(table->values, offset ? offset : UINT64_MAX), function->start,
                          UINT32_MAX};
}

static bool next_step(const struct go_table *table, const struct go_function *function,
                      struct steps *steps)
{
    uint32_t zigzag = (uint32_t)cursor_leb128(&steps->cursor);
    if (!zigzag && steps->end != function->start)
        return false;
    uint64_t length = (uint32_t)cursor_leb128(&steps->cursor);
    steps->value += -(zigzag & 1) ^ zigzag >> 1;
    steps->end += length * table->instruction_size;
    return !steps->cursor.overrun && (zigzag || length);
}

/* -1 if there is none. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t offset, uint64_t address)
{
    for (struct steps steps = steps_of(table, function, offset);
         next_step(table, function, &steps);)
        if (address < steps.end)
            return (int32_t)steps.value;
    return -1;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
                      uint64_t address)
{
    return value_at(table, function, function->frame_sizes, address);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    uint32_t low = 0;
    for (uint32_t high = table->n_functions; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (entry_of(table, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* Padding, and the C code that Go's own linker lists too, have no frame size. */
    return low && go_table_function(table, low - 1, function) && address < function->end &&
           go_frame_size(table, function, address) >= 0;
}

uint64_t go_code_size(const struct go_table *table, const struct go_function *function)
{
    struct steps steps = steps_of(table, function, function->frame_sizes);
    uint64_t end = function->start;
    while (end < function->end && next_step(table, function, &steps))
        end = steps.end;
    return MIN(end, function->end) - function->start;
}

/* ---- Source ---------------------------------------------------------------------------------- */

static struct scope line_at(const struct go_table *table, const struct go_function *function,
                            uint64_t address)
{
    int32_t file = value_at(table, function, function->file_numbers, address);
    int32_t line = value_at(table, function, function->lines, address);
    if (file < 0 || line < 0)
        return (struct scope){0};
    uint32_t name = element(table->units, (uint64_t)function->unit + (uint32_t)file);
    return (struct scope){.file = text_at(table->files, name), .line = (unsigned)line};
}

static struct cursor funcdata_of(const struct go_table *table, const struct go_function *function,
                                 unsigned index)
{
    return from_offset(table->funcdata, element(function->funcdata, index));
}

/* Returns the name of an inlined call, or NULL; and moves to an address on the line of that call.
 */
static const char *leave_inlined(const struct go_table *table, const struct go_function *function,
                                 uint64_t index, uint64_t *address)
{
    uint64_t n_words = table->is_before_1_20 ? 5 : 4;
    uint64_t name = index * n_words + (table->is_before_1_20 ? 3 : 1);
    struct cursor tree = funcdata_of(table, function, FUNCDATA_INLINE_TREE);
    uint32_t call = element(tree, name + 1);
    *address = function->start + call;
    return call < function->end - function->start ? text_at(table->names, element(tree, name))
                                                  : NULL;
}

void go_scopes(const struct go_table *table, const struct go_function *function, uint64_t address,
               GArray *scopes)
{
    uint32_t inline_indexes = element(function->pcdata, PCDATA_INLINE_INDEX);
    guint first = scopes->len;
    for (int depth = 0; depth < MAX_INLINING; depth++) {
        struct scope scope = line_at(table, function, address);
        int32_t index = value_at(table, function, inline_indexes, address);
        scope.symbol =
            index < 0 ? function->name : leave_inlined(table, function, (uint32_t)index, &address);
        if (!scope.symbol)
            break;
        g_array_append_val(scopes, scope);
        if (index < 0)
            return;
    }
    /* The line is that of some inlined function, and would be wrong for this one. */
    struct scope bare = {function->name};
    g_array_append_val(g_array_set_size(scopes, first), bare);
}

/* What a traceback prints of the arguments: an offset and a size for each word, among markers. */
unsigned go_count_argument_words(const struct go_table *table, const struct go_function *function)
{
    enum { FIRST_MARKER = 0xf0, OPEN = 0xfe, CLOSE = 0xfd, END = 0xff };
    struct cursor layout = funcdata_of(table, function, FUNCDATA_ARGUMENTS);
    /* It leaves out the dictionary that a generic function is given. */
    unsigned count = strchr(function->name, '[') != NULL;
    for (uint8_t code; (code = cursor_u8(&layout)) != END;) {
        if (layout.overrun || (code >= FIRST_MARKER && code != OPEN && code != CLOSE))
            return function->arguments_size ? UINT_MAX : 0;
        if (code < FIRST_MARKER && cursor_u8(&layout))
            count++;
    }
    return count;
}
