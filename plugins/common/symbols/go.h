/* The Go code in a binary, stripped or not. */
#pragma once

#include "common/symbols/binary.h"
#include "common/symbols/go-table.h"

/* In Go's structure of a goroutine. */
#define GO_STACK_TOP_OFFSET 8

/* NULL if it has none. */
const struct go_table *go_table_of(struct binary *binary);
/* False unless the address is in that table. */
bool go_function_at(struct binary *binary, uint64_t address, struct go_function *function);
/* Whether the compiler made the function, only to pass its calls on. */
bool go_is_wrapper(struct binary *binary, const struct function *function);
/* Whether it takes its arguments in registers, and keeps its goroutine in one. */
bool go_uses_registers(struct binary *binary, const struct function *function);
/* Where a goroutine's structure has its number; 0 for a version of Go that is not known. */
unsigned go_goroutine_id_offset(struct binary *binary);

/* Each gives one parameter for each word that is an integer or a pointer, those in registers first.
 * So a string is two. Without debug information, they have no names. */
void go_arguments(struct binary *binary, const struct function *function, struct signature *words);
void go_results(struct binary *binary, const struct function *function, struct signature *words);
