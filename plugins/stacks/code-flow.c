#include "stacks/code-flow.h"

#if HAVE_CAPSTONE

#include <capstone.h>
#include <elf.h>

#include "common/symbols/binary-private.h"

enum {
    WORD = 8,
    MAX_INSTRUCTIONS = 4096, /* For one question, which then takes a few milliseconds. */
    LONGEST_INSTRUCTION = 15,
    WINDOW_SIZE = 1024,
    ENTRY_CODE_SIZE = 48 /* No _start is shorter, together with what it calls. */
};

/* An address on the stack, in terms of the registers as they were where the search began. */
struct place {
    enum { UNKNOWN, FROM_SP, FROM_FP } base;
    int64_t offset;
};

/* One way through the code, as far as it has been followed. */
struct path {
    uint64_t pc;
    struct place sp, fp;
    struct place fp_saved_at;    /* Where the first value of the frame pointer was stored. */
    struct place fp_loaded_from; /* If it has been loaded from anywhere else. */
    struct place call_sp;        /* The highest at any call so far. */
    unsigned n_calls;
    bool is_leaving; /* The sp has last moved up, as in an epilogue. */
};

struct search {
    struct binary *binary;
    csh handle;
    cs_insn *instruction;
    uint8_t window[WINDOW_SIZE];
    uint64_t window_start;
    size_t window_size;

    uint64_t start, end; /* Of the code that may be followed. */
    uint64_t goal;       /* The address that is sought, or 0 for the function's return. */
    GArray *paths;       /* Those still to follow. */
    GHashTable *visited;
    bool is_incomplete; /* Some path could not be followed. */
    bool has_branched;  /* Before any further call. */
};

static bool is_same(struct place one, struct place other)
{
    return one.base && one.base == other.base && one.offset == other.offset;
}

static struct place plus(struct place place, int64_t distance)
{
    return (struct place){place.base, (int64_t)((uint64_t)place.offset + (uint64_t)distance)};
}

static bool has_first_fp(const struct path *path)
{
    return is_same(path->fp, (struct place){FROM_FP});
}

/* ---- What an instruction does to the two registers ------------------------------------------- */

static bool is_register(const cs_x86_op *operand, x86_reg name)
{
    return operand->type == X86_OP_REG && operand->reg == name;
}

static struct place value_of(const struct path *path, x86_reg name)
{
    return name == X86_REG_RSP ? path->sp : name == X86_REG_RBP ? path->fp : (struct place){0};
}

static struct place address_of(const struct path *path, const cs_x86_op *operand)
{
    return operand->type == X86_OP_MEM && operand->mem.index == X86_REG_INVALID
               ? plus(value_of(path, operand->mem.base), operand->mem.disp)
               : (struct place){0};
}

static void set_register(struct path *path, x86_reg name, struct place value)
{
    if (name == X86_REG_RSP || name == X86_REG_ESP) {
        path->is_leaving = value.base != path->sp.base || value.offset > path->sp.offset;
        path->sp = name == X86_REG_RSP ? value : (struct place){0};
    } else if (name == X86_REG_RBP || name == X86_REG_EBP || name == X86_REG_BP ||
               name == X86_REG_BPL) {
        path->fp = name == X86_REG_RBP ? value : (struct place){0};
        path->fp_loaded_from = (struct place){0};
    }
}

static void store(struct path *path, const cs_x86_op *source, struct place at)
{
    if (is_register(source, X86_REG_RBP) && has_first_fp(path))
        path->fp_saved_at = at;
}

static void load(struct path *path, x86_reg name, struct place from)
{
    set_register(path, name,
                 (struct place){is_same(from, path->fp_saved_at) && name == X86_REG_RBP ? FROM_FP
                                                                                        : UNKNOWN});
    if (name == X86_REG_RBP && !path->fp.base)
        path->fp_loaded_from = from;
}

static void pop(struct path *path, x86_reg name)
{
    struct place top = path->sp;
    set_register(path, X86_REG_RSP, plus(top, WORD));
    load(path, name, top);
}

static void move(struct path *path, const cs_x86_op *to, const cs_x86_op *from)
{
    if (to->type != X86_OP_REG)
        store(path, from, address_of(path, to));
    else if (from->type == X86_OP_REG)
        set_register(path, to->reg, value_of(path, from->reg));
    else
        load(path, to->reg, address_of(path, from));
}

static void forget_written(const struct search *search, struct path *path)
{
    cs_regs read, written;
    uint8_t n_read, n_written = 0;
    cs_regs_access(search->handle, search->instruction, read, &n_read, written, &n_written);
    for (unsigned i = 0; i < n_written; i++)
        set_register(path, written[i], (struct place){0});
}

static void execute(const struct search *search, struct path *path)
{
    const cs_x86 *x86 = &search->instruction->detail->x86;
    const cs_x86_op *first = &x86->operands[0], *second = &x86->operands[1];
    x86_reg target = x86->op_count && first->type == X86_OP_REG ? first->reg : X86_REG_INVALID;
    unsigned id = search->instruction->id;
    if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ) {
        set_register(path, X86_REG_RSP, plus(path->sp, -WORD));
        if (target)
            store(path, first, path->sp);
    } else if (id == X86_INS_POP || id == X86_INS_POPFQ) {
        pop(path, target);
    } else if (id == X86_INS_LEAVE) {
        path->sp = path->fp;
        pop(path, X86_REG_RBP);
    } else if (id == X86_INS_MOV) {
        move(path, first, second);
    } else if (id == X86_INS_LEA) {
        set_register(path, target, address_of(path, second));
    } else if ((id == X86_INS_ADD || id == X86_INS_SUB) && second->type == X86_OP_IMM) {
        set_register(path, target,
                     plus(value_of(path, target), id == X86_INS_ADD ? second->imm : -second->imm));
    } else {
        forget_written(search, path);
    }
}

/* ---- Following the code ---------------------------------------------------------------------- */

static bool decode(struct search *search, uint64_t pc)
{
    uint64_t at = pc - search->window_start;
    if (at >= search->window_size || search->window_size - at < LONGEST_INSTRUCTION) {
        search->window_start = pc;
        search->window_size = binary_read(search->binary, pc, search->window, WINDOW_SIZE);
        at = 0;
    }
    const uint8_t *code = search->window + at;
    size_t left = search->window_size - at;
    return cs_disasm_iter(search->handle, &code, &left, &pc, search->instruction);
}

static void note_call(struct path *path)
{
    if (path->sp.base != path->call_sp.base || path->sp.offset > path->call_sp.offset)
        path->call_sp = path->sp;
    path->n_calls++;
    path->is_leaving = false;
}

/* A call that never returns is followed by other code, often by the next function. If that returns,
 * it does so from where the call was made, which a function with a frame cannot. */
static bool may_return(const struct path *path)
{
    return path->sp.base && (path->sp.base != FROM_SP || path->sp.offset >= 0) &&
           (path->sp.base != path->call_sp.base || path->sp.offset > path->call_sp.offset);
}

enum outcome { GOES_ON, ENDS, RETURNS };

static enum outcome jump(struct search *search, struct path *path, bool is_conditional)
{
    const cs_x86_op *target = &search->instruction->detail->x86.operands[0];
    search->has_branched |= path->n_calls <= 1;
    if (target->type == X86_OP_IMM) {
        struct path taken = *path;
        taken.pc = (uint64_t)target->imm;
        g_array_append_val(search->paths, taken);
        return is_conditional ? GOES_ON : ENDS;
    }
    /* It is a tail call, or else a `switch`. */
    if (path->is_leaving || (target->type == X86_OP_MEM && target->mem.base == X86_REG_RIP))
        return RETURNS;
    search->is_incomplete = true;
    return ENDS;
}

static enum outcome advance(struct search *search, struct path *path)
{
    const cs_insn *instruction = search->instruction;
    path->pc += instruction->size;
    switch (instruction->id) {
    case X86_INS_RET:
        return RETURNS;
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
        return ENDS;
    case X86_INS_CALL:
        note_call(path);
        g_array_append_vals(search->paths, path, 1);
        return ENDS;
    default:
        if (cs_insn_group(search->handle, instruction, CS_GRP_JUMP))
            return jump(search, path, instruction->id != X86_INS_JMP);
        execute(search, path);
        return GOES_ON;
    }
}

/* Returns whether the path has come to what is sought. */
static bool follow(struct search *search, struct path *path)
{
    while (path->pc >= search->start && path->pc < search->end &&
           g_hash_table_add(search->visited, GSIZE_TO_POINTER(path->pc))) {
        if (g_hash_table_size(search->visited) > MAX_INSTRUCTIONS || !decode(search, path->pc)) {
            search->is_incomplete = true;
            return false;
        }
        if (search->goal && search->goal - path->pc < search->instruction->size)
            return true;
        enum outcome outcome = advance(search, path);
        if (outcome != GOES_ON)
            return outcome == RETURNS && !search->goal && may_return(path);
    }
    return false;
}

/* The fewer calls a path has passed, the surer it is that the code can take it. */
static struct path take_surest(GArray *paths)
{
    guint best = 0;
    for (guint i = 1; i < paths->len; i++)
        if (g_array_index(paths, struct path, i).n_calls <
            g_array_index(paths, struct path, best).n_calls)
            best = i;
    struct path path = g_array_index(paths, struct path, best);
    g_array_remove_index_fast(paths, best);
    return path;
}

/* Leaves in `path` the one that succeeded. */
static bool explore(struct search *search, struct path *path)
{
    g_autoptr(GArray) paths = search->paths = g_array_new(FALSE, FALSE, sizeof(struct path));
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    search->visited = visited;
    search->is_incomplete = search->has_branched = false;
    for (g_array_append_vals(paths, path, 1); paths->len;) {
        *path = take_surest(paths);
        if (follow(search, path))
            return true;
    }
    return false;
}

static bool search_open(struct search *search, struct binary *binary)
{
    *search = (struct search){binary};
    if (!binary_arch(binary) || binary_arch(binary)->elf_machine != EM_X86_64 ||
        cs_open(CS_ARCH_X86, CS_MODE_64, &search->handle) != CS_ERR_OK)
        return false;
    cs_option(search->handle, CS_OPT_DETAIL, CS_OPT_ON);
    search->instruction = cs_malloc(search->handle);
    return true;
}

static void search_close(struct search *search)
{
    cs_free(search->instruction, 1);
    cs_close(&search->handle);
}

static struct path path_from(uint64_t pc)
{
    return (struct path){pc, {FROM_SP}, {FROM_FP}};
}

static bool explore_function(struct search *search, const struct function *function,
                             uint64_t address, struct path *path)
{
    search->start = function->address;
    search->end = function->address + function->size;
    search->goal = address;
    *path = path_from(function->address);
    return explore(search, path);
}

/* ---- Rules ----------------------------------------------------------------------------------- */

/* From what the function has done since its start, where the sp pointed at the return address. */
static struct cfi_rule *rule_from_start(struct search *search, uint64_t address)
{
    const struct arch *arch = binary_arch(search->binary);
    const struct function *function = binary_function_at(search->binary, address);
    struct path path;
    if (!function || function->cold || !explore_function(search, function, address, &path))
        return NULL;
    /* The frame pointer holds even where another path would have pushed more. */
    bool by_fp = path.fp.base == FROM_SP;
    struct place place = by_fp ? path.fp : path.sp;
    if (place.base != FROM_SP || place.offset > 0)
        return NULL;
    bool is_saved = !has_first_fp(&path) && path.fp_saved_at.base == FROM_SP;
    return cfi_rule_new(arch, by_fp ? arch->fp : arch->sp, WORD - place.offset, -WORD,
                        is_saved ? path.fp_saved_at.offset - WORD : 0);
}

/* From what it has yet to do before it returns. */
static struct cfi_rule *rule_from_return(struct search *search, uint64_t address, bool interrupted)
{
    const struct arch *arch = binary_arch(search->binary);
    struct path path = path_from(address + !interrupted);
    if (!interrupted)
        note_call(&path);
    search->start = search->goal = 0;
    search->end = UINT64_MAX;
    if (!explore(search, &path))
        return NULL;
    struct place cfa = plus(path.sp, WORD);
    return cfi_rule_new(
        arch, cfa.base == FROM_SP ? arch->sp : arch->fp, cfa.offset, -WORD,
        path.fp_loaded_from.base == cfa.base ? path.fp_loaded_from.offset - cfa.offset : 0);
}

static bool is_entry_code(const struct binary *binary, uint64_t address)
{
    GElf_Ehdr header;
    return gelf_getehdr(binary->elf, &header) && header.e_entry &&
           address - header.e_entry < ENTRY_CODE_SIZE;
}

/* The C library starts `main` and threads so: a call through a pointer, and then straight to exit.
 */
static bool is_start_routine(const struct search *search, uint64_t address)
{
    enum { DIRECT_CALL = 0xe8, DIRECT_CALL_SIZE = 5 };
    uint8_t opcode = DIRECT_CALL;
    binary_read(search->binary, address + 1 - DIRECT_CALL_SIZE, &opcode, sizeof opcode);
    return !search->has_branched && opcode != DIRECT_CALL;
}

struct cfi_rule *flow_infer_rule(struct binary *binary, uint64_t address, bool interrupted)
{
    struct search search;
    if (!search_open(&search, binary))
        return NULL;
    struct cfi_rule *rule = rule_from_start(&search, address);
    if (!rule)
        rule = rule_from_return(&search, address, interrupted);
    if (!rule &&
        (is_entry_code(binary, address) || (!interrupted && is_start_routine(&search, address)))) {
        rule = cfi_rule_new(binary_arch(binary), binary_arch(binary)->sp, 0, 0, 0);
        rule->outermost = true;
    }
    search_close(&search);
    return rule;
}

enum reach flow_reaches(struct binary *binary, const struct function *function, uint64_t address)
{
    struct search search;
    if (!search_open(&search, binary))
        return REACH_UNKNOWN;
    struct path path;
    enum reach reach = explore_function(&search, function, address, &path) ? REACHED
                       : search.is_incomplete                              ? REACH_UNKNOWN
                                                                           : NOT_REACHED;
    search_close(&search);
    return reach;
}

#else

struct cfi_rule *flow_infer_rule(struct binary *binary, uint64_t address, bool interrupted)
{
    return NULL;
}

enum reach flow_reaches(struct binary *binary, const struct function *function, uint64_t address)
{
    return REACH_UNKNOWN;
}

#endif
