/* A server that misbehaves twice: it rebuilds a huge cache, and it flushes its log in one piece. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define KEEP_FRAME __attribute__((noinline))

enum { KIB = 1024, N_REQUESTS = 1200, REBUILD_AT = 1000, FLUSH_AT = 700 };

static int log_file;
static char log_text[256 * KIB];

static inline __attribute__((always_inline)) void use_memory(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        exit(EXIT_FAILURE);
    for (size_t at = 0; at < size; at += 4 * KIB)
        memory[at] = 1;
    munmap(memory, size);
}

KEEP_FRAME static void rebuild_cache(void)
{
    prctl(PR_SET_NAME, "shop-cache");
    use_memory(1900 * KIB);
    prctl(PR_SET_NAME, "shop");
}

KEEP_FRAME static void flush_log(size_t size)
{
    if (write(log_file, log_text, size) < 0)
        exit(EXIT_FAILURE);
}

KEEP_FRAME static void handle_request(int number)
{
    use_memory((size_t)(1 + number * number % 3) * 4 * KIB);
    if (number == REBUILD_AT)
        rebuild_cache();
    flush_log(number == FLUSH_AT ? sizeof log_text : 80);
    usleep(2000);
}

int main(void)
{
    log_file = open("/dev/null", O_WRONLY);
    for (int number = 0; number < N_REQUESTS; number++)
        handle_request(number);
    return EXIT_SUCCESS;
}
