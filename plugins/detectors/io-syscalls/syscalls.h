/* The system calls that bear on files, and how their arguments are read. */
#pragma once

#include "common/io/call.h"

#include <stddef.h>

enum { MAX_ARGUMENTS = 4 };

/* What the detector has to do beyond handing the call to the tracker. */
enum duty {
    DUTY_NONE,
    DUTY_OPEN,        /* Arguments: directory, flags, path. */
    DUTY_COPY,        /* It is a read and a write. Arguments: each descriptor and its offset. */
    DUTY_CLOSE_RANGE, /* It has no event, nor has the next. */
    DUTY_CHANGE_DIRECTORY,
};

enum { PATH_ARGUMENT = 2 };

/* A system call that was made. An argument that the kernel does not give is 0. */
struct invocation {
    const struct syscall *syscall;
    int64_t arguments[MAX_ARGUMENTS];
    int64_t result;
};

struct syscall {
    const char *name;                     /* As in the names of its tracepoints. */
    const char *arguments[MAX_ARGUMENTS]; /* Fields of its entry; any may be NULL. */
    enum io_operation operation;
    /* Fills in what the arguments say, beyond the descriptor that is the first of them. Returns
     * false if the call is not about a file. May be NULL. */
    bool (*describe)(const struct invocation *invocation, struct io_call *call);
    enum duty duty;
    bool at_entry;        /* Its return is not traced, and it is taken to succeed. */
    const char *function; /* The name of its event, if that is another. */
};

extern const struct syscall syscalls[];
extern const size_t n_syscalls;

/* The io_call_flags for the flags of open(2). */
uint16_t syscall_open_flags(int64_t flags);
