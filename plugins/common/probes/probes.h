/* Events made of uprobes, for the live sources: func:, return:, usdt: and probes:.
 *
 * A probe is all the places of one event in one release of the target. They share a tracepoint,
 * which a source opens like any other. The kernel's `uprobe` PMU is not used: inherited by a child,
 * it makes fork() fail. */
#pragma once

#include "common/tracepoints/tracepoint.h"
#include <pavcore/stacks.h>

struct probe {
    struct tracepoint *tracepoint; /* Its id is set before the probe is armed, */
    char *kernel_name;             /* as is this: "GROUP/EVENT", a folder under events/. */
    const struct pav_event *event;
    bool at_entry;
    /* Some records are bookkeeping: ask probe_admits about each. */
    bool is_sifted;
    /* Its event has had a gap, in which an open call may have ended. */
    bool follows_gap;
    bool is_bare; /* The kernel fetches none of its values; see `fetches_values`. */

    /* The rest is private. */
    bool on_return; /* The kernel swaps the return address, rather than trap at each place. */
    GArray *places;
    GPtrArray *types;      /* The kernel's type for each field. */
    GPtrArray *warnings;   /* What it will miss. */
    uint32_t record_size;  /* Up to the end of the fields so far. */
    uint32_t place_offset; /* Of the place's index in its records; 0 if they have none. */
    uint32_t sp_offset;    /* Likewise, of these fields, */
    uint32_t goroutine_offset;
    uint32_t stack_top_offset; /* and of the address from which Go's sp is counted. */
    unsigned n_more_results;   /* The fields that follow `ret`. */
    bool *yielded;          /* By function: another probe reports it. NULL if there is none such. */
    GHashTable *open_calls; /* Borrowed: the probes of one name share it. */
    uint64_t *forgotten;    /* Counts the open calls that were given up for room. */
};

/* How a source switches a probe on and off. The two never overlap. A probe lives until probes_free.
 */
struct probe_hooks {
    void *context;
    /* Called from probes_start, probes_add_process and probes_update. */
    bool (*arm)(void *context, struct probe *probe, GError **error);
    /* Called on any thread, perhaps while a writer of the file waits. The breakpoints have to be
     * gone when it returns, and it must not wait for the stream. */
    void (*disarm)(void *context, struct probe *probe);
    /* Asked before `arm`, unless it is NULL: whether the source makes the records itself. */
    bool (*fetches_values)(void *context, const struct probe *probe);
};

struct probes;

/* A source that has probes lists this among its options. */
#define PROBES_OPTION_RETURNS                                                                      \
    PAV_OPTION(.name = "returns", .type = PAV_OPTION_TEXT, .fallback = "instructions",             \
               .choices = (const char *const[]){"instructions", "trampoline", NULL},               \
               .help = "How a function's return is seen. The kernel's trampoline sees the end of " \
                       "any tail call, but may kill a program that has exceptions, coroutines, "   \
                       "Go code or a seccomp filter.")

struct probes *probes_new(struct pav_instance *self);
/* Removes the definitions from the kernel. Call probes_stop first. Takes NULL. */
void probes_free(struct probes *probes);

/* ---- Planning, which changes nothing in the kernel ------------------------------------------- */

/* Whether a name is of this kind. */
bool probes_own(const char *name);
/* Does the work of a source's `find`. */
int32_t probes_find(struct probes *probes, const char *name, const char *const *request);
/* From `prepare` on: a new list of the probes whose events are wanted. */
GPtrArray *probes_wanted(const struct probes *probes);
/* Whether any cannot be looked up before the target appears. */
bool probes_await_target(const struct probes *probes);
/* Whether any is wanted, or awaits the target. */
bool probes_in_use(const struct probes *probes);

/* ---- Running --------------------------------------------------------------------------------- */

/* Arms those that are wanted. Returns as a source's `start`. */
int32_t probes_start(struct probes *probes, struct probe_hooks hooks);
/* Arms more if a process of the target runs other files than those before it. */
void probes_add_process(struct probes *probes, int32_t pid);
/* Tells of code that a process of the target has mapped. It is cheap, and arms nothing. */
void probes_note_mapping(struct probes *probes, int32_t pid, const struct pav_mapping *mapping);
/* Follows the files that are replaced or overwritten. Call it about every 25 ms. */
void probes_update(struct probes *probes);
/* Disarms them all, and warns of any gap that is still untold. It may be called again. */
void probes_stop(struct probes *probes);

/* Whether a record of a sifted probe, the `context`, is an event. They must come in time order. */
bool probe_admits(void *context, int32_t tid, const uint8_t *record, size_t size);
