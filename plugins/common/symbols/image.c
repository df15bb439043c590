#include "common/symbols/image.h"

#include <elf.h>
#include <string.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/cfi.h"

/* What is known of one offset. Reading it takes up to a millisecond, and stacks repeat. */
struct place {
    uint64_t offset;
    uint64_t address;
    bool mapped;
    bool has_rule_been_read;
    struct cfi_rule *rule;
    GArray *frames; /* NULL until first needed. */
};

#define RECENT_PLACES 1024

struct image {
    struct binary *binary;
    GHashTable *places;
    struct place *recent[RECENT_PLACES]; /* By offset: most look-ups need no hashing. */
    GHashTable *names;                   /* A symbol, by pointer, to its demangled name. */
};

static void place_free(gpointer data)
{
    struct place *place = data;
    cfi_rule_free(place->rule);
    if (place->frames)
        g_array_unref(place->frames);
    g_free(place);
}

static struct image *image_of(struct binary *binary)
{
    if (!binary)
        return NULL;
    struct image *image = g_new0(struct image, 1);
    image->binary = binary;
    image->places = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, place_free);
    image->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return image;
}

struct image *image_open(const char *path, const char *symfs, GError **error)
{
    return image_of(binary_open(path, symfs, error));
}

struct image *image_open_vdso(void)
{
    return image_of(binary_open_vdso());
}

void image_free(struct image *image)
{
    if (!image)
        return;
    g_hash_table_unref(image->names);
    g_hash_table_unref(image->places);
    binary_free(image->binary);
    g_free(image);
}

const char *image_build_id(const struct image *image)
{
    return binary_build_id(image->binary);
}

static struct place *look_up_place(struct image *image, uint64_t offset)
{
    struct place *place = g_hash_table_lookup(image->places, &offset);
    if (!place) {
        place = g_new0(struct place, 1);
        place->offset = place->address = offset;
        place->mapped = binary_address_of(image->binary, offset, &place->address);
        g_hash_table_insert(image->places, &place->offset, place);
    }
    return place;
}

static struct place *place_at(struct image *image, uint64_t offset)
{
    struct place **recent = &image->recent[offset % RECENT_PLACES];
    if (!*recent || (*recent)->offset != offset)
        *recent = look_up_place(image, offset);
    return *recent;
}

static const struct cfi_rule *rule_at(struct image *image, uint64_t offset)
{
    struct place *place = place_at(image, offset);
    if (!place->has_rule_been_read && place->mapped)
        place->rule = cfi_rule_read(image->binary, place->address);
    place->has_rule_been_read = true;
    return place->rule;
}

static const char *readable_name(struct image *image, const char *symbol)
{
    if (!symbol)
        return NULL;
    char *name = g_hash_table_lookup(image->names, symbol);
    if (!name) {
        name = symbol_name(symbol, false);
        g_hash_table_insert(image->names, (gpointer)symbol, name);
    }
    return name;
}

static GArray *read_frames(struct image *image, const struct place *place, const char *module)
{
    g_autoptr(GArray) scopes = g_array_new(FALSE, TRUE, sizeof(struct scope));
    const struct function *function = NULL;
    if (place->mapped) {
        debug_scopes(image->binary, place->address, scopes);
        function = binary_function_at(image->binary, place->address);
    }
    /* A signal handler returns to the very start of a function, which no call precedes. */
    const struct cfi_rule *rule = function ? NULL : rule_at(image, place->offset);
    if (rule && cfi_rule_is_signal_frame(rule))
        function = binary_function_at(image->binary, place->address + 1);
    g_array_set_size(scopes, MAX(scopes->len, 1));
    /* The symbol table has the name that users know: "write" for DWARF's "__libc_write". */
    if (function)
        g_array_index(scopes, struct scope, scopes->len - 1).symbol = function->symbol;

    GArray *frames = g_array_sized_new(FALSE, FALSE, sizeof(struct pav_frame), scopes->len);
    for (guint i = 0; i < scopes->len; i++) {
        const struct scope *scope = &g_array_index(scopes, struct scope, i);
        struct pav_frame frame = {
            .size = sizeof frame,
            .flags = i + 1 < scopes->len ? PAV_FRAME_INLINED : 0,
            .address = place->address,
            .module = module,
            .function = readable_name(image, scope->symbol),
            .file = scope->file,
            .line = scope->line,
        };
        g_array_append_val(frames, frame);
    }
    return frames;
}

const GArray *image_frames(struct image *image, uint64_t offset, const char *module)
{
    struct place *place = place_at(image, offset);
    if (!place->frames)
        place->frames = read_frames(image, place, module);
    return place->frames;
}

enum unwind_result image_unwind(struct image *image, uint64_t offset, struct unwinder *unwinder)
{
    if (binary_arch(image->binary) != unwinder->arch)
        return UNWIND_NO_RULE;
    const struct cfi_rule *rule = rule_at(image, offset);
    return rule ? cfi_rule_apply(rule, unwinder) : UNWIND_NO_RULE;
}

bool image_lacks_frame_pointer(struct image *image, uint64_t offset)
{
    const struct arch *arch = binary_arch(image->binary);
    /* Where there is a link register, rules count from sp even in code with a frame pointer. */
    if (!arch || arch->link >= 0)
        return false;
    const struct cfi_rule *rule = rule_at(image, offset);
    int64_t distance;
    return rule && cfi_rule_counts_from(rule, arch->sp, &distance);
}

bool image_name_callee(struct image *image, uint64_t return_offset, struct pav_frame *frame)
{
    enum { X86_CALL = 0xe8, X86_CALL_SIZE = 5 };
    const struct arch *arch = binary_arch(image->binary);
    uint64_t address;
    if (!arch || arch->elf_machine != EM_X86_64 ||
        !binary_address_of(image->binary, return_offset, &address))
        return false;
    const uint8_t *call = binary_bytes(image->binary, address - X86_CALL_SIZE, X86_CALL_SIZE);
    if (!call || call[0] != X86_CALL)
        return false;

    int32_t distance;
    memcpy(&distance, call + 1, sizeof distance);
    uint64_t target = address + (uint64_t)GINT32_FROM_LE(distance);
    const struct function *callee = binary_function_at(image->binary, target);
    if (!callee || callee->address != target)
        return false;
    frame->address = target;
    frame->function = readable_name(image, callee->symbol);
    return true;
}
