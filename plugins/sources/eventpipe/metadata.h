/* A nettrace metadata record, which describes one type of event. */
#pragma once

#include "common/dotnet/catalog.h"
#include "common/parse/cursor.h"

struct metadata {
    uint32_t number; /* What events refer to it by. */
    char *provider;
    char *name;
    uint32_t id;
    uint32_t version;
    GArray *fields; /* Of struct dotnet_field. Empty if they cannot be made out. */

    /* For the reader's user to fill in. */
    const struct dotnet_type *type;
    enum dotnet_use use;
    bool has_command_line;
};

/* NULL if it is damaged. */
struct metadata *metadata_parse(struct cursor in);
void metadata_free(void *metadata);
