/* Reads a line of a libiotrace log: one JSON object. */
#pragma once

#include "record.h"

#include "common/parse/json.h"

/* `text` ends with a NUL and may be rewritten. Returns NULL, or a static text that says what is
 * wrong. */
const char *log_line_parse(struct json_tree *tree, char *text, size_t length,
                           struct record *record);
