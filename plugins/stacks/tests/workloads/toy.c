/* The least that is an interpreter: `evaluate` runs one function of a script that never changes. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

__attribute__((visibility("default"))) const char toy_script[][8] = {"outer", "inner"};

static char buffer[1 << 17];

static NOINLINE void dispatch(int depth);

static NOINLINE void evaluate(int depth)
{
    if (depth == 0)
        dispatch(depth + 1);
    else if (write(open("/dev/null", O_WRONLY), buffer, sizeof buffer) < 0)
        _exit(1);
}

static NOINLINE void dispatch(int depth)
{
    evaluate(depth);
}

int main(void)
{
    dispatch(0);
    return getchar() == 'x';
}
