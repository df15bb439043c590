/* A finding laid out for a console. */
#pragma once

#include "common/output/finding.h"

/* The other fields of its row, as "fd=3  count=64 KiB"; to g_free. */
char *finding_describe_other_fields(const struct pav_finding *finding);

/* When which rule fired. */
void finding_put_title(struct printout *printout, const struct pav_finding *finding,
                       int64_t origin);
/* That, and on which value in which process. */
void finding_put_headline(struct printout *printout, const struct pav_finding *finding,
                          int64_t origin);
/* Its keys and other fields, its histogram, and the detector's details and message. */
void finding_put_context(struct printout *printout, const struct pav_finding *finding);
/* All of that but the rule's text, on one line. `stack` may be NULL. */
void finding_put_line(struct printout *printout, const struct pav_finding *finding, int64_t origin,
                      const struct pav_frames *stack);
