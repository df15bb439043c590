/* The values are spelled out, since a recording need not come from a machine like this one. */
#include "constants.h"

#define NOTATION(kind, ...)                                                                        \
    {                                                                                              \
        sizeof(struct pav_notation), PAV_NOTATION_##kind, (const struct pav_constant[])            \
        {                                                                                          \
            __VA_ARGS__,                                                                           \
            {                                                                                      \
                0                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

/* clang-format off */

/* Those from 512 on never reach a program, but a tracepoint sees them. Synonyms come last. */
#define ERRORS(E) \
    E(EPERM, 1), E(ENOENT, 2), E(ESRCH, 3), E(EINTR, 4), E(EIO, 5), E(ENXIO, 6), E(E2BIG, 7), \
    E(ENOEXEC, 8), E(EBADF, 9), E(ECHILD, 10), E(EAGAIN, 11), E(ENOMEM, 12), E(EACCES, 13), \
    E(EFAULT, 14), E(ENOTBLK, 15), E(EBUSY, 16), E(EEXIST, 17), E(EXDEV, 18), E(ENODEV, 19), \
    E(ENOTDIR, 20), E(EISDIR, 21), E(EINVAL, 22), E(ENFILE, 23), E(EMFILE, 24), E(ENOTTY, 25), \
    E(ETXTBSY, 26), E(EFBIG, 27), E(ENOSPC, 28), E(ESPIPE, 29), E(EROFS, 30), E(EMLINK, 31), \
    E(EPIPE, 32), E(EDOM, 33), E(ERANGE, 34), E(EDEADLK, 35), E(ENAMETOOLONG, 36), E(ENOLCK, 37), \
    E(ENOSYS, 38), E(ENOTEMPTY, 39), E(ELOOP, 40), E(ENOMSG, 42), E(EIDRM, 43), E(ECHRNG, 44), \
    E(EL2NSYNC, 45), E(EL3HLT, 46), E(EL3RST, 47), E(ELNRNG, 48), E(EUNATCH, 49), E(ENOCSI, 50), \
    E(EL2HLT, 51), E(EBADE, 52), E(EBADR, 53), E(EXFULL, 54), E(ENOANO, 55), E(EBADRQC, 56), \
    E(EBADSLT, 57), E(EBFONT, 59), E(ENOSTR, 60), E(ENODATA, 61), E(ETIME, 62), E(ENOSR, 63), \
    E(ENONET, 64), E(ENOPKG, 65), E(EREMOTE, 66), E(ENOLINK, 67), E(EADV, 68), E(ESRMNT, 69), \
    E(ECOMM, 70), E(EPROTO, 71), E(EMULTIHOP, 72), E(EDOTDOT, 73), E(EBADMSG, 74), \
    E(EOVERFLOW, 75), E(ENOTUNIQ, 76), E(EBADFD, 77), E(EREMCHG, 78), E(ELIBACC, 79), \
    E(ELIBBAD, 80), E(ELIBSCN, 81), E(ELIBMAX, 82), E(ELIBEXEC, 83), E(EILSEQ, 84), \
    E(ERESTART, 85), E(ESTRPIPE, 86), E(EUSERS, 87), E(ENOTSOCK, 88), E(EDESTADDRREQ, 89), \
    E(EMSGSIZE, 90), E(EPROTOTYPE, 91), E(ENOPROTOOPT, 92), E(EPROTONOSUPPORT, 93), \
    E(ESOCKTNOSUPPORT, 94), E(EOPNOTSUPP, 95), E(EPFNOSUPPORT, 96), E(EAFNOSUPPORT, 97), \
    E(EADDRINUSE, 98), E(EADDRNOTAVAIL, 99), E(ENETDOWN, 100), E(ENETUNREACH, 101), \
    E(ENETRESET, 102), E(ECONNABORTED, 103), E(ECONNRESET, 104), E(ENOBUFS, 105), \
    E(EISCONN, 106), E(ENOTCONN, 107), E(ESHUTDOWN, 108), E(ETOOMANYREFS, 109), \
    E(ETIMEDOUT, 110), E(ECONNREFUSED, 111), E(EHOSTDOWN, 112), E(EHOSTUNREACH, 113), \
    E(EALREADY, 114), E(EINPROGRESS, 115), E(ESTALE, 116), E(EUCLEAN, 117), E(ENOTNAM, 118), \
    E(ENAVAIL, 119), E(EISNAM, 120), E(EREMOTEIO, 121), E(EDQUOT, 122), E(ENOMEDIUM, 123), \
    E(EMEDIUMTYPE, 124), E(ECANCELED, 125), E(ENOKEY, 126), E(EKEYEXPIRED, 127), \
    E(EKEYREVOKED, 128), E(EKEYREJECTED, 129), E(EOWNERDEAD, 130), E(ENOTRECOVERABLE, 131), \
    E(ERFKILL, 132), E(EHWPOISON, 133), E(ERESTARTSYS, 512), E(ERESTARTNOINTR, 513), \
    E(ERESTARTNOHAND, 514), E(ENOIOCTLCMD, 515), E(ERESTART_RESTARTBLOCK, 516), E(ENOTSUPP, 524), \
    E(EIOCBQUEUED, 529), E(EWOULDBLOCK, 11), E(EDEADLOCK, 35), E(ENOTSUP, 95)
#define POSITIVE(name, number) {#name, number}
#define NEGATIVE(name, number) {"-" #name, -(number)}

const struct pav_notation notation_errno = NOTATION(ENUM, ERRORS(POSITIVE));
const struct pav_notation notation_result = NOTATION(ENUM, ERRORS(NEGATIVE));

const struct pav_notation notation_signal = NOTATION(ENUM,
    {"SIGHUP", 1}, {"SIGINT", 2}, {"SIGQUIT", 3}, {"SIGILL", 4}, {"SIGTRAP", 5}, {"SIGABRT", 6},
    {"SIGBUS", 7}, {"SIGFPE", 8}, {"SIGKILL", 9}, {"SIGUSR1", 10}, {"SIGSEGV", 11},
    {"SIGUSR2", 12}, {"SIGPIPE", 13}, {"SIGALRM", 14}, {"SIGTERM", 15}, {"SIGSTKFLT", 16},
    {"SIGCHLD", 17}, {"SIGCONT", 18}, {"SIGSTOP", 19}, {"SIGTSTP", 20}, {"SIGTTIN", 21},
    {"SIGTTOU", 22}, {"SIGURG", 23}, {"SIGXCPU", 24}, {"SIGXFSZ", 25}, {"SIGVTALRM", 26},
    {"SIGPROF", 27}, {"SIGWINCH", 28}, {"SIGIO", 29}, {"SIGPWR", 30}, {"SIGSYS", 31});

/* A flag that includes another comes before it. */
#define OPEN_FLAGS(direct, large_file, directory, no_follow) \
    {"O_RDONLY", 0, 3}, {"O_WRONLY", 1, 3}, {"O_RDWR", 2, 3}, {"O_CREAT", 0x40}, \
    {"O_EXCL", 0x80}, {"O_NOCTTY", 0x100}, {"O_TRUNC", 0x200}, {"O_APPEND", 0x400}, \
    {"O_NONBLOCK", 0x800}, {"O_SYNC", 0x101000}, {"O_DSYNC", 0x1000}, {"O_ASYNC", 0x2000}, \
    {"O_DIRECT", direct}, {"O_LARGEFILE", large_file}, {"O_TMPFILE", 0x400000 | (directory)}, \
    {"O_DIRECTORY", directory}, {"O_NOFOLLOW", no_follow}, {"O_NOATIME", 0x40000}, \
    {"O_CLOEXEC", 0x80000}, {"O_PATH", 0x200000}

const struct pav_notation notation_open_flags =
    NOTATION(FLAGS, OPEN_FLAGS(0x4000, 0x8000, 0x10000, 0x20000));
const struct pav_notation notation_arm_open_flags =
    NOTATION(FLAGS, OPEN_FLAGS(0x10000, 0x20000, 0x4000, 0x8000));

const struct pav_notation notation_directory_fd = NOTATION(ENUM, {"AT_FDCWD", -100});

const struct pav_notation notation_whence = NOTATION(ENUM,
    {"SEEK_SET", 0}, {"SEEK_CUR", 1}, {"SEEK_END", 2}, {"SEEK_DATA", 3}, {"SEEK_HOLE", 4});

const struct pav_notation notation_fcntl = NOTATION(ENUM,
    {"F_DUPFD", 0}, {"F_GETFD", 1}, {"F_SETFD", 2}, {"F_GETFL", 3}, {"F_SETFL", 4},
    {"F_GETLK", 5}, {"F_SETLK", 6}, {"F_SETLKW", 7}, {"F_SETOWN", 8}, {"F_GETOWN", 9},
    {"F_SETSIG", 10}, {"F_GETSIG", 11}, {"F_OFD_GETLK", 36}, {"F_OFD_SETLK", 37},
    {"F_OFD_SETLKW", 38}, {"F_SETLEASE", 1024}, {"F_GETLEASE", 1025}, {"F_NOTIFY", 1026},
    {"F_DUPFD_CLOEXEC", 1030}, {"F_SETPIPE_SZ", 1031}, {"F_GETPIPE_SZ", 1032},
    {"F_ADD_SEALS", 1033}, {"F_GET_SEALS", 1034});

const struct pav_notation notation_map_flags = NOTATION(FLAGS,
    {"MAP_SHARED", 1, 0xf}, {"MAP_PRIVATE", 2, 0xf}, {"MAP_SHARED_VALIDATE", 3, 0xf},
    {"MAP_DROPPABLE", 8, 0xf}, {"MAP_FIXED", 0x10}, {"MAP_ANONYMOUS", 0x20}, {"MAP_32BIT", 0x40},
    {"MAP_GROWSDOWN", 0x100}, {"MAP_DENYWRITE", 0x800}, {"MAP_EXECUTABLE", 0x1000},
    {"MAP_LOCKED", 0x2000}, {"MAP_NORESERVE", 0x4000}, {"MAP_POPULATE", 0x8000},
    {"MAP_NONBLOCK", 0x10000}, {"MAP_STACK", 0x20000}, {"MAP_HUGETLB", 0x40000},
    {"MAP_SYNC", 0x80000}, {"MAP_FIXED_NOREPLACE", 0x100000});

const struct pav_notation notation_protection = NOTATION(FLAGS,
    {"PROT_NONE", 0, 7}, {"PROT_READ", 1}, {"PROT_WRITE", 2}, {"PROT_EXEC", 4},
    {"PROT_GROWSDOWN", 0x1000000}, {"PROT_GROWSUP", 0x2000000});

const struct pav_notation notation_advice = NOTATION(ENUM,
    {"MADV_NORMAL", 0}, {"MADV_RANDOM", 1}, {"MADV_SEQUENTIAL", 2}, {"MADV_WILLNEED", 3},
    {"MADV_DONTNEED", 4}, {"MADV_FREE", 8}, {"MADV_REMOVE", 9}, {"MADV_DONTFORK", 10},
    {"MADV_DOFORK", 11}, {"MADV_MERGEABLE", 12}, {"MADV_UNMERGEABLE", 13}, {"MADV_HUGEPAGE", 14},
    {"MADV_NOHUGEPAGE", 15}, {"MADV_DONTDUMP", 16}, {"MADV_DODUMP", 17}, {"MADV_WIPEONFORK", 18},
    {"MADV_KEEPONFORK", 19}, {"MADV_COLD", 20}, {"MADV_PAGEOUT", 21}, {"MADV_POPULATE_READ", 22},
    {"MADV_POPULATE_WRITE", 23}, {"MADV_DONTNEED_LOCKED", 24}, {"MADV_COLLAPSE", 25});

const struct pav_notation notation_futex = NOTATION(FLAGS,
    {"FUTEX_WAIT", 0, 0x7f}, {"FUTEX_WAKE", 1, 0x7f}, {"FUTEX_REQUEUE", 3, 0x7f},
    {"FUTEX_CMP_REQUEUE", 4, 0x7f}, {"FUTEX_WAKE_OP", 5, 0x7f}, {"FUTEX_LOCK_PI", 6, 0x7f},
    {"FUTEX_UNLOCK_PI", 7, 0x7f}, {"FUTEX_TRYLOCK_PI", 8, 0x7f}, {"FUTEX_WAIT_BITSET", 9, 0x7f},
    {"FUTEX_WAKE_BITSET", 10, 0x7f}, {"FUTEX_WAIT_REQUEUE_PI", 11, 0x7f},
    {"FUTEX_CMP_REQUEUE_PI", 12, 0x7f}, {"FUTEX_LOCK_PI2", 13, 0x7f},
    {"FUTEX_PRIVATE_FLAG", 0x80}, {"FUTEX_CLOCK_REALTIME", 0x100});

const struct pav_notation notation_epoll = NOTATION(ENUM,
    {"EPOLL_CTL_ADD", 1}, {"EPOLL_CTL_DEL", 2}, {"EPOLL_CTL_MOD", 3});

const struct pav_notation notation_clock = NOTATION(ENUM,
    {"CLOCK_REALTIME", 0}, {"CLOCK_MONOTONIC", 1}, {"CLOCK_PROCESS_CPUTIME_ID", 2},
    {"CLOCK_THREAD_CPUTIME_ID", 3}, {"CLOCK_MONOTONIC_RAW", 4}, {"CLOCK_REALTIME_COARSE", 5},
    {"CLOCK_MONOTONIC_COARSE", 6}, {"CLOCK_BOOTTIME", 7}, {"CLOCK_TAI", 11});

const struct pav_notation notation_family = NOTATION(ENUM,
    {"AF_UNSPEC", 0}, {"AF_UNIX", 1}, {"AF_INET", 2}, {"AF_INET6", 10}, {"AF_KEY", 15},
    {"AF_NETLINK", 16}, {"AF_PACKET", 17}, {"AF_RDS", 21}, {"AF_CAN", 29}, {"AF_TIPC", 30},
    {"AF_BLUETOOTH", 31}, {"AF_ALG", 38}, {"AF_VSOCK", 40}, {"AF_SMC", 43}, {"AF_XDP", 44},
    {"AF_LOCAL", 1});

const struct pav_notation notation_socket_type = NOTATION(FLAGS,
    {"SOCK_STREAM", 1, 0xf}, {"SOCK_DGRAM", 2, 0xf}, {"SOCK_RAW", 3, 0xf}, {"SOCK_RDM", 4, 0xf},
    {"SOCK_SEQPACKET", 5, 0xf}, {"SOCK_PACKET", 10, 0xf}, {"SOCK_NONBLOCK", 0x800},
    {"SOCK_CLOEXEC", 0x80000});

const struct pav_notation notation_tcp_state = NOTATION(ENUM,
    {"TCP_ESTABLISHED", 1}, {"TCP_SYN_SENT", 2}, {"TCP_SYN_RECV", 3}, {"TCP_FIN_WAIT1", 4},
    {"TCP_FIN_WAIT2", 5}, {"TCP_TIME_WAIT", 6}, {"TCP_CLOSE", 7}, {"TCP_CLOSE_WAIT", 8},
    {"TCP_LAST_ACK", 9}, {"TCP_LISTEN", 10}, {"TCP_CLOSING", 11}, {"TCP_NEW_SYN_RECV", 12});

/* clang-format on */

const struct pav_notation notation_ip = {sizeof notation_ip, PAV_NOTATION_IP};
const struct pav_notation notation_socket_address = {sizeof notation_socket_address,
                                                     PAV_NOTATION_SOCKET};
