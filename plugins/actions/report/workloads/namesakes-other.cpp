// A second static function named `step`.
static volatile unsigned long sink;

__attribute__((noinline)) static void step()
{
    for (long i = 0; i < 40000000; i++)
        sink = sink * 3 + 2;
}

void run_other()
{
    step();
}
