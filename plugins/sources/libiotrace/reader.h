/* Turns lines of any of libiotrace's formats into calls, and counts the bad ones. */
#pragma once

#include "decoder.h"

/* The call is borrowed. */
typedef void (*call_sink)(void *context, const struct packed_call *call, size_t size);

struct reader;

struct reader *reader_new(struct pav_instance *self, struct decoder *decoder, call_sink sink,
                          void *context);
void reader_free(struct reader *reader);

/* Names what the next lines come from, for messages: "FILE:" or "request ". It has to outlive
 * them. Call reader_flush() after the last of them. */
void reader_set_place(struct reader *reader, const char *place);
/* `text` ends with a NUL, and may be rewritten. */
void reader_add_line(struct reader *reader, char *text, size_t length, uint64_t number);
/* Likewise for the lines of a request, after which it flushes. */
void reader_add_body(struct reader *reader, char *text, size_t length, uint64_t number);
void reader_reject(struct reader *reader, uint64_t number, const char *problem);
void reader_flush(struct reader *reader);
/* Delivers the points that an export has split up. False if they could not be sorted. */
bool reader_finish(struct reader *reader, GError **error);
uint64_t reader_count_records(const struct reader *reader);
