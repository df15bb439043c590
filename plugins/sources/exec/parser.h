/* Reads what a command printed, or a file holds, as samples of a metric. */
#pragma once

#include "grid.h"

struct parser {
    struct metric *metric;
    GRegex *regex;
    GArray *groups; /* The regex's groups that are fields, as ints; empty if it finds one number. */
    struct grid *grid;
};

/* Reads the options, and declares the event unless a header has to name its fields. */
int32_t parser_init(struct parser *parser, struct metric *metric);
void parser_clear(struct parser *parser);
/* The whole output of one run, or the contents of a file. */
int32_t parser_read_all(struct parser *parser, int64_t time, const char *bytes, size_t length);
/* A stream starts, perhaps with a header. */
void parser_restart(struct parser *parser);
int32_t parser_read_line(struct parser *parser, int64_t time, const char *bytes, size_t length);
/* The stream has ended. */
void parser_finish(struct parser *parser);
