/* Makes one large write, from the kind of code that its argument names. The tests build it with
 * many toolchains. */
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define PAGE 4096

static char buffer[1 << 17];
static int sink;

static inline __attribute__((always_inline)) void put(int size)
{
    if (write(sink, buffer, (size_t)size) < 0)
        abort();
}

static NOINLINE void leaf(int size)
{
    put(size);
    KEEP_FRAME();
}

static NOINLINE void middle(int size)
{
    char *room = alloca((size_t)size % 512 + 1);
    __asm__ volatile("" : : "r"(room) : "memory");
    leaf(size);
    KEEP_FRAME();
}

static void *in_thread(void *size)
{
    middle(*(int *)size);
    return NULL;
}

static int compare(const void *one, const void *other)
{
    static int has_written;
    if (!has_written++)
        middle(sizeof buffer);
    return *(const int *)one - *(const int *)other;
}

static void on_signal(int number)
{
    middle(sizeof buffer);
    KEEP_FRAME();
}

static NOINLINE void interrupted(int flags)
{
    static char other[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = other, .ss_size = sizeof other}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

static NOINLINE void huge_frame(void)
{
    char room[1 << 17];
    memset(room, 1, sizeof room);
    __asm__ volatile("" : : "r"(room) : "memory");
    middle(sizeof buffer);
    KEEP_FRAME();
}

/* It has a page to itself, in the midst of the program's code. */
__attribute__((noinline, section("hot"), aligned(PAGE))) static void copied(void)
{
    middle(sizeof buffer);
    KEEP_FRAME();
}
__asm__(".pushsection hot,\"ax\"\n.subsection 1\n.balign 4096\n.popsection");

static void replace_with_copy(void *page)
{
    memcpy(buffer, page, PAGE);
    if (mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
        abort();
    memcpy(page, buffer, PAGE);
    mprotect(page, PAGE, PROT_READ | PROT_EXEC);
}

static void run_from_memory(const char *program)
{
    int memory = memfd_create("packed", MFD_CLOEXEC);
    sendfile(memory, open(program, O_RDONLY), NULL, 1 << 30);
    fexecve(memory, (char *[]){"packed", "wait", NULL}, environ);
}

static void wait_for_line(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

/* ---- Generated code, for x86-64 -------------------------------------------------------------- */

static void write_large(void)
{
    middle(sizeof buffer);
    KEEP_FRAME();
}

static void spin(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

/* Returns a function that calls its argument. */
static void (*generate(void))(void (*)(void))
{
    static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
    void *page =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memcpy(page, code, sizeof code);
}

static void name_code(void *code, const char *name)
{
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx 8 %s\n", (unsigned long)code, name);
    fclose(map);
}

static NOINLINE void run_generated(const char *mode)
{
    void (*code)(void (*)(void)) = generate();
    printf("%d\n", getpid());
    if (strcmp(mode, "named-at-exit") == 0) {
        while (clock() < CLOCKS_PER_SEC / 5)
            code(spin);
        code(write_large);
        wait_for_line();
        name_code(code, "late");
        return;
    }
    name_code(code, "early");
    wait_for_line();
    code(write_large);
    usleep(30000); /* Longer than the tick of the clock that stamps files. */
    name_code(code, "later");
    code(write_large);
    puts("done");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int size = (int)sizeof buffer - argc;
    sink = open("/dev/null", O_WRONLY);
    if (strcmp(mode, "thread") == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, &size);
        pthread_join(thread, NULL);
    } else if (strcmp(mode, "callback") == 0) {
        qsort((int[]){3, 1, 2}, 3, sizeof(int), compare);
    } else if (strcmp(mode, "stdio") == 0) {
        memset(buffer, 'x', sizeof buffer - 1);
        fprintf(fdopen(sink, "w"), "%s%d", buffer, size);
    } else if (strcmp(mode, "signal") == 0 || strcmp(mode, "sigaltstack") == 0) {
        interrupted(strcmp(mode, "signal") == 0 ? 0 : SA_ONSTACK);
    } else if (strcmp(mode, "huge-frame") == 0) {
        huge_frame();
    } else if (strcmp(mode, "copied") == 0) {
        replace_with_copy(copied);
        wait_for_line();
        copied();
    } else if (strcmp(mode, "memfd") == 0) {
        run_from_memory(argv[0]);
    } else if (strcmp(mode, "wait") == 0) {
        middle(size);
        getchar();
    } else if (strncmp(mode, "named", strlen("named")) == 0) {
        run_generated(mode);
    } else {
        middle(size);
    }
    return 0;
}
