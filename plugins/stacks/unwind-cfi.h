#pragma once

#include "common/symbols/cfi.h"
#include "stacks/unwind.h"

enum unwind_result unwind_by_cfi(const struct cfi_rule *rule, struct unwinder *unwinder);
