/* Names for the kernel's addresses, from kallsyms. */
#pragma once

#include "stacks/resolver.h"

struct kernel *kernel_new(void);
/* The one that all live symbolizers share. It takes no anchor and no text. */
struct kernel *kernel_running(void);
void kernel_free(struct kernel *kernel);

/* Says where a symbol was in the recording: each boot puts the kernel somewhere else. */
void kernel_set_anchor(struct kernel *kernel, const char *symbol, uint64_t address);
/* Takes over symbols to use in place of any on this machine. */
void kernel_take_text(struct kernel *kernel, char *text);

bool kernel_is_ready(const struct resolver *resolver);
/* Makes it ready. That takes long, so call it without the naming lock. */
void kernel_load(struct resolver *resolver);

/* Once it is ready: fills in the function and, in a loadable module, the module. Returns NULL or,
 * if there are no symbols at all, the reason. */
const char *kernel_name(const struct resolver *resolver, uint64_t address, struct pav_frame *frame);
