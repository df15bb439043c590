/* Static probes of every shape, as <sys/sdt.h> makes them. */
#include <stdint.h>
#include <stdio.h>
#include <sys/sdt.h>

#define SEMAPHORE(name)                                                                            \
    volatile unsigned short shop_##name##_semaphore __attribute__((section(".probes")))
SEMAPHORE(order__start);
SEMAPHORE(order__done);
SEMAPHORE(widths);
SEMAPHORE(places);
SEMAPHORE(price);
SEMAPHORE(mixed);
SEMAPHORE(guarded);

struct totals {
    long orders;
    int refunds;
} totals = {11, -12};

static volatile int one = 1;

static void __attribute__((noinline)) order(long id)
{
    DTRACE_PROBE1(shop, order__start, id);
    DTRACE_PROBE1(shop, order__done, id);
}

static void __attribute__((noinline)) show(const struct totals *own)
{
    DTRACE_PROBE3(shop, places, -5, own->refunds, totals.refunds);
}

/* With an argument, it waits for each line of its input, and says whether `guarded` is on. */
int main(int argc, char **argv)
{
    while (argc > 1) {
        printf("%s\n", shop_guarded_semaphore ? "on" : "off");
        fflush(stdout);
        if (getchar() == EOF)
            return 0;
    }
    for (long id = 1; id <= 3; id++)
        order(id);
    DTRACE_PROBE4(shop, widths, (int8_t)-one, (uint16_t)-one, -one, (int64_t)one << 40);
    struct totals own = {one, -7 * one};
    show(&own);
    DTRACE_PROBE2(shop, price, 2.5 * one, 0.25F * (float)one);
    DTRACE_PROBE1(shop, mixed, -one);
    DTRACE_PROBE2(shop, mixed, (uint64_t)one << 33, one);
    if (shop_guarded_semaphore)
        DTRACE_PROBE(shop, guarded);
    return 0;
}
