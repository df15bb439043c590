#include "stacks/image.h"

#include <elf.h>
#include <string.h>

#include "common/symbols/binary-private.h"
#include "common/symbols/go.h"
#include "stacks/binaries.h"
#include "stacks/code-flow.h"
#include "stacks/frame-search.h"
#include "stacks/unwind-cfi.h"

/* What is known of one offset. Reading it takes up to a millisecond, and stacks repeat. */
struct address_info {
    uint64_t offset;
    uint64_t address;
    bool mapped;
    bool has_rule_been_read;
    struct cfi_rule *rule;
    bool has_rule_been_inferred;
    struct cfi_rule *inferred_rule;
    GArray *frames; /* NULL until first needed. */
    bool has_call_been_read;
    const char *callee; /* Of the call that returns here; NULL if unknown. */
    uint64_t callee_address;
    bool has_frame_been_read, needs_frame_pointer;
    uint64_t least_frame_size;
    bool has_code_been_read, may_follow_call;
};

#define N_RECENT 1024
#define MAX_DWARF_SIZE ((uint64_t)IMAGE_MAX_DWARF_GIB << 30)

struct image {
    GHashTable *addresses;
    GStringChunk *texts; /* Of their frames, which outlast the binary. */
    const char *path, *name, *build_id;

    /* While it is open. */
    struct binary *binary;
    struct address_info **recent; /* By offset: most look-ups need no hashing. */
    GHashTable *names;            /* A symbol, by pointer, to its demangled name. */
    uint64_t dwarf_size;
};

static void info_free(gpointer data)
{
    struct address_info *info = data;
    cfi_rule_free(info->rule);
    cfi_rule_free(info->inferred_rule);
    if (info->frames)
        g_array_unref(info->frames);
    g_free(info);
}

struct image *image_new(const char *path, const char *name)
{
    struct image *image = g_new0(struct image, 1);
    image->addresses = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, info_free);
    image->texts = g_string_chunk_new(1024);
    image->path = g_string_chunk_insert(image->texts, path);
    image->name = g_string_chunk_insert(image->texts, name);
    return image;
}

void image_free(struct image *image)
{
    if (!image)
        return;
    image_close(image);
    g_string_chunk_free(image->texts);
    g_hash_table_unref(image->addresses);
    g_free(image);
}

static const char *keep_text(struct image *image, const char *text)
{
    return text ? g_string_chunk_insert_const(image->texts, text) : NULL;
}

static bool take_binary(struct image *image, struct binary *binary)
{
    if (!binary)
        return false;
    image->binary = binary;
    image->build_id = keep_text(image, binary_build_id(binary));
    image->recent = g_new0(struct address_info *, N_RECENT);
    image->names = g_hash_table_new(NULL, NULL);
    return true;
}

bool image_open(struct image *image, int fd, const char *path, const char *symfs, GError **error)
{
    return take_binary(image, binaries_open(fd, path, symfs, error));
}

bool image_open_vdso(struct image *image)
{
    return take_binary(image, binary_open_vdso());
}

void image_close(struct image *image)
{
    g_clear_pointer(&image->names, g_hash_table_unref);
    g_clear_pointer(&image->recent, g_free);
    g_clear_pointer(&image->binary, binaries_close);
}

bool image_load(struct image *image)
{
    struct binary *binary = image->binary;
    size_t n_functions;
    binary_functions(binary, &n_functions);
    cfi_eh_frame(binary);
    go_table_of(binary);
    image->dwarf_size = debug_load_for_stacks(binary, MAX_DWARF_SIZE);
    if (binary_has_changed(binary))
        return false;
    elf_file_finish_reading(&binary->debug_file);
    elf_file_finish_reading(&binary->shared_file);
    return true;
}

void image_finish_reading(struct image *image)
{
    elf_file_finish_reading(&image->binary->file);
}

bool image_skips_dwarf(const struct image *image)
{
    return image->dwarf_size > MAX_DWARF_SIZE;
}

uint64_t image_dwarf_size(const struct image *image)
{
    return image_skips_dwarf(image) ? 0 : image->dwarf_size;
}

const char *image_build_id(const struct image *image)
{
    return binary_build_id(image->binary);
}

static struct address_info *look_up_info(struct image *image, uint64_t offset)
{
    struct address_info *info = g_hash_table_lookup(image->addresses, &offset);
    if (!info) {
        info = g_new0(struct address_info, 1);
        info->offset = info->address = offset;
        info->mapped = binary_address_of(image->binary, offset, &info->address);
        g_hash_table_insert(image->addresses, &info->offset, info);
    }
    return info;
}

static struct address_info *info_at(struct image *image, uint64_t offset)
{
    struct address_info **recent = &image->recent[offset % N_RECENT];
    if (!*recent || (*recent)->offset != offset)
        *recent = look_up_info(image, offset);
    return *recent;
}

static const struct cfi_rule *rule_at(struct image *image, uint64_t offset)
{
    struct address_info *info = info_at(image, offset);
    if (!info->has_rule_been_read && info->mapped)
        info->rule = cfi_rule_read(image->binary, info->address);
    info->has_rule_been_read = true;
    return info->rule;
}

/* Without a `function`, the name is from DWARF, which has nothing to take off but the mangling. */
static const char *readable_name(struct image *image, const struct function *function,
                                 const char *symbol)
{
    if (function)
        symbol = function->symbol;
    else if (!symbol || symbol[0] != '_')
        return keep_text(image, symbol);
    const char *name = g_hash_table_lookup(image->names, symbol);
    if (!name) {
        g_autofree char *text =
            function ? function_name(function, false) : symbol_name(symbol, false);
        name = keep_text(image, text);
        g_hash_table_insert(image->names, (gpointer)symbol, (gpointer)name);
    }
    return name;
}

/* A symbol with no size reaches to the next one, across any code whose symbols were stripped. */
static const struct function *function_at(struct image *image, uint64_t address)
{
    const struct function *function = binary_function_at(image->binary, address);
    if (!function || !function->unsized || function->address == address)
        return function;
    enum reach reach = flow_reaches(image->binary, function, address);
    bool is_inside =
        reach == REACHED || (reach == REACH_UNKNOWN && !binary_is_stripped(image->binary));
    return is_inside && !binary_has_changed(image->binary) ? function : NULL;
}

/* As perf and GDB name it; NULL if the address is in no stub. */
static const char *name_stub(struct image *image, uint64_t address)
{
    const char *target = binary_stub_target(image->binary, address);
    if (!target || binary_has_changed(image->binary))
        return NULL;
    g_autofree char *name = symbol_name(target, false);
    g_autofree char *text = g_strconcat(name, "@plt", NULL);
    return keep_text(image, text);
}

static const char *definition_file_of(struct image *image, const struct scope *scope)
{
    if (!scope->definition_file || !scope->folder || !g_path_is_absolute(scope->folder))
        return keep_text(image, scope->definition_file);
    g_autofree char *path = g_canonicalize_filename(scope->definition_file, scope->folder);
    return keep_text(image, path);
}

/* Only C++ has overloads. */
static const char *signature_of(struct image *image, const struct function *function)
{
    if (!function || !g_str_has_prefix(function->symbol, "_Z"))
        return NULL;
    g_autofree char *signature = function_name(function, true);
    return keep_text(image, signature);
}

static GArray *read_frames(struct image *image, const struct address_info *info)
{
    g_autoptr(GArray) scopes = g_array_new(FALSE, TRUE, sizeof(struct scope));
    const struct function *function = NULL;
    if (info->mapped) {
        debug_scopes(image->binary, info->address, scopes);
        function = function_at(image, info->address);
    }
    /* Go's table has the names of its own tracebacks, whether or not the binary is stripped. */
    bool is_named = function && function->is_go && scopes->len;
    /* A signal handler returns to the very start of a function, which no call precedes. */
    const struct cfi_rule *rule = function ? NULL : rule_at(image, info->offset);
    if (rule && cfi_rule_is_signal_frame(rule))
        function = function_at(image, info->address + 1);
    g_array_set_size(scopes, MAX(scopes->len, 1));

    GArray *frames = g_array_sized_new(FALSE, FALSE, sizeof(struct pav_frame), scopes->len);
    for (guint i = 0; i < scopes->len; i++) {
        const struct scope *scope = &g_array_index(scopes, struct scope, i);
        bool is_inlined = i + 1 < scopes->len;
        struct pav_frame frame = {
            .size = sizeof frame,
            .flags = is_inlined ? PAV_FRAME_INLINED : 0,
            .address = info->address,
            .module = image->name,
            /* The symbol table has the name that users know: "write", not "__libc_write". */
            .function =
                readable_name(image, is_inlined || is_named ? NULL : function, scope->symbol),
            .file = keep_text(image, scope->file),
            .line = scope->line,
            .path = image->path,
            .build_id = image->build_id,
            .offset = info->offset,
            .definition_file = definition_file_of(image, scope),
            .definition_line = scope->definition_line,
            .signature = is_inlined ? NULL : signature_of(image, function),
        };
        if (!frame.function && info->mapped)
            frame.function = name_stub(image, info->address);
        g_array_append_val(frames, frame);
    }
    return frames;
}

const GArray *image_frames(struct image *image, uint64_t offset)
{
    struct address_info *info = info_at(image, offset);
    if (!info->frames)
        info->frames = read_frames(image, info);
    return info->frames;
}

enum unwind_result image_unwind(struct image *image, uint64_t offset, struct unwinder *unwinder)
{
    if (binary_arch(image->binary) != unwinder->arch)
        return UNWIND_NO_RULE;
    const struct cfi_rule *rule = rule_at(image, offset);
    return rule ? unwind_by_cfi(rule, unwinder) : UNWIND_NO_RULE;
}

enum unwind_result image_unwind_by_code(struct image *image, uint64_t offset,
                                        struct unwinder *unwinder)
{
    struct address_info *info = info_at(image, offset);
    if (!info->has_rule_been_inferred && info->mapped &&
        binary_arch(image->binary) == unwinder->arch)
        info->inferred_rule = flow_infer_rule(image->binary, info->address, unwinder->interrupted);
    if (!info->has_rule_been_inferred && binary_has_changed(image->binary))
        g_clear_pointer(&info->inferred_rule, cfi_rule_free);
    info->has_rule_been_inferred = true;
    if (!info->inferred_rule)
        return UNWIND_NO_RULE;
    /* A zero on the stack is no sign of its end. */
    enum unwind_result result = unwind_by_cfi(info->inferred_rule, unwinder);
    return result == UNWIND_OUTERMOST && !info->inferred_rule->outermost ? UNWIND_FAILED : result;
}

bool image_is_signal_return(struct image *image, uint64_t offset)
{
    const struct cfi_rule *rule = rule_at(image, offset - 1);
    return rule && cfi_rule_is_signal_frame(rule);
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

static void read_call(struct image *image, struct address_info *info)
{
    enum { X86_CALL = 0xe8, X86_CALL_SIZE = 5 };
    const struct arch *arch = binary_arch(image->binary);
    if (!arch || arch->elf_machine != EM_X86_64 || !info->mapped)
        return;
    /* Code is the one thing that image_load leaves in the file. */
    const uint8_t *call = binary_bytes(image->binary, info->address - X86_CALL_SIZE, X86_CALL_SIZE);
    if (!call || call[0] != X86_CALL || binary_has_changed(image->binary))
        return;

    int32_t distance;
    memcpy(&distance, call + 1, sizeof distance);
    info->callee_address = info->address + (uint64_t)GINT32_FROM_LE(distance);
    const struct function *callee = binary_function_at(image->binary, info->callee_address);
    if (callee && callee->address == info->callee_address)
        info->callee = readable_name(image, callee, NULL);
}

bool image_name_callee(struct image *image, uint64_t return_offset, struct pav_frame *frame)
{
    struct address_info *info = info_at(image, return_offset);
    if (!info->has_call_been_read)
        read_call(image, info);
    info->has_call_been_read = true;
    frame->address = info->callee_address;
    frame->function = info->callee;
    return info->callee;
}

bool image_needs_frame_pointer(struct image *image, uint64_t offset, uint64_t *least)
{
    struct address_info *info = info_at(image, offset);
    if (!info->has_frame_been_read && binary_arch(image->binary) && info->mapped)
        info->needs_frame_pointer =
            frame_needs_pointer(image->binary, info->address, &info->least_frame_size);
    info->has_frame_been_read = true;
    *least = info->least_frame_size;
    return info->needs_frame_pointer;
}

bool image_may_follow_call(struct image *image, uint64_t offset)
{
    struct address_info *info = info_at(image, offset);
    if (!info->has_code_been_read && binary_arch(image->binary) && info->mapped)
        info->may_follow_call = frame_may_follow_call(image->binary, info->address);
    info->has_code_been_read = true;
    return info->may_follow_call;
}
