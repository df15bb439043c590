#include "causes.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define TIMED_OUT ", until it timed out"

/* A stack has the cause that comes first here, among all that its system frames stand for. The
 * names of the C library are there for stacks that lack the kernel's frames. */
static const struct cause waits[] = {
    {"stopped", "while it was stopped", "while it was stopped, until %s let it go on", NULL,
     NAMES("do_signal_stop", "ptrace_stop", "do_freezer_trap", "__refrigerator")},
    {"memory", "on a shortage of memory", NULL, NULL,
     NAMES("try_to_free_pages", "try_to_free_mem_cgroup_pages", "reclaim_throttle",
           "mem_cgroup_handle_over_high", "__mem_cgroup_handle_over_high", "try_to_compact_pages")},
    {"kernel-lock", "on a lock in the kernel", "on a lock in the kernel that %s released", NULL,
     NAMES("rwsem_down_*", "down_read*", "down_write*", "__mutex_lock*", "mutex_lock*",
           "percpu_rwsem_wait", "lock_mm_and_find_vma")},
    {"page-fault", "on page faults", NULL, NULL,
     NAMES("handle_mm_fault", "do_user_addr_fault", "exc_page_fault", "do_page_fault")},
    {"file-server", "on a file server", NULL, NULL,
     NAMES("rpc_wait_bit_killable", "nfs_wait_*", "request_wait_answer", "fuse_simple_request",
           "__fuse_simple_request", "wait_for_response", "p9_client_rpc")},
    {"disk", "on the disk", NULL, NULL,
     NAMES("io_schedule*", "folio_wait_*", "wait_on_page_*", "submit_bio_wait", "blk_io_schedule",
           "__wait_on_buffer", "balance_dirty_pages*", "jbd2_*", "vfs_fsync*", "do_fsync",
           "ksys_sync", "__iomap_dio_rw", "xlog_*", "fsync", "fdatasync", "msync", "sync")},
    {"pipe", "reading an empty pipe", "reading an empty pipe, until %s wrote to it", NULL,
     NAMES("pipe_read", "anon_pipe_read", "pipe_wait_readable")},
    {"pipe", "writing to a full pipe", "writing to a full pipe, until %s read from it", NULL,
     NAMES("pipe_write", "anon_pipe_write", "pipe_wait_writable")},
    {"file-lock", "on a file lock", "on a file lock that %s released", NULL,
     NAMES("locks_lock_inode_wait", "fcntl_setlk", "do_lock_file_wait", "__do_sys_flock",
           "__x64_sys_flock", "__arm64_sys_flock", "flock", "lockf*")},
    {"socket", "waiting for a connection", "waiting for a connection, which %s made",
     "waiting for a connection" TIMED_OUT, NAMES("do_accept", "inet_csk_accept", "accept*")},
    {"socket", "connecting to a server", NULL, "connecting to a server",
     NAMES("__sys_connect", "inet_stream_connect", "unix_stream_connect", "connect")},
    {"socket", "writing to a full socket", "writing to a full socket, until %s read from it",
     "writing to a full socket" TIMED_OUT,
     NAMES("sk_stream_wait_memory", "sock_alloc_send_pskb", "sock_wait_for_wmem", "tcp_sendmsg*",
           "unix_stream_sendmsg", "unix_dgram_sendmsg", "send", "sendto", "sendmsg")},
    {"socket", "waiting for data on a socket", "waiting for data on a socket, which %s sent",
     "waiting for data on a socket" TIMED_OUT,
     NAMES("sock_recvmsg", "sk_wait_data", "tcp_recvmsg*", "udp_recvmsg",
           "unix_stream_read_generic", "__skb_wait_for_more_packets", "recv", "recvfrom",
           "recvmsg")},
    {"poll", "waiting for its descriptors", "waiting for its descriptors, until %s made one ready",
     "waiting for its descriptors" TIMED_OUT,
     NAMES("ep_poll", "do_epoll_wait", "do_sys_poll", "do_select", "epoll_wait", "epoll_pwait*",
           "poll", "ppoll", "select", "pselect")},
    {"poll", "waiting for its I/O to complete", NULL, "waiting for its I/O" TIMED_OUT,
     NAMES("io_cqring_wait*", "do_io_getevents")},
    {"condition", "on an eventfd", "on an eventfd that %s signalled", NULL, NAMES("eventfd_read")},
    {"sleep", "on a timer", NULL, NULL, NAMES("timerfd_read*")},
    {"child", "waiting for a child process", "waiting for the child process %s", NULL,
     NAMES("do_wait", "kernel_wait4", "kernel_waitid", "wait_for_vfork_done", "kernel_clone",
           "wait4", "waitpid", "waitid")},
    {"sleep", "on a sleep", NULL, NULL,
     NAMES("do_nanosleep", "hrtimer_nanosleep", "clock_nanosleep", "nanosleep", "usleep",
           "time_sleep", "JVM_Sleep*", "java.lang.Thread.sleep*")},
    {"thread", "waiting for a thread to end", "waiting for the thread %s to end", NULL,
     NAMES("pthread_join", "__pthread_clockjoin_ex", "__pthread_timedjoin_ex")},
    {"lock", "on Python's global lock", "on Python's global lock, which %s released",
     "on Python's global lock", NAMES("take_gil")},
    {"lock", "on a lock", "on a lock that %s released", "on a lock" TIMED_OUT,
     NAMES("pthread_mutex_*", "__pthread_mutex_*", "___pthread_mutex_*", "__lll_lock_wait*",
           "pthread_rwlock_*", "__pthread_rwlock_*", "___pthread_rwlock_*", "futex_lock_pi",
           "PyThread_acquire_lock*", "ObjectMonitor::Enter*", "ObjectMonitor::enter*",
           "java.util.concurrent.locks.ReentrantLock.lock*")},
    {"condition", "on a condition", "on a condition that %s signalled", "on a condition" TIMED_OUT,
     NAMES("pthread_cond_*", "__pthread_cond_*", "___pthread_cond_*")},
    {"semaphore", "on a semaphore", "on a semaphore that %s released", "on a semaphore" TIMED_OUT,
     NAMES("sem_wait", "sem_timedwait", "sem_clockwait", "__new_sem_wait*", "do_semtimedop")},
    {"barrier", "at a barrier", "at a barrier that %s reached last", NULL,
     NAMES("pthread_barrier_wait", "___pthread_barrier_wait")},
    {"lock", "on a lock", "on a lock that %s released", "on a lock" TIMED_OUT,
     NAMES("futex_wait*", "do_futex")},
    {"signal", "waiting for a signal", "waiting for a signal, which %s sent",
     "waiting for a signal" TIMED_OUT,
     NAMES("sigsuspend", "do_sigtimedwait", "__do_sys_pause", "pause")},
    {"terminal", "on a terminal", NULL, NULL, NAMES("n_tty_read", "n_tty_write")},
    {NULL, "", "until %s woke it", "until a timer woke it", NULL},
};

static const struct cause faults_from_disk = {"page-fault", "on page faults that read the disk"};

static const struct cause work[] = {
    {"memory", "reclaiming memory", .functions = NAMES("try_to_free_*", "try_to_compact_pages")},
    {"page-fault", "on page faults",
     .functions =
         NAMES("handle_mm_fault", "asm_exc_page_fault", "exc_page_fault", "do_page_fault")},
    {"interrupt", "serving interrupts", .functions = NAMES("irq_exit_rcu", "__irq_exit_rcu")},
    {"system-call", "in system calls",
     .functions = NAMES("do_syscall_64", "entry_SYSCALL_64*", "el0_svc")},
};

enum { N_WAITS = G_N_ELEMENTS(waits), N_WORK = G_N_ELEMENTS(work) };

/* ---- Whose code ------------------------------------------------------------------------------ */

static bool is_system_module(const char *module)
{
    static const char *const prefixes[] = {"libc.",  "libc-", "libpthread", "ld-",
                                           "libm.",  "libm-", "libstdc++",  "libc++",
                                           "libgcc", "librt", "[vdso]",     "[uprobes]"};
    for (size_t i = 0; module && i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(module, prefixes[i]))
            return true;
    return false;
}

static bool is_system_script(const char *file)
{
    return file && (g_str_has_prefix(file, "node:") || g_str_has_prefix(file, "<frozen ") ||
                    (strstr(file, "/lib/python3") && !strstr(file, "-packages/")));
}

/* Whether an interpreter or a JIT compiler runs it. */
static bool is_managed(const struct call *call)
{
    return !call->frame.path && call->frame.function;
}

/* Much of a standard library is compiled into the program. */
bool call_is_system(const struct call *call)
{
    return call_is_kernel(call) || is_system_module(call->frame.module) ||
           is_system_script(call->frame.file) ||
           frame_is_among(&call->frame,
                          NAMES("__*", "_start", "pthread_*", "std::*", "core::*", "alloc::*",
                                "<std::*", "<core::*", "runtime.*", "syscall.*", "internal/*",
                                "sync.*", "java.*", "jdk.*", "sun.*", "System.*", "take_gil",
                                "PyThread_*", "time_sleep", "JVM_*", "ObjectMonitor::*"));
}

const struct call *skip_kernel(const struct call *stack)
{
    while (stack && call_is_kernel(stack))
        stack = stack->caller;
    return stack;
}

const struct call *find_place(const struct call *stack)
{
    const struct call *user = skip_kernel(stack), *native = NULL, *unnamed = NULL;
    for (const struct call *call = user; call; call = call->caller) {
        if (call_is_system(call))
            continue;
        /* What lies between a runtime's frames and the kernel's is the runtime's own machinery. */
        if (is_managed(call))
            return call;
        native = native || !call->frame.function ? native : call;
        unnamed = unnamed ? unnamed : call;
    }
    return native ? native : unnamed ? unnamed : user ? user : stack;
}

static bool is_named_like_a_wait(const struct call *call)
{
    static const char *const words[] = {"wait", "lock", "latch", "futex", "park"};
    for (size_t i = 0; call->frame.function && i < G_N_ELEMENTS(words); i++)
        if (strcasestr(call->frame.function, words[i]))
            return true;
    return false;
}

const struct call *find_waiter(const struct call *stack)
{
    const struct call *call = find_place(stack);
    if (!call || !is_named_like_a_wait(call))
        return NULL;
    while (call && (!call->frame.function || call_is_system(call) || is_named_like_a_wait(call)))
        call = call->caller;
    return call;
}

const char *place_name(const struct call *place)
{
    return place->frame.function ? place->frame.function
           : place->frame.module ? place->frame.module
                                 : "unknown code";
}

/* ---- Doing what ------------------------------------------------------------------------------ */

/* The first of the causes that the frame stands for, or `count`. */
static unsigned match(const struct call *call, const struct cause *causes, unsigned count)
{
    unsigned i = 0;
    while (i < count && !(causes[i].functions && frame_is_among(&call->frame, causes[i].functions)))
        i++;
    return i;
}

/* A frame is compared with the tables once. */
static uint16_t memo_of(struct call *call)
{
    if (!call->memo) {
        unsigned wait = call_is_system(call) ? match(call, waits, N_WAITS - 1) : N_WAITS - 1;
        unsigned running = call_is_kernel(call) ? match(call, work, N_WORK) : N_WORK;
        call->memo = (uint16_t)(1 + wait * (N_WORK + 1) + running);
    }
    return call->memo - 1;
}

static const struct cause *named(const char *name)
{
    const struct cause *cause = waits;
    while (strcmp(cause->name, name) != 0)
        cause++;
    return cause;
}

const struct cause *cause_of_wait(const struct span *wait, struct call *stack)
{
    unsigned first = N_WAITS - 1;
    for (struct call *call = stack; call; call = call->caller)
        first = MIN(first, memo_of(call) / (N_WORK + 1U));
    const struct cause *cause = &waits[first];
    bool is_disk =
        wait->flags & WAIT_FOR_DISK || g_strcmp0(interrupt_kind(&wait->waker), "disk") == 0;
    if (is_disk && cause == named("page-fault"))
        return &faults_from_disk;
    return is_disk && !cause->name ? named("disk") : cause;
}

const struct cause *cause_of_running(struct call *stack)
{
    unsigned first = N_WORK;
    for (struct call *call = stack; call && call_is_kernel(call); call = call->caller)
        first = MIN(first, memo_of(call) % (N_WORK + 1U));
    return first < N_WORK ? &work[first] : NULL;
}

const char *interrupt_kind(const struct waker *waker)
{
    if (!waker->is_known || !waker->is_interrupt)
        return NULL;
    for (const struct call *call = waker->stack; call && call_is_kernel(call);
         call = call->caller) {
        if (frame_is_among(&call->frame,
                           NAMES("hrtimer_wakeup", "timerfd_tmrproc", "process_timeout")))
            return "timer";
        if (frame_is_among(&call->frame, NAMES("net_rx_action", "sock_def_readable")))
            return "network";
        if (frame_is_among(&call->frame, NAMES("blk_*", "bio_endio")))
            return "disk";
    }
    return "other";
}
