/* What other actions have lately added to each alert.
 *
 * Alertmanager keeps only the latest finding of an alert. That one may have come during a cooldown
 * of `snapshot`, and the alert should still name the snapshot that it had. */
#pragma once

#include <glib.h>
#include <pavcore/plugin.h>

struct notes *notes_new(void);
void notes_free(struct notes *notes);
/* Appends the finding's annotations as members of a JSON object, and those that it lacks. */
void notes_put(struct notes *notes, GString *out, const char *labels,
               const struct pav_finding *finding);
/* Forgets the alerts that have ended. */
void notes_expire(struct notes *notes);
