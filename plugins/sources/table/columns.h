/* The columns of all of a source's files, which are the fields of its event. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

#define COLUMN_LIMIT 4096

struct column {
    char *name;
    char *unit;
    uint32_t index;
    bool only_text; /* Known for the whole input. */

    /* What the pipeline does with it. */
    bool wanted;
    bool compared_with_text;

    /* What the current file has shown of it. */
    GPtrArray *sample; /* Its first cells that are not empty. */
    bool has_numbers;
    bool has_words;
    char decimal_mark; /* 0 if not known. */
    bool takes_points; /* For decimal marks, for want of evidence. */
    bool warned;
};

struct columns {
    struct column *all[COLUMN_LIMIT];
    uint32_t count;
    GHashTable *by_name;
    GHashTable *units;             /* By name: those that the user has stated. */
    const struct pav_event *event; /* NULL until declared. */
    bool changed;                  /* Since then. */
};

void columns_init(struct columns *columns);
void columns_clear(struct columns *columns);
/* Finds or adds a column; NULL if there are too many. */
struct column *columns_get(struct columns *columns, const char *name);
/* Forgets what a file has shown. */
void columns_start_file(struct columns *columns);
/* Declares the event, unless it is declared so already. */
int32_t columns_declare(struct columns *columns, struct pav_instance *self, uint32_t flags);
/* Notes what the pipeline does with each column, once its demand is final. */
void columns_read_demand(struct columns *columns);
