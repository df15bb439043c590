#include "stacks/runtimes/hotspot/methods.h"

#include <pavcore/helpers.h>

#include <errno.h>

enum {
    MAX_WEIGHT = 16 << 20,
    MAX_SYMBOL = 1024,
    MAX_HEADER = 256,
    MAX_LINE_TABLE = 64 << 10,
    HAS_LINE_TABLE = 1, /* Among a ConstMethod's flags. */
};

struct line {
    uint32_t index; /* Of its first bytecode. */
    uint32_t number;
};

static void method_clear(void *data)
{
    struct java_method *method = data;
    g_free(method->name);
    g_free(method->file);
    g_array_unref(method->lines);
}

void java_method_unref(struct java_method *method)
{
    if (method)
        g_rc_box_release_full(method, method_clear);
}

void java_methods_init(struct java_methods *methods, struct vm *vm)
{
    *methods = (struct java_methods){vm,
                                     {vm},
                                     g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
                                                           (GDestroyNotify)java_method_unref)};
}

void java_methods_clear(struct java_methods *methods)
{
    g_hash_table_unref(methods->by_address);
}

/* ---- Names ----------------------------------------------------------------------------------- */

/* Java's UTF-8 spells what lies beyond U+FFFF as two surrogates. NULL if it is not text. */
static char *decode_text(struct cursor in)
{
    gunichar2 units[MAX_SYMBOL];
    glong count = 0;
    while (cursor_left(&in)) {
        uint8_t first = cursor_u8(&in);
        unsigned n_more = first >= 0xe0 ? 2 : first >= 0xc0;
        if (first < ' ' || first >= 0xf0 || (first >= 0x80 && !n_more))
            return NULL;
        unsigned unit = n_more ? first & (0x3f >> n_more) : first;
        for (; n_more > 0; n_more--)
            unit = unit << 6 | (cursor_u8(&in) & 0x3f);
        units[count++] = (gunichar2)unit;
    }
    return count && !in.overrun ? g_utf16_to_utf8(units, count, NULL, NULL, NULL) : NULL;
}

static char *read_symbol(struct vm *vm, uint64_t symbol)
{
    uint8_t bytes[MAX_SYMBOL];
    size_t length = vm_read_member(vm, symbol, VM_SYMBOL_LENGTH);
    if (length > sizeof bytes ||
        !vm_read(vm, symbol + vm_offset(vm, VM_SYMBOL_BODY), bytes, length))
        return NULL;
    return decode_text(cursor_over(bytes, length));
}

static char *read_constant(struct vm *vm, uint64_t pool, uint64_t index)
{
    uint64_t slot = pool + vm->layout.sizes[VM_CONSTANT_POOL] + index * sizeof slot;
    return index ? read_symbol(vm, vm_read_uint(vm, slot, sizeof slot)) : NULL;
}

static bool read_names(struct vm *vm, struct cursor header, struct java_method *method)
{
    uint64_t pool = vm_member(vm, header, VM_METHOD_POOL);
    uint64_t class = vm_read_member(vm, pool, VM_POOL_CLASS);
    g_autofree char *class_name = read_symbol(vm, vm_read_member(vm, class, VM_CLASS_NAME));
    if (!class_name)
        return false;
    g_autofree char *name = read_constant(vm, pool, vm_member(vm, header, VM_METHOD_NAME_INDEX));
    if (!name)
        return false;
    /* The JVM ends the name of a hidden class with its address, but only from Java 15. */
    method->is_hidden = strstr(class_name, "+0x") || strstr(class_name, "$$Lambda$") ||
                        g_str_has_prefix(class_name, "java/lang/invoke/LambdaForm$");
    method->name = g_strconcat(g_strdelimit(class_name, "/", '.'), ".", name, NULL);
    method->file = read_constant(vm, pool,
                                 vm_has(vm, VM_POOL_FILE_INDEX)
                                     ? vm_read_member(vm, pool, VM_POOL_FILE_INDEX)
                                     : vm_read_member(vm, class, VM_CLASS_FILE_INDEX));
    return true;
}

/* ---- Lines ----------------------------------------------------------------------------------- */

static uint32_t unpack_signed(const struct vm *vm, struct cursor *in)
{
    uint32_t zigzag = vm_unpack(vm, in);
    return (zigzag >> 1) ^ -(zigzag & 1);
}

/* Each entry is a step from the one before: a byte that holds both parts, or an escape and two
 * numbers. */
static void decode_lines(const struct vm *vm, struct cursor in, GArray *lines)
{
    enum { END = 0, ESCAPE = 0xff, LINE_BITS = 3 };
    struct line line = {0};
    for (uint8_t byte; (byte = cursor_u8(&in)) != END;) {
        line.index += byte == ESCAPE ? unpack_signed(vm, &in) : byte >> LINE_BITS;
        line.number += byte == ESCAPE ? unpack_signed(vm, &in) : byte % (1U << LINE_BITS);
        g_array_append_val(lines, line);
    }
    if (in.overrun)
        g_array_set_size(lines, 0);
}

static void read_lines(struct vm *vm, struct cursor header, struct java_method *method)
{
    uint64_t total = vm_member(vm, header, VM_METHOD_SIZE) * sizeof(uint64_t);
    uint64_t before = cursor_left(&header) + method->bytecode_size;
    if (!(vm_member(vm, header, VM_METHOD_FLAGS) & HAS_LINE_TABLE) || total <= before)
        return;
    size_t size = MIN(total - before, MAX_LINE_TABLE);
    g_autofree uint8_t *table = g_malloc(size);
    if (vm_read(vm, method->bytecode + method->bytecode_size, table, size))
        decode_lines(vm, cursor_over(table, size), method->lines);
}

uint32_t java_method_line(const struct java_method *method, uint32_t index)
{
    struct line best = {0};
    for (guint i = 0; i < method->lines->len; i++) {
        struct line line = g_array_index(method->lines, struct line, i);
        if (line.index == index)
            return line.number;
        if (line.index < index && line.index >= best.index)
            best = line;
    }
    return best.number;
}

/* ---- The cache ------------------------------------------------------------------------------- */

static struct java_method *read_method(struct vm *vm, uint64_t address)
{
    uint8_t bytes[MAX_HEADER];
    size_t size = MIN(vm->layout.sizes[VM_CONST_METHOD], sizeof bytes);
    uint64_t constant_part = vm_read_member(vm, address, VM_METHOD_CONSTANT_PART);
    if (!constant_part || !vm_read(vm, constant_part, bytes, size))
        return NULL;
    struct cursor header = cursor_over(bytes, size);
    struct java_method *method = g_rc_box_new(struct java_method);
    *method = (struct java_method){
        .address = address,
        .bytecode = constant_part + size,
        .bytecode_size = vm_member(vm, header, VM_METHOD_CODE_SIZE),
        .lines = g_array_new(FALSE, FALSE, sizeof(struct line)),
    };
    if (read_names(vm, header, method))
        read_lines(vm, header, method);
    else
        g_clear_pointer(&method, java_method_unref);
    return method;
}

static size_t weight_of(const struct java_method *method)
{
    enum { OVERHEAD = 256 };
    return method ? OVERHEAD + strlen(method->name) + method->lines->len * sizeof(struct line) : 0;
}

static bool is_same(const struct java_method *one, const struct java_method *other)
{
    return one->bytecode == other->bytecode && one->bytecode_size == other->bytecode_size &&
           g_str_equal(one->name, other->name);
}

static bool is_fresh(const struct java_method *method, struct moment since)
{
    /* Redefining a class frees its methods too, and is not counted. */
    const int64_t lifetime = PAV_SECOND;
    bool is_counted =
        since.unloads != UNLOADS_UNKNOWN && method->last_read.unloads != UNLOADS_UNKNOWN;
    return is_counted ? method->last_read.unloads >= since.unloads &&
                            method->last_read.time >= since.time - lifetime
                      : method->last_read.time >= since.time;
}

static void remember(struct java_methods *methods, struct java_method *method,
                     const struct java_method *replaced)
{
    methods->weight += weight_of(method) - weight_of(replaced);
    if (methods->weight > MAX_WEIGHT) {
        g_hash_table_remove_all(methods->by_address);
        methods->weight = weight_of(method);
    }
    g_hash_table_replace(methods->by_address, &method->address, g_rc_box_acquire(method));
}

struct java_method *java_methods_get(struct java_methods *methods, uint64_t address,
                                     struct moment since)
{
    struct java_method *known = g_hash_table_lookup(methods->by_address, &address);
    if (known && is_fresh(known, since))
        return g_rc_box_acquire(known);

    /* A method outlasts its unloading in memory, so only the sample shows that it was alive. */
    struct moment before = {pav_now(), since.unloads};
    struct java_method *method = read_method(methods->vm, address);
    if (known && (methods->vm->error == -ESRCH || (method && is_same(method, known)))) {
        known->last_read = before;
        java_method_unref(method);
        return g_rc_box_acquire(known);
    }
    if (method) {
        method->last_read = before;
        method->first_unloads = unloads_read(&methods->unloads);
        remember(methods, method, known);
    }
    return method;
}

bool java_method_existed(const struct java_method *method, struct moment moment)
{
    return method->first_unloads == UNLOADS_UNKNOWN || method->first_unloads <= moment.unloads;
}
