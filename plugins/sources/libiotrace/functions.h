/* The functions that libiotrace wraps, and what each does. */
#pragma once

#include "common/io/call.h"

#include <pavcore/helpers.h>

/* How a function's record is read, beyond what its operation says. */
enum shape {
    SHAPE_PLAIN,
    SHAPE_UNKNOWN, /* Not a function that we know; it is a transfer if it counts bytes. */
    SHAPE_FCNTL,
    SHAPE_START_UP, /* No call at all. */
};

struct function_kind {
    const char *names; /* Each between spaces. */
    enum io_operation operation;
    uint16_t flags;
    enum shape shape;
};

/* Never NULL. */
const struct function_kind *function_kind_of(const char *name);
/* The known function that `name` may be a mistyping of, to g_free(); or NULL. */
char *function_suggest(const char *name);
