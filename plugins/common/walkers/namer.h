/* Turns a walker's stack of ids into a struct named_stack. */
#pragma once

#include "inspector.h"

struct namer;

struct namer *namer_new(struct functions *functions, struct inspector *inspector);
void namer_free(struct namer *namer);

/* Each result lasts until the next call. `subject` may be NULL. */
const GString *namer_name(struct namer *namer, struct subject *subject,
                          const struct walk_header *record);
/* For a sample that was not walked. */
const GString *namer_excuse(struct namer *namer, const char *cause);
