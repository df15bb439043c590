#include "code.h"

enum { WORD = sizeof(uint64_t), NO_LABEL = -1 };

struct line {
    struct bpf_insn instruction;
    int32_t label; /* To which it jumps. */
};

void code_init(struct code *code)
{
    code->lines = g_array_new(FALSE, FALSE, sizeof(struct line));
    code->labels = g_array_new(FALSE, TRUE, sizeof(guint));
}

void code_clear(struct code *code)
{
    g_array_unref(code->lines);
    g_array_unref(code->labels);
}

static struct line *line_at(const struct code *code, guint index)
{
    return &g_array_index(code->lines, struct line, index);
}

static void add(struct code *code, uint8_t opcode, enum reg to, enum reg from, int32_t offset,
                int32_t immediate)
{
    struct line line = {{opcode, to, from, (int16_t)offset, immediate}, NO_LABEL};
    g_array_append_val(code->lines, line);
}

/* ---- Linking --------------------------------------------------------------------------------- */

static guint target_of(const struct code *code, const struct line *line)
{
    return g_array_index(code->labels, guint, line->label);
}

static bool is_goto(const struct line *line)
{
    return line->instruction.code == (BPF_JMP | BPF_JA);
}

static void mark_reachable(const struct code *code, bool *is_kept)
{
    g_autoptr(GArray) starts = g_array_new(FALSE, TRUE, sizeof(guint));
    g_array_set_size(starts, 1);
    for (guint i = 0; i < starts->len; i++) {
        for (guint at = g_array_index(starts, guint, i); at < code->lines->len && !is_kept[at];
             at++) {
            const struct line *line = line_at(code, at);
            is_kept[at] = true;
            if (line->label != NO_LABEL)
                g_array_append_vals(starts, &(guint){target_of(code, line)}, 1);
            if (is_goto(line) || line->instruction.code == (BPF_JMP | BPF_EXIT))
                break;
        }
    }
}

/* Those to the line that follows anyway. */
static void drop_idle_jumps(const struct code *code, bool *is_kept)
{
    guint next = code->lines->len;
    for (guint at = next; at-- > 0;) {
        const struct line *line = line_at(code, at);
        if (is_goto(line) && target_of(code, line) > at && target_of(code, line) <= next)
            is_kept[at] = false;
        next = is_kept[at] ? at : next;
    }
}

GBytes *code_finish(const struct code *code)
{
    guint n_lines = code->lines->len;
    g_autofree bool *is_kept = g_new0(bool, n_lines + 1);
    g_autofree int32_t *positions = g_new0(int32_t, n_lines + 1);
    mark_reachable(code, is_kept);
    drop_idle_jumps(code, is_kept);
    for (guint at = 0; at < n_lines; at++)
        positions[at + 1] = positions[at] + is_kept[at];

    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (guint at = 0; at < n_lines; at++) {
        struct line line = *line_at(code, at);
        if (!is_kept[at])
            continue;
        if (line.label != NO_LABEL &&
            __builtin_sub_overflow(positions[target_of(code, &line)], positions[at + 1],
                                   &line.instruction.off))
            return NULL;
        g_byte_array_append(bytes, (const uint8_t *)&line.instruction, sizeof line.instruction);
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

/* ---- Control --------------------------------------------------------------------------------- */

code_label code_new_label(struct code *code)
{
    g_array_set_size(code->labels, code->labels->len + 1);
    return code->labels->len - 1;
}

void code_place(struct code *code, code_label label)
{
    g_array_index(code->labels, guint, label) = code->lines->len;
}

static void aim_last(struct code *code, code_label label)
{
    line_at(code, code->lines->len - 1)->label = (int32_t)label;
}

void code_goto(struct code *code, code_label label)
{
    code_jump(code, R0, BPF_JA, 0, label);
}

void code_jump(struct code *code, enum reg left, uint8_t test, int32_t right, code_label label)
{
    add(code, BPF_JMP | test | BPF_K, left, 0, 0, right);
    aim_last(code, label);
}

void code_jump_on(struct code *code, enum reg left, uint8_t test, enum reg right, code_label label)
{
    add(code, BPF_JMP | test | BPF_X, left, right, 0, 0);
    aim_last(code, label);
}

void code_call(struct code *code, enum bpf_func_id helper)
{
    add(code, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void code_return(struct code *code, int32_t value)
{
    code_set(code, R0, value);
    add(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* ---- Registers ------------------------------------------------------------------------------- */

static void set_wide(struct code *code, enum reg to, uint8_t meaning, uint32_t low, uint32_t high)
{
    add(code, BPF_LD | BPF_DW, to, meaning, 0, (int32_t)low);
    add(code, 0, 0, 0, 0, (int32_t)high);
}

void code_set(struct code *code, enum reg to, int64_t value)
{
    if (value == (int32_t)value)
        code_apply(code, to, BPF_MOV, (int32_t)value);
    else
        set_wide(code, to, 0, (uint32_t)value, (uint32_t)((uint64_t)value >> 32));
}

void code_move(struct code *code, enum reg to, enum reg from)
{
    code_combine(code, to, BPF_MOV, from);
}

void code_apply(struct code *code, enum reg to, uint8_t op, int32_t operand)
{
    if (operand != 0 || (op != BPF_ADD && op != BPF_RSH && op != BPF_LSH && op != BPF_ARSH))
        add(code, BPF_ALU64 | op | BPF_K, to, 0, 0, operand);
}

void code_combine(struct code *code, enum reg to, uint8_t op, enum reg operand)
{
    add(code, BPF_ALU64 | op | BPF_X, to, operand, 0, 0);
}

void code_narrow(struct code *code, enum reg reg, unsigned n_bits, bool is_signed)
{
    code_apply(code, reg, BPF_LSH, 64 - (int32_t)n_bits);
    code_apply(code, reg, is_signed ? BPF_ARSH : BPF_RSH, 64 - (int32_t)n_bits);
}

/* ---- Maps ------------------------------------------------------------------------------------ */

void code_address(struct code *code, enum reg to, struct address place)
{
    code_move(code, to, place.base);
    code_apply(code, to, BPF_ADD, place.offset);
}

void code_map(struct code *code, enum reg to, int map)
{
    set_wide(code, to, BPF_PSEUDO_MAP_FD, (uint32_t)map, 0);
}

void code_map_value(struct code *code, enum reg to, int map, uint32_t offset)
{
    set_wide(code, to, BPF_PSEUDO_MAP_VALUE, (uint32_t)map, offset);
}

static void call_with_key(struct code *code, enum bpf_func_id helper, int map, struct address key)
{
    code_address(code, R2, key);
    code_map(code, R1, map);
    code_call(code, helper);
}

void code_look_up(struct code *code, int map, struct address key)
{
    call_with_key(code, BPF_FUNC_map_lookup_elem, map, key);
}

void code_delete(struct code *code, int map, struct address key)
{
    call_with_key(code, BPF_FUNC_map_delete_elem, map, key);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static uint8_t size_bits(unsigned size)
{
    return size == 1 ? BPF_B : size == 2 ? BPF_H : size == 4 ? BPF_W : BPF_DW;
}

/* The widest access that is aligned. The verifier allows no other on the stack. */
static unsigned piece_size(struct address place, unsigned size)
{
    while (place.offset % (int32_t)size != 0)
        size /= 2;
    return size;
}

void code_load(struct code *code, enum reg to, struct address from, unsigned size)
{
    unsigned piece = piece_size(from, size);
    add(code, BPF_LDX | BPF_MEM | size_bits(piece), to, from.base, from.offset, 0);
    for (int32_t done = (int32_t)piece; done < (int32_t)size; done += (int32_t)piece) {
        add(code, BPF_LDX | BPF_MEM | size_bits(piece), R0, from.base, from.offset + done, 0);
        code_apply(code, R0, BPF_LSH, CHAR_BIT * done);
        code_combine(code, to, BPF_OR, R0);
    }
}

void code_store(struct code *code, struct address to, enum reg from, unsigned size)
{
    unsigned piece = piece_size(to, size);
    for (int32_t done = 0; done < (int32_t)size; done += (int32_t)piece) {
        code_apply(code, from, BPF_RSH, done ? CHAR_BIT * (int32_t)piece : 0);
        add(code, BPF_STX | BPF_MEM | size_bits(piece), to.base, from, to.offset + done, 0);
    }
}

void code_store_number(struct code *code, struct address to, int32_t value, unsigned size)
{
    unsigned piece = piece_size(to, size);
    for (int32_t done = 0; done < (int32_t)size; done += (int32_t)piece)
        add(code, BPF_ST | BPF_MEM | size_bits(piece), to.base, 0, to.offset + done,
            (int32_t)((int64_t)value >> CHAR_BIT * done));
}

void code_atomic(struct code *code, struct address to, int32_t op, enum reg operand)
{
    add(code, BPF_STX | BPF_ATOMIC | BPF_DW, to.base, operand, to.offset, op);
}

void code_copy(struct code *code, struct address to, struct address from, size_t size)
{
    for (int32_t done = 0; done < (int32_t)size; done += WORD) {
        code_load(code, R0, AT(from.base, from.offset + done), WORD);
        code_store(code, AT(to.base, to.offset + done), R0, WORD);
    }
}

void code_zero(struct code *code, struct address to, size_t size)
{
    for (int32_t done = 0; done < (int32_t)size; done += WORD)
        code_store_number(code, AT(to.base, to.offset + done), 0, WORD);
}
