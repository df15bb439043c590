/* chores SWEEP DUST MOP NAPS: spends that many milliseconds of CPU time in each, then takes naps.
 * With a fifth argument, it spreads that many over a lot of small functions. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

#define CHORE(name, step)                                                                          \
    static void __attribute__((noinline)) name(const char *milliseconds)                           \
    {                                                                                              \
        double end = cpu_milliseconds() + strtod(milliseconds, NULL);                              \
        while (cpu_milliseconds() < end)                                                           \
            for (volatile int i = 0; i < 200000 * (step); i += (step))                             \
                continue;                                                                          \
    }

CHORE(sweep, 1)
CHORE(dust, 2)
CHORE(mop, 3)

#define ERRAND(number)                                                                             \
    static void __attribute__((noinline)) errand_##number(void)                                    \
    {                                                                                              \
        for (volatile int i = 0; i < 20000 + (number); i++)                                        \
            continue;                                                                              \
    }
#define TEN(each, tens)                                                                            \
    each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5)            \
        each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define ALL(each) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4) TEN(each, 5)
#define RUN(number) errand_##number();

ALL(ERRAND)

static void __attribute__((noinline)) run_errands(const char *milliseconds)
{
    for (double end = cpu_milliseconds() + strtod(milliseconds, NULL); cpu_milliseconds() < end;) {
        ALL(RUN)
    }
}

static void __attribute__((noinline)) nap(long count)
{
    while (count-- > 0)
        usleep(2000);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    sweep(argv[1]);
    dust(argv[2]);
    mop(argv[3]);
    nap(strtol(argv[4], NULL, 10));
    if (argc > 5)
        run_errands(argv[5]);
    return 0;
}
