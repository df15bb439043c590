// Two threads whose requests retry after an exception, thrown from deep in a recursion.
// usage: retries good|bad
#include <atomic>
#include <cstring>
#include <stdexcept>
#include <thread>

#define SEPARATE __attribute__((noinline))

namespace client
{
// If it were shared, connect would be slower whenever both threads had a CPU.
static thread_local std::atomic<unsigned> sum;
int failures;

SEPARATE void descend(int depth, bool fails)
{
    if (depth > 0)
        descend(depth - 1, fails);
    else if (fails)
        throw std::runtime_error("refused");
    sum++;
}

SEPARATE void connect()
{
    for (int i = 0; i < 20000; i++)
        sum++;
}

SEPARATE void attempt(int depth, bool fails)
{
    connect();
    descend(depth, fails);
    sum++;
}

SEPARATE void request(int number)
{
    for (int tries = 0;; tries++) {
        try {
            // The kernel's own return probes give up at a depth of 64.
            attempt(number % 50 == 0 ? 100 : 2, tries < failures);
            return;
        } catch (const std::runtime_error &) {
            sum++;
        }
    }
}

SEPARATE void serve()
{
    for (int i = 0; i < 100; i++)
        request(i);
}
} // namespace client

int main(int argc, char **argv)
{
    client::failures = argc > 1 && std::strcmp(argv[1], "bad") == 0 ? 5 : 1;
    std::thread other(client::serve);
    client::serve();
    other.join();
    return 0;
}
