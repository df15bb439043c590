#include "inspector-private.h"

#include "python.h"
#include "v8.h"

enum { MAX_LINES_SIZE = 4 << 20, MAX_THREADS = 1 << 16, GLIBC_TID_OFFSET = 720 };

struct subject *subject_new(int32_t pid, const struct walk_settings *settings)
{
    struct subject subject = {pid, *settings};
    return g_memdup2(&subject, sizeof subject);
}

void subject_free(struct subject *subject)
{
    g_clear_pointer(&subject->scripts, g_hash_table_unref);
    g_clear_pointer(&subject->inlinings, g_hash_table_unref);
    g_free(subject);
}

struct inspector *inspector_new(struct functions *functions, memory_reader read)
{
    struct inspector *inspector = g_new0(struct inspector, 1);
    inspector->functions = functions;
    inspector->read = read;
    return inspector;
}

void inspector_free(struct inspector *inspector)
{
    g_free(inspector);
}

struct walk *inspector_turn_to(struct inspector *inspector, struct subject *subject)
{
    inspector->subject = subject;
    inspector->walk.settings = subject->settings;
    if (subject->settings.runtime == WALK_PYTHON)
        inspector->walk.python = (struct python_walk){0};
    return &inspector->walk;
}

/* ---- Functions ------------------------------------------------------------------------------- */

/* To be freed. NULL unless it still starts as it was described. */
static uint8_t *read_long_table(struct walk *walk, const struct walk_description *description,
                                uint32_t *size)
{
    const struct python_layout *layout = &walk->settings.python;
    uint64_t length = walk_word(walk, description->source + layout->bytes_length);
    if (length < WALK_MAX_LINES || length > MAX_LINES_SIZE)
        return NULL;
    g_autofree uint8_t *table = g_malloc(length);
    if (!walk_read(walk, description->source + layout->bytes_data, table, length) ||
        memcmp(table, description->lines, WALK_MAX_LINES) != 0)
        return NULL;
    *size = length;
    return g_steal_pointer(&table);
}

static void add_python_function(struct inspector *inspector,
                                const struct walk_description *description)
{
    uint32_t size = description->lines_size;
    bool is_cut = size >= WALK_MAX_LINES;
    g_autofree uint8_t *whole =
        is_cut && inspector->subject ? read_long_table(&inspector->walk, description, &size) : NULL;
    /* In 3.9, half a table would pass for a whole one. */
    bool has_lines = whole || (!is_cut && (size || !description->is_partial));
    functions_add(inspector->functions, description, has_lines ? MAX(description->start, 0) : 0,
                  whole ? whole : description->lines, has_lines ? size : 0);
}

static void add_v8_function(struct inspector *inspector, const struct walk_description *description)
{
    uint32_t line =
        inspector->subject ? v8_script_line(inspector, description->source, description->start) : 0;
    functions_add(inspector->functions, description, line, NULL, 0);
}

void inspector_add_function(struct inspector *inspector, const struct walk_description *description)
{
    if (inspector->walk.settings.runtime == WALK_PYTHON)
        add_python_function(inspector, description);
    else
        add_v8_function(inspector, description);
}

static bool text_confirms(const struct walk_text *now, const struct walk_text *before)
{
    return !before->width || (now->width == before->width && now->size == before->size &&
                              memcmp(now->bytes, before->bytes, now->size) == 0);
}

/* Into walk->description. Reading faults the pages in, so the kernel will find them too. Returns
 * false if the object has been replaced by another. */
static bool describe_again(struct walk *walk, const struct walk_description *before)
{
    struct walk_description *now = &walk->description;
    if (walk->settings.runtime == WALK_PYTHON && python_read_code(walk, before->object))
        python_describe(walk, before->object);
    else if (walk->settings.runtime == WALK_V8 && v8_read_shared(walk, before->object))
        v8_describe(walk, before->object, v8_script(walk));
    else
        return false;
    now->function = before->function;
    return now->start == before->start && now->source == before->source &&
           text_confirms(&now->name, &before->name) && text_confirms(&now->file, &before->file);
}

void inspector_take_description(struct inspector *inspector, struct subject *subject,
                                uint16_t runtime, const struct walk_description *description)
{
    if (functions_has_fresh(inspector->functions, description->function))
        return;
    inspector->subject = NULL;
    inspector->walk.settings.runtime = runtime;
    if (subject && subject->settings.runtime == runtime) {
        struct walk *walk = inspector_turn_to(inspector, subject);
        if (description->is_partial && describe_again(walk, description))
            description = &walk->description;
    }
    inspector_add_function(inspector, description);
}

/* ---- Threads --------------------------------------------------------------------------------- */

/* The kernel has this in a register. From outside, it is found among the interpreters' threads. */
static uint64_t find_thread_pointer(struct walk *walk, int32_t tid)
{
    const struct python_layout *layout = &walk->settings.python;
    int budget = MAX_THREADS;
    for (uint64_t interpreter = walk_word(walk, layout->first_interpreter);
         interpreter && budget-- > 0;
         interpreter = walk_word(walk, interpreter + layout->interpreter_next)) {
        for (uint64_t state = walk_word(walk, interpreter + layout->interpreter_threads);
             state && budget-- > 0; state = walk_word(walk, state + layout->thread_next)) {
            uint64_t pointer = walk_word(walk, state + layout->thread_id);
            if ((int32_t)walk_word(walk, pointer + GLIBC_TID_OFFSET) == tid)
                return pointer;
        }
    }
    return 0;
}

const struct walk_header *inspector_walk(struct inspector *inspector, struct subject *subject,
                                         int32_t inner_tid, uint64_t sp, size_t *size)
{
    struct walk *walk = inspector_turn_to(inspector, subject);
    walk->stack_header = (struct walk_header){.pid = subject->pid, .sp = sp};
    if (walk->settings.runtime == WALK_PYTHON) {
        walk_begin(walk, 0, find_thread_pointer(walk, inner_tid));
        python_walk(walk);
    } else {
        walk_begin(walk, 0, 0);
        v8_walk(walk);
    }
    *size = sizeof walk->stack_header + walk_stack_size(walk);
    return &walk->stack_header;
}
