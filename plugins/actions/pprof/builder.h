/* Builds a Profile message of pprof's profile.proto. */
#pragma once

#include "common/profile/profile.h"

#include <glib.h>

/* Beyond this many distinct stacks, a new one is counted under "[too many stacks]". */
#define BUILDER_MAX_SAMPLES 1000000

struct builder;

struct builder *builder_new(void);
/* Takes NULL. */
void builder_free(struct builder *builder);
void builder_add(struct builder *builder, const struct profile_entry *entry);
bool builder_is_empty(const struct builder *builder);
bool builder_is_full(const struct builder *builder);
/* Appends the message. `start` is in nanoseconds since 1970, or 0. */
void builder_finish(struct builder *builder, int64_t start, GString *out);
