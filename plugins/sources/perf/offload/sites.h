/* What is to be done in the kernel for each event. The files of this folder share it. */
#pragma once

#include "formats.h"
#include "offload.h"

/* Over a GPtrArray, up to its first NULL. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH(type, item, list)                                                                 \
    for (guint item##_index = 0, item##_done = 0; !item##_done; item##_done = 1)                   \
        for (type * item; item##_index < (list)->len && (item = (list)->pdata[item##_index]);      \
             item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The perf events that programs write to. */
enum output {
    OUTPUT_ROWS,
    OUTPUT_STACKS,
    OUTPUT_KERNEL_STACKS, /* With the user's too. */
    OUTPUT_RATIONED,
    N_OUTPUTS,
    OUTPUT_MADE_UP = N_OUTPUTS /* The layout of the samples that pavcore puts together itself. */
};

/* An event as a program sees it. */
struct view {
    const struct pav_event *event;
    const struct site *site; /* Whose record has its fields, */
    const struct site *end;  /* and, if it is a pair, whose has its `ret`. */
    bool lacks_pointees;     /* They have not been read yet. */
};

/* It holds if both do. Each may be NULL. */
struct clause {
    const struct pav_expression *condition, *limit;
    const char *consumer;
};

/* How rows are counted. Those with equal keys are alike to all who count them. */
struct tally {
    GArray *clauses;               /* Of those consumers; empty if nothing is counted. */
    uint32_t kind;                 /* A pav_shortcut_kind. */
    uint32_t n_exact, bucket_bits; /* The most that any consumer asks for. */
    int32_t subject;               /* The field that is summed up, or -1. */
    int64_t window;
    GArray *key_fields;
    uint32_t n_key_words;
};

/* A row is delivered if one of `rows` may hold, and else counted or dropped. */
struct demand {
    GArray *rows, *stacks; /* Of struct clause. */
    bool has_rationed_stacks;
    bool welcomes_samples; /* Of those that would be dropped. */
    struct tally tally;
    GPtrArray *notes; /* For --check: why something is not counted. */
};

enum site_kind { SITE_ENTRY, SITE_EXIT, SITE_TRACEPOINT, SITE_PROBE };

/* Where a program makes the records of one event. */
struct site {
    uint16_t number;
    enum site_kind kind;
    const struct pav_event *event;
    const struct tracepoint *tracepoint;
    const struct probe *probe;
    bool has_host_pids;  /* Rules are written with the kernel's own. */
    bool is_shown;       /* A consumer may print any of its fields. */
    bool has_pointees;   /* A system call's: some that are wanted. */
    uint32_t fixed_size; /* In whole words. With pointees, the last holds the time of entry. */
    uint32_t capacity;   /* Likewise, with all texts. */
    bool is_plain;       /* The verifier has refused its code, so it delivers every row. */

    struct demand demand;
    GPtrArray *begins, *ends;    /* Of struct pairing. */
    GPtrArray *relays;           /* The taken queries that get its rows unpaired, */
    GPtrArray *taken;            /* and all that have a use for them. */
    const struct taken *seen_by; /* The one whose rows count as seen, unless its own all do. */
    GPtrArray *channels;         /* See site_channel. */
};

/* A query whose pairs are made in the kernel. */
struct taken {
    const struct pav_query *query;
    uint8_t number;
    GPtrArray *pairings;
    bool has_stacks;
    bool is_by_thread; /* The key is just the thread, whose entry stays from call to call. */
    uint32_t n_key_words, value_size, max_open;

    int map; /* Its open calls. */
    struct pair_counts reported;
    bool was_full;
    int64_t given_back_at; /* 0 if it has not been; INT64_MAX once that is complete. */
};

struct pairing {
    struct taken *taken;
    struct site *begin, *end;
    const struct pav_shortcut *shortcut;
    struct demand demand;
};

struct offload {
    struct plan *plan;
    GHashTable *uses;  /* By event: an array of struct use. */
    GPtrArray *sites;  /* By number, with gaps. */
    GHashTable *found; /* By event, the first of them; and by probe, its own. */
    GPtrArray *taken;
    GPtrArray *expressions; /* Those that are not the core's. */
    bool awaits_probes, is_planned;
    struct channel *outputs[N_OUTPUTS];

    /* From offload_open on. A map is 0 until it is needed. */
    GArray *descriptors; /* All but those of probes, to be closed. */
    GPtrArray *programs; /* The descriptors of those that the kernel may skip. */
    GHashTable
        *armed; /* By probe, an array of its descriptors. For offload_arm and _disarm only. */
    struct shared *shared;
    int shared_map, target_map, pair_counts_map, unread_map, patch_map;
    int output_maps[N_OUTPUTS];
    int tally_maps[MAX_KEY_WORDS + 1]; /* By the words in a key. */
    struct tallies *tallies;
    struct unread *unread;
    uint64_t n_lost;
    bool has_told_of_skips;
    int64_t checked_at;
};

/* One input of a query. */
struct use {
    const struct pav_query *query;
    const struct pav_query_input *input;
};

static inline struct view view_of_site(const struct site *site)
{
    return (struct view){site->event, site};
}

static inline struct view view_of_pairing(const struct pairing *pairing)
{
    return (struct view){pairing->shortcut->result, pairing->begin, pairing->end};
}

static inline bool site_is_call(const struct site *site)
{
    return site->kind == SITE_ENTRY || site->kind == SITE_EXIT;
}

static inline enum output site_stack_output(const struct site *site)
{
    return site->kind == SITE_TRACEPOINT ? OUTPUT_KERNEL_STACKS : OUTPUT_STACKS;
}

/* ---- sites.c --------------------------------------------------------------------------------- */

/* Each returns NULL, and tells --check why, if no program can make the event's records. */
struct site *site_add_tracepoint(struct offload *offload, const struct event *event);
struct site *site_add_probe(struct offload *offload, const struct probe *probe);
void site_free(struct site *site);
/* Whether a field is read from the target's memory at a system call. */
bool site_reads(const struct site *site, const struct tracepoint_field *field);
/* The most bytes that a text may take in the record. */
uint32_t site_text_capacity(const struct site *site, const struct tracepoint_field *field);
/* The channel of the site's rows in an output's samples, for a taken query or, with NULL, for all.
 */
struct channel *site_channel(struct offload *offload, struct site *site, const struct taken *taken,
                             enum output output);

/* ---- pairings.c ------------------------------------------------------------------------------ */

/* Takes over the query's pairing if it can, and returns whether it has. */
bool pairings_take(struct offload *offload, const struct pav_query *query);
void taken_free(struct taken *taken);
/* The query's pairing that begins at the site; NULL if there is none. */
struct pairing *pairing_at(const struct site *site, uint8_t query);

/* ---- demand.c -------------------------------------------------------------------------------- */

void demand_of_site(struct offload *offload, struct site *site);
void demand_of_pairing(struct offload *offload, struct pairing *pairing);
void demand_clear(struct demand *demand);

/* ---- explain.c ------------------------------------------------------------------------------- */

/* Whether the clauses hold back any row. */
bool clauses_filter(const struct view *view, const GArray *clauses);
/* Tells --check what runs where. */
void explain_site(const struct offload *offload, const struct site *site);

/* ---- maps.c ---------------------------------------------------------------------------------- */

/* Makes all that the plan needs. */
bool maps_open(struct offload *offload, GError **error);
void maps_close(struct offload *offload);
/* As bpf_map_create. It is closed with the others. */
int maps_add(struct offload *offload, uint32_t type, const char *name, uint32_t key_size,
             uint32_t value_size, uint32_t n_entries);

/* ---- programs.c ------------------------------------------------------------------------------ */

/* One that brings in the pages of a probe's texts, and has to run first; 0 if there is none. */
int programs_load_toucher(struct offload *offload, const struct site *site);
/* Loads and attaches those of all sites but probes. */
bool programs_attach(struct offload *offload, GError **error);
/* That of a probe or a tracepoint: a descriptor, which is closed with the others; or -1. */
int programs_load(struct offload *offload, struct site *site, GError **error);

/* ---- samples.c ------------------------------------------------------------------------------- */

/* A sample of OUTPUT_MADE_UP, up to its record. */
struct __attribute__((packed)) sample_head {
    struct perf_event_header header;
    uint64_t id;
    int32_t pid, tid;
    int64_t time;
    uint32_t cpu, reserved;
    uint32_t record_size;
};

/* Counts a taken query's rows as seen, unless they are so already. */
void samples_count(struct offload *offload, const struct site *site, const struct taken *taken,
                   uint64_t count);
/* Likewise both ends of so many pairs. */
void samples_count_pairs(struct offload *offload, const struct pairing *pairing, uint64_t count);

/* ---- tallies.c ------------------------------------------------------------------------------- */

/* One row, or the two of a pair, that is about to be added. */
struct example_rows {
    const struct pairing *pairing; /* May be NULL. */
    const struct channel *channels[2];
    const uint8_t *samples[2];
    int64_t duration;
};

struct tallies *tallies_new(struct offload *offload);
void tallies_free(struct tallies *tallies);
void tallies_add(struct tallies *tallies, const struct tally *tally, const uint64_t *key,
                 const struct example_rows *rows);
/* When the next window ends. */
int64_t tallies_next_end(const struct tallies *tallies);
/* Emits the repeats in the windows that end by this time, and forgets their keys. */
void tallies_close(struct tallies *tallies, int64_t time);
/* Emits those that have been counted so far in all others. */
void tallies_report(struct tallies *tallies);

/* ---- open-calls.c ---------------------------------------------------------------------------- */

/* Has the programs deliver the query's rows from now on, as if it had not been taken. */
void open_calls_give_back(struct offload *offload, struct taken *taken);
/* Emits the beginnings that are in the kernel, and leaves the query to its detector. */
void open_calls_hand_over(struct offload *offload, struct taken *taken);
/* Brings the query's counters up to date, and makes room if its table is full. */
void open_calls_update(struct offload *offload, struct taken *taken);

/* ---- unread.c -------------------------------------------------------------------------------- */

struct unread *unread_new(struct offload *offload, GError **error);
/* These two take NULL. */
void unread_free(struct unread *unread);
void unread_update(struct unread *unread);
/* Warns if anything has stayed unread. */
void unread_report(const struct offload *offload);
/* An incomplete record with what it lacked, as far as that can be had. NULL if nothing can. */
GBytes *unread_complete(struct offload *offload, const struct site *site, int32_t tid,
                        const uint8_t *record);
