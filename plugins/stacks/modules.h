/* The modules of all processes: which one a mapping means, and which stay open.
 *
 * Only the thread that follows the mappings calls these, but for modules_count_opened. */
#pragma once

#include "stacks/module.h"

struct modules;

struct modules *modules_new(bool live);
/* No space may be left that has one of them. */
void modules_free(struct modules *modules);

/* The module for what a process mapped at a file time. When live, this opens the file, so that its
 * names outlast its path, its container and the process. */
struct module *modules_intern(struct modules *modules, int32_t pid,
                              const struct pav_mapping *mapping, int64_t mapped_at);
/* From any thread: a module has taken up this many more bytes. */
void modules_count_opened(struct modules *modules, uint64_t weight);

/* Whether so much has been added that it is time for modules_trim. */
bool modules_need_trim(const struct modules *modules);
/* Brings is_deleted up to date in those that are open. */
void modules_notice_deletions(struct modules *modules);
/* Closes modules beyond the limits, and frees those that no space has. Those that running processes
 * map must have `now`, a monotonic time, as their last_needed. Needs the naming lock. */
void modules_trim(struct modules *modules, int64_t now);
