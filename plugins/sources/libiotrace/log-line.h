/* Reads a line of a libiotrace log: one JSON object. */
#pragma once

#include "record.h"

struct log_parser;

struct log_parser *log_parser_new(void);
void log_parser_free(struct log_parser *parser);

/* `text` ends with a NUL and may be rewritten. Returns NULL, or a static text that says what is
 * wrong. */
const char *log_line_parse(struct log_parser *parser, char *text, size_t length,
                           struct record *record);
