/* The layout of a kernel tracepoint's records, and their decoding into typed values. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

/* Where a field keeps its value. */
enum tracepoint_shape {
    TRACEPOINT_NUMBER,
    TRACEPOINT_ARRAY,    /* In place; with size 0, up to the end of the record. */
    TRACEPOINT_DATA_LOC, /* Elsewhere, counted from the start of the record, */
    TRACEPOINT_REL_LOC   /* or from the end of the field. */
};

struct tracepoint_field {
    struct pav_field declared;
    enum tracepoint_shape shape;
    uint32_t offset;
    uint32_t size;
    /* A system call's arguments are stored as unsigned longs whatever their type, so the bytes that
     * count may be fewer than `size`, and the sign other than the one that the kernel sees. */
    uint32_t width;
    bool stored_signed;
    bool swapped;
    bool holds_nuls;   /* Text that runs to its stored length, as a program's buffer does. */
    GPtrArray *labels; /* If not NULL, the number is an index, and the value is that text. */
    /* A probe's. The field is absent if the 32 bits at `absent_offset` have any of the mask's. */
    uint32_t absent_offset;
    uint32_t absent_mask;
    int32_t bias; /* Added to the number. */
};

struct tracepoint {
    char *name;   /* "system:event" */
    uint32_t id;  /* May be set late, for a probe that is not yet defined. */
    bool swapped; /* Recorded in the other byte order. Set it before adding fields. */
    struct tracepoint_field *fields; /* Less the kernel's `common_` ones. */
    uint32_t n_fields;
    const char *unfiltered; /* If not NULL, why the kernel has to deliver every record. */
};

/* The fields that every traced event has after its own. */
enum task_field { TASK_PID, TASK_TID, TASK_COMM, TASK_CPU, N_TASK_FIELDS };

/* Reads the text of a `format` file, which need not end with a NUL. NULL if it is not one. */
struct tracepoint *tracepoint_parse(const char *system, const char *text, size_t length,
                                    bool swapped);
struct tracepoint *tracepoint_new(const char *name, uint32_t id);
/* `declaration` is C as in a format file: "const char * buf", "__data_loc char[] path". The result
 * may be adjusted until the next call; it is NULL for a field that is left out. */
struct tracepoint_field *tracepoint_add_field(struct tracepoint *tracepoint,
                                              const char *declaration, uint32_t offset,
                                              uint32_t size, bool is_signed);
void tracepoint_free(struct tracepoint *tracepoint);

/* Declares an event whose field i is fields[i], followed by the task fields. `aliases` may be NULL.
 * Returns as host->declare. */
const struct pav_event *tracepoint_declare(const struct tracepoint *tracepoint,
                                           struct pav_instance *self, const char *const *aliases);
/* Appends the task fields to an array of struct pav_field, under names that are still free. */
void task_fields_append(GArray *fields);

/* Use tracepoint_decode. */
struct pav_value tracepoint_decode_any(const struct tracepoint_field *field, const uint8_t *record,
                                       size_t size, GStringChunk *texts);

/* A field's value; absent if the record is too short. Text and bytes point into the record or, if
 * they lack a NUL there, into `texts`. */
static inline struct pav_value tracepoint_decode(const struct tracepoint_field *field,
                                                 const uint8_t *record, size_t size,
                                                 GStringChunk *texts)
{
    if (field->width != sizeof(uint64_t) || field->swapped || field->labels || field->absent_mask ||
        field->bias || field->offset + sizeof(uint64_t) > size)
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
