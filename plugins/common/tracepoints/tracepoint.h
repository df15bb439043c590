/* The layout of a kernel tracepoint's records, and their decoding into typed values. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

#include "common/kernel/syscalls.h"

#define SYSCALL_ENTRY_PREFIX "syscalls:sys_enter_"
#define SYSCALL_EXIT_PREFIX "syscalls:sys_exit_"

/* Every record starts with a 16-bit type, two bytes of flags, and the host's id of the thread. */
enum { TRACEPOINT_TID_OFFSET = 4, TRACEPOINT_COMMON_SIZE = 8 };

/* Whether a field holds the host's id of a task. */
enum pid_use { PID_OF_NOBODY, PID_OF_TASK, PID_OF_CHILD /* The one that has just been born. */ };

/* Where a field keeps its value. */
enum tracepoint_shape {
    TRACEPOINT_NUMBER,
    TRACEPOINT_ARRAY,    /* In place; with size 0, up to the end of the record. */
    TRACEPOINT_DATA_LOC, /* Elsewhere, counted from the start of the record, */
    TRACEPOINT_REL_LOC,  /* or from the end of the field. */
    TRACEPOINT_CONSTANT, /* Nowhere: it is `constant`. */
    TRACEPOINT_COMPUTED, /* `compute` works it out. */
    TRACEPOINT_CALL_NAME /* A system call's number, for which the value is its name in `calls`. */
};

/* How to read a number: its size in bytes, with one of the flags. */
enum tracepoint_form {
    TRACEPOINT_FORM_SIZE = 0xf,
    TRACEPOINT_FORM_SIGNED = 0x10,
    TRACEPOINT_FORM_FLOAT = 0x20
};

/* Of a field that is read from the program's memory; see texts.h. */
struct pointee {
    uint32_t pointer;     /* 1 + the index of the field with its address; 0 for other fields. */
    uint32_t length_back; /* If a field has its length: how many places before this one that is. */
    uint32_t max_length;  /* 0 unless the rule, or the type, sets one. */
    uint32_t offset;      /* Of a member of a structure, from that address. */
};

struct tracepoint_field {
    struct pav_field declared;
    enum tracepoint_shape shape;
    enum pid_use pid_use;
    uint32_t offset;
    uint32_t size;
    /* A system call's arguments are stored as unsigned longs whatever their type, so the bytes that
     * count may be fewer than `size`, and the sign other than the one that the kernel sees. */
    uint32_t width;
    bool stored_signed;
    bool swapped;
    bool holds_nuls;   /* Text that runs to its stored length, as a program's buffer does. */
    GPtrArray *labels; /* If not NULL, the number is an index, and the value is that text. */
    struct pav_value constant;
    struct pav_value (*compute)(const struct tracepoint_field *field, const uint8_t *record,
                                size_t size, GStringChunk *texts);
    const void *context;
    struct pointee pointee;
    char *structure; /* What a system call's argument points to, less "struct"; or NULL. */
    const struct syscall_table *calls;
    /* A probe's. The field is absent if the 32 bits at `absent_offset` have any of the mask's. */
    uint32_t absent_offset;
    uint32_t absent_mask;
    int32_t bias; /* Added to the number if those bits have any of `bias_mask`. */
    uint32_t bias_mask;
    uint32_t base_offset; /* If not 0, the 64 bits there are subtracted from the number. */
    uint32_t form_offset; /* If not 0, a byte there has its tracepoint_form, which varies. */
    /* A member of a structure is absent if one of the pointers that lead to it is NULL. */
    uint32_t pointers_offset;
    uint8_t n_pointers;
    uint8_t low_bit; /* Of a bit-field. */
    uint8_t n_bits;
};

/* Whether the value is just the `width` bytes at its offset, and is always there. */
static inline bool tracepoint_field_is_plain(const struct tracepoint_field *field)
{
    return !field->labels && !field->absent_mask && !field->bias && !field->base_offset &&
           !field->form_offset && !field->n_pointers;
}

struct tracepoint {
    char *name;   /* "system:event" */
    uint32_t id;  /* May be set late, for a probe that is not yet defined. */
    bool swapped; /* Recorded in the other byte order. Set it before adding fields. */
    struct tracepoint_field *fields; /* Less the kernel's `common_` ones. */
    uint32_t n_fields;
    bool has_other_pids;    /* The kernel's pids are not those that rules are written with. */
    const char *unfiltered; /* If not NULL, why the kernel has to deliver every record. */
    uint32_t flags;         /* pav_event_flags */
    char *print_format;     /* May be NULL. */
    const struct platform *platform; /* Never NULL. */
    bool lacks_cgroup;               /* Its recording does not say in which cgroup it happened. */
};

/* The fields that every traced event has after its own. */
enum task_field { TASK_PID, TASK_TID, TASK_COMM, TASK_CPU, TASK_CGROUP, N_TASK_FIELDS };

/* Reads the text of a `format` file, which need not end with a NUL. NULL if it is not one. */
struct tracepoint *tracepoint_parse(const char *system, const char *text, size_t length,
                                    bool swapped);
struct tracepoint *tracepoint_new(const char *name, uint32_t id);
/* `declaration` is C as in a format file: "const char * buf", "__data_loc char[] path". The result
 * may be adjusted until the next call; it is NULL for a field that is left out. */
struct tracepoint_field *tracepoint_add_field(struct tracepoint *tracepoint,
                                              const char *declaration, uint32_t offset,
                                              uint32_t size, bool is_signed);
/* -1 if there is none. */
int32_t tracepoint_find_field(const struct tracepoint *tracepoint, const char *name);
void tracepoint_free(struct tracepoint *tracepoint);
/* For a format from another machine than this one. Call it before declaring. */
void tracepoint_set_platform(struct tracepoint *tracepoint, const struct platform *platform);

static inline bool tracepoint_is_raw_call(const struct tracepoint *tracepoint)
{
    return g_str_has_prefix(tracepoint->name, "raw_syscalls:");
}

/* The field that holds the number of a system call; NULL if there is none. */
const struct tracepoint_field *tracepoint_call_number(const struct tracepoint *tracepoint);
/* Gives the event of a system call the field `syscall`, from its name or else `by_number`. */
void tracepoint_add_call_name(struct tracepoint *tracepoint, bool by_number);

/* Declares an event whose field i is fields[i], followed by the task fields. `aliases` may be NULL.
 * Returns as host->declare. */
const struct pav_event *tracepoint_declare(const struct tracepoint *tracepoint,
                                           struct pav_instance *self, const char *const *aliases);
/* Appends the task fields to an array of struct pav_field, under names that are still free. */
void task_fields_append(GArray *fields, bool with_cgroup);
bool task_cgroup_is_wanted(const struct pav_event *event, uint32_t n_own_fields);

/* Use tracepoint_decode. */
struct pav_value tracepoint_decode_any(const struct tracepoint_field *field, const uint8_t *record,
                                       size_t size, GStringChunk *texts);

/* A field's value; absent if the record is too short. Text and bytes point into the record or, if
 * they lack a NUL there, into `texts`. */
static inline struct pav_value tracepoint_decode(const struct tracepoint_field *field,
                                                 const uint8_t *record, size_t size,
                                                 GStringChunk *texts)
{
    if (field->width != sizeof(uint64_t) || field->swapped || !tracepoint_field_is_plain(field) ||
        field->offset + sizeof(uint64_t) > size)
        return tracepoint_decode_any(field, record, size, texts);
    struct pav_value value = {.kind = field->declared.kind};
    memcpy(&value.as, record + field->offset, sizeof value.as);
    return value;
}

/* Kernel filter text that passes at least the rows of `filter`, for an event from
 * tracepoint_declare. NULL if the kernel has to deliver them all, and then `why` is set. The caller
 * frees both. */
char *tracepoint_filter(const struct tracepoint *tracepoint, const struct pav_event *event,
                        const struct pav_filter *filter, char **why);
