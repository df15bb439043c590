/* Puts relations into words. Every text that is returned is a new one. */
#pragma once

#include "study.h"

struct wording {
    const struct study *study;
    const struct comparison *comparison;
};

/* The name of a context's function. */
const char *wording_context(const struct wording *wording, uint32_t context);
const char *wording_kind(const struct wording *wording, const struct relation *relation);
/* The two sides of R(event | reference). */
char *wording_event(const struct wording *wording, const struct relation *relation);
char *wording_reference(const struct wording *wording, const struct relation *relation);
/* What the mean is of, as in "cache_evict per invalidate". */
char *wording_ratio(const struct wording *wording, const struct relation *relation);

/* These may be NULL: "load_row.arg0 last used by cache_evict", "batch_due returned > 0", and the
 * file and line at which the event is called. */
char *wording_key(const struct wording *wording, const struct cause *cause);
char *wording_guard(const struct wording *wording, const struct relation *relation);
char *wording_place(const struct wording *wording, uint32_t context);

/* Appends a line for each step from the cause to its symptom. */
void wording_put_chain(const struct wording *wording, const struct cause *cause, GString *out);
/* The function whose branches decide whether the event is called. */
const char *wording_decider(const struct wording *wording, const struct relation *relation);

/* Three significant digits, and never an exponent. */
struct figure {
    char text[32];
};
struct figure figure(double number);
