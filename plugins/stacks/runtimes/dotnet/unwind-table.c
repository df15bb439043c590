#include "stacks/runtimes/dotnet/unwind-table.h"

#include "common/parse/cursor.h"

enum { MAX_FUNCTIONS = 1 << 20, MAX_HANDLERS = 4096, PAGE = 4096, WORD = 8, RBP = 5 };

/* A RUNTIME_FUNCTION. Its members count from the table's base. */
struct function {
    uint32_t start, end, rule;
};

/* An UNWIND_INFO, which lists what the prologue does, last thing first. */
struct rule {
    struct {
        uint8_t version_and_flags;
        uint8_t prologue_size;
        uint8_t n_slots;
        uint8_t frame; /* A register, and in the upper half its distance from the sp, over 16. */
    } header;
    uint16_t slots[];
};

enum operation {
    PUSH = 0,
    ALLOCATE_LARGE = 1,
    ALLOCATE_SMALL = 2,
    SET_FRAME = 3,
    SAVE = 4,
    SAVE_FAR = 5,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR = 9,
    SET_FRAME_FAR = 11, /* .NET's own. */
};

struct unwind_table {
    const struct pav_process *process;
    uint64_t base;
    GHashTable *rules; /* By offset; those that have been read. */
    size_t count;
    struct function functions[];
};

static bool read_bytes(const struct pav_process *process, uint64_t address, void *buffer,
                       size_t size)
{
    return process->read(process, address, buffer, size) == 0;
}

/* 0 on failure. */
static uint64_t read_uint(const struct pav_process *process, uint64_t address, size_t size)
{
    uint8_t bytes[sizeof(uint64_t)];
    return read_bytes(process, address, bytes, size) ? load_uint(bytes, size) : 0;
}

/* ---- Tables ---------------------------------------------------------------------------------- */

static struct unwind_table *read_table(const struct pav_process *process, uint64_t address,
                                       size_t count)
{
    size_t size = count * sizeof(struct function);
    g_autofree struct unwind_table *table = g_malloc(sizeof *table + size);
    if (count == 0 || !read_bytes(process, address, table->functions, size))
        return NULL;
    table->process = process;
    table->count = count;
    table->rules = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return g_steal_pointer(&table);
}

/* Where the PE header is of an image that starts at `base` and has its code at `code`; or 0. */
static uint64_t find_header(const struct pav_process *process, uint64_t base, uint64_t code)
{
    enum { DOS_MAGIC = 0x5a4d, PE_MAGIC = 0x4550, PE_OFFSET = 0x3c };
    enum { SECTIONS = 264, SECTION_SIZE = 40, SECTION_ADDRESS = 12, MAX_SECTIONS = 8 };
    if (read_uint(process, base, sizeof(uint16_t)) != DOS_MAGIC)
        return 0;
    uint64_t header = base + read_uint(process, base + PE_OFFSET, sizeof(uint32_t));
    if (read_uint(process, header, sizeof(uint32_t)) != PE_MAGIC)
        return 0;
    for (uint64_t i = 0; i < MAX_SECTIONS; i++) {
        uint64_t section = header + SECTIONS + i * SECTION_SIZE;
        uint64_t offset = read_uint(process, section + SECTION_ADDRESS, sizeof(uint32_t));
        if (offset >= PAGE && base + offset - code < PAGE)
            return header;
    }
    return 0;
}

struct unwind_table *unwind_table_of_image(const struct pav_process *process, uint64_t code)
{
    enum { EXCEPTION_DIRECTORY = 160, FARTHEST_HEADER = 1 << 20 };
    uint64_t base = code, header;
    for (; !(header = find_header(process, base, code)); base -= PAGE)
        if (code - base >= FARTHEST_HEADER)
            return NULL;
    uint64_t directory = read_uint(process, header + EXCEPTION_DIRECTORY, sizeof directory);
    size_t count = (directory >> 32) / sizeof(struct function);
    if (count > MAX_FUNCTIONS)
        return NULL;
    struct unwind_table *table = read_table(process, base + (uint32_t)directory, count);
    if (table)
        table->base = base;
    return table;
}

struct unwind_table *unwind_table_of_method(const struct pav_process *process, uint64_t start,
                                            uint64_t id)
{
    /* The word before the code points at a RealCodeHeader. */
    enum { HEADER_METHOD = 24, HEADER_COUNT = 32, HEADER_FUNCTIONS = 36 };
    uint64_t header = read_uint(process, start - WORD, WORD);
    if (!header || read_uint(process, header + HEADER_METHOD, WORD) != id)
        return NULL;
    size_t count = read_uint(process, header + HEADER_COUNT, sizeof(uint32_t));
    struct unwind_table *table =
        count <= MAX_HANDLERS ? read_table(process, header + HEADER_FUNCTIONS, count) : NULL;
    if (table)
        table->base = start - table->functions[0].start;
    return table;
}

void unwind_table_free(struct unwind_table *table)
{
    if (table)
        g_hash_table_unref(table->rules);
    g_free(table);
}

size_t unwind_table_weight(const struct unwind_table *table)
{
    enum { OVERHEAD = 512 };
    return OVERHEAD + (table ? 2 * table->count * sizeof(struct function) : 0);
}

static int compare_with_function(const void *key, const void *element)
{
    uint64_t offset = *(const uint64_t *)key;
    const struct function *function = element;
    return offset < function->start ? -1 : offset >= function->end;
}

static const struct function *function_at(const struct unwind_table *table, uint64_t address)
{
    uint64_t offset = address - table->base;
    return bsearch(&offset, table->functions, table->count, sizeof *table->functions,
                   compare_with_function);
}

uint64_t unwind_table_find(const struct unwind_table *table, uint64_t address)
{
    const struct function *function = function_at(table, address);
    return function ? table->base + function->start : 0;
}

static const struct rule *rule_of(struct unwind_table *table, const struct function *function)
{
    enum { VERSION_AND_CHAINED = 0x27, PLAIN = 1 };
    void *key = GUINT_TO_POINTER(function->rule);
    const struct rule *known = g_hash_table_lookup(table->rules, key);
    if (known)
        return known;
    struct rule head;
    uint64_t address = table->base + function->rule;
    if (!read_bytes(table->process, address, &head, sizeof head) ||
        (head.header.version_and_flags & VERSION_AND_CHAINED) != PLAIN)
        return NULL;
    size_t size = head.header.n_slots * sizeof *head.slots;
    g_autofree struct rule *rule = g_malloc(sizeof head + size);
    *rule = head;
    if (size && !read_bytes(table->process, address + sizeof head, rule->slots, size))
        return NULL;
    g_hash_table_insert(table->rules, key, rule);
    return g_steal_pointer(&rule);
}

/* ---- Unwinding ------------------------------------------------------------------------------- */

/* Where the frame keeps what its caller needs. */
struct slots {
    uint64_t return_address;
    uint64_t fp; /* 0 if that is still in the register. */
};

static uint64_t read_operand(struct cursor *in, enum operation operation, unsigned detail)
{
    if (operation == SAVE || operation == SAVE_VECTOR || (operation == ALLOCATE_LARGE && !detail))
        return cursor_u16(in) * (uint64_t)WORD;
    bool is_far = operation == ALLOCATE_LARGE || operation == SAVE_FAR ||
                  operation == SAVE_VECTOR_FAR || operation == SET_FRAME_FAR;
    return is_far ? cursor_u32(in) : 0;
}

/* Undoes as much of the prologue as lies before `offset`. */
static bool undo_prologue(const struct rule *rule, const struct pav_native_frame *frame,
                          uint64_t offset, struct slots *slots)
{
    enum { FRAME_UNIT = 16 };
    struct cursor in = cursor_over(rule->slots, rule->header.n_slots * sizeof *rule->slots);
    uint64_t sp = frame->sp;
    while (cursor_left(&in)) {
        uint8_t end = cursor_u8(&in);
        uint8_t byte = cursor_u8(&in);
        enum operation operation = byte & 0xf;
        unsigned detail = byte >> 4;
        uint64_t operand = read_operand(&in, operation, detail);
        if (end > offset)
            continue;
        switch (operation) {
        case PUSH:
        case SAVE:
        case SAVE_FAR:
            slots->fp = detail == RBP ? sp + operand : slots->fp;
            sp += operation == PUSH ? WORD : 0;
            break;
        case ALLOCATE_LARGE:
        case ALLOCATE_SMALL:
            sp += operation == ALLOCATE_LARGE ? operand : (detail + UINT64_C(1)) * WORD;
            break;
        case SET_FRAME:
        case SET_FRAME_FAR:
            sp = frame->fp -
                 FRAME_UNIT * (operation == SET_FRAME ? rule->header.frame >> 4U : operand);
            break;
        case SAVE_VECTOR:
        case SAVE_VECTOR_FAR:
            break;
        default:
            return false;
        }
    }
    slots->return_address = sp;
    return !in.overrun;
}

/* No rule describes an epilogue. Once it has moved the sp, it is pops, then a return or a jump out
 * of the function. */
static bool finish_epilogue(const struct unwind_table *table, const struct function *function,
                            const struct pav_native_frame *frame, struct slots *slots)
{
    enum { REX_B = 0x41, REX_W = 0x48, POP = 0x58, RET = 0xc3, JMP = 0xe9, INDIRECT = 0xff };
    enum { JMP_BY_RIP = 0x25, OPCODE_BITS = 0x38, INDIRECT_JMP = 0x20, LONGEST = 20 };
    uint8_t code[LONGEST] = {0};
    if (!read_bytes(table->process, frame->pc, code, sizeof code))
        return false;
    struct cursor in = cursor_over(code, sizeof code);
    struct slots after = {frame->sp};
    uint8_t prefix, opcode;
    for (;; after.return_address += WORD) {
        opcode = cursor_u8(&in);
        prefix = opcode >> 4 == REX_B >> 4 ? opcode : 0;
        opcode = prefix ? cursor_u8(&in) : opcode;
        if (opcode >> 3 != POP >> 3)
            break;
        after.fp = !prefix && opcode == POP + RBP ? after.return_address : after.fp;
    }

    bool leaves = opcode == RET;
    if (opcode == JMP) {
        int32_t distance = (int32_t)cursor_u32(&in);
        leaves = function_at(table, frame->pc + (uint64_t)(in.at - code) + distance) != function;
    } else if (opcode == INDIRECT) { /* That of a switch has no REX.W. */
        uint8_t mode = cursor_u8(&in);
        leaves = mode == JMP_BY_RIP || (prefix >= REX_W && (mode & OPCODE_BITS) == INDIRECT_JMP);
    }
    if (leaves)
        *slots = after;
    return leaves;
}

int32_t unwind_table_step(struct unwind_table *table, struct pav_unwind *unwind,
                          struct pav_caller *caller)
{
    const struct pav_native_frame *frame = unwind->frames[unwind->n_frames - 1];
    bool is_interrupted = frame->flags & PAV_NATIVE_INTERRUPTED;
    const struct function *function = function_at(table, frame->pc - !is_interrupted);
    const struct rule *rule = function ? rule_of(table, function) : NULL;
    struct slots slots = {0};
    if (!rule || !((is_interrupted && finish_epilogue(table, function, frame, &slots)) ||
                   undo_prologue(rule, frame, frame->pc - table->base - function->start, &slots)))
        return PAV_NO;
    *caller =
        (struct pav_caller){sizeof *caller, .sp = slots.return_address + WORD, .fp = frame->fp};
    bool is_in_copy = unwind->read_stack(unwind, slots.return_address, &caller->pc) == PAV_OK &&
                      (!slots.fp || unwind->read_stack(unwind, slots.fp, &caller->fp) == PAV_OK);
    return is_in_copy && caller->sp > frame->sp ? PAV_OK : PAV_ERROR;
}
