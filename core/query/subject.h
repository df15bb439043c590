/* What an input asks for: an event or a call, and a value of it. */
#pragma once

#include "config/node.h"
#include "query/syntax.h"

/* Names hold dots too, so `a.b.c` may be an event, field c of a.b, or field b.c of a. */
struct reading {
    const char *event;
    const char *field; /* NULL if it names none. */
};

struct subject {
    struct span span; /* Of the event or the call. */
    /* The longest event name first. A call has one, whose event is the call. */
    GPtrArray *readings;
    const struct syntax *arithmetic; /* All of it, if it is more than an event and a field. */
    const struct syntax *where;      /* As in `count(row where v > 1)`; may be NULL. */
    const char *hint;                /* Why a clause was taken for a part of the name. */

    const char *function; /* In lower case; NULL unless it is a call. */
    GPtrArray *arguments; /* Its plain ones, */
    struct node *options; /* and its key=value, as a map. */
};

/* Arithmetic on several calls becomes a call of this detector, with them as its arguments. Its
 * event has a field for each. */
extern const char SUBJECT_JOIN[];

bool subject_parse(struct pool *pool, struct span text, struct subject *subject, GError **error);
/* The subject for a field of an event, with the field in quotes if it needs them. */
const char *subject_of_field(struct pool *pool, const char *event, const char *field);
