/* What the baselines of both engines share: the heading, and reading and writing the file. */
#pragma once

#include <pavcore/helpers.h>

#include "common/parse/json.h"

/* Counts are added up and turned into doubles, which hold these exactly. */
#define BASELINE_MAX_COUNT (UINT64_C(1) << 53)

/* Each engine writes the lowest version that can hold its run, so that older releases read it. */
enum baseline_version { BASELINE_OF_CALLS = 1, BASELINE_OF_COUNTS = 2 };

/* The new contents of the file, or NULL. */
char *baseline_file_read(const char *path, size_t *length, GError **error);
/* Returns the root, if the heading is of that version. Parsing rewrites `text`. */
const struct json_item *baseline_file_parse(JsonTree *json, char *text, size_t length,
                                            enum baseline_version version, GError **error);
/* A member's text, or NULL. */
const char *baseline_file_text(const struct json_item *object, const char *key);
/* Sets the error for a member. `array` is NULL, or holds that member in its `element`, from 1. */
void baseline_file_damaged(GError **error, const char *key, const char *array, uint32_t element);
/* Gives the core the reason why the option `baseline` is of no use. Returns PAV_ERROR. */
int32_t baseline_file_fail(struct pav_instance *self, const GError *error);

/* Opens the root object, and writes the heading. */
void baseline_file_start(GString *out, enum baseline_version version);
/* Starts an object on a line of its own, so that the file can be searched and compared. */
void baseline_file_start_line(GString *out);
void baseline_file_start_array(GString *out, const char *key);
int32_t baseline_file_save(struct pav_instance *self, const char *path, const GString *text);
