/* tangle ROUNDS, or tangle 500ms: works in tens of thousands of distinct stacks. An amount of CPU
 * time gives as many samples on a fast machine as on a slow one. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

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

static void run(long rounds)
{
    for (; rounds > 0; rounds--)
        descend((unsigned long)random(), 8);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    char *unit;
    long amount = strtol(argv[1], &unit, 10);
    if (strcmp(unit, "ms") != 0)
        run(amount);
    else
        while (clock() < amount * (CLOCKS_PER_SEC / 1000))
            run(1000);
    return 0;
}
