/* The parts of a finding, in words. */
#pragma once

#include "common/output/printout.h"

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

/* The length of the window that it sums up, or PAV_WHOLE_RUN; 0 if it is no aggregate's. */
static inline int64_t finding_window(const struct pav_finding *finding)
{
    return finding->row ? finding->row->event->window : 0;
}

/* "firing", "resolved", or NULL if its rule has no `for`. */
static inline const char *finding_state(const struct pav_finding *finding)
{
    return !finding->state ? NULL : finding->state == PAV_STATE_FIRING ? "firing" : "resolved";
}

static inline bool field_names_process(const struct pav_field *field)
{
    return field->role == PAV_ROLE_PID || field->role == PAV_ROLE_TID ||
           field->role == PAV_ROLE_COMM;
}

/* The pav_partial_flags that say why a row's window is incomplete. Takes NULL. */
uint64_t row_partial(const struct pav_row *row);
/* Why such a window is incomplete, in words; NULL if it is not. */
const char *finding_explain_partial(uint64_t partial);
/* What a reader has to know beside the value, such as that a call is still open; or NULL. */
const char *finding_remark(const struct pav_finding *finding);

/* The field of its row that has this name, or NULL. Either may be missing. */
const struct pav_field *finding_field(const struct pav_finding *finding, const char *name);
/* Whether `by` makes its stack a key. */
bool finding_is_by_stack(const struct pav_finding *finding);
/* Whether a field of its row is for people, and is not its value, a key, a value of `show` or the
 * name of its process. */
bool finding_is_other_field(const struct pav_finding *finding, uint32_t index);

/* The results of these are to g_free. */

/* EVENT.FIELD, or as much of that as it has. */
char *finding_subject(const struct pav_finding *finding);
/* A field's name for a value, such as "-ENOENT"; NULL if it has none. `field` may be NULL. */
char *field_decode(const struct pav_field *field, const struct pav_value *value);
/* A field's value as people read it: decoded, or in its unit. */
char *field_format(const struct pav_field *field, const struct pav_value *value);
/* As a label or an argument: decoded, or else in full with no unit. Text is as it came, up to any
 * NUL. NULL if it is absent. */
char *field_format_exactly(const struct pav_field *field, const struct pav_value *value);
/* Its own value or its limit, as people read it. */
char *finding_format(const struct pav_finding *finding, const struct pav_value *value);
/* Such as "syscall read, comm redis", leaving out a stack; NULL if that leaves nothing. */
char *finding_describe_keys(const struct pav_finding *finding);
/* Such as "redis (pid 7, tid 8)"; NULL if it names no process. */
char *finding_describe_process(const struct pav_finding *finding);
/* Such as "1.250000 s" or "row 7". */
char *finding_describe_time(const struct pav_finding *finding, int64_t origin);
