/* Text for people on a console. Whatever goes through these functions is safe on a terminal. */
#pragma once

#include <glib.h>
#include <pavcore/helpers.h>

enum printout_style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_PLACE,
    STYLE_INFO,
    STYLE_WARNING,
    STYLE_CRITICAL
};

struct printout {
    GString *text;
    bool colour;
    size_t width;     /* In columns; 0 if lines are not to be wrapped. */
    bool shows_clock; /* Findings have the time of day, beside that of the run. */
};

/* A printout that appends to `text`, for showing on `fd`. */
struct printout printout_for(GString *text, int fd);
void printout_put(struct printout *printout, enum printout_style style, const char *text);
PAV_PRINTF(3)
void printout_printf(struct printout *printout, enum printout_style style, const char *format, ...);
void printout_end_line(struct printout *printout);
/* Indents each line of `text`, and wraps it between words. */
void printout_put_paragraphs(struct printout *printout, enum printout_style style,
                             const char *indent, const char *text);

/* A value as people read it, to g_free. `flags` are those of its field. */
char *printout_format_value(const struct pav_value *value, const char *unit, uint32_t flags);
/* The columns that printable text takes, and its first character. */
size_t printout_text_width(const char *text);
size_t printout_character_width(const char *at);

/* A whole table, under its title. */
void printout_put_table(struct printout *printout, const struct pav_table *table);
/* Likewise, one with the view "waterfall". */
void printout_put_waterfall(struct printout *printout, const struct pav_table *table);
