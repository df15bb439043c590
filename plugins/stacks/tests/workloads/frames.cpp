// Makes one write of 128 KiB from the kind of place that its argument names.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <dlfcn.h>
#include <fcntl.h>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define NO_TAIL_CALL asm volatile("")

static char data[128 * 1024];

extern "C" KEEP void emit(void)
{
    if (write(open("/dev/null", O_WRONLY), data, sizeof data) < 0)
        abort();
}

namespace store
{

template <typename Key> struct Journal {
    __attribute__((always_inline)) static inline void append()
    {
        emit(); // the line of append
        NO_TAIL_CALL;
    }

    KEEP static void commit()
    {
        append(); // the line of commit
        NO_TAIL_CALL;
    }
};

} // namespace store

KEEP static void on_signal(int)
{
    emit();
    NO_TAIL_CALL;
}

KEEP static void interrupted()
{
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    NO_TAIL_CALL;
}

KEEP static void nest(int depth)
{
    volatile char ballast[1024];
    ballast[0] = 0;
    depth ? nest(depth - 1) : emit();
    ballast[1] = ballast[0];
}

// Loads one library where the other was, in a child.
KEEP static int load_in_turn(char **paths)
{
    int status;
    if (fork())
        return wait(&status) < 0 || status;
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        reinterpret_cast<void (*)(void (*)())>(dlsym(library, "visit"))(emit);
        dlclose(library);
    }
    return 0;
}

KEEP static void run_generated_code()
{
#if defined(__x86_64__)
    // push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
    const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
    // stp x29,x30,[sp,#-16]!; mov x29,sp; blr x0; ldp x29,x30,[sp],#16; ret
    const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *page = static_cast<char *>(mmap(nullptr, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    FILE *map = fopen(("/tmp/perf-" + std::to_string(getpid()) + ".map").c_str(), "w");
    fprintf(map, "%p %zx replaced\n%p %zx JS:*render app.js:7\n", page, sizeof code, page,
            sizeof code);
    fclose(map);
    reinterpret_cast<void (*)(void (*)())>(page)(emit);
    NO_TAIL_CALL;
}

// The vdso passes this clock on to the kernel.
KEEP static void ask_time()
{
    timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    NO_TAIL_CALL;
}

int main(int argc, char **argv)
{
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "libraries")
        return load_in_turn(argv + 2);
    if (mode == "signal")
        interrupted();
    else if (mode == "deep")
        nest(200);
    else if (mode == "generated")
        run_generated_code();
    else if (mode == "vdso")
        ask_time();
    else
        store::Journal<int>::commit();
    return 0;
}
