/* Gets at the .etl file within PerfView's .etl.zip. */
#pragma once

#include <pavcore/helpers.h>

/* Whether the file is such an archive. */
bool unpack_recognises(const struct pav_file *file);
/* Extracts from the archive in `fd`, which `file` describes. Returns the descriptor of a temporary
 * file, or -1 with the reason given to pav_fail. */
int unpack_etl(struct pav_instance *self, const struct pav_file *file, int fd);
