// The C++ library that ordeals.c loads late.
#include <cstdint>

using inner_function = uint64_t (*)(uint64_t);

extern "C" __attribute__((noinline)) uint64_t part_work(uint64_t value)
{
    return (value ^ UINT64_C(0x1122334455667788)) * UINT64_C(0x0102030405060709);
}

static uint64_t raise_error(uint64_t value)
{
    throw value + 1;
}

// Throws through the caller's function.
extern "C" uint64_t part_throw(uint64_t (*through)(uint64_t, inner_function), uint64_t value)
{
    try {
        return through(value, raise_error);
    } catch (uint64_t thrown) {
        return thrown * 3;
    }
}
