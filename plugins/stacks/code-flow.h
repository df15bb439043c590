/* Stands in for unwind tables where there are none, as in musl: follows the x86-64 instructions of
 * a function, keeping track of the sp and the frame pointer. Needs Capstone. */
#pragma once

#include "common/symbols/cfi.h"

/* A rule for the instruction that covers `address`, or NULL. If the code was not `interrupted`
 * there, that instruction is a call. The rule is a guess until its return address has been checked.
 */
struct cfi_rule *flow_infer_rule(struct binary *binary, uint64_t address, bool interrupted);

enum reach { REACHED, NOT_REACHED, REACH_UNKNOWN };

/* Whether a function whose symbol has no size runs on to an address. */
enum reach flow_reaches(struct binary *binary, const struct function *function, uint64_t address);
