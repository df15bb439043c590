/* Any event as a tracepoint, which is how a perf.data holds named fields. */
#pragma once

#include "records.h"

struct format {
    uint32_t id;
    char *name;           /* The event's. */
    char *system, *event; /* The tracepoint's. */
    GArray *columns;
    uint32_t fixed_size;
    bool is_emitted; /* Some source has emitted a row of it. */
};

/* The kind that a field is stored as. For one that has no fixed kind, `example` decides. */
uint32_t format_kind(const struct pav_field *field, const struct pav_value *example);

/* Copies what it needs. The thread's fields are left out, as each sample has those. `example` is a
 * row's values, or NULL. */
struct format *format_new(uint32_t id, const char *name, const struct pav_field *const *fields,
                          uint32_t n_fields, const struct pav_value *example);
void format_free(struct format *format);

/* False if the row has text where the example had a number. */
bool format_fits(const struct format *format, const struct pav_value *values);
/* Replaces `raw` with the record of a row. */
void format_encode(const struct format *format, GByteArray *raw, int32_t tid,
                   const struct pav_value *values);
/* The section of a perf.data that describes these formats. */
void formats_put_tracing_data(GByteArray *out, const GPtrArray *formats);
