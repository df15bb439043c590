/* Output in rows and columns: CSV, or a table aligned with spaces. Finds the header, which may
 * follow a title and may come again between rows. */
#pragma once

#include "metric.h"

struct grid *grid_new(struct metric *metric, bool aligned);
void grid_free(struct grid *grid);
/* Takes the fields from the option `columns`, and not from a header. */
int32_t grid_declare_columns(struct grid *grid);
/* The lines that follow come from a new run of the command. */
void grid_restart(struct grid *grid);
int32_t grid_read_line(struct grid *grid, int64_t time, const char *line);
/* The run's output has ended: counts a gap if it had no row. */
void grid_finish(struct grid *grid);
