/* A finding in words, for the console. */
#pragma once

#include "common/output/page.h"

/* Two lines: when which rule fired, and on which value in which process. */
void finding_put_headline(struct page *page, const struct pav_finding *finding, int64_t origin);
/* The event's other fields, and the detector's details and message. */
void finding_put_context(struct page *page, const struct pav_finding *finding);
