/* Puts relations into words. Every text that is returned is a new one. */
#pragma once

#include "detectors/relational/figures.h"
#include "detectors/relational/steps.h"
#include "study.h"

struct wording {
    const struct study *study;
    const struct comparison *comparison;
    const struct question *question; /* Only places need it. */
};

/* The name of a context's function. */
const char *wording_context(const struct wording *wording, uint32_t context);
const char *wording_kind(const struct wording *wording, const struct relation *relation);
/* The two sides of R(event | reference). */
char *wording_event(const struct wording *wording, const struct relation *relation);
char *wording_reference(const struct wording *wording, const struct relation *relation);
/* What the mean is of, as in "cache_evict per invalidate". */
char *wording_ratio(const struct wording *wording, const struct relation *relation);

/* These may be NULL: "load_row.arg0 last used by cache_evict", and "batch_due returned > 0". */
char *wording_key(const struct wording *wording, const struct cause *cause);
char *wording_guard(const struct wording *wording, const struct relation *relation);
/* The line at which a context's function is called. */
struct source_line wording_place(const struct wording *wording, uint32_t context);

/* A new array of struct step, from the cause to its symptom. */
GArray *wording_steps(const struct wording *wording, const struct cause *cause);
/* The routine whose branches decide whether the event is called. */
uint32_t wording_decider(const struct wording *wording, const struct relation *relation);
