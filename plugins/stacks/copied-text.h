/* Programs that want their code in huge pages put an anonymous copy in the place of the file's
 * mapping, as Node and libhugetlbfs do. The file still has the names. */
#pragma once

#include "common/symbols/process.h"
#include "stacks/module.h"

/* Whether a new mapping only replaces code of this region with a copy. */
bool copied_text_replaces(int32_t pid, const struct pav_mapping *mapping,
                          const struct region *region, bool is_program, bool is_live);
/* As process_each_mapping, but it gives each such copy as a mapping of its file. */
void copied_text_each_mapping(int32_t pid, mapping_visitor visit, void *context);
