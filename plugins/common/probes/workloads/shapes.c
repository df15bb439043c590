/* Calls that do not simply begin and return, and prints what they add up to. Usage: shapes MODE */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEEP __attribute__((noipa))
#else
#define KEEP __attribute__((noinline))
#endif

enum { ROUNDS = 20, STACK_SIZE = 1 << 16 };

static volatile long total;

/* ---- Coroutines and jumps, inside a call that has left through a pointer --------------------- */

static long (*volatile handler)(long);

KEEP static long dispatch(long n)
{
    return handler(n);
}

static ucontext_t scheduler, coroutines[2];
static int running;

static long yield(long n)
{
    swapcontext(&coroutines[running], &scheduler);
    return n + 1;
}

static void add_up(void)
{
    for (long i = 0; i < ROUNDS; i++)
        total += dispatch(i);
}

static void add_up_doubled(void)
{
    for (long i = 0; i < ROUNDS; i++)
        total += 2 * dispatch(i);
}

static void run_coroutines(void)
{
    static char stacks[2][STACK_SIZE];
    handler = yield;
    for (int i = 0; i < 2; i++) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK_SIZE};
        coroutines[i].uc_link = &scheduler;
        makecontext(&coroutines[i], i ? add_up_doubled : add_up, 0);
    }
    for (int round = 0; round <= ROUNDS; round++)
        for (running = 0; running < 2; running++)
            swapcontext(&scheduler, &coroutines[running]);
}

static jmp_buf way_out;

static long jump_if_odd(long n)
{
    if (n % 2)
        longjmp(way_out, 1);
    return n;
}

KEEP static void try_dispatch(long n)
{
    if (!setjmp(way_out))
        total += dispatch(n);
}

static void run_jumps(void)
{
    static long (*volatile indirectly)(long) = dispatch;
    handler = jump_if_odd;
    for (long i = 0; i < 6; i++)
        try_dispatch(i);
    total += indirectly(6);
}

/* ---- Functions of one instruction ------------------------------------------------------------ */

KEEP static void nothing(void)
{
}

static void run_short(void)
{
    static long (*volatile indirectly)(long) = dispatch;
    handler = jump_if_odd;
    for (long i = 0; i < ROUNDS; i++) {
        nothing();
        total += indirectly(2);
    }
}

/* ---- What GCC makes of a function that it splits, spelled out for any compiler --------------- */

KEEP static long jumping_piece(long n) __asm__("jumping.part.0");
KEEP static long calling_piece(long n) __asm__("calling.part.0.isra.0");

static long jumping_piece(long n)
{
    return total += n;
}

static long calling_piece(long n)
{
    return total += n;
}

KEEP static long jumping(long n)
{
    if (n < 0)
        return 0;
    return jumping_piece(n);
}

KEEP static long calling(long n)
{
    return n < 0 ? 0 : calling_piece(n) + 1;
}

__attribute__((always_inline)) static inline long copied(long n)
{
    return total += 3 * n;
}

static void run_pieces(void)
{
    static long (*volatile out_of_line)(long) = copied;
    jumping(-1);
    jumping(2);
    jumping_piece(3);
    calling(-1);
    calling(2);
    calling_piece(3);
    copied(1);
    out_of_line(1);
}

/* ---- First instructions that the kernel refuses, or misreads --------------------------------- */

#ifdef __x86_64__
#define FUNCTION(name, code)                                                                       \
    __asm__(".pushsection .text; .type " name ", @function; " name ": " code "; ret; .size " name  \
            ", . - " name "; .popsection")

FUNCTION("first_unlocked", "incq (%rdi)");
FUNCTION("first_locked", "lock incq (%rdi)");
FUNCTION("vector_unlocked", "vmovq %xmm0, %rax");
void first_unlocked(volatile long *counter);
void first_locked(volatile long *counter);
long vector_unlocked(double number);

static void run_instructions(void)
{
    first_unlocked(&total);
    first_locked(&total);
    if (__builtin_cpu_supports("avx"))
        total += vector_unlocked(1.5);
}
#else
static void run_instructions(void)
{
}
#endif

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "coroutines") == 0)
        run_coroutines();
    else if (strcmp(mode, "jumps") == 0)
        run_jumps();
    else if (strcmp(mode, "short") == 0)
        run_short();
    else if (strcmp(mode, "instructions") == 0)
        run_instructions();
    else
        run_pieces();
    printf("total %ld\n", total);
    return 0;
}
