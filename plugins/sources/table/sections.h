/* Puts the rows of a file in time order, if each of its sections covers the same stretch of time.
 */
#pragma once

#include "survey.h"

/* Of a file with more rows, each section follows the one before. */
#define SECTIONS_MAX_ROWS (16 << 20)

struct sections;

/* Reads the whole file, which adds all of its columns. NULL if it is in order already, or cannot be
 * put in order. */
struct sections *sections_scan(const struct pav_file *file, const struct survey *survey,
                               struct columns *columns);
void sections_free(struct sections *sections);
typedef struct sections Sections;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sections, sections_free)

/* Reads the next row again. False after the last. */
bool sections_next(struct sections *sections, enum record_status *status, struct record *record);
