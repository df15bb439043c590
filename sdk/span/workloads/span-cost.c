/* Prints the nanoseconds that a span takes, and that a reading of the clock takes. */
#include <pavcore/span.h>

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 2000000 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

__attribute__((noinline)) static void step(void)
{
    PAV_SPAN("Compile");
    __asm__ volatile("" ::: "memory");
}

int main(void)
{
    double start = now();
    for (int i = 0; i < ROUNDS; i++)
        step();
    double middle = now();
    for (int i = 0; i < ROUNDS; i++)
        now();
    printf("%.1f %.1f\n", (middle - start) / ROUNDS, (now() - middle) / ROUNDS);
    fflush(stdout);
    _exit(0); /* With no dump. */
}
