/* The layout of one JVM's structures, from the tables that libjvm exports for debuggers. */
#pragma once

#include <pavcore/runtime.h>

#include "common/parse/cursor.h"

/* Those from VM_FIRST_OPTIONAL on are in some releases only. */
enum vm_member {
    VM_ARRAY_LENGTH,
    VM_ARRAY_DATA,
    VM_SPACE_LOW,
    VM_SPACE_END,
    VM_HEAP_MEMORY,
    VM_HEAP_SEGMENT_MAP,
    VM_HEAP_SEGMENT_BITS,
    VM_BLOB_NAME,
    VM_BLOB_SIZE,
    VM_BLOB_FRAME_SIZE,
    VM_BLOB_FRAME_COMPLETE,
    VM_BLOB_DATA_OFFSET,
    VM_NMETHOD_METHOD,
    VM_NMETHOD_COMPILE_ID,
    VM_NMETHOD_ORIGINAL_PC,
    VM_NMETHOD_PCS_OFFSET,
    VM_PC_OFFSET,
    VM_PC_SCOPE,
    VM_QUEUE_BUFFER,
    VM_QUEUE_END,
    VM_CODELET_SIZE,
    VM_CODELET_DESCRIPTION,
    VM_METHOD_CONSTANT_PART,
    VM_METHOD_POOL,
    VM_METHOD_FLAGS,
    VM_METHOD_CODE_SIZE,
    VM_METHOD_SIZE,
    VM_METHOD_NAME_INDEX,
    VM_POOL_CLASS,
    VM_CLASS_NAME,
    VM_SYMBOL_LENGTH,
    VM_SYMBOL_BODY,

    VM_FIRST_OPTIONAL,
    VM_POOL_FILE_INDEX = VM_FIRST_OPTIONAL,
    VM_CLASS_FILE_INDEX,
    /* Up to Java 22 */
    VM_BLOB_CODE,
    VM_NMETHOD_SCOPES,
    VM_NMETHOD_DEPENDENCIES_OFFSET,
    VM_NMETHOD_DEOPT_HANDLER,
    VM_NMETHOD_DEOPT_MH_HANDLER,
    /* Up to 24 */
    VM_NMETHOD_METADATA_OFFSET,
    /* From 23 */
    VM_BLOB_CODE_OFFSET,
    VM_NMETHOD_IMMUTABLE_DATA,
    VM_NMETHOD_IMMUTABLE_SIZE,
    VM_NMETHOD_SCOPES_OFFSET,
    VM_NMETHOD_DEOPT_OFFSET,
    VM_NMETHOD_DEOPT_MH_OFFSET,
    /* From 25 */
    VM_BLOB_MUTABLE_DATA,
    VM_BLOB_MUTABLE_SIZE,
    VM_BLOB_RELOCATION_SIZE,
    VM_N_MEMBERS
};

enum vm_type { VM_HEAP_BLOCK, VM_PC_DESC, VM_CONST_METHOD, VM_CONSTANT_POOL, VM_N_TYPES };

enum vm_global {
    VM_MAJOR_VERSION,
    VM_CODE_HEAPS,
    VM_INTERPRETER,
    VM_CALL_STUB_RETURN,
    VM_COUNTERS_START, /* These two are optional. */
    VM_COUNTERS_END,
    VM_N_GLOBALS
};

struct vm_layout {
    uint64_t globals[VM_N_GLOBALS]; /* Their addresses. */
    struct {
        uint16_t offset;
        uint16_t size; /* 0 if this release lacks it. */
    } members[VM_N_MEMBERS];
    uint16_t sizes[VM_N_TYPES];
    uint32_t version; /* The 17 of 17.0.9. */
};

struct vm {
    const struct pav_process *process;
    struct vm_layout layout;
    int32_t error; /* Of the latest read that failed. */
};

/* Where libjvm's description of its tables lies. It is filled in only once the JVM has started. */
struct vm_exports {
    uint64_t addresses[11];
};

void vm_find_exports(const struct pav_process *process, struct vm_exports *exports);
/* False if the process cannot be read, which sets `error`, or if the tables lack something. */
bool vm_read_layout(struct vm *vm, const struct vm_exports *exports);

bool vm_read(struct vm *vm, uint64_t address, void *buffer, size_t size);
/* These three give 0 on failure. */
uint64_t vm_read_global(struct vm *vm, enum vm_global global);
uint64_t vm_read_uint(struct vm *vm, uint64_t address, size_t size);
uint64_t vm_read_member(struct vm *vm, uint64_t object, enum vm_member member);
/* Reads a C string, or as much of it as fits. It is empty on failure. */
void vm_read_text(struct vm *vm, uint64_t address, char *text, size_t capacity);

static inline bool vm_has(const struct vm *vm, enum vm_member member)
{
    return vm->layout.members[member].size;
}

static inline uint64_t vm_offset(const struct vm *vm, enum vm_member member)
{
    return vm->layout.members[member].offset;
}

/* A member of an object that has been copied; 0 if it is not in the copy. */
uint64_t vm_member(const struct vm *vm, struct cursor object, enum vm_member member);
/* The next number of a stream in HotSpot's UNSIGNED5 encoding. */
uint32_t vm_unpack(const struct vm *vm, struct cursor *stream);
