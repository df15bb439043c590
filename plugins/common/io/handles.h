/* Which access each handle of each process refers to. Private to the tracker. */
#pragma once

#include "call.h"

#include <glib.h>

/* One opening of a file, shared by the handles that dup and fork make of it. A GRcBox. */
struct access {
    uint64_t id;
    uint64_t file_id;
    char *name;
    int64_t cursor;
    uint32_t gaps;  /* The gaps that the trace had when `cursor` was last right. */
    uint16_t flags; /* IO_APPEND, IO_SYNCHRONOUS, IO_READ_ONLY and IO_SPECIAL */
    bool opened;    /* Its opening was traced. */
    bool nested;    /* It belongs to the MPI library. */
    bool viewed;    /* It has an MPI file view. */
};

struct handle {
    uint64_t value;
    enum io_handle_kind kind;
    bool cloexec;
    struct access *access; /* NULL for a stream that stands for `descriptor`. */
    uint64_t descriptor;
};

struct process {
    uint64_t key;
    GList link;
    GHashTable *handles;
    GHashTable *mpi_ends; /* By tid, when its latest MPI call ended; NULL until there is one. */
    unsigned standard_streams;
    bool execing;
};

struct process_table {
    GHashTable *by_key;
    GQueue by_use;    /* The most recently used comes first. */
    size_t n_handles; /* In all processes. */
    uint64_t forgotten;
};

void access_unref(struct access *access);

void process_table_init(struct process_table *table);
void process_table_clear(struct process_table *table);
/* NULL if it is not known. */
struct process *process_find(struct process_table *table, uint16_t host, int32_t pid);
/* Adds the process if it is new, which may forget the one that has been idle longest. */
struct process *process_get(struct process_table *table, uint16_t host, int32_t pid);
void process_remove(struct process_table *table, struct process *process);
void process_fork(struct process_table *table, struct process *parent, uint16_t host, int32_t pid);
void process_exec(struct process_table *table, struct process *process);

struct handle *handle_find(struct process *process, enum io_handle_kind kind, uint64_t value);
/* Stores a copy, with a reference of its own to the access, in place of any of that value. */
struct handle *handle_set(struct process_table *table, struct process *process,
                          struct handle handle);
void handle_remove(struct process_table *table, struct process *process, enum io_handle_kind kind,
                   uint64_t value);
void handle_close_range(struct process_table *table, struct process *process, uint64_t first,
                        uint64_t last, bool at_exec);
