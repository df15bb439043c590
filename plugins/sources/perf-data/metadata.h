/* What a recording says about its events and its machine, in a header or in records. */
#pragma once

#include "common/parse/cursor.h"
#include "common/perf/stream.h"

struct metadata {
    struct stream *stream;
    GHashTable *names;       /* Channel to what perf called it. */
    GHashTable *tracepoints; /* By id. */
    bool has_borrowed;       /* Those of the running kernel. */
    char *host;
    char *release;
    const struct platform *platform;
    int64_t unix_offset; /* As in struct player. */
    size_t n_ids;
    guint n_declared; /* Of the stream's channels. */
};

void metadata_init(struct metadata *metadata, struct stream *stream);
void metadata_clear(struct metadata *metadata);

/* Each returns false if its bytes are damaged, and keeps what it has understood. */
bool metadata_add_attr(struct metadata *metadata, struct cursor attr, struct cursor ids);
bool metadata_add_feature(struct metadata *metadata, uint64_t number, struct cursor body);
bool metadata_add_tracing_data(struct metadata *metadata, struct cursor data);
bool metadata_add_build_id(struct metadata *metadata, const uint8_t *record);
bool metadata_update_event(struct metadata *metadata, const uint8_t *record);

/* Takes over the format. */
void metadata_keep_format(struct metadata *metadata, struct tracepoint *format);

/* Declares the events of the channels that were added since the last call. `file` is for messages.
 * Returns PAV_OK or PAV_ERROR. */
int32_t metadata_declare(struct metadata *metadata, const char *file);
/* If all that the recording has of system calls is raw_syscalls, this declares the events of
 * syscalls:* that match. Returns as `find`. */
int32_t metadata_find_calls(struct metadata *metadata, const char *pattern);
