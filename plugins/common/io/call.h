/* One I/O call, in terms that suit both libiotrace's records and the kernel's system calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define IO_UNKNOWN INT64_C(-1) /* For an offset, a size or a time. */

enum io_operation {
    IO_QUERY, /* Changes nothing and sees no data. */
    IO_OPEN,
    IO_CLOSE,
    IO_READ,
    IO_WRITE,
    IO_SEEK, /* `number` is the new position, or with IO_RELATIVE the distance. */
    IO_TELL, /* `number` is the position. */
    IO_UNGET,
    IO_SYNC,
    IO_FLUSH,
    IO_STAT,
    IO_LOCK,
    IO_TRUNCATE,
    IO_MAP,
    IO_SET_VIEW,    /* MPI: offsets no longer count bytes. */
    IO_SET_STATUS,  /* Sets or clears IO_APPEND. */
    IO_SET_CLOEXEC, /* Sets or clears IO_CLOEXEC. */
    IO_DUP,         /* `number` is the new descriptor. */
    IO_FDOPEN,      /* The stream stands for descriptor `number` from now on. */
    IO_FILENO,      /* The stream has been using descriptor `number` all along. */
    IO_PIPE,        /* The handle, and descriptor `number` if there is one, are no files. */
    IO_FORK,        /* `number` is the child. */
    IO_EXEC,
    IO_EXIT,
    /* What a process is known to have, rather than something that it did. */
    IO_STANDARD_DESCRIPTOR,
    IO_STANDARD_STREAM, /* Comes for stdin, stdout and stderr, in that order. */
};

enum io_handle_kind { IO_NO_HANDLE, IO_DESCRIPTOR, IO_STREAM, IO_MPI_FILE };

enum io_call_flags {
    IO_FAILED = 1 << 0,
    IO_POSITIONAL = 1 << 1,  /* A transfer at `number`, which leaves the cursor alone. */
    IO_LOSES_PLACE = 1 << 2, /* The cursor is unknown afterwards. */
    IO_RELATIVE = 1 << 3,
    IO_STAYS = 1 << 4, /* A seek by nothing from the current position. */
    IO_FROM_END = 1 << 5,
    IO_APPEND = 1 << 6,
    IO_TRUNCATING = 1 << 7,
    IO_SYNCHRONOUS = 1 << 8,
    IO_CLOEXEC = 1 << 9,
    IO_READ_ONLY = 1 << 10,
    IO_SPECIAL = 1 << 11,      /* The handle is a pipe, a socket or a device. */
    IO_MPI = 1 << 12,          /* An MPI call, within which its thread may make others. */
    IO_EXIT_FOLLOWS = 1 << 13, /* An exec, after which the trace shows the old program exit. */
};

struct io_call {
    int64_t start; /* On the clock of the trace. */
    int64_t end;   /* IO_UNKNOWN if the return was not traced. */
    uint64_t handle;
    int64_t bytes;
    int64_t number;   /* Its meaning goes with the operation. */
    uint64_t file_id; /* From io_file_id(), or 0 if the call does not identify its file. */
    int32_t pid;
    int32_t tid;
    uint16_t host;     /* The input numbers its hosts, */
    uint16_t function; /* and its functions. */
    uint16_t flags;
    uint16_t error; /* errno, or 0 */
    uint8_t operation;
    uint8_t handle_kind;
};

/* What a call means for merging: the `effects` field of its event. The values are public. */
enum io_effect {
    IO_EFFECT_READS = 1 << 0,
    IO_EFFECT_WRITES = 1 << 1,
    IO_EFFECT_AT_CURSOR = 1 << 2,
    IO_EFFECT_APPENDS = 1 << 3,
    IO_EFFECT_ENDS_RUN = 1 << 4, /* Transfers of its access cannot be merged with or across it. */
    IO_EFFECT_CLOSES = 1 << 5,
    IO_EFFECT_TRUNCATES = 1 << 6,
    IO_EFFECT_SYNCS = 1 << 7,
    IO_EFFECT_SEES_SIZE = 1 << 8,
    IO_EFFECT_SEEKS = 1 << 9,
    IO_EFFECT_FLUSHES = 1 << 10,
    IO_EFFECT_MAPS = 1 << 11,
    IO_EFFECT_SPECIAL = 1 << 12, /* On a pipe, a socket or a device. */
    IO_EFFECT_NESTED = 1 << 13,  /* Made by the MPI library for an MPI call. */
    IO_EFFECT_STDIO = 1 << 14,
    IO_EFFECT_MPI = 1 << 15,
    IO_EFFECT_TRANSFERS = IO_EFFECT_READS | IO_EFFECT_WRITES,
};

/* False for a file that is known only as a descriptor, such as a standard stream. */
static inline bool io_file_is_identified(int64_t file_id)
{
    return file_id > 0 && file_id % 2 == 1;
}

static inline const char *io_layer_name(uint32_t effects)
{
    if (effects & IO_EFFECT_MPI)
        return "mpi";
    return effects & IO_EFFECT_STDIO ? "stdio" : "posix";
}
