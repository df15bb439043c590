// Throws through the functions that tests probe, and prints how many exceptions it caught.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <unistd.h>

#if __has_attribute(noipa)
#define KEEP __attribute__((noipa))
#else
#define KEEP __attribute__((noinline))
#endif

namespace shop
{

class Cart
{
    int items = 0;

  public:
    KEEP int add(int count)
    {
        if (count % 2)
            throw std::invalid_argument("odd");
        return items += count;
    }

    KEEP int add(std::string label, int count)
    {
        return items += count + static_cast<int>(label.append("!").size());
    }
};

template <typename T> KEEP T twice(T value)
{
    return value + value;
}

// These two end in a tail call: to a function that throws, and into the C library.
KEEP int checkout(Cart &cart, int count)
{
    return cart.add(count);
}

KEEP int rest(unsigned microseconds)
{
    return usleep(microseconds);
}

// The C library has a private function of this name.
KEEP int insert(int item)
{
    return item + 1;
}

} // namespace shop

int main() // NOLINT(bugprone-exception-escape): only odd counts throw
{
    shop::Cart cart;
    int caught = 0;
    for (int count = 1; count <= 6; count++) {
        try {
            shop::checkout(cart, count);
        } catch (const std::exception &) {
            caught++;
        }
    }
    cart.add("gift", 77);
    cart.add(shop::twice(4) + static_cast<int>(shop::twice(5L)));
    shop::insert(9);
    usleep(1);
    shop::rest(20000);
    std::printf("caught %d\n", caught);
}
