/* Building up a probe: its fields, and the places that fetch them. */
#pragma once

#include "common/probes/probes.h"

/* Defining a place takes the kernel longer the more there are. */
#define PROBE_MAX_PLACES 20000

/* What a string fetches to stay empty. */
#define FETCH_NO_TEXT "\\\"\""

struct place {
    char *path;
    uint64_t offset;
    bool on_return;     /* The kernel swaps the return address, rather than trap at this offset. */
    GPtrArray *fetches; /* For each field, where its value is: "%di". */
};

/* What a place stands for, where tail calls are followed. After its role, such a record has the
 * function's number and the return address, and the probe's last field is `sp`. */
enum exit_role {
    EXIT_PLAIN, /* An event. */
    EXIT_ENTRY, /* A call begins that may end in another function. */
    EXIT_SHARED /* An event only if it ends such a call. */
};

struct probe *probe_new(const char *name, bool on_return);
void probe_free(struct probe *probe);

/* `type` is the kernel's: "u64", "s32", "string"... NULL if it is unknown, or the name is taken. */
struct tracepoint_field *probe_add_field(struct probe *probe, const char *name, const char *type);
/* Adds a value to the record that is no field of the event, and returns its offset. These come
 * after all fields. */
uint32_t probe_add_private(struct probe *probe, const char *type);
/* The caller then appends one new string to its `fetches` for each field and private value. */
struct place *probe_add_place(struct probe *probe, const char *path, uint64_t offset,
                              bool on_return);

/* Makes a probe of functions keep quiet about those that `other` reports. */
void probe_yield_to(struct probe *probe, const struct probe *other);

/* Makes a probe of lines in the syntax of uprobe_events, less the name. On failure, it returns NULL
 * and points `bad_line` at the one that is wrong. */
struct probe *probe_parse(const char *name, const char *const *lines, const char **bad_line);

bool probe_define(struct probe *probe, const char *tracefs, GError **error);
void probe_undefine(struct probe *probe, const char *tracefs);
