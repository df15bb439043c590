#include "functions.h"

/* A generation ends early at half of this, and takes no more at all once it is full. */
enum { MAX_GENERATION_SIZE = 32 << 20 };
#define GENERATION_LIFE (2 * WALK_DESCRIPTION_LIFE_NS)

struct generation {
    GHashTable *by_id;
    GStringChunk *texts;
    size_t size;
};

struct functions {
    struct generation young, old;
    int64_t aged;
    GString *scratch;
};

static struct generation generation_new(void)
{
    return (struct generation){g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                               g_string_chunk_new(4096)};
}

static void generation_clear(struct generation *generation)
{
    g_hash_table_unref(generation->by_id);
    g_string_chunk_free(generation->texts);
}

struct functions *functions_new(void)
{
    struct functions functions = {generation_new(), generation_new(), 0, g_string_new(NULL)};
    return g_memdup2(&functions, sizeof functions);
}

void functions_free(struct functions *functions)
{
    generation_clear(&functions->young);
    generation_clear(&functions->old);
    g_string_free(functions->scratch, TRUE);
    g_free(functions);
}

static gunichar unit_at(const struct walk_text *text, size_t offset)
{
    gunichar unit = 0;
    for (size_t i = 0; i < text->width && offset + i < MIN(text->size, WALK_MAX_TEXT); i++)
        unit |= (gunichar)text->bytes[offset + i] << 8 * i;
    return unit;
}

static const char *keep_text(struct functions *functions, const struct walk_text *text)
{
    enum { HIGH = 0xd800, LOW = 0xdc00, HALF = 0x400, REPLACEMENT = 0xfffd };
    if (text->width != 1 && text->width != 2 && text->width != 4)
        return NULL;
    GString *utf8 = g_string_truncate(functions->scratch, 0);
    for (size_t at = 0; at < MIN(text->size, WALK_MAX_TEXT); at += text->width) {
        gunichar unit = unit_at(text, at), next = unit_at(text, at + text->width);
        if (unit - HIGH < HALF && next - LOW < HALF) {
            unit = 0x10000 + (unit - HIGH) * HALF + next - LOW;
            at += text->width;
        }
        bool is_fit = g_unichar_validate(unit) && !g_unichar_iscntrl(unit);
        g_string_append_unichar(utf8, is_fit ? unit : REPLACEMENT);
    }
    if (text->is_cut)
        g_string_append(utf8, "...");
    functions->young.size += utf8->len;
    return g_string_chunk_insert_const(functions->young.texts, utf8->str);
}

void functions_add(struct functions *functions, const struct walk_description *description,
                   uint32_t line, const uint8_t *lines, uint32_t lines_size)
{
    struct generation *young = &functions->young;
    if (young->size > MAX_GENERATION_SIZE || functions_has_fresh(functions, description->function))
        return;
    struct function *function = g_malloc(sizeof *function + lines_size);
    *function = (struct function){
        description->function, keep_text(functions, &description->name),
        description->file.size ? keep_text(functions, &description->file) : NULL, line, lines_size};
    if (lines_size)
        memcpy(function->lines, lines, lines_size);
    young->size += sizeof *function + lines_size;
    g_hash_table_insert(young->by_id, &function->id, function);
}

const struct function *functions_find(const struct functions *functions, uint64_t id)
{
    const struct function *function = g_hash_table_lookup(functions->young.by_id, &id);
    return function ? function : g_hash_table_lookup(functions->old.by_id, &id);
}

bool functions_has_fresh(const struct functions *functions, uint64_t id)
{
    return g_hash_table_contains(functions->young.by_id, &id);
}

void functions_age(struct functions *functions, int64_t now)
{
    if (now - functions->aged < GENERATION_LIFE && functions->young.size < MAX_GENERATION_SIZE / 2)
        return;
    generation_clear(&functions->old);
    functions->old = functions->young;
    functions->young = generation_new();
    functions->aged = now;
}
