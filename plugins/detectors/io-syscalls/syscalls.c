#include "syscalls.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/close_range.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

uint16_t syscall_open_flags(int64_t flags)
{
    return (flags & O_APPEND ? IO_APPEND : 0) | (flags & O_TRUNC ? IO_TRUNCATING : 0) |
           (flags & O_DSYNC ? IO_SYNCHRONOUS : 0) | (flags & O_CLOEXEC ? IO_CLOEXEC : 0);
}

/* Arguments: descriptor, count, position, flags. */
static bool describe_transfer(const struct invocation *invocation, struct io_call *call)
{
    const int64_t *arguments = invocation->arguments;
    call->bytes = MAX(invocation->result, 0);
    call->number = arguments[2];
    if (invocation->syscall->arguments[2] && arguments[2] != -1)
        call->flags |= IO_POSITIONAL;
    call->flags |= (arguments[3] & RWF_APPEND ? IO_APPEND : 0) |
                   (arguments[3] & (RWF_SYNC | RWF_DSYNC) ? IO_SYNCHRONOUS : 0);
    if (call->end != IO_UNKNOWN)
        return true;
    /* A recording of entries alone has the size that was asked for, or for vectors none. */
    call->bytes = invocation->syscall->arguments[1] ? MAX(arguments[1], 0) : IO_UNKNOWN;
    call->flags |= call->bytes == IO_UNKNOWN ? IO_LOSES_PLACE : 0;
    return true;
}

static bool describe_seek(const struct invocation *invocation, struct io_call *call)
{
    int64_t offset = invocation->arguments[1], whence = invocation->arguments[2];
    call->number = call->end == IO_UNKNOWN ? offset : invocation->result;
    call->flags |=
        (whence == SEEK_END ? IO_FROM_END : 0) | (whence == SEEK_CUR && offset == 0 ? IO_STAYS : 0);
    if (call->end == IO_UNKNOWN && whence != SEEK_SET)
        call->flags |= whence == SEEK_CUR ? IO_RELATIVE : IO_LOSES_PLACE;
    return true;
}

static bool describe_open(const struct invocation *invocation, struct io_call *call)
{
    call->flags |= syscall_open_flags(invocation->arguments[1]);
    call->handle = MAX(invocation->result, 0);
    call->handle_kind = invocation->result < 0 ? IO_NO_HANDLE : IO_DESCRIPTOR;
    return call->end != IO_UNKNOWN;
}

static bool describe_creat(const struct invocation *invocation, struct io_call *call)
{
    call->flags |= IO_TRUNCATING;
    return describe_open(invocation, call);
}

static bool describe_dup(const struct invocation *invocation, struct io_call *call)
{
    bool chosen = invocation->syscall->arguments[1];
    call->number = chosen ? (int32_t)invocation->arguments[1] : invocation->result;
    call->flags |= syscall_open_flags(invocation->arguments[2]);
    return chosen || call->end != IO_UNKNOWN;
}

static bool describe_fcntl(const struct invocation *invocation, struct io_call *call)
{
    int64_t command = invocation->arguments[1], argument = invocation->arguments[2];
    if ((command == F_DUPFD || command == F_DUPFD_CLOEXEC) && call->end != IO_UNKNOWN) {
        call->operation = IO_DUP;
        call->number = invocation->result;
        call->flags |= command == F_DUPFD_CLOEXEC ? IO_CLOEXEC : 0;
    } else if (command == F_SETFL) {
        call->operation = IO_SET_STATUS;
        call->flags |= syscall_open_flags(argument);
    } else if (command == F_SETFD) {
        call->operation = IO_SET_CLOEXEC;
        call->flags |= argument & FD_CLOEXEC ? IO_CLOEXEC : 0;
    } else if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
               command == F_OFD_SETLKW) {
        call->operation = IO_LOCK;
    }
    return true;
}

/* libc makes fstat() of these, with an empty path. */
static bool describe_stat_at(const struct invocation *invocation, struct io_call *call)
{
    return invocation->arguments[1] & AT_EMPTY_PATH && call->handle_kind == IO_DESCRIPTOR;
}

static bool describe_mmap(const struct invocation *invocation, struct io_call *call)
{
    return !(invocation->arguments[1] & MAP_ANONYMOUS);
}

static bool describe_close_range(const struct invocation *invocation, struct io_call *call)
{
    call->number = (uint32_t)invocation->arguments[1];
    call->flags |= invocation->arguments[2] & CLOSE_RANGE_CLOEXEC ? IO_CLOEXEC : 0;
    return call->handle_kind == IO_DESCRIPTOR;
}

/* A close counts at its entry: before it returns, another thread may be given the descriptor. */
const struct syscall syscalls[] = {
    {"write", {"fd", "count"}, IO_WRITE, describe_transfer},
    {"pwrite64", {"fd", "count", "pos"}, IO_WRITE, describe_transfer},
    {"writev", {"fd"}, IO_WRITE, describe_transfer},
    {"pwritev", {"fd", NULL, "pos_l"}, IO_WRITE, describe_transfer},
    {"pwritev2", {"fd", NULL, "pos_l", "flags"}, IO_WRITE, describe_transfer},
    {"read", {"fd", "count"}, IO_READ, describe_transfer},
    {"pread64", {"fd", "count", "pos"}, IO_READ, describe_transfer},
    {"readv", {"fd"}, IO_READ, describe_transfer},
    {"preadv", {"fd", NULL, "pos_l"}, IO_READ, describe_transfer},
    {"preadv2", {"fd", NULL, "pos_l"}, IO_READ, describe_transfer},
    {"copy_file_range", {"fd_in", "off_in", "fd_out", "off_out"}, .duty = DUTY_COPY},
    {"splice", {"fd_in", "off_in", "fd_out", "off_out"}, .duty = DUTY_COPY},
    {"sendfile64", {"in_fd", "offset", "out_fd"}, .duty = DUTY_COPY, .function = "sendfile"},
    {"lseek", {"fd", "offset", "whence"}, IO_SEEK, describe_seek},

    {"openat", {"dfd", "flags", "__filename_val"}, IO_OPEN, describe_open, DUTY_OPEN},
    {"openat2", {"dfd", NULL, "__filename_val"}, IO_OPEN, describe_open, DUTY_OPEN},
    {"open", {NULL, "flags", "__filename_val"}, IO_OPEN, describe_open, DUTY_OPEN},
    {"creat", {NULL, NULL, "__pathname_val"}, IO_OPEN, describe_creat, DUTY_OPEN},
    {"close", {"fd"}, IO_CLOSE, .at_entry = true},
    {"close_range",
     {"fd", "max_fd", "flags"},
     IO_CLOSE,
     describe_close_range,
     DUTY_CLOSE_RANGE,
     true},
    {"dup", {"fildes"}, IO_DUP, describe_dup},
    {"dup2", {"oldfd", "newfd"}, IO_DUP, describe_dup},
    {"dup3", {"oldfd", "newfd", "flags"}, IO_DUP, describe_dup},
    {"fcntl", {"fd", "cmd", "arg"}, IO_QUERY, describe_fcntl},

    {"fsync", {"fd"}, IO_SYNC},
    {"fdatasync", {"fd"}, IO_SYNC},
    {"ftruncate", {"fd"}, IO_TRUNCATE, .at_entry = true},
    {"flock", {"fd"}, IO_LOCK, .at_entry = true},
    {"newfstat", {"fd"}, IO_STAT, .at_entry = true, .function = "fstat"},
    {"newfstatat",
     {"dfd", "flag"},
     IO_STAT,
     describe_stat_at,
     .at_entry = true,
     .function = "fstatat"},
    {"statx", {"dfd", "flags"}, IO_STAT, describe_stat_at, .at_entry = true},
    {"mmap", {"fd", "flags"}, IO_MAP, describe_mmap, .at_entry = true},
    {"chdir", {NULL, NULL, "__filename_val"}, .duty = DUTY_CHANGE_DIRECTORY},
    {"fchdir", {"fd"}, .duty = DUTY_CHANGE_DIRECTORY, .at_entry = true},
};

const size_t n_syscalls = G_N_ELEMENTS(syscalls);
