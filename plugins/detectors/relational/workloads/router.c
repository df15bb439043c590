/* Routes messages. A comment marks each line that the tests look for.
 * usage: router MODE
 *   good
 *   retrying  the less busy of two calls of deliver is made more often
 *   hooked    a hook is called through a pointer more often
 * The second build (SECOND_BUILD) routes ten times as many. */
#include <string.h>

#define SEPARATE __attribute__((noinline))
#ifdef SECOND_BUILD
#define ROUNDS 10000
#else
#define ROUNDS 1000
#endif

static volatile unsigned sum;
static int retry_percent = 1;
static int hook_interval = 100;

static SEPARATE void deliver(void)
{
    for (int i = 0; i < 20000; i++)
        sum++;
}

static SEPARATE void audit(void)
{
    for (int i = 0; i < 60000; i++)
        sum++;
}

static void (*volatile hook)(void) = audit;

static SEPARATE void route(int message)
{
    deliver();
    if (message % 100 < retry_percent)
        deliver(); /* RETRY */
    sum++;
    if (message % hook_interval == 0)
        hook(); /* HOOK */
    sum++;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    retry_percent = strcmp(mode, "retrying") == 0 ? 75 : retry_percent;
    hook_interval = strcmp(mode, "hooked") == 0 ? 1 : hook_interval;
    for (int i = 0; i < ROUNDS; i++)
        route(i); /* ROUTE */
    return 0;
}
