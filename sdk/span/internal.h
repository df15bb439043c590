/* The span library's parts. It lives in other people's programs, so it needs only libc, never
 * aborts, and prefixes even its hidden names. */
#pragma once

#include <pavcore/span.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define PAV_SPANS_VARIABLE "PAVCORE_SPANS"
/* "PID:FOLDER": the nearest ancestor that takes spans, and where to leave them for it. */
#define PAV_SPANS_PARENT_VARIABLE "PAVCORE_SPANS_PARENT"

/* ---- file.c ---- */

/* Reads a whole file into memory to free(), with a NUL after it. NULL with errno set on failure. */
char *pav_span_read_file(const char *path, size_t *size);
/* Makes a file at `path` and blocks until it holds the lock on it. Returns its descriptor, or -1.
 */
int pav_span_lock_file(const char *path);
/* Removes the file too, and leaves errno as it was. */
void pav_span_unlock_file(const char *path, int fd);

/* ---- record.c: spans in memory. They are never freed, so a dump can run beside threads. ---- */

struct pav_span {
    _Atomic(struct pav_span *) next; /* In its thread. */
    struct pav_span *parent;
    int64_t start;       /* CLOCK_MONOTONIC */
    _Atomic int64_t end; /* 0 while it is open. */
    uint16_t n_texts;
    char texts[]; /* The message, then keys and values, each with a NUL. */
};

struct pav_span_thread {
    struct pav_span_thread *next;
    pid_t tid;
    _Atomic(struct pav_span *) first;
};

int64_t pav_span_now(void);
struct pav_span *pav_span_innermost(void);
const struct pav_span_thread *pav_span_threads(void);
/* How many there was no room for. */
uint64_t pav_spans_dropped(void);
/* In a forked child, which starts with none. */
void pav_spans_forget(void);

/* ---- import.c: other processes' dumps ---- */

struct pav_span_import {
    struct pav_span_import *next;
    const struct pav_span *parent;
    double baseline;
    char *text;
    struct pav_span_foreign {
        const char *id, *parent, *message, *extra; /* JSON in `text`; a root's parent is NULL. */
        double start, end;
    } * spans;
    size_t n_spans;
};

/* NULL with errno set on failure. */
struct pav_span_import *pav_span_import_read(const char *path);
void pav_span_import_free(struct pav_span_import *import);

/* ---- write.c: the dump ---- */

struct pav_span_clock {
    double baseline; /* Unix time at load, */
    int64_t origin;  /* and the same moment by CLOCK_MONOTONIC. */
    uint32_t run;    /* Starts every id. */
    uint64_t random[2];
};

/* Writes the `earlier` steps of the run, which may be NULL, this process's spans and the imports,
 * replacing `path` at one stroke. */
int pav_span_write(const char *path, const struct pav_span_clock *clock,
                   const struct pav_span_import *earlier, const struct pav_span_import *imports);

/* ---- family.c: this process among others ---- */

/* The thread of `ancestor` from which this process descends, or 0. */
pid_t pav_span_spawning_thread(pid_t ancestor);
/* Processes that one script starts with the same PAVCORE_SPANS are one run, and share its dump. */
struct pav_span_run {
    uint32_t tag;       /* For a new dump. */
    uint32_t other_tag; /* One that an earlier step of the run may have chosen. */
    bool has_rival;     /* A program above this one may write the dump in its own way. */
};
/* With `siblings`, the parent counts as such a script even if it set the variable as it ran. */
struct pav_span_run pav_span_find_run(const char *setting, bool siblings);

/* ---- session.c ---- */

void pav_spans_start_from_environment(void);
/* What happens at exit: writes the dump, and says on standard error what went wrong. */
void pav_spans_finish(void);
/* For the pavcore-span command: the other steps of its script add to the same dump. */
void pav_spans_join_siblings(void);

/* Says on standard error why `what` failed, from errno. `if_invalid` is what EINVAL means, or NULL.
 */
void pav_span_complain(const char *path, const char *what, const char *if_invalid);
