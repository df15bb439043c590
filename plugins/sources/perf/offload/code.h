/* An assembler for BPF, with labels. */
#pragma once

#include <glib.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

/* A helper takes its arguments in R1 to R5, clobbers them, and returns in R0. */
enum reg { R0, R1, R2, R3, R4, R5, R6, R7, R8, R9, FP };

struct address {
    enum reg base;
    int32_t offset;
};
#define AT(base, offset) ((struct address){(base), (int32_t)(offset)})

typedef uint32_t code_label;

struct code {
    GArray *lines;
    GArray *labels; /* The line of each. */
};

void code_init(struct code *code);
void code_clear(struct code *code);

/* Resolves the labels, and drops what cannot be reached, which the verifier would refuse. Control
 * may run off the end. NULL if a jump is too long. */
GBytes *code_finish(const struct code *code);

code_label code_new_label(struct code *code);
void code_place(struct code *code, code_label label);
void code_goto(struct code *code, code_label label);
/* `test` is BPF_JEQ or the like. */
void code_jump(struct code *code, enum reg left, uint8_t test, int32_t right, code_label label);
void code_jump_on(struct code *code, enum reg left, uint8_t test, enum reg right, code_label label);
void code_call(struct code *code, enum bpf_func_id helper);
void code_return(struct code *code, int32_t value);

void code_set(struct code *code, enum reg to, int64_t value);
void code_move(struct code *code, enum reg to, enum reg from);
/* `op` is BPF_ADD or the like. */
void code_apply(struct code *code, enum reg to, uint8_t op, int32_t operand);
void code_combine(struct code *code, enum reg to, uint8_t op, enum reg operand);
/* Keeps the lowest `n_bits`, and extends their sign or fills up with zeroes. */
void code_narrow(struct code *code, enum reg reg, unsigned n_bits, bool is_signed);

void code_address(struct code *code, enum reg to, struct address place);
void code_map(struct code *code, enum reg to, int map);
/* The address of a byte in the value of an array map that has only one. */
void code_map_value(struct code *code, enum reg to, int map, uint32_t offset);
/* R0 becomes the value for the key, or NULL. */
void code_look_up(struct code *code, int map, struct address key);
void code_delete(struct code *code, int map, struct address key);

/* `size` is 1, 2, 4 or 8. The base has to be aligned, and the offset need not be. If it is not, a
 * load clobbers R0, and a store its operand. */
void code_load(struct code *code, enum reg to, struct address from, unsigned size);
void code_store(struct code *code, struct address to, enum reg from, unsigned size);
void code_store_number(struct code *code, struct address to, int32_t value, unsigned size);
/* On 64 bits. `op` is BPF_ADD or BPF_XCHG. */
void code_atomic(struct code *code, struct address to, int32_t op, enum reg operand);
/* Each works in whole words. The first clobbers R0. */
void code_copy(struct code *code, struct address to, struct address from, size_t size);
void code_zero(struct code *code, struct address to, size_t size);
