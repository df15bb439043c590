/* Works out from the first lines of a file how it is laid out. */
#pragma once

#include "common/parse/date.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LAYOUT_ONE_COLUMN '\x1f' /* A separator that text does not hold. */

enum layout_format { LAYOUT_ANY_FORMAT, LAYOUT_CELLS, LAYOUT_JSON, LAYOUT_REPORT };
enum layout_header { LAYOUT_ANY_HEADER, LAYOUT_HEADER, LAYOUT_NO_HEADER };

/* What is zero is detected; the rest is the user's word. */
struct layout {
    enum layout_format format;
    enum layout_header header;
    char separator; /* As for a cell_splitter. */
    char terminator;
    uint64_t skip;     /* Lines above the header, or above the first row if there is none. */
    size_t n_columns;  /* In most rows. */
    bool has_numbers;  /* Or dates. */
    bool has_sections; /* Further headers may follow, and each may go back in time. */
    enum date_order date_order;
    const char *problem; /* Why it is no table; static. */
};

/* The start of a file. */
struct sample {
    const char *text;
    size_t length;
    bool whole; /* The file ends here. */
    bool final; /* No more will be added. */
};

/* Completes the layout, or sets its problem. False if that takes more lines. */
bool layout_detect(struct layout *layout, const struct sample *sample);
/* The line without the `#` that may stand before a header. */
const char *layout_uncomment(const char *line, char separator);
/* The separator, if it is a header of `sadf -d` or of InfluxDB's annotated CSV; or 0. */
char layout_section_separator(const char *line);
