/* The providers of frames that this process has: bundled, installed or registered. */
#pragma once

#include <pavcore/runtime.h>

#include <stddef.h>

#define MAX_PROVIDERS 32

/* From any thread. The list only grows, and loads the installed providers on first use. */
size_t providers_count(void);
/* NULL for one that another has replaced. Members that it is too old to have are zero. */
const struct pav_runtime *providers_get(size_t index);
