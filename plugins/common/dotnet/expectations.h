/* For the tests of both .NET sources: holds a run against an independent decoder's results. */
#pragma once

#include "harness.h"

/* Lives until the test ends. */
JsonObject *load_expectations(const char *path);

#define object_at(object, ...) json_node_get_object(member_at(object, ARGS(__VA_ARGS__)))
#define array_at(object, ...) json_node_get_array(member_at(object, ARGS(__VA_ARGS__)))

/* The findings about one event, which live until the test ends. */
GPtrArray *findings_of(const struct outcome *outcome, const char *event);

/* `counts` maps names, or PROVIDER#ID, to the number of events seen. */
void check_counts(const struct outcome *outcome, JsonObject *counts);
/* `expected` has ms, tid, fields and stack. */
void check_event(JsonObject *finding, JsonObject *expected);
/* Runs the rules that `expected` has results for on a recording, with -p unless that is NULL. */
void check_rules(const char *path, const char *process, JsonObject *expected);
