/* tangle ROUNDS: a fixed amount of work in tens of thousands of distinct stacks. */
#include <stdlib.h>

static volatile unsigned long sink;
static void descend(unsigned long route, int depth);

#define STAGE(name)                                                                                \
    __attribute__((noinline)) static void name(unsigned long route, int depth)                     \
    {                                                                                              \
        for (int i = 0; i < 500; i++)                                                              \
            sink++;                                                                                \
        descend(route, depth);                                                                     \
        sink += __LINE__; /* Keeps the compiler from folding the stages into one. */               \
    }

STAGE(parse)
STAGE(plan)
STAGE(fetch)
STAGE(render)

static void descend(unsigned long route, int depth)
{
    static void (*const stages[])(unsigned long, int) = {parse, plan, fetch, render};
    if (depth > 0)
        stages[route % 4](route / 4, depth - 1);
}

int main(int argc, char **argv)
{
    for (long round = argc > 1 ? strtol(argv[1], NULL, 10) : 0; round > 0; round--)
        descend((unsigned long)random(), 8);
    return 0;
}
