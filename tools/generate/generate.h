/* Fills the templates in manual/ from the tables that pavcore itself runs on. */
#pragma once

#include "load/loader.h"

#include <json-glib/json-glib.h>

struct facts {
    struct pool *pool;
    /* struct plugin: the bundled ones. Those that this build leaves out have a `problem`. */
    GPtrArray *plugins;
    GPtrArray *pipelines; /* The names of the bundled ones. */
    JsonObject *schema;   /* As written in manual/: the core's keys, and no plugin's. */
};

/* Each writes what a @PLACEHOLDER@ stands for. */
void man_write_flags(GString *out, const struct facts *facts);
void man_write_pipelines(GString *out, const struct facts *facts);
void man_write_keys(GString *out, const struct facts *facts);
void man_write_plugins(GString *out, const struct facts *facts);
void completion_write_tables(GString *out, const struct facts *facts);

/* Adds the plugins and their options to facts->schema. */
void schema_add_plugins(const struct facts *facts);
JsonObject *schema_definition(const struct facts *facts, const char *name);
