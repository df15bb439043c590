#include "stacks/runtimes/hotspot/x86-64.h"

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define LEAVE "\xc9"
#define RET "\xc3"
#define MOV_RBP_RSP "\x48\x8b\xec"
#define SUB_RSP_8 "\x48\x83\xec"
#define SUB_RSP_32 "\x48\x81\xec"
#define SAVE_RBP_8 "\x48\x89\x6c\x24"
#define SAVE_RBP_32 "\x48\x89\xac\x24"
#define STACK_BANG "\x89\x84\x24"    /* mov [rsp - N], eax */
#define RETURN_POLL_8 "\x49\x3b\x67" /* cmp rsp, [r15 + N] */
#define RETURN_POLL_32 "\x49\x3b\xa7"
#define LOAD_R10 "\x4d\x8b\x97" /* mov r10, [r15 + N] */
#define TEST_R10 "\x41\x85\x02"
#define TEST_RIP "\x85\x05"
#define JA "\x0f\x87"
#define JMP "\xe9"
#define CALL "\xe8"
#define MOV_R10 "\x49\xba"
#define CALL_R10 "\x41\xff\xd2"
#define INTERPRETER_ENTER PUSH_RBP MOV_RBP_RSP "\x41\x55" /* And push r13. */
#define INTERPRETER_EXIT "\x41\x5d\x48\x8b\xe3"           /* pop r13; mov rsp, rbx */
#define JMP_R13 "\x41\xff\xe5"

#define LENGTH(code) (sizeof(code) - 1)
#define IS_AT(blob, address, code) is_at(blob, address, code, LENGTH(code))
#define FIND(blob, from, to, code) find(blob, from, to, code, LENGTH(code))

enum { CALL_SIZE = 5, LONGEST_PROLOGUE = 256, LONGEST_EXIT = 32 };

static bool is_at(const struct blob *blob, uint64_t address, const char *code, size_t length)
{
    struct cursor bytes = blob_bytes_at(blob, address);
    return cursor_left(&bytes) >= length && memcmp(bytes.at, code, length) == 0;
}

/* The first address from `from`, and before `to`, at which the code starts; or 0. */
static uint64_t find(const struct blob *blob, uint64_t from, uint64_t to, const char *code,
                     size_t length)
{
    struct cursor bytes = blob_bytes_at(blob, from);
    size_t size = from < to ? MIN(cursor_left(&bytes), to - from + length - 1) : 0;
    const uint8_t *found = memmem(bytes.at, size, code, length);
    return found ? from + (uint64_t)(found - bytes.at) : 0;
}

static uint64_t operand_at(const struct blob *blob, uint64_t address, size_t size)
{
    struct cursor bytes = blob_bytes_at(blob, address);
    return cursor_uint(&bytes, size);
}

/* What `sub rsp, N` at this address takes; 0 if there is none. */
static uint64_t allocation_at(const struct blob *blob, uint64_t pc)
{
    size_t size = IS_AT(blob, pc, SUB_RSP_8) ? 1 : IS_AT(blob, pc, SUB_RSP_32) ? 4 : 0;
    return operand_at(blob, pc + LENGTH(SUB_RSP_8), size);
}

/* Whether all that is left is the poll for a safepoint, and the return. */
static bool is_in_epilogue(const struct blob *blob, uint64_t pc)
{
    const uint64_t offset = sizeof(int32_t);
    if (IS_AT(blob, pc, RETURN_POLL_8) || IS_AT(blob, pc, RETURN_POLL_32))
        return true;
    pc += IS_AT(blob, pc, JA) ? LENGTH(JA) + offset : 0;
    /* Up to Java 15, it reads a page. */
    pc += IS_AT(blob, pc, LOAD_R10) ? LENGTH(LOAD_R10) + offset : 0;
    pc += IS_AT(blob, pc, TEST_R10) ? LENGTH(TEST_R10) : 0;
    pc += IS_AT(blob, pc, TEST_RIP) ? LENGTH(TEST_RIP) + offset : 0;
    return IS_AT(blob, pc, RET);
}

enum frame_stage x86_compiled_stage(const struct blob *blob, uint64_t pc)
{
    const uint64_t word = sizeof(uint64_t);
    uint64_t allocation = allocation_at(blob, pc);
    /* The entry for on-stack replacement may be anywhere, so these do not go by the address. */
    if (IS_AT(blob, pc, POP_RBP) ||
        (IS_AT(blob, pc - 1, PUSH_RBP) && IS_AT(blob, pc, MOV_RBP_RSP)) ||
        (allocation && allocation + 2 * word == blob->frame_size))
        return STAGE_SAVED_FP;
    if (is_in_epilogue(blob, pc) || IS_AT(blob, pc, PUSH_RBP) ||
        (IS_AT(blob, pc, STACK_BANG) &&
         (int32_t)operand_at(blob, pc + LENGTH(STACK_BANG), sizeof(int32_t)) < 0))
        return STAGE_RETURN_ADDRESS;
    if (pc >= blob->body || pc - blob->code > LONGEST_PROLOGUE)
        return STAGE_COMPLETE;
    if (!FIND(blob, blob->code, pc, SUB_RSP_8) && !FIND(blob, blob->code, pc, SUB_RSP_32))
        return STAGE_RETURN_ADDRESS;
    return IS_AT(blob, pc, SAVE_RBP_8) || IS_AT(blob, pc, SAVE_RBP_32) ? STAGE_ALLOCATED
                                                                       : STAGE_COMPLETE;
}

bool x86_may_follow_epilogue(const struct blob *blob, uint64_t pc)
{
    /* A wrapper looks for an exception before it returns, and a method jumps to pass one on. */
    if (blob->kind == BLOB_NATIVE_WRAPPER)
        return FIND(blob, pc - LONGEST_EXIT / 2, pc, LEAVE) &&
               FIND(blob, pc, pc + LONGEST_EXIT, RET);
    return IS_AT(blob, pc - 1, POP_RBP) && IS_AT(blob, pc, JMP);
}

enum frame_stage x86_interpreter_stage(const struct blob *blob, uint64_t pc)
{
    for (guint i = 0; i < blob->method_entries->len; i++) {
        struct address_range entry = g_array_index(blob->method_entries, struct address_range, i);
        if (pc < entry.start || pc >= entry.end)
            continue;
        uint64_t enter = FIND(blob, entry.start, entry.end, INTERPRETER_ENTER);
        if (!enter || pc <= enter) /* An intrinsic such as Math.sqrt gets no frame. */
            return STAGE_ENTERING;
        return pc == enter + LENGTH(PUSH_RBP) ? STAGE_SAVED_FP : STAGE_COMPLETE;
    }

    uint64_t exit = FIND(blob, pc - LONGEST_EXIT, pc + LONGEST_EXIT, INTERPRETER_EXIT);
    if (exit && pc <= exit)
        return pc == exit || IS_AT(blob, pc - 1, LEAVE) ? STAGE_LEAVING : STAGE_COMPLETE;
    return exit && !FIND(blob, exit, pc, JMP_R13) ? STAGE_LEFT : STAGE_COMPLETE;
}

bool x86_follows_call(const struct blob *blob, uint64_t return_address)
{
    enum { INDIRECT = 0xff, BY_REGISTER = 0xd0, REGISTER_BITS = 7 };
    return IS_AT(blob, return_address - CALL_SIZE, CALL) ||
           (operand_at(blob, return_address - 2, 1) == INDIRECT &&
            (operand_at(blob, return_address - 1, 1) & ~(uint64_t)REGISTER_BITS) == BY_REGISTER);
}

uint64_t x86_call_target(const struct blob *blob, uint64_t return_address)
{
    uint64_t constant = return_address - LENGTH(CALL_R10) - sizeof(uint64_t);
    if (IS_AT(blob, return_address - LENGTH(CALL_R10), CALL_R10) &&
        IS_AT(blob, constant - LENGTH(MOV_R10), MOV_R10))
        return operand_at(blob, constant, sizeof(uint64_t));
    if (IS_AT(blob, return_address - CALL_SIZE, CALL))
        return return_address +
               (int32_t)operand_at(blob, return_address - sizeof(int32_t), sizeof(int32_t));
    return 0;
}

bool x86_is_loop_poll(const struct blob *blob, uint64_t pc)
{
    /* test [REGISTER], eax */
    enum { REX_B = 0x41, TEST = 0x85, MEMORY_AND_EAX_MASK = 0xb8 };
    pc += operand_at(blob, pc, 1) == REX_B;
    return operand_at(blob, pc, 1) == TEST && !(operand_at(blob, pc + 1, 1) & MEMORY_AND_EAX_MASK);
}
