/* A store that flushes every tenth record.
 * usage: store MODE [RECORDS]
 *   good
 *   eager    it flushes every second record
 *   slow     each flush takes ten times as long
 *   bare     a flush takes no time, which leaves only the calls
 *   waiting  it sleeps for a moment first
 *   audited  in the second build, each record is also audited
 * The second build (SECOND_BUILD) inlines parse, and no longer inlines scramble. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))
#define INLINED __attribute__((always_inline)) inline
#ifdef SECOND_BUILD
#define IN_FIRST_BUILD INLINED
#define IN_SECOND_BUILD SEPARATE
#else
#define IN_FIRST_BUILD SEPARATE
#define IN_SECOND_BUILD INLINED
#endif

static volatile unsigned sum;
static int interval = 10;
static int effort = 300000;
static int audited;

static INLINED void work(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sum = sum * 31 + 1; /* WORK */
}

/* Records differ in size. A loop with a steady beat could keep step with the CPU samples. */
static IN_SECOND_BUILD void scramble(void)
{
    static unsigned state;
    state = state * 1664525 + 1013904223;
    work(effort / 128 * (int)(state >> 24));
}

static SEPARATE void flush(void)
{
    scramble();
    sum += (unsigned)getppid();
}

static SEPARATE void tokenise(void)
{
    sum++;
}

static IN_FIRST_BUILD void parse(void)
{
    tokenise();
    sum++;
}

static SEPARATE void append(int record)
{
    if (record % interval == 0)
        flush();
    sum++;
}

#ifdef SECOND_BUILD
static SEPARATE void audit(void)
{
    work(effort / 2);
}
#endif

static SEPARATE void handle(int record)
{
    parse();
    append(record);
#ifdef SECOND_BUILD
    if (audited)
        audit();
#endif
    sum++;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    interval = strcmp(argv[1], "eager") == 0 ? 2 : interval;
    effort *= strcmp(argv[1], "slow") == 0 ? 10 : 1;
    effort *= strcmp(argv[1], "bare") != 0;
    audited = strcmp(argv[1], "audited") == 0;
    if (strcmp(argv[1], "waiting") == 0)
        usleep(300000);
    long records = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    for (int i = 0; i < records; i++)
        handle(i);
    return 0;
}
