#include "stacks/runtimes/hotspot/code-cache.h"

#include <pavcore/helpers.h>

#include <errno.h>

enum {
    MAX_WEIGHT = 24 << 20,
    MAX_COPY = 4 << 20,
    MAX_HEADER = 512,
    MAX_SEGMENT_BITS = 16,
    MAX_SEGMENT_HOPS = 1024,
    MAX_CODELETS = 1024,
    FREE_SEGMENT = 0xff,
    METHOD_WEIGHT = 512,
};

static void blob_clear(void *data)
{
    struct blob *blob = data;
    g_hash_table_unref(blob->methods);
    g_ptr_array_unref(blob->copies);
    g_clear_pointer(&blob->method_entries, g_array_unref);
}

void blob_unref(struct blob *blob)
{
    if (blob)
        g_rc_box_release_full(blob, blob_clear);
}

struct cursor blob_bytes_at(const struct blob *blob, uint64_t address)
{
    struct cursor bytes = blob->bytes;
    cursor_take(&bytes, address - blob->start);
    return bytes;
}

/* Blobs that overlap are equal, so the tree never holds two such. */
static int compare_blobs(gconstpointer a, gconstpointer b, gpointer unused)
{
    const struct blob *left = a, *right = b;
    if (left->start < right->start)
        return right->start - left->start < cursor_left(&left->bytes) ? 0 : -1;
    return left->start - right->start < cursor_left(&right->bytes) ? 0 : 1;
}

static int compare_with_pc(gconstpointer key, gconstpointer pc)
{
    const struct blob *blob = key;
    uint64_t address = *(const uint64_t *)pc;
    return address < blob->start ? -1 : address - blob->start >= cursor_left(&blob->bytes);
}

static GTree *new_tree(void)
{
    return g_tree_new_full(compare_blobs, NULL, NULL, (GDestroyNotify)blob_unref);
}

void code_cache_init(struct code_cache *cache, struct vm *vm)
{
    *cache = (struct code_cache){.vm = vm, .blobs = new_tree()};
    java_methods_init(&cache->methods, vm);
}

void code_cache_clear(struct code_cache *cache)
{
    g_tree_unref(cache->blobs);
    java_methods_clear(&cache->methods);
}

/* ---- Heaps ----------------------------------------------------------------------------------- */

bool code_cache_locate(struct code_cache *cache)
{
    struct vm *vm = cache->vm;
    if (cache->call_stub_return)
        return true;
    uint64_t call_stub_return = vm_read_global(vm, VM_CALL_STUB_RETURN);
    uint64_t list = vm_read_global(vm, VM_CODE_HEAPS);
    uint64_t elements = vm_read_member(vm, list, VM_ARRAY_DATA);
    uint64_t length = vm_read_member(vm, list, VM_ARRAY_LENGTH);
    cache->n_heaps = MIN(length, G_N_ELEMENTS(cache->heaps));
    for (size_t i = 0; i < cache->n_heaps; i++) {
        uint64_t heap = vm_read_uint(vm, elements + i * sizeof heap, sizeof heap);
        uint64_t memory = heap + vm_offset(vm, VM_HEAP_MEMORY);
        uint64_t bits = vm_read_member(vm, heap, VM_HEAP_SEGMENT_BITS);
        cache->heaps[i].segment_bits = MIN(bits, MAX_SEGMENT_BITS);
        cache->heaps[i].range.start = vm_read_member(vm, memory, VM_SPACE_LOW);
        cache->heaps[i].range.end = vm_read_member(vm, memory, VM_SPACE_END);
        cache->heaps[i].segment_map =
            vm_read_member(vm, heap + vm_offset(vm, VM_HEAP_SEGMENT_MAP), VM_SPACE_LOW);
    }
    cache->call_stub_return = vm->error ? 0 : call_stub_return;
    return cache->call_stub_return;
}

static const struct code_heap *heap_of(const struct code_cache *cache, uint64_t pc)
{
    for (const struct code_heap *heap = cache->heaps; heap < cache->heaps + cache->n_heaps; heap++)
        if (pc >= heap->range.start && pc < heap->range.end)
            return heap;
    return NULL;
}

bool code_cache_contains(const struct code_cache *cache, uint64_t pc)
{
    return heap_of(cache, pc);
}

/* A segment's byte in the map says how far to go back towards the start of its block. */
static uint64_t find_blob_start(struct vm *vm, const struct code_heap *heap, uint64_t pc)
{
    uint64_t segment = (pc - heap->range.start) >> heap->segment_bits;
    for (unsigned hops = 0; hops < MAX_SEGMENT_HOPS; hops++) {
        uint8_t step;
        if (!vm_read(vm, heap->segment_map + segment, &step, 1) || step == FREE_SEGMENT ||
            step > segment)
            return 0;
        if (step == 0)
            return heap->range.start + (segment << heap->segment_bits) +
                   vm->layout.sizes[VM_HEAP_BLOCK];
        segment -= step;
    }
    return 0;
}

/* ---- Copying a blob -------------------------------------------------------------------------- */

/* Empty on failure. */
static struct cursor copy(struct code_cache *cache, struct blob *blob, uint64_t address,
                          uint64_t size)
{
    if (size == 0 || size > MAX_COPY)
        return cursor_over("", 0);
    g_autofree void *bytes = g_malloc(size);
    if (!vm_read(cache->vm, address, bytes, size))
        return cursor_over("", 0);
    g_ptr_array_add(blob->copies, bytes);
    cache->weight += size;
    return cursor_over(g_steal_pointer(&bytes), size);
}

static struct cursor slice(struct cursor whole, uint64_t from, uint64_t to)
{
    cursor_take(&whole, from);
    return cursor_part(&whole, to - from);
}

static void find_debug_information(struct code_cache *cache, struct blob *blob)
{
    const struct vm *vm = cache->vm;
    struct cursor header = blob->bytes;
    uint64_t pcs = vm_member(vm, header, VM_NMETHOD_PCS_OFFSET);
    uint64_t metadata = vm_member(vm, header, VM_NMETHOD_METADATA_OFFSET);
    if (vm_has(vm, VM_NMETHOD_SCOPES)) {
        uint64_t scopes = vm_member(vm, header, VM_NMETHOD_SCOPES) - blob->start;
        blob->metadata = slice(header, metadata, scopes);
        blob->scopes = slice(header, scopes, pcs);
        blob->pc_descs = slice(header, pcs, vm_member(vm, header, VM_NMETHOD_DEPENDENCIES_OFFSET));
        return;
    }

    uint64_t scopes = vm_member(vm, header, VM_NMETHOD_SCOPES_OFFSET);
    struct cursor data = copy(cache, blob, vm_member(vm, header, VM_NMETHOD_IMMUTABLE_DATA),
                              vm_member(vm, header, VM_NMETHOD_IMMUTABLE_SIZE));
    blob->pc_descs = slice(data, pcs, scopes);
    blob->scopes = slice(data, scopes, cursor_left(&data));
    if (vm_has(vm, VM_BLOB_MUTABLE_DATA)) {
        uint64_t skipped = vm_member(vm, header, VM_BLOB_RELOCATION_SIZE);
        blob->metadata = copy(cache, blob, vm_member(vm, header, VM_BLOB_MUTABLE_DATA) + skipped,
                              vm_member(vm, header, VM_BLOB_MUTABLE_SIZE) - skipped);
    } else {
        metadata += vm_member(vm, header, VM_BLOB_DATA_OFFSET);
        blob->metadata = slice(header, metadata, cursor_left(&header));
    }
}

/* The interpreter is a row of codelets, each of which starts with its size and description. */
static void find_method_entries(struct vm *vm, struct blob *blob)
{
    uint64_t queue = vm_read_global(vm, VM_INTERPRETER);
    uint64_t at = vm_read_member(vm, queue, VM_QUEUE_BUFFER);
    uint64_t end = at + vm_read_member(vm, queue, VM_QUEUE_END);
    blob->method_entries = g_array_new(FALSE, FALSE, sizeof(struct address_range));
    for (unsigned i = 0; i < MAX_CODELETS && at < end; i++) {
        struct cursor codelet = blob_bytes_at(blob, at);
        struct address_range range = {at, at + vm_member(vm, codelet, VM_CODELET_SIZE)};
        char description[sizeof "method entry"];
        vm_read_text(vm, vm_member(vm, codelet, VM_CODELET_DESCRIPTION), description,
                     sizeof description);
        if (g_str_equal(description, "method entry"))
            g_array_append_val(blob->method_entries, range);
        at = range.end;
    }
}

static enum blob_kind kind_of(const char *name, uint64_t frame_size)
{
    if (g_str_equal(name, "nmethod"))
        return BLOB_COMPILED;
    if (g_str_equal(name, "native nmethod")) /* MethodHandle.linkToStatic and the like only jump. */
        return frame_size ? BLOB_NATIVE_WRAPPER : BLOB_DISPATCH;
    if (g_str_equal(name, "Interpreter"))
        return BLOB_INTERPRETER;
    if (g_str_equal(name, "I2C/C2I adapters"))
        return BLOB_ADAPTER;
    if (g_str_has_prefix(name, "upcall_stub"))
        return BLOB_UPCALL;
    if (g_str_has_prefix(name, "StubRoutines (continuation"))
        return BLOB_CONTINUATION;
    static const char *const dispatchers[] = {"vtable chunks", "InlineCacheBuffer",
                                              "MethodHandles adapters", NULL};
    return g_strv_contains(dispatchers, name) ? BLOB_DISPATCH : BLOB_STUB;
}

static void describe(struct code_cache *cache, struct blob *blob, const char *name)
{
    struct vm *vm = cache->vm;
    struct cursor header = blob->bytes;
    int32_t words = (int32_t)vm_member(vm, header, VM_BLOB_FRAME_SIZE);
    blob->frame_size = MAX(words, 0) * sizeof(uint64_t);
    blob->kind = kind_of(name, blob->frame_size);
    blob->code = vm_has(vm, VM_BLOB_CODE)
                     ? vm_member(vm, header, VM_BLOB_CODE)
                     : blob->start + vm_member(vm, header, VM_BLOB_CODE_OFFSET);
    blob->body = blob->code + vm_member(vm, header, VM_BLOB_FRAME_COMPLETE);
    if (blob->kind == BLOB_COMPILED)
        find_debug_information(cache, blob);
    if (blob->kind == BLOB_INTERPRETER)
        find_method_entries(vm, blob);
}

static struct blob *read_blob(struct code_cache *cache, uint64_t pc)
{
    const struct code_heap *heap = heap_of(cache, pc);
    int64_t now = pav_now();
    uint64_t start = heap ? find_blob_start(cache->vm, heap, pc) : 0;
    uint64_t size = vm_read_member(cache->vm, start, VM_BLOB_SIZE);
    if (pc - start >= size)
        return NULL;
    struct blob *blob = g_rc_box_new(struct blob);
    *blob = (struct blob){
        .start = start,
        .first_read_at = now,
        .read_at = now,
        .methods = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL,
                                         (GDestroyNotify)java_method_unref),
        .copies = g_ptr_array_new_with_free_func(g_free),
    };
    cache->weight += sizeof *blob + MAX_HEADER;
    blob->bytes = copy(cache, blob, start, size);
    char name[32];
    vm_read_text(cache->vm, vm_member(cache->vm, blob->bytes, VM_BLOB_NAME), name, sizeof name);
    if (*name)
        describe(cache, blob, name);
    else
        g_clear_pointer(&blob, blob_unref);
    return blob;
}

/* ---- The cache ------------------------------------------------------------------------------- */

/* Compiled methods are freed, and their places used again. The header of a freed one may survive.
 */
static bool is_still_there(struct code_cache *cache, struct blob *blob, uint64_t pc)
{
    struct vm *vm = cache->vm;
    const struct code_heap *heap = heap_of(cache, pc);
    static const enum vm_member identity[] = {VM_BLOB_NAME, VM_BLOB_SIZE, VM_NMETHOD_COMPILE_ID};
    uint8_t bytes[MAX_HEADER];
    size_t size = MIN(sizeof bytes, cursor_left(&blob->bytes));
    int64_t now = pav_now();
    if (!heap || find_blob_start(vm, heap, pc) != blob->start ||
        !vm_read(vm, blob->start, bytes, size))
        return vm->error == -ESRCH;
    for (size_t i = 0; i < G_N_ELEMENTS(identity); i++)
        if (vm_member(vm, cursor_over(bytes, size), identity[i]) !=
            vm_member(vm, blob->bytes, identity[i]))
            return false;
    blob->read_at = now;
    return true;
}

struct blob *code_cache_find(struct code_cache *cache, uint64_t pc, int64_t time)
{
    struct blob *blob = g_tree_search(cache->blobs, compare_with_pc, &pc);
    if (blob && (blob->read_at >= time || is_still_there(cache, blob, pc)))
        return g_rc_box_acquire(blob);

    if (cache->weight > MAX_WEIGHT) {
        g_tree_unref(cache->blobs);
        cache->blobs = new_tree();
        cache->weight = 0;
    }
    blob = read_blob(cache, pc);
    if (!blob)
        return NULL;
    while (g_tree_remove(cache->blobs, blob))
        continue;
    g_tree_insert(cache->blobs, blob, blob);
    return g_rc_box_acquire(blob);
}

const struct java_method *code_cache_method(struct code_cache *cache, struct blob *blob,
                                            uint64_t address)
{
    struct java_method *method = g_hash_table_lookup(blob->methods, &address);
    if (method)
        return method;
    method = java_methods_get(&cache->methods, address,
                              (struct moment){blob->first_read_at, UNLOADS_UNKNOWN});
    if (method) {
        g_hash_table_insert(blob->methods, &method->address, method);
        cache->weight += METHOD_WEIGHT;
    }
    return method;
}
