/* A finding in words. */
#pragma once

#include "common/output/page.h"

/* Whether it is about the run as a whole, not one event, so that its time tells nothing. */
static inline bool finding_is_verdict(const struct pav_finding *finding)
{
    return !finding->row;
}

/* Whether its time is only the number of a row. */
static inline bool finding_is_untimed(const struct pav_finding *finding)
{
    return finding->row && (finding->row->event->flags & PAV_EVENT_UNTIMED);
}

/* EVENT.FIELD, or as much of that as it has; to g_free. */
char *finding_subject(const struct pav_finding *finding);
/* Whether a field of its row is for people, and neither its value nor the name of its process. */
bool finding_is_other_field(const struct pav_finding *finding, uint32_t index);

/* Two lines: when which rule fired, and on which value in which process. */
void finding_put_headline(struct page *page, const struct pav_finding *finding, int64_t origin);
/* The event's other fields, and the detector's details and message. */
void finding_put_context(struct page *page, const struct pav_finding *finding);
