#include "stacks/runtimes/hotspot/vm.h"

enum { MAX_TABLE_ROWS = 8192, MAX_ROW_SIZE = 128, MAX_NAME = 64, SMALLEST_PAGE = 4096 };

enum export {
    STRUCTS,
    STRUCT_STRIDE,
    STRUCT_TYPE,
    STRUCT_MEMBER,
    STRUCT_MEMBER_TYPE,
    STRUCT_OFFSET,
    STRUCT_ADDRESS,
    TYPES,
    TYPE_STRIDE,
    TYPE_NAME,
    TYPE_SIZE,
    N_EXPORTS
};

static const char *const export_names[N_EXPORTS] = {
    [STRUCTS] = "gHotSpotVMStructs",
    [STRUCT_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [STRUCT_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
    [STRUCT_MEMBER] = "gHotSpotVMStructEntryFieldNameOffset",
    [STRUCT_MEMBER_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
    [STRUCT_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [STRUCT_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [TYPES] = "gHotSpotVMTypes",
    [TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};
G_STATIC_ASSERT(sizeof(struct vm_exports) == N_EXPORTS * sizeof(uint64_t));

/* A member that has moved between releases has a row for each place. */
static const struct {
    const char *name;
    enum vm_member member;
} member_names[] = {
    {"GrowableArrayBase::_len", VM_ARRAY_LENGTH},
    {"GenericGrowableArray::_len", VM_ARRAY_LENGTH},
    {"GrowableArray<int>::_data", VM_ARRAY_DATA},
    {"VirtualSpace::_low", VM_SPACE_LOW},
    {"VirtualSpace::_high_boundary", VM_SPACE_END},
    {"CodeHeap::_memory", VM_HEAP_MEMORY},
    {"CodeHeap::_segmap", VM_HEAP_SEGMENT_MAP},
    {"CodeHeap::_log2_segment_size", VM_HEAP_SEGMENT_BITS},
    {"CodeBlob::_name", VM_BLOB_NAME},
    {"CodeBlob::_size", VM_BLOB_SIZE},
    {"CodeBlob::_frame_size", VM_BLOB_FRAME_SIZE},
    {"CodeBlob::_frame_complete_offset", VM_BLOB_FRAME_COMPLETE},
    {"CodeBlob::_data_offset", VM_BLOB_DATA_OFFSET},
    {"CodeBlob::_code_begin", VM_BLOB_CODE},
    {"CodeBlob::_code_offset", VM_BLOB_CODE_OFFSET},
    {"CodeBlob::_mutable_data", VM_BLOB_MUTABLE_DATA},
    {"CodeBlob::_mutable_data_size", VM_BLOB_MUTABLE_SIZE},
    {"CodeBlob::_relocation_size", VM_BLOB_RELOCATION_SIZE},
    {"CompiledMethod::_method", VM_NMETHOD_METHOD},
    {"CompiledMethod::_scopes_data_begin", VM_NMETHOD_SCOPES},
    {"CompiledMethod::_deopt_handler_begin", VM_NMETHOD_DEOPT_HANDLER},
    {"CompiledMethod::_deopt_mh_handler_begin", VM_NMETHOD_DEOPT_MH_HANDLER},
    {"nmethod::_method", VM_NMETHOD_METHOD},
    {"nmethod::_compile_id", VM_NMETHOD_COMPILE_ID},
    {"nmethod::_orig_pc_offset", VM_NMETHOD_ORIGINAL_PC},
    {"nmethod::_scopes_pcs_offset", VM_NMETHOD_PCS_OFFSET},
    {"nmethod::_scopes_data_offset", VM_NMETHOD_SCOPES_OFFSET},
    {"nmethod::_dependencies_offset", VM_NMETHOD_DEPENDENCIES_OFFSET},
    {"nmethod::_metadata_offset", VM_NMETHOD_METADATA_OFFSET},
    {"nmethod::_immutable_data", VM_NMETHOD_IMMUTABLE_DATA},
    {"nmethod::_immutable_data_size", VM_NMETHOD_IMMUTABLE_SIZE},
    {"nmethod::_deopt_handler_offset", VM_NMETHOD_DEOPT_OFFSET},
    {"nmethod::_deopt_mh_handler_offset", VM_NMETHOD_DEOPT_MH_OFFSET},
    {"PcDesc::_pc_offset", VM_PC_OFFSET},
    {"PcDesc::_scope_decode_offset", VM_PC_SCOPE},
    {"StubQueue::_stub_buffer", VM_QUEUE_BUFFER},
    {"StubQueue::_queue_end", VM_QUEUE_END},
    {"InterpreterCodelet::_size", VM_CODELET_SIZE},
    {"InterpreterCodelet::_description", VM_CODELET_DESCRIPTION},
    {"Method::_constMethod", VM_METHOD_CONSTANT_PART},
    {"ConstMethod::_constants", VM_METHOD_POOL},
    {"ConstMethod::_flags", VM_METHOD_FLAGS},
    {"ConstMethod::_flags._flags", VM_METHOD_FLAGS},
    {"ConstMethod::_code_size", VM_METHOD_CODE_SIZE},
    {"ConstMethod::_constMethod_size", VM_METHOD_SIZE},
    {"ConstMethod::_name_index", VM_METHOD_NAME_INDEX},
    {"ConstantPool::_pool_holder", VM_POOL_CLASS},
    {"ConstantPool::_source_file_name_index", VM_POOL_FILE_INDEX},
    {"InstanceKlass::_source_file_name_index", VM_CLASS_FILE_INDEX},
    {"Klass::_name", VM_CLASS_NAME},
    {"Symbol::_length", VM_SYMBOL_LENGTH},
    {"Symbol::_body", VM_SYMBOL_BODY},
};

static const char *const global_names[VM_N_GLOBALS] = {
    [VM_MAJOR_VERSION] = "Abstract_VM_Version::_vm_major_version",
    [VM_CODE_HEAPS] = "CodeCache::_heaps",
    [VM_INTERPRETER] = "AbstractInterpreter::_code",
    [VM_CALL_STUB_RETURN] = "StubRoutines::_call_stub_return_address",
    [VM_COUNTERS_START] = "PerfMemory::_start",
    [VM_COUNTERS_END] = "PerfMemory::_top",
};

static const char *const type_names[VM_N_TYPES] = {
    [VM_HEAP_BLOCK] = "HeapBlock",
    [VM_PC_DESC] = "PcDesc",
    [VM_CONST_METHOD] = "ConstMethod",
    [VM_CONSTANT_POOL] = "ConstantPool",
};

/* ---- Reading --------------------------------------------------------------------------------- */

bool vm_read(struct vm *vm, uint64_t address, void *buffer, size_t size)
{
    int32_t error = size ? vm->process->read(vm->process, address, buffer, size) : 0;
    if (error)
        vm->error = error;
    return !error;
}

uint64_t vm_read_uint(struct vm *vm, uint64_t address, size_t size)
{
    uint8_t bytes[sizeof(uint64_t)];
    return size <= sizeof bytes && vm_read(vm, address, bytes, size) ? load_uint(bytes, size) : 0;
}

uint64_t vm_read_global(struct vm *vm, enum vm_global global)
{
    uint64_t address = vm->layout.globals[global];
    return address ? vm_read_uint(vm, address, sizeof address) : 0;
}

uint64_t vm_read_member(struct vm *vm, uint64_t object, enum vm_member member)
{
    size_t size = vm->layout.members[member].size;
    return object ? vm_read_uint(vm, object + vm_offset(vm, member), size) : 0;
}

void vm_read_text(struct vm *vm, uint64_t address, char *text, size_t capacity)
{
    /* The page after a short text may not be mapped. */
    size_t size = capacity - 1;
    size_t first = MIN(size, SMALLEST_PAGE - address % SMALLEST_PAGE);
    text[size] = '\0';
    if (!address || !vm_read(vm, address, text, first) ||
        (!memchr(text, '\0', first) && !vm_read(vm, address + first, text + first, size - first)))
        *text = '\0';
}

static uint64_t uint_at(struct cursor object, uint64_t offset, size_t size)
{
    cursor_take(&object, offset);
    return cursor_uint(&object, MIN(size, sizeof(uint64_t)));
}

uint64_t vm_member(const struct vm *vm, struct cursor object, enum vm_member member)
{
    return uint_at(object, vm_offset(vm, member), vm->layout.members[member].size);
}

uint32_t vm_unpack(const struct vm *vm, struct cursor *stream)
{
    enum { FIRST_CONTINUED = 192, BITS_PER_BYTE = 6, MAX_BYTES = 5, FIRST_WITHOUT_ZEROS = 20 };
    uint32_t bias = vm->layout.version >= FIRST_WITHOUT_ZEROS;
    uint32_t number = 0;
    for (unsigned i = 0; i < MAX_BYTES; i++) {
        uint32_t byte = cursor_u8(stream);
        number += (byte - bias) << (i * BITS_PER_BYTE);
        if (byte < FIRST_CONTINUED)
            break;
    }
    return number;
}

/* ---- The tables ------------------------------------------------------------------------------ */

void vm_find_exports(const struct pav_process *process, struct vm_exports *exports)
{
    for (size_t i = 0; i < N_EXPORTS; i++)
        exports->addresses[i] = process->symbol(process, NULL, export_names[i]);
}

struct row {
    const uint64_t *exported; /* The values, by enum export. */
    struct cursor bytes;
};

static uint64_t cell(const struct row *row, enum export column)
{
    return uint_at(row->bytes, row->exported[column], sizeof(uint64_t));
}

/* Of the members that are read as numbers, the rest are pointers. */
static uint16_t size_of_type(const char *type)
{
    if (g_strv_contains((const char *[]){"u2", "int16_t", "uint16_t", "unsigned short", NULL},
                        type))
        return sizeof(uint16_t);
    if (g_strv_contains((const char *[]){"u4", "int", "uint32_t", NULL}, type))
        return sizeof(uint32_t);
    return sizeof(uint64_t);
}

static void learn_member(struct vm *vm, const struct row *row, const char *type)
{
    char member[MAX_NAME], name[2 * MAX_NAME + 1];
    vm_read_text(vm, cell(row, STRUCT_MEMBER), member, sizeof member);
    g_snprintf(name, sizeof name, "%s::%s", type, member);
    for (size_t i = 0; i < VM_N_GLOBALS; i++)
        if (g_str_equal(name, global_names[i]))
            vm->layout.globals[i] = cell(row, STRUCT_ADDRESS);
    for (size_t i = 0; i < G_N_ELEMENTS(member_names); i++) {
        if (!g_str_equal(name, member_names[i].name))
            continue;
        char member_type[MAX_NAME];
        vm_read_text(vm, cell(row, STRUCT_MEMBER_TYPE), member_type, sizeof member_type);
        vm->layout.members[member_names[i].member].offset = (uint16_t)cell(row, STRUCT_OFFSET);
        vm->layout.members[member_names[i].member].size = size_of_type(member_type);
    }
}

static void learn_type(struct vm *vm, const struct row *row, const char *type)
{
    for (size_t i = 0; i < VM_N_TYPES; i++)
        if (g_str_equal(type, type_names[i]))
            vm->layout.sizes[i] = (uint16_t)cell(row, TYPE_SIZE);
}

static const struct table {
    enum export start, stride, type;
    void (*learn)(struct vm *vm, const struct row *row, const char *type);
} tables[] = {
    {STRUCTS, STRUCT_STRIDE, STRUCT_TYPE, learn_member},
    {TYPES, TYPE_STRIDE, TYPE_NAME, learn_type},
};

static void read_table(struct vm *vm, const uint64_t *exported, const struct table *table)
{
    uint8_t bytes[MAX_ROW_SIZE] = {0};
    uint64_t stride = MIN(exported[table->stride], sizeof bytes);
    struct row row = {exported, cursor_over(bytes, stride)};
    for (uint64_t i = 0; i < MAX_TABLE_ROWS; i++) {
        char type[MAX_NAME] = "";
        if (!vm_read(vm, exported[table->start] + i * stride, bytes, stride))
            return;
        vm_read_text(vm, cell(&row, table->type), type, sizeof type);
        if (!*type)
            return;
        table->learn(vm, &row, type);
    }
}

static bool is_complete(const struct vm *vm)
{
    bool complete = vm_has(vm, VM_BLOB_CODE) ? vm_has(vm, VM_NMETHOD_SCOPES)
                                             : vm_has(vm, VM_NMETHOD_IMMUTABLE_DATA);
    for (enum vm_member member = 0; member < VM_FIRST_OPTIONAL; member++)
        complete &= vm_has(vm, member);
    for (size_t i = 0; i < VM_N_TYPES; i++)
        complete &= vm->layout.sizes[i] != 0;
    for (size_t i = 0; i < VM_COUNTERS_START; i++)
        complete &= vm->layout.globals[i] != 0;
    return complete;
}

bool vm_read_layout(struct vm *vm, const struct vm_exports *exports)
{
    uint64_t exported[N_EXPORTS] = {0};
    for (size_t i = 0; i < N_EXPORTS; i++)
        if (exports->addresses[i])
            exported[i] = vm_read_uint(vm, exports->addresses[i], sizeof *exported);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        read_table(vm, exported, &tables[i]);
    vm->layout.version = vm_read_uint(vm, vm->layout.globals[VM_MAJOR_VERSION], sizeof(uint32_t));
    return is_complete(vm) && vm->layout.version;
}
