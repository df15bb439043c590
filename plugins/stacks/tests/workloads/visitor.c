/* A library for frames.cpp to load, with a function whose name is the macro NAME. */
void visit(void (*callback)(void));

__attribute__((noinline)) static void NAME(void (*callback)(void))
{
    callback();
    __asm__ volatile("");
}

void visit(void (*callback)(void))
{
    NAME(callback);
    __asm__ volatile("");
}
