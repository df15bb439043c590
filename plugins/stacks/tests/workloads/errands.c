/* Does what each of its arguments says, in turn. Each call ends in getppid, and the macro NAME
 * tells the stacks of two builds apart.
 *
 *   call, other     calls NAME, or other_place
 *   wait=FILE       creates FILE.waiting, and waits for FILE to exist
 *   daemon, thread  goes on in a child, or in a thread, while the caller exits
 *   pid=PID         goes on in a child with that pid, for which the caller waits
 *   load=LIBRARY    loads a build of visitor.c, which `visit` then calls
 *   unload          unloads it, and keeps the next library from taking its place
 *   exec=PROGRAM    goes on in that program
 *   write=NAME      starts the perf map afresh, with a name for the code that `generated` calls
 *   append=NAME     adds a name for that code to the map */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

typedef void (*caller)(void (*callback)(void));

#if defined(__x86_64__)
/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
/* stp x29,x30,[sp,#-16]!; mov x29,sp; blr x0; ldp x29,x30,[sp],#16; ret */
static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static volatile int sink;

KEEP static void ask(void)
{
    sink = getppid();
}

KEEP static void NAME(void)
{
    ask();
    sink = 1;
}

KEEP static void other_place(void)
{
    ask();
    sink = 2;
}

static void wait_for(const char *path)
{
    char sign[256];
    snprintf(sign, sizeof sign, "%s.waiting", path);
    close(creat(sign, 0644));
    for (int tries = 0; access(path, F_OK) != 0; tries++)
        if (tries == 60000 || usleep(2000) != 0)
            exit(1);
}

/* At one address in every run, as in a runtime without address randomisation. */
static char *generate(void)
{
    static char *page;
    if (!page) {
        page = mmap((void *)0x70000000, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        memcpy(page, code, sizeof code);
        __builtin___clear_cache(page, page + sizeof code);
    }
    return page;
}

static void write_map(const char *mode, const char *name, size_t skipped)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, mode);
    fprintf(map, "%p %zx %s\n", generate() + skipped, sizeof code - skipped, name);
    fclose(map);
}

static void become(pid_t pid)
{
    struct clone_args arguments = {
        .exit_signal = SIGCHLD, .set_tid = (size_t)&pid, .set_tid_size = 1};
    int status = 0;
    if (syscall(SYS_clone3, &arguments, sizeof arguments) != 0)
        exit(wait(&status) != pid || status != 0);
}

static void occupy(char *address)
{
    char *page = address - (size_t)address % (size_t)getpagesize();
    if (mmap(page, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != page)
        exit(1);
}

static const char *value_of(const char *errand, const char *prefix)
{
    return strncmp(errand, prefix, strlen(prefix)) == 0 ? errand + strlen(prefix) : NULL;
}

KEEP static void *run_errands(void *list)
{
    static void *library;
    static caller visit;
    for (char **errand = list; *errand; errand++) {
        const char *value;
        if (strcmp(*errand, "call") == 0)
            NAME();
        else if (strcmp(*errand, "other") == 0)
            other_place();
        else if (strcmp(*errand, "visit") == 0 && visit)
            visit(ask);
        else if (strcmp(*errand, "generated") == 0)
            ((caller)generate())(ask);
        else if (strcmp(*errand, "daemon") == 0 && fork() != 0)
            _exit(0);
        else if (strcmp(*errand, "thread") == 0 &&
                 pthread_create(&(pthread_t){0}, NULL, run_errands, errand + 1) == 0)
            pthread_exit(NULL);
        else if ((value = value_of(*errand, "wait=")))
            wait_for(value);
        else if ((value = value_of(*errand, "pid=")))
            become((pid_t)strtol(value, NULL, 10));
        else if ((value = value_of(*errand, "load=")) && (library = dlopen(value, RTLD_NOW)))
            visit = (caller)dlsym(library, "visit");
        else if (strcmp(*errand, "unload") == 0 && library && dlclose(library) == 0)
            occupy((void *)visit);
        else if ((value = value_of(*errand, "exec=")))
            execv(value, errand);
        else if ((value = value_of(*errand, "write=")))
            write_map("w", value, 1);
        else if ((value = value_of(*errand, "append=")))
            write_map("a", value, 0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    run_errands(argv + 1);
    return 0;
}
