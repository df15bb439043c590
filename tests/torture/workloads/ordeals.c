/* Calls `step` in every way that is hard on a tracer, in an order that the tally's seed decides.
 * It runs as ./app, beside part.so and the builds app.N and part.so.N that it deploys over them. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tally.h"

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif
#define JOIN(a, b) a##b
#define BUILD_NAME(number) JOIN(build_, number)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define check(condition) ((condition) ? (void)0 : fail(#condition))

enum { COMPANIONS = 3, STACK_SIZE = 64 * 1024 };

typedef uint64_t (*inner_function)(uint64_t);

static struct tally *tally;
static bool is_first_release;

__attribute__((noreturn)) static void fail(const char *condition)
{
    perror(condition);
    _exit(1);
}

/* Each bit of the result depends on every bit of the value. */
static uint64_t scramble(uint64_t value)
{
    for (int i = 0; i < 3; i++)
        value = (value ^ value >> 29) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return value ^ value >> 32;
}

static void count_in(bool first_release, enum count which)
{
    tally->counts[which]++;
    tally->first_release_counts[which] += first_release;
}

static void count(enum count which)
{
    count_in(is_first_release, which);
}

/* ---- What is watched ------------------------------------------------------------------------- */

KEEP static void ask_kernel(void)
{
    int saved = errno;
    check(getpriority(FIRST_BUILD_ARGUMENT + BUILD, 0) == -1 && errno == EINVAL);
    errno = saved;
}

KEEP static void BUILD_NAME(BUILD)(void)
{
    ask_kernel();
    count(SYSTEM_CALLS);
}

KEEP static uint64_t step(uint64_t value, inner_function inner)
{
    count(STEP_CALLS);
    if (value % 2)
        BUILD_NAME(BUILD)();
    value = scramble(inner(value));
    count(STEP_RETURNS);
    return value;
}

/* Optimised, it ends by jumping through a pointer. */
KEEP static uint64_t relay(uint64_t value, inner_function inner)
{
    return inner(value);
}

static uint64_t relayed_step(uint64_t value, inner_function inner)
{
    count(RELAY_CALLS);
    value = relay(value, inner);
    count(RELAY_RETURNS);
    return step(value, inner);
}

/* ---- Ordeals --------------------------------------------------------------------------------- */

static void call(uint64_t value)
{
    for (uint64_t left = 10 + value % 50; left > 0; left--)
        value = relayed_step(value, scramble);
    tally->checksum += value;
}

/* Deeper than the kernel's return probe goes. */
static uint64_t descend(uint64_t depth)
{
    return depth ? step(depth - 1, descend) + depth : 0;
}

static void recurse(uint64_t value)
{
    tally->checksum += descend(70 + value % 30);
}

static void reap(pid_t child)
{
    int status = 0;
    check(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Relatives that exit while others are being watched. */
static void fork_children(uint64_t value)
{
    pid_t children[COMPANIONS];
    for (int i = 0; i < COMPANIONS; i++) {
        children[i] = fork();
        call(scramble(value + (uint64_t)i + (children[i] == 0)));
        if (children[i] == 0)
            _exit(0);
    }
    for (int i = 0; i < COMPANIONS; i++)
        reap(children[i]);
    call(value);
}

static pid_t start_child(void (*work)(uint64_t), uint64_t value)
{
    pid_t child = fork();
    if (child == 0) {
        work(value);
        _exit(0);
    }
    return child;
}

static void *exec(void *arguments)
{
    check(execv("./app", arguments) == 0);
    return NULL;
}

static void exec_children(uint64_t value)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, value);
    char *arguments[] = {"./app", text, NULL};
    pid_t spawned, forked = fork();
    /* A thread that execs takes over the main thread's id. */
    pthread_t thread;
    if (forked == 0 && value % 2 && pthread_create(&thread, NULL, exec, arguments) == 0)
        pthread_join(thread, NULL);
    if (forked == 0)
        exec(arguments);
    check(posix_spawn(&spawned, arguments[0], NULL, NULL, arguments, environ) == 0);
    call(value);
    reap(forked);
    reap(spawned);
}

static void *call_in_thread(void *value)
{
    call(*(uint64_t *)value);
    return NULL;
}

static void start_threads(uint64_t value)
{
    pthread_t threads[COMPANIONS];
    for (int i = 0; i < COMPANIONS; i++)
        check(pthread_create(&threads[i], NULL, call_in_thread, &value) == 0);
    for (int i = 0; i < COMPANIONS; i++)
        pthread_join(threads[i], NULL);
}

static pthread_t main_thread;

static void *outlive_main_thread(void *value)
{
    check(pthread_join(main_thread, NULL) == 0);
    fork_children(*(uint64_t *)value);
    _exit(0);
}

/* It unwinds its stack as an exception does. */
static uint64_t exit_thread(uint64_t value)
{
    pthread_exit(NULL);
}

static void exit_main_thread(uint64_t value)
{
    static uint64_t kept;
    kept = value;
    main_thread = pthread_self();
    pthread_t heir;
    check(pthread_create(&heir, NULL, outlive_main_thread, &kept) == 0);
    step(value, exit_thread);
}

static uint64_t die(uint64_t value)
{
    _exit(0);
}

static void call_as_orphan(uint64_t parent)
{
    while (getppid() == (pid_t)parent)
        usleep(100);
    call(tally->seed);
}

static void daemonise(uint64_t value)
{
    check(setsid() > 0 && start_child(call_as_orphan, (uint64_t)getpid()) > 0);
    step(value, die);
}

static void enter_pid_namespace(uint64_t value)
{
    check(unshare(CLONE_NEWPID) == 0);
    reap(start_child(fork_children, value));
}

/* The system calls that a probe's trampoline makes are on no program's list. */
static void enter_sandbox(uint64_t value)
{
    enum { URETPROBE = 335, UPROBE = 336 };
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, URETPROBE, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, UPROBE, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){COUNT_OF(rules), rules}) == 0);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    call(value);
}

static void start_odd_child(uint64_t value)
{
    static void (*const works[])(uint64_t) = {exit_main_thread, daemonise, enter_pid_namespace,
                                              enter_sandbox};
    /* The pipe ends with the last descendant. */
    int ends[2];
    check(pipe(ends) == 0);
    pid_t child = start_child(works[value % COUNT_OF(works)], scramble(value));
    close(ends[1]);
    call(value);
    check(read(ends[0], &(char){0}, 1) == 0);
    close(ends[0]);
    reap(child);
}

static int call_in_clone(void *value)
{
    call(*(uint64_t *)value);
    return 0;
}

/* Another process in the same memory, as after vfork. */
static void share_memory(uint64_t value)
{
    _Alignas(max_align_t) static char stack[STACK_SIZE];
    reap(clone(call_in_clone, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &value));
    call(value);
}

/* A call's two ends are then in the buffers of two CPUs. */
static uint64_t leave_cpu(uint64_t value)
{
    cpu_set_t allowed;
    check(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    cpu_set_t others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    sched_setaffinity(0, sizeof others, &others);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return value;
}

static void migrate(uint64_t value)
{
    tally->checksum += relayed_step(value, leave_cpu);
}

static jmp_buf landing;

static uint64_t leap(uint64_t value)
{
    tally->checksum += value;
    longjmp(landing, 1);
}

static uint64_t step_and_leap(uint64_t value)
{
    return step(value, leap);
}

static void jump_out(uint64_t value)
{
    if (setjmp(landing) == 0)
        relayed_step(value, step_and_leap);
    if (setjmp(landing) == 0)
        step(value, step_and_leap);
    call(value);
}

static ucontext_t scheduler, coroutines[COMPANIONS];
static int running;

static uint64_t yield(uint64_t value)
{
    swapcontext(&coroutines[running], &scheduler);
    return value + (uint64_t)running;
}

static void run_coroutine(void)
{
    tally->checksum += relayed_step((uint64_t)running, yield);
}

/* Calls return in another order than they were made in. */
static void switch_stacks(uint64_t value)
{
    enum { TURNS = 3 }; /* It yields twice. */
    static char stacks[COMPANIONS][STACK_SIZE];
    for (running = 0; running < COMPANIONS; running++) {
        getcontext(&coroutines[running]);
        coroutines[running].uc_stack = (stack_t){.ss_sp = stacks[running], .ss_size = STACK_SIZE};
        coroutines[running].uc_link = &scheduler;
        makecontext(&coroutines[running], run_coroutine, 0);
    }
    for (volatile uint64_t turn = 0; turn < (uint64_t)TURNS * COMPANIONS; turn++) {
        running = (int)((turn + value % COMPANIONS) % COMPANIONS);
        swapcontext(&scheduler, &coroutines[running]);
    }
}

/* Timers fire at no fixed moment, so this is counted, but leaves the checksum alone. */
static void on_signal(int number)
{
    relayed_step((uint64_t)number, scramble);
}

static uint64_t signal_self(uint64_t value)
{
    raise(SIGALRM);
    return value;
}

static void take_signals(uint64_t value)
{
    /* Above the frames that it interrupts, where a tracer expects only their callers. */
    char stack[STACK_SIZE];
    check(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    tally->checksum += relayed_step(value, signal_self);
    for (uint64_t i = 0; i < COMPANIONS; i++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
        call(value + i);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void load_and_throw(uint64_t value)
{
    void *part = dlopen("./part.so", RTLD_NOW);
    check(part);
    inner_function work = (inner_function)dlsym(part, "part_work");
    uint64_t (*throw_through)(typeof(step) *, uint64_t) = dlsym(part, "part_throw");
    for (int i = 0; i < 10; i++) {
        value = throw_through(i % 2 ? step : relayed_step, step(value, work));
        count_in(!tally->has_redeployed, PART_CALLS);
    }
    tally->checksum += value;
    dlclose(part);
}

/* As `cp` does it if it can, and otherwise as a package manager does. */
static void deploy(const char *path, uint64_t choice)
{
    char source[32];
    snprintf(source, sizeof source, "%s.%d", path, 1 + (int)(choice % 2));
    int from = open(source, O_RDONLY);
    int in_place = choice / 2 % 2 ? open(path, O_WRONLY | O_TRUNC) : -1;
    int to = in_place >= 0 ? in_place : creat("new", 0755);
    check(from >= 0 && to >= 0);
    for (ssize_t n_sent; (n_sent = sendfile(to, from, NULL, STACK_SIZE));)
        check(n_sent > 0);
    close(from);
    close(to);
    check(in_place >= 0 || rename("new", path) == 0);
}

static void redeploy(uint64_t value)
{
    if (tally->redeploys) {
        tally->has_redeployed = 1;
        deploy("app", value);
        deploy("part.so", scramble(value));
    }
    exec_children(value);
    load_and_throw(value);
}

int main(int argc, char **argv)
{
    static void (*const ordeals[])(uint64_t) = {
        call,         recurse,      fork_children,  exec_children, start_threads,   switch_stacks,
        jump_out,     take_signals, load_and_throw, redeploy,      start_odd_child, start_odd_child,
        share_memory, migrate,
    };
    int fd = open(TALLY_PATH, O_RDWR | O_CLOEXEC);
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    check(tally != MAP_FAILED);
    is_first_release = !tally->has_redeployed;
    if (argc > 1) {
        call(strtoull(argv[1], NULL, 10));
        return 0;
    }

    tally->pid = getpid();
    uint64_t value = scramble(tally->seed);
    for (int round = 0; round < ROUNDS; round++) {
        /* A test that fails must not leave it waiting for ever. */
        for (int waits = 0; round >= tally->rounds_allowed; waits++)
            check(waits < 120000 && usleep(1000) == 0);
        value = scramble(value);
        ordeals[value % COUNT_OF(ordeals)](scramble(~value));
        tally->rounds_done++;
    }
    printf("checksum %016" PRIx64 ", counts", tally->checksum);
    for (int i = 0; i < N_COUNTS; i++)
        printf(" %" PRIu64, tally->counts[i]);
    printf("\n");
    tally->is_finished = 1;
    return 0;
}
