/* How pavcore uses memory, and how it ends when there is none. */
#pragma once

/* Fits the allocator and threads' stacks to `ulimit -v`. Call it before there is another thread. */
void allocator_prepare(void);
/* Gives free memory back to the system. It takes milliseconds. */
void allocator_trim(void);
/* Says that memory has run out, and exits with status 1. Safe in a signal handler. */
_Noreturn void allocator_give_up(void);
