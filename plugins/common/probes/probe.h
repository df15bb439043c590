/* Building up a probe: its fields, and the places that fetch them. */
#pragma once

#include "common/probes/file.h"
#include "common/probes/probes.h"

#define PROBE_ENTRY_PREFIX "func:"
#define PROBE_RETURN_PREFIX "return:"
#define PROBE_USDT_PREFIX "usdt:"
#define PROBE_RAW_PREFIX "probes:"

/* Defining a place takes the kernel longer the more there are. */
#define PROBE_MAX_PLACES 20000

/* What a string fetches to stay empty. */
#define FETCH_NO_TEXT "\\\"\""

/* A record starts with the kernel's common fields, then has one address or, on return, two. */
#define PROBE_COMMON_SIZE 8

/* What a hit means, where a call may pass several places. See hits.c. */
enum place_role {
    PLACE_EVENT,
    PLACE_OPENS,     /* A call begins that may go on in another function. */
    PLACE_CONTINUES, /* A call begins, unless an open one has jumped here. */
    PLACE_CLOSES,    /* A return, if a call is open. */
    PLACE_AFTER_CALL /* Likewise, in the caller, once the return address has left the stack. */
};

struct place {
    struct probed_file *file;
    uint64_t offset;
    uint64_t
        semaphore; /* The offset of a counter that the kernel raises while it is armed; or 0. */
    GPtrArray *fetches; /* For each field, where its value is: "%di". */
    enum place_role role;
    uint32_t function;       /* Equal for all the places that one call may pass. */
    GArray *ignored_callers; /* May be NULL. */
    bool is_unsafe;          /* It gets no breakpoint: see instruction.h. */

    /* Once the probe is installed. */
    struct guarded_file *guarded; /* NULL if it is unsafe, or another probe has it already. */
    bool is_essential;            /* The probe is of use as long as this place is. */
};

static inline struct place *probe_place(const struct probe *probe, guint index)
{
    return &g_array_index(probe->places, struct place, index);
}

struct probe *probe_new(const char *name, bool on_return);
void probe_free(struct probe *probe);
/* Notes what it will miss. */
void probe_warn(struct probe *probe, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The bytes that a value takes in the record; 0 for a type that is not known. */
uint32_t probe_type_size(const char *type);
/* `type` is the kernel's: "u64", "s32", "string"... NULL if it is unknown, or the name is taken. */
struct tracepoint_field *probe_add_field(struct probe *probe, const char *name, const char *type);
/* Adds the first field, which says what was hit: a place fills it with an index into the result. */
GPtrArray *probe_add_label_field(struct probe *probe, const char *name);
/* Adds a value to the record that is no field of the event, and returns its offset. These come
 * after all fields. */
uint32_t probe_add_private(struct probe *probe, const char *type);
/* The caller then appends one new string to its `fetches` for each field and private value. */
struct place *probe_add_place(struct probe *probe, struct probed_file *file, uint64_t offset);

/* Adds a field for each str(...) of the rules that the finished probe can give. These come last,
 * both among the fields and in the record. */
void probe_add_texts(struct probe *probe, struct pav_instance *self);
/* The index of a field among a place's fetches. */
guint probe_fetch_index(const struct probe *probe, uint32_t field);

/* Makes a probe of lines in the syntax of uprobe_events, less the name. On failure, it returns NULL
 * and points `bad_line` at the one that is wrong. */
struct probe *probe_parse(const char *name, const char *const *lines, const char **bad_line);
