// Calls getppid once, through a chain of functions with awkward names. Then calls their lookalikes,
// which a name that is taken for a glob would match too.
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile int sink;

template <typename T> KEEP void twice(T)
{
    sink = getppid();
}

template <> KEEP void twice(const char *)
{
    sink = 1;
}

template <> KEEP void twice(char (*)[2])
{
    twice(static_cast<char *>(nullptr));
}

namespace
{
KEEP void hidden()
{
    twice(static_cast<char(*)[2]>(nullptr));
}
} // namespace

__attribute__((abi_tag("v2"))) KEEP void tagged()
{
    auto lambda = [](int number) KEEP {
        sink = number;
        hidden();
    };
    lambda(sink);
}

KEEP void operator""_km(unsigned long long)
{
    tagged();
}

struct Value {
    KEEP ~Value()
    {
        1_km;
    }
    KEEP operator const char *() const
    {
        Value temporary;
        return nullptr;
    }
    template <typename T> KEEP void operator<(T)
    {
        operator const char *();
    }
    KEEP void operator->*(int)
    {
        operator<('a');
    }
    KEEP void operator*()
    {
        operator->*(1);
    }
    KEEP void operator[](int)
    {
        operator*();
    }
    KEEP void operator()(int) &
    {
        operator[](1);
    }
    KEEP void operator+()
    {
        sink = 2;
    }
};

int main()
{
    // Never destroyed, as that would call getppid again.
    static Value &value = *new Value;
    value(1);
    +value;
    twice("");
    return 0;
}
