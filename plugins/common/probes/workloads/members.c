/* A function whose argument points at structures of every shape. */
#include <stddef.h>
#include <stdint.h>

struct peer {
    uint16_t port;
    char host[16];
};

struct request {
    int id;
    size_t size;
    double share;
    float ratio;
    unsigned urgent : 1;
    int level : 5;
    unsigned long wide : 33;
    char *path;
    struct peer local;
    struct peer *peer;
    union {
        long code;
    };
    short grid[2][3];
    const struct request *next;
};

static volatile long sink;

void __attribute__((noinline)) serve(double weight, const struct request *request);
void __attribute__((noinline)) serve(double weight, const struct request *request)
{
    sink += (long)weight + (request ? request->id : 0);
    __asm__ volatile("" : : "r"(request) : "memory");
}

int main(void)
{
    struct peer peer = {443, "far"};
    struct request second = {.id = 2, .size = 10};
    struct request first = {-1,       4096,     0.75,         2.5F,  1,     -3,
                            1L << 32, "/index", {80, "near"}, &peer, {404}, {{1, 2, 3}, {4, 5, 6}},
                            &second};
    serve(1, &first);
    serve(2, &second);
    serve(3, NULL);
    return 0;
}
